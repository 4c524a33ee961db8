"""A gas in or near equilibrium: finding it, squeezed, and frozen."""

from dataclasses import replace

import numpy as np

from jostle.core.framing import View
from jostle.sims.gas.model import Gas
from jostle.sims.gas.presets.common import count, relabelled
from jostle.sims.gas.view.charts import fluid_pressure
from jostle.view.charts import TimeChart, Trace
from jostle.view.premises import moment
from jostle.view.presets import RandomSetup, preset

_THIN = 0.1


class PistonSetup(RandomSetup):
    count: int = count(3000)


def _adiabat(sim: Gas) -> dict[str, float]:
    """Through the state at the last change, but for the piston's."""
    now, (packing, temperature) = sim.state.fluid, sim.state.averages.adiabat.tolist()
    squeezed = replace(now, packing=packing, temperature=temperature).squeezed(now.packing)
    return {
        "adiabat": squeezed.pressure,
        "isotherm": replace(now, temperature=temperature).pressure,
        "adiabatic_temperature": squeezed.temperature,
    }


def _unless_insulated(sim: Gas) -> str:
    return "The thermostat takes the heat away." if sim.parameters.thermostat else ""


_SQUEEZING = "piston piston_speed temperature thermostat"
_VOLUME = Trace("volume", "Volume (L²)")


@preset(
    "gas/adiabatic",
    poster_time=350,
    probes=_adiabat,
    premises={
        "Pressure and volume": moment(follows=_SQUEEZING),
        "Temperature": moment(follows=_SQUEEZING, unless=_unless_insulated),
    },
    charts=(
        TimeChart(
            "Pressure and volume",
            "Pressure",
            [
                Trace("pressure_now", "measured"),
                Trace("adiabat", "slow adiabat", True),
                Trace("isotherm", "isotherm", True),
            ],
            from_zero=True,
            against=_VOLUME,
        ),
        TimeChart(
            "Temperature",
            "Temperature ({energy})",
            [
                Trace("temperature", "measured"),
                Trace("adiabatic_temperature", "slow adiabat", True),
            ],
        ),
    ),
)
def adiabatic(setup: PistonSetup) -> Gas:
    r"""Adiabatic compression
    A piston's work becomes heat, one bounce at a time.

    A particle that meets the advancing piston comes back faster, so the gas warms and its pressure
    climbs more steeply than Boyle's law says. The dashed curves allow for the room that the discs
    take up. Squeezed slowly, the gas gives all the work back.
    $ dU=-P\,dV
    $ TV\approx\text{constant (thin, 2D)}
    - Drag the piston back out. The chart retraces its path.
    - Do it at top speed. Now the gas ends up hotter than it began.
    - Switch on the thermostat and reset, to follow the isotherm.
    """
    sim = Gas.fill(
        setup.count, _THIN, mass=1, aspect=1.22, seed=setup.seed, piston=0.4, piston_speed=0.2
    )
    sim.view = View(
        speed=45,
        display={"color_by": "speed"},
        scales={"speed": 1.5},
        tool="piston",
        featured=("piston", "piston_speed", "thermostat", "temperature"),
    )
    return sim


class MaxwellSetup(RandomSetup):
    count: int = count(5000)


def _fourth_moment(sim: Gas) -> dict[str, float]:
    energies = sim.mass * (sim.state.thermal_velocity**2).sum(axis=1)
    return {
        "moment": float((energies**2).mean() / (energies.mean() ** 2 or 1)),
        "maxwell_moment": 2,
    }


@preset(
    "gas/maxwell",
    poster_time=3,
    probes=_fourth_moment,
    premises=moment(only="left_temperature right_temperature wall_speed"),
    charts=(
        TimeChart(
            "Spread of the energies",
            "⟨v⁴⟩ / ⟨v²⟩²",
            [Trace("moment", "measured"), Trace("maxwell_moment", "Maxwell", True)],
        ),
    ),
)
def maxwell(setup: MaxwellSetup) -> Gas:
    r"""Relaxing to Maxwell
    All start at one speed. A few collisions each, and they have Maxwell's.

    Every collision shares out the pair's energy anew. Of all the ways to share it among so many,
    almost all look like Maxwell's distribution, so the gas gets there from any start, and stays.
    $ f(v)=\frac{mv}{T}\,e^{-mv^2/2T}
    - Reset while paused, and step. Each step is about one collision for each particle.
    - Change the temperature. The curve stretches, and keeps its shape.
    """
    sim = Gas.fill(setup.count, 0.2, mass=1, aspect=1.22, seed=setup.seed)
    sim.velocity = np.sqrt(2) * sim.velocity / np.linalg.norm(sim.velocity, axis=1, keepdims=True)
    sim.view = View(
        speed=0.8,
        display={"color_by": "speed"},
        featured=("temperature", "count", "color_by"),
    )
    return sim


class FreezingSetup(RandomSetup):
    count: int = count(1500)


def _order(sim: Gas) -> dict[str, float]:
    from jostle.sims.gas.analysis.measures import order

    return {"order": float(order(sim.state).mean()), "fluid_pressure": fluid_pressure(sim)}


_PACKING = Trace("packing", "Packing")


@preset(
    "gas/freezing",
    poster_time=250,
    probes=_order,
    premises=moment(follows=_SQUEEZING),
    charts=(
        TimeChart(
            "Pressure and packing",
            "Pressure",
            [Trace("pressure_now", "measured"), Trace("fluid_pressure", "a fluid's", True)],
            from_zero=True,
            against=_PACKING,
        ),
        TimeChart("Crystal order", "Order", [Trace("order", "mean")], against=_PACKING),
    ),
)
def freezing(setup: FreezingSetup) -> Gas:
    r"""Freezing
    With no attraction at all, crowded discs still form a crystal.

    Past a packing of about 0.7, each disc has more room to rattle in a lattice than in a jumble, so
    order has the higher entropy. The pressure then falls below the fluid's dashed curve. The colour
    shows how nearly each disc's neighbours make a hexagon.
    $ \frac{PV}{NT}=\frac{1+\varphi^2/8}{(1-\varphi)^2}\quad\text{(fluid)}
    - Heat it. Hard discs don't melt: only the packing matters.
    - Draw the piston back, and watch where it melts first.
    """
    melting = Gas.fill(setup.count, 0.56, mass=1, aspect=1.22, seed=setup.seed)
    melting.advance(10)  # It is filled on a lattice.
    sim = relabelled(melting, 0, temperature=1, thermostat=True, piston=0.72, piston_speed=0.045)
    sim.view = View(
        speed=25,
        display={"color_by": "order"},
        featured=("piston", "piston_speed", "temperature", "color_by"),
    )
    return sim
