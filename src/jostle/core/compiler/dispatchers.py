"""Hands kernels to Numba, with a cache that sees all that they depend on."""

import pickle
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

import numba
import numpy as np
from numba.core import caching, codegen, compiler, compiler_lock, event, registry, serialize

from jostle.core.compiler import intrinsics, lanes, signals, unroll
from jostle.core.kernels import store
from jostle.core.kernels.declared import Intrinsic, Kernel
from jostle.core.kernels.digest import digest

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


class Cache(caching.NullCache):
    """Of the processes that lack a kernel, one compiles it and the others then load it.

    A caller is claimed before those that it calls, so processes don't wait in a circle.
    """

    def __init__(self, dispatcher: Any) -> None:
        self._dispatcher = dispatcher
        self._claims: list[ExitStack] = []  # Numba's lock guards it.
        dispatcher.compile = partial(self._compile, dispatcher.compile)

    def _compile(self, usual: Callable[[Any], Any], sig: Any) -> Any:
        """Numba loads, compiles and saves within `usual`, and tells a cache of no failure."""
        with compiler_lock.global_compiler_lock, ExitStack() as claims:
            self._claims.append(claims)
            claims.callback(self._claims.pop)
            return usual(sig)

    def _name(self, sig: Any, generator: Any) -> str:
        versions = sys.version, numba.__version__, np.__version__, generator.magic_tuple()
        return f"{self._dispatcher.__name__}-{digest(self._dispatcher, tuple(sig), versions)}"

    def _loaded(self, name: str, context: Any) -> Any:
        with suppress(Exception):  # It may be missing or damaged, or name what has gone.
            return compiler.CompileResult._rebuild(context, *pickle.loads(store.read(name)))
        return None

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        target_context.refresh()
        name = self._name(sig, target_context.codegen())
        if (found := self._loaded(name, target_context)) is not None:
            return found
        self._claims[-1].enter_context(store.claim(name))
        return self._loaded(name, target_context)

    def save_overload(self, sig: Any, cres: Any) -> None:
        if not cres.library.has_dynamic_globals:  # Those are addresses in this process.
            store.write(self._name(sig, cres.codegen), serialize.dumps(cres._reduce()))


class _Dispatcher(registry.CPUDispatcher):
    def __call__(self, *arguments: Any, **named: Any) -> Any:
        """A signal waits until the kernel has returned, unless it is still being compiled."""
        return signals.deferred(partial(super().__call__, **named), arguments, store.is_compiling)


def of(kernel: Kernel) -> Any:
    dispatcher = numba.njit(**_OPTIONS, **kernel.targetoptions)(kernel.py_func)
    if isinstance(dispatcher, registry.CPUDispatcher):  # NUMBA_DISABLE_JIT leaves it a function.
        dispatcher.__class__, dispatcher._cache = _Dispatcher, Cache(dispatcher)
    return dispatcher


def type_of(intrinsic: Intrinsic) -> Any:
    module, name = intrinsic.place.split(".")
    found = getattr({"intrinsics": intrinsics, "lanes": lanes, "unroll": unroll}[module], name)
    found = found(*intrinsic.arguments) if intrinsic.arguments else found
    registry.cpu_target.typing_context.refresh()
    return registry.cpu_target.typing_context.resolve_value_type(found)


class _Listener(event.Listener):
    def on_start(self, _: event.Event) -> None:
        store.count_compilers(1)

    def on_end(self, _: event.Event) -> None:
        store.count_compilers(-1)


def _to_machine_code(library: Any, usual: Any = codegen.JITCodeLibrary._finalize_specific) -> None:
    """LLVM calls back into Python here. A Ctrl-C would be lost there, and the kernel with it."""
    signals.deferred(usual, [library], lambda: False)


event.register("numba:compile", _Listener())
codegen.JITCodeLibrary._finalize_specific = _to_machine_code
