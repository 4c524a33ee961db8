"""The one interpreter of formulas. Each instruction passes over a block of values.

A program has no jumps, so its time is its length times the number of values.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from jostle.core.compiled import as_index, as_int, called_kernel, kernel, lean_kernel
from jostle.core.formulas.graph import OPERATIONS, Node, reached
from jostle.core.validation import Floats, Integers

BLOCK = 128
_CODES = {name: code for code, name in enumerate(OPERATIONS)}
(
    _ADD, _MULTIPLY, _SUBTRACT, _DIVIDE, _SCALE, _WHERE, _SQRT, _LESS, _MAXIMUM, _AT_MOST, _EQUAL,
    _MINIMUM, _ABS, _FLOOR, _EXP, _LOG, _SIN, _COS, _TAN, _POWER, _ARCTAN2, _ARCSIN, _ARCCOS,
    _ARCTAN, _SINH, _COSH, _TANH, _ARCSINH, _ARCCOSH, _ARCTANH, _ERF,
) = _CODES.values()  # fmt: skip
_MULTIPLY_ADD = -1  # a b + c, rounded twice: it only saves a pass over the block
_MOST_MULTIPLIED = 64


class Program(NamedTuple):
    """The rows of `registers` are the outputs, then the inputs, then its own.

    Running it writes there, so each thread needs a `fresh` one.
    """

    code: Integers  # rows of an operation, and the registers of its result and three arguments
    registers: Floats

    def fresh(self) -> Program:
        return Program(self.code, self.registers.copy())


def _lowered(base: Node, n: float) -> Node:
    """A power by multiplications and one square root, which share their parts."""
    node = base.graph.node
    if n < 0:
        one = base.graph.of(1)
        if n.is_integer():
            return _lowered(node("divide", one, base), -n)
        return _lowered(node("divide", one, node("sqrt", base)), -2 * n)
    if not n.is_integer():
        return _lowered(node("sqrt", base), 2 * n)
    if n == 1:
        return base
    half = _lowered(base, n // 2)
    return (
        node("multiply", node("multiply", half, half), base)
        if n % 2
        else node("multiply", half, half)
    )


def _without_powers(outputs: Sequence[Node]) -> list[Node]:
    new: dict[Node, Node] = {}
    for old in reached(outputs):
        arguments = [new[each] for each in old.arguments]
        n = arguments[1].value if old.operation == "power" else None
        if n and abs(n) <= _MOST_MULTIPLIED and (2 * n).is_integer():
            new[old] = _lowered(arguments[0], n)
        else:
            new[old] = old.graph.node(old.operation, *arguments) if arguments else old
    return [new[each] for each in outputs]


def _fused(outputs: Sequence[Node]) -> list[Node]:
    nodes, new = reached(outputs), dict[Node, Node]()
    uses = Counter([*outputs, *(each for node in nodes for each in node.arguments)])
    for old in nodes:
        operation, arguments = old.operation, [new[each] for each in old.arguments]
        for k in (0, 1) if operation == "add" else ():
            if arguments[k].operation == "multiply" and uses[old.arguments[k]] == 1:
                operation, arguments = "multiply_add", [*arguments[k].arguments, arguments[1 - k]]
                break
        new[old] = old.graph.node(operation, *arguments) if arguments else old
    return [new[each] for each in outputs]


def assemble(outputs: Sequence[Node], inputs: Sequence[str], width: int = BLOCK) -> Program:
    outputs = _fused(_without_powers(outputs))
    nodes = reached(outputs)
    place = {n: len(outputs) + inputs.index(min(n.inputs)) for n in nodes if n.operation == "input"}
    filled = [each.value or 0.0 for each in outputs] + [0.0] * len(inputs)
    for node in (node for node in nodes if node.value is not None):
        place[node] = len(filled)
        filled.append(node.value or 0.0)
    last_use = {each: node for node in nodes for each in node.arguments}
    code, spare, own = [], list[int](), len(filled)
    for node in (node for node in nodes if node.arguments):
        if node in outputs:
            place[node] = outputs.index(node)
        elif spare:
            place[node] = spare.pop()
        else:
            place[node] = len(filled)
            filled.append(0.0)
        given = [place[each] for each in node.arguments]
        code.append([_CODES.get(node.operation, _MULTIPLY_ADD), place[node], *(given * 3)[:3]])
        spare += {place[a] for a in node.arguments if last_use[a] is node and place[a] >= own}
    for row, node in enumerate(outputs):
        if place[node] != row and node.value is None:
            code.append([_MAXIMUM, row, *[place[node]] * 3])  # a copy
    registers = np.repeat(np.array(filled)[:, None], width, axis=1)
    return Program(np.array(code, np.int64).reshape(-1, 5), registers)


NOTHING = Program(np.empty((0, 5), np.int64), np.empty((0, 0)))


@called_kernel
def _function(operation: int, a: float, b: float) -> float:
    if operation < _EXP:
        if operation in (_AT_MOST, _EQUAL):
            return 1.0 if a == b or (operation == _AT_MOST and a < b) else 0.0
        if operation == _MINIMUM:
            return a if a < b or a != a else b
        return float(np.floor(a))
    if operation == _EXP:
        return math.exp(a)
    if operation == _LOG:
        return math.log(a)
    if operation == _SIN:
        return math.sin(a)
    if operation == _COS:
        return math.cos(a)
    if operation == _TAN:
        return math.tan(a)
    if operation == _POWER:
        return math.pow(a, b)
    if operation == _ARCTAN2:
        return math.atan2(a, b)
    if operation <= _ARCCOS:
        return math.asin(a) if operation == _ARCSIN else math.acos(a)
    if operation <= _SINH:
        return math.atan(a) if operation == _ARCTAN else math.sinh(a)
    if operation <= _TANH:
        return math.cosh(a) if operation == _COSH else math.tanh(a)
    if operation <= _ARCCOSH:
        return math.asinh(a) if operation == _ARCSINH else math.acosh(a)
    return math.atanh(a) if operation == _ARCTANH else math.erf(a)


@lean_kernel
def _apply(operation: int, a: float, b: float, c: float) -> float:
    if operation == _MULTIPLY:
        return a * b
    if operation == _MULTIPLY_ADD:
        return a * b + c
    if operation == _ADD:
        return a + b
    if operation == _SUBTRACT:
        return a - b
    if operation == _DIVIDE:
        return a / b
    if operation == _SCALE:
        return a * b if a != 0 else 0.0
    if operation == _SQRT:
        return math.sqrt(a)
    if operation == _WHERE:
        return b if a != 0 else c
    if operation == _LESS:
        return 1.0 if a < b else 0.0
    if operation == _MAXIMUM:
        return a if (a > b) | (a != a) else b
    return abs(a) if operation == _ABS else _function(operation, a, b)


@lean_kernel
def _each(operation: int, r: Floats, line: Integers, count: int) -> None:
    out, a, b, c = r[line[1]], r[line[2]], r[line[3]], r[line[4]]
    for k in range(as_index(count)):
        out[k] = _apply(operation, a[k], b[k], c[k])


@lean_kernel
def _uniform(r: Floats, line: Integers, count: int) -> bool:
    """Whether all have the same arguments, as they do in a function of the time alone."""
    a, b = r[line[2]], r[line[3]]
    for k in range(1, count):  # noqa: SIM110 (Numba has no `all` of a generator)
        if a[k] != a[0] or b[k] != b[0] or not a[k]:  # 0 has two signs.
            return False
    return True


@called_kernel
def _run_block(code: Integers, r: Floats, count: int) -> None:
    """Where `_each` is given a constant, its loop has no branch, and vectorises."""
    for line in range(len(code)):
        operation = code[line, 0]
        if operation == _MULTIPLY:
            _each(as_int(_MULTIPLY), r, code[line], count)
        elif operation == _MULTIPLY_ADD:
            _each(as_int(_MULTIPLY_ADD), r, code[line], count)
        elif operation == _LESS:
            _each(as_int(_LESS), r, code[line], count)
        elif operation == _MAXIMUM:
            _each(as_int(_MAXIMUM), r, code[line], count)
        elif operation == _ABS:
            _each(as_int(_ABS), r, code[line], count)
        elif operation == _ADD:
            _each(as_int(_ADD), r, code[line], count)
        elif operation == _SUBTRACT:
            _each(as_int(_SUBTRACT), r, code[line], count)
        elif operation == _DIVIDE:
            _each(as_int(_DIVIDE), r, code[line], count)
        elif operation == _SCALE:
            _each(as_int(_SCALE), r, code[line], count)
        elif operation == _SQRT:
            _each(as_int(_SQRT), r, code[line], count)
        elif operation == _WHERE:
            _each(as_int(_WHERE), r, code[line], count)
        elif operation >= _EXP and _uniform(r, code[line], count):
            out = r[code[line, 1]]
            out[:count] = _function(operation, r[code[line, 2], 0], r[code[line, 3], 0])
        else:
            _each(operation, r, code[line], count)


@called_kernel
def run(code: Integers, registers: Floats, count: int) -> None:
    """Over the first `count` columns. A column's result doesn't depend on its place."""
    if count > 2:
        _run_block(code, registers, count)
        return
    for k in range(as_index(count)):
        r = registers[:, k]
        for line in range(as_index(len(code))):
            a, b, c = (
                r[as_index(code[line, 2])],
                r[as_index(code[line, 3])],
                r[as_index(code[line, 4])],
            )
            r[as_index(code[line, 1])] = _apply(code[line, 0], a, b, c)


@kernel
def run_over(code: Integers, template: Floats, inputs: Floats, outputs: Floats) -> None:
    registers, total = template.copy(), outputs.shape[1]
    for first in range(0, total, registers.shape[1]):
        count = min(registers.shape[1], total - first)
        for row in range(len(inputs)):
            for k in range(count):
                registers[len(outputs) + row, k] = inputs[row, first + k]
        run(code, registers, count)
        for row in range(len(outputs)):
            for k in range(count):
                outputs[row, first + k] = registers[row, k]


class Evaluator:
    """Takes arrays for its inputs by name, and returns its outputs along a new first axis."""

    def __init__(self, outputs: Sequence[Node], width: int = BLOCK) -> None:
        self.inputs = sorted(set[str]().union(*(each.inputs for each in outputs)))
        self.program, self._count = assemble(outputs, self.inputs, width), len(outputs)

    def __call__(self, values: Mapping[str, Any]) -> Floats:
        shape = np.broadcast_shapes(*map(np.shape, values.values()))
        inputs, outputs = np.empty((len(self.inputs), *shape)), np.empty((self._count, *shape))
        for row, name in enumerate(self.inputs):
            inputs[row] = values[name]
        size = math.prod(shape)
        run_over(
            *self.program, inputs.reshape(len(inputs), size), outputs.reshape(self._count, size)
        )
        return outputs

    def once(self, values: list[float]) -> float:
        """The first output, for one value of each of its `inputs`."""
        outputs = np.empty((self._count, 1))
        run_over(*self.program, np.array(values, float).reshape(len(values), 1), outputs)
        return outputs.item(0)
