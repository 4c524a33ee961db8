"""Interval arithmetic (Moore 1966): what a formula can be within a box, and how smooth it is there.

Samples can miss a narrow spot or a brief pulse, however many are taken. The ranges of the arguments
of the formula's functions and comparisons show that it is there.
"""

import math

import numpy as np

from jostle.core.compiled import called_kernel, lean_kernel
from jostle.core.formulas import instructions as op
from jostle.core.validation import Floats, Integers

# A row of `ranges` is for one register. It ends with its roughness along each of two axes: 0 if it
# is constant, at most 1 where Gauss's rule of five points will do, and infinite across a jump.
LOW, HIGH, ROUGH, WIDTH = 0, 1, 2, 4
_NEAR_A_POLE, _BENT = 4.0, 5.0
_FAINT = -40.0  # an exponent
Range = tuple[float, float]
Found = tuple[float, float, float]  # a range, and the roughness that its operation adds


@lean_kernel
def _least(a: Range) -> float:
    return max(a[0], -a[1], 0.0)


@lean_kernel
def _by_corners(operation: int, a: Range, b: Range) -> Range:
    low, high = np.inf, -np.inf
    for corner in range(4):
        value = op.apply(operation, a[corner // 2], b[corner % 2], 0.0)
        low, high = (
            min(low, value if value == value else 0.0),
            max(high, value if value == value else 0.0),
        )
    return low, high


@lean_kernel
def _compared(operation: int, a: Range, b: Range) -> Found:
    """What holds at a single point of a range counts for nothing."""
    if a[1] <= b[0] or b[1] <= a[0]:
        value = 1.0 if operation != op.EQUAL and a[1] <= b[0] else 0.0
        return value, value, 0.0
    return 0.0, 1.0, np.inf


@called_kernel
def _of_one(operation: int, a: Range) -> Found:
    (low, high), width, least = a, a[1] - a[0], _least(a)
    if operation in (op.ABS, op.COSH):
        rough = width if operation == op.COSH else np.inf if low < 0 < high else 0.0
        return (
            op.apply(operation, least, 0.0, 0.0),
            op.apply(operation, max(-low, high), 0.0, 0.0),
            rough,
        )
    if operation == op.FLOOR:
        low, high = np.floor(low), np.ceil(high) - 1
        return low, high, np.inf if low < high else 0.0
    p, q = op.apply(operation, low, 0.0, 0.0), op.apply(operation, high, 0.0, 0.0)
    p, q = (p, q) if p < q else (q, p)
    if operation in (op.SIN, op.COS):
        turns = low / (2 * math.pi) - 0.25 * (operation == op.SIN)  # since a crest
        crest, trough = np.ceil(turns) - turns, np.ceil(turns - 0.5) + 0.5 - turns
        reach = width / (2 * math.pi)
        return p if trough > reach else -1.0, q if crest > reach else 1.0, width
    if operation == op.TAN:
        if np.floor(low / math.pi + 0.5) < np.floor(high / math.pi + 0.5):
            return -np.inf, np.inf, np.inf
        return p, q, _NEAR_A_POLE * width * max(1.0, -p, q)
    if operation in (op.EXP, op.EXPM1, op.SINH):
        # The error of five points goes as the size times the tenth power of the width.
        rough = width * (1.0 if operation == op.SINH else math.exp(min(high, 0.0) / 10))
        return p, q, rough if high > _FAINT or operation == op.SINH else min(rough, 0.1)
    if operation in (op.TANH, op.ERF, op.ARCTAN, op.ARCSINH):
        return p, q, 2 * width / max(least, 1.0)
    clear = low if operation == op.LOG else low + 1  # of where it ends
    if operation != op.LOG and operation != op.LOG1P:
        clear = low - 1 if operation == op.ARCCOSH else 1 - max(-low, high)
    return p, q, _NEAR_A_POLE * width / max(clear, 0.0)


@lean_kernel
def _power(a: Range, b: Range) -> Found:
    n, width, most = b[0], a[1] - a[0], max(-a[0], a[1])
    if n < b[1]:  # as exp(b log a)
        if not a[0] > 0:
            return -np.inf, np.inf, np.inf
        low, high, rough = _of_one(
            op.EXP, _by_corners(op.SCALE, (math.log(a[0]), math.log(a[1])), b)
        )
        return low, high, max(rough, _NEAR_A_POLE * width / a[0])
    if n != np.floor(n):
        a = max(a[0], 0.0), a[1]
    elif n % 2 == 0:
        a = _least(a), most
    elif n < 0 and _least(a) == 0:
        return -np.inf, np.inf, np.inf
    p, q = math.pow(a[0], n), math.pow(a[1], n)
    rough = max(abs(n), _NEAR_A_POLE) * width / _least(a)
    return (
        min(p, q),
        max(p, q),
        n / 8 * min(n / 4 * width / most, 1.0) if n > 0 and n == np.floor(n) else rough,
    )


@lean_kernel
def _of_two(operation: int, a: Range, b: Range) -> Found:
    if operation == op.ADD:
        return a[0] + b[0], a[1] + b[1], 0.0
    if operation == op.SUBTRACT:
        return a[0] - b[1], a[1] - b[0], 0.0
    if operation in (op.LESS, op.AT_MOST, op.EQUAL):
        return _compared(operation, a, b)
    if operation == op.POWER:
        return _power(a, b)
    (low, high), rough = _by_corners(operation, a, b), 0.0
    if operation == op.DIVIDE:
        if _least(b) == 0:
            return -np.inf, np.inf, np.inf
        rough = _NEAR_A_POLE * (b[1] - b[0]) / _least(b)
    elif operation == op.ARCTAN2:
        if _least(a) == 0 and b[0] <= 0:
            return -math.pi, math.pi, np.inf
        rough = _NEAR_A_POLE * (a[1] - a[0] + b[1] - b[0]) / max(_least(a), _least(b))
    elif operation in (op.MAXIMUM, op.MINIMUM):
        rough = _compared(operation, a, b)[2]
    return low, high, rough


@called_kernel
def enclose(code: Integers, ranges: Floats) -> None:
    """Run a program that is `as_given`, on the `ranges` of its inputs."""
    for line in range(len(code)):
        operation, out, i, j, n = (
            code[line, 0],
            code[line, 1],
            code[line, 2],
            code[line, 3],
            code[line, 4],
        )
        a, b = (ranges[i, LOW], ranges[i, HIGH]), (ranges[j, LOW], ranges[j, HIGH])
        if operation == op.WHERE:
            decided = a[0] == a[1] or _least(a) > 0
            if decided:
                i = j = n = n if a[0] == 0 else j
            low, high = min(ranges[j, LOW], ranges[n, LOW]), max(ranges[j, HIGH], ranges[n, HIGH])
            found = low, high, 0.0 if decided else np.inf
            j = n = i  # Until it is decided, only the test matters.
        elif a[0] == a[1] and b[0] == b[1]:
            value = op.apply(operation, a[0], b[0], 0.0)
            found = value, value, 0.0
        elif i != j or operation in (op.ADD, op.SUBTRACT, op.DIVIDE, op.POWER, op.ARCTAN2):
            found = _of_two(operation, a, b)
            if operation in (op.MAXIMUM, op.MINIMUM) and found[2] == 0:
                i = j = i if (a[0] >= b[1]) == (operation == op.MAXIMUM) else j
        elif operation == op.MULTIPLY:
            found = _power(a, (2.0, 2.0))
        elif operation in (op.MAXIMUM, op.MINIMUM):
            found = a[0], a[1], 0.0
        elif operation in (op.LESS, op.AT_MOST, op.EQUAL):
            value = op.apply(operation, 0.0, 0.0, 0.0)
            found = value, value, 0.0
        else:
            found = _of_one(operation, a)
        low, high, added = found if found[0] <= found[1] else (-np.inf, np.inf, np.inf)
        for axis in range(ROUGH, WIDTH):
            rough = max(ranges[i, axis], ranges[j, axis])
            # An argument that bends, as at the top of a bell, varies more than its range shows.
            own = max(rough, added, _BENT * math.sqrt(min(rough, 0.25) * added))
            ranges[out, axis] = own if rough and low < high else 0.0
        ranges[out, LOW], ranges[out, HIGH] = low, high
