"""Calls entry kernels: from the libraries that came with jostle, or else from the cache."""

import ctypes
import hashlib
import os
import threading
from collections.abc import Callable, Iterable
from functools import cache, cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from jostle.core.arrays import Array
from jostle.core.kernels import signatures
from jostle.core.kernels.declared import Kernel
from jostle.core.kernels.signatures import Signature
from jostle.core.kernels.targets import NATIVE

# Each is named for the package whose kernels it holds, and for its target. A checkout has none.
LIBRARIES = {
    path.name.partition("-")[0]: path
    for path in Path(__file__).with_name("built").glob(f"*-{NATIVE.name}.*")
}
ENTRIES: dict[str, "Entry"] = {}
_Copies = list[tuple[Any, Any, Any]]
_locks: dict[str, threading.Lock] = {}
_VARARGS, _NAME = 1, ctypes.create_string_buffer(b"kernel")


def _fitted(copies: _Copies, value: Any, dtype: Any, dimensions: int, fortran: bool) -> Any:
    """An array that isn't plainly of the declared type, or a copy that is."""
    if not signatures.converts(value, dtype, dimensions):
        raise TypeError
    fitted = np.require(value, dtype, ("F" if fortran else "C", "A"))
    copies.append((value, fitted, None if np.may_share_memory(value, fitted) else fitted.copy()))
    return fitted


def _copy_back(copies: _Copies) -> None:
    """Only what has changed, since other threads may be writing the rest."""
    for value, fitted, before in copies:
        if before is not None and fitted.tobytes() != before.tobytes():
            bits = f"V{fitted.itemsize}"
            np.copyto(value, fitted, "unsafe", where=fitted.view(bits) != before.view(bits))


def _fail(raised: bytes) -> None:
    """`raised` is how Numba's code describes its exception, which is read as mere bytes."""
    if b"MemoryError" in raised or b"too big" in raised:
        raise MemoryError
    raise RuntimeError(f"A kernel failed: {raised!r}")


@cache
def _record(module: str, name: str) -> Any:
    return getattr(import_module(module), name)


# What `compiler.wrappers` finds by place. The next function to try and the arrays' types follow.
CONSTANTS = {
    "ndarray": np.ndarray,
    "fitted": _fitted,
    "copy_back": _copy_back,
    "fail": _fail,
    "empty": np.empty,
    "record": lambda module, name, fields: _record(module, name)._make(fields),
    "TypeError": TypeError,
    "NoneType": type(None),
}


@cache
def _method(address: int) -> Any:
    """Python's PyMethodDef, which must outlive its functions."""
    return (ctypes.c_void_p * 4)(ctypes.addressof(_NAME), address, _VARARGS, None)


def _function(address: int, constants: tuple[Any, ...]) -> Callable[..., Any]:
    kind = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p)
    return kind(("PyCFunction_NewEx", ctypes.pythonapi))(_method(address), constants, None)


class Entry(Kernel):
    """Each loaded signature passes the arguments that don't fit it to the one loaded before."""

    def __init__(self, kernel: Any, only: Callable[..., bool] | None) -> None:
        super().__init__(kernel.py_func, kernel.targetoptions)
        self._only, self._loaded = only, dict[int, Callable[..., Any]]()
        self._latest: Callable[..., Any] = self._load
        ENTRIES[self.name] = self

    def __call__(self, *arguments: Any) -> Any:
        return self._latest(*arguments)

    @cached_property
    def signatures(self) -> list[Signature]:
        return signatures.declared(self.py_func, self._only)

    def symbol(self, place: int) -> str:
        return (
            f"{self.py_func.__name__}_{place}_{hashlib.sha256(self.name.encode()).hexdigest()[:6]}"
        )

    def _address(self, place: int) -> int:
        if not (package := home(self.name, LIBRARIES)):
            from jostle.core.kernels import compiling

            return compiling.address(self, place)
        found = _library(package)[self.symbol(place)]
        return ctypes.cast(found, ctypes.c_void_p).value or 0

    def _load(self, *arguments: Any) -> Any:
        fitting = (k for k, each in enumerate(self.signatures) if signatures.fits(arguments, each))
        if (place := next(fitting, None)) is None:
            raise TypeError(f"{self.name} is not declared for {signatures.described(arguments)}.")
        with _locks.setdefault(self.name, threading.Lock()):
            if place not in self._loaded:
                kinds = signatures.leaves(self.signatures[place])
                dtypes = [kind.dtype for kind in kinds if isinstance(kind, Array)]
                constants = *CONSTANTS.values(), self._latest, *dtypes
                self._loaded[place] = self._latest = _function(self._address(place), constants)
        return self._loaded[place](*arguments)


def home(name: str, packages: Iterable[str]) -> str:
    """The innermost that holds a kernel, if any does."""
    return max((each for each in packages if name.startswith(f"{each}.")), key=len, default="")


@cache
def _library(package: str) -> ctypes.CDLL:
    return ctypes.CDLL(str(LIBRARIES[package]))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_locks.clear)
