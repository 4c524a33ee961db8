"""Kuzmin's (1956) flat disc of stars, where G, its mass and its scale length are 1."""

import numpy as np

from jostle.core import colors
from jostle.core.framing import View
from jostle.core.parameters import START, Slider, log
from jostle.sims.nbody.model import NBody
from jostle.sims.nbody.presets.shapes import generator
from jostle.sims.nbody.setup.arrangements import in_plane
from jostle.view.charts import TimeChart, Trace
from jostle.view.premises import ALWAYS, moment
from jostle.view.presets import RandomSetup, preset

_EDGE, _BAR_REACH = 5.0, 2.0
_SOFTENING = 0.1  # It stands for the disc's thickness.


class BarSetup(RandomSetup):
    count: int = START(10_000, "Stars", log(2000, 200_000), ge=100)
    """How many stars share the disc's mass."""
    toomre: float = START(1.1, "Random motion Q", Slider(0.3, 3), ge=0, le=4)
    """Toomre's measure. Below 1, the disc also breaks up into clumps."""


def _probes(sim: NBody) -> dict[str, float]:
    x, v = (a[:, :2] - np.median(a[:, :2], axis=0) for a in (sim.position, sim.velocity))
    z = x @ [1, 1j] + 1e-30
    inner, ring = z[abs(z) < _BAR_REACH], np.minimum(5 * abs(z), 50).astype(int)
    # The energy of rotation is that of each ring's mean speed around.
    around = np.bincount(ring, sim.mass * ((v @ [1, 1j]) * abs(z) / z).imag)
    rotation = (around**2 / (np.bincount(ring, sim.mass) + 1e-300)).sum() / 2
    values = {"rotation": float(rotation / abs(sim.state.potential)), "stable_rotation": 0.14}
    if len(inner):
        values["bar"] = float(abs(np.mean((inner / abs(inner)) ** 2)))
        values["chance_bar"] = float(np.sqrt(np.pi / 2 / len(inner)))
    return values


@preset(
    "nbody/bar",
    poster_time=17,
    probes=_probes,
    applies=lambda sim: len(sim.mass) > 1 and sim.state.potential < 0,
    premises={"Strength of the bar": ALWAYS, "Energy of rotation": moment(follows="G softening")},
    charts=(
        TimeChart(
            "Strength of the bar",
            "⟨cos 2θ⟩",
            [Trace("bar", "measured"), Trace("chance_bar", "round disc, by chance", True)],
            from_zero=True,
        ),
        TimeChart(
            "Energy of rotation",
            "T / −U",
            [Trace("rotation", "measured"), Trace("stable_rotation", "stable below", True)],
            from_zero=True,
        ),
    ),
)
def experiment(setup: BarSetup) -> NBody:
    r"""A disc grows a bar
    A galaxy that is held up by its spin alone can't stay round.

    Every star pulls on every other. Any slight oval traps more orbits along itself, and in a few
    turns there is a bar, with arms trailing from its ends. Ostriker and Peebles found in 1973 that
    this happens when rotation holds more than 0.14 of the binding energy. Many real discs have no
    such bar, and so they argued that galaxies sit in haloes of unseen mass.
    $ T_\text{rotation}/|U|>0.14
    - Raise the random motion until the disc stays round. Where is the dashed line then?
    - Lower it to 0.4, and watch the disc break into clumps first.
    """
    rng, count = generator(setup.seed, setup.count), (setup.count + 1) // 2
    share = 1 - (1 + _EDGE**2) ** -0.5
    r = np.sqrt((1 - share * rng.random(count)) ** -2 - 1)
    out, s2 = np.exp(2j * np.pi * rng.random(count)), 1 + r * r
    # Softening weakens the pull as a height above the plane would.
    h2 = (1 + _SOFTENING) ** 2 + r * r
    omega2, density = h2**-1.5, s2**-1.5 / (2 * np.pi)
    kappa2 = omega2 * (4 - 3 * r * r / h2)
    radial2 = (3.36 * setup.toomre * density) ** 2 / kappa2
    around2 = radial2 * kappa2 / (4 * omega2)
    # Jeans's equation: what pressure holds up, rotation need not.
    slope = (
        -9 * r * r / s2 + 3 * r * r / h2 + 6 * r * r * (h2 - r * r) / (h2 * (4 * h2 - 3 * r * r))
    )
    mean2 = r * r * omega2 + radial2 * (1 + slope) - around2
    # Too hot a disc has no such balance, so scale its speeds down to the energy of one that has.
    excess = np.sqrt(np.sum(r * r * omega2) / np.sum(np.maximum(mean2, 0) + radial2 + around2))
    chance = np.sqrt(radial2) * rng.normal(size=count) + 1j * np.sqrt(around2) * rng.normal(
        size=count
    )
    x, v = r * out, min(excess, 1) * out * (1j * np.sqrt(np.maximum(mean2, 0)) + chance)
    inner, outer = colors.from_hex("#ffc06e", "#5f9dff")
    color = inner + np.clip((r - 0.4) / 2, 0, 1)[:, None] * (outer - inner)
    # Each star has a twin across the centre, which keeps lopsided patterns from getting ahead.
    x, v = (np.vstack([a, -a])[: setup.count, :2] for a in (in_plane(x), in_plane(v)))
    color = np.tile(color * rng.uniform(0.5, 1, (count, 1)), (2, 1))[: setup.count]
    sim = NBody(
        x,
        v,
        share / setup.count,
        color=color,
        softening=_SOFTENING,
        step_angle=0.04,
    )
    sim.view = View(
        center=(0, 0, 0),
        radius=3.8,
        speed=2.0,
        display={"look": "glows", "trails": False},
        featured=("count", "toomre", "softening", "color_by"),
    )
    return sim
