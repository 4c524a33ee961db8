"""The three laws of transport: of matter, of heat and of momentum."""

from dataclasses import replace

import numpy as np

from jostle.core import colors
from jostle.core.framing import View
from jostle.sims.gas.model import Gas
from jostle.sims.gas.presets.common import count, packing, relabelled
from jostle.sims.gas.view import charts
from jostle.view.charts import TimeChart, Trace
from jostle.view.layers import Arrows, Layer
from jostle.view.premises import ALWAYS, OVERLAY, Premises, moment
from jostle.view.presets import RandomSetup, preset


class FickSetup(RandomSetup):
    count: int = count(8000)
    packing: float = packing(0.15)


def _crossed(sim: Gas) -> dict[str, float]:
    solved = np.array(charts.concentration(sim, 0).curves[1].y)
    half, volume = len(solved) // 2, sim.box.prod() / len(solved)
    slope = (solved[half] - solved[half - 1]) * len(solved) / sim.box[0]
    flux = 0.0 if sim.parameters.divider else -sim.state.best_diffusion * slope
    return {"solved_right": float(solved[half:].sum() * volume), "solved_flux": float(flux)}


@preset(
    "gas/fick",
    poster_time=350,
    plots=lambda sim: [charts.concentration(sim, 0)],
    probes=_crossed,
    premises={
        **dict.fromkeys(
            ("Concentration", "Blue on each side", "Flux through the middle"),
            moment(follows="divider temperature thermostat"),
        ),
        charts.SPREAD.title: Premises(follows="temperature thermostat", at_start="divider"),
        charts.MIXING.title: ALWAYS,
    },
    charts=(
        TimeChart(
            "Blue on each side",
            "Count",
            [
                Trace("left_blue", "left"),
                Trace("right_blue", "right"),
                Trace("solved_right", "diffusion equation", True),
            ],
        ),
        TimeChart(
            "Flux through the middle",
            "Flux (1/({length}·{time}))",
            [Trace("flux_blue", "measured"), Trace("solved_flux", "−D ∂c/∂x", True)],
        ),
        charts.SPREAD,
        charts.MIXING,
    ),
)
def fick(setup: FickSetup) -> Gas:
    r"""Fick's law
    The divider is lifted, and random walks even out two gases.

    No particle seeks the other side. But more blue ones stand left of any line than right of it, so
    more cross it rightward. The dashed curves solve the diffusion equation, with the D that the
    particles' own displacements give. Nothing in them is fitted to the profile.
    $ J=-D\,\frac{\partial c}{\partial x}
    $ \frac{\partial c}{\partial t}=D\,\frac{\partial^2c}{\partial x^2}
    - Lower the divider, and each side evens out alone. Reset, and lift it yourself.
    - Double the packing. Shorter flights make a smaller D.
    """
    gas = Gas.fill(setup.count, setup.packing, mass=1, aspect=1.22, seed=setup.seed, divider=True)
    order = np.argsort(gas.position[:, 0] > gas.box[0] / 2, kind="stable")
    gas.position = gas.position[order]
    species = np.where(gas.position[:, 0] < gas.box[0] / 2, "blue", "orange")
    sim = relabelled(gas, species, divider=False, temperature=1)
    sim.view = View(
        speed=60,
        display={"color_by": "species"},
        featured=("divider", "temperature", "packing"),
    )
    return sim


class ChannelSetup(RandomSetup):
    count: int = count(2400)
    packing: float = packing(0.25)


def _channel(setup: ChannelSetup, temperature: float) -> Gas:
    return Gas.fill(
        setup.count,
        setup.packing,
        temperature=temperature,
        mass=1,
        aspect=0.85,
        boundary="channel",
        seed=setup.seed,
    )


def _unless_dense(sim: Gas) -> str:
    fluid = replace(sim.state.fluid, temperature=1, mass=1)
    dense = np.sqrt(np.pi / 2) / fluid.collision_rate < 0.05 * sim.box[0]
    return "" if dense else "In so thin a gas, the jumps at the walls take over."


def _unless_conducting(sim: Gas) -> str:
    held = all(sim.parameters.wall_temperatures)
    return _unless_dense(sim) if held else "It is for two walls that each have a temperature."


_WALL_HEAT = "left_temperature right_temperature temperature"


@preset(
    "gas/fourier",
    poster_time=400,
    plots=lambda sim: [charts.temperature_profile(sim)],
    premises={"Temperature": moment(follows=_WALL_HEAT, unless=_unless_conducting)},
    charts=(TimeChart("Heat flux", "Flux", [Trace("heat_flux", "measured")], from_zero=True),),
)
def fourier(setup: ChannelSetup) -> Gas:
    r"""Fourier's law
    Heat flows from a hot wall to a cold one, collision by collision.

    Each wall sends particles back with the speeds of its own temperature, and counts the energy
    that this costs. Once the flow is steady, that heat flux over the slope of the temperature is
    the conductivity. The profile bends because a hotter gas conducts better, and it jumps a little
    at each wall.
    $ q=-\kappa\,\frac{\partial T}{\partial x}
    - Make the walls nearly equal. The flux falls, but the conductivity stays.
    - Thin the gas until particles fly from wall to wall. The jumps take over.
    """
    sim = _channel(setup, 1.3)
    sim.set(left_temperature=2.5, right_temperature=0.5)
    sim.view = View(
        speed=60,
        display={"color_by": "speed"},
        scales={"speed": 1.0},
        featured=("left_temperature", "right_temperature", "packing"),
    )
    return sim


def _flow_arrows(sim: Gas) -> list[Layer]:
    measured = charts.flow_profile(sim).curves[0]
    x, flow = np.array(measured.x), np.nan_to_num(measured.y)
    tails = np.stack([x, np.full_like(x, sim.box[1] / 2), 0 * x], axis=1)
    return [Arrows(tails, np.outer(flow, [0, sim.box[1] / 5, 0]), colors.YELLOW, above=True)]


@preset(
    "gas/shear-flow",
    poster_time=250,
    overlay=_flow_arrows,
    premises={
        OVERLAY: ALWAYS,
        "Flow along the walls": moment(follows=f"wall_speed {_WALL_HEAT}", unless=_unless_dense),
    },
    plots=lambda sim: [charts.flow_profile(sim), charts.temperature_profile(sim)],
)
def shear(setup: ChannelSetup) -> Gas:
    r"""Shear flow
    Two sliding walls drag the gas between them.

    Particles leave each wall with its motion, and hand that on to their neighbours, until the flow
    changes evenly from one wall to the other. The drag on the walls over the slope of the flow is
    the viscosity. The work of the walls warms the middle, and leaves again through them as heat.
    $ \tau=\eta\,\frac{\partial u_y}{\partial x}
    - Halve the sliding speed. The drag halves, and the viscosity stays.
    - Halve a low packing. As Maxwell found, the viscosity hardly changes.
    """
    sim = _channel(setup, 1)
    sim.set(wall_speed=3.0)
    sim.view = View(
        speed=60, display={"color_by": "flow"}, featured=("wall_speed", "packing", "color_by")
    )
    return sim
