"""Direct summation of gravity and Coulomb's force over every pair, in O(N²).

A kernel is compiled for each combination that is used: an argument that is None (z in 2D, m or q
for a force that is off, `flat`, `cored`) drops its terms from the loop.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jostle.core import pool
from jostle.core.arrays import Floats1D, Floats2D, Reals1D, Reals2D
from jostle.core.compiled import entry, pair_kernel
from jostle.core.validation import Floats
from jostle.sims.nbody.forces.pair_law import LEAST_R2, Falloff, pair_energy, pair_force
from jostle.sims.nbody.forces.solver import Solver

Reals = NDArray[Any]  # float32 or float64

_TILE = 1024  # columns that stay in the first-level cache while the rows pass over them
_STAGGER = 576  # bytes
_MOST_LANES = 16
_BODIES_FOR_A_LANE = 200
_PAIRS_FOR_A_TASK = 30_000_000  # a few hundredths of a second, between looks at Ctrl-C
_WIDEST_SINGLE_RANGE = 1e24
LEAST = {np.float64: LEAST_R2, np.float32: 1e-24}


@entry(only=lambda m, q, **_: m is not None or q is not None)
@pair_kernel
def _pair_forces(
    x: Reals1D,
    y: Reals1D,
    z: Reals1D | None,
    m: Reals1D | None,
    q: Reals1D | None,
    flat: bool | None,
    cored: bool | None,
    constants: Reals1D,
    rows: tuple[int, int, int, int],
    force: Reals2D,
) -> None:
    """Add (G m_i m_j − k q_i q_j) d / r³ to body i and take it from body j, for each i < j."""
    eps2, core2, G, k, zero = constants[0], constants[1], constants[2], constants[3], constants[4]
    lane, lanes, first, last = rows
    fx, fy, fz = force[0], force[1], force[2]
    for start in range(first, last, _TILE):
        stop = min(start + _TILE, last)
        for i in range(lane, stop - 1, lanes):
            xi, yi = x[i], y[i]
            zi = z[i] if z is not None else zero
            mi = G * m[i] if m is not None else zero
            qi = k * q[i] if q is not None else zero
            sx = sy = sz = zero
            # Unsigned indices spare the test for negative ones, which would stop vectorising.
            for j in range(np.uint64(max(start, i + 1)), np.uint64(stop)):
                dx, dy = x[j] - xi, y[j] - yi
                dz = z[j] - zi if z is not None else zero
                r2 = eps2 + dx * dx + dy * dy + dz * dz
                c = mi * m[j] if m is not None else zero
                if q is not None:
                    c -= qi * q[j]
                w = pair_force(c, r2, flat) if cored is None or r2 > core2 else zero
                sx += w * dx
                sy += w * dy
                fx[j] -= w * dx
                fy[j] -= w * dy
                if z is not None:
                    sz += w * dz
                    fz[j] -= w * dz
            fx[i] += sx
            fy[i] += sy
            fz[i] += sz


@entry
@pair_kernel
def _field(
    points: Reals2D,
    r: Reals2D,
    q: Reals1D,
    flat: bool | None,
    cored: bool | None,
    constants: Reals1D,
    out: Floats2D,
) -> None:
    eps2, core2, zero, (x, y, z) = constants[0], constants[1], constants[4], (r[0], r[1], r[2])
    for i in range(len(points)):
        xi, yi, zi = points[i, 0], points[i, 1], points[i, 2]
        sx = sy = sz = zero
        for j in range(len(q)):
            dx, dy, dz = x[j] - xi, y[j] - yi, z[j] - zi
            r2 = eps2 + dx * dx + dy * dy + dz * dz
            w = pair_force(q[j], r2, flat) if cored is None or r2 > core2 else zero
            sx += w * dx
            sy += w * dy
            sz += w * dz
        out[i, 0], out[i, 1], out[i, 2] = sx, sy, sz


@entry
@pair_kernel
def _potential(
    points: Floats2D,
    r: Floats2D,
    q: Floats1D,
    flat: bool | None,
    cored: bool | None,
    constants: Floats1D,
    out: Floats1D,
) -> None:
    eps2, core2, (x, y, z) = constants[0], constants[1], (r[0], r[1], r[2])
    for i in range(len(points)):
        total = 0.0
        for j in range(len(q)):
            dx, dy, dz = x[j] - points[i, 0], y[j] - points[i, 1], z[j] - points[i, 2]
            r2 = eps2 + dx * dx + dy * dy + dz * dz
            total += pair_energy(q[j], max(r2, core2) if cored else r2, flat)
        out[i] = total


@entry
@pair_kernel
def _row_energies(
    r: Floats2D,
    m: Floats1D,
    q: Floats1D,
    flat: bool | None,
    cored: bool | None,
    constants: Floats1D,
    rows: tuple[int, int],
) -> float:
    eps2, core2, G, k = constants[0], constants[1], constants[2], constants[3]
    x, y, z, total = r[0], r[1], r[2], 0.0
    for i in range(rows[0], rows[1]):
        mi, qi, energy = G * m[i], k * q[i], 0.0
        for j in range(np.uint64(i + 1), np.uint64(len(m))):
            dx, dy, dz = x[j] - x[i], y[j] - y[i], z[j] - z[i]
            r2 = eps2 + dx * dx + dy * dy + dz * dz
            energy += pair_energy(mi * m[j] - qi * q[j], max(r2, core2) if cored else r2, flat)
        total += energy
    return total


def _either_precision(compute: Callable[[Any], Floats], single: bool) -> Floats:
    """Single precision where it is wanted and can hold the answer."""
    if single:
        result = compute(np.float32)
        if np.isfinite(result).all():
            return result
    return compute(np.float64)


def _scaling(position: Floats, softening: float, real: Any) -> tuple[Floats, float]:
    """A centre and a length that bring the bulk of the bodies within float32's best range."""
    if real is np.float64:
        return np.zeros(position.shape[1]), 1.0
    sample = position[:: len(position) // 64 + 1]
    centre = np.sort(sample, axis=0)[len(sample) // 2]
    return centre, max(float(abs(sample - centre).mean()), softening) or 1.0


def _constants(
    law: Falloff, length: float, G: float, k: float, real: Any
) -> tuple[bool | None, bool | None, Reals]:
    """`flat`, `cored`, and then ε², the core's R², G, k and 0."""
    eps2 = (law.softening / length) ** 2 + LEAST[real]
    values = eps2, eps2 + (law.core / length) ** 2, G, k, 0
    return law.flat or None, law.core > 0 or None, np.array(values, dtype=real)


def blocks(count: int, pairs_each: int) -> list[slice]:
    """Runs of rows: enough to share among threads, and each one brief."""
    pairs = min(max(count * pairs_each // _MOST_LANES, 100_000), _PAIRS_FOR_A_TASK)
    size = max(pairs // max(pairs_each, 1), 1)
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def _staggered(rows: int, count: int, real: Any) -> Reals:
    """Zeros, in rows of at least `count` that begin at different places in a page of memory.

    Else, at counts like 8,192, a body's numbers compete for one set of the cache, and the
    processor takes a load from one row to depend on a store to another.
    """
    size = np.dtype(real).itemsize
    width = count if count < 512 else count + (_STAGGER - count * size) % 4096 // size
    return np.zeros((rows, width), real)


def pair_forces(
    position: Floats, mass: Floats, charge: Floats, G: float, k: float, law: Falloff, single: bool
) -> Floats:
    """The force on each of the bodies, which stand in 2 or 3 columns, from all the others."""
    n, dim = position.shape
    peaks = [float(abs(values).max()) or 1.0 for values in (mass, charge)]
    strongest = max(abs(G) * peaks[0] ** 2, abs(k) * peaks[1] ** 2) or 1.0
    if single:
        weakest = (abs(G) * peaks[0] * abs(mass) + abs(k) * peaks[1] * abs(charge)).min()
        single = weakest * _WIDEST_SINGLE_RANGE > strongest
    # Each lane takes every so-manyth row and keeps its own totals, which are added in order.
    # Their number follows from N alone, so the result is the same on any number of threads.
    lanes = min(1 << (n // (2 * _BODIES_FOR_A_LANE)).bit_length(), _MOST_LANES)
    width = max(_PAIRS_FOR_A_TASK * lanes // (n * _TILE), 1) * _TILE

    def compute(real: Any) -> Floats:
        centre, length = _scaling(position, law.softening, real)
        r = _staggered(5 + 3 * lanes, n, real)
        r[:dim, :n], r[3, :n] = ((position - centre) / length).T, mass / peaks[0]
        r[4, :n] = charge / peaks[1]
        fixed = (
            r[0],
            r[1],
            r[2] if dim == 3 else None,
            r[3] if G else None,
            r[4] if k else None,
            *_constants(
                law, length, G * peaks[0] ** 2 / strongest, k * peaks[1] ** 2 / strongest, real
            ),
        )
        totals = r[5:].reshape(lanes, 3, -1)

        def columns_from(first: int) -> Callable[[int], None]:
            last = min(first + width, n)
            return lambda lane: _pair_forces(*fixed, (lane, lanes, first, last), totals[lane])

        for first in range(0, n, width):
            pool.run(columns_from(first), lanes)
        scale = strongest / length ** (1 if law.flat else 2)
        return totals.sum(axis=0, dtype=np.float64)[:, :n].T * scale

    return _either_precision(compute, single)


def field(points: Floats, sources: Floats, strength: Floats, law: Falloff, single: bool) -> Floats:
    """The pull toward `sources` at each of the `points`, which pull on nothing."""
    peak = float(abs(strength).max(initial=0))
    if peak == 0 or len(points) == 0:
        return np.zeros((len(points), 3))
    parts = blocks(len(points), len(sources))

    def compute(real: Any) -> Floats:
        centre, length = _scaling(points, law.softening, real)
        targets = ((points - centre) / length).astype(real, order="C")
        fixed = (
            np.array(((sources - centre) / length).T, dtype=real, order="C"),
            (strength / peak).astype(real),
            *_constants(law, length, 0, 0, real),
        )
        out = np.empty((len(points), 3))
        pool.run(lambda b: _field(targets[parts[b]], *fixed, out[parts[b]]), len(parts))
        return out * (peak / length ** (1 if law.flat else 2))

    return _either_precision(compute, single)


class DirectSum(Solver):
    name = "CPU, direct"

    def accelerations(self, x: Floats) -> Floats:
        s, b, a = self.sources, self.sources.bodies, np.zeros_like(x)
        if len(s.exerting) > 1:
            rows = slice(None) if len(s.exerting) == len(x) else s.exerting
            given = x[rows, : s.dim], b.mass[rows], b.charge[rows], s.G, s.k_e
            force = pair_forces(*given, s.falloff, s.single)
            a[rows] = force * b.inverse_inertia[rows, None]
        if len(s.tracers):
            gravity = self.field(x[s.tracers], x[s.massive], s.G * b.mass[s.massive], s.falloff)
            a[s.tracers] += gravity * b.gravity_response[s.tracers, None]
        return a

    def energy(self, x: Floats) -> float:
        s, b, rows = self.sources, self.sources.bodies, self.sources.exerting
        constants = _constants(s.falloff, 1.0, s.G, s.k_e, np.float64)
        fixed = np.ascontiguousarray(x[rows].T), b.mass[rows], b.charge[rows], *constants
        parts = blocks(len(rows), len(rows))
        return float(np.sum(pool.each(lambda b: _row_energies(*fixed, (b.start, b.stop)), parts)))

    def field(self, points: Floats, x: Floats, strength: Floats, law: Falloff) -> Floats:
        return field(points, x, strength, law, self.sources.single)

    def potential(self, points: Floats, x: Floats, strength: Floats, law: Falloff) -> Floats:
        constants = _constants(law, 1.0, 0, 0, np.float64)
        fixed, out = (np.ascontiguousarray(x.T), strength, *constants), np.empty(len(points))
        pool.each(lambda b: _potential(points[b], *fixed, out[b]), blocks(len(points), len(x)))
        return out
