"""Expressions as a graph in which equal parts are one node, simplified as they are built."""

from __future__ import annotations

import math
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

# The interpreter's instructions, with the NumPy forms that fold constants.
OPERATIONS: dict[str, Callable[..., Any]] = {
    "add": np.add,
    "multiply": np.multiply,
    "subtract": np.subtract,
    "divide": np.divide,
    "scale": lambda a, b: np.where(a == 0, 0.0, np.multiply(a, b)),  # 0 even if b is infinite
    "where": lambda test, a, b: np.where(test != 0, a, b),
    **{name: getattr(np, name) for name in "sqrt less maximum less_equal equal minimum".split()},
    **{name: getattr(np, name) for name in "abs floor exp log sin cos tan power arctan2".split()},
    **{name: getattr(np, name) for name in "arcsin arccos arctan sinh cosh tanh".split()},
    **{name: getattr(np, name) for name in "arcsinh arccosh arctanh log1p expm1".split()},
    "erf": np.vectorize(math.erf),
    "below": np.less,  # where two forms of one smooth function meet, so no step need end there
}
_LARGEST_FACTOR = 150  # in decades: (r / r0)**40 must not become r**40 / r0**40 in SI


class Node:
    """An `operation` on `arguments`, a "number" with its `value`, or a named "input"."""

    __slots__ = ("arguments", "graph", "index", "inputs", "operation", "value")

    def __init__(self, graph: Graph, operation: str, arguments: tuple[Node, ...], own: Any) -> None:
        self.graph, self.operation, self.arguments = graph, operation, arguments
        self.index = len(graph.nodes)  # above those of its arguments
        self.value: float | None = own if operation == "number" else None
        self.inputs: frozenset[str] = frozenset([own] if operation == "input" else ()).union(
            *(each.inputs for each in arguments)
        )

    def __add__(self, other: Operand) -> Node:
        return self.graph.apply("add", self, other)

    def __sub__(self, other: Operand) -> Node:
        return self.graph.apply("subtract", self, other)

    def __rsub__(self, other: float) -> Node:
        return self.graph.apply("subtract", other, self)

    def __mul__(self, other: Operand) -> Node:
        return self.graph.apply("multiply", self, other)

    def __truediv__(self, other: Operand) -> Node:
        return self.graph.apply("divide", self, other)

    def __pow__(self, other: Operand) -> Node:
        return self.graph.apply("power", self, other)

    def __neg__(self) -> Node:
        return self * -1

    def __abs__(self) -> Node:
        return self.graph.apply("abs", self)

    def __lt__(self, other: Operand) -> Node:
        return self.graph.apply("less", self, other)

    def __gt__(self, other: Operand) -> Node:
        return self.graph.apply("less", other, self)

    def arctan2(self, other: Operand) -> Node:
        """NumPy's calls this."""
        return self.graph.apply("arctan2", self, other)

    def where(self, a: Operand, b: Operand) -> Node:
        return self.graph.apply("where", self, a, b)

    __radd__, __rmul__ = __add__, __mul__


Operand = Node | float


def factored(node: Node) -> tuple[float, Node | None]:
    """As a number times the rest."""
    if node.value is not None:
        return node.value, None
    if node.operation == "multiply" and (factor := node.arguments[0].value) is not None:
        return factor, node.arguments[1]
    return 1.0, node


class Graph:
    """One for `forces` may regroup products, and takes 0/0 for 0, as in vx/speed at rest."""

    def __init__(self, forces: bool = False) -> None:
        self.forces = forces
        self.nodes: dict[tuple[Any, ...], Node] = {}

    def node(self, operation: str, *arguments: Node, own: Any = None) -> Node:
        """Just as it is given."""
        key = operation, own, *arguments
        if key not in self.nodes:
            self.nodes[key] = Node(self, operation, arguments, own)
        return self.nodes[key]

    def input(self, name: str) -> Node:
        return self.node("input", own=name)

    def of(self, operand: Operand) -> Node:
        return operand if isinstance(operand, Node) else self.node("number", own=float(operand))

    def apply(self, operation: str, *operands: Operand) -> Node:
        arguments = [self.of(each) for each in operands]
        values = [each.value for each in arguments]
        if None not in values:
            with np.errstate(all="ignore"):
                return self.of(OPERATIONS[operation](*values))
        return self._simpler(operation, *arguments) or self.node(operation, *arguments)

    def largest(self, operands: Iterable[Operand]) -> Node:
        """Of those that are finite, and 0."""
        found = self.of(0)
        for each in map(self.of, operands):
            if each.value != 0:
                found = self.apply("maximum", found, (each < math.inf).where(each, 0))
        return found

    def _simpler(self, operation: str, a: Node, *rest: Node) -> Node | None:
        match operation, rest:
            case "add", [b] if 0 in (a.value, b.value):
                return b if a.value == 0 else a
            case "add", [b] if self.forces:
                return self._gathered(a, b)
            case "subtract", [b] if 0 in (a.value, b.value):
                return -b if a.value == 0 else a
            case "divide", [b] if b.value == 1:
                return a
            case "multiply" | "scale", [b]:
                return self._product(operation, a, b)
            case "divide", [b] if self.forces:
                return self.apply("scale", a, b**-1)
            case "sqrt", []:
                return a**0.5
            case "power", [b] if b.value is not None:
                return self._power(a, b.value)
            case "where", [b, c] if a.value is not None or b is c:
                return c if a.value == 0 else b
            case "maximum" | "minimum", [b] if a is b:
                return a
        return None

    def _gathered(self, a: Node, b: Node) -> Node | None:
        """x p + x q as x (p + q), so that the components of a gradient share the sum."""
        (first, p), (second, q) = factored(a), factored(b)
        if p and p is q:
            return (first + second) * p
        if p and q and p.operation == q.operation == "scale" and p.arguments[0] is q.arguments[0]:
            return self.apply(
                "scale", p.arguments[0], first * p.arguments[1] + second * q.arguments[1]
            )
        return None

    def _product(self, operation: str, a: Node, b: Node) -> Node | None:
        if 0 in (a.value, b.value):
            return self.of(0)
        if 1 in (a.value, b.value):
            return b if a.value == 1 else a
        if not self.forces:
            return None
        (first, p), (second, q) = factored(a), factored(b)
        rest = self.node(operation, p, q) if p and q else p or q
        assert rest is not None
        if not math.isfinite(factor := first * second) or not factor:
            return None
        return rest if factor == 1 else self.node("multiply", self.of(factor), rest)

    def _power(self, base: Node, n: float) -> Node | None:
        if n in (0, 1):
            return base if n else self.of(1)
        if not (self.forces and n.is_integer()):
            return None
        if base.operation == "power" and (inner := base.arguments[1].value) is not None:
            return base.arguments[0] ** (inner * n)
        factor, rest = factored(base)
        if rest and factor != 1 and abs(n * math.log10(abs(factor))) < _LARGEST_FACTOR:
            return factor**n * rest**n
        return None


def reached(outputs: Iterable[Node], known: Container[Node] = ()) -> list[Node]:
    """All that they are made of, each after its arguments, as far down as what is `known`."""
    found, waiting = set[Node](), list(outputs)
    while waiting:
        if (node := waiting.pop()) not in found and node not in known:
            found.add(node)
            waiting += node.arguments
    return sorted(found, key=lambda node: node.index)


def rebuilt(
    outputs: Sequence[Node], replaced: Mapping[Node, Node], graph: Graph | None = None
) -> list[Node]:
    """With some parts `replaced`, and perhaps in another `graph`."""
    new, graph = dict(replaced), graph or outputs[0].graph
    for old in reached(outputs, replaced):
        if not old.arguments:
            new[old] = graph.input(min(old.inputs)) if old.value is None else graph.of(old.value)
        else:
            arguments = tuple(new[each] for each in old.arguments)
            same = arguments == old.arguments
            new[old] = old if same else graph.apply(old.operation, *arguments)
    return [new[each] for each in outputs]


def squares(node: Node) -> list[Node]:
    """If it is a sum of squares, what is squared. It is 0 only where those all are."""
    factor, rest = factored(node)
    if rest is None or factor < 0:
        return []
    match rest.operation, rest.arguments:
        case "add", [a, b] if (first := squares(a)) and (second := squares(b)):
            return first + second
        case ("multiply" | "scale", [a, b]) if a is b:
            return [a]
        case "power", [a, b] if b.value == 2:
            return [a]
    return []
