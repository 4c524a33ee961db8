"""Writes the function through which Python calls an entry kernel, in every build.

Python's own PyArg_ParseTuple takes the arguments apart, and Py_BuildValue puts the result together.
`self` holds `calling.CONSTANTS`. The functions named ``jostle.`` are in runtime.ll.
"""

from collections.abc import Iterator
from typing import Any

from llvmlite import ir
from numba.core import types
from numba.np import numpy_support

from jostle.core.arrays import Array
from jostle.core.kernels.calling import CONSTANTS
from jostle.core.kernels.signatures import Kind, Signature, leaves
from jostle.core.kernels.targets import BROWSER, Target

_FLAG, _BYTE, _INT, _LONG = map(ir.IntType, (1, 8, 32, 64))
_POINTER, _DOUBLE, _VOID = _BYTE.as_pointer(), ir.DoubleType(), ir.VoidType()
_NULL = _POINTER(None)
_FORMATS = {None: "O!", float: "d", bool: "d", int: "L"}  # As a number, a flag can't be None.
_ROOMS = {"O!": _POINTER, "O": _POINTER, "d": _DOUBLE, "L": _LONG}
_VARIADIC = {"PyArg_ParseTuple": 2, "Py_BuildValue": 1, "PyObject_CallFunction": 2}
_FLAGS = {"C": 0x101, "F": 0x102}  # NumPy's, for an aligned array in that order
_MEMINFO, _ITEMS, _ITEM_SIZE, _DATA, _SHAPE = 0, 2, 3, 4, 5  # members of Numba's arrays


def _format(kind: Kind) -> str:
    if isinstance(kind, tuple):
        return f"({''.join(map(_format, kind))})"
    return _FORMATS.get(kind, "O")


class _Writer(ir.IRBuilder):
    def __init__(self, symbol: str, target: Target) -> None:
        function = ir.Function(ir.Module(), ir.FunctionType(_POINTER, [_POINTER] * 2), symbol)
        super().__init__(function.append_basic_block())
        self.constants, self.given = function.args
        self.size = _INT if target == BROWSER else _LONG

    def run(self, result: Any, name: str, *values: Any) -> Any:
        """Text is passed as C's."""
        given = [self.text(each) if isinstance(each, str) else each for each in values]
        if name not in self.module.globals:
            kinds = [each.type for each in given[: _VARIADIC.get(name)]]
            ir.Function(self.module, ir.FunctionType(result, kinds, name in _VARIADIC), name)
        return self.call(self.module.globals[name], given)

    def text(self, text: str) -> Any:
        content = ir.ArrayType(_BYTE, len(text) + 1)(bytearray(f"{text}\0", "ascii"))
        found = ir.GlobalVariable(self.module, content.type, self.module.get_unique_name("text"))
        found.initializer, found.linkage, found.global_constant = content, "private", True
        return found.bitcast(_POINTER)

    def constant(self, name: str) -> Any:
        place = self.size([*CONSTANTS].index(name))
        return self.run(_POINTER, "PyTuple_GetItem", self.constants, place)

    def arguments(self, signature: Signature) -> tuple[list[Any], Any]:
        """As Numba's function takes them, and the list of the arrays that had to be copied."""
        kinds, places, values = [*leaves(signature)], [], []
        rooms = [self.alloca(_ROOMS[_format(kind)]) for kind in kinds]
        shapes = {
            k: self.alloca(_LONG, 1 + 2 * kind.dimensions)
            for k, kind in enumerate(kinds)
            if isinstance(kind, Array)
        }
        for kind, room in zip(kinds, rooms, strict=True):
            places += [self.constant("NoneType"), room] if kind is None else [room]
        parsed = self.run(_INT, "PyArg_ParseTuple", self.given, _format(signature)[1:-1], *places)
        self.require(self.icmp_signed("!=", parsed, _INT(0)), _NULL)
        copies, fit = self.run(_POINTER, "PyList_New", self.size(0)), _FLAG(True)
        for place, (k, shape) in enumerate(shapes.items(), len(CONSTANTS) + 1):
            wanted = self.size(place), _INT(kinds[k].dimensions), _INT(_FLAGS[kinds[k].order])
            taken = self.run(_FLAG, "jostle.take", rooms[k], shape, self.constants, copies, *wanted)
            fit = self.and_(fit, taken)
        self.require(fit, copies)
        for k, kind in enumerate(kinds):
            value = _NULL if kind is None else self.load(rooms[k])
            if k in shapes:  # With no meminfo, its references aren't counted.
                slots = range(1 + 2 * kind.dimensions)
                count, *axes = (self.load(self.gep(shapes[k], [_INT(n)])) for n in slots)
                values += [_NULL, _NULL, count, _LONG(kind.dtype.itemsize), value, *axes]
            elif kind is bool:
                values.append(self.zext(self.fcmp_unordered("!=", value, _DOUBLE(0)), _BYTE))
            else:
                values.append(value)
        return values, copies

    def require(self, fit: Any, copies: Any) -> None:
        with self.if_then(self.not_(fit)):
            self.ret(self.run(_POINTER, "jostle.pass_on", self.constants, self.given, copies))

    def built(self, kind: Any, value: Any) -> Iterator[Any]:
        """A format for Py_BuildValue, and then its values."""
        kind = types.unliteral(kind)
        if isinstance(kind, types.BaseTuple):
            parts = [[*self.built(k, self.extract_value(value, n))] for n, k in enumerate(kind)]
            form, values = f"({''.join(p[0] for p in parts)})", [v for p in parts for v in p[1:]]
            if record := getattr(kind, "instance_class", None):
                given = self.constant("record"), f"ss{form}", record.__module__, record.__name__
                form, values = "N", [self.run(_POINTER, "PyObject_CallFunction", *given, *values)]
            yield from (form, *values)
        elif isinstance(kind, types.Array):
            yield from ("N", self.copied(kind, value))
        elif isinstance(kind, types.Boolean):
            yield from ("N", self.run(_POINTER, "PyBool_FromLong", self.zext(value, self.size)))
        elif isinstance(kind, types.Integer):
            yield from ("L", (self.sext if kind.signed else self.zext)(value, _LONG))
        elif isinstance(kind, types.Float):
            yield from ("d", self.fpext(value, _DOUBLE))
        elif kind == types.none:
            yield from ("z", _NULL)
        else:
            raise TypeError(f"An entry kernel can't return {kind}.")

    def copied(self, kind: Any, value: Any) -> Any:
        if kind.layout == "A":
            raise TypeError("An entry kernel must return contiguous arrays.")
        block, count, size, data = (
            self.extract_value(value, k) for k in (_MEMINFO, _ITEMS, _ITEM_SIZE, _DATA)
        )
        shape = [self.extract_value(value, [_SHAPE, axis]) for axis in range(kind.ndim)]
        layout = *shape, numpy_support.as_dtype(kind.dtype).str, kind.layout
        form = f"({'L' * kind.ndim})ss"
        array = self.run(_POINTER, "PyObject_CallFunction", self.constant("empty"), form, *layout)
        block, data = (self.bitcast(each, _POINTER) for each in (block, data))
        self.run(_VOID, "jostle.give", array, data, self.mul(count, size), block)
        return array


def of(part: Any, signature: Signature, symbol: str, target: Target) -> str:
    """`part` is the kernel as Numba has lowered it."""
    write, returned = _Writer(symbol, target), part.signature.return_type
    result = write.alloca(part.target_context.call_conv.get_return_type(returned).pointee)
    raised = write.alloca(_POINTER)
    values, copies = write.arguments(signature)
    thread = write.run(_POINTER, "PyEval_SaveThread")
    status = write.run(
        _INT, part.library.renamed[part.fndesc.mangled_name], result, raised, *values
    )
    write.run(_VOID, "PyEval_RestoreThread", thread)
    with write.if_then(write.run(_FLAG, "jostle.failed", status, raised, write.constants, copies)):
        write.ret(_NULL)
    found = write.run(_POINTER, "Py_BuildValue", *write.built(returned, write.load(result)))
    write.run(_VOID, "Py_DecRef", copies)
    write.ret(found)
    return str(write.module)
