"""Asteroids: the public face of the asteroid field."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jostle.core.attributes import ArrayAttribute
from jostle.core.errors import InputError
from jostle.core.quantities import Measurement, StateArray
from jostle.core.simulation import Columns, Simulation
from jostle.core.storage import Arrays, Keys
from jostle.core.validation import Floats, per_particle, require_memory, stored
from jostle.sims.asteroids import dynamics
from jostle.sims.asteroids.dynamics import State
from jostle.sims.asteroids.parameters import AsteroidsParameters

_KEYS = Keys("start since traits generation time hits strikes hits_before thin_until")
_BYTES_FOR_A_ROCK = 500
_STEERING = 0.3  # of the speed, sideways


class Asteroids(Simulation[AsteroidsParameters, State]):
    """An endless field of rocks, seen from a ship's bow.

    A rock at (x, y, z), with z from 0 (far) to 1 (at the ship), shows on a screen from 0 to 1 at

        X = 0.5 + x / (1 − z)    Y = 0.5 + y / (1 − z)
        size = rock_size (1 / (1 − z) − 1 / (1 + z))

    The keyword `parameters` are those of `AsteroidsParameters`.
    """

    kind = "asteroids"
    parameters_model = AsteroidsParameters
    arrays = {"position": StateArray(("rock", "axis"), "{length}")}

    measurements = {
        "rocks": Measurement("Rocks"),
        "replaced": Measurement("Rocks replaced"),
        "hits": Measurement("Hits on the ship"),
        "covered": Measurement("Covered share of the sky"),
    }

    __slots__ = ()
    position = ArrayAttribute()

    def __init__(self, n: int = 300, **parameters: Any) -> None:
        chosen = _fitting(AsteroidsParameters.of({"n": n, **parameters}))
        super().__init__(chosen, dynamics.scattered(chosen, None))

    @property
    def velocity(self) -> Floats:
        """Relative to the ship."""
        return self.state.velocity * np.array([1.0, 1, -1])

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
            self._commit(changed, dynamics.scattered(changed, self.state))

    def steer(self, right: float, up: float) -> None:
        """Move sideways from now on. Each is from -1 to 1."""
        reach = _STEERING * self.parameters.speed
        self.set(steer_x=reach * right, steer_y=reach * up)

    def _array(self, name: str) -> NDArray[Any]:
        return self.state.position * [1, 1, -1] + [0, 0, 1]

    def _assign(self, name: str, value: ArrayLike) -> None:
        state, p = self.state, self.parameters
        start = per_particle(value, name, state.start.shape) * [1, 1, -1] + [0, 0, 1]
        if not ((start[:, 2] > 0) & (start[:, 2] <= p.depth)).all():
            raise InputError(f"Each z must be from {1 - p.depth:g} to just below 1.")
        self._commit(p, dynamics.launched(p, start, state.traits, state.generation, state))

    def measure(self) -> dict[str, float]:
        from jostle.sims.asteroids import analysis

        state = self.state
        counts = {"rocks": len(state.start), "replaced": state.generation.sum(), "hits": state.hits}
        return {name: float(count) for name, count in counts.items()} | {
            "covered": analysis.covered(state)
        }

    def table(self) -> Columns:
        names = ("x", "y", "z", "vx", "vy", "vz", "screen_x", "screen_y", "size")
        return dict(
            zip(names, np.hstack([self.position, self.velocity, self.project()]).T, strict=True)
        )

    @property
    def _steps_by_dt(self) -> bool:
        return False

    @property
    def _watch_interval(self) -> float:
        return 0.02 / (self.parameters.speed or self.parameters.drift or 0.02)

    def _forward(self, state: State, limit: float, most: int) -> State | None:
        return dynamics.forward(state, limit)

    def _side_step(self, state: State, time: float) -> State:
        return state

    def _pack(self, state: State) -> Arrays:
        # A rock that never leaves is stored as leaving at -1.
        until = np.where(np.isinf(state.until), -1, state.until)
        return _KEYS.pack(state) | {"position": self.position, "until": until}

    @classmethod
    def _unpack(cls, parameters: AsteroidsParameters, arrays: Arrays) -> State:
        count = _fitting(parameters).count
        start, traits = (stored(arrays, name, count, 3) for name in ("start", "traits"))
        since, until, generation, strikes = (
            stored(arrays, name, count) for name in ("since", "until", "generation", "strikes")
        )
        whole = generation.astype(np.int64), strikes.astype(np.int64)
        clock = stored(arrays, "time", least=0), int(stored(arrays, "hits"))
        # 0.1.0 noted neither.
        noted = {k: stored(arrays, k) for k in ("hits_before", "thin_until") if k in arrays}
        until = np.where(until < 0, np.inf, until)
        return State(parameters, start, since, until, traits, *whole, *clock, **noted)


def _fitting(parameters: AsteroidsParameters) -> AsteroidsParameters:
    require_memory(parameters.count * _BYTES_FOR_A_ROCK, f"{parameters.count:,} rocks")
    return parameters
