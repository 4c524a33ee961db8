"""Lines that run along a field, as many from each source as its strength calls for."""

import math
from typing import NamedTuple

import numpy as np

from jostle.core import pool
from jostle.core.arrays import Floats1D, Floats2D, Floats4D, Integers1D
from jostle.core.compiled import entry, kernel, pair_kernel
from jostle.core.validation import Floats
from jostle.numerics.vectors import Vec, dot, minus, norm, plus, put, row, times
from jostle.sims.nbody.forces.pair_law import LEAST_R2, pair_force
from jostle.sims.nbody.setup.arrangements import arranged
from jostle.sims.nbody.setup.laws import Law, profile

MOST_SOURCES = 3000
_POINTS = 260


class FieldSources(NamedTuple):
    """The field is the sum of strength d / r³, or strength V(s) d / r, plus the outside's."""

    r: Floats2D  # (3, N)
    strength: Floats1D
    softening2: float
    flat: bool
    nuclear: bool
    law: Law
    outside: Floats4D  # (nx, ny, nz, 3), on a grid. One point stands for a uniform field.
    corner: Floats1D
    spacing: float
    spin2: float  # the centrifugal field is this times (x, y, 0)


@kernel
def _interpolated(grid: Floats, place: Vec) -> Vec:
    """By straight lines between its points, and 0 beyond them."""
    total = 0.0, 0.0, 0.0
    for corner in range(8):
        weight, index = 1.0, 0
        for k in range(3):
            last, upper = grid.shape[k] - 1, corner >> k & 1
            if last and not 0 <= place[k] < last:
                return 0.0, 0.0, 0.0
            share = place[k] % 1 if last else 0.0
            weight *= share if upper else 1 - share
            index = index * (last + 1) + (int(place[k]) + upper if last else 0)
        total = plus(total, weight, row(grid.reshape(-1, 3), index))
    return total


@pair_kernel
def _field(sources: FieldSources, p: Vec) -> tuple[Vec, float]:
    """The field at p, and the distance to the nearest source."""
    r, q, eps2, flat, nuclear, law, outside, corner, spacing, spin2 = sources
    uniform = _interpolated(
        outside, times(1 / spacing, minus(p, (corner[0], corner[1], corner[2])))
    )
    fx, fy, fz = uniform[0] + spin2 * p[0], uniform[1] + spin2 * p[1], uniform[2]
    nearest2 = 1e300
    for j in range(len(q)):
        dx, dy, dz = r[0, j] - p[0], r[1, j] - p[1], r[2, j] - p[2]
        r2 = dx * dx + dy * dy + dz * dz + LEAST_R2
        if nuclear:
            # A hard core is infinite at the source's own place.
            s = max(math.sqrt(r2) / law.cutoff, 1e-6)
            w = q[j] * profile(law, s) / (s * law.cutoff)
        else:
            w = pair_force(q[j], r2 + eps2, flat)
        fx, fy, fz, nearest2 = fx + w * dx, fy + w * dy, fz + w * dz, min(nearest2, r2)
    return (fx, fy, fz), math.sqrt(nearest2)


@entry
def _trace(
    sources: FieldSources, seed: Floats1D, sense: float, near: float, size: float, line: Floats2D
) -> bool:
    """Follow the field by midpoint steps. Says whether the line came to an end."""
    p, heading, ended = (seed[0], seed[1], seed[2]), (0.0, 0.0, 0.0), False
    for k in range(len(line)):
        put(line, k, p)
        if ended:
            continue
        field, distance = _field(sources, p)
        step = min(max(distance / 4, near / 3), size / 25 + distance / 20 * (distance < 1e99))
        middle = _field(sources, plus(p, sense * step / 2 / norm(field), field))[0]
        onward = times(sense / norm(middle), middle)
        # It has reached a source, a point of balance, or the edge of a short-range force.
        ended = (k > 0 and distance < 0.9 * near) or not dot(onward, heading) >= 0
        if not ended:
            p, heading = plus(p, step, onward), onward
    return ended


@entry
def _ambient(sources: FieldSources, chosen: Integers1D) -> Floats:
    fields = np.empty((len(chosen), 3))
    for k in range(len(chosen)):
        put(fields, k, _field(sources, row(sources.r.T, chosen[k]))[0])
    return fields


def _seeds(sources: FieldSources, dim: int, near: float) -> tuple[Floats, Floats]:
    """Where lines begin, and whether each runs with the field or against it."""
    weight, count = abs(sources.strength), 56 if dim == 2 else 110
    # Rounded for each kind of source apart, so that a symmetric scene gets symmetric lines.
    shares = np.zeros(len(weight), dtype=np.int64)
    for kind in (sources.strength > 0, sources.strength < 0):
        shares[kind] = np.diff(np.rint(np.cumsum(weight[kind]) * count / weight.sum()), prepend=0)
    chosen = np.flatnonzero(shares)
    seeds, senses = [np.empty((0, 3))], [np.empty(0)]
    for j, ambient in zip(chosen, _ambient(sources, chosen), strict=True):
        sense, lines = -np.sign(sources.strength[j]), int(shares[j])
        if dim == 2 or lines == 1:
            first = math.atan2(sense * ambient[1], sense * ambient[0]) + math.pi / lines * (
                lines > 2
            )
            angles = first + 2 * np.pi * np.arange(lines) / lines
            around = np.stack([np.cos(angles), np.sin(angles), 0 * angles], axis=1)
        else:
            around = arranged("shell", lines, 3)
        seeds.append(sources.r[:, j] + near * around)
        senses.append(np.full(lines, sense))
    return np.concatenate(seeds), np.concatenate(senses)


def traced(sources: FieldSources, dim: int, size: float, grid: Floats) -> Floats:
    """(K, P, 3), each running with the field. `size` is the view's; `grid` has spare seeds."""
    near = min(size / 60, sources.law.cutoff / 10 if sources.nuclear else math.inf)
    seeds, senses = _seeds(sources, dim, near)
    if sources.nuclear or sources.spin2 or sources.outside.any():
        spare = grid[:: len(grid) // 41 + 1]
        seeds = np.concatenate([seeds, spare, spare])
        senses = np.concatenate([senses, np.repeat([1.0, -1.0], len(spare))])
    lines = np.empty((len(seeds), _POINTS, 3))
    ended = pool.each(
        lambda k: _trace(sources, seeds[k], senses[k], near, size, lines[k]), range(len(seeds))
    )
    backward = senses < 0
    lines[backward] = lines[backward, ::-1]
    # One that leads back to a source has been drawn from there.
    twice = backward & np.array(ended, dtype=bool) & (sources.strength < 0).any()
    return lines[~twice | sources.nuclear]
