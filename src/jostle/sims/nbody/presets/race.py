"""One orbit under each of several integrators."""

import math
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

import numpy as np

from jostle.core import colors
from jostle.core.errors import SimulationError
from jostle.core.framing import View
from jostle.core.parameters import START, Slider, log
from jostle.core.validation import Floats
from jostle.sims.nbody.model import NBody
from jostle.sims.nbody.presets.shapes import intact, theory_lines
from jostle.sims.nbody.setup.arrangements import in_plane
from jostle.view.charts import TimeChart, Trace
from jostle.view.layers import Labels, Layer, Lines, Points
from jostle.view.premises import ALWAYS
from jostle.view.presets import Setup, preset

RIVALS = {
    "euler": "Euler, 50 × the steps",
    "leapfrog": "leapfrog",
    "rk4": "RK4",
    "hermite": "Hermite",
}
_EULERS_START = 50  # times as many steps, without which it is gone in one turn
_ORBITS = 60
_SAMPLES = 72  # in an orbit
_LEAST_ERROR = 1e-16


class RaceSetup(Setup):
    eccentricity: float = START(0.5, "Eccentricity", Slider(0, 0.8), ge=0, le=0.9)
    """Of the orbit. The longer it is, the harder its quick, close turn is to follow."""
    steps: int = START(50, "Steps in an orbit", log(20, 2000), ge=8, le=20_000)
    """For each of the rivals. Euler's method gets fifty times as many."""


def _orbit(eccentricity: float, **parameters: object) -> NBody:
    """From its far end, with a period of 2π."""
    speed = math.sqrt((1 - eccentricity) / (1 + eccentricity))
    sim = NBody([[0.0, 0], [-1 - eccentricity, 0]], [[0.0, 0], [0, -speed]], fixed=[True, False])
    sim.set(**parameters)
    return sim


def _times(eccentricity: float, lap: int) -> Floats:
    """Even in the eccentric anomaly, so that the close turn is drawn finely."""
    anomaly = 2 * np.pi * (lap + np.arange(_SAMPLES + 1) / _SAMPLES)
    return anomaly + eccentricity * np.sin(anomaly)


@lru_cache(8 * (_ORBITS + 1))
def _lap(method: str, setup: RaceSetup, lap: int) -> tuple[list[NBody], Floats]:
    """A rival at each of `_times`, and its positions."""
    e = setup.eccentricity
    dt = 2 * np.pi / setup.steps / (_EULERS_START if method == "euler" else 1)
    sims = [_lap(method, setup, lap - 1)[0][-1] if lap else _orbit(e, integrator=method, dt=dt)]
    for time in _times(e, lap)[1:].tolist():
        sims.append(sims[-1].copy())
        with suppress(SimulationError):
            sims[-1].advance_to(time)
    return sims[:: _SAMPLES // 4], np.array([sim.state.position[1] for sim in sims])


def rival(method: str, setup: RaceSetup, time: float) -> NBody:
    sims = _lap(method, setup, int(time / (2 * np.pi)))[0]
    sim = max(sims, key=lambda sim: sim.time * (sim.time <= time)).copy()
    with suppress(SimulationError):
        sim.advance_to(max(time, sim.time))
    return sim


def _overlay(sim: NBody) -> list[Layer]:
    e, lap = sim.setup.eccentricity, int(sim.time / (2 * np.pi))
    turn = np.linspace(0, 2 * np.pi, 241)
    ellipse = theory_lines(
        in_plane(np.cos(turn) - e + 1j * np.sqrt(1 - e * e) * np.sin(turn))[None]
    )
    layers: list[Layer] = [replace(ellipse, width=7.0)]  # so that it shows from under the trails
    past = np.searchsorted(_times(e, lap), sim.time, "right")
    x = np.array([rival(method, sim.setup, sim.time).state.position[1] for method in RIVALS])
    for method, now, color in zip(RIVALS, x, colors.PALETTE, strict=False):
        laps = [_lap(method, sim.setup, k)[1] for k in range(max(lap - 3, 0), lap + 1)]
        path = np.vstack([*laps[:-1], laps[-1][:past], now])
        layers.append(Lines(path[None], color[None], "trail", 2.0, 0.9))
    dots = Points(x, colors.PALETTE[: len(x)], np.zeros(len(x)), np.full(len(x), 6.0))
    # Those that are still beside the true planet would only write over each other.
    apart = np.linalg.norm(x - sim.state.position[1], axis=1) > 0.12
    return [*layers, dots, Labels(x[apart], np.array([*RIVALS.values()])[apart].tolist())]


def _digits(sim: NBody) -> dict[str, float]:
    def kept(run: NBody) -> float:
        energy = (run.velocity[1] ** 2).sum() / 2 - 1 / np.linalg.norm(run.position[1])
        return -math.log10(max(abs(2 * energy + 1), _LEAST_ERROR))

    values = {method: kept(rival(method, sim.setup, sim.time)) for method in RIVALS}
    return values | {"rounding": -math.log10(_LEAST_ERROR)}


@preset(
    "nbody/integrators",
    poster_time=26,
    overlay=_overlay,
    probes=_digits,
    applies=lambda sim: intact(2)(sim) and sim.time < 2 * np.pi * (_ORBITS + 1),
    premises={"How well the energy is kept": ALWAYS},
    charts=(
        TimeChart(
            "How well the energy is kept",
            "Correct digits",
            [
                *map(Trace, RIVALS, RIVALS.values()),
                Trace("rounding", "all there are", True),
            ],
            from_zero=True,
        ),
    ),
)
def experiment(setup: RaceSetup) -> NBody:
    r"""Integrators at a race
    Four methods follow one orbit, and each goes wrong in its own way.

    The white planet keeps to Kepler's dashed ellipse. Euler's method, even with fifty times the
    others' steps, gains energy and spirals out. Runge–Kutta is far better at each step, but
    loses a little on every turn. The leapfrog's ellipse turns, yet its energy comes back, for
    ever: it is symplectic. Hermite's method also uses how the force is changing.
    $ \text{error}\propto h^n,\quad n=1,\ 2,\ 4,\ 6
    - Double the steps. How many digits does each gain?
    - Give the white planet a long time step, and then Wisdom–Holman, which knows Kepler's answer.
    """
    sim = _orbit(setup.eccentricity)
    sim.edit([0, 1], color=[colors.YELLOW, [0.93, 0.94, 0.98]], drawn_radius=[0.09, 0.035])
    sim.view = View(
        center=(-setup.eccentricity / 2, 0, 0),
        radius=1.75,
        speed=4.0,
        pause_at=2 * np.pi * _ORBITS,
        display={"trails": False},
        featured=("steps", "eccentricity", "integrator", "dt"),
    )
    return sim
