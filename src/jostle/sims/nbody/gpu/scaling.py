"""Units in which float32 can hold a system, whatever its own are."""

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jostle.core.errors import InputError
from jostle.core.validation import Floats, Integers
from jostle.sims.nbody.bodies import Bodies
from jostle.sims.nbody.contact.colliders import Colliders
from jostle.sims.nbody.gpu import layout
from jostle.sims.nbody.parameters import NBodyParameters
from jostle.sims.nbody.setup.laws import Law

Records = NDArray[Any]
_WIDEST = 1e12  # of the usual distance; its cube must fit in a float32


def _peak(values: Floats) -> float:
    return float(np.abs(values).max(initial=0))


def _unit(values: Floats) -> Floats:
    return values / (_peak(values) or 1.0)


class Payload(NamedTuple):
    """What the shaders act on. The defaults leave only gravity and Coulomb's force."""

    bodies: Bodies
    parameters: NBodyParameters
    G: float
    k_e: float
    sources: Integers
    nucleons: Integers = np.empty(0, dtype=np.int64)
    law: Law = Law.of("sine", 1.0)
    external: Mapping[str, Any] = defaultdict(float)  # the fields of `ExternalArrays`
    colliders: Colliders | None = None


class Scaling:
    """Lengths are from the middle of the bodies, in their usual distance from it."""

    def __init__(self, payload: Payload, x: Floats, v: Floats) -> None:
        self.payload, b, p = payload, payload.bodies, payload.parameters
        self.walls = len(payload.colliders.walls) if payload.colliders else 0
        few = x[:: len(x) // 64 + 1]
        middle = np.median(few, axis=0)
        self.centre = np.zeros(3) if self.walls else middle
        usual = float(np.median(abs(few - middle).max(axis=1)))
        self.length = max(usual, p.softening) or _peak(x - self.centre) or 1.0
        if _peak(x - self.centre) > _WIDEST * self.length:
            raise InputError(
                f"A body is over {_WIDEST:g} times as far out as most of them are, which the "
                "GPU's single precision can't span. Set device to 'cpu'."
            )

        falloff = self.length ** (1 if p.falloff == "1/r" else 2)
        self._gravity = payload.G * _peak(b.mass) / falloff * b.gravity_response
        self._electric = -payload.k_e * _peak(b.charge) / falloff * b.charge * b.inverse_inertia
        self._binding = p.k_n * _peak(b.nuclear_charge) * b.nuclear_charge * b.inverse_inertia
        # The accelerations that a 1 stands for in the sums over pairs.
        self.far = max(_peak(self._gravity), _peak(self._electric))
        self.near = _peak(self._binding) * bool(len(payload.nucleons))
        push = max(self.far, self.near, *(_peak(payload.external[k]) for k in ("uniform", "drive")))
        self.speed = _peak(v) + math.sqrt(push * self.length) or self.length
        self.time = self.length / self.speed
        self.push = self.speed / self.time
        self.energy = _peak(b.inertia) * self.speed**2

    def bodies(self) -> Records:
        b, external = self.payload.bodies, self.payload.external
        columns = {
            "steady": external["uniform"] / self.push,
            "radius": b.radius / self.length,
            "gyration": external["gyration"] * self.time,
            "friction": external["friction"]
            * (self.length if external["quadratic"] else self.time),
            "drive": external["drive"] / self.push,
            "inertia": _unit(b.inertia),
            "mass": _unit(b.mass),
            "charge": _unit(b.charge),
            "nuclear": _unit(b.nuclear_charge),
            "fixed": b.fixed,
            "gravity_response": self._gravity / (self.far or 1.0),
            "electric": self._electric / (self.far or 1.0),
            "binding": self._binding / (self.near or 1.0),
        }
        records = np.zeros(len(b), layout.BODY)
        for name, values in columns.items():
            records[name] = values
        return records

    def job(self) -> Records:
        payload, p = self.payload, self.payload.parameters
        fields = {
            "far_gain": self.far / self.push,
            "near_gain": self.near / self.push,
            "softening2": (p.softening / self.length) ** 2 + 1e-24,
            "reach": p.nuclear_range / self.length if len(payload.nucleons) else 0,
            "wall_size": p.half_widths[0] / self.length if self.walls else 0,
            "restitution": p.restitution,
            "wall_restitution": p.boundary_restitution,
            "walls": self.walls,
            "law": payload.law.code,
            "count": len(payload.bodies),
            "sources": len(payload.sources),
            "nucleons": len(payload.nucleons),
            "quadratic": payload.external["quadratic"],
            "anchored": payload.bodies.fixed.any(),
            "merging": p.on_contact == "merge",
        }
        return np.array(tuple(fields.get(name, 0) for name in layout.JOB.names or ()), layout.JOB)

    def motion(self, x: Floats, v: Floats | None = None) -> Records:
        records = np.zeros(len(x), layout.MOTION)
        given = {"x": (x - self.centre) / self.length} | (
            {} if v is None else {"v": v / self.speed}
        )
        for name, values in given.items():
            records[name] = values
            records[f"{name}_low"] = values - records[name]
        return records

    def position(self, motion: Records) -> Floats:
        return self.centre + self.length * _joined(motion, "x")

    def velocity(self, motion: Records) -> Floats:
        return self.speed * _joined(motion, "v")


def _joined(motion: Records, name: str) -> Floats:
    return motion[name].astype(np.float64) + motion[f"{name}_low"]
