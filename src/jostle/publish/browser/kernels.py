"""Makes each kernel a call into the WebAssembly that was compiled from it."""

import json
from collections.abc import Callable
from functools import cache, partial, update_wrapper
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import _calls
import numpy as np

from jostle.publish.browser import kinds
from jostle.publish.browser.kinds import Kind

_FOLDER = Path(_calls.__file__).parent / "kernels"
_SCALARS = {"f8": "d", "f4": "f", "b1": "?", "none": "n"}  # Integers are all "q".


class Plan(NamedTuple):
    """How calls.c calls one kernel with arguments of some types."""

    address: int
    codes: bytes  # for each leaf: a scalar's letter, "A", or the order and type to copy an array to
    result: Any  # see `unpack` there


def _kind(value: Any) -> Kind:
    if isinstance(value, tuple):
        return [_kind(each) for each in value]
    if isinstance(value, np.ndarray):
        layout = "C" * value.flags.c_contiguous + "F" * value.flags.f_contiguous
        usable = value.flags.aligned and value.dtype.isnative
        return f"{value.dtype.str[1:]}[{value.ndim}]{layout * usable or 'A'}"
    if isinstance(value, int | np.integer) and not isinstance(value, bool):
        return "i8"
    return "none" if value is None else np.asarray(value).dtype.str[1:]


def _code(given: str, wanted: str) -> str:
    number, dimensions, order = kinds.parts(wanted)
    if not dimensions:
        return _SCALARS.get(number, "q") + " "
    return order.replace("A", "C") + np.dtype(number).char if kinds.cost(given, wanted) else "A "


def _result(kind: Kind) -> Any:
    if isinstance(kind, list):
        members, maker = kinds.members(kind), None
        if members is not kind:
            module, _, name = kind[0][:-1].rpartition(".")
            maker = getattr(import_module(module), name)
        return tuple(map(_result, members)), maker
    number, dimensions, _ = kinds.parts(kind)
    if dimensions:
        return np.dtype(number).num, int(dimensions), None
    return ord(_SCALARS.get(number, "q"))


@cache
def _index() -> dict[str, Any]:
    return json.loads((_FOLDER / "index.json").read_bytes())


class Plans(dict[bytes, Plan]):
    """One kernel's, by a key for the types of its arguments."""

    def __init__(self, name: str) -> None:
        self.name = name

    def add(self, key: bytes, given: tuple[Any, ...]) -> Plan:
        entries, kind = _index().get(self.name, []), _kind(given[1:])
        if (place := kinds.best(kind, [entry["arguments"] for entry in entries])) is None:
            raise LookupError(f"This site has no kernel {self.name} for {kind}.")
        entry = entries[place]
        address = _calls.address(str(_FOLDER / entry["library"]), entry["symbol"])
        codes = "".join(_code(*pair) for pair in kinds.paired(kind, entry["arguments"]))
        self[key] = Plan(address, codes.encode(), _result(entry["result"]))
        return self[key]

    def fail(self, raised: bytes) -> None:
        """`raised` is how Numba's code describes its exception, which is read as mere bytes."""
        if b"MemoryError" in raised or b"too big" in raised:
            raise MemoryError
        raise RuntimeError(f"The kernel {self.name} failed: {raised!r}")


def in_webassembly(function: Callable[..., Any]) -> Callable[..., Any]:
    plans = Plans(f"{function.__module__}.{function.__name__}")
    return update_wrapper(partial(_calls.call, plans), function, updated=())
