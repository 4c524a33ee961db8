"""NBody: the public face of the n-body simulation."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jostle.core import colors
from jostle.core.charts import Conserved, Measurement, TimeChart, Trace
from jostle.core.controls import Control
from jostle.core.errors import InputError, unknown
from jostle.core.presets import Notes
from jostle.core.recording import Column, StateArray
from jostle.core.scene import Scene, Tracks, View, in_3d
from jostle.core.simulation import ArrayAttribute, Arrays, Columns, Simulation
from jostle.core.tools import Gesture, Tool
from jostle.core.units import UNITS, Units
from jostle.core.validation import (
    Floats,
    Integers,
    numeric,
    per_particle,
    read_only,
    require_memory,
)
from jostle.sims.nbody import scene as picture
from jostle.sims.nbody.bodies import Bodies
from jostle.sims.nbody.gpu.adapter import require_device
from jostle.sims.nbody.parameters import NBodyParameters
from jostle.sims.nbody.state import State

BYTES_FOR_A_BODY = 1500  # at the height of a step
_AXES = "xyz"
_FIELDS = ("gravity", "electric", "nuclear")
_MEASUREMENTS = {
    "kinetic": Measurement("Kinetic energy", "{energy}"),
    "potential": Measurement("Potential energy", "{energy}"),
    "energy": Measurement("Total energy", "{energy}"),
    "dissipated": Measurement("Energy given to the surroundings", "{energy}"),
    **{f"momentum_{k}": Measurement(f"Momentum {k}", "{mass}·{length}/{time}") for k in _AXES},
    **{
        f"angular_momentum_{k}": Measurement(f"Angular momentum {k}", "{mass}·{length}²/{time}")
        for k in _AXES
    },
    "angular_momentum": Measurement("Angular momentum", "{mass}·{length}²/{time}"),
    "collisions": Measurement("Collisions"),
    "bodies": Measurement("Bodies"),
}


class NBody(Simulation[NBodyParameters, State]):
    """Bodies under gravity, Coulomb's force and a short-range nuclear force, in 2D or 3D.

    With d = x_j − x_i, r = |d| and s = r / nuclear_range, body i feels from body j

        F = [G m_i m_j / r² − k_e q_i q_j / r² + k_n n_i n_j V(s)] d / r

    `position` is (N, 2) or (N, 3). For each other array, one body's value stands for all.
    A body of mass 0 is a tracer; `inertia` defaults to the mass. The keyword `parameters`
    are those of `NBodyParameters`: G, k_e, k_n, softening, restitution, dt, and so on.
    """

    kind = "nbody"
    shelf = 1
    notes = Notes(
        title="N-body",
        summary="Stars, planets, charges and nuclei, each pulled by all the others.",
        explanation=(
            "Every body feels gravity and the electric force from every other, and a nuclear "
            "force from those within its range. Bodies with a radius bounce or merge."
        ),
        equations=[
            r"\mathbf F_{ij}=\Big[\frac{G m_i m_j-k_e q_i q_j}{r^2}+k_n n_i n_j V(s)\Big]"
            r"\hat{\mathbf d}"
        ],
        tries=[
            "Click a body to follow it.",
            "Choose a long time step, and watch the energy drift.",
        ],
    )
    parameters_model = NBodyParameters
    display_model = picture.NBodyDisplay
    columns = {
        **{k: Column("length", (f"pos_{k}", f"position_{k}"), required=k != "z") for k in _AXES},
        **{
            f"v{k}": Column("speed", (f"vel_{k}", f"velocity_{k}", f"{k}_vel", f"{k}_velocity"))
            for k in _AXES
        },
        "mass": Column("mass", ("m",), least=0),
        "charge": Column("charge", ("q",)),
        "nuclear_charge": Column("number"),
        "radius": Column("length", least=0),
        "inertia": Column("mass", least=0),
        "fixed": Column("flag"),
        "name": Column("text"),
        "color": Column("color", ("colour",)),
    }
    charts = (
        TimeChart(
            "Energy",
            "Energy ({energy})",
            [
                Trace("kinetic", "kinetic"),
                Trace("potential", "potential"),
                Trace("energy", "total"),
                Trace("expected", "conserved", theory=True),
            ],
        ),
    )
    tools = (Tool("throw", "Throw", "Click to place a body, or drag to throw one."),)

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

    def __init__(
        self,
        position: ArrayLike,
        velocity: ArrayLike = 0,
        mass: ArrayLike = 1,
        charge: ArrayLike = 0,
        nuclear_charge: ArrayLike = 0,
        radius: ArrayLike = 0,
        fixed: ArrayLike = False,
        *,
        inertia: ArrayLike | None = None,
        name: ArrayLike = "",
        color: ArrayLike | None = None,
        **parameters: Any,
    ) -> None:
        chosen = NBodyParameters.of(parameters)
        values = {
            "position": position,
            "velocity": velocity,
            "mass": mass,
            "charge": charge,
            "nuclear_charge": nuclear_charge,
            "radius": radius,
            "fixed": fixed,
            "own_inertia": 0 if inertia is None else inertia,
            "name": name,
            "color": color,
        }
        require_device(chosen)
        super().__init__(chosen, _checked_state(values, chosen))

    def __repr__(self) -> str:
        return f"<NBody: {len(self.mass):,} bodies in {self.dim}D at time {self.time:g}>"

    @property
    def dim(self) -> int:
        return self.state.forces.dim

    @property
    def engine(self) -> str:
        forces = self.state.forces
        if forces.gpu:
            return f"GPU: {forces.gpu.adapter.name}"
        return "CPU, tree" if forces.long_range.by_tree else "CPU, direct"

    @property
    def ids(self) -> Integers:
        """Each body's index at the start, which it keeps when others merge away."""
        return read_only(self.state.forces.bodies.ids)

    @property
    def units(self) -> Units:
        return UNITS[self.parameters.units]

    @property
    def arrays(self) -> Mapping[str, StateArray]:
        return {
            "position": StateArray(("body", "axis"), "{length}"),
            "velocity": StateArray(("body", "axis"), "{length}/{time}"),
            "mass": StateArray(("body",), "{mass}"),
            "inertia": StateArray(("body",), "{mass}"),
            "charge": StateArray(("body",), "{charge}"),
            "nuclear_charge": StateArray(("body",)),
            "radius": StateArray(("body",), "{length}"),
        }

    @property
    def measurements(self) -> Mapping[str, Measurement]:
        return _MEASUREMENTS

    def set(self, **parameters: Any) -> None:
        from jostle.sims.nbody import dynamics

        changed, state = self.parameters.changed(parameters), self.state
        if changed != self.parameters:
            require_device(changed)
            motion = state.position, state.velocity
            fresh = dynamics.start(state.forces.bodies, changed, self.dim, *motion)
            self._commit(changed, _continuing(state, fresh))

    def add(self, position: ArrayLike, velocity: ArrayLike = 0, **properties: Any) -> None:
        """Add one body or several, with the properties that the constructor takes."""
        for name in properties:
            if not isinstance(getattr(NBody, name, None), ArrayAttribute):
                known = [
                    key for key, value in vars(NBody).items() if isinstance(value, ArrayAttribute)
                ]
                raise unknown("property", name, known)
        where = np.atleast_2d(numeric(position, "position"))
        if where.shape[1:] != (self.dim,):
            raise InputError(f"position has shape {where.shape}; it must be (M, {self.dim}).")
        old = self._arrays()
        new = NBody(where, velocity, **properties, G=0, k_e=0, k_n=0)._arrays()
        new["ids"] = new["ids"] + self.ids.max(initial=-1) + 1
        self._replace({name: np.concatenate([old[name], new[name]]) for name in old})

    def accelerations(self) -> Floats:
        """Each body's acceleration from all forces but contact, computed anew."""
        state = self.state
        return state.forces.accelerations(state.position, state.velocity, state.time)[:, : self.dim]

    def field(self, points: ArrayLike, kind: str = "gravity") -> Floats:
        """The force on a unit mass, charge or nuclear charge at each of the `points`."""
        if kind not in _FIELDS:
            raise unknown("kind of field", str(kind), _FIELDS)
        given = numeric(points, "points")
        if given.shape[-1:] != (self.dim,):
            raise InputError(f"points has shape {given.shape}; it must be (M, {self.dim}).")
        require_memory(100 * given.size, f"A field at {given.size // self.dim:,} points")
        rows = given.reshape(-1, self.dim)
        where = in_3d(per_particle(rows, "points", rows.shape))
        state = self.state
        values = state.forces.field(where, kind, state.position, state.time)
        return values[:, : self.dim].reshape(given.shape)

    def measure(self) -> dict[str, float]:
        state = self.state
        kinetic = state.forces.kinetic(state.velocity)
        weighty = self.inertia > 0
        momenta = (self.inertia[:, None] * state.velocity)[weighty]
        spin = np.cross(state.position[weighty], momenta).sum(axis=0)
        values = {
            "kinetic": kinetic,
            "potential": state.potential,
            "energy": kinetic + state.potential,
            "dissipated": state.lost,
            **{f"momentum_{k}": p for k, p in zip(_AXES[: self.dim], momenta.sum(0), strict=False)},
            **{f"angular_momentum_{_AXES[k]}": spin[k] for k in ((2,), (0, 1, 2))[self.dim - 2]},
            "angular_momentum": spin[2] if self.dim == 2 else np.linalg.norm(spin),
            "collisions": state.collisions,
            "bodies": len(state.position),
        }
        return {name: float(value) for name, value in values.items()}

    def conserved(self) -> Conserved:
        state = self.state
        kinetic = state.forces.kinetic(state.velocity)
        scale = max(kinetic, abs(state.potential), abs(state.lost))
        return Conserved("Energy", "energy", kinetic + state.potential + state.lost, scale)

    def controls(self) -> list[Control]:
        kept = {"g": slice(2), "E": slice(2), "B": slice(2, 3)} if self.dim == 2 else {}
        return [replace(c, parts=c.parts[kept.get(c.name, slice(3))]) for c in super().controls()]

    def display_controls(self, display: picture.NBodyDisplay) -> list[Control]:
        choices = picture.follow_choices(self.state, display)
        described = super().display_controls(display)
        return [replace(c, choices=choices) if c.name == "follow" else c for c in described]

    def scene(self, display: picture.NBodyDisplay, view: View) -> Scene:
        return picture.draw(self.state, display, view)

    def tracks(self, display: picture.NBodyDisplay, view: View) -> Tracks:
        return picture.tracks(self.state, display, view)

    def pick(self, point: int) -> dict[str, Any]:
        return {"follow": str(point)}

    def use(self, tool: str, gesture: Gesture, display: Any, view: View) -> None:
        """The body covers the dragged distance in a second of playback, and is a usual one."""
        position, velocity = picture.thrown(gesture.start, gesture.end, self.time, view)
        massive = self.mass > 0
        mass = np.median(self.mass[massive]) if massive.any() else 1.0
        radius = np.median(self.radius) if len(self.radius) else view.radius / 40
        self.add(position[: self.dim], velocity[: self.dim], mass=mass, radius=radius)

    def default_view(self) -> View:
        return picture.default_view(self.state)

    def table(self) -> Columns:
        bodies = self.state.forces.bodies
        axes = _AXES[: self.dim]
        table: Columns = dict(zip(axes, self.position.T, strict=True))
        table |= {f"v{k}": v for k, v in zip(axes, self.velocity.T, strict=True)}
        table["mass"] = bodies.mass
        for name in ("charge", "nuclear_charge", "radius", "fixed", "name"):
            if np.count_nonzero(getattr(bodies, name)):
                table[name] = getattr(bodies, name)
        if bodies.own_inertia.any():
            table["inertia"] = bodies.inertia
        if (bodies.color != colors.UNSET).any():
            table["color"] = bodies.color
        return table

    @classmethod
    def from_table(cls, table: Columns, in_si: bool, parameters: Mapping[str, Any]) -> Self:
        axes = _AXES if "z" in table or "vz" in table else _AXES[:2]
        zeros = np.zeros(len(table["x"]))
        own = {*axes, *(f"v{k}" for k in axes)}
        chosen = NBodyParameters.of({"units": "si" if in_si else "own"}).changed(parameters)
        return cls(
            np.stack([table.get(k, zeros) for k in axes], axis=1),
            np.stack([table.get(f"v{k}", zeros) for k in axes], axis=1),
            **{name: column for name, column in table.items() if name not in own},
            **dict(chosen),
        )

    def _arrays(self) -> Arrays:
        motion = {"position": self.position, "velocity": self.velocity}
        return motion | self.state.forces.bodies.arrays()

    def _replace(self, values: Mapping[str, Any]) -> None:
        fresh = _checked_state(values, self.parameters)
        self._commit(self.parameters, _continuing(self.state, fresh))

    def _array(self, name: str) -> NDArray[Any]:
        if name in ("position", "velocity"):
            motion: Floats = getattr(self.state, name)
            return motion[:, : self.dim]
        array: NDArray[Any] = getattr(self.state.forces.bodies, name)
        return array

    def _assign(self, name: str, value: ArrayLike) -> None:
        if name == "position":
            value = per_particle(value, name, self.position.shape)
        self._replace({**self._arrays(), "own_inertia" if name == "inertia" else name: value})

    def _forward(self, state: State, limit: float, most: int) -> State | None:
        from jostle.sims.nbody import dynamics

        return dynamics.forward(state, limit, most)

    def _side_step(self, state: State, time: float) -> State:
        from jostle.sims.nbody import dynamics

        return dynamics.side_step(state, time)

    def _pack(self, state: State) -> Arrays:
        return state.pack()

    @classmethod
    def _unpack(cls, parameters: NBodyParameters, arrays: Arrays) -> State:
        return _checked_state(arrays, parameters).resumed(arrays)


def _continuing(old: State, fresh: State) -> State:
    return replace(fresh, time=old.time, steps=old.steps, collisions=old.collisions, lost=old.lost)


def _checked_state(values: Mapping[str, Any], parameters: NBodyParameters) -> State:
    # Numba takes a moment to import, which listing the presets can do without.
    from jostle.sims.nbody import dynamics

    position = numeric(values["position"], "position")
    if position.ndim != 2 or position.shape[1] not in (2, 3):
        raise InputError(f"position has shape {position.shape}; it must be (N, 2) or (N, 3).")
    count, dim = position.shape
    require_memory(count * BYTES_FOR_A_BODY, f"{count:,} bodies")
    x = in_3d(per_particle(position, "position", position.shape))
    v = in_3d(per_particle(values["velocity"], "velocity", position.shape))
    bodies = Bodies.checked(count, {"ids": np.arange(count), **values})
    return dynamics.start(bodies, parameters, dim, x, v)
