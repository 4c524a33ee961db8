"""The asteroid field's presets, in the gallery's order."""

from typing import Any

import numpy as np

from jostle.core.framing import View
from jostle.sims.asteroids.dynamics import hit_rate
from jostle.sims.asteroids.model import Asteroids
from jostle.sims.asteroids.view import unless_even
from jostle.view.charts import Plot, TimeChart, Trace, curve
from jostle.view.premises import moment
from jostle.view.presets import RandomSetup, preset

_EVEN = moment(only="", unless=unless_even)


def _field(setup: RandomSetup, view: View, **parameters: Any) -> Asteroids:
    sim = Asteroids(seed=setup.seed, sides=True, **parameters)
    sim.view = view
    return sim


@preset("asteroids/field", poster_time=1)
def field(setup: RandomSetup) -> Asteroids:
    r"""An asteroid field
    Rocks grow out of the fog, and tumble past.

    Every rock flies straight at a steady speed. Dividing by its distance is all that makes it
    creep, swell and then rush past. The second term of its size lets it grow from nothing at the
    far end, where a new one is put for each that leaves the view.
    $ X=\frac12+\frac{x}{1-z}
    $ \text{size}=s\,\Big(\frac1{1-z}-\frac1{1+z}\Big)
    - Steer, and see the near rocks slide past the far ones: parallax.
    - Press F for the full screen.
    """
    return _field(setup, View(), n=500, rock_size=0.016, speed=0.12)


def _hits_expected(sim: Asteroids) -> dict[str, float]:
    return {"hits_theory": sim.state.hits_before + hit_rate(sim.parameters) * sim.time}


@preset(
    "asteroids/dodge",
    poster_time=2,
    probes=_hits_expected,
    premises=_EVEN,
    charts=(
        TimeChart(
            "Hits",
            "Count",
            [Trace("hits", "yours"), Trace("hits_theory", "without steering", True)],
        ),
    ),
)
def dodge(setup: RandomSetup) -> Asteroids:
    r"""Dodge the rocks
    A rock that holds its bearing and grows is going to hit you.

    Sailors know the rule: a constant bearing means a collision. A rock that will miss slides
    outward, and one that will hit only swells. A ship that doesn't steer is hit in proportion to
    the volume that it sweeps, which the dashed line shows.
    $ \text{hits}=n\,\sigma\,v\,t,\qquad\sigma=\pi s^2/4
    - Steer, and stay below the dashed line.
    - Double the size. Hits come four times as often.
    """
    return _field(
        setup,
        View(display={"sight": True}, featured=("speed", "n", "rock_size")),
        n=130,
        rock_size=0.07,
        speed=0.25,
        drift=0,
    )


@preset("asteroids/swarm")
def swarm(setup: RandomSetup) -> Asteroids:
    r"""A hundred thousand rocks
    Through the ice of a planet's ring.

    So many that they make a haze. The share of the sky that they hide depends on their number times
    their area, so grinding a rock to dust makes it hide far more.
    $ \text{covered}=1-e^{-\tau},\qquad\tau=\int n\,\sigma\,dz
    - Halve the size, or quarter the count: the sky clears just the same.
    - Add sideways drift, and it becomes a blizzard.
    """
    return _field(setup, View(), n=100_000, rock_size=0.0015, speed=0.05, drift=0.002)


def _by_depth(sim: Asteroids) -> list[Plot]:
    from jostle.sims.asteroids import analysis

    p, distance = sim.parameters, sim.state.position[:, 2]
    depths = np.linspace(0, p.depth, 9)[1:]
    found = [analysis.covered(sim.state, distance < depth) for depth in depths]
    reach = np.linspace(0, 1, 30)
    curves = [
        curve("measured", depths, found, "dots"),
        curve(
            "1 − e^(−τ)",
            reach * p.depth,
            [analysis.expected(p, share) for share in reach],
            "theory",
        ),
    ]
    return [
        Plot("Sky covered by nearer stars", "Distance ({length})", "Share", curves, from_zero=True)
    ]


@preset("asteroids/olbers", plots=_by_depth, premises=_EVEN)
def olbers(setup: RandomSetup) -> Asteroids:
    r"""Olbers' paradox
    In an endless sea of stars, the night would be as bright as the Sun.

    A shell twice as far holds four times the stars, each a quarter the area, so every shell covers
    the same share of the sky. With enough shells, every line of sight ends on a star. Our night is
    dark because the universe is young: light from the far shells has not had time to reach us.
    $ \text{covered}=1-e^{-\tau},\qquad\tau=n\,\sigma\,D
    - Deepen the field to 10, which is 100,000 stars, and the dark closes up.
    - Make it shallow, as a young universe is.
    """
    return _field(
        setup,
        View(display={"shining": True}, featured=("depth", "fog", "rock_size", "speed")),
        n=100,
        rock_size=0.03,
        depth=4,
        fog=False,
        speed=0.1,
        drift=0,
    )


PRESETS = [field, dodge, swarm, olbers]
