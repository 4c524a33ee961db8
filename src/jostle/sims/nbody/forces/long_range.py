"""Gravity and Coulomb's force on the CPU, by whichever sum is the faster."""

import numpy as np

from jostle.core.validation import Floats
from jostle.sims.nbody.bodies import Bodies
from jostle.sims.nbody.forces import direct
from jostle.sims.nbody.forces.tree import summation
from jostle.sims.nbody.forces.tree.summation import Charge
from jostle.sims.nbody.parameters import NBodyParameters

_ALWAYS_DIRECT = 2000
# Costs, in the time of one pair of the direct sum in double precision.
_TREE_AT_ALL = 1_500_000
_TREE_FOR_A_BODY = {2: 600, 3: 1700}
_TREE_FOR_A_POINT = 500  # that only feels
_ONE_WAY = 0.65  # a source and a point


class LongRange:
    def __init__(
        self, bodies: Bodies, p: NBodyParameters, dim: int, falling: Floats, yielding: Floats
    ) -> None:
        self.bodies, self.parameters, self.dim = bodies, p, dim
        self.falling, self.yielding = falling, yielding
        self.G = p.G if bodies.mass.any() else 0.0
        self.k_e = p.k_e if np.count_nonzero(bodies.charge) > 1 else 0.0
        self.falloff = direct.Falloff(p.softening, p.falloff == "1/r")
        self.single = p.precision == "single"
        heavy, charged = self.G * bodies.mass != 0, self.k_e * bodies.charge != 0
        self.massive = np.flatnonzero(heavy)
        self.sources = np.flatnonzero(heavy | charged) if charged.any() else self.massive
        self.tracers = np.flatnonzero((bodies.mass == 0) & (self.G != 0))

        count, points = len(self.sources), len(self.tracers)
        self.pairs = count * count / 2 + _ONE_WAY * points * len(self.massive)
        walks = bool(self.G) + bool(self.k_e)
        tree = walks * self._cost_of_tree(count, points)
        wins = self._tree_wins(self.pairs / (1 + self.single), tree, len(bodies))
        self.by_tree = wins and not p.corrected

    def _cost_of_tree(self, sources: int, points: int) -> float:
        usual = _TREE_FOR_A_BODY[self.dim] * sources + _TREE_FOR_A_POINT * points
        return float(_TREE_AT_ALL + usual * (1e-3 / self.parameters.tolerance) ** 0.18)

    def _tree_wins(self, pairs: float, tree: float, count: int) -> bool:
        p = self.parameters
        # A direct sum that suits the GPU would be far too slow to repeat here for a measurement.
        if p.method == "auto" or p.device == "gpu":
            return count > _ALWAYS_DIRECT and tree < pairs
        return p.method == "tree" and pairs > 0

    def accelerations(self, x: Floats) -> Floats:
        b, chosen, p = self.bodies, self.sources, self.parameters
        if self.by_tree:
            charges = [Charge(self.G * b.mass, self.falling)] if self.G else []
            charges += [Charge(-self.k_e * b.charge, b.charge * self.yielding)] if self.k_e else []
            return summation.accelerations(
                x, self.dim, charges, self.falloff, p.tolerance, self.single
            )
        a = np.zeros_like(x)
        if len(chosen) > 1:
            rows = slice(None) if len(chosen) == len(x) else chosen
            given = x[rows, : self.dim], b.mass[rows], b.charge[rows], self.G, self.k_e
            force = direct.pair_forces(*given, self.falloff, self.single)
            a[rows] = force * self.yielding[rows, None]
        if len(self.tracers):
            sources, strength = x[self.massive], self.G * b.mass[self.massive]
            pull = direct.field(x[self.tracers], sources, strength, self.falloff, self.single)
            a[self.tracers] += pull * self.falling[self.tracers, None]
        return a

    def energy(self, x: Floats) -> float:
        b, chosen, energy = self.bodies, self.sources, 0.0
        count = len(chosen)
        if self._tree_wins(count * count / 2, self._cost_of_tree(count, 0), count):
            at, law = x[chosen], (self.falloff, self.parameters.tolerance)
            for constant, q in ((self.G, b.mass[chosen]), (-self.k_e, b.charge[chosen])):
                if constant:
                    phi = summation.potentials(at, self.dim, q, q != 0, *law)
                    energy -= constant * float((q * phi).sum()) / 2
        elif count > 1:
            given = x[chosen], b.mass[chosen], b.charge[chosen], self.G, self.k_e
            energy = direct.pair_energy(*given, self.falloff)
        weighty = self.tracers[b.weight[self.tracers] > 0]
        if len(weighty):
            phi = self.potential_at(x[weighty], x, self.G * b.mass)
            energy += float((b.weight[weighty] * phi).sum())
        return energy

    def _points_take_the_tree(self, points: int, sources: int) -> bool:
        # Where there are few points, building the tree is most of its work.
        tree = self._cost_of_tree(min(points, sources), max(points, sources))
        return self._tree_wins(_ONE_WAY * points * sources, tree, sources + points)

    def field(self, points: Floats, x: Floats, strength: Floats) -> Floats:
        """Σ strength_j d / r³ at each of the `points`."""
        chosen, n = np.flatnonzero(strength), len(points)
        if not self._points_take_the_tree(n, len(chosen)):
            return direct.field(points, x[chosen], strength[chosen], self.falloff, self.single)
        both, q = np.vstack([points, x[chosen]]), np.append(np.zeros(n), strength[chosen])
        law = self.falloff, self.parameters.tolerance, self.single
        return summation.accelerations(both, self.dim, [Charge(q, 1.0 * (q == 0))], *law)[:n]

    def potential_at(self, points: Floats, x: Floats, strength: Floats) -> Floats:
        """What `field` is minus the gradient of."""
        chosen, n = np.flatnonzero(strength), len(points)
        if not self._points_take_the_tree(n, len(chosen)):
            return -direct.potential(points, x[chosen], strength[chosen], self.falloff)
        both, q = np.vstack([points, x[chosen]]), np.append(np.zeros(n), strength[chosen])
        law = self.falloff, self.parameters.tolerance
        return -summation.potentials(both, self.dim, q, q == 0, *law)[:n]
