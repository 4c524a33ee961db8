"""Heat: the public face of the heat equation."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jostle.core.errors import InputError, SimulationError
from jostle.core.quantities import Column, Conserved, Measurement, StateArray
from jostle.core.simulation import ArrayAttribute, Columns, Simulation
from jostle.core.storage import Arrays, Keys
from jostle.core.validation import Floats, numeric, read_only, stored
from jostle.sims.heat import setup, theory
from jostle.sims.heat.engine import spectral
from jostle.sims.heat.parameters import SIDES, HeatParameters, tabulated
from jostle.sims.heat.state import HISTORY_BINS, Medium, State, downsampled, rebinned

Field = ArrayLike | Callable[..., float]

_MATERIAL = Keys("conductivity capacity source")
_CLOCK = Keys("time began earlier entered dt steps count")


class Heat(Simulation[HeatParameters, State]):
    """C ∂u/∂t = ∇·(k ∇u) + S in a rod or a plate, with k = diffusivity × `conductivity`.

    `initial`, `conductivity`, `capacity` (C) and `source` (S) are each a number, an array over
    the cells, or a function of x. A 2D `initial`, or a count of `rows`, makes a plate of square
    cells, whose functions take x and y. The keyword `parameters` are those of `HeatParameters`.
    """

    kind = "heat"
    parameters_model = HeatParameters
    columns = {
        "x": Column("length", required=True),
        "temperature": Column("number", ("temp",), required=True),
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
        shape = () if callable(initial) else numeric(initial, "initial").shape
        if (
            len(shape) > 2
            or 0 in shape
            or not (rows is None or (isinstance(rows, Integral) and rows > 0))
        ):
            raise InputError(
                "initial must be a number, a function, or a 1D or 2D array; rows, a count."
            )
        p = _changed(HeatParameters.of({"cells": shape[0]} if shape else {}), parameters, 0.0)
        shape = (p.cells, *((int(rows),) if rows else shape[1:]))
        setup.check_size(shape)
        given = {
            "initial": initial,
            "conductivity": conductivity,
            "capacity": capacity,
            "source": source,
        }
        u, k, c, s = (setup.field(v, name, shape, p.length / p.cells) for name, v in given.items())
        super().__init__(p, _begun(Medium(p, k, c, s, len(shape) == 2), u, None))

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

    def exact(self) -> Floats | None:
        """Fourier's series at `x`, for a rod of one material with steady ends and no sources."""
        setup.check_size((self.parameters.cells, 20))
        return theory.series(self.state, self.x)

    def set(self, **parameters: Any) -> None:
        """Change parameters from this moment on. A change of `cells` keeps the heat."""
        p, medium, u = (
            _changed(self.parameters, parameters, self.time),
            self.state.medium,
            self.state.u,
        )
        if p == self.parameters:
            return
        k, c, s = medium.conductivity, medium.capacity, medium.source
        if p.cells != len(u):
            shape = p.cells, max(round(u.shape[1] * p.cells / len(u)), 1) if medium.plate else 1
            setup.check_size(shape)
            with np.errstate(divide="ignore"):
                # Layers in a row add their resistances.
                resistance, held, c, s = (
                    rebinned(rebinned(a, shape[0]), shape[1], 1) for a in (1 / k, c * u, c, s)
                )
                # A plate's height is a whole number of cells, so it may change a little.
                stretch = (u.shape[1] / len(u)) / (shape[1] / shape[0]) if medium.plate else 1.0
                k, u, c, s = 1 / resistance, held / c, c * stretch, s * stretch
        material = (np.ascontiguousarray(a) for a in (k, c, s))
        self._go_on(Medium(p, next(material), next(material), next(material), medium.plate), u)

    def _go_on(self, medium: Medium, u: Floats) -> None:
        self._commit(medium.parameters, _begun(medium, np.ascontiguousarray(u), self.state))

    def _array(self, name: str) -> NDArray[Any]:
        array: Floats = self.state.u if name == "temperature" else getattr(self.state.medium, name)
        return array if self.state.medium.plate else array[:, 0]

    def _assign(self, name: str, value: ArrayLike) -> None:
        medium, array = (
            self.state.medium,
            setup.field(value, name, self.temperature.shape, self.state.medium.cell),
        )
        if name == "temperature":
            self._go_on(medium, array)
        else:
            changes: dict[str, Any] = {name: array}
            self._go_on(replace(medium, **changes), self.state.u)

    def measure(self) -> dict[str, float]:
        state, u = self.state, self.state.u
        extremes = {"mean": float(u.mean()), "min": float(u.min()), "max": float(u.max())}
        return {"heat": state.heat, "supplied": state.supplied, **extremes}

    def conserved(self) -> Conserved:
        state = self.state
        scale = float((state.medium.capacity * abs(state.u)).sum()) * state.medium.cell_volume
        return Conserved(
            "Heat", "heat", state.heat - state.supplied, max(scale, abs(state.supplied))
        )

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
        given, length = setup.from_columns(table)
        material: dict[str, Any] = {name: given[name] for name in _MATERIAL if name in given}
        sim = cls(given["temperature"], length=length, **material)
        sim.set(**parameters)
        return sim

    def step(self, n: int = 1) -> None:
        if (
            self.parameters.dt is None
            and spectral.applies(self.state.medium)
            and isinstance(n, Integral)
        ):
            self.advance(int(n) * (self.state.medium.natural_time / 1000))
        else:
            super().step(n)

    @property
    def _steps_by_dt(self) -> bool:
        return self.parameters.method != "auto"

    def _forward(self, state: State, limit: float, most: int) -> State | None:
        from jostle.sims.heat import dynamics

        for side, end in self.parameters.tabulated_until.items():
            if end < limit < np.inf or (state.time >= end and limit > end):
                raise SimulationError(
                    f"The function for the {side} end was tabulated up to time {end:g}. "
                    "Set it again, with a longer horizon."
                )
        return dynamics.forward(state, limit, most)

    def _side_step(self, state: State, time: float) -> State:
        from jostle.sims.heat import dynamics

        return dynamics.side_step(state, time)

    def _pack(self, state: State) -> Arrays:
        row = slice(None) if state.medium.plate else 0
        arrays = {"temperature": state.u[:, row], "first": state.first, "history": state.history}
        arrays |= {name: array[:, row] for name, array in _MATERIAL.pack(state.medium).items()}
        return arrays | _CLOCK.pack(state)

    @classmethod
    def _unpack(cls, parameters: HeatParameters, arrays: Arrays) -> State:
        shape = (parameters.cells, *arrays["temperature"].shape[1:2])
        setup.check_size(shape)
        u, k, c, s = (
            setup.field(arrays[name], name, shape, 1) for name in ("temperature", *_MATERIAL)
        )
        first = stored(arrays, "first", *u.shape)
        history = stored(arrays, "history", -1, HISTORY_BINS + 1)
        if not len(history):
            raise InputError("history must have at least one row.")
        clock = _CLOCK.unpack(arrays, like=State)
        return State(Medium(parameters, k, c, s, len(shape) == 2), u, first, history, **clock)


def _changed(old: HeatParameters, changes: Mapping[str, Any], now: float) -> HeatParameters:
    """With each end that is given as a function tabulated from `now`."""
    functions = {side: changes[side] for side in SIDES if callable(changes.get(side))}
    horizon = old.changed({"horizon": changes.get("horizon", old.horizon)}).horizon
    tables = {
        side: tabulated(side, function, now, now + horizon) for side, function in functions.items()
    }
    new = old.changed({**changes, **tables})
    kept = {
        side: end
        for side, end in new.tabulated_until.items()
        if getattr(new, side, 0) == getattr(old, side, 1)
    }
    return new.model_copy(
        update={"tabulated_until": kept | dict.fromkeys(functions, now + horizon)}
    )


def _begun(medium: Medium, u: Floats, before: State | None) -> State:
    p = medium.parameters
    if not medium.plate and (p.bottom, p.top) != ("insulated", "insulated"):
        raise InputError(
            "A rod has no bottom or top. Give a 2D initial array, or rows, for a plate."
        )
    state = State(medium, u, u, np.empty((0, HISTORY_BINS + 1)))
    if before is not None:
        # Many edits at one instant, as in drawing, leave one row from before and one from after.
        past = spectral.past(before)
        rows = np.vstack([past[past[:, 0] < before.time * (1 - 1e-3)], past[-1]])
        rows = downsampled(rows, before.time) if before.time else rows[:0]
        state = State(
            medium, u, u, rows, before.time, before.time, before.supplied, steps=before.steps
        )
    return replace(state, history=np.vstack([state.history, state.snapshot()]))
