"""The one interpreter of formulas. Each instruction passes over a block of values.

A program has no jumps, so its time is its length times the number of values.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from jostle.core.arrays import Floats2D, Integers2D
from jostle.core.compiled import as_index, as_int, called_kernel, entry, lean_kernel
from jostle.core.formulas import instructions as op
from jostle.core.formulas.graph import Node, reached
from jostle.core.formulas.overflow import run_with_exponents
from jostle.core.validation import Floats, Integers

BLOCK = 128
# A last line, with the number of outputs and a register that is set if some part is huge. Its
# powers may then overflow, and their inverses vanish, though the whole is of a usual size.
_RESCUE, _HUGE = -2, 1e60
_GROWING = {"exp", "expm1", "sinh", "cosh", "power"}
_MOST_MULTIPLIED = 64


class Program(NamedTuple):
    """The rows of `registers` are the outputs, then the inputs, then its own.

    Running it writes there, so each thread needs a `fresh` one.
    """

    code: Integers2D  # rows of an operation, and the registers of its result and three arguments
    registers: Floats2D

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


def lowered(outputs: Sequence[Node]) -> list[Node]:
    """In the fewest instructions. It is then fit only for `as_given`."""
    return _fused(_without_powers(outputs))


def alarm(outputs: Sequence[Node]) -> Node:
    """Above 0 where some part of those `lowered` outputs is huge."""
    graph, growing = outputs[0].graph, (n for n in reached(outputs) if n.operation in _GROWING)
    return sum((graph.node("less", graph.of(_HUGE), abs(node)) for node in growing), graph.of(0))


def assemble(outputs: Sequence[Node], inputs: Sequence[str], width: int = BLOCK) -> Program:
    outputs = lowered(outputs)
    if not outputs or (huge := alarm(outputs)).value == 0:
        return as_given(outputs, inputs, width)
    code, registers = as_given(outputs, inputs, width, huge)
    last = np.array([[_RESCUE, len(outputs), len(outputs) + len(inputs), 0, 0]], np.int64)
    exponents = np.zeros((len(registers) // width + 1, width))
    return Program(np.vstack([code, last]), np.vstack([registers, exponents]))


def as_given(outputs: Sequence[Node], inputs: Sequence[str], width: int, *more: Node) -> Program:
    """With an instruction for each node. Any `more` results come after the inputs."""
    nodes = reached([*outputs, *more])
    place = {n: len(outputs) + inputs.index(min(n.inputs)) for n in nodes if n.operation == "input"}
    filled = [each.value or 0.0 for each in outputs] + [0.0] * (len(inputs) + len(more))
    for node in (node for node in nodes if node.value is not None):
        place[node] = len(filled)
        filled.append(node.value or 0.0)
    last_use = {each: node for node in nodes for each in node.arguments}
    code, spare, own = [], list[int](), len(filled)
    for node in (node for node in nodes if node.arguments):
        if node in outputs:
            place[node] = outputs.index(node)
        elif node in more:
            place[node] = len(outputs) + len(inputs) + more.index(node)
        elif spare:
            place[node] = spare.pop()
        else:
            place[node] = len(filled)
            filled.append(0.0)
        given = [place[each] for each in node.arguments]
        code.append([op.CODES[node.operation], place[node], *(given * 3)[:3]])
        spare += {place[a] for a in node.arguments if last_use[a] is node and place[a] >= own}
    for row, node in enumerate(outputs):
        if place[node] != row and node.value is None:
            code.append([op.MAXIMUM, row, *[place[node]] * 3])  # a copy
    registers = np.repeat(np.array(filled)[:, None], width, axis=1)
    return Program(np.array(code, np.int64).reshape(-1, 5), registers)


NOTHING = Program(np.empty((0, 5), np.int64), np.empty((0, 0)))


@lean_kernel
def _each(operation: int, r: Floats, line: Integers, count: int) -> None:
    out, a, b, c = r[line[1]], r[line[2]], r[line[3]], r[line[4]]
    for k in range(as_index(count)):
        out[k] = op.apply(operation, a[k], b[k], c[k])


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
        if operation == op.MULTIPLY:
            _each(as_int(op.MULTIPLY), r, code[line], count)
        elif operation == op.MULTIPLY_ADD:
            _each(as_int(op.MULTIPLY_ADD), r, code[line], count)
        elif operation == op.LESS:
            _each(as_int(op.LESS), r, code[line], count)
        elif operation == op.MAXIMUM:
            _each(as_int(op.MAXIMUM), r, code[line], count)
        elif operation == op.ABS:
            _each(as_int(op.ABS), r, code[line], count)
        elif operation == op.ADD:
            _each(as_int(op.ADD), r, code[line], count)
        elif operation == op.SUBTRACT:
            _each(as_int(op.SUBTRACT), r, code[line], count)
        elif operation == op.DIVIDE:
            _each(as_int(op.DIVIDE), r, code[line], count)
        elif operation == op.SCALE:
            _each(as_int(op.SCALE), r, code[line], count)
        elif operation == op.SQRT:
            _each(as_int(op.SQRT), r, code[line], count)
        elif operation == op.WHERE:
            _each(as_int(op.WHERE), r, code[line], count)
        elif operation >= op.EXP and _uniform(r, code[line], count):
            out = r[code[line, 1]]
            out[:count] = op.function(operation, r[code[line, 2], 0], r[code[line, 3], 0])
        else:
            _each(operation, r, code[line], count)


@lean_kernel
def _run_singly(code: Integers, registers: Floats, count: int) -> None:
    for k in range(as_index(count)):
        r = registers[:, k]
        for line in range(as_index(len(code))):
            a, b, c = (
                r[as_index(code[line, 2])],
                r[as_index(code[line, 3])],
                r[as_index(code[line, 4])],
            )
            r[as_index(code[line, 1])] = op.apply(code[line, 0], a, b, c)


@called_kernel
def run(code: Integers, registers: Floats, count: int) -> None:
    """Over the first `count` columns. A column's result doesn't depend on its place."""
    watched = len(code) > 0 and code[-1, 0] == _RESCUE
    lines = code[: len(code) - watched]
    if count > 2:
        _run_block(lines, registers, count)
    else:
        _run_singly(lines, registers, count)
    for k in range(count if watched else 0):
        if registers[code[-1, 2], k]:
            run_with_exponents(lines, registers, k, code[-1, 1])


@entry
def run_over(code: Integers2D, template: Floats2D, inputs: Floats2D, outputs: Floats2D) -> None:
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
