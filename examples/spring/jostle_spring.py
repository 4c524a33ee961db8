"""A mass on a spring, by the leapfrog: a whole simulation for jostle."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from jostle import extend as jx


class SpringParameters(jx.Parameters):
    k: float = jx.parameter(1.0, "Stiffness", "For a unit stretch.", slider=jx.Slider(0, 9), ge=0)
    dt: float = jx.parameter(0.01, "Time step", "Of the leapfrog.", unit="{time}", gt=0)


@dataclass(frozen=True)
class State:
    x: float
    v: float = 0.0
    time: float = 0.0
    steps: int = 0


KEYS = jx.Keys("x v time steps")


class Spring(jx.Simulation[SpringParameters, State]):
    kind = "spring"
    parameters_model = SpringParameters
    measurements = {"x": jx.Measurement("Stretch", "{length}"), "energy": jx.Measurement("Energy")}
    arrays = {"stretch": jx.StateArray((), "{length}")}
    stretch = jx.ArrayAttribute()
    __slots__ = ()

    def __init__(self, stretch: float = 1, **parameters: Any) -> None:
        x = float(jx.per_particle(stretch, "stretch", ()))
        super().__init__(SpringParameters.of(parameters), State(x))

    def measure(self) -> dict[str, float]:
        x, v = self.state.x, self.state.v
        return {"x": x, "energy": (v * v + self.parameters.k * x * x) / 2}

    def conserved(self) -> jx.Conserved:
        energy = self.measure()["energy"]
        return jx.Conserved("Energy", "energy", energy, scale=energy)

    def _forward(self, state: State, limit: float, most: int) -> State | None:
        if (time := state.time + self.parameters.dt) > limit:
            return None
        return replace(self._side_step(state, time), steps=state.steps + 1)

    def _side_step(self, state: State, time: float) -> State:
        h, k = time - state.time, self.parameters.k
        x = state.x + h * (state.v - h / 2 * k * state.x)
        return replace(state, x=x, v=state.v - h / 2 * k * (state.x + x), time=time)

    def _array(self, name: str) -> jx.Floats:
        return np.array(self.state.x)

    def _assign(self, name: str, value: Any) -> None:
        x = float(jx.per_particle(value, name, ()))
        self._commit(self.parameters, replace(self.state, x=x))

    def _pack(self, state: State) -> jx.Arrays:
        return KEYS.pack(state)

    @classmethod
    def _unpack(cls, parameters: SpringParameters, arrays: jx.Arrays) -> State:
        return State(**KEYS.unpack(arrays, like=State(0.0)))


class SpringDisplay(jx.Parameters):
    size: float = jx.parameter(0.1, "Size", "Of the ball.", slider=jx.Slider(0, 0.5), ge=0)


class SpringPresenter(jx.Presenter[Spring]):
    """Spring
    A mass on a spring.
    """

    display_model = SpringDisplay

    def default_view(self, sim: Spring) -> jx.View:
        return jx.View(radius=1.5, featured=("k", "dt", "size"))

    def scene(self, stage: jx.Stage[Spring]) -> jx.Scene:
        place, radius = np.array([[stage.sim.state.x, 0, 0]]), np.array([stage.display.size])
        return jx.Scene([jx.Points(place, jx.colors.PALETTE[:1], radius, np.ones(1))], [])


TRACES = [jx.Trace("x", "measured"), jx.Trace("exact", "cos ωt", theory=True)]


@jx.preset(
    "spring/swing",
    probes=lambda sim: {"exact": math.cos(math.sqrt(sim.parameters.k) * sim.time)},
    premises=jx.Premises(at_start="k"),
    charts=(jx.TimeChart("Stretch", "x", TRACES),),
)
def swing(setup: jx.Setup) -> Spring:
    r"""A swinging mass
    Stretched and let go, it keeps time.

    The spring pulls in proportion to its stretch, so every swing takes as long as the last.
    $ \ddot x=-kx
    - Make the spring four times as stiff, and reset.
    """
    return Spring()


CHECKS = jx.Checks()


@CHECKS.add("Stretch after half a period", "cos ωt", 1e-6)
def half_a_period() -> tuple[float, float]:
    spring = Spring(k=4)
    spring.advance(math.pi / 2)
    return -1, spring.measure()["x"]


PLUGIN = jx.Plugin(Spring, SpringPresenter, [swing], CHECKS)
