"""Turns a formula, such as one of the tree's expansions, into straight-line code inside a kernel.

Loops over tables of terms would spend their time on indices. Here the formula runs once, at
compile time, on values that write down each operation.
"""

from collections.abc import Callable, Iterable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic


class _Value:
    def __init__(self, builder: Any, value: Any) -> None:
        self.builder, self.value = builder, value

    def _apply(self, operation: str, *operands: "_Value | float") -> "_Value":
        """Where precisions meet, the single one wins."""
        kinds = [x.value.type for x in operands if isinstance(x, _Value)]
        kind = min(kinds, key=lambda kind: kind.element == ir.DoubleType())
        values = [
            self.builder.fptrunc(x.value, kind)
            if isinstance(x, _Value)
            else ir.Constant(kind, [float(x)] * kind.count)
            for x in operands
        ]
        return _Value(self.builder, getattr(self.builder, operation)(*values, flags=["contract"]))

    def __add__(self, other: "_Value | float") -> "_Value":
        return self._apply("fadd", self, other)

    def __sub__(self, other: "_Value | float") -> "_Value":
        return self._apply("fsub", self, other)

    def __rsub__(self, other: float) -> "_Value":
        return self._apply("fsub", other, self)

    def __mul__(self, other: "_Value | float") -> "_Value":
        return self._apply("fmul", self, other)

    __rmul__ = __mul__

    def __pow__(self, power: float) -> "_Value":
        assert power == -0.5
        kind = self.value.type
        root = cgutils.get_or_insert_function(
            self.builder.module, ir.FunctionType(kind, [kind]), f"llvm.sqrt.v{kind.count}f64"
        )
        return self._apply("fdiv", 1, _Value(self.builder, self.builder.call(root, [self.value])))


class _Row:
    """Item k holds, in each lane, item k of that lane's row."""

    def __init__(self, builder: Any, starts: list[Any]) -> None:
        self.builder, self.starts = builder, starts

    def __getitem__(self, k: int) -> _Value:
        builder = self.builder
        items = [builder.load(builder.gep(start, [cgutils.intp_t(k)])) for start in self.starts]
        vector = ir.Constant(ir.VectorType(items[0].type, len(items)), ir.Undefined)
        for lane, item in enumerate(items):
            vector = builder.insert_element(vector, item, cgutils.int32_t(lane))
        return _Value(builder, vector)


def unrolled(formula: Callable[..., Iterable[Any]], width: int) -> Any:
    """``f(shape, out, rows)`` adds what `formula` makes of the `rows` to `out`.

    `shape` is two tuples, whose lengths are the formula's first two arguments.
    A row is a contiguous array. It may also be ``(table, indices)``, for the first `width` of
    those rows at once; `out` then has that many places for each result.
    """

    def typed(_: Any, shape: Any, out: Any, rows: Any) -> tuple[Any, Any]:
        lanes = 1 if all(isinstance(row, types.Array) for row in rows) else width

        def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
            def view(kind: Any, value: Any) -> Any:
                return context.make_array(kind)(context, builder, value)

            def starts(kind: Any, value: Any) -> list[Any]:
                if isinstance(kind, types.Array):
                    return [view(kind, value).data] * lanes
                table, indices = (view(kind[k], builder.extract_value(value, k)) for k in (0, 1))
                stride = builder.extract_value(table.shape, 1)
                places = (builder.gep(indices.data, [cgutils.intp_t(k)]) for k in range(lanes))
                chosen = (builder.zext(builder.load(place), cgutils.intp_t) for place in places)
                return [builder.gep(table.data, [builder.mul(row, stride)]) for row in chosen]

            operands = [
                _Row(builder, starts(kind, builder.extract_value(arguments[2], k)))
                for k, kind in enumerate(rows)
            ]
            totals = view(out, arguments[1]).data
            for k, result in enumerate(formula(len(shape[0]), len(shape[1]), *operands)):
                place = builder.gep(totals, [cgutils.intp_t(k * lanes)])
                place = builder.bitcast(place, result.value.type.as_pointer())
                total = result + _Value(builder, builder.load(place, align=4))
                builder.store(total.value, place, align=4)

        return types.void(shape, out, rows), generate

    return intrinsic(typed)
