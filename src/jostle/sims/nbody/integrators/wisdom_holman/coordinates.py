"""Between the inertial frame and the map's coordinates about the central body."""

import numpy as np

from jostle.core.validation import Floats
from jostle.sims.nbody.integrators.wisdom_holman.planets import Planets
from jostle.sims.nbody.integrators.wisdom_holman.tracers import Masses
from jostle.sims.nbody.state import Motion
from jostle.sims.nbody.system import System

_HILL_RADII = 3.0


class Frame:
    def __init__(self, system: System) -> None:
        b, G = system.bodies, system.parameters.G
        self.central = int(np.argmax(b.mass))
        self.rows, self.tracers = system.active[system.active != self.central], system.tracers
        mass, central_mass = b.mass[self.rows], b.mass[self.central]
        self.free = ~b.fixed[self.central]
        self.shares = self.free * mass / b.mass.sum()
        # One planet alone is the problem of two bodies, which the drift solves by itself.
        self.democratic = len(mass) > 1
        self.recoil = self.free * self.democratic * mass / central_mass
        self.mu = G * (central_mass + (0 if self.democratic else self.free * mass.sum()))
        both = np.append(self.rows, self.central)
        self.strength = G * b.mass[both]
        self.radius = b.radius[both] * system.colliders.bodies_touch

    def planets(self, zone: Floats) -> Planets:
        return Planets(
            self.strength[:-1], self.recoil, zone, self.radius[:-1], self.mu, self.radius[-1]
        )

    def masses(self, zone: Floats) -> Masses:
        return Masses(self.strength, zone, self.radius, float(self.free))

    def from_inertial(self, x: Floats, v: Floats) -> tuple[Floats, Floats, Floats]:
        """The planets, the tracers, and the centre of mass."""
        motion = np.vstack([x.T, v.T])
        central = motion[:, self.central, None]
        own, following = motion.take(self.rows, 1) - central, motion.take(self.tracers, 1) - central
        centre = (own * self.shares).sum(axis=1)
        own[3:] -= self.democratic * centre[3:, None]
        return own, following, central[:, 0] + centre

    def to_inertial(self, own: Floats, following: Floats, centre: Floats, elapsed: float) -> Motion:
        own, motion = own.copy(), np.zeros((6, len(self.rows) + len(self.tracers) + 1))
        own[3:] += (own[3:] * self.recoil).sum(axis=1)[:, None]
        motion[:, self.rows], motion[:, self.tracers] = own, following
        motion += (centre - (own * self.shares).sum(axis=1))[:, None]
        return Motion(np.add(motion[:3].T, elapsed * centre[3:], order="C"), motion[3:].T.copy())

    def shortest_period(self, x: Floats, v: Floats) -> float:
        """A semi-major axis counts as at most twice the body's distance, as if it were bound."""
        rows = np.append(self.rows, self.tracers)
        r, speed = (np.linalg.norm(a[rows] - a[self.central], axis=1) for a in (x, v))
        inverse_axis = np.maximum(2 / r - speed**2 / self.mu, 0.5 / r)
        return float(2 * np.pi / np.sqrt(self.mu * inverse_axis.max(initial=0) ** 3))

    def zones(self, x: Floats, v: Floats, dt: float) -> Floats:
        """A few Hill radii, or more for a planet that strays fast from a common, round path."""
        r, u = (a[self.rows] - a[self.central] for a in (x, v))
        distance = np.linalg.norm(r, axis=1)
        hill = distance * np.cbrt(self.strength[:-1] / (3 * self.mu))
        axis = (self.strength[:-1, None] * np.cross(r, u)).sum(axis=0)
        along = np.cross(axis / (np.linalg.norm(axis) or 1), r / distance[:, None])
        stray = np.linalg.norm(u - along * np.sqrt(self.mu / distance)[:, None], axis=1)
        return np.max([_HILL_RADII * hill, 2 * dt * stray, 4 * self.radius[:-1]], axis=0)
