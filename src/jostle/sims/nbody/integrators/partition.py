"""The subsystems of one step of a method that kicks, and their drifts between the kicks."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jostle.core import pool
from jostle.core.arrays import Floats1D, Floats2D, Floats3D, Integers1D
from jostle.core.compiled import as_int, entry
from jostle.core.validation import Flags, Floats, Integers
from jostle.numerics.graphs import connected
from jostle.numerics.vectors import add, between, dot, plus, put, row
from jostle.sims.nbody.contact.mergers import Mergers
from jostle.sims.nbody.forces.term import NOBODY
from jostle.sims.nbody.forces.tide import Tide, add_gradient
from jostle.sims.nbody.integrators import subsystems
from jostle.sims.nbody.integrators.contacts import TooLongError, carry
from jostle.sims.nbody.integrators.subsystems import Inside
from jostle.sims.nbody.state import Motion, State
from jostle.sims.nbody.system import System

LARGEST = 64  # bodies, beyond which a subsystem is a run of its own
MOST_STEPS = 20_000  # in one drift
_FOR_A_TASK = 32
_MOST_RUNS, _MOST_BATCHES = 16, 1000


class CrowdedError(Exception):
    """So many bodies are tied together that they must share one step."""


class Members(NamedTuple):
    """Subsystem k has the places from ``starts[k]``. It ends with its own copy of the `hosts`."""

    starts: Integers1D
    rows: Integers1D
    hosts: int
    motion: Floats3D  # (2, M, 3)
    merged: Mergers  # by places within each subsystem
    weights: Floats1D  # in its centre of mass; 0 unless it is kicked as a point
    pulls: Floats3D  # (2, M, 3): from outside, as the step began: their mean, and the rest of each


@entry
def _drift(
    inside: Inside,
    own: Members,
    chosen: Integers1D,
    field: Floats2D,
    span: tuple[float, float],
    out: Floats2D,
) -> None:
    """`field` is where all stand half way, if they make a tide. `out` gets the outcomes."""
    newton = inside.tables.newton
    for k in chosen:
        first, end, outside = own.starts[k], own.starts[k + 1], inside.tables.tide
        rows, motion = own.rows[first:end], np.zeros((4, end - first, 3))
        merged = Mergers(own.merged.into[first:end].copy(), np.empty((2, end - first, 3)))
        for part in range(2):
            for i in range(end - first):
                put(motion[part], i, row(own.motion[part], first + i))
                put(merged.apart[part], i, row(own.merged.apart[part], first + i))
        # A kick would catch their whirl at random, so the outside pull is spread over the drift.
        held, mean = own.pulls[1, first:end], own.pulls[0, first : first + 1]
        weights, none = own.weights[first:end], outside.frame
        if len(held):
            tensor = np.zeros((3, 3))
            for j in range(len(field) if weights.sum() else 0):
                d = between(field, j, rows[0])
                if newton.bodies[j, 0] and dot(d, d):
                    add_gradient(tensor, newton.bodies[j, 0], d, newton.softening2)
            outside = Tide(weights, held, mean, none, tensor, *outside[5:])
        for i in range(len(held)):
            add(motion[1], i, -span[1] / 2, plus(row(held, i), 1.0, row(mean, 0)))
        given = span[0], span[1], as_int(MOST_STEPS)
        found = subsystems.evolve(
            inside, rows, len(rows) - own.hosts, motion, merged, outside, given
        )
        out[k, 0], out[k, 1], out[k, 2], out[k, 3] = found
        for i in range(len(held)):
            add(motion[1], i, -span[1] / 2, plus(row(held, i), 1.0, row(mean, 0)))
        for i in range(end - first if found.code == subsystems.DONE else 0):
            own.merged.into[first + i] = merged.into[i]
            for part in range(2):
                put(
                    own.motion[part],
                    first + i,
                    plus(row(motion[part], i), 1.0, row(motion[2 + part], i)),
                )
                put(own.merged.apart[part], first + i, row(merged.apart[part], i))


class Partition:
    def __init__(self, system: System, ends: Integers, hosts: Integers = NOBODY) -> None:
        """The bodies that `ends` join. A body may be paired with itself.

        The `hosts` are the few that act on all. If there are any, the last subsystem is they alone.
        """
        self.system, self.hosts, self.bodies = system, hosts, np.unique(ends).astype(np.int64)
        self.labels = self.sizes = self.rows = self.label = np.empty(0, int)
        self.count, self.starts = 0, np.zeros(1, int)
        self.guest, self.weights = NOBODY > 0, np.empty(0)
        if not len(ends):
            return
        first = connected(len(self.bodies), np.searchsorted(self.bodies, ends).astype(np.int64))
        _, self.labels, sizes = np.unique(first, return_inverse=True, return_counts=True)
        self.count, self.sizes = len(sizes), sizes
        whole = self.count + bool(len(hosts))
        labels = np.append(self.labels, np.arange(whole).repeat(len(hosts)))
        order = np.argsort(labels, kind="stable")
        self.rows = np.append(self.bodies, np.tile(hosts, whole))[order].astype(np.int64)
        self.label, self.guest = labels[order], order < len(self.bodies)
        self.starts = np.searchsorted(self.label, np.arange(whole + 1))
        self.weights = np.zeros(len(self.rows))

    def total(self, values: NDArray[Any]) -> Floats:
        """For each place, the sum over its subsystem."""
        return np.add.reduceat(values, self.starts[:-1])[self.label] if len(values) else values

    def as_points(self, chosen: Flags) -> None:
        """The places whose subsystems are to be kicked at their centres of mass."""
        weight = (self.system.bodies.inertia[self.rows] + 1e-200) * (chosen & self.guest)
        self.weights = weight / np.maximum(self.total(weight), 1e-300)

    def centred(self, values: Floats) -> Floats:
        """With the mean of each subsystem that counts as a point, in place of its members' own."""
        if not (some := self.weights > 0).any():
            return values
        values, means = values.copy(), self.total(self.weights[:, None] * values[self.rows])
        values[self.rows[some]] = means[some]
        return values

    def pairs(self) -> Integers:
        """Those within each subsystem, as places."""
        places = np.flatnonzero(self.guest)
        later = self.starts[self.label[places]] + self.sizes[self.label[places]] - places - 1
        first = places.repeat(later)
        second = first + 1 + np.arange(len(first)) - (later.cumsum() - later).repeat(later)
        return np.stack([first, second], axis=1)

    def apart(self, ends: Integers) -> Flags:
        """Whether each pair isn't within one subsystem."""
        label = -1 - np.arange(len(self.system.bodies))
        label[self.bodies] = self.labels
        return label[ends[:, 0]] != label[ends[:, 1]]


class Drifts:
    """The motion of the subsystems through one step."""

    def __init__(
        self, parts: Partition, x: Floats, v: Floats, error: float, pulls: Floats | None = None
    ) -> None:
        rows, self.parts, self.error = parts.rows, parts, error
        places = np.arange(len(rows), dtype=np.int64) - parts.starts[parts.label]
        merged = Mergers(places, np.zeros((2, len(rows), 3)))
        held = np.zeros((2, 0 if pulls is None else len(rows), 3))
        if pulls is not None:
            b, spread = parts.system.bodies, pulls[rows] * (parts.weights == 0)[:, None]
            weight = (b.inertia[rows] * (parts.total(1.0 * b.fixed[rows]) == 0))[:, None]
            held[0] = parts.total(weight * spread) / (parts.total(weight) + 1e-300)
            held[1] = spread - held[0]
        given = np.stack([x[rows], v[rows]]), merged, parts.weights, held
        self.own = Members(parts.starts, rows, len(parts.hosts), *given)
        self.outcomes = np.zeros((len(parts.starts) - 1, 4))
        self.collisions, self.dissipated, self.most_steps, self.resting = 0, 0.0, 0, False

    def drift(self, chosen: Integers, time: float, h: float, field: Floats) -> None:
        system, sizes = self.parts.system, np.diff(self.parts.starts) - len(self.parts.hosts)
        small, out = chosen[sizes[chosen] <= LARGEST].astype(np.int64), self.outcomes
        out[chosen] = subsystems.RESTING, 0, 0, 0

        def task(first: int) -> None:
            some = small[first : first + _FOR_A_TASK]
            _drift(
                Inside.of(system, self.error), self.own, some, field, (float(time), float(h)), out
            )

        pool.each(task, range(0, len(small), _FOR_A_TASK))
        code, steps, collisions, dissipated = out[chosen].T
        if (code == subsystems.TOO_LONG).any() or (code == subsystems.STUCK).any():
            raise TooLongError
        done = code == subsystems.DONE
        self.most_steps = max(self.most_steps, int(steps[done].max(initial=0)))
        self.collisions += int(collisions[done].sum())
        self.dissipated += float(dissipated[done].sum())
        if np.count_nonzero(~done) > _MOST_RUNS:
            raise CrowdedError
        if not done.all():
            self._as_a_run(np.isin(self.parts.label, chosen[~done]), time, h)

    def _as_a_run(self, some: Flags, time: float, h: float) -> None:
        """For contacts that last, which only the leapfrog holds, and for large subsystems."""
        own, parts, self.resting = self.own, self.parts, True
        places = np.flatnonzero(some)
        if own.merged.apart[:, places].any():
            raise CrowdedError
        for batch in (
            [places]
            if own.hosts
            else np.split(places, np.flatnonzero(np.diff(parts.label[places])) + 1)
        ):
            rows, firsts, again = np.unique(
                parts.rows[batch], return_index=True, return_inverse=True
            )
            start = State(
                parts.system.subset(rows), Motion(*own.motion[:, batch[firsts]].copy()), time
            )
            end = carry(start, time + h, _MOST_BATCHES)
            if len(end.bodies) < len(rows):
                raise CrowdedError
            own.motion[:, batch] = end.position[again], end.velocity[again]
            self.collisions += end.collisions
            self.dissipated += end.dissipated
        # One copy of the hosts has felt them all.
        spare = places[~parts.guest[places]][own.hosts :]
        own.motion[:, spare] = np.tile(
            own.motion[:, len(parts.rows) - own.hosts :], (1, len(spare) // max(own.hosts, 1), 1)
        )
        if own.hosts:
            self.dissipated += (len(spare) // own.hosts) * self.outcomes[-1, 3]

    def finished(self, state: State) -> State:
        """With the collisions, the mergers and the energy dissipated in the drifts."""
        counts = state.collisions + self.collisions, state.dissipated + self.dissipated
        state, parts = replace(state, collisions=counts[0], dissipated=counts[1]), self.parts
        into, apart = self.own.merged
        if not len(
            gone := np.flatnonzero(into != np.arange(len(into)) - parts.starts[parts.label])
        ):
            return state
        whole = Mergers.none(len(state.bodies))
        whole.into[parts.rows[gone]] = parts.rows[parts.starts[parts.label[gone]] + into[gone]]
        for total, part in zip(whole.apart, apart, strict=True):
            np.add.at(total, parts.rows, part)
        return state.after_mergers(whole._replace(into=whole.into[whole.into]))
