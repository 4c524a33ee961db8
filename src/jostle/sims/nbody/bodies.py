"""The properties of the bodies, which motion leaves alone."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jostle.core import colors
from jostle.core.errors import InputError
from jostle.core.validation import Flags, Floats, Integers, numeric, per_particle, require_memory

LONGEST_NAME = 200
BYTES_FOR_A_BODY = 1500  # at the height of a step with collisions
RARE = ("color_charge", "drawn_radius")  # left out of files where they are all 0
LARGEST = 1e100  # Beyond this, the cube of a distance overflows.


def in_range(*arrays: Floats) -> bool:
    return all(-LARGEST <= a.min(initial=0) <= a.max(initial=0) <= LARGEST for a in arrays)


@dataclass(frozen=True, eq=False)
class Bodies:
    mass: Floats
    charge: Floats
    nuclear_charge: Floats
    radius: Floats
    own_inertia: Floats  # 0 where the inertia follows the mass; negative only as a negative mass is
    fixed: Flags
    color: Floats  # colors.UNSET where the view chooses
    name: NDArray[np.str_]
    ids: Integers
    color_charge: Floats  # 0, or a colour from 1 to 3
    drawn_radius: Floats  # 0 where it is drawn at its radius

    @classmethod
    def checked(cls, count: int, values: Mapping[str, Any]) -> "Bodies":
        """Bodies from a caller's or a file's value for each field."""
        shape = (count,)
        fixed = per_particle(values["fixed"], "fixed", shape)
        if ((fixed != 0) & (fixed != 1)).any():
            raise InputError("fixed must be True or False for each body.")
        mass = per_particle(values["mass"], "mass", shape)
        inertia = per_particle(values["own_inertia"], "inertia", shape)
        for index in np.flatnonzero((inertia < 0) & (inertia != mass))[:1]:
            raise InputError(
                f"inertia[{index}] is {inertia[index]:g}; it must be 0 or more, or equal the mass."
            )
        bodies = cls(
            mass=mass,
            charge=per_particle(values["charge"], "charge", shape),
            nuclear_charge=per_particle(values["nuclear_charge"], "nuclear_charge", shape),
            radius=per_particle(values["radius"], "radius", shape, least=0),
            own_inertia=inertia,
            fixed=fixed.astype(bool),
            color=colors.checked(values["color"], count, unset=True),
            name=_names(values["name"], count),
            ids=per_particle(values["ids"], "ids", shape, least=0).astype(np.int64),
            color_charge=per_particle(values.get("color_charge", 0), "color_charge", shape),
            drawn_radius=per_particle(
                values.get("drawn_radius", 0), "drawn_radius", shape, least=0
            ),
        )
        if not {*bodies.color_charge[bodies.color_charge != 0].tolist()} <= {1, 2, 3}:
            raise InputError("color_charge must be 0, 1, 2 or 3 for each body.")
        for index in np.flatnonzero((bodies.mass < 0) & (bodies.own_inertia == 0))[:1]:
            raise InputError(
                f"mass[{index}] is {bodies.mass[index]:g}; it must be 0 or more, "
                "unless the body has an inertia of its own."
            )
        charged = (bodies.charge != 0) | (bodies.nuclear_charge != 0)
        for index in np.flatnonzero(charged & (bodies.inertia == 0) & ~bodies.fixed)[:1]:
            raise InputError(
                f"Body {bodies.label(index)} has a charge but no mass, so it needs an inertia."
            )
        for index in np.flatnonzero((inertia < 0) & (charged | (bodies.radius > 0)))[:1]:
            raise InputError(
                f"Body {bodies.label(index)} has a negative inertia, so it can have no charge "
                "or radius."
            )
        return bodies

    def __len__(self) -> int:
        return len(self.mass)

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {field: getattr(self, field) for field in self.__dataclass_fields__}

    def subset(self, rows: Integers) -> "Bodies":
        return Bodies(**{name: array[rows] for name, array in self.arrays().items()})

    @cached_property
    def row_by_name(self) -> dict[str, int]:
        """Of the names that only one body has."""
        names, rows, counts = np.unique(self.name, return_index=True, return_counts=True)
        return dict(zip(names[counts == 1].tolist(), rows[counts == 1].tolist(), strict=True))

    @cached_property
    def inertia(self) -> Floats:
        """Its size, by which bodies are ranked and averaged."""
        return abs(self.signed_inertia) if self.own_inertia.any() else self.mass

    @cached_property
    def signed_inertia(self) -> Floats:
        return np.where(self.own_inertia != 0, self.own_inertia, self.mass)

    @cached_property
    def weight(self) -> Floats:
        """What gravity pulls on. A tracer falls as if its mass were its inertia."""
        return np.where(self.mass != 0, self.mass, self.inertia)

    @cached_property
    def inverse_inertia(self) -> Floats:
        """The acceleration for a unit of force: 0 where it is fixed, or has no inertia."""
        zeros: Floats = np.zeros(len(self))
        return np.divide(1, self.signed_inertia, out=zeros, where=self._movable)

    @cached_property
    def gravity_response(self) -> Floats:
        """The acceleration in a unit gravitational field."""
        free: Floats = np.where(self.fixed, 0.0, 1.0)
        np.divide(self.weight, self.signed_inertia, out=free, where=self._movable)
        return free

    @cached_property
    def freed_response(self) -> Floats:
        """`gravity_response` and `inverse_inertia`, as they would be if no body were fixed."""
        freed = replace(self, fixed=np.zeros(len(self), bool))
        return np.stack([freed.gravity_response, freed.inverse_inertia])

    @property
    def _movable(self) -> Flags:
        return ~self.fixed & (self.inertia > 0)

    def kinetic_energy(self, v: Floats) -> float:
        return float((self.signed_inertia[:, None] * v * v).sum()) / 2

    def pairs_with(self, members: Integers) -> Integers:
        """Each pair that includes one of `members`, once."""
        member = np.zeros(len(self), bool)
        member[members] = True
        row, j = np.nonzero((members[:, None] < np.arange(len(self))) | ~member)
        return np.stack([members[row], j], axis=1).astype(np.int64)

    def label(self, index: int | np.integer[Any]) -> str:
        return f"{index} ({self.name[index]})" if self.name[index] else str(index)

    def absorbed(self, into: Integers, dim: int) -> "Bodies":
        """With each body merged `into` one that stays, which keeps its place, name and colour."""
        kept, grown = into == np.arange(len(self)), np.bincount(into, minlength=len(self)) > 1

        def total(values: Floats) -> Floats:
            return np.bincount(into, values, len(self)).astype(np.float64)

        joined = self.arrays() | {
            k: total(getattr(self, k)) for k in ("mass", "charge", "nuclear_charge")
        }
        inertia = np.where(total(self.inertia) == joined["mass"], 0, total(self.inertia))
        joined["radius"] = np.where(grown, total(self.radius**dim) ** (1 / dim), self.radius)
        joined["own_inertia"] = np.where(grown, inertia, self.own_inertia)
        return Bodies(**{name: array[kept] for name, array in joined.items()})


def checked_arrays(values: Mapping[str, Any]) -> tuple[Bodies, Floats, Floats]:
    """The bodies, positions and velocities from a caller's or a file's values."""
    position = numeric(values["position"], "position")
    if position.ndim != 2 or position.shape[1] not in (2, 3):
        raise InputError(f"position has shape {position.shape}; it must be (N, 2) or (N, 3).")
    count = len(position)
    require_memory(count * BYTES_FOR_A_BODY, f"{count:,} bodies")
    x, v = (per_particle(values[name], name, position.shape) for name in ("position", "velocity"))
    return Bodies.checked(count, {"ids": np.arange(count), **values}), x, v


def _names(value: Any, count: int) -> NDArray[np.str_]:
    if (
        isinstance(value, np.ndarray)
        and value.dtype.kind == "U"
        and value.shape == (count,)
        and value.itemsize <= 4 * LONGEST_NAME
    ):
        return value.copy()
    # An array of fixed width gives every name the room of the longest, so check that first.
    names = np.asarray(value, dtype=object)
    if names.shape not in ((), (count,)):
        raise InputError(f"name has shape {names.shape}; it must be ({count},), or one for all.")
    if max(map(len, map(str, names.flat)), default=0) > LONGEST_NAME:
        raise InputError(f"A name may have at most {LONGEST_NAME} characters.")
    return np.broadcast_to(names.astype(str), (count,)).copy()
