"""Heat: the public face of the heat equation."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jostle.core.attributes import ArrayAttribute
from jostle.core.errors import InputError, SimulationError
from jostle.core.quantities import Column, Conserved, Coordinate, Measurement, StateArray
from jostle.core.simulation import Columns, Simulation
from jostle.core.storage import Arrays, Keys
from jostle.core.validation import Floats, numeric, read_only, span, stored
from jostle.sims.heat import dynamics, probes, theory
from jostle.sims.heat.ends import Function
from jostle.sims.heat.medium import Medium
from jostle.sims.heat.parameters import FIELDS, SIDES, HeatParameters
from jostle.sims.heat.setup import fields
from jostle.sims.heat.state import HISTORY_BINS, Start, State, downsampled, history_row

Field = ArrayLike | Callable[..., float] | str

_MATERIAL = Keys("conductivity capacity source")
_CLOCK = Keys("time earlier entered steps count")
_EFFECT = Keys("effect next_dt peak")
_SAVED_CROSSINGS = 100, 1000  # of a function, by default: at least and at most


class Heat(Simulation[HeatParameters, State]):
    """C ∂u/∂t = ∇·(k ∇u) + S in a rod or a plate, with k = diffusivity × `conductivity`.

    `initial`, `conductivity`, `capacity` (C) and `source` (S) are each a number, an array over
    the cells, or a function or formula of x, which stands for its mean over each cell. A 2D
    `initial`, or a count of `rows`, makes a plate of square cells, whose functions take x and y.
    The keyword `parameters` are those of `HeatParameters`.
    """

    kind = "heat"
    parameters_model = HeatParameters
    columns = {
        "x": Column("length", required=True, fallbacks=("position", "distance")),
        "temperature": Column("number", ("temp",), required=True, fallbacks=("T", "T0")),
        "y": Column("length"),
        "conductivity": Column("number", least=0),
        "capacity": Column("number", least=0),
        "source": Column("number"),
    }

    measurements = {
        "heat": Measurement("Heat", "{energy}"),
        "supplied": Measurement("Heat from the ends and the sources", "{energy}"),
        "mean": Measurement("Mean temperature"),
        "min": Measurement("Lowest temperature"),
        "max": Measurement("Highest temperature"),
    }

    __slots__ = ()
    temperature = ArrayAttribute()
    conductivity = ArrayAttribute()
    capacity = ArrayAttribute()
    source = ArrayAttribute()

    def __init__(
        self,
        initial: Field,
        *,
        conductivity: Field = 1,
        capacity: Field = 1,
        source: Field = 0,
        rows: int | None = None,
        **parameters: Any,
    ) -> None:
        given = dict(zip(FIELDS, (initial, conductivity, capacity, source), strict=True))
        parameters |= {name: value for name, value in given.items() if isinstance(value, str)}
        shape = (
            ()
            if callable(initial) or "initial" in parameters
            else numeric(initial, "initial").shape
        )
        if (
            len(shape) > 2
            or 0 in shape
            or not (rows is None or (isinstance(rows, Integral) and rows > 0))
        ):
            raise InputError(
                "initial must be a number, a function, or a 1D or 2D array; rows, a count."
            )
        p = HeatParameters.of(({"cells": shape[0]} if shape else {}) | parameters)
        shape = (p.cells, *((int(rows),) if rows else shape[1:]))
        fields.check_size(shape)
        given |= {
            name: fields.typed(p, name, len(shape) == 2) for name in FIELDS if getattr(p, name)
        }
        u = fields.field(given["initial"], "initial", shape, p.length / p.cells, given["capacity"])
        super().__init__(p, _begun(fields.medium(p, shape, given), u, None))

    @property
    def x(self) -> Floats:
        """The cells' centres."""
        return read_only((np.arange(self.parameters.cells) + 0.5) * self.state.medium.cell)

    @property
    def y(self) -> Floats:
        return read_only((np.arange(self.state.u.shape[1]) + 0.5) * self.state.medium.cell)

    @property
    def flux(self) -> Floats:
        """The heat flux along a rod, at the faces of its cells from x = 0 to the length."""
        if self.state.medium.plate:
            raise InputError("flux is for a rod.")
        return self.state.flux

    @property
    def arrays(self) -> Mapping[str, StateArray]:
        return {"temperature": StateArray(("along_x", "along_y")[: self.temperature.ndim])}

    @property
    def coordinates(self) -> Mapping[str, Coordinate]:
        places = {"x": self.x, "y": self.y} if self.state.medium.plate else {"x": self.x}
        return {k: Coordinate(f"along_{k}", values, "{length}") for k, values in places.items()}

    def exact(self) -> Floats | None:
        """Fourier's series at `x`, for a rod of one material with steady ends and no sources."""
        fields.check_size((self.parameters.cells, 20))
        return theory.series(self.state, self.x)

    def set(self, **parameters: Any) -> None:
        """Change parameters from this moment on. A change of `cells` keeps the heat."""
        p, medium, u = _changed(self.parameters, parameters), self.state.medium, self.state.u
        if p == self.parameters:
            return
        if p.cells != len(u):
            shape = p.cells, max(round(u.shape[1] * p.cells / len(u)), 1) if medium.plate else 1
            fields.check_size(shape)
            medium, u = medium.regridded(shape, u)
        self._go_on(*self._by_formulas(replace(medium, parameters=p), u))

    def _by_formulas(self, medium: Medium, u: Floats, anew: str = "") -> tuple[Medium, Floats]:
        """With those that have changed. In mid-run, the start's acts only if it is itself new."""
        old, p = self.parameters, medium.parameters
        regridded = (p.cells, p.length) != (old.cells, old.length)
        for name in (*_MATERIAL, "initial"):
            text, before = getattr(p, name), getattr(old, name)
            retyped = text != before or name == anew
            changed = retyped or (text and (regridded or p.meaning(text) != old.meaning(text)))
            if changed and name != "initial":
                value = fields.typed(p, name, medium.plate) if text else int(name != "source")
                medium = fields.with_material(medium, name, value)
            elif text and (retyped or (changed and not self.time)):
                capacity = p.capacity and fields.typed(p, "capacity", medium.plate)
                shape, start = u.shape[: 1 + medium.plate], fields.typed(p, name, medium.plate)
                u = fields.field(start, name, shape, medium.cell, capacity)
        return medium, u

    def parameters_for_a_table(self) -> HeatParameters:
        return self.parameters.changed({"initial": None})

    @property
    def functions(self) -> Mapping[str, Callable[..., float]]:
        return {"temperature": probes.temperature, "flux": probes.flux}

    @property
    def _watch_interval(self) -> float | None:
        """Heat blurs all that is quick, unless an end or a source keeps stirring it."""
        state, p = self.state, self.parameters
        if self._steps_by_dt or p.timed_source:
            return None
        natural, elapsed = state.medium.natural_time, state.time - state.began
        interval = max(natural / p.cells**2, elapsed / (100 if state.medium.varying else 6))
        for _, end in state.medium.varying:
            interval = (
                end.smooth_for(state.time, interval) if isinstance(end, Function) else interval
            )
        return min(interval, p.period / 8) if p.swing else interval

    def start_clock(self, time: float) -> None:
        """Count the present as this time, which an end's swing, rows or function go by."""
        fresh = _begun(self.state.medium, self.state.u, None, span(time, "time"))
        self._commit(self.parameters, fresh)

    def storable(self) -> Self:
        """With each end's function replaced by a table of it, from now on."""
        state, p, sim = self.state, self.parameters, self.copy()
        least, most = (state.medium.natural_time * count for count in _SAVED_CROSSINGS)
        ahead = p.horizon or min(max(10, least), most)
        tables = {
            SIDES[side]: end.rows(state.time, ahead)
            for side, end in state.medium.varying
            if isinstance(end, Function) and callable(getattr(p, SIDES[side]))
        }
        if tables:
            until = p.tabulated_until | {side: rows[-1, 0] for side, rows in tables.items()}
            sim.set(**tables, tabulated_until=until)
        return sim

    def _go_on(self, medium: Medium, u: Floats, by_hand: bool = False) -> None:
        before = self.state
        self._commit(medium.parameters, _begun(medium, np.ascontiguousarray(u), before), by_hand)
        before.start.release()

    def _array(self, name: str) -> NDArray[Any]:
        array: Floats = self.state.u if name == "temperature" else getattr(self.state.medium, name)
        if name == "source" and self.parameters.timed_source:
            array = self.state.start.timed_source.at(self.time)
        return array if self.state.medium.plate else array[:, 0]

    def _assign(self, name: str, value: ArrayLike) -> None:
        medium, u, key = self.state.medium, self.state.u, name.replace("temperature", "initial")
        p = self.parameters.changed({key: value if isinstance(value, str) else None})
        medium = replace(medium, parameters=p)
        if isinstance(value, str):
            medium, u = self._by_formulas(medium, u, anew=key)
        elif name == "temperature":
            u = fields.field(value, name, self.temperature.shape, medium.cell)
        else:
            medium = fields.with_material(medium, name, value)
        self._go_on(medium, u, by_hand=True)

    def measure(self) -> dict[str, float]:
        state, u = self.state, self.state.u
        extremes = {"mean": float(u.mean()), "min": float(u.min()), "max": float(u.max())}
        return {"heat": state.heat, "supplied": state.supplied, **extremes}

    def conserved(self) -> Conserved:
        state = self.state
        scale = float((state.medium.capacity * abs(state.u)).sum()) * state.medium.cell_volume
        scale, stepped = max(scale, abs(state.supplied)), self.parameters.method != "auto"
        return Conserved("Heat", "heat", state.heat - state.supplied, scale, tested=stepped)

    def table(self) -> Columns:
        centres = (np.indices(self.temperature.shape) + 0.5) * self.state.medium.cell
        table: Columns = {axis: values.ravel() for axis, values in zip("xy", centres, strict=False)}
        table["temperature"] = self.temperature.ravel()
        for name, plain in zip(_MATERIAL, (1, 1, 0), strict=True):
            if (getattr(self, name) != plain).any():
                table[name] = getattr(self, name).ravel()
        return table

    @classmethod
    def from_table(cls, table: Columns, in_si: bool, parameters: Mapping[str, Any]) -> Self:
        given, length = fields.from_columns(table)
        material: dict[str, Any] = {name: given[name] for name in _MATERIAL if name in given}
        sim = cls(given["temperature"], length=length, **material)
        sim.set(**parameters)
        return sim

    def step(self, n: int = 1) -> None:
        if self.parameters.dt is None and not self._steps_by_dt and isinstance(n, Integral):
            self.advance(int(n) * (self.state.medium.natural_time / 1000))
        else:
            super().step(n)

    @property
    def _steps_by_dt(self) -> bool:
        return self.parameters.method != "auto"

    def _forward(self, state: State, limit: float, most: int) -> State | None:
        for side, end in self.parameters.tabulated_until.items():
            if end < limit < np.inf or (state.time >= end and limit > end):
                raise SimulationError(
                    f"The file held the function for the {side} end only up to time {end:g}. "
                    "Set it again, or save it with a longer horizon."
                )
        return dynamics.forward(state, limit, most)

    def _side_step(self, state: State, time: float) -> State:
        return dynamics.side_step(state, time)

    def _pack(self, state: State) -> Arrays:
        row = slice(None) if state.medium.plate else 0
        arrays = {"temperature": state.u[:, row], "first": state.start.u, "history": state.history}
        arrays |= {name: array[:, row] for name, array in _MATERIAL.pack(state.medium).items()}
        arrays |= {} if state.effect is None else _EFFECT.pack(state)
        return arrays | Keys("halves began").pack(state.medium) | _CLOCK.pack(state)

    @classmethod
    def _unpack(cls, parameters: HeatParameters, arrays: Arrays) -> State:
        shape = (parameters.cells, *arrays["temperature"].shape[1:2])
        fields.check_size(shape)
        u, k, c, s = (
            fields.field(arrays[name], name, shape, 1) for name in ("temperature", *_MATERIAL)
        )
        first = stored(arrays, "first", *u.shape)
        history = stored(arrays, "history", -1, HISTORY_BINS + 1)
        if not len(history):
            raise InputError("history must have at least one row.")
        clock = _CLOCK.unpack(arrays, like=State)
        halves = (
            stored(arrays, "halves", len(shape), 2, *u.shape, least=0)
            if "halves" in arrays
            else None
        )
        began = stored(arrays, "began", least=0)
        if began > clock["time"]:
            raise InputError("Its array 'began' doesn't fit the rest.")
        medium = Medium(parameters, k, c, s, len(shape) == 2, halves, began)
        if "effect" in arrays:
            clock |= _EFFECT.unpack(arrays, like=State(Start(medium, first), u, history, effect=u))
        return State(Start(medium, first), u, history, **clock)


def _changed(old: HeatParameters, changes: Mapping[str, Any]) -> HeatParameters:
    """An end that is set anew no longer runs out."""
    new = old.changed(changes)
    if "tabulated_until" in changes:
        return new
    kept = {
        side: end
        for side, end in new.tabulated_until.items()
        if getattr(new, side, 0) == getattr(old, side, 1)
    }
    return new.model_copy(update={"tabulated_until": kept})


def _begun(medium: Medium, u: Floats, before: State | None, time: float = 0.0) -> State:
    p = medium.parameters
    if not medium.plate and (p.bottom, p.top) != ("insulated", "insulated"):
        raise InputError(
            "A rod has no bottom or top. Give a 2D initial array, or rows, for a plate."
        )
    time, rows = before.time if before else time, np.empty((0, HISTORY_BINS + 1))
    start = Start(replace(medium, began=time), u)
    start.medium.ends(np.array([time]))  # A function that fails does so now.
    if p.timed_source:
        try:
            start.timed_source.at(time)
        except SimulationError as error:
            raise InputError(str(error)) from None
    if before and time:
        # Many edits at one instant, as in drawing, leave one row from before and one from after.
        past = before.past()
        rows = downsampled(np.vstack([past[past[:, 0] < time * (1 - 1e-3)], past[-1]]), time)
    earlier, steps = (before.supplied, before.steps) if before else (0.0, 0)
    return State(start, u, np.vstack([rows, history_row(time, u)]), time, earlier, steps=steps)
