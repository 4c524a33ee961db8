"""One instant of a drum, and its energy."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from jostle.core import pool
from jostle.core.validation import Flags, Floats
from jostle.sims.drum.engine import modes
from jostle.sims.drum.parameters import DrumParameters


@dataclass(frozen=True)
class Lattice:
    """Arrays over it are (axis, along x, along y). One row is a string, with no bonds along y."""

    parameters: DrumParameters
    free: Flags  # the masses within the outline; the others are wall
    string: bool

    @cached_property
    def whole(self) -> bool:
        """Whether the sine transform makes it diagonal."""
        return bool(self.free.all())

    @cached_property
    def springs(self) -> Floats:
        """For motion along each axis, the stiffness of the bonds along x and along y."""
        k, t = self.parameters.stiffness, self.parameters.tension
        return k * np.array([[1 - t, t], [t, 1 - t], [t, t]]) * [1, not self.string]

    @cached_property
    def squared_frequencies(self) -> Floats:
        """Of the whole lattice's modes. An outline's lie within their range."""
        a, b = (modes.second_difference(count) for count in self.free.shape)
        along_x, along_y = self.springs.T[:, :, None, None]
        return along_x * a[:, None] + along_y * b

    @cached_property
    def point(self) -> tuple[int, int]:
        """The free mass nearest to the driven point."""
        p, places = self.parameters, np.argwhere(self.free)
        wanted = np.array([p.point_x, p.point_y]) * (np.array(self.free.shape) + 1) - 1
        i, j = places[np.argmin(((places - wanted) ** 2).sum(axis=1))]
        return int(i), int(j)

    def bump(self, centre: Floats, width: float) -> Floats:
        """1 at `centre`, falling off as a Gaussian. The masses stand at 1, 2, 3 and so on."""
        away = np.moveaxis(np.indices(self.free.shape), 0, -1) + 1.0 - centre
        return np.exp(-(away[..., : 2 - self.string] ** 2).sum(axis=-1) / (2 * width**2))

    def potential(self, u: Floats) -> float:
        walled = np.pad(u, ((0, 0), (1, 1), (1, 1)))
        stretches = [(np.diff(walled, axis=k) ** 2).sum(axis=(1, 2)) for k in (1, 2)]
        return float((self.springs.T * stretches).sum()) / 2


@dataclass(frozen=True)
class InitialModes:
    """Shared by all the moments that are found from one edit, and transformed only when one is."""

    motion: Floats

    @cached_property
    def amplitudes(self) -> Floats:
        return modes.transform(self.motion)


@dataclass(frozen=True)
class State:
    """`known` is the displacement and the velocity at the time `known_at`.

    The exact method on a whole lattice leaves them at the last edit, and finds any later
    moment from there in one go, so that no error can build up.
    """

    lattice: Lattice
    known: Floats  # (2, axis, along x, along y)
    known_at: float = 0.0
    time: float = 0.0
    steps: int = 0
    began: float = 0.0  # the last edit
    count: int = 0  # steps since then
    phase: float = 0.0  # of the drive, at `began`
    origin: InitialModes | None = None  # where time leaps

    @property
    def drive_phase(self) -> float:
        return self.phase + self.lattice.parameters.drive_frequency * (self.time - self.began)

    @cached_property
    def by_mode(self) -> Floats:
        """For a whole lattice."""
        if self.origin is None:
            return modes.transform(self.known)
        lattice, p = self.lattice, self.lattice.parameters
        elapsed, squares = self.time - self.known_at, lattice.squared_frequencies
        start = self.origin.amplitudes
        later = np.zeros_like(start)
        moving = np.flatnonzero(start.any(axis=(0, 2, 3)))

        def free_response(k: int) -> None:
            axis = moving[k]
            later[:, axis] = modes.free_response(start[:, axis], squares[axis], p.damping, elapsed)

        pool.run(free_response, len(moving))
        if p.drive:
            force = (
                p.drive
                * np.exp(1j * self.phase)
                * modes.shapes_at(lattice.free.shape, lattice.point)
            )
            later[:, 2] += (
                force * modes.forced(squares[2], p.damping, p.drive_frequency, elapsed)
            ).real
        return later

    def _found(self, part: int) -> Floats:
        leapt = self.origin is not None and self.time != self.known_at
        return modes.transform(self.by_mode[part]) if leapt else self.known[part]

    @cached_property
    def displacement(self) -> Floats:
        return self._found(0)

    @cached_property
    def velocity(self) -> Floats:
        return self._found(1)

    @property
    def motion(self) -> Floats:
        """Both, in a new array."""
        return np.stack([self.displacement, self.velocity])

    @cached_property
    def energies(self) -> tuple[float, float]:
        """Kinetic, and potential."""
        u, v = self.displacement, self.velocity
        return float((v * v).sum()) / 2, self.lattice.potential(u)

    def restarted(self, lattice: Lattice, motion: Floats) -> State:
        phase = self.drive_phase % (2 * np.pi)
        state = State(
            lattice, motion * lattice.free, self.time, self.time, self.steps, self.time, 0, phase
        )
        return state.prepared()

    def prepared(self) -> State:
        leaps = self.lattice.whole and self.lattice.parameters.method == "exact"
        return replace(self, origin=InitialModes(self.known)) if leaps else self

    @property
    def acceleration(self) -> Floats:
        lattice, p, (u, v) = self.lattice, self.lattice.parameters, self.motion
        walled, (along_x, along_y) = (
            np.pad(u, ((0, 0), (1, 1), (1, 1))),
            lattice.springs.T[..., None, None],
        )
        a: Floats = (
            along_x * np.diff(walled, 2, 1)[:, :, 1:-1] + along_y * np.diff(walled, 2, 2)[:, 1:-1]
        )
        a -= p.damping * v
        a[2][lattice.point] += p.drive * np.cos(self.drive_phase)
        a *= lattice.free
        return a
