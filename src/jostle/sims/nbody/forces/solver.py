"""The interface of a way to sum gravity and Coulomb's force over many bodies."""

from abc import ABC, abstractmethod

import numpy as np

from jostle.core.validation import Floats, Integers
from jostle.sims.nbody.bodies import Bodies
from jostle.sims.nbody.forces.pair_law import Falloff
from jostle.sims.nbody.parameters import NBodyParameters

_MOST_DOMINANT = 32


def dominant(strength: Floats) -> Integers:
    """The few sources that stand far above the usual one, and matter beside all the rest."""
    size = abs(strength)
    if size.max(initial=0) < 1e-3 * size.sum():  # the common case, and quick to see
        return np.empty(0, np.int64)
    acting = np.flatnonzero(size)
    if len(acting) <= _MOST_DOMINANT:
        return acting
    top = acting[np.argpartition(size[acting], -_MOST_DOMINANT)[-_MOST_DOMINANT:]]
    rest = size[np.setdiff1d(acting, top, assume_unique=True)]
    return np.sort(top[size[top] > max(30 * np.median(rest), 1e-3 * rest.sum())])


class Sources:
    """Which bodies exert the two forces, and which only feel gravity."""

    def __init__(self, bodies: Bodies, p: NBodyParameters, dim: int) -> None:
        self.bodies, self.parameters, self.dim = bodies, p, dim
        self.G = p.G if bodies.mass.any() else 0.0
        self.k_e = p.k_e if np.count_nonzero(bodies.charge) > 1 else 0.0
        self.falloff = Falloff(p.softening, p.falloff == "1/r", p.contact_distance)
        self.single = p.precision == "single"
        heavy, charged = self.G * bodies.mass != 0, self.k_e * bodies.charge != 0
        self.massive = np.flatnonzero(heavy)
        self.exerting = np.flatnonzero(heavy | charged) if charged.any() else self.massive
        tracers = np.flatnonzero((bodies.mass == 0) & (self.G != 0))
        self.tracers = tracers if p.massless_fall else tracers[bodies.inertia[tracers] == 0]


class Solver(ABC):
    name: str  # for `sim.engine`

    def __init__(self, sources: Sources) -> None:
        self.sources = sources

    @abstractmethod
    def accelerations(self, x: Floats) -> Floats:
        """Of every body."""

    @abstractmethod
    def energy(self, x: Floats) -> float:
        """Of the pairs among the exerting bodies."""

    @abstractmethod
    def field(self, points: Floats, x: Floats, strength: Floats, law: Falloff) -> Floats:
        """Σ strength_j d / R³ at each of the `points`, with d pointing to x_j."""

    @abstractmethod
    def potential(self, points: Floats, x: Floats, strength: Floats, law: Falloff) -> Floats:
        """What `field` is minus the gradient of."""
