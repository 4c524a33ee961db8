"""Names what is compiled by a hash of all that goes into it.

Numba's own cache notices a change to a kernel's file, but not to the kernels, constants and
records that it compiles in from others.
"""

import hashlib
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from jostle.core.kernels.declared import Intrinsic

# For what comes from these, a name stands in for the code.
_LIBRARIES = {"llvmlite", "numba", "numpy", *sys.stdlib_module_names}


@cache
def _compiler() -> str:
    files = sorted((Path(__file__).parents[1] / "compiler").glob("*.*"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()


def _is_library(module: str | None) -> bool:
    return (module or "builtins").partition(".")[0] in _LIBRARIES


def _names(code: CodeType) -> list[str]:
    inner = [name for part in code.co_consts if isinstance(part, CodeType) for name in _names(part)]
    return [*code.co_names, *inner]


def _reach(value: Any, names: list[str], seen: dict[int, Any]) -> Iterator[Any]:
    """Plain values that pin `value` down. `names` are those that the code using it mentions."""
    if isinstance(value, ModuleType):
        used = [] if _is_library(value.__name__) else [n for n in names if n in vars(value)]
        yield value.__name__
        for name in used:
            yield from _reach(vars(value)[name], [n for n in names if n != name], seen)
    elif isinstance(value, CodeType):
        yield value.co_code, value.co_names, value.co_varnames
        yield from _reach(value.co_consts, [], seen)
    elif isinstance(value, np.ndarray):
        yield value.dtype, value.shape, value.tobytes()
    elif isinstance(value, tuple | list | dict | frozenset):
        yield type(value).__name__, len(value), getattr(value, "_fields", ())
        parts = sorted(value, key=repr) if isinstance(value, frozenset) else value
        for part in parts.items() if isinstance(parts, dict) else parts:
            yield from _reach(part, names, seen)
    elif isinstance(value, Intrinsic):
        yield from _reach((value.place, value.arguments), [], seen)
    elif _is_library(type(value).__module__) and hasattr(value, "types"):  # a tuple's Numba type
        yield from _reach([getattr(value, "instance_class", None), value.types], [], seen)
    elif callable(value) and hasattr(value, "__qualname__"):
        yield value.__module__, value.__qualname__
        if id(value) not in seen:
            seen[id(value)] = value
            yield from _reach(*_definition(value), seen)
    else:
        yield value


def _definition(value: Any) -> tuple[Any, list[str]]:
    if hasattr(value, "__wrapped__"):  # a kernel, or a memoised formula
        return (getattr(value, "targetoptions", {}), value.__wrapped__), []
    if _is_library(value.__module__):
        return (), []
    if isinstance(value, FunctionType):
        names, cells = _names(value.__code__), value.__closure__ or ()
        used = [value.__globals__[name] for name in names if name in value.__globals__]
        return (value.__code__, value.__defaults__, used, [c.cell_contents for c in cells]), names
    methods = [part for part in vars(value).values() if isinstance(part, FunctionType)]
    return (getattr(value, "_fields", ()), methods), []


def digest(*parts: Any) -> str:
    """Of kernels, types and plain values, with all that they use."""
    return hashlib.sha256(repr([_compiler(), *_reach(parts, [], {})]).encode()).hexdigest()[:24]
