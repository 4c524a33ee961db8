"""A ring of planetesimals that merge into planets."""

import numpy as np

from jostle.core.framing import View
from jostle.core.parameters import START, log
from jostle.sims.nbody.model import NBody
from jostle.sims.nbody.presets.shapes import generator, intact, unless_ruled_by_the_first
from jostle.sims.nbody.setup.arrangements import in_plane
from jostle.view.charts import Plot, TimeChart, Trace, curve
from jostle.view.premises import moment
from jostle.view.presets import RandomSetup, preset


class AccretionSetup(RandomSetup):
    count: int = START(600, "Planetesimals", log(50, 3000), ge=1)
    """How many bodies the disc starts with."""


def _rotation(sim: NBody) -> list[Plot]:
    every = len(sim.mass) // 150 + 1
    x, v = (a[1::every] - a[0] for a in (sim.position, sim.velocity))
    r = np.linspace(0.4, 1.9, 40)
    distance, speed = np.linalg.norm(x, axis=1), np.linalg.norm(v, axis=1)
    curves = [
        curve("bodies", distance, speed, "dots"),
        curve("circles: √(GM/r)", r, np.sqrt(abs(sim.parameters.G * sim.mass[0]) / r), "theory"),
    ]
    return [Plot("Speed and distance", "Distance ({length})", "Speed ({length}/{time})", curves)]


@preset(
    "nbody/accretion",
    poster_time=3,
    plots=_rotation,
    applies=intact(1),
    premises=moment(follows="G on_contact restitution", unless=unless_ruled_by_the_first),
    charts=(TimeChart("Bodies left", "Count", [Trace("bodies", "bodies")], from_zero=True),),
)
def experiment(setup: AccretionSetup) -> NBody:
    r"""Planets forming
    Hundreds of small bodies collide, stick, and grow into a few.

    Inner bodies overtake outer ones, and those that touch merge, keeping their mass and momentum. A
    larger body sweeps a wider lane and pulls harder, so the large grow fastest. The bodies are far
    larger than real ones, to fit millions of years into a minute.
    $ \mathbf v=\frac{m_1\mathbf v_1+m_2\mathbf v_2}{m_1+m_2}
    - Let them bounce, with a restitution of 0.3. You get a ring, like Saturn's.
    - Colour by mass, and follow the largest.
    """
    rng, count = generator(setup.seed, setup.count), setup.count
    # The golden angle spreads them evenly, so that none start in contact.
    r = np.sqrt(np.linspace(0.55**2, 1.6**2, count))
    z = r * np.exp(1j * np.pi * (3 - np.sqrt(5)) * np.arange(count))
    v = in_plane(1j * z / r**1.5)[:, :2] + rng.normal(0, 0.015, (count, 2))
    mass = np.full(count, 0.004 / count)
    warm, cool = np.array([0.95, 0.55, 0.3]), np.array([0.35, 0.68, 0.95])
    sim = NBody(
        np.vstack([[0, 0], in_plane(z)[:, :2]]),
        np.vstack([-mass @ v, v]),
        np.append(1, mass),
        radius=np.append(0.1, np.full(count, 0.22 / np.sqrt(count))),
        color=np.vstack([[1, 0.85, 0.4], np.linspace(warm, cool, count)]),
        on_contact="merge",
    )
    sim.view = View(
        center=(0, 0, 0),
        radius=1.75,
        speed=1.3,
        trail=0.9,
        display={"trails": True},
        featured=("count", "on_contact", "restitution", "color_by", "trails"),
    )
    return sim
