"""Lays expressions out as the programs of `member_steps`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from jostle.core.formulas import instructions
from jostle.core.formulas.graph import Node, reached, rebuilt
from jostle.core.formulas.interpreter import as_given, lowered
from jostle.core.validation import Integers

Assignments = Mapping[str, Node]  # by the names of the rows that they go to


def hoisted(
    programs: Sequence[Assignments], prefix: str, is_known: Callable[[Node], bool]
) -> tuple[list[Assignments], dict[str, Node]]:
    """With an input in place of each largest part that `is_known` beforehand; and those parts."""
    outputs = [node for each in programs for node in each.values()]
    used = [*outputs, *(a for n in reached(outputs) if not is_known(n) for a in n.arguments)]
    parts = dict.fromkeys(node for node in used if node.value is None and is_known(node))
    if prefix != "#":  # A member's own numbers need rows too, but others have theirs.
        parts = dict.fromkeys(node for node in parts if node.arguments)
    named = {f"{prefix} {k}": node for k, node in enumerate(parts)}
    new = iter(rebuilt(outputs, {node: node.graph.input(name) for name, node in named.items()}))
    return [{name: next(new) for name in each} for each in programs], named


class Rows(dict[str, int]):
    """Of the one array that all the programs work in."""

    def __init__(self) -> None:
        self.numbers: list[float] = []

    def add(self, *names: str, value: float = 0.0) -> int:
        first = len(self.numbers)
        self.update({name: first + k for k, name in enumerate(names)})
        self.numbers += [value] * len(names)
        return first

    def code(self, assignments: Assignments) -> Integers:
        """All are worked out before any is assigned."""
        if not assignments:
            return np.empty((0, 5), np.int64)
        outputs = lowered([*assignments.values()])
        inputs = sorted(frozenset[str]().union(*(each.inputs for each in outputs)))
        code, registers = as_given(outputs, inputs, 1)
        places, copies = [], []
        for name, node in zip(assignments, outputs, strict=True):
            own = name in inputs or node.value is not None
            places.append(self.add("", value=node.value or 0.0) if own else self[name])
            copies += [[instructions.MAXIMUM, self[name], *places[-1:] * 3]] * own
        places += [self[name] for name in inputs]
        places += [self.add("", value=value) for value in registers[len(places) :, 0].tolist()]
        code[:, 1:] = np.array(places)[code[:, 1:]]
        return np.vstack([code, np.reshape(copies, (-1, 5))]).astype(np.int64)
