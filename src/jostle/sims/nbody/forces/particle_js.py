"""particle.js's departures from the plain model, by a direct sum of their own.

Only a scene that uses one of them comes here, so they cost other scenes nothing.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple, get_args

import numpy as np

from jostle.core import pool
from jostle.core.compiled import kernel, pair_kernel
from jostle.core.validation import Floats
from jostle.sims.nbody.forces import direct
from jostle.sims.nbody.laws import profile, well
from jostle.sims.nbody.parameters import TABLE_SIZE, ExactLaw
from jostle.sims.nbody.records import Law, Surroundings

if TYPE_CHECKING:
    from jostle.sims.nbody.system import Forces

_EXACT_LAWS: tuple[str, ...] = get_args(ExactLaw)


class _Scene(NamedTuple):
    r: Floats  # (3, N)
    u: Floats
    charges: Floats  # rows: mass, charge, nuclear charge, colour
    law: Law
    exact: int  # the place in `ExactLaw`, or -1
    force_map: Floats
    flat: bool
    # G, k_e, k_n, the colour force, ε², the contact distance², fine structure, and 1/c² or 0
    constants: tuple[float, float, float, float, float, float, float, float]


@kernel
def _exact_profile(exact: int, f: Floats, s: float) -> float:
    if exact == 0:
        return math.sin(2 * math.pi * s ** (math.log(2) / math.log(3)))
    if exact == 1:
        return -math.sin(2 * math.pi * 2 ** (-9 * s))
    if exact == 2:
        return math.sin(7.22423 * (1 - 0.13026**s))
    if exact <= 4:
        return math.sin(6.64541 * (1 - 0.054507**s)) * (1.0 if exact == 3 else 3 * math.exp(-3 * s))
    if exact == 5:
        return float(f[min(int(s * len(f)), len(f) - 1)])
    if exact == 6:
        return float(f[0] * math.exp(-s / f[1]) - f[2] * s)
    w6 = min(1 / (f[0] * s), f[1]) ** 6
    return float(f[2] * w6 * (w6 - 1))


def tabulated(name: str, force_map: tuple[float, ...]) -> list[float]:
    """An exact law as a table, which serves for its energy and its field."""
    exact, f = _EXACT_LAWS.index(name), np.array(force_map, dtype=np.float64)
    return [_exact_profile(exact, f, s) for s in np.linspace(1e-9, 1, TABLE_SIZE).tolist()]


@kernel
def _color_factor(one: float, other: float) -> float:
    return 0.0 if one == 0 or other == 0 else -1.0 if one == other else 2 / 3


@pair_kernel
def _sum_rows(scene: _Scene, first: int, end: int, gravity: Floats, force: Floats) -> None:
    """For each body: the field of gravity, and the other forces."""
    G, k_e, k_n, k_color, eps2, contact2, fine, post = scene.constants
    x, y, z, vx, vy, vz = scene.r[0], scene.r[1], scene.r[2], scene.u[0], scene.u[1], scene.u[2]
    m, q, n, color = scene.charges[0], scene.charges[1], scene.charges[2], scene.charges[3]
    (code, table, reach), flat = scene.law, scene.flat
    for i in range(first, end):
        gx = gy = gz = fx = fy = fz = 0.0
        own = 1.5 * (vx[i] ** 2 + vy[i] ** 2 + vz[i] ** 2)
        for j in range(len(x)):
            dx, dy, dz = x[j] - x[i], y[j] - y[i], z[j] - z[i]
            r2 = dx * dx + dy * dy + dz * dz
            inverse = 1 / np.sqrt(r2 + eps2) if r2 > contact2 else 0.0
            w = inverse * inverse * (1.0 if flat else inverse)
            speeds = own + 1.5 * (vx[j] ** 2 + vy[j] ** 2 + vz[j] ** 2)
            speeds -= 4 * (vx[i] * vx[j] + vy[i] * vy[j] + vz[i] * vz[j])
            g = G * m[j] * w * (1 + post * (speeds - G * (m[i] + m[j]) * inverse))
            e = -k_e * q[i] * q[j] * w * (1 + fine * inverse)
            gx, gy, gz = gx + g * dx, gy + g * dy, gz + g * dz
            fx, fy, fz = fx + e * dx, fy + e * dy, fz + e * dz
        for j in range(len(x) if n[i] else 0):
            dx, dy, dz = x[j] - x[i], y[j] - y[i], z[j] - z[i]
            r2 = dx * dx + dy * dy + dz * dz
            if contact2 < r2 < reach * reach:
                s = math.sqrt(r2) / reach
                if scene.exact < 0:
                    V = profile(code, table, s)
                else:
                    V = _exact_profile(scene.exact, scene.force_map, s)
                w = (
                    n[i]
                    * n[j]
                    * (k_n * V + k_color * _color_factor(color[i], color[j]))
                    / (s * reach)
                )
                fx, fy, fz = fx + w * dx, fy + w * dy, fz + w * dz
        gravity[i, 0], gravity[i, 1], gravity[i, 2] = gx, gy, gz
        force[i, 0], force[i, 1], force[i, 2] = fx, fy, fz


@kernel
def _energy_of_rows(scene: _Scene, weight: Floats, first: int, end: int) -> float:
    G, k_e, k_n, k_color, eps2, contact2, fine, _ = scene.constants
    x, y, z, (code, table, reach) = scene.r[0], scene.r[1], scene.r[2], scene.law
    m, q, n, color = scene.charges[0], scene.charges[1], scene.charges[2], scene.charges[3]
    total = 0.0
    for i in range(first, end):
        for j in range(i + 1, len(x)):
            r2 = max((x[j] - x[i]) ** 2 + (y[j] - y[i]) ** 2 + (z[j] - z[i]) ** 2, contact2)
            R, s = math.sqrt(r2 + eps2 + 1e-150), math.sqrt(r2) / reach
            heavy = G * (weight[i] * m[j] if m[j] else m[i] * weight[j])
            charged = k_e * q[i] * q[j]
            total += (heavy - charged) * (math.log(R) if scene.flat else -1 / R)
            total += charged * fine / (R if scene.flat else 2 * R * R)
            if s < 1 and n[i] * n[j]:
                colored = k_color * _color_factor(color[i], color[j]) * (s - 1)
                total += n[i] * n[j] * reach * (k_n * well(code, table, s) + colored)
    return total


def _scene(forces: Forces, x: Floats, v: Floats) -> _Scene:
    b, p = forces.bodies, forces.parameters
    post = (p.speed_limit or 1.0) ** -2 * p.post_newtonian
    strengths = p.G, p.k_e, p.k_n, p.color_strength
    return _Scene(
        np.ascontiguousarray(x.T),
        np.ascontiguousarray(v.T),
        np.stack([b.mass, b.charge, b.nuclear_charge, b.color_charge]),
        forces.law,
        _EXACT_LAWS.index(p.exact_law) if p.exact_law else -1,
        np.array(p.force_map, dtype=np.float64),
        p.falloff == "1/r",
        (*strengths, p.softening**2, p.contact_distance**2, p.fine_structure, post),
    )


def _feels_gravity(forces: Forces) -> Floats:
    b = forces.bodies
    return np.where((b.mass != 0) | (b.inertia == 0) | forces.parameters.massless_fall, 1.0, 0.0)


def _lorentz(forces: Forces, v: Floats) -> Floats:
    p = forces.parameters
    if not (p.lorentz and p.speed_limit):
        return np.ones((len(v), 1))
    factor: Floats = np.maximum(1 - (v * v).sum(axis=1)[:, None] / p.speed_limit**2, 1e-3) ** -0.5
    return factor


def accelerations(forces: Forces, x: Floats, v: Floats) -> Floats:
    scene, gravity, force = _scene(forces, x, v), np.empty((len(x), 3)), np.empty((len(x), 3))
    blocks = direct.blocks(len(x), 10 * len(x))
    pool.each(lambda rows: _sum_rows(scene, rows.start, rows.stop, gravity, force), blocks)
    falling = forces.falling * _feels_gravity(forces)
    a: Floats = gravity * falling[:, None] + force * forces.yielding[:, None] + forces.uniform
    a *= _lorentz(forces, v)
    return a


def energy(forces: Forces, x: Floats) -> float:
    """Of all pairs. The terms in 1/c² have none."""
    scene, weight = _scene(forces, x, x), forces.bodies.weight * _feels_gravity(forces)
    blocks = direct.blocks(len(x), 10 * len(x))
    return float(
        np.sum(pool.each(lambda b: _energy_of_rows(scene, weight, b.start, b.stop), blocks))
    )


def outside(forces: Forces, v: Floats) -> Surroundings:
    plain, factor = forces.outside, _lorentz(forces, v)
    return plain._replace(
        gyration=plain.gyration * factor,
        drive=plain.drive * factor,
        friction=plain.friction * factor[:, 0],
    )


def cap(forces: Forces, v: Floats) -> float:
    """Hold `v` to the speed limit, and return the energy that this takes."""
    limit = forces.parameters.speed_limit or math.inf
    speed = np.linalg.norm(v, axis=1)
    over = speed > limit
    v[over] *= (limit / speed[over])[:, None]
    return float((forces.bodies.inertia[over] * (speed[over] ** 2 - limit**2)).sum()) / 2


def prepare(forces: Forces, v: Floats, a: Floats, h: float, step: int) -> float:
    """Kick `v` with a step's noise, and keep its drift to the limit. Return the energy taken."""
    p, middle = forces.parameters, v + h / 2 * a
    before = forces.kinetic(middle)
    if p.noise:
        push = p.noise * np.random.default_rng([p.seed, step]).uniform(-0.5, 0.5, (len(v), 2))
        middle[:, :2] += h * push * forces.yielding[:, None] * _lorentz(forces, v)
    cap(forces, middle)
    v[:] = middle - h / 2 * a
    return before - forces.kinetic(middle)
