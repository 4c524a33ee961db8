"""What lies about a subsystem, by vector loops over all the bodies, which have been predicted."""

import math

import numpy as np

from jostle.core.compiled import as_index, as_int, larger, pair_kernel, pair_term
from jostle.core.validation import Floats, Integers
from jostle.numerics.vectors import Vec, column, dot, minus, plus
from jostle.sims.nbody.integrators.hermite import at
from jostle.sims.nbody.integrators.hermite.arrays import Arrays, Scene, standing
from jostle.sims.nbody.integrators.hermite.forces import FALL2
from jostle.sims.nbody.integrators.hermite.planning import WEAKEST_QUADRUPOLE

# Weaker tides are held as one through a step. That of a far heavier body is steady, and adds up.
_WEAKEST_TIDE, _WEAKEST_STEADY_TIDE, _FAR_HEAVIER = 1e-6, 1e-10, 100.0
_NOTABLE = 0.01  # of the whole tide
_FAR = 1e60  # squared: where a body that doesn't count is put


@pair_term
def _from(wide: Floats, i: int, j: int) -> tuple[Vec, Vec]:
    d = minus(column(wide, 0, j), column(wide, 0, i))
    d = plus(d, 1.0, minus(column(wide, 3, j), column(wide, 3, i)))
    return d, minus(column(wide, 6, j), column(wide, 6, i))


@pair_kernel
def _squares(
    arrays: Arrays, members: Integers, centre: tuple[Vec, Vec], span: tuple[float, float]
) -> Floats:
    """Of each other body's least distance within those times, and of its speed."""
    wide, links, i = arrays.wide, arrays.links, as_index(members[0])
    out = np.empty((2, wide.shape[1]))
    for j in range(as_index(wide.shape[1])):
        d, u = _from(wide, i, j)
        d, u = minus(d, centre[0]), minus(u, centre[1])
        d = plus(d, min(max(-dot(d, u) / (dot(u, u) + 1e-300), span[0]), span[1]), u)
        seen = standing(links, as_int(j))
        out[0, j], out[1, j] = dot(d, d) if seen else _FAR, dot(u, u) if seen else 0.0
    for member in members:
        out[0, member], out[1, member] = _FAR, 0.0
    return out


@pair_kernel
def survey(
    arrays: Arrays, members: Integers, mass: float, centre: tuple[Vec, Vec], h: float
) -> tuple[float, float, float]:
    """Over a coming `h`: the nearest other body, the tide Σ 2 G m / d³, and the quickest rate.

    `centre` is the position and velocity of the centre of mass, from the first member.
    """
    squares, wide = _squares(arrays, members, centre, (0.0, h)), arrays.wide
    nearest, tide, rate2 = -_FAR, 0.0, 0.0
    for j in range(as_index(wide.shape[1])):
        r2, strength = squares[0, j], abs(wide[12, j])
        power = 1 / (r2 * math.sqrt(r2)) if (strength > 0) & (r2 < _FAR) else 0.0
        nearest, tide = larger(nearest, -r2), tide + 2 * strength * power
        rate2 = larger(rate2, (squares[1, j] * math.sqrt(r2) + FALL2 * (strength + mass)) * power)
    return math.sqrt(-nearest), tide, math.sqrt(rate2)


@pair_kernel
def perturbers(scene: Scene, arrays: Arrays, members: Integers, h: float, tide: float) -> Integers:
    """Those that its `tide` must follow one by one, or that feel its spread, half of `h` ago."""
    wide, still, first = arrays.wide, (0.0, 0.0, 0.0), scene.strength[members[0]]
    r2s = _squares(arrays, members, (still, still), (-h / 2, -h / 2))[0]
    size = arrays.own[at.SIZE, members[0]]
    mass, response = arrays.own[at.STRENGTH, members[0]], scene.response[0]
    quadrupole = first * (mass - first) / mass * size * size / WEAKEST_QUADRUPOLE
    inner = mass / size**3
    steady = max(_WEAKEST_STEADY_TIDE * inner, _NOTABLE * tide)
    for j in range(as_index(len(r2s))):
        r2, strength, a = r2s[j], abs(wide[12, j]), column(wide, 9, j)
        least = steady if strength > _FAR_HEAVIER * mass else _WEAKEST_TIDE * inner
        spread, r6 = response[j] * quadrupole, r2 * r2 * r2
        tidal = 4 * strength * strength - least * least * r6
        turned = spread * spread - dot(a, a) * r6 * r2
        r2s[j] = larger(tidal, turned) if r2 < _FAR else 0.0
    chosen, count = np.empty(len(r2s), np.int64), 0
    for j in range(as_index(len(r2s))):
        if r2s[j] > 0:
            chosen[count], count = j, count + 1
    return chosen[:count]


@pair_kernel
def gradient(scene: Scene, arrays: Arrays, leader: int, h: float) -> tuple[Floats, float]:
    """Of the pull of all the others, half of `h` ago; and their tide."""
    wide, xx, yy, zz, xy, xz, yz, trace = arrays.wide, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0
    for j in range(as_index(scene.sources)):
        d, u = _from(wide, as_index(leader), j)
        counted = (wide[12, j] != 0) & (j != as_index(leader))
        x, y, z = plus(d, -h / 2, u) if counted else (1.0, 0.0, 0.0)
        inverse2 = 1 / (x * x + y * y + z * z + scene.softening2)
        w = wide[12, j] * inverse2 * math.sqrt(inverse2) if counted else 0.0
        s, trace = 3 * w * inverse2, trace + w
        xx, yy, zz = xx + s * x * x, yy + s * y * y, zz + s * z * z
        xy, xz, yz = xy + s * x * y, xz + s * x * z, yz + s * y * z
    tensor = np.array(((xx - trace, xy, xz), (xy, yy - trace, yz), (xz, yz, zz - trace)))
    return tensor, 2 * abs(trace)
