"""Changes to the bodies of a running simulation."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jostle.core.attributes import ArrayAttribute
from jostle.core.errors import InputError, unknown, warn
from jostle.core.framing import View
from jostle.core.simulation import Simulation
from jostle.core.storage import Arrays
from jostle.core.units import conversions
from jostle.core.validation import (
    Floats,
    Integers,
    in_3d,
    numeric,
    per_particle,
    read_only,
    require_memory,
    span,
)
from jostle.sims.nbody import typed
from jostle.sims.nbody.bodies import BYTES_FOR_A_BODY, checked_arrays
from jostle.sims.nbody.parameters import NBodyParameters
from jostle.sims.nbody.setup import arrangements, references
from jostle.sims.nbody.setup.ledger import Ledger
from jostle.sims.nbody.sky import ephemerides, orbits
from jostle.sims.nbody.state import Motion, State

Which = ArrayLike  # an index or a name, several of either, or a mask

DEFAULTS: dict[str, Any] = {
    "velocity": 0,
    "mass": 1,
    "inertia": None,
    "charge": 0,
    "nuclear_charge": 0,
    "radius": 0,
    "fixed": False,
    "name": "",
    "color": None,
    "color_charge": 0,
    "drawn_radius": 0,
}
_LOOKS = {"name", "color", "drawn_radius"}  # No theory minds a change in these.
_DIMENSIONS = {
    "length": ("position", "radius", "drawn_radius"),
    "speed": ("velocity",),
    "mass": ("mass", "own_inertia"),
}


def checked_state(values: Mapping[str, Any], parameters: NBodyParameters) -> State:
    # Numba takes a moment to import, which listing the presets can do without.
    from jostle.sims.nbody import dynamics

    return dynamics.start(*checked_arrays(values), parameters)


@np.errstate(all="ignore")
def admitted(state: State, velocity: Floats, time: float) -> Floats:
    """The velocities, less what would stretch a rod. Refuses a typed force with no finite value."""
    from jostle.sims.nbody.forces.rods import Rods

    forces = state.system.forces
    if fault := forces.fault(state.position, velocity, time):
        raise InputError(fault)
    return forces[Rods].held(state.position, velocity) if forces[Rods].active else velocity


def beside_walls(state: State) -> State:
    """A body on the very line of an inner wall goes to the side on which it would rest."""
    if not state.system.parameters.inner_walls:
        return state
    from jostle.sims.nbody.contact.geometry import choose_sides

    x, v, forces = state.position.copy(), state.velocity, state.system.forces
    free, toward = ~forces.constrained[:, None], np.zeros_like(x)
    a = np.where(free, forces.accelerations(x, v, state.time), forces.evaluate(x, v).total)
    # A rod's end is held from where its other end is, as the top of a ladder is.
    for i, j in (forces.ends.T, forces.ends.T[::-1]):
        np.add.at(toward, i, x[j] - x[i])
    a = a - 1e-6 * (abs(a).max(initial=0) or 1) * toward / (abs(toward).max(initial=0) or 1)
    choose_sides(state.system.colliders, x, v * free, a, 0.5 if state.steps else 1.01)
    return replace(state, motion=Motion(x, v))


def as_stored(properties: Mapping[str, Any]) -> dict[str, Any]:
    for name in properties:
        if name not in ("position", *DEFAULTS):
            raise unknown("property", name, ["position", *DEFAULTS])
    stored = dict(properties)
    if "inertia" in stored:
        inertia = stored.pop("inertia")
        stored["own_inertia"] = 0 if inertia is None else inertia
    return stored


class Editable(Simulation[NBodyParameters, State]):
    """In each method, `which` is an index or a name, several of either, or a mask."""

    __slots__ = ()
    position = ArrayAttribute()
    velocity = ArrayAttribute()
    mass = ArrayAttribute()
    inertia = ArrayAttribute()
    charge = ArrayAttribute()
    nuclear_charge = ArrayAttribute()
    radius = ArrayAttribute()
    fixed = ArrayAttribute()
    name = ArrayAttribute()
    color = ArrayAttribute()
    color_charge = ArrayAttribute()
    drawn_radius = ArrayAttribute()

    @property
    def dim(self) -> int:
        return self.state.system.dim

    @property
    def ids(self) -> Integers:
        """Each body's index at the start, which it keeps when others go. None is used twice."""
        return read_only(self.state.bodies.ids)

    def rows(self, which: Which) -> Integers:
        """The indices that `which` stands for, in its own order."""
        given, count = np.atleast_1d(np.asarray(which, dtype=None)), len(self.mass)
        if given.dtype.kind == "U":
            for name in np.setdiff1d(given, self.name)[:1].tolist():
                raise unknown("body", name, np.unique(self.name)[:100].tolist())
            order = np.argsort(self.name, kind="stable")
            starts, ends = (
                np.searchsorted(self.name[order], given, side) for side in ("left", "right")
            )
            return np.concatenate(
                [order[a:b] for a, b in zip(starts, ends, strict=True)] or [order[:0]]
            )
        if given.dtype.kind == "b" and given.shape == (count,):
            return np.flatnonzero(given)
        if given.ndim != 1 or (given.size and given.dtype.kind not in "iu"):
            raise InputError(f"Name bodies by index, by name, or by a mask of {count} booleans.")
        for index in given[(given < -count) | (given >= count)][:1]:
            raise InputError(f"There is no body {index}; there are {count:,}.")
        return given.astype(np.int64) % max(count, 1)

    def _row(self, which: Which) -> int:
        rows = self.rows(which)
        if len(rows) != 1:
            raise InputError(f"This takes one body; got {len(rows)}.")
        return int(rows[0])

    def _vector(self, value: ArrayLike, name: str) -> Floats:
        return per_particle(value, name, (self.dim,))

    def add(self, position: ArrayLike, velocity: ArrayLike = 0, **properties: Any) -> Integers:
        """Add one body or several, with the constructor's properties. Returns their indices."""
        where = np.atleast_2d(numeric(position, "position"))
        if where.shape[1:] != (self.dim,):
            raise InputError(f"position has shape {where.shape}; it must be (M, {self.dim}).")
        given = {**DEFAULTS, **properties, "position": where, "velocity": velocity}
        bodies, x, v = checked_arrays(as_stored(given))
        return self._append({"position": x, "velocity": v, **bodies.arrays()})

    def generate(
        self,
        count: int,
        shape: str = "disc",
        center: ArrayLike = 0,
        size: float = 1,
        *,
        velocity: ArrayLike = 0,
        spin: float = 0,
        spread: float = 0,
        seed: int = 0,
        **properties: Any,
    ) -> Integers:
        """Add `count` bodies in a `shape` that reaches `size` from `center`. Returns their indices.

        They share `velocity`, turn about z at the angular speed `spin`, and have a random
        velocity of `spread` along each axis. A property given as (low, high) is drawn evenly.
        """
        for name, value in (("count", count), ("seed", seed)):
            if not isinstance(value, Integral) or value < 0:
                raise InputError(f"{name} must be a whole number, 0 or more; got {value!r}.")
        require_memory((count + len(self.mass)) * BYTES_FOR_A_BODY, f"{count:,} more bodies")
        rng, numbers = np.random.default_rng(seed), {"size": size, "spin": spin, "spread": spread}
        size, spin, spread = (float(per_particle(v, name, ())) for name, v in numbers.items())
        offset = size * arrangements.arranged(shape, int(count), self.dim)
        v = self._vector(velocity, "velocity") + spread * rng.normal(size=offset.shape)
        v[:, :2] += spin * offset[:, 1::-1] * [-1, 1]
        for name in ("mass", "inertia", "charge", "nuclear_charge", "radius"):
            if isinstance(properties.get(name), tuple):
                low, high = per_particle(properties[name], name, (2,))
                properties[name] = low + (high - low) * rng.random(count)
        return self.add(self._vector(center, "center") + offset, v, **properties)

    def include(self, other: "Editable", at: ArrayLike = 0) -> Integers:
        """Add another simulation's bodies, moved by `at`. Returns their indices.

        They are converted if both declare their units. Its parameters are left behind. Bodies from
        an ephemeris are set about their centre, at this scene's date, unless `at` is given.
        """
        if not isinstance(other, Editable):
            raise InputError(f"Only bodies can be included; this is a {type(other).__name__}.")
        scene, real = self.copy(), other.parameters.units != "own"
        if real and not len(scene.mass) and scene.parameters.units == "own":
            taken = {name: getattr(other.parameters, name) for name in ("units", "G", "k_e")}
            scene.set(**taken, boundary="none")
            scene.set_dim(max(scene.dim, other.dim))
        known_here = scene.parameters.frame_center or not other.origin
        if other.parameters.frame_center and known_here and not self._vector(at, "at").any():
            rows = scene._include_from_the_sky(other)
        else:
            new = scene._converted(other)
            shift = in_3d(self._vector(at, "at")[None])[:, : scene.dim]
            rows = scene._append(new | {"position": new["position"] + shift})
            scene._include_links(other, rows)
            ours, theirs = scene.parameters.G, other.parameters.G
            if real and scene.parameters.units == "own" and abs(ours - theirs) > 0.01 * abs(theirs):
                warn(
                    f"Those bodies had G = {theirs:.4g}, and keep their numbers under G = {ours:g}."
                )
        self.become(scene)
        return rows

    def _include_links(self, other: "Editable", rows: Integers) -> None:
        sizes = {"length": 1.0, "speed": 1.0, "mass": 1.0} | conversions(other.units, self.units)
        rate, links = sizes["speed"] / sizes["length"], {}
        factors = np.array([sizes["mass"] * rate**2, sizes["length"], sizes["mass"] * rate])
        for name, columns in typed.LINK_COLUMNS.items():
            ends, table = getattr(other.parameters, name).among(other.state.bodies)
            if len(ends):
                more = np.hstack([self.ids[rows][ends], table[:, 2:] * factors[: len(columns)]])
                links[name] = getattr(self.parameters, name).plus(more)
        self.set(**links)

    def _converted(self, other: "Editable") -> Arrays:
        new = other._arrays()
        if other.dim > self.dim and (new["position"][:, 2].any() or new["velocity"][:, 2].any()):
            raise InputError("Those bodies are in 3D, and this world is 2D. Switch it to 3D first.")
        for name in ("position", "velocity"):
            new[name] = in_3d(new[name])[:, : self.dim]
        for kind, factor in conversions(other.units, self.units).items():
            new |= {name: new[name] * factor for name in _DIMENSIONS[kind]}
        return new

    def _include_from_the_sky(self, other: "Editable") -> Integers:
        if self.parameters.units == "own":
            raise InputError(
                "Those bodies are in real units, and this scene is in its own. Give it units, or "
                "open them as a scene of their own."
            )
        new = self._converted(other)
        motion = np.hstack([in_3d(new["position"]), in_3d(new["velocity"])])
        joining = ephemerides.joining(self, other, motion, new["mass"])
        new = {name: array[joining.rows] for name, array in new.items()}
        new["position"], new["velocity"] = (a[:, : self.dim] for a in np.hsplit(joining.motion, 2))
        rows, again = joining.replaces.copy(), joining.replaces >= 0
        self.edit(rows[again], **{k: new[k][again] for k in ("position", "velocity", "mass")})
        rows[~again] = self._append({name: array[~again] for name, array in new.items()})
        self.set(**joining.parameters)
        return rows

    def subset(self, which: Which) -> Self:
        """A new simulation of those bodies alone."""
        rows, part = np.unique(self.rows(which)), self.copy()
        part._replace({name: array[rows] for name, array in self._arrays().items()})
        part.origin = None
        part.set(frame_center="")  # Its centre may be gone.
        return part

    def remove(self, which: Which) -> None:
        rows = self.rows(which)
        self._replace({name: np.delete(a, rows, axis=0) for name, a in self._arrays().items()})

    def clone(self, which: Which, by: ArrayLike) -> Integers:
        """Add copies, moved `by` a vector. Returns their indices."""
        rows = self.rows(which)
        return self.include(self.subset(rows), by)[np.unique(rows, return_inverse=True)[1]]

    def edit(self, which: Which, **properties: Any) -> None:
        """Give those bodies new properties: one value for all, or one each."""
        rows, arrays = self.rows(which), self._arrays()
        changes = as_stored(properties)
        if "position" in changes:
            changes["position"] = per_particle(
                changes["position"], "position", (len(rows), self.dim)
            )
        bodies, x, v = checked_arrays({name: a[rows] for name, a in arrays.items()} | changes)
        new = {"position": x, "velocity": v, **bodies.arrays()}
        ledger = self._ledger.without(self.ids[rows if "velocity" in changes else rows[:0]])
        changed = [name for name in changes if not np.array_equal(arrays[name][rows], new[name])]
        for name in changed:
            arrays[name] = arrays[name].astype(np.result_type(arrays[name], new[name]))
            arrays[name][rows] = new[name]
        if changed or len(ledger.held) < len(self._ledger.held):
            origin = self.origin
            self._replace(arrays, ledger)
            if changed and set(changed) <= _LOOKS:
                self.origin = origin

    def move(self, which: Which, by: ArrayLike) -> None:
        rows = self.rows(which)
        self.edit(rows, position=self.position[rows] + self._vector(by, "by"))

    def fix(self, which: Which, fixed: bool = True) -> None:
        """A body that is freed goes on with the velocity that it had when it was fixed."""
        self.edit(which, fixed=fixed)

    def stop(self, which: Which) -> None:
        self.edit(which, velocity=0)

    def reverse(self, which: Which) -> None:
        rows = self.rows(which)
        self.edit(rows, velocity=-self.velocity[rows])

    def orbit(self, which: Which, about: Which | None = None) -> None:
        """Put each on a circle `about` a body or a pair: by default, what holds it best."""
        rows, v = orbits.circular_velocities(self.state, self._once(which), self._about(about))
        self.edit(rows, velocity=v[:, : self.dim], fixed=False)

    def elements(self, which: Which, about: Which | None = None) -> dict[str, Any]:
        """A body's orbit, as if it and `about` were alone. Angles are in degrees.

        For several bodies, each element is an array. `about` may be a pair's centre of mass.
        """
        rows = self.rows(which)
        found = orbits.conics(self.state, rows, self._about(about)).elements()
        return found if len(rows) != 1 else {name: each.item() for name, each in found.items()}

    def _once(self, which: Which) -> Integers:
        return np.array([*dict.fromkeys(self.rows(which).tolist())], np.int64)

    def _about(self, which: Which | None) -> Integers | None:
        if which is not None and not len(self.rows(which)):
            raise InputError("about takes one body, or several; got none.")
        return None if which is None else self.rows(which)

    def _rows_for(self, which: Which, count: int) -> Integers:
        if len(rows := self.rows(which)) not in (1, count):
            raise InputError(f"This takes one body, or one for each of {count}; got {len(rows)}.")
        return np.broadcast_to(rows, count)

    def add_orbit(
        self,
        about: Which,
        semi_major_axis: ArrayLike,
        eccentricity: ArrayLike = 0,
        inclination: ArrayLike = 0,
        node: ArrayLike = 0,
        periapsis_argument: ArrayLike = 0,
        true_anomaly: ArrayLike | None = None,
        mean_anomaly: ArrayLike | None = None,
        **properties: Any,
    ) -> Integers:
        """Add bodies on orbits `about` a body or a pair, as `elements` has them.

        Each value may be an array. A hyperbola has a negative axis. With no anomaly a body starts
        at periapsis, and with no `mass` it is a tracer. Returns their indices.
        """
        from jostle.sims.nbody.sky import elements  # It has kernels.

        for name in properties.keys() & {"position", "velocity"}:
            raise InputError(f"An orbit sets the {name}, so that can't be given too.")
        shape = semi_major_axis, eccentricity, inclination, node, periapsis_argument
        sizes = [np.size(v) for k, v in properties.items() if k != "color" and np.ndim(v)]
        given = elements.checked(*shape, true_anomaly, mean_anomaly, max([1, *sizes]))
        rows = self._about([] if about is None else about)
        assert rows is not None
        count = len(given.axis) if len(given.axis) != 1 else len(rows)
        members = orbits.members(self.state, rows, count, abs(given.axis))
        count = count if members.shape[1] == 1 else len(given.axis)
        given = elements.checked(*shape, true_anomaly, mean_anomaly, count)
        centres, new = orbits.Centres.of(self.state, members[:count]), {"mass": 0, **properties}
        require_memory((count + len(self.mass)) * BYTES_FOR_A_BODY, f"{count:,} more bodies")
        bodies = checked_arrays(as_stored(DEFAULTS | new | {"position": np.zeros((count, 3))}))[0]
        x, v = elements.motion_of(given, orbits.attraction(self.state, bodies, centres), self.dim)
        x, v = x + centres.position[:, : self.dim], v + centres.velocity[:, : self.dim]
        return self.add(x, v, **new)

    def within(self, center: ArrayLike, radius: float) -> Integers:
        """The indices of the bodies in a circle or sphere."""
        distance = np.linalg.norm(self.position - self._vector(center, "center"), axis=1)
        return np.flatnonzero(distance <= per_particle(radius, "radius", (), least=0))

    def between(self, corner: ArrayLike, opposite: ArrayLike) -> Integers:
        """The indices of the bodies in a box."""
        low, high = np.sort([self._vector(corner, "corner"), self._vector(opposite, "opposite")], 0)
        return np.flatnonzero(((low <= self.position) & (self.position <= high)).all(axis=1))

    def totals(self, which: Which) -> dict[str, Any]:
        """Sums over those bodies, and the place and velocity of their centre of mass."""
        rows = np.unique(self.rows(which))
        m, x, v = self.inertia[rows], self.position[rows], self.velocity[rows]
        share = m / m.sum() if m.sum() else np.full(len(rows), 1 / max(len(rows), 1))
        sums = {
            k: float(getattr(self, k)[rows].sum()) for k in ("mass", "charge", "nuclear_charge")
        }
        return {
            "bodies": len(rows),
            **sums,
            "kinetic": float((m[:, None] * v * v).sum()) / 2,
            "momentum": (m[:, None] * v).sum(axis=0),
            "center": (share[:, None] * x).sum(axis=0),
            "velocity": (share[:, None] * v).sum(axis=0),
        }

    def sweep_up(self, beyond: float | None = None) -> int:
        """Remove the bodies that have escaped, and return how many.

        They are leaving too fast to return, and are `beyond` this distance from the middle: by
        default, five times as far as most.
        """
        distance = None if beyond is None else float(per_particle(beyond, "beyond", (), least=0))
        escaped = orbits.escaped(self.state, distance)
        if len(escaped):
            self.remove(escaped)
        return len(escaped)

    def set_dim(self, dim: int) -> None:
        """Switch to 3D, or to 2D, which drops every component that leaves the plane."""
        if dim not in (2, 3):
            raise InputError(f"dim must be 2 or 3; got {dim!r}.")
        if dim != self.dim:
            p, state = self.parameters, self.state
            if dim == 2:
                forces = {
                    name: each | ({"force": each["force"][:2]} if "force" in each else {})
                    for name, each in p.forces.items()
                }
                p = p.changed({"g": p.g[:2], "E": p.E[:2], "B": p.B[2], "forces": forces})
            motion = {"position": state.position[:, :dim], "velocity": state.velocity[:, :dim]}
            self._restart(p, checked_state(self._arrays() | motion, p))
            kept = self.view.model_dump(exclude_unset=True, exclude={"flat", "tilt", "turn"})
            self.view = type(self.view)(**kept)

    def start_clock(self, time: float, steps: int = 0) -> None:
        """Count the present as this time, and this many steps."""
        state = replace(self.state, time=span(time, "time"), steps=steps, history=None)
        self._commit(self.parameters, state)

    def _arrays(self) -> Arrays:
        motion = {"position": self.position, "velocity": self.velocity}
        return motion | self.state.bodies.arrays()

    def _append(self, new: Arrays) -> Integers:
        old, count = self._arrays(), len(new["mass"])
        new = new | {"ids": self._ledger.next_id + np.arange(count)}
        self._replace({name: np.concatenate([old[name], new[name]]) for name in old})
        return len(old["mass"]) + np.arange(count)

    @property
    def _ledger(self) -> Ledger:
        return self.state.ledger or Ledger.of(self.state.bodies)

    def _replace(self, values: Mapping[str, Any], ledger: Ledger | None = None) -> None:
        p = self.parameters
        if changes := typed.after_edit(p.forces, p.springs, p.rods, self.state.bodies, values):
            p = p.changed(changes)
        before = self.copy()
        self._restart(p, checked_state(values, p), ledger, by_hand=True)
        self.view = self.view_after_edit(self.view, before)

    def by_id(self, formula: str) -> str:
        meaning = partial(references.id_of_an_index, self.state.bodies)
        if own := re.fullmatch(r"(\d+)\.([a-df-z_]\w*|eccentricity)", formula):  # such as "2.mass"
            return f"{meaning(float(own[1])):.0f}.{own[2]}"
        return references.rewritten(formula, meaning, self.functions)

    def view_after_edit(self, view: View, before: Self) -> View:
        meaning = partial(references.after_edit, before.state.bodies, self.state.bodies)
        return self.view_with(view, meaning)

    def view_with(self, view: View, meaning: references.Meaning) -> View:
        """With each body that it speaks of given another way. A `LookupError` drops a formula."""
        if not ((lesson := view.lesson) or view.event or view.measure or view.section or view.map):
            return view
        numbers = {*self.parameters.numbers(), *view.measure}
        numbers |= {*lesson.knobs, *lesson.unknowns} if lesson else set()
        numbers |= {*(self.setup.numbers() if self.setup else ())}

        def change(text: str) -> str:
            with suppress(LookupError):
                return references.rewritten(text, meaning, self.functions, numbers)
            return ""

        return references.in_a_view(view, meaning, change)

    def _restart(
        self,
        parameters: NBodyParameters,
        fresh: State,
        ledger: Ledger | None = None,
        by_hand: bool = False,
    ) -> None:
        old, ledger = self.state, ledger or self._ledger
        velocity = ledger.released(fresh.bodies, fresh.velocity, fresh.system.dim)
        state = replace(
            fresh,
            motion=Motion(fresh.position, admitted(fresh, velocity, old.time)),
            time=old.time,
            steps=old.steps,
            collisions=old.collisions,
            dissipated=old.dissipated,
            ledger=ledger.after_edit(old.bodies, old.velocity, fresh.bodies),
        )
        self._commit(parameters, beside_walls(state), by_hand or fresh.system.dim != old.system.dim)

    def _array(self, name: str) -> NDArray[Any]:
        if name in ("position", "velocity"):
            motion = self.state.wrapped if name == "position" else self.state.velocity
            return motion[:, : self.dim]
        return getattr(self.state.bodies, "signed_inertia" if name == "inertia" else name)

    def _assign(self, name: str, value: ArrayLike) -> None:
        if name == "position":
            value = per_particle(value, name, self.position.shape)
        self._replace(self._arrays() | as_stored({name: value}))
