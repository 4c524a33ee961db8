"""Rods as expressions: Lagrange's multipliers, by a factorisation that is written out."""

from __future__ import annotations

from collections.abc import Sequence

from jostle.core.formulas.graph import Node
from jostle.sims.nbody.forces.symbols import Nodes, Symbols, difference

_SINGULAR = 1e-5  # a pivot, over its diagonal


class Constraints:
    def __init__(self, s: Symbols, ends: Sequence[Sequence[int]]) -> None:
        self._s, self._ends, self._d = s, ends, [s.apart(i, j) for i, j in ends]
        self._squares = [
            (e := s.given["position"][j] - s.given["position"][i]) @ e for i, j in ends
        ]
        self._lower: list[dict[int, Node]] = []
        self._inverse: list[Node] = []  # of the pivots
        self.singular = s.zero  # where they lie flat, or brace each other
        for k, own in enumerate(ends):
            row: dict[int, Node] = {}
            for m, other in enumerate(ends[: k + 1]):
                shared = [
                    s.inverse_inertia[i] * (1 if p == q else -1)
                    for p, i in enumerate(own)
                    for q, j in enumerate(other)
                    if i == j
                ]
                cosine = self._squares[k] if m == k else self._d[k] @ self._d[m] if shared else 0
                whole = left = sum(shared, s.zero) * cosine
                if m == k:
                    self._lower.append({n: each * self._inverse[n] for n, each in row.items()})
                for n in sorted(row.keys() & self._lower[m].keys()):
                    left -= row[n] * self._lower[m][n]
                if m == k:
                    self._inverse.append(left**-1)
                    self.singular += left < whole * _SINGULAR
                elif left.value != 0:
                    row[m] = left

    def _solved(self, wanted: list[Node]) -> list[Node]:
        for k, row in enumerate(self._lower):
            for m, factor in row.items():
                wanted[k] -= factor * wanted[m]
        found = [each * inverse for each, inverse in zip(wanted, self._inverse, strict=True)]
        for k, row in reversed([*enumerate(self._lower)]):
            for m, factor in row.items():
                found[m] -= factor * found[k]
        return found

    def _corrected(self, vectors: Nodes, wanted: list[Node]) -> tuple[Nodes, list[Node]]:
        vectors, w, pulls = vectors.copy(), self._s.inverse_inertia, self._solved(wanted)
        for (i, j), d, pull in zip(self._ends, self._d, pulls, strict=True):
            vectors[i] += d * (w[i] * pull)
            vectors[j] += d * (-w[j] * pull)
        return vectors, pulls

    def _along(self, vectors: Nodes) -> list[Node]:
        return [
            d @ difference(vectors, i, j) for (i, j), d in zip(self._ends, self._d, strict=True)
        ]

    def accelerations(self, a: Nodes) -> Nodes:
        """With the rods' own, whose tensions this notes."""
        turning = (self._s.v[j] - self._s.v[i] for i, j in self._ends)
        wanted = [each + u @ u for each, u in zip(self._along(a), turning, strict=True)]
        a, pulls = self._corrected(a, wanted)
        for (i, j), d, pull in zip(self._ends, self._d, pulls, strict=True):
            self._s.tensions.append((i, j, pull * (d @ d) ** 0.5))
        return a

    def restored(self) -> tuple[Nodes, Nodes]:
        """The offsets and the velocities that stretch no rod."""
        s = self._s
        stretch = [(d @ d - square) * 0.5 for d, square in zip(self._d, self._squares, strict=True)]
        return self._corrected(s.offset, stretch)[0], self._corrected(s.v, self._along(s.v))[0]
