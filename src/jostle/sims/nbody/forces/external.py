"""Uniform fields g, E and B, and drag. The leapfrog turns in B by Boris's rotation (1970)."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from jostle.core.arrays import Floats1D, Floats2D
from jostle.core.compiled import kernel, lean_kernel
from jostle.core.validation import Floats
from jostle.numerics.vectors import add, cross, dot, norm, plus, put, row, times
from jostle.sims.nbody.bodies import Bodies
from jostle.sims.nbody.forces.compiled import HARD, SOFT, Subset, picked, raise_rate
from jostle.sims.nbody.forces.symbols import Symbols
from jostle.sims.nbody.forces.term import Probes, Term
from jostle.sims.nbody.parameters import NBodyParameters


class ExternalArrays(NamedTuple):
    """Each is for a unit of inertia."""

    uniform: Floats2D  # (N, 3): the acceleration from the steady g and E
    gyration: Floats2D  # (N, 3): q B
    drive: Floats2D  # (N, 3): the amplitude of the alternating q E
    friction: Floats1D  # (N,): the drag's c
    inertia: Floats1D
    frequency: float
    quadratic: bool
    moving: bool


@lean_kernel
def _accelerate(own: ExternalArrays, x: Floats, offset: Floats, a: Floats) -> float:
    for i in range(len(own.uniform)):
        add(a, i, 1.0, row(own.uniform, i))
    return 0.0


@lean_kernel
def _accelerate_moving(
    own: ExternalArrays, x: Floats, offset: Floats, v: Floats, t: float, a: Floats, power: Floats
) -> float:
    if not own.moving:
        return 0.0
    phase = math.cos(own.frequency * t) if own.frequency else 1.0
    for i in range(len(own.friction)):
        u = row(v, i)
        rate = own.friction[i] * (norm(u) if own.quadratic else 1.0)
        working = plus(times(phase, row(own.drive, i)), -rate, u)
        add(a, i, 1.0, plus(working, 1.0, cross(u, row(own.gyration, i))))
        power[i] -= own.inertia[i] * dot(working, u)
    return 0.0


@lean_kernel
def _half_kick(own: ExternalArrays, v: Floats, t: float, h: float, opening: bool) -> float:
    """The two halves that meet between drifts make one rotation, which keeps the speed."""
    if not own.moving:
        return 0.0
    kick, taken = h / 2 * math.cos(own.frequency * t), 0.0
    for i in range(len(v)):
        u = row(v, i)
        before = dot(u, u)
        if not opening:
            u = plus(u, kick, row(own.drive, i))
        w = times(h / 2, row(own.gyration, i))
        axis = times(1 / (1 + math.sqrt(1 + dot(w, w))), w)  # tan of half the angle atan |w|
        u = plus(u, 2 / (1 + dot(axis, axis)), cross(plus(u, 1.0, cross(u, axis)), axis))
        slowing = own.friction[i] * h / 2
        u = times(1 / (1 + slowing * norm(u)) if own.quadratic else math.exp(-slowing), u)
        if opening:
            u = plus(u, kick, row(own.drive, i))
        put(v, i, u)
        taken += own.inertia[i] * (before - dot(u, u)) / 2
    return taken


@lean_kernel
def _rates(
    own: ExternalArrays, x: Floats, offset: Floats, v: Floats, t: float, a: Floats, found: Floats
) -> float:
    """Of turning, slowing and alternating."""
    for i in range(len(own.friction) if own.moving else 0):
        slowing, drive = own.friction[i], norm(row(own.drive, i))
        if own.quadratic:
            slowing = 2 * slowing * norm(row(v, i)) + math.sqrt(slowing * (norm(row(a, i)) + drive))
        raise_rate(found, i, HARD, max(slowing, norm(row(own.gyration, i))))
        raise_rate(found, i, SOFT, own.frequency if drive else 0.0)
    return 0.0


@kernel
def _among(own: ExternalArrays, subset: Subset) -> ExternalArrays:
    rows = subset.rows[: len(subset.rows) * subset.fields]
    rows = rows[: len(rows) * bool(len(own.uniform))]
    some = rows[: len(rows) * own.moving]
    fields = picked(own.uniform, rows), picked(own.gyration, some), picked(own.drive, some)
    return ExternalArrays(*fields, picked(own.friction, some), picked(own.inertia, some), *own[5:])


def _outer(each: Floats, vector: tuple[float, float, float]) -> Floats:
    # Untouched zeros take no memory.
    return np.outer(each, vector) if any(vector) else np.zeros((len(each), 3))


class External(Term):
    kernels = {
        "accelerate": _accelerate,
        "accelerate_moving": _accelerate_moving,
        "half_kick": _half_kick,
        "rates": _rates,
        "among": _among,
    }

    def __init__(self, bodies: Bodies, p: NBodyParameters, dim: int) -> None:
        super().__init__(bodies, p, dim)
        self.g, self.E, self.B = g, E, B = p.uniform("g"), p.uniform("E"), p.uniform("B")
        charged = any((*E, *B)) and bool((bodies.charge * bodies.inverse_inertia).any())
        self.alternating = p.E_frequency > 0 and any(E) and charged
        self.steady = any(g) or (any(E) and not self.alternating)
        self.timed = self.alternating
        dragged = p.drag > 0 and bool(bodies.inverse_inertia.any())
        self.moving = self.alternating or (any(B) and charged) or dragged
        self.active = self.steady or self.moving
        if self.active:
            self.moved = np.flatnonzero(~bodies.fixed & ((bodies.inertia > 0) | any(g)))
        self.quadratic = p.drag_law == "quadratic" and p.drag > 0
        if self.quadratic:  # |v| has a corner where a body turns back.
            self.discontinuity = 1e-12, 0.0

    @cached_property
    def arrays(self) -> ExternalArrays:
        bodies, p, none = self.bodies, self.parameters, (0.0, 0.0, 0.0)
        response = bodies.charge * bodies.inverse_inertia
        steady, swinging = (none, self.E) if self.alternating else (self.E, none)
        uniform, gyration = _outer(bodies.gravity_response, self.g), _outer(response, self.B)
        if any(steady):
            uniform += np.outer(response, steady)
        friction = p.drag * bodies.inverse_inertia if p.drag else np.zeros(len(bodies))
        own = uniform, gyration, _outer(response, swinging), friction, bodies.signed_inertia
        return ExternalArrays(*own, p.E_frequency * self.alternating, self.quadratic, self.moving)

    def table(self) -> ExternalArrays:
        own = self.arrays
        return own if self.steady or self.moving else own._replace(uniform=own.uniform[:0])

    def energy(self, x: Floats, v: Floats, time: float) -> float:
        return -float((self.bodies.signed_inertia[:, None] * self.arrays.uniform * x).sum())

    def write(self, s: Symbols) -> None:
        g, E, B = (np.array([s.numbers[f"{name}[{k}]"] for k in range(3)]) for name in "gEB")
        phase = s.graph.apply("cos", s.numbers["E_frequency"] * s.t)
        for i in np.flatnonzero(~self.bodies.fixed).tolist():
            v, w, q = s.v[i], s.inverse_inertia[i], s.charge[i]
            uniform = g * s.gravity_response[i] + E * (q * w * (not self.alternating))
            slowing = s.numbers["drag"] * w * ((v @ v) ** 0.5 if self.quadratic else 1)
            drive, drag = E * (q * w * self.alternating) * phase, v * -slowing
            turning = (np.roll(v, -1) * np.roll(B, 1) - np.roll(v, 1) * np.roll(B, -1)) * (q * w)
            s.pushes += [(i, each) for each in (uniform, drive, drag, turning)]
            s.power -= s.inertia[i] * ((drive + drag) @ v)
            s.energy -= s.inertia[i] * (uniform @ s.x[i])

    def probe(self, at: Probes) -> Floats:
        phase = np.cos(self.parameters.E_frequency * at.time)
        fields = {"gravity": self.g, "electric": phase * np.array(self.E), "magnetic": self.B}
        field = np.array(fields.get(at.kind, (0.0, 0.0, 0.0)))
        return -(at.points * field).sum(axis=1) if at.potential else field
