"""How quickly a formula can change, from the arguments of its functions and comparisons.

A step that samples a force can leap over a brief pulse and never know. The argument of the pulse
gives warning: in exp(−u²), or in t > 5, it is smooth, and shows how soon something happens.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce
from typing import NamedTuple

from jostle.core.formulas.graph import Node, reached

TURN = 0.17  # A step of this over a rate ends just short of a switch, and resolves all else.
_LEVELLING = ("tanh", "erf", "arctan", "arcsinh")
_WAVY = ("sin", "cos", "tan")
_VAST = 40  # An exponential of more than this hides no feature: it has swamped all beside it.
_MANY_LEVELS = 100
_SWITCHES = ("less", "less_equal", "maximum", "minimum")


class TimeScale(NamedTuple):
    rate: Node
    of: Node  # the function or the comparison
    kind: str  # "smooth", "pole" or "switch"


def _in_use(outputs: Sequence[Node]) -> dict[Node, Node]:
    """For each part, whether a branch that is taken leads to it."""
    graph = outputs[0].graph
    used = {node: graph.of(1) for node in outputs}
    for node in reversed(reached(outputs)):
        own, shares = used[node], [used[node]] * len(node.arguments)
        if node.operation == "where":
            shares[1:] = node.arguments[0].where(own, 0), node.arguments[0].where(0, own)
        for argument, share in zip(node.arguments, shares, strict=True):
            before = used.get(argument, share)
            always = 1 in (before.value, share.value)
            used[argument] = graph.of(1) if always else graph.apply("maximum", before, share)
    return used


def _scales(node: Node, rate_of: Callable[[Node], Node]) -> Iterator[tuple[Node, str]]:
    u, apply, operation = node.arguments[0], node.graph.apply, node.operation

    def against(size: Node | float, u: Node = u) -> Node:
        return apply("maximum", abs(rate_of(u) / size), abs(rate_of(rate_of(u)) / size) ** 0.5)

    def nearing_zero(u: Node) -> tuple[Node, str]:
        p, q = rate_of(u) / u * -0.5, rate_of(rate_of(u)) / u * 0.5
        # By its parabola. Where that bends, higher terms may bring the switch sooner.
        soon = p + apply("maximum", p * p - q, 0) ** 0.5
        return TURN * (1.001 * apply("maximum", soon, 0) + abs(q) ** 0.5), "switch"

    def pole(u: Node) -> tuple[Node, str]:
        exponents = [
            (each.arguments[0] if "exp" in each.operation else abs(each.arguments[0])) - _VAST
            for each in reached([u])
            if each.operation in ("exp", "expm1", "sinh", "cosh")
        ]
        eased = reduce(partial(apply, "maximum"), exponents, node.graph.of(1))
        return 0.5 * against(u, u) / eased, "pole"

    if operation in _WAVY:
        yield against(1.0), "smooth"
    elif operation in ("exp", "expm1"):
        yield against(apply("maximum", apply("maximum", -u, u - _VAST), 1)), "smooth"
    elif operation in ("sinh", "cosh", *_LEVELLING):
        flat = abs(u) - _VAST * (operation not in _LEVELLING)
        yield against(apply("maximum", flat, 1)), "smooth"
    elif operation == "log1p":
        yield pole(1 + u)
    elif operation == "power" and (n := node.arguments[1].value) is None:
        exponent = node.arguments[1] * apply("log", u)
        yield against(apply("maximum", -exponent, 1), exponent), "smooth"
    elif operation == "log" or (operation == "power" and (n or 0) < 0):
        yield pole(u)
    elif operation == "divide":
        yield pole(node.arguments[1])
    elif operation in _SWITCHES:
        yield nearing_zero(u - node.arguments[1])
    elif operation == "abs":
        yield nearing_zero(u)
    elif operation == "floor":
        # On the very edge of a level, either neighbour may be the next.
        yield from (nearing_zero(u - node - edge) for edge in (-1, 0, 1))
        yield against(_MANY_LEVELS), "smooth"


def time_scales(
    outputs: Sequence[Node], rate_of: Callable[[Node], Node], every_branch: bool = False
) -> list[TimeScale]:
    """`rate_of` is the derivative along the motion. A rate may be negative or not finite."""
    return [
        TimeScale(rate if every_branch else used.where(rate, 0), node, kind)
        for node, used in _in_use(outputs).items()
        if node.arguments
        for rate, kind in _scales(node, rate_of)
        if rate.value is None or rate.value > 0
    ]
