"""Finds the bodies that must step together through a coming step, whatever ties them."""

from typing import NamedTuple

import numpy as np

from jostle.core.validation import Flags, Floats, Integers
from jostle.sims.nbody.forces.compiled import Subset
from jostle.sims.nbody.forces.nuclear import Nuclear
from jostle.sims.nbody.forces.term import NO_PAIRS
from jostle.sims.nbody.integrators import perturbations
from jostle.sims.nbody.integrators.partition import CrowdedError
from jostle.sims.nbody.integrators.time_scales import passing_within
from jostle.sims.nbody.system import System

_STRONG = 2  # step angles, by which a short-range force may turn a pair and still be a kick
_CROWDED = 3  # pairs for a body


class Encounters(NamedTuple):
    tied: Integers  # (P, 2): by a contact, or by a short-range force that is too strong for kicks
    kicked: Integers  # by one that isn't


def find(
    system: System, rows: Integers, x: Floats, v: Floats, h: float, bend: float, margin: float = 1.2
) -> Encounters:
    """Among those `rows`. Paths may stray from straight ones by `bend` of their relative travel."""
    b, ranges = system.bodies, system.forces.ranges
    radius = b.radius * system.colliders.bodies_touch
    if not (reach := margin * np.maximum(2 * radius, ranges)[rows]).any():
        return Encounters(NO_PAIRS, NO_PAIRS)
    ends = rows[passing_within(x[rows], v[rows], reach, h, bend)].astype(np.int64)
    if len(ends) > _CROWDED * len(rows) + 100:
        raise CrowdedError
    ends = ends[~b.fixed[ends].all(axis=1)]
    d, u = (np.subtract(*values[ends.T[::-1]]) for values in (x, v))
    speed2, closing = (u * u).sum(axis=1), -(d * u).sum(axis=1)
    nearest = np.linalg.norm(d + np.clip(closing / (speed2 + 1e-300), 0, h)[:, None] * u, axis=1)
    nearest -= bend * (np.linalg.norm(d, axis=1) + h * speed2**0.5)
    contact, within = radius[ends].sum(axis=1), ranges[ends].min(axis=1)
    touching = (contact > 0) & (nearest < margin * contact)
    near = ~touching & (nearest < margin * within) & (within > 0) & (b.inertia[ends].any(axis=1))
    among = np.unique(ends[near & (np.linalg.norm(d, axis=1) < within)])
    if len(among) > len(rows) / 2 + 16 and not system.forces[Nuclear].collapsing:  # a liquid
        raise CrowdedError
    strong = _strong(system, ends[near], np.maximum(nearest[near], 0), within[near], h)
    return Encounters(np.vstack([ends[touching], ends[near][strong]]), ends[near][~strong])


def _strong(system: System, ends: Integers, nearest: Floats, within: Floats, h: float) -> Flags:
    """By the force and its slope at a few distances, from the `nearest` to the end of its range."""
    if not len(ends):
        return np.zeros(0, bool)
    shares = np.array([0.02, 0.3, 0.998])
    r = np.minimum(nearest, 0.9 * within)[:, None] * (1 - shares) + within[:, None] * shares
    x = np.zeros((4 * r.size, 3))
    x[1::4, 0], x[3::4, 0] = r.ravel(), 1.0001 * r.ravel()
    pairs = np.arange(len(x), dtype=np.int64).reshape(-1, 2)
    subset = Subset(ends.repeat(2 * len(shares), axis=0).ravel(), pairs, False, False, False)
    a = perturbations.measured(system.forces.tables, subset, x, 0 * x, 0.0, x[:0])[0]
    pull, further = (a[1::2, 0] - a[::2, 0]).reshape(*r.shape, 2).transpose(2, 0, 1)
    rate2 = abs(pull) / np.maximum(r, 0.2 * within[:, None])
    rate2[:, -1] *= 1000  # A kick can't tell when a jump was crossed.
    rate2 = np.maximum(rate2, abs(further - pull) / (1e-4 * r))
    return ~(rate2.max(axis=1) < (_STRONG * system.parameters.step_angle / h) ** 2)


def kick(
    system: System, kicked: Subset, x: Floats, v: Floats, time: float, spans: Floats, given: Floats
) -> float:
    """Change the velocities of that subset, each for its span. Returns the energy dissipated."""
    if not len(rows := kicked.rows):
        return 0.0
    own, tables = v[rows], system.forces.tables
    lost = perturbations.kick(tables, kicked, x[rows], own, float(time), spans[rows], given[rows])
    v[rows] = own
    return lost


def kick_pairs(
    system: System, ends: Integers, x: Floats, v: Floats, time: float, spans: Floats
) -> float:
    if not len(ends):
        return 0.0
    rows, pairs = np.unique(ends, return_inverse=True)
    subset = Subset(
        rows.astype(np.int64), pairs.reshape(-1, 2).astype(np.int64), False, False, False
    )
    return kick(system, subset, x, v, time, spans, np.zeros(x.shape))
