"""Runs a program in numbers m·eᵏ, for when a part overflows though the whole does not.

The slope of 1/(1 + exp(x)) at 800 is then 0, and that of log(cosh(x)) is 1.
"""

import math

import numpy as np

from jostle.core.compiled import as_int, called_kernel, lean_kernel
from jostle.core.formulas import instructions as op
from jostle.core.validation import Floats, Integers

_PLAIN = 300.0  # A number whose logarithm is smaller in size has k = 0, and keeps every digit.
Wide = tuple[float, float]


@lean_kernel
def _plain(a: Wide) -> float:
    return a[0] * math.exp(a[1])


@lean_kernel
def _wide(sign: float, logarithm: float) -> Wide:
    return (
        (sign, logarithm) if _PLAIN < abs(logarithm) < np.inf else (_plain((sign, logarithm)), 0.0)
    )


@called_kernel
def _apply(operation: int, a: Wide, b: Wide) -> Wide:
    x, y = _plain(a), _plain(b)
    usual = op.apply(operation, x, y, 0.0)
    if a[1] == b[1] == 0 and 1e-130 < abs(usual) < 1e130:
        return usual, 0.0
    p, q = math.log(abs(a[0])) + a[1], math.log(abs(b[0])) + b[1]
    sign = math.copysign(1.0, a[0])
    if operation in (op.MULTIPLY, op.DIVIDE) or (operation == op.SCALE and a[0] != 0):
        return _wide(sign * math.copysign(1.0, b[0]), p - q if operation == op.DIVIDE else p + q)
    if operation in (op.ADD, op.SUBTRACT) and (a[1] or b[1]):
        top, other = max(p, q), math.copysign(1.0, b[0] if operation == op.ADD else -b[0])
        total = sign * math.exp(p - top) + other * math.exp(q - top)
        return _wide(math.copysign(1.0, total), math.log(abs(total)) + top)
    if operation in (op.SQRT, op.POWER, op.ABS):
        n = y if operation == op.POWER else 0.5 if operation == op.SQRT else 1.0
        return _wide(op.apply(operation, sign, n, 0.0), p * n)
    if operation == op.EXP or (operation == op.EXPM1 and x > _PLAIN):
        return _wide(1.0, x)
    if operation in (op.SINH, op.COSH) and abs(x) > _PLAIN:
        return _wide(sign if operation == op.SINH else 1.0, abs(x) - math.log(2))
    if sign > 0 and (operation == op.LOG or (operation == op.LOG1P and a[1] > 0)):
        return p, 0.0
    return usual, 0.0


@called_kernel
def run_with_exponents(code: Integers, registers: Floats, column: int, outputs: int) -> None:
    """The last rows of `registers` are room for the exponents."""
    count = registers.size // (registers.shape[1] + 1)
    m, k = registers[:, column], registers.reshape(registers.size)[-count:]
    k[:] = 0.0
    for line in range(len(code)):
        operation, out, i, j, n = (
            code[line, 0],
            code[line, 1],
            code[line, 2],
            code[line, 3],
            code[line, 4],
        )
        a, b, c = (m[i], k[i]), (m[j], k[j]), (m[n], k[n])
        if operation == op.WHERE:
            m[out], k[out] = b if a[0] != 0 else c
        elif operation == op.MULTIPLY_ADD:
            m[out], k[out] = _apply(as_int(op.ADD), _apply(as_int(op.MULTIPLY), a, b), c)
        else:
            m[out], k[out] = _apply(operation, a, b)
    for row in range(outputs):
        m[row] = _plain((m[row], k[row]))
