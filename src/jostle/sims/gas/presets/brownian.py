"""A grain ten times the molecules' radius."""

import numpy as np

from jostle.core import colors
from jostle.core.framing import View
from jostle.core.parameters import START, Slider
from jostle.core.validation import Floats
from jostle.sims.gas.model import Gas
from jostle.sims.gas.presets.common import count
from jostle.view.charts import Plot, curve
from jostle.view.premises import moment
from jostle.view.presets import RandomSetup, preset


class GrainSetup(RandomSetup):
    count: int = count(2000)
    size: float = START(10.0, "Size of the grain", Slider(1, 15), ge=1)
    """Its radius over a molecule's. Both have the same density."""


def _wandering(sim: Gas) -> list[Plot]:
    state = sim.state
    path, tick, mass = state.averages.path, state.world.tick, sim.mass[np.argmax(sim.radius)]
    path = path - np.outer(
        tick * np.arange(len(path)), state.velocity[0] - state.thermal_velocity[0]
    )
    lags = np.unique(np.geomspace(1, max(len(path) // 8, 1), 16).astype(int))[: len(path) // 2]
    squares = np.array([((path[k:] - path[:-k]) ** 2).sum(axis=1).mean() for k in lags])
    # Langevin's curve is fixed by T and the mass, and by D, which is fitted to the longest lag.
    speed2, t = (state.temperature or 1) / mass, tick * np.geomspace(1, 256, 40)
    memories = tick * np.geomspace(0.1, 1000, 200)[:, None]

    def langevin(times: Floats) -> Floats:
        relaxed = times / memories + np.expm1(-(times / memories))
        return np.asarray(2 * sim.dim * speed2 * memories**2 * relaxed)

    best = np.argmin(abs(langevin(lags[-1:] * tick) - squares[-1])) if len(lags) else 100
    curves = [
        curve("grain", lags * tick, squares, "dots"),
        curve("Langevin, D fitted", t, langevin(t)[best], "theory"),
    ]
    return [Plot("The grain's wandering", "Lag ({time})", "⟨Δr²⟩ ({length}²)", curves, log=True)]


@preset(
    "gas/brownian",
    poster_time=1500,
    plots=_wandering,
    premises=moment(follows="temperature thermostat"),
)
def experiment(setup: GrainSetup) -> Gas:
    r"""Brownian motion
    A large grain staggers under the blows of molecules.

    The blows from all sides never quite cancel, so the grain has the same mean kinetic energy as
    any molecule. Over a short time it coasts, and its distance grows with the time. Over a long one
    it has forgotten its way, and the distance grows only as the square root. From such paths,
    Einstein and Perrin showed that molecules are real.
    $ \langle\Delta r^2\rangle=4D\big[t-\tau(1-e^{-t/\tau})\big]
    $ \tau=MD/T
    - Shrink the grain. A smaller one wanders further.
    - Click a molecule, to compare its path.
    """
    is_grain = np.arange(setup.count) == 0
    radius = np.where(is_grain, setup.size, 1) / 2
    gas = Gas.fill(
        setup.count, 0.2, radius=radius, aspect=1.2, boundary="periodic", seed=setup.seed
    )
    centred = (gas.position - gas.position[0] + gas.box / 2) % gas.box
    species = np.where(is_grain, "grain", "molecules")
    mass, rest = (2 * radius) ** 2, np.zeros_like(centred)
    sim = Gas(
        centred,
        rest,
        radius,
        gas.box,
        mass,
        0.7 * colors.BLUE,
        species,
        boundary="periodic",
        temperature=1,
        seed=setup.seed,
    )
    sim.view = View(
        speed=90,
        trail=2000,
        display={"tagged": 0},
        featured=("size", "temperature", "tagged", "color_by"),
    )
    return sim
