"""Has Numba write kernels' LLVM IR, and stop there. No kernel can run where this is imported.

Numba would optimise each function and turn it into machine code, and then do both again within
every caller. By then the host's offsets would be baked in, too.
"""

import hashlib
import re
import zlib
from types import SimpleNamespace
from typing import Any

import numba
from numba.core import codegen, cpu, registry, targetconfig, typed_passes, types
from numba.core.runtime import rtsys

from jostle.core.arrays import Array
from jostle.core.compiler import lending
from jostle.core.kernels import store
from jostle.core.kernels.declared import Kernel
from jostle.core.kernels.signatures import Kind, Signature

_SYMBOL = re.compile(r'@"(_ZN[^"]*)"')
_DEFINED = re.compile(r'^define [^@]*@"(_ZN[^"]*)"', re.MULTILINE)
# These differ from one process to the next: counters, and the addresses of Python's objects.
_ACCIDENTS = re.compile(r'@"(?:_ZN|\.const\.pickle|numba\.dynamic)[^"]*"|inttoptr \(?i64 \d{9,}')
_stored: dict[str, str] = {}


class _Library(codegen.JITCodeLibrary):
    """A function is named for its text, so that those from different processes can be mixed."""

    has_dynamic_globals, _final_module = False, SimpleNamespace(global_variables=())

    def __init__(self, generator: Any, name: str) -> None:
        codegen.CodeLibrary.__init__(self, generator, name)
        self.modules: dict[str, str] = {}  # its own, and those of all that it calls
        self.renamed: dict[str, str] = {}
        self._texts: list[str] = []

    def add_ir_module(self, ir_module: Any) -> None:
        self._texts.append(str(ir_module))

    def add_linking_library(self, library: Any) -> None:
        if isinstance(library, _Library):  # Our own runtime takes the place of Numba's.
            library._ensure_finalized()
            self.modules |= library.modules
            self.renamed |= library.renamed

    def finalize(self) -> None:
        def rename(text: str) -> str:
            return _SYMBOL.sub(lambda found: f'@"{self.renamed.get(found[1], found[1])}"', text)

        own = [name for text in self._texts for name in _DEFINED.findall(text)]
        self.renamed = {old: new for old, new in self.renamed.items() if old not in own}
        texts = [*map(rename, self._texts)]
        key = hashlib.sha256(_ACCIDENTS.sub("", "".join(texts)).encode()).hexdigest()[:24]
        stem = re.sub(r"\W", "", self.name.rpartition(".")[2], flags=re.ASCII)[:40]
        self.renamed |= {name: f"{stem}.{key}.{k}" for k, name in enumerate(own)}
        self.modules |= {f"{stem}-{key}-{k}.ll": rename(text) for k, text in enumerate(texts)}
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 1

    def serialize_using_object_code(self) -> Any:
        for name in self.modules.keys() - _stored.keys():
            store.write(name, zlib.compress(self.modules[name].encode(), 1))
            _stored[name] = self.modules[name]
        return self.name, [*self.modules], self.renamed

    @classmethod
    def _unserialize(cls, generator: Any, state: Any) -> "_Library":
        library = cls(generator, state[0])
        for name in state[1]:
            if name not in _stored:
                _stored[name] = zlib.decompress(store.read(name)).decode()
            library.modules[name] = _stored[name]
        library.renamed, library._finalized = state[2], True
        return library


def _type_of(kind: Kind) -> Any:
    if isinstance(kind, tuple):
        record = type(kind) if hasattr(kind, "_fields") else None
        return types.BaseTuple.from_types([*map(_type_of, kind)], record)
    if isinstance(kind, Array):
        return types.Array(numba.from_dtype(kind.dtype), kind.dimensions, kind.order)
    return {None: types.none, float: types.float64, int: types.int64, bool: types.boolean}[kind]


def lowered(kernel: Kernel, signature: Signature) -> Any:
    arguments = tuple(map(_type_of, signature))
    kernel.dispatcher.compile(arguments)
    return kernel.dispatcher.overloads[arguments]


def _nothing(*arguments: Any, **options: Any) -> None:
    pass


_Generator = codegen.JITCPUCodegen
_Generator._library_class, _Generator.set_env = _Library, _nothing
_Generator.magic_tuple = lambda self: "IR"
cpu.CPUContext.create_cpython_wrapper = cpu.CPUContext.create_cfunc_wrapper = _nothing
typed_passes.NativeLowering.lowering_class = lending.Lower
# Comparing options, defaults and all, is a tenth of Numba's time.
targetconfig.TargetConfig.__eq__ = lambda a, b: a._values == getattr(b, "_values", None)
targetconfig.TargetConfig.__hash__ = lambda self: 0
vars(rtsys).update(initialize=_nothing, _init_guard=_nothing, _library=None)
registry.cpu_target.target_context.refresh()
