"""Asteroids: the public face of the asteroid field."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jostle.core import colors
from jostle.core.charts import Figure, Measurement, TimeChart, Trace
from jostle.core.errors import InputError
from jostle.core.parameters import Parameters, parameter
from jostle.core.presets import Notes
from jostle.core.recording import StateArray
from jostle.core.scene import Labels, Layer, Lines, Points, Rocks, Scene, View
from jostle.core.simulation import ArrayAttribute, Arrays, Columns, Simulation
from jostle.core.validation import Floats, per_particle, require_memory, stored
from jostle.sims.asteroids import field
from jostle.sims.asteroids.field import State
from jostle.sims.asteroids.parameters import AsteroidsParameters

_BYTES_FOR_A_ROCK = 500
_STEERING = 0.3  # of the speed, sideways
_MEASUREMENTS = {
    "rocks": Measurement("Rocks"),
    "replaced": Measurement("Rocks replaced"),
    "hits": Measurement("Hits on the ship"),
    "covered": Measurement("Covered share of the sky"),
}


class AsteroidsDisplay(Parameters):
    shining: bool = parameter(False, "Draw them as stars", "As in Olbers' paradox.", group="View")
    sight: bool = parameter(
        False, "Sight", "Mark the ship's course, and count its hits.", group="View"
    )


@cache
def _stars() -> Points:
    rng, count = np.random.default_rng(0), 2500
    x = rng.uniform(-2.6, 2.6, (count, 3)) * [1, 1, 0]
    x[: count // 2, 1] = 0.5 * x[: count // 2, 0] + rng.normal(0, 0.25, count // 2)  # a milky way
    tints = colors.from_hex("#ffe2b8", "#ffffff", "#a9c6ff")[rng.integers(3, size=count)]
    bright = rng.random(count) ** 4
    return Points(
        x, tints * (0.25 + 0.75 * bright[:, None]), np.zeros(count), 1.5 + 1.8 * bright, "glow"
    )


class Asteroids(Simulation[AsteroidsParameters, State]):
    """An endless field of rocks, seen from a ship's bow.

    A rock at (x, y, z), with z from 0 (far) to 1 (at the ship), shows on a screen from 0 to 1 at

        X = 0.5 + x / (1 − z)    Y = 0.5 + y / (1 − z)
        size = rock_size (1 / (1 − z) − 1 / (1 + z))

    The keyword `parameters` are those of `AsteroidsParameters`.
    """

    kind = "asteroids"
    shelf = 5
    notes = Notes(
        title="Asteroids",
        summary="Perspective, parallax and a dark sky, from the bow of a ship.",
        explanation=(
            "Every rock flies straight at a steady speed. Dividing by its distance is all that "
            "makes it creep, swell and then rush past."
        ),
        equations=[r"X=\frac12+\frac{x}{1-z}"],
        tries=["Steer with the arrow keys.", "Press F for the full screen."],
    )
    parameters_model = AsteroidsParameters
    display_model = AsteroidsDisplay
    steerable = True
    charts = (
        TimeChart(
            "Covered share of the sky",
            "Share",
            [Trace("covered", "measured"), Trace("covered_theory", "1 − e^(−τ)", True)],
            from_zero=True,
        ),
    )

    __slots__ = ()
    position = ArrayAttribute()

    def __init__(self, n: int = 300, **parameters: Any) -> None:
        chosen = _fitting(AsteroidsParameters.of({"n": n, **parameters}))
        super().__init__(chosen, field.scattered(chosen, None))

    @property
    def velocity(self) -> Floats:
        """Relative to the ship."""
        velocity: Floats = self.state.velocity * np.array([1.0, 1, -1])
        return velocity

    @property
    def arrays(self) -> Mapping[str, StateArray]:
        return {"position": StateArray(("rock", "axis"), "{length}")}

    @property
    def measurements(self) -> Mapping[str, Measurement]:
        return _MEASUREMENTS

    def project(self) -> Floats:
        """Each rock's screen X, screen Y and size, which is its diameter."""
        x, y, distance = self.state.position.T
        return np.stack(
            [0.5 + x / distance, 0.5 + y / distance, 2 * self.state.radius / distance], axis=1
        )

    def set(self, **parameters: Any) -> None:
        """Change parameters from this moment on. A new depth or seed scatters the field anew."""
        changed = _fitting(self.parameters.changed(parameters))
        if changed != self.parameters:
            self._commit(changed, field.scattered(changed, self.state))

    def steer(self, right: float, up: float) -> None:
        reach = _STEERING * self.parameters.speed
        self.set(steer_x=reach * right, steer_y=reach * up)

    def _array(self, name: str) -> NDArray[Any]:
        position: Floats = self.state.position * [1, 1, -1] + [0, 0, 1]
        return position

    def _assign(self, name: str, value: ArrayLike) -> None:
        state, p = self.state, self.parameters
        start = per_particle(value, name, state.start.shape) * [1, 1, -1] + [0, 0, 1]
        if not ((start[:, 2] > 0) & (start[:, 2] <= p.depth)).all():
            raise InputError(f"Each z must be from {1 - p.depth:g} to just below 1.")
        self._commit(p, field.launched(p, start, state.traits, state.generation, state))

    def measure(self) -> dict[str, float]:
        from jostle.sims.asteroids import sky

        state = self.state
        counts = {"rocks": len(state.start), "replaced": state.generation.sum(), "hits": state.hits}
        return {name: float(count) for name, count in counts.items()} | {
            "covered": sky.covered(state)
        }

    def probes(self, measured: dict[str, float]) -> dict[str, float]:
        from jostle.sims.asteroids import sky

        return {"covered_theory": sky.expected(self.parameters)}

    def figures(self) -> list[Figure]:
        return [Figure("Rocks", len(self.state.start)), Figure("Hits", self.state.hits)]

    def scene(self, display: AsteroidsDisplay, view: View) -> Scene:
        state = self.state
        layers: list[Layer] = [] if display.shining else [_stars()]
        layers.append(
            Rocks(state.position, state.velocity, state.radius, state.traits[:, 2], display.shining)
        )
        if display.sight:
            arms = np.array([[1, 0, 0], [0, 1, 0], [-1, 0, 0], [0, -1, 0]])[:, None] * [
                [0.025],
                [0.07],
            ]
            layers.append(Lines(arms, np.tile(colors.GREEN, (4, 1)), width=2, above=True))
            layers.append(Labels(np.array([[0, -0.08, 0]]), [f"Hits: {state.hits}"], "below"))
        return Scene(layers, [])

    def default_view(self) -> View:
        return View(locked=True, speed=1, featured=("n", "speed", "rock_size", "drift", "dt"))

    def table(self) -> Columns:
        names = ("x", "y", "z", "vx", "vy", "vz", "screen_x", "screen_y", "size")
        return dict(
            zip(names, np.hstack([self.position, self.velocity, self.project()]).T, strict=True)
        )

    @property
    def _steps_by_dt(self) -> bool:
        return False

    def _forward(self, state: State, limit: float, most: int) -> State | None:
        return field.forward(state, limit)

    def _side_step(self, state: State, time: float) -> State:
        return state

    def _pack(self, state: State) -> Arrays:
        arrays = {
            name: np.asarray(getattr(state, name))
            for name in ("start", "since", "traits", "generation", "time", "hits")
        }
        # A rock that never leaves is stored as leaving at -1.
        until = np.where(np.isinf(state.until), -1, state.until)
        return arrays | {"position": self.position, "until": until, "strikes": state.strikes}

    @classmethod
    def _unpack(cls, parameters: AsteroidsParameters, arrays: Arrays) -> State:
        count = _fitting(parameters).count
        start, traits = (stored(arrays, name, count, 3) for name in ("start", "traits"))
        since, until, generation, strikes = (
            stored(arrays, name, count) for name in ("since", "until", "generation", "strikes")
        )
        whole = generation.astype(np.int64), strikes.astype(np.int64)
        clock = stored(arrays, "time", least=0), int(stored(arrays, "hits"))
        return State(
            parameters, start, since, np.where(until < 0, np.inf, until), traits, *whole, *clock
        )


def _fitting(parameters: AsteroidsParameters) -> AsteroidsParameters:
    require_memory(parameters.count * _BYTES_FOR_A_ROCK, f"{parameters.count:,} rocks")
    return parameters
