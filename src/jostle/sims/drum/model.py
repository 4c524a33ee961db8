"""Drum: the public face of the drumhead."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jostle.core.attributes import ArrayAttribute
from jostle.core.errors import InputError, unknown
from jostle.core.quantities import Conserved, Measurement, StateArray
from jostle.core.simulation import Columns, Simulation
from jostle.core.storage import Arrays, Keys
from jostle.core.validation import Flags, Floats, per_particle, require_memory, span, stored
from jostle.sims.drum import dynamics, formulas
from jostle.sims.drum.analysis import outlines, sound
from jostle.sims.drum.engine import modes
from jostle.sims.drum.parameters import AXES, STARTS, DrumParameters
from jostle.sims.drum.state import Lattice, State

_BYTES_FOR_A_MASS = 600
_LARGEST = 1e100
_CLOCK = Keys("known_at time began phase steps count")


class Drum(Simulation[DrumParameters, State]):
    """An n × n lattice of unit masses, each tied to its four neighbours or to the wall.

    With k the stiffness, T the tension, γ the damping, and D the second differences,

        x'' = −γ x' + k [(1 − T) D_x x + T D_y x]
        y'' = −γ y' + k [T D_x y + (1 − T) D_y y]
        z'' = −γ z' + k T [D_x z + D_y z]

    `outline` is "square", "round", "string" (one row), or an (n, n) array that is True for the
    free masses. The keyword `parameters` are those of `DrumParameters`.
    """

    kind = "drum"
    parameters_model = DrumParameters
    arrays = {
        "displacement": StateArray(("along_x", "along_y", "axis"), "{length}"),
        "velocity": StateArray(("along_x", "along_y", "axis"), "{length}/{time}"),
    }

    measurements = {
        "kinetic": Measurement("Kinetic energy", "{energy}"),
        "potential": Measurement("Potential energy", "{energy}"),
        "energy": Measurement("Total energy", "{energy}"),
    }

    __slots__ = ()
    displacement = ArrayAttribute()
    velocity = ArrayAttribute()
    outline = ArrayAttribute()

    def __init__(self, n: int, *, outline: str | ArrayLike = "square", **parameters: Any) -> None:
        if not isinstance(n, Integral) or n < 1:
            raise InputError(f"n must be a whole number from 1; got {n!r}.")
        string = isinstance(outline, str) and outline == "string"
        chosen = DrumParameters.of(parameters)
        shape = int(n), 1 if string else int(n)
        require_memory(
            shape[0] * shape[1] * _BYTES_FOR_A_MASS, f"{shape[0]:,} × {shape[1]:,} masses"
        )
        lattice = Lattice(chosen, _checked_outline("square" if string else outline, shape), string)
        super().__init__(chosen, State(lattice, np.zeros((2, 3, *shape))).prepared())
        if typed := [name for name in STARTS if getattr(chosen, name)]:
            self._start_from(chosen, typed)

    def set(self, **parameters: Any) -> None:
        changed = self.parameters.changed(parameters)
        if changed != (old := self.parameters):
            # In mid-run, a start's formula acts only if it is itself new.
            new = [k for k in STARTS if getattr(changed, k) != getattr(old, k)]
            if not self.time:
                new = [
                    k
                    for k in STARTS
                    if changed.meaning(getattr(changed, k)) != old.meaning(getattr(old, k))
                ]
            anew = any(getattr(changed, k) not in (None, getattr(old, k)) for k in STARTS)
            typed = [name for name in (STARTS if anew else new) if getattr(changed, name)]
            self._start_from(changed, typed, anew)

    def _start_from(self, parameters: DrumParameters, typed: list[str], anew: bool = False) -> None:
        """If it starts `anew`, what isn't `typed` is 0."""
        lattice = replace(self.state.lattice, parameters=parameters)
        motion = self.state.motion * (not anew)
        for name in typed:
            motion[STARTS.index(name)] = formulas.field(lattice, name)
        self._go_on(motion, lattice)

    @property
    def functions(self) -> Mapping[str, Callable[..., float]]:
        return formulas.FUNCTIONS

    @property
    def _watch_interval(self) -> float | None:
        p, quickest = self.parameters, (4 * self.state.lattice.springs.sum(axis=1).max()) ** 0.5
        return None if self._steps_by_dt else 1 / max(quickest, p.drive_frequency * bool(p.drive))

    def frequency(self, p: int, q: int = 1, axis: str = "z") -> float:
        """The angular frequency, without damping, of mode (p, q) of a square drum or a string."""
        return float(np.sqrt(self.state.lattice.squared_frequencies[_axis(axis)][self._mode(p, q)]))

    def lowest_modes(self, count: int = 10, axis: str = "z") -> tuple[Floats, Floats]:
        """The angular frequencies and the shapes of the lowest modes, for any outline."""
        if not isinstance(count, Integral) or count < 1:
            raise InputError(f"count must be a whole number from 1; got {count!r}.")
        require_memory(60 * min(count, self.outline.size) * self.outline.size, f"{count:,} modes")
        squares, shapes = outlines.lowest_modes(self.state.lattice, _axis(axis), int(count))
        return np.sqrt(squares), shapes.copy()

    def excite(
        self, p: int, q: int = 1, axis: str = "z", amplitude: float = 1, phase: float = 0
    ) -> None:
        """Add mode (p, q), moving as amplitude × cos(ωt + phase) from now.

        On another outline, `p` counts its modes from the lowest, and `amplitude` is the peak.
        """
        lattice, k = self.state.lattice, _axis(axis)
        size, angle = per_particle([amplitude, phase], "amplitude and phase", (2,))
        if lattice.whole:
            omega = self.frequency(p, q, axis)
            nx, ny = lattice.free.shape
            shape = modes.shapes_at((nx, ny), self._mode(p, q)) * np.sqrt((nx + 1) * (ny + 1)) / 2
        else:
            if q != 1 or not (isinstance(p, Integral) and 1 <= p <= lattice.free.sum()):
                raise InputError(
                    f"This outline's modes have one number, from 1 to {lattice.free.sum()}."
                )
            omegas, shapes = self.lowest_modes(max(p, sound.OUTLINE_MODES), axis)
            omega, shape = omegas[p - 1], shapes[p - 1] / shapes[p - 1].max()
        motion = self.state.motion
        motion[0, k] += size * np.cos(angle) * shape
        motion[1, k] -= size * omega * np.sin(angle) * shape
        self._go_on(motion)

    def strike(self, x: float, y: float = 0.5, *, speed: float = 1, width: float = 0.03) -> None:
        """Push the masses near a point downward. Lengths are shares of the drum's width."""
        *place, push = per_particle([x, y, speed], "x, y and speed", (3,))
        side, motion = len(self.outline) + 1, self.state.motion
        spread = max(side * span(width, "width", allow_zero=False), 0.4)
        motion[1, 2] -= push * self.state.lattice.bump(side * np.array(place), spread)
        self._go_on(motion)

    def sound(self, seconds: float = 2.5, pitch: float = 130) -> Floats:
        """The driven point's motion from now on, with the lowest mode at `pitch` hertz."""
        require_memory(span(seconds, "seconds") * 3e7, f"{seconds:g} s of sound")
        return sound.samples(self.state, seconds, span(pitch, "pitch", allow_zero=False))

    def _mode(self, p: int, q: int) -> tuple[int, int]:
        nx, ny = self.outline.shape
        if not self.state.lattice.whole:
            raise InputError("Only a square drum or a string has modes (p, q). Use lowest_modes.")
        if not (
            isinstance(p, Integral) and isinstance(q, Integral) and 1 <= p <= nx and 1 <= q <= ny
        ):
            raise InputError(
                f"p must be from 1 to {nx}, and q from 1 to {ny}; got {p!r} and {q!r}."
            )
        return p - 1, q - 1

    def _go_on(self, motion: Floats, lattice: Lattice | None = None) -> None:
        if abs(motion).max() > _LARGEST:
            raise InputError(f"Displacements and velocities must stay below {_LARGEST:g} in size.")
        lattice = lattice or self.state.lattice
        # Its parameters no longer tell how it started, once a start's formula has been cleared.
        old, new = self.parameters, lattice.parameters
        cleared = any(getattr(old, name) and not getattr(new, name) for name in STARTS)
        self._commit(new, self.state.restarted(lattice, motion), by_hand=cleared)

    def _array(self, name: str) -> NDArray[Any]:
        if name == "outline":
            return self.state.lattice.free
        return np.moveaxis(getattr(self.state, name), 0, -1)

    def _assign(self, name: str, value: ArrayLike) -> None:
        lattice, motion = self.state.lattice, self.state.motion
        if name == "outline":
            lattice = replace(lattice, free=_checked_outline(value, lattice.free.shape))
        elif isinstance(value, str) or (
            isinstance(value, list | tuple) and str in map(type, value)
        ):
            return self._start_from(self.parameters.changed({name: value}), [name])
        else:
            shape = (*lattice.free.shape, 3)
            given = np.broadcast_to(value, shape) if np.shape(value) == (3,) else value
            if np.shape(given) == shape[1:]:
                raise InputError(f"{name} has shape {shape[1:]}; it must be {shape}.")
            motion[int(name == "velocity")] = np.moveaxis(per_particle(given, name, shape), -1, 0)
            if getattr(self.parameters, name):  # Its formula no longer holds.
                lattice = replace(lattice, parameters=self.parameters.changed({name: None}))
        return self._go_on(motion, lattice)

    def measure(self) -> dict[str, float]:
        kinetic, potential = self.state.energies
        return {"kinetic": kinetic, "potential": potential, "energy": kinetic + potential}

    def conserved(self) -> Conserved | None:
        energy, p = sum(self.state.energies), self.parameters
        return None if p.damping or p.drive else Conserved("Energy", "energy", energy, energy)

    def table(self) -> Columns:
        i, j = np.nonzero(self.outline)
        table: Columns = {"i": i + 1, "j": j + 1}
        for prefix, field in zip("dv", self.state.motion, strict=True):
            table |= {prefix + axis: part[i, j] for axis, part in zip(AXES, field, strict=True)}
        return table

    @property
    def _steps_by_dt(self) -> bool:
        return self.parameters.method != "exact"

    def _forward(self, state: State, limit: float, most: int) -> State | None:
        return dynamics.forward(state, limit, most)

    def _side_step(self, state: State, time: float) -> State:
        return dynamics.side_step(state, time)

    def _pack(self, state: State) -> Arrays:
        displacement, velocity = np.moveaxis(state.motion, 1, -1)
        arrays = {"displacement": displacement, "velocity": velocity, "outline": state.lattice.free}
        arrays |= {"string": np.array(state.lattice.string), "known": state.known}
        return arrays | _CLOCK.pack(state)

    @classmethod
    def _unpack(cls, parameters: DrumParameters, arrays: Arrays) -> State:
        shape = arrays["outline"].shape
        if len(shape) != 2:
            raise InputError(f"outline has shape {shape}; it must have two sides.")
        lattice = Lattice(
            parameters, _checked_outline(arrays["outline"], shape), bool(stored(arrays, "string"))
        )
        clock = _CLOCK.unpack(arrays, like=State)
        state = State(lattice, stored(arrays, "known", 2, 3, *shape), **clock).prepared()
        # Found again from the modes, these could round differently on another processor.
        for name in cls.arrays:
            vars(state)[name] = np.moveaxis(stored(arrays, name, *shape, 3), -1, 0).copy()
        return state


def _axis(name: str) -> int:
    if name not in AXES:
        raise unknown("axis", str(name), AXES)
    return "xyz".index(name)


def _checked_outline(outline: Any, shape: tuple[int, ...]) -> Flags:
    if isinstance(outline, str):
        if outline not in ("square", "round") or (outline == "round" and shape[0] != shape[1]):
            raise unknown("outline", outline, ("square", "round", "string"))
        return (
            outlines.round_outline(shape[0]) if outline == "round" else np.ones(shape, dtype=bool)
        )
    free = per_particle(outline, "outline", shape)
    if not (free.any() and np.isin(free, (0, 1)).all()):
        raise InputError("outline must be True or False for each mass, and True for at least one.")
    return free.astype(bool)
