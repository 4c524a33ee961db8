"""Motion in fields that are typed: a magnetic bottle, and a galaxy's dark halo."""

from __future__ import annotations

import numpy as np

from jostle.core import colors
from jostle.core.framing import View
from jostle.core.parameters import START, Slider
from jostle.core.validation import Floats
from jostle.sims.nbody.model import NBody
from jostle.sims.nbody.presets.shapes import generator, intact, theory_lines
from jostle.sims.nbody.setup.arrangements import in_plane
from jostle.view.charts import Plot, TimeChart, Trace, curve
from jostle.view.layers import Layer, Lines
from jostle.view.premises import OVERLAY, Premises, moment
from jostle.view.presets import RandomSetup, Setup, preset

_CIRCLE = np.exp(1j * np.linspace(0, 2 * np.pi, 121))
_STARS = 24


class PitchSetup(Setup):
    pitch: float = START(35.0, "Pitch angle", Slider(25, 85), "°", ge=5, le=90)
    """Between the velocity and the field, in the middle of the bottle."""


def _mirror(sim: NBody) -> float:
    return float(1 / np.tan(np.radians(sim.setup.pitch)))


def _bottle(sim: NBody) -> list[Layer]:
    x, around = np.linspace(-2.1, 2.1, 61), _CIRCLE[:-1:12, None]
    tube = 0.62 * around / np.sqrt(1 + x * x)  # The flux within a field line is the same all along.
    lines = np.stack([np.broadcast_to(x, tube.shape), tube.real, tube.imag], axis=-1)
    ring = np.roll(in_plane(0.55 * _CIRCLE), 1, axis=1)
    mirrors = ring + _mirror(sim) * np.array([[[1, 0, 0]], [[-1, 0, 0]]])
    field = Lines(lines, np.tile(colors.GREY, (len(lines), 1)), width=1, opacity=0.4)
    return [field] if _GUIDED.broken(sim, ()) else [field, theory_lines(mirrors, 0.95)]


def _strength(sim: NBody) -> float:
    return abs(sim.parameters.numbers().get("B0", 0))


def _unless_tight(sim: NBody) -> str:
    return "It is for many tight turns in each bounce." * (_strength(sim) < 5)


def _unless_in_step(sim: NBody) -> str:
    late = sim.time > _strength(sim) ** 2
    return _unless_tight(sim) or "Its period is a little off, and by now that has added up." * late


_GUIDED = Premises(at_start="B0", unless=_unless_tight)


def _bounce(sim: NBody) -> dict[str, float]:
    swing = _mirror(sim) * np.sin(np.sin(np.radians(sim.setup.pitch)) * sim.time)
    return {"along": float(sim.position[0, 0]), "guided": float(swing)}


@preset(
    "nbody/magnetic-bottle",
    poster_time=8,
    overlay=_bottle,
    probes=_bounce,
    applies=intact(1, 3),
    premises={
        OVERLAY: moment(only="B"),
        "Along the bottle": Premises(at_start="B0", unless=_unless_in_step),
    },
    charts=(
        TimeChart(
            "Along the bottle",
            "x ({length})",
            [Trace("along", "measured"), Trace("guided", "guiding centre", True)],
        ),
    ),
)
def bottle(setup: PitchSetup) -> NBody:
    r"""A magnetic bottle
    An ion spirals into a stronger field, and is turned back.
    A magnetic field does no work, so the speed stays the same. As the field lines crowd together
    the ion circles faster, and has less speed left to go along them. It turns back at the dashed
    rings. The Earth's field holds the Van Allen belts in this way. The field is three formulas,
    under “More settings”.
    $ B_\text{mirror}=\frac{B_0}{\sin^2\alpha}
    - Lower the pitch angle. How strong a field would hold an ion at 5°?
    - Weaken B0 to 1, where a turn is as wide as the bottle.
    """
    across, along = np.sin(np.radians(setup.pitch)), np.cos(np.radians(setup.pitch))
    field = "B0*(1 + x^2)", "-B0*x*y", "-B0*x*z"
    sim = NBody(
        [[0, 0, across / 8]],
        [[along, across, 0]],
        charge=1,
        color=colors.YELLOW,
        drawn_radius=0.04,
        B=field,
        B0=8,
    )
    sim.view = View(
        center=(0, 0, 0),
        radius=1.15,
        wide=1.9,
        tilt=76,
        turn=14,
        speed=1,
        trail=8,
        scales={"speed": 1, "push": 8},
        featured=("pitch", "B0", "velocity_arrows", "force_arrows"),
    )
    return sim


def _turning_circles(sim: NBody) -> list[Layer]:
    """Where all of the star's kinetic energy is in going round."""
    (x, y), (vx, vy), r = sim.position[1], sim.velocity[1], np.geomspace(0.02, 60, 1500)
    depths = _depth(sim, np.append(r, np.hypot(x, y)))
    spare = (vx * vx + vy * vy) / 2 + depths[-1] - depths[:-1] - ((x * vy - y * vx) / r) ** 2 / 2
    edges = r[1:][np.diff(spare > 0)]
    return [theory_lines(in_plane(edges[:, None] * _CIRCLE))] if len(edges) else []


def _depth(sim: NBody, r: Floats) -> Floats:
    known = sim.parameters.numbers()
    return known["v0"] ** 2 / 2 * np.log(r * r + known["core"] ** 2) - known["G"] * sim.mass[0] / r


def _circular_speeds(sim: NBody, r: Floats) -> tuple[Floats, Floats]:
    """With the halo, and without."""
    known = sim.parameters.numbers()
    kepler = abs(known["G"]) * sim.mass[0] / r
    return np.sqrt(kepler + (known["v0"] * r) ** 2 / (r * r + known["core"] ** 2)), np.sqrt(kepler)


def _rotation_curve(sim: NBody) -> list[Plot]:
    r = np.linspace(0.4, 6, 60)
    (distance, speed) = np.linalg.norm([sim.position[2:], sim.velocity[2:]], axis=2)
    both, seen = _circular_speeds(sim, r)
    curves = [
        curve("stars", distance, speed, "dots"),
        curve("circles, with the halo", r, both, "theory"),
        curve("the seen mass alone", r, seen, "theory"),
    ]
    return [
        Plot(
            "Rotation curve",
            "Distance ({length})",
            "Speed ({length}/{time})",
            curves,
            from_zero=True,
        )
    ]


@preset(
    "nbody/dark-halo",
    poster_time=60,
    overlay=_turning_circles,
    plots=_rotation_curve,
    applies=lambda sim: intact(2, 2)(sim) and sim.parameters.constants.keys() >= {"v0", "core"},
    premises=moment(follows="v0 core G"),
)
def halo(setup: RandomSetup) -> NBody:
    r"""A star in a dark halo
    The outer stars go as fast as the inner ones, and an orbit never closes.
    If the mass that we see were all, speeds would fall off with distance, as the planets' do. In
    real galaxies they stay level, which a wide halo of unseen mass explains. Here that is a typed
    potential. The bright star's energy and angular momentum keep it between the dashed circles,
    where it draws a rosette.
    $ \Phi=\tfrac12v_0^2\ln\big(r^2+r_c^2\big)-\frac{GM}r
    - Set v0 to 0. Without the halo, the outer stars fly off.
    - Set G to 0, v0 to 10 and the core to 50. In an even halo, orbits are centred ellipses.
    """
    sim = NBody(
        [[0, 0], [4, 0]],
        [[0.0, 0.0], [0.0, 0.5]],
        [0.4, 1e-9],
        fixed=[True, False],
        color=["#ffe2b0", "#ffd45e"],
    )
    sim.drawn_radius = [0.16, 0.1]
    sim.add_force("halo", potential="m*v0^2/2*log(r^2 + core^2)", v0=1, core=1)
    r = np.linspace(0.6, 5.6, _STARS)
    way = np.exp(2j * np.pi * generator(setup.seed, _STARS).random(_STARS))
    x, v = (in_plane(each)[:, :2] for each in (r * way, 1j * way * _circular_speeds(sim, r)[0]))
    sim.add(x, v, mass=0, color="#33507f")
    sim.view = View(
        center=(0, 0, 0),
        radius=5.7,
        speed=6,
        trail=55,
        featured=("v0", "core", "G", "velocity_arrows"),
    )
    return sim
