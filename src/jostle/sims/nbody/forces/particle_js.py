"""The terms by which particle.js 1.2 departs from the plain model. None is a law of nature."""

from dataclasses import replace
from functools import reduce

import numpy as np

from jostle.core import pool
from jostle.core.compiled import pair_kernel
from jostle.core.validation import Floats
from jostle.sims.nbody.bodies import Bodies
from jostle.sims.nbody.forces import direct
from jostle.sims.nbody.forces.nuclear import Nuclear
from jostle.sims.nbody.forces.pair_law import LEAST_R2, pair_force
from jostle.sims.nbody.forces.term import Contribution, HalfStep, Term
from jostle.sims.nbody.parameters import NBodyParameters

_Law = tuple[float, float, float, bool]  # G, ε², the core's R², and whether the world is flat


@pair_kernel
def _sum_rows(columns: Floats, law: _Law, rows: Floats, out: Floats) -> None:
    """Each body is x y z vx vy vz m q, and then its responses to the two corrections."""
    (G, eps2, core2, flat), (x, y, z) = law, (columns[0], columns[1], columns[2])
    vx, vy, vz, m, q = columns[3], columns[4], columns[5], columns[6], columns[7]
    for i in range(len(rows)):
        xi, yi, zi, ui, vi, wi, mi, _, post, fine = rows[i]
        ax = ay = az = 0.0
        for j in range(len(x)):
            dx, dy, dz = x[j] - xi, y[j] - yi, z[j] - zi
            R2 = eps2 + dx * dx + dy * dy + dz * dz
            inverse = 1 / np.sqrt(max(R2, core2))
            speeds = 1.5 * (ui * ui + vi * vi + wi * wi + vx[j] ** 2 + vy[j] ** 2 + vz[j] ** 2)
            speeds -= 4 * (ui * vx[j] + vi * vy[j] + wi * vz[j])
            c = post * m[j] * (speeds - G * (mi + m[j]) * inverse) + fine * q[j] * inverse
            w = pair_force(c, R2, flat) if core2 < R2 else 0.0
            ax, ay, az = ax + w * dx, ay + w * dy, az + w * dz
        out[i, 0], out[i, 1], out[i, 2] = ax, ay, az


@pair_kernel
def _fine_energy(r: Floats, q: Floats, law: _Law, first: int, end: int) -> float:
    (_, eps2, core2, flat), energy = law, 0.0
    for i in range(first, end):
        for j in range(i + 1, len(q)):
            dx, dy, dz = r[0, j] - r[0, i], r[1, j] - r[1, i], r[2, j] - r[2, i]
            R2 = max(eps2 + dx * dx + dy * dy + dz * dz, core2)
            energy += q[i] * q[j] / (np.sqrt(R2) if flat else 2 * R2)
    return energy


class PairCorrections(Term):
    """What `post_newtonian` adds to gravity, and `fine_structure` to Coulomb's force."""

    def __init__(self, bodies: Bodies, p: NBodyParameters, dim: int) -> None:
        super().__init__(bodies, p, dim)
        self.active = p.post_newtonian or bool(p.fine_structure and bodies.charge.any())
        self.conservative, eps2 = not p.post_newtonian, p.softening**2 + LEAST_R2
        self.law = p.G, eps2, eps2 + p.contact_distance**2, p.falloff == "1/r"

    def evaluate(self, x: Floats, v: Floats, before: Floats | None) -> Contribution:
        b, p, a = self.bodies, self.parameters, np.empty_like(x)
        falls = (b.mass != 0) | (b.inertia == 0) | p.massless_fall
        post = p.post_newtonian * p.G / (p.speed_limit or 1.0) ** 2 * b.gravity_response * falls
        fine = -p.fine_structure * p.k_e * b.charge * b.inverse_inertia
        rows = np.column_stack([x, v, b.mass, b.charge, post, fine])
        columns, parts = rows.T.copy(), direct.blocks(len(x), 4 * len(x))
        pool.each(lambda part: _sum_rows(columns, self.law, rows[part], a[part]), parts)
        return Contribution(a)

    def energy(self, x: Floats) -> float:
        p, fixed = self.parameters, (x.T.copy(), self.bodies.charge, self.law)
        parts = direct.blocks(len(x) * bool(p.fine_structure), len(x))
        sums = pool.each(lambda part: _fine_energy(*fixed, part.start, part.stop), parts)
        return p.fine_structure * p.k_e * sum(sums)


@pair_kernel
def _contact_rows(columns: Floats, contact2: float, rows: Floats, out: Floats) -> None:
    """Each body is x y z vx vy vz m. `out` gets the force on it, and how many it touches."""
    x, y, z, vx, vy, vz, m = (
        columns[0],
        columns[1],
        columns[2],
        columns[3],
        columns[4],
        columns[5],
        columns[6],
    )
    for i in range(len(rows)):
        xi, yi, zi, ui, vi, wi, mi = rows[i]
        fx = fy = fz = count = 0.0
        for j in range(len(x)):
            dx, dy, dz, du, dv, dw = (
                x[j] - xi,
                y[j] - yi,
                z[j] - zi,
                vx[j] - ui,
                vy[j] - vi,
                vz[j] - wi,
            )
            r2, total = dx * dx + dy * dy + dz * dz, mi + m[j]
            near = r2 <= contact2
            c = (
                2 * mi * m[j] / ((total if total else 1.0) * (r2 if r2 else 1.0))
                if near & (total != 0)
                else 0.0
            )
            along, whole = c * (du * dx + dv * dy + dw * dz), 0.0 if r2 else c
            fx, fy, fz = (
                fx + along * dx + whole * du,
                fy + along * dy + whole * dv,
                fz + along * dz + whole * dw,
            )
            count += near
        out[i, 0], out[i, 1], out[i, 2], out[i, 3] = fx, fy, fz, count - 1


class ContactForce(Term):
    """2 m₁ m₂ / (m₁ + m₂) · (Δv·d) d / r² within the contact distance, however many are so near."""

    def __init__(self, bodies: Bodies, p: NBodyParameters, dim: int) -> None:
        super().__init__(bodies, p, dim)
        self.active = p.soft_contact

    def _sum(self, x: Floats, v: Floats) -> tuple[Floats, int]:
        rows, out = np.column_stack([x, v, self.bodies.mass]), np.empty((len(x), 4))
        fixed = rows.T.copy(), self.parameters.contact_distance**2
        pool.each(
            lambda part: _contact_rows(*fixed, rows[part], out[part]), direct.blocks(len(x), len(x))
        )
        return out[:, :3] * self.bodies.inverse_inertia[:, None], round(out[:, 3].sum() / 2)

    def half_kick(self, v: Floats, step: HalfStep, gain: Floats | None) -> float:
        if not step.opening:
            return 0.0
        # As there, it takes the velocities of the last drift, and acts once in each step.
        a, hits = self._sum(step.x, v - step.h / 2 * step.a)
        before = self.bodies.kinetic_energy(v)
        v += step.h * a * (1 if gain is None else gain)
        step.hits.append(hits)
        return before - self.bodies.kinetic_energy(v)


class ColorForce(Term):
    """A constant force within the nuclear range: ⅔ among all colours, and −5/3 within each."""

    smooth = False

    def __init__(self, bodies: Bodies, p: NBodyParameters, dim: int) -> None:
        super().__init__(bodies, p, dim)
        self.parts, color = [], bodies.color_charge
        for k in range(4 if p.color_strength else 0):
            factor, members = (-5 / 3, color == k) if k else (2 / 3, color > 0)
            law = {"k_n": factor * p.color_strength, "nuclear_law": (1, 1), "exact_law": None}
            charged = replace(bodies, nuclear_charge=bodies.nuclear_charge * members)
            if (part := Nuclear(charged, p.changed(law), dim)).active:
                self.parts.append(part)
        self.active, self.cutoff = bool(self.parts), p.nuclear_range

    def evaluate(self, x: Floats, v: Floats, before: Floats | None) -> Contribution:
        return reduce(Contribution.plus, (part.evaluate(x, v, before) for part in self.parts))

    def energy(self, x: Floats) -> float:
        return sum(part.energy(x) for part in self.parts)


class LorentzFactor(Term):
    conservative = False

    def __init__(self, bodies: Bodies, p: NBodyParameters, dim: int) -> None:
        super().__init__(bodies, p, dim)
        self.active, self.c = p.lorentz, p.speed_limit or np.inf

    def gain(self, v: Floats) -> Floats:
        return np.maximum(1 - (v * v).sum(axis=1)[:, None] / self.c**2, 1e-3) ** -0.5


class Noise(Term):
    def __init__(self, bodies: Bodies, p: NBodyParameters, dim: int) -> None:
        super().__init__(bodies, p, dim)
        self.active = p.noise > 0

    def half_kick(self, v: Floats, step: HalfStep, gain: Floats | None) -> float:
        if not step.opening:
            return 0.0
        b, p, rest = self.bodies, self.parameters, step.h / 2 * step.a
        push = p.noise * np.random.default_rng([p.seed, step.number]).uniform(
            -0.5, 0.5, (len(v), 2)
        )
        before = b.kinetic_energy(v + rest)
        v[:, :2] += step.h * push * b.inverse_inertia[:, None] * (1 if gain is None else gain)
        return before - b.kinetic_energy(v + rest)


class SpeedLimit(Term):
    """It caps the speed of a step's drift, and the speed at its end."""

    def __init__(self, bodies: Bodies, p: NBodyParameters, dim: int) -> None:
        super().__init__(bodies, p, dim)
        self.active, self.c = p.speed_limit is not None, p.speed_limit or np.inf

    def half_kick(self, v: Floats, step: HalfStep, gain: Floats | None) -> float:
        capped = v + step.h / 2 * step.a if step.opening else v
        speed = np.sqrt((capped * capped).sum(axis=1))
        if not (over := speed > self.c).any():
            return 0.0
        v[over] = (v - capped)[over] + capped[over] * (self.c / speed[over])[:, None]
        return float((self.bodies.inertia[over] * (speed[over] ** 2 - self.c**2)).sum()) / 2


TERMS = (PairCorrections, ContactForce, ColorForce, LorentzFactor, Noise, SpeedLimit)
