"""Exact derivatives, by the chain rule. A jump adds nothing to one."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping

from jostle.core.formulas.graph import Node, Operand, reached, squares


def _of(operation: str, u: Node) -> Node:
    return u.graph.apply(operation, u)


# From the argument and the value.
_SLOPES: dict[str, Callable[[Node, Node], Node]] = {
    "abs": lambda u, f: (u > 0) - (u < 0),
    "exp": lambda u, f: f,
    "expm1": lambda u, f: _of("exp", u),
    "log": lambda u, f: u**-1,
    "log1p": lambda u, f: (1 + u) ** -1,
    "sin": lambda u, f: _of("cos", u),
    "cos": lambda u, f: -_of("sin", u),
    "tan": lambda u, f: 1 + f * f,
    "arcsin": lambda u, f: (1 - u * u) ** -0.5,
    "arccos": lambda u, f: -((1 - u * u) ** -0.5),
    "arctan": lambda u, f: (1 + u * u) ** -1,
    "sinh": lambda u, f: _of("cosh", u),
    "cosh": lambda u, f: _of("sinh", u),
    "tanh": lambda u, f: 1 - f * f,
    "arcsinh": lambda u, f: (1 + u * u) ** -0.5,
    "arccosh": lambda u, f: (u * u - 1) ** -0.5,
    "arctanh": lambda u, f: (1 - u * u) ** -1,
    "erf": lambda u, f: 2 / math.sqrt(math.pi) * _of("exp", -(u * u)),
}


def _scaled(a: Node, b: Node) -> Node:
    return a.graph.apply("scale", a, b)


def _chain_rule(f: Node, changes: list[Node]) -> Operand:
    match f.operation, f.arguments, changes:
        case "add", _, [da, db]:
            return da + db
        case "subtract", _, [da, db]:
            return da - db
        case "multiply" | "scale", [a, b], [da, db]:
            return f.graph.apply(f.operation, da, b) + f.graph.apply(f.operation, a, db)
        case "divide", [_, b], [da, db]:
            return (da - f * db) / b
        case "power", [a, b], [da, db]:
            return _scaled(da, b * a ** (b - 1)) + _scaled(db * f, _of("log", a))
        case "where", [test, _, _], [_, da, db]:
            return test.where(da, db)
        case "maximum", [a, b], [da, db]:
            return (a < b).where(db, da)
        case "minimum", [a, b], [da, db]:
            return (a < b).where(da, db)
        case "arctan2", [y, x], [dy, dx]:
            return (x * dy - y * dx) / (x * x + y * y)
        case name, [u], [du] if name in _SLOPES:
            return _scaled(du, _SLOPES[name](u, f))
    return 0.0


class Derivative:
    """Along the direction in which each named input changes at its given rate."""

    def __init__(self, rates: Mapping[str, Operand]) -> None:
        self._rates = rates
        self._known: dict[Node, Node] = {}

    def __call__(self, of: Node) -> Node:
        known, graph = self._known, of.graph
        for node in reached([of], known):
            if node.inputs.isdisjoint(self._rates):
                known[node] = graph.of(0)
            elif node.operation == "input":
                known[node] = graph.of(self._rates[min(node.inputs)])
            else:
                known[node] = self._of(node)
        return known[of]

    def _of(self, node: Node) -> Node:
        return node.graph.of(_chain_rule(node, [self._known[a] for a in node.arguments]))


class Onward(Derivative):
    """Toward later times. A distance that is 0 has no slope, but it has a rate of growing."""

    def _of(self, node: Node) -> Node:
        usual, root = super()._of(node), node.operation == "power"
        if not (root and node.arguments[1].value == 0.5 and (parts := squares(node.arguments[0]))):
            return usual
        speed, push = (
            sum((each * each for each in rates), node.graph.of(0)) ** 0.5
            for rates in ([*map(self, parts)], [self(self(part)) for part in parts])
        )
        leaving = node.graph.node("maximum", speed, speed)  # A node of its own, for its own rate.
        self._known[leaving] = push
        return node.where(usual, leaving)
