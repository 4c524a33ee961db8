"""The functions and numbers that every formula knows, in terms of the graph's operations."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

from jostle.core.formulas.graph import Node

NUMBERS = {"pi": math.pi, "e": math.e}  # A constant of the same name takes their place.


class Function(NamedTuple):
    build: Callable[..., Node]
    least: int = 1  # arguments
    most: int = 1


def plain(operation: str) -> Callable[..., Node]:
    return lambda *arguments: arguments[0].graph.apply(operation, *arguments)


_floor, _log, _larger, _smaller = map(plain, ("floor", "log", "maximum", "minimum"))


def floor_divide(a: Node, b: Node) -> Node:
    return _floor(a / b)


def remainder(a: Node, b: Node) -> Node:
    return a - b * floor_divide(a, b)


def _sign(a: Node) -> Node:
    return (a > 0) - (a < 0)


_ANGLES = ("sin", "cos", "tan", "sinh", "cosh", "tanh")
FUNCTIONS = {
    **{name: Function(plain(name)) for name in "abs sqrt exp expm1 log1p floor erf".split()},
    **{name: Function(plain(name)) for name in _ANGLES},
    **{arc + name: Function(plain(f"arc{name}")) for arc in ("a", "arc") for name in _ANGLES},
    **dict.fromkeys(("atan2", "arctan2"), Function(plain("arctan2"), 2, 2)),
    "log": Function(lambda a, base=None: _log(a) / _log(base) if base else _log(a), 1, 2),
    "ln": Function(_log),
    "log10": Function(lambda a: _log(a) / math.log(10)),
    "log2": Function(lambda a: _log(a) / math.log(2)),
    "pow": Function(plain("power"), 2, 2),
    "cbrt": Function(lambda a: _sign(a) * abs(a) ** (1 / 3)),
    "hypot": Function(lambda *sides: reduce(Node.__add__, (a * a for a in sides)) ** 0.5, 2, 9),
    "ceil": Function(lambda a: -_floor(-a)),
    "round": Function(lambda a: _floor(a + 0.5)),
    "sign": Function(_sign),
    "mod": Function(remainder, 2, 2),
    "min": Function(lambda *among: reduce(_smaller, among), 2, 99),
    "max": Function(lambda *among: reduce(_larger, among), 2, 99),
    "clip": Function(lambda a, low, high: _smaller(_larger(a, low), high), 3, 3),
    "where": Function(Node.where, 3, 3),
    "radians": Function(lambda a: a * (math.pi / 180)),
    "degrees": Function(lambda a: a * (180 / math.pi)),
}
