"""What `core.compiled` offers to kernels beyond Numba's own functions."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, overload


def or_none(inner: Any) -> Any:
    def call(first: Any, *rest: Any) -> Any:
        return inner(first, *rest)

    @overload(call)
    def choose(first, *rest):  # type: ignore[no-untyped-def]
        if first == types.none:
            return lambda first, *rest: None
        return lambda first, *rest: inner(first, *rest)

    return call


@intrinsic
def prefetch(_: Any, array: Any, row: Any) -> tuple[Any, Any]:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        view = context.make_array(array)(context, builder, arguments[0])
        offset = builder.mul(
            context.cast(builder, arguments[1], row, types.intp),
            builder.extract_value(view.strides, 0),
        )
        address = builder.gep(builder.bitcast(view.data, cgutils.voidptr_t), [offset])
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], kind)
        builder.call(hint, [address, *map(cgutils.int32_t, (0, 3, 1))])  # read, keep, data

    return types.void(array, row), generate


def _of_doubles(name: str, count: int) -> tuple[Any, Any]:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.DoubleType(), [ir.DoubleType()] * count)
        function = builder.module.declare_intrinsic(name, [ir.DoubleType()], kind)
        return builder.call(function, arguments)

    return types.float64(*[types.float64] * count), generate


larger = intrinsic(lambda _, a, b: _of_doubles("llvm.maxnum", 2))
multiply_add = intrinsic(lambda _, a, b, c: _of_doubles("llvm.fmuladd", 3))
