"""What each of a program's instructions does to plain numbers."""

import math

import numpy as np

from jostle.core.compiled import called_kernel, lean_kernel
from jostle.core.formulas.graph import OPERATIONS

(
    ADD, MULTIPLY, SUBTRACT, DIVIDE, SCALE, WHERE, SQRT, LESS, MAXIMUM, AT_MOST, EQUAL, MINIMUM,
    ABS, FLOOR, EXP, LOG, SIN, COS, TAN, POWER, ARCTAN2, ARCSIN, ARCCOS, ARCTAN, SINH, COSH, TANH,
    ARCSINH, ARCCOSH, ARCTANH, LOG1P, EXPM1, ERF,
) = range(len(OPERATIONS) - 1)  # fmt: skip
MULTIPLY_ADD = -1  # a b + c, rounded twice: it only saves a pass over the block
CODES = {name: code for code, name in enumerate(OPERATIONS)}
CODES |= {"below": LESS, "multiply_add": MULTIPLY_ADD}


@called_kernel
def function(operation: int, a: float, b: float) -> float:
    if operation < EXP:
        if operation in (AT_MOST, EQUAL):
            return 1.0 if a == b or (operation == AT_MOST and a < b) else 0.0
        if operation == MINIMUM:
            return a if a < b or a != a else b
        return float(np.floor(a))
    if operation == EXP:
        return math.exp(a)
    if operation == LOG:
        return math.log(a)
    if operation == SIN:
        return math.sin(a)
    if operation == COS:
        return math.cos(a)
    if operation == TAN:
        return math.tan(a)
    if operation == POWER:
        return math.pow(a, b)
    if operation == ARCTAN2:
        return math.atan2(a, b)
    if operation <= ARCCOS:
        return math.asin(a) if operation == ARCSIN else math.acos(a)
    if operation <= SINH:
        return math.atan(a) if operation == ARCTAN else math.sinh(a)
    if operation <= TANH:
        return math.cosh(a) if operation == COSH else math.tanh(a)
    if operation <= ARCCOSH:
        return math.asinh(a) if operation == ARCSINH else math.acosh(a)
    if operation <= LOG1P:
        return math.atanh(a) if operation == ARCTANH else math.log1p(a)
    return math.expm1(a) if operation == EXPM1 else math.erf(a)


@lean_kernel
def apply(operation: int, a: float, b: float, c: float) -> float:
    if operation == MULTIPLY:
        return a * b
    if operation == MULTIPLY_ADD:
        return a * b + c
    if operation == ADD:
        return a + b
    if operation == SUBTRACT:
        return a - b
    if operation == DIVIDE:
        return a / b
    if operation == SCALE:
        return a * b if a != 0 else 0.0
    if operation == SQRT:
        return math.sqrt(a)
    if operation == WHERE:
        return b if a != 0 else c
    if operation == LESS:
        return 1.0 if a < b else 0.0
    if operation == MAXIMUM:
        return a if (a > b) | (a != a) else b
    return abs(a) if operation == ABS else function(operation, a, b)
