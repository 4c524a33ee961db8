"""A small scene as expressions, so that one program can step many copies of it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from jostle.core.formulas.graph import Graph, Node, Operand, rebuilt
from jostle.sims.nbody.bodies import Bodies

Nodes = Any  # an array of them


class UnsuitedError(Exception):
    """It has something that only the ordinary engine can take."""


def difference(vectors: Nodes, i: int, j: int) -> Nodes:
    """From i to j. Equal parts cancel, so an axis along which all stand level drops out."""
    return np.array([a * 0 if a is b else b - a for a, b in zip(*vectors[[i, j]], strict=True)])


class Symbols:
    """Each term adds its accelerations, power and energy. The `bodies` show which values are 0.

    A body is at `base` + `offset`, of which only the second changes within a step.
    """

    def __init__(
        self, given: Mapping[str, Nodes], numbers: Mapping[str, Node], bodies: Bodies, t: Node
    ) -> None:
        self.given, self.numbers, self.t, self.graph = given, numbers, t, t.graph
        self.base, self.offset, self.v = given["base"], given["offset"], given["v"]
        self.x, self.zero = self.base + self.offset, t.graph.of(0)
        self.shown = self.x, self.v  # Those two may be from one of the bodies.
        self.mass, self.charge = given["mass"], given["charge"]
        self.inertia: Nodes = np.where(bodies.own_inertia != 0, given["inertia"], self.mass)
        self.weight = np.where(bodies.mass != 0, self.mass, self.inertia)
        movable = bodies.inverse_inertia != 0
        self.inverse_inertia = np.where(movable, np.power(self.inertia, -1), np.array(self.zero))
        own = movable & (bodies.own_inertia != 0)
        free = np.array([*map(self.graph.of, ~bodies.fixed)])
        self.gravity_response = np.where(own, self.weight * self.inverse_inertia, free)
        self.pushes: list[tuple[int, Nodes]] = []  # bodies, and what accelerates them
        self.pulls: list[tuple[int, int, Node, Node]] = []  # by Newton's law, with each's coupling
        self.power, self.energy = self.zero, self.zero
        self.tensions: list[tuple[int, int, Node]] = []

    def apart(self, i: int, j: int) -> Nodes:
        return np.asarray(difference(self.base, i, j) + difference(self.offset, i, j))

    def between(self, i: int, j: int, force: Nodes, responses: Nodes | None = None) -> None:
        """The force on i, and its opposite on j."""
        w = self.inverse_inertia if responses is None else responses
        self.pushes += [(i, force * w[i]), (j, force * -w[j])]

    def typed(
        self,
        build: Callable[[Graph, dict[str, Operand]], Sequence[Node]],
        variables: Mapping[str, Operand],
    ) -> Nodes:
        """`build` takes a graph for forces, and in it the numbers and the `variables`."""
        graph = Graph(forces=True)
        known = {k: self.graph.of(each) for k, each in {**self.numbers, **variables}.items()}
        inputs = {
            k: graph.input(k) if each.value is None else each.value for k, each in known.items()
        }
        replaced = {graph.input(k): each for k, each in known.items()}
        return np.array(rebuilt(build(graph, inputs), replaced, self.graph))
