"""Dye that spreads through water."""

from typing import Any

import numpy as np

from jostle.core import colors
from jostle.core.framing import View
from jostle.core.parameters import START, Slider
from jostle.core.validation import Floats
from jostle.sims.gas.model import Gas
from jostle.sims.gas.presets.common import count, relabelled
from jostle.sims.gas.theory import walled_variance
from jostle.sims.gas.view import charts
from jostle.view.charts import TimeChart, Trace
from jostle.view.premises import ALWAYS, moment
from jostle.view.presets import RandomSetup, preset

_WATER = colors.from_hex("#02071a")[0]


class DyeSetup(RandomSetup):
    count: int = count(20_000)


class DropSetup(DyeSetup):
    throw: float = START(3.0, "Speed of the drop", Slider(0, 5), "{length}/{time}", ge=0)
    """At 0 it only diffuses."""


def _swirl(offset: Floats, size: float, velocity: Floats) -> Floats:
    """A pair of vortices that moves along `velocity`, and squeezes the gas nowhere."""
    d = offset / size
    d2 = (d**2).sum(axis=1, keepdims=True)
    return np.exp(-d2) * (velocity * (1 - 2 * d2) + 2 * d * (d @ velocity)[:, None])


def _dyed(gas: Gas, drops: dict[str, tuple[Floats, float, Any]], water: Floats) -> Gas:
    """Each drop is a centre, a radius, and its colours from the core to the rim."""
    species = np.full(len(gas.mass), "water", dtype=object)
    color = np.tile(water, (len(species), 1))
    for name, (centre, size, shades) in drops.items():
        r = np.linalg.norm(gas.position - centre, axis=1) / size
        stops = colors.from_hex(*shades)
        species[r < 1] = name
        for k in range(3):
            color[r < 1, k] = np.interp(r[r < 1], np.linspace(0.35, 0.95, len(stops)), stops[:, k])
    return relabelled(gas, species, color)


def _width(sim: Gas) -> dict[str, float]:
    """The dye's mean squared distance from its centre. Far from walls, it grows by 2 dim D t."""
    state, dye = sim.state, sim.species == sim.species_names.index("dye")
    axes = zip(state.averages.origin[dye].T, state.box.tolist(), strict=True)
    return {
        "width": float(sim.position[dye].var(axis=0).sum()),
        "diffused_width": sum(walled_variance(x, length, state.spread) for x, length in axes),
    }


_WIDTH = TimeChart(
    "Spread of the first drop",
    "⟨r²⟩ ({length}²)",
    [Trace("width", "measured"), Trace("diffused_width", "diffusion alone", True)],
    from_zero=True,
)
_SPREADING: dict[str, Any] = {
    "probes": _width,
    "charts": (_WIDTH, charts.MIXING),
    "premises": {
        _WIDTH.title: moment(follows="temperature thermostat"),
        charts.MIXING.title: ALWAYS,
    },
}


@preset("gas/dye-drop", poster_time=50, **_SPREADING)
def drop(setup: DropSetup) -> Gas:
    r"""A drop of dye
    Twenty thousand bouncing discs curl and spread like ink in water.

    Nothing here is a fluid. Each disc flies straight until it hits another, and the two blend their
    colours. Yet the falling drop rolls up into a pair of vortices, as ink does, until viscosity
    stills them and diffusion takes over. Blended colour spreads faster than the dye's own
    particles, which the charts follow.
    $ \langle r^2\rangle=\langle r^2\rangle_0+4Dt
    - Click to drop more dye. Then take the stirrer, and drag through it.
    - Set the drop's speed to 0. The spread then follows the dashed line.
    - Switch the look to spheres, and zoom in until you see the collisions.
    """
    gas = Gas.fill(setup.count, 0.42, mass=1, aspect=1.2, seed=setup.seed)
    height, falling = gas.box[1], np.array([0, -setup.throw])
    # The drop starts behind the vortices, which draw it out into a stem and a cap.
    swirl = _swirl(gas.position - gas.box * [0.5, 0.62], 0.24 * height, falling)
    gas.velocity = gas.velocity + swirl
    shades = "#ffff60", "#ffc400", "#ff2a4d", "#e01fff"
    sim = _dyed(gas, {"dye": (gas.box * [0.5, 0.73], 0.21 * height, shades)}, _WATER)
    sim.view = View(
        speed=8,
        display={"look": "ink", "dye_color": "cyan"},
        tool="drop",
        featured=("temperature", "throw", "dye_color", "dye_size", "look"),
    )
    return sim


@preset("gas/three-dyes", poster_time=50, charts=(charts.MIXING,), premises=ALWAYS)
def three(setup: DyeSetup) -> Gas:
    r"""Three dyes
    Yellow, cyan and magenta swirl together, and never come apart.

    When two particles collide, each takes the mean of their colours, so new colours appear where
    the dyes meet. Each particle also has a species, which never changes. The entropy of mixing
    counts the ways to arrange the species within small patches of the box. It rises until all the
    patches are alike.
    $ S=-\sum_\text{patches}\ \sum_s n_s\ln\frac{n_s}{n}
    - Stir. It mixes nothing by itself, but makes thin layers that diffuse quickly.
    - Colour by species, to see that the particles lag behind the colours.
    """
    gas = Gas.fill(setup.count, 0.35, mass=1, aspect=1.2, seed=setup.seed)
    size, drops = 0.2 * gas.box[1], {}
    for k, (name, shade) in enumerate(
        {"yellow": "#ffe81a", "cyan": "#00d9ff", "magenta": "#ff1fb0"}.items()
    ):
        inward = np.array([np.sin(2 * np.pi * k / 3), -np.cos(2 * np.pi * k / 3)])
        centre = gas.box * [0.5, 0.45] - 1.25 * size * inward
        gas.velocity = gas.velocity + _swirl(
            gas.position - centre, size, 2.4 * inward[::-1] * [1, -1]
        )
        drops[name] = centre, size, (shade,)
    sim = _dyed(gas, drops, _WATER)
    sim.view = View(
        speed=9,
        display={"look": "ink"},
        tool="stir",
        featured=("temperature", "color_by", "look", "count"),
    )
    return sim


@preset("gas/dye-3d", poster_time=4, **_SPREADING)
def in_3d(setup: DyeSetup) -> Gas:
    r"""Dye in 3D
    A ball of dye fades into a box of hard spheres.

    Each sphere takes a random walk, and the squares of its steps add up. So the cloud's mean
    squared radius grows in proportion to time: twice as far takes four times as long. The dashed
    line solves the diffusion equation, with the D that all the spheres' displacements give.
    $ \langle r^2\rangle=\langle r^2\rangle_0+6Dt
    - Drag to look around it.
    - Quadruple the temperature. D doubles.
    """
    gas = Gas.fill(setup.count, 0.15, dim=3, mass=1, seed=setup.seed)
    drops = {"dye": (gas.box / 2, 0.24 * gas.box[0], ("#ffe14a", "#ff5a2a", "#ff1f9c"))}
    sim = _dyed(gas, drops, 0.5 * _WATER)
    sim.view = View(
        speed=2.5,
        display={"look": "glows", "dye_color": "cyan"},
        featured=("temperature", "dye_color", "color_by", "count"),
    )
    return sim
