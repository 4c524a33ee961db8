"""Keeps compiled kernels on disk, named by a hash of all that went into them.

Numba's own cache notices a change to a kernel's file, but not to the kernels, constants and
records that it compiles in from others.
"""

import gc
import hashlib
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from functools import partial
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core import caching, compiler_lock, event, serialize

from jostle.core.cache import cache_folder, verified, with_checksum
from jostle.core.claims import claim
from jostle.core.kernel_parts import rebuilt

# For what comes from these, a version stands in for the code.
_LIBRARIES = {"llvmlite", "numba", "numpy", *sys.stdlib_module_names}
# Compiling makes millions of objects that last. Python would search them for garbage too often.
_BETWEEN_COLLECTIONS = 100_000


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
    elif isinstance(value, numba.types.BaseTuple):  # A record's fields may change their order.
        yield from _reach(
            [getattr(value, part, None) for part in ("instance_class", "types")], [], seen
        )
    elif callable(value) and hasattr(value, "__qualname__"):
        yield value.__module__, value.__qualname__
        if id(value) not in seen:
            seen[id(value)] = value
            yield from _reach(*_definition(value), seen)
    else:
        yield value


def _definition(value: Any) -> tuple[Any, list[str]]:
    if hasattr(value, "__wrapped__"):  # a kernel, an intrinsic, or a memoised formula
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
    return hashlib.sha256(repr(list(_reach(parts, [], {}))).encode()).hexdigest()[:24]


def _file(name: str) -> Any:
    return caching.IndexDataCacheFile(str(cache_folder() / "kernels"), name, None)  # type: ignore[no-untyped-call]


def _loaded(name: str, target_context: Any) -> Any:
    with suppress(Exception):  # Unpickling what is damaged can raise anything.
        parts = pickle.loads(verified(_file(name).load(0)))
        return rebuilt(target_context, *parts)
    return None


class KernelCache(caching.NullCache):
    """Of the processes that lack a kernel, one compiles it and the others then load it.

    A caller is claimed before those that it calls, so processes don't wait in a circle.
    """

    def __init__(self, kernel: Any) -> None:
        self._kernel = kernel
        self._claims: list[ExitStack] = []  # Numba's lock guards it.
        kernel.compile = partial(self._compile, kernel.compile)

    def _compile(self, usual: Callable[[Any], Any], sig: Any) -> Any:
        """Numba loads, compiles and saves within `usual`, and tells a cache of no failure."""
        with compiler_lock.global_compiler_lock, ExitStack() as claims:
            self._claims.append(claims)
            claims.callback(self._claims.pop)
            claims.callback(gc.set_threshold, *gc.get_threshold())
            gc.set_threshold(_BETWEEN_COLLECTIONS)
            return usual(sig)

    def _name(self, signature: Any, codegen: Any) -> str:
        versions = sys.version, numba.__version__, np.__version__, codegen.magic_tuple()
        return f"{self._kernel.__name__}-{digest(self._kernel, tuple(signature), versions)}"

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        target_context.refresh()
        name = self._name(sig, target_context.codegen())
        if (found := _loaded(name, target_context)) is not None:
            return found
        # To whoever watches, waiting for another process is compiling too.
        details = {"dispatcher": self._kernel, "args": sig, "return_type": None}
        waiting = partial(event.trigger_event, "numba:compile", details)
        self._claims[-1].enter_context(claim(name, waiting))
        return _loaded(name, target_context)

    def save_overload(self, sig: Any, cres: Any) -> None:
        if not cres.library.has_dynamic_globals:  # Those are addresses in this process.
            with suppress(OSError):
                (cache_folder() / "kernels").mkdir(parents=True, exist_ok=True)
                file = _file(self._name(sig, cres.codegen))
                file.flush()  # Saving reads the index first, which may be the damaged part.
                file.save(0, with_checksum(serialize.dumps(cres._reduce())))  # type: ignore[no-untyped-call]
