"""Units in which float32 can hold a system, whatever its own are."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from jostle.core.errors import InputError
from jostle.core.validation import Floats
from jostle.sims.nbody.forces.direct import LEAST_R2
from jostle.sims.nbody.gpu import layout

if TYPE_CHECKING:
    from jostle.sims.nbody.system import Forces

Records = NDArray[Any]
_WIDEST = 1e12  # of the usual distance; its cube must fit in a float32


def _peak(values: Floats) -> float:
    return float(abs(values).max(initial=0))


def _unit(values: Floats) -> Floats:
    return values / (_peak(values) or 1.0)


class Frame:
    """Lengths are from the middle of the bodies, in their usual distance from it."""

    def __init__(self, forces: Forces, x: Floats, v: Floats) -> None:
        self.forces = forces
        b, p, far = forces.bodies, forces.parameters, forces.long_range
        few = x[:: len(x) // 64 + 1]
        middle = np.median(few, axis=0)
        self.centre = np.zeros(3) if forces.solids.walls else middle
        usual = float(np.median(abs(few - middle).max(axis=1)))
        self.length = max(usual, p.softening) or _peak(x - self.centre) or 1.0
        if _peak(x - self.centre) > _WIDEST * self.length:
            raise InputError(
                f"A body is over {_WIDEST:g} times as far out as most of them are, which the "
                "GPU's single precision can't span. Set device to 'cpu'."
            )

        falloff = self.length ** (1 if far.falloff.flat else 2)
        self._falling = far.G * _peak(b.mass) / falloff * forces.falling
        self._electric = -far.k_e * _peak(b.charge) / falloff * b.charge * forces.yielding
        self._binding = p.k_n * _peak(b.nuclear_charge) * b.nuclear_charge * forces.yielding
        # The accelerations that a 1 stands for in the sums over pairs.
        self.far = max(_peak(self._falling), _peak(self._electric))
        self.near = _peak(self._binding)
        push = max(self.far, self.near, _peak(forces.uniform), _peak(forces.outside.drive))
        self.speed = _peak(v) + math.sqrt(push * self.length) or self.length
        self.time = self.length / self.speed
        self.push = self.speed / self.time
        self.energy = _peak(b.inertia) * self.speed**2

    def bodies(self) -> Records:
        forces, b, outside = self.forces, self.forces.bodies, self.forces.outside
        columns = {
            "steady": forces.uniform / self.push,
            "radius": b.radius / self.length,
            "gyration": outside.gyration * self.time,
            "friction": outside.friction * (self.length if outside.quadratic else self.time),
            "drive": outside.drive / self.push,
            "inertia": _unit(b.inertia),
            "mass": _unit(b.mass),
            "charge": _unit(b.charge),
            "nuclear": _unit(b.nuclear_charge),
            "fixed": b.fixed,
            "falling": self._falling / (self.far or 1.0),
            "electric": self._electric / (self.far or 1.0),
            "binding": self._binding / (self.near or 1.0),
        }
        records = np.zeros(len(b), layout.BODY)
        for name, values in columns.items():
            records[name] = values
        return records

    def job(self) -> Records:
        forces, p = self.forces, self.forces.parameters
        fields = {
            "far_gain": self.far / self.push,
            "near_gain": self.near / self.push,
            "softening2": (p.softening / self.length) ** 2 + LEAST_R2[np.float32],
            "reach": p.nuclear_range / self.length if len(forces.nucleons) else 0,
            "wall_size": p.boundary_size / self.length if forces.solids.walls else 0,
            "restitution": p.restitution,
            "wall_restitution": p.boundary_restitution,
            "walls": forces.solids.walls,
            "law": forces.law.code,
            "count": len(forces.bodies),
            "sources": len(forces.long_range.sources),
            "nucleons": len(forces.nucleons),
            "quadratic": forces.outside.quadratic,
            "anchored": forces.bodies.fixed.any(),
            "merging": forces.solids.merge,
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
    whole: Floats = motion[name].astype(np.float64) + motion[f"{name}_low"]
    return whole
