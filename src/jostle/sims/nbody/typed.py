"""Typed forces and links as parameters hold them: plain values, with bodies by name or id."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, Self

import numpy as np
from pydantic_core import from_json

from jostle.core.errors import InputError, located
from jostle.core.formulas.constants import Use, number_or_formula, vector_of_formulas
from jostle.core.validation import Flags, Floats, Integers, numeric, span
from jostle.sims.nbody.bodies import LONGEST_NAME, Bodies

Force = dict[str, Any]  # one of the `VARIABLES`' keys, and perhaps "on" and "cutoff"
MOST_FORCES, MOST_LINKS = 20, 1_000_000
OF_A_FIELD = ("t", "x", "y", "z", "r")
VARIABLES = {
    "force": (*OF_A_FIELD, "vx", "vy", "vz", "speed", "m", "q", "n"),
    "potential": (*OF_A_FIELD, "m", "q", "n"),
    "pair": ("r", "m1", "m2", "q1", "q2", "n1", "n2"),
}
LINK_COLUMNS = {"springs": ("stiffness", "length", "damping"), "rods": ()}  # after the two ends


def kind_of(force: Force) -> str:
    return next(kind for kind in VARIABLES if kind in force)


def uses(forces: Mapping[str, Force]) -> Iterator[Use]:
    for name, force in forces.items():
        kind = kind_of(force)
        for text in force[kind] if kind == "force" else [force[kind]]:
            if isinstance(text, str):
                yield Use(f"The force {name!r}", text, VARIABLES[kind])


def _formulas(kind: str, given: Any) -> Any:
    if callable(given):
        raise InputError(f'{kind} is a formula in quotes, such as "k*r**2", and not a function.')
    try:
        parts = vector_of_formulas(given) if kind == "force" else [number_or_formula(given)]
    except InputError:
        raise
    except ValueError:
        raise InputError('force has a formula for each axis, as in ("-k*x", "-k*y").') from None
    parts = [p if isinstance(p, str) else float(_finite(p, kind)) for p in parts]
    if kind == "force":
        return tuple(parts if parts[2] else parts[:2])
    return str(parts[0])


def _finite(value: Any, name: str) -> Floats:
    if (array := numeric(value, name)).ndim or not np.isfinite(array):
        raise InputError(f"{name} must be made of formulas or finite numbers; got {value!r}.")
    return array


def _checked_force(given: Any) -> tuple[Force, dict[str, Any]]:
    rest = {k: v for k, v in given.items() if v is not None} if isinstance(given, Mapping) else {}
    if len(kinds := rest.keys() & VARIABLES) != 1:
        raise InputError("Give one of force, potential and pair.")
    force = {(kind := kinds.pop()): _formulas(kind, rest.pop(kind))}
    if "cutoff" in rest:
        if kind != "pair":
            raise InputError("Only a pair has a cutoff. For others, use where(r < 5, …, 0).")
        force["cutoff"] = span(number_or_formula(rest.pop("cutoff")), "cutoff", allow_zero=False)
    if "on" in rest:
        on = rest.pop("on")
        force["on"] = tuple(on) if isinstance(on, list | tuple) else (on,)
        if not all(
            type(each) is str or (type(each) is int and 0 <= each < 2**53) for each in force["on"]
        ):
            raise InputError(f"on takes the names or the indices of bodies; got {on!r}.")
    return force, rest


def decoded(value: Any, name: str) -> Any:
    """In an address and on the command line, it is JSON."""
    try:
        return from_json(value) if isinstance(value, str) else value
    except ValueError:
        raise InputError(f"As text, {name} must be JSON.") from None


def checked_forces(given: Any) -> tuple[dict[str, Force], dict[str, Any]]:
    """Also the constants that were written beside their formulas."""
    if not isinstance(given := decoded(given, "forces"), Mapping):
        raise InputError("forces must give each force a name, as [parameters.forces.thrust] does.")
    if len(given) > MOST_FORCES:
        raise InputError(f"There can be at most {MOST_FORCES} typed forces.")
    forces, constants = {}, dict[str, Any]()
    for name, each in given.items():
        if not (isinstance(name, str) and 0 < len(name.strip()) <= LONGEST_NAME):
            raise InputError(f"A force's name is text of 1 to {LONGEST_NAME} characters.")
        with located(f"The force {name!r}"):
            forces[name], own = _checked_force(each)
            for key, value in own.items():
                if constants.setdefault(key, value) != value:
                    raise InputError(f"Another force has {key} = {constants[key]}. Rename one.")
    return forces, constants


def members(force: Force, bodies: Bodies) -> Flags:
    if "on" not in force:
        return np.ones(len(bodies), bool)
    names, ids = ([each for each in force["on"] if type(each) is kind] for kind in (str, int))
    return np.isin(bodies.name, names) | np.isin(bodies.ids, ids)


class Links(tuple[tuple[float, ...], ...]):
    """Rows of two ids, and then the `LINK_COLUMNS`."""

    @classmethod
    def of(cls, array: Floats) -> Self:
        links = cls((int(i), int(j), *rest) for i, j, *rest in array.tolist())
        vars(links)["array"] = array
        return links

    @cached_property
    def array(self) -> Floats:
        return np.array(self, dtype=float) if self else np.empty((0, 5))

    def plus(self, more: Floats) -> Links:
        if len(self) + len(more) > MOST_LINKS:
            raise InputError(f"There can be at most {MOST_LINKS:,} springs, and as many rods.")
        links = Links(self + Links.of(more))
        vars(links)["array"] = np.vstack([self.array, more]) if self else more
        return links

    def among(self, bodies: Bodies) -> tuple[Integers, Floats]:
        """Those whose two ends are there: the bodies' rows, and the links' own."""
        if not self:
            return np.empty((0, 2), np.int64), self.array
        ids = self.array[:, :2].astype(np.int64)
        whole = np.isin(ids, bodies.ids).all(axis=1)
        return np.searchsorted(bodies.ids, ids[whole]).astype(np.int64), self.array[whole]


def checked_links(given: Any, name: str) -> Links:
    if isinstance(given, Links):
        return given
    columns = "first", "second", *LINK_COLUMNS[name]
    array = numeric(decoded(given, name), name)
    if array.size and array.shape[1:] != (len(columns),):
        raise InputError(f"{name} must be rows of {', '.join(columns)}.")
    array = array.reshape(-1, len(columns))
    if (
        not ((array >= 0) & (array < 1e100)).all()
        or (array[:, :2] % 1).any()
        or (array[:, :2] > 2**53).any()
    ):
        raise InputError(f"In {name}, no number may be negative or infinite, and ends are whole.")
    if (array[:, 0] == array[:, 1]).any():
        raise InputError("A link needs two different bodies.")
    return Links().plus(array)


def after_edit(
    forces: Mapping[str, Force], springs: Links, rods: Links, old: Bodies, new: Mapping[str, Any]
) -> dict[str, Any]:
    """The changes that keep them true to `new` arrays: a link goes with its body, and a force stays
    on a body that is renamed."""
    changes: dict[str, Any] = {}
    for name, links in (("springs", springs), ("rods", rods)):
        if links and not (whole := np.isin(links.array[:, :2], new["ids"]).all(axis=1)).all():
            changes[name] = Links.of(links.array[whole])
    for name, force in forces.items():
        if "on" in force:
            before = old.ids[members(force, old)]
            left = np.isin(new["ids"], before)
            lost = new["ids"][
                left & ~np.isin(np.broadcast_to(new["name"], left.shape), [*map(str, force["on"])])
            ]
            if added := sorted({*lost.tolist()} - {*force["on"]}):
                changes.setdefault("forces", dict(forces))[name] = force | {
                    "on": (*force["on"], *added)
                }
    return changes


def by_index(
    forces: Mapping[str, Force], springs: Links, rods: Links, bodies: Bodies
) -> dict[str, Any]:
    """For bodies that are rebuilt from a table, where each one's id is its index."""
    changes: dict[str, Any] = {"forces": dict(forces)}
    for name, links in (("springs", springs), ("rods", rods)):
        ends, table = links.among(bodies)
        changes[name] = Links.of(np.hstack([ends, table[:, 2:]]))
    for name, force in forces.items():
        if "on" in force:
            names = [each for each in force["on"] if type(each) is str and each in bodies.name]
            rest = members(force, bodies) & ~np.isin(bodies.name, names)
            changes["forces"][name] = force | {"on": (*names, *np.flatnonzero(rest).tolist())}
    return changes
