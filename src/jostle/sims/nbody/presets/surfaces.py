"""Bodies that slide, knock and pile up."""

from __future__ import annotations

import math
from contextlib import suppress

import numpy as np

from jostle.core import colors
from jostle.core.errors import InputError
from jostle.core.framing import View
from jostle.core.parameters import START, Slider, log
from jostle.sims.nbody.model import NBody
from jostle.sims.nbody.presets.shapes import generator, intact, theory_lines
from jostle.sims.nbody.setup.arrangements import in_plane
from jostle.view.charts import TimeChart, Trace
from jostle.view.layers import Layer
from jostle.view.premises import OVERLAY, Premises
from jostle.view.presets import RandomSetup, Setup, preset

_G = 9.81
_ROOM, _FOOT, _RAMP, _BLOCK = (2.4, 1.1), -0.3, 2.0, 0.09  # in metres
_STRING, _BALL = 1.0, 0.11
_TRAY, _GRAIN, _SPOUT = (1.5, 1.0), 0.0125, -0.25


class RampSetup(Setup):
    angle: float = START(30.0, "Angle", Slider(5, 60), "°", ge=1, le=75)
    """Of the ramp, from the level."""


def _slide(sim: NBody) -> tuple[float, float, float, float]:
    """The block's acceleration, its time to the floor, its speed along that, and where it stops."""
    angle, (sliding, static), g = (
        math.radians(sim.setup.angle),
        sim.parameters.contact_friction,
        -sim.parameters.uniform("g")[1],
    )
    if math.tan(angle) <= static:
        return 0.0, math.inf, 0.0, math.nan
    a, corner = g * (math.sin(angle) - sliding * math.cos(angle)), _BLOCK * math.tan(angle / 2)
    time = math.sqrt(2 * (0.9 * _RAMP - corner) / a)
    # The floor stops its fall, and friction takes its share of that blow.
    onward = (
        a * time * (math.cos(angle) - sliding * math.sin(angle)) * (static * math.tan(angle) < 1)
    )
    return (
        a,
        time,
        onward,
        _FOOT + corner + (onward**2 / (2 * sliding * g) if sliding else math.inf),
    )


def _speeds(sim: NBody) -> dict[str, float]:
    (a, time, onward, _), p = _slide(sim), sim.parameters
    slowed = -p.contact_friction[0] * p.uniform("g")[1] * (sim.time - time)
    coulomb = a * sim.time if sim.time < time else max(onward - slowed, 0.0)
    return {"speed": float(np.linalg.norm(sim.velocity[0])), "coulomb": coulomb}


def _stopping_place(sim: NBody) -> list[Layer]:
    if not (x := _slide(sim)[3]) < _ROOM[0] - _BLOCK:
        return []
    ring = complex(x, _BLOCK - _ROOM[1]) + 1.25 * _BLOCK * np.exp(2j * np.pi * np.arange(61) / 60)
    return [theory_lines(in_plane(ring)[None])]


def _unless_sliding_freely(sim: NBody) -> str:
    if (
        sim.parameters.varies("g")
        or any(sim.parameters.g[::2])
        or sim.parameters.uniform("g")[1] >= 0
    ):
        return "It is for gravity that points straight down."
    return "The block has hit the wall." if sim.position[0, 0] > _ROOM[0] - 1.01 * _BLOCK else ""


_ON_THE_RAMP = Premises(at_start="friction static_friction g", unless=_unless_sliding_freely)


@preset(
    "nbody/ramp",
    poster_time=0.7,
    overlay=_stopping_place,
    probes=_speeds,
    applies=intact(1, 2),
    premises={OVERLAY: _ON_THE_RAMP, "Speed": _ON_THE_RAMP},
    charts=(
        TimeChart(
            "Speed",
            "Speed ({length}/{time})",
            [Trace("speed", "measured"), Trace("coulomb", "Coulomb's law", True)],
        ),
    ),
)
def ramp(setup: RampSetup) -> NBody:
    r"""A block on a ramp
    It slides down, crosses the floor, and stops in the dashed ring.
    Friction is μ times the force that presses the two surfaces together, whatever the speed. The
    block starts only if the slope is steeper than the static μ. It loses speed at the corner, where
    the floor stops its fall. It is drawn round, but it slides without rolling: no body here spins.
    $ a=g\,(\sin\theta-\mu\cos\theta)
    - Lower the angle until it stays put. The tangent of that angle is the static μ.
    - Select the block, and make it ten times as heavy. It stops at the same place.
    - Draw a second ramp with Wall, and throw a body onto it.
    """
    foot, up = complex(_FOOT, -_ROOM[1]), -np.exp(-1j * math.radians(setup.angle))
    start, top = foot + up * (0.9 * _RAMP - 1j * _BLOCK), foot + up * _RAMP
    sim = NBody(
        [[start.real, start.imag]],
        radius=_BLOCK,
        name="block",
        color=colors.ORANGE,
        units="si",
        G=0,
        g=(0, -_G),
        boundary="box",
        boundary_size=_ROOM,
        boundary_restitution=0,
        friction=0.2,
        static_friction=0.3,
        inner_walls=[
            (top.real, top.imag, foot.real, foot.imag),
            (top.real, top.imag, top.real, foot.imag),
        ],
    )
    sim.view = View(
        radius=1.9, speed=0.5, trail=0.6, featured=("angle", "friction", "static_friction", "g")
    )
    return sim


class CradleSetup(Setup):
    balls: int = START(5, "Balls", Slider(2, 9), ge=2, le=30)
    """In the row."""
    lifted: int = START(1, "Lifted", Slider(1, 4), ge=1, le=29)
    """How many are let go together. At least one stays."""
    angle: float = START(40.0, "Angle", Slider(5, 80), "°", ge=1, le=85)
    """From hanging down."""


def _pendulum(angle: float, time: float) -> float:
    """One that is let go there, by the Fourier series of Jacobi's elliptic function."""

    def mean(a: float, b: float) -> float:  # Gauss's, of arithmetic and geometric means
        return a if abs(a - b) < 1e-15 else mean((a + b) / 2, math.sqrt(a * b))

    slower, n = mean(1, math.cos(angle / 2)), np.arange(1, 24, 2)
    nome = math.exp(-math.pi * slower / mean(1, abs(math.sin(angle / 2))))
    terms = (-1) ** (n // 2) * nome ** (n / 2) / (n * (1 + nome**n))
    return float(8 * terms @ np.cos(n * slower * math.sqrt(_G / _STRING) * time))


def _last_ball(sim: NBody) -> dict[str, float]:
    last, top = sim.setup.balls - 1, math.radians(sim.setup.angle)
    (x, y), swing = (
        sim.position[last] - sim.position[2 * last + 1],
        max(-_pendulum(top, sim.time), 0),
    )
    found = {"angle": math.degrees(math.atan2(x, -y)), "alone": math.degrees(swing)}
    return (
        found
        | {"circle": _G * (3 * math.cos(swing) - 2 * math.cos(top)) if swing else _G}
        | _pull(sim, last)
    )


def _pull(sim: NBody, ball: int) -> dict[str, float]:
    with suppress(InputError):  # Its rod may have been cut.
        return {"tension": sim.tension(ball, ball + sim.setup.balls)}
    return {}


@preset(
    "nbody/cradle",
    poster_time=0.9,
    probes=_last_ball,
    applies=lambda sim: intact(2 * sim.setup.balls, 2)(sim),
    premises={"The last ball": Premises(), "Its string": Premises()},
    charts=(
        TimeChart(
            "The last ball",
            "Angle (°)",
            [Trace("angle", "measured"), Trace("alone", "half of a lone pendulum's swing", True)],
        ),
        TimeChart(
            "Its string",
            "Tension (N)",
            [Trace("tension", "measured"), Trace("circle", "weight, and motion in a circle", True)],
        ),
    ),
)
def cradle(setup: CradleSetup) -> NBody:
    r"""Newton's cradle
    As many balls fly out as came in.
    Two equal balls that collide elastically swap their velocities, so each blow runs down the row
    and leaves the balls behind it at rest. The two ends together swing as one pendulum would. A
    string pulls hardest at the bottom, where it must also bend the ball's path.
    $ T=mg\,(3\cos\theta-2\cos\theta_0)
    - Lift three of the five. How many fly out?
    - Set the restitution to 0.9. In the end, all the balls swing together.
    - Select one ball, and double its mass.
    """
    pivots, angle = (
        2 * _BALL * (np.arange(setup.balls) - (setup.balls - 1) / 2),
        math.radians(setup.angle),
    )
    turned = np.exp(-1j * angle * (np.arange(setup.balls) < min(setup.lifted, setup.balls - 1)))
    ball = np.arange(2 * setup.balls) < setup.balls
    sim = NBody(
        in_plane(np.append(pivots - 1j * _STRING * turned, pivots))[:, :2],
        radius=_BALL * ball,
        drawn_radius=0.02 * ~ball,
        fixed=~ball,
        color=np.where(ball[:, None], colors.BLUE, colors.GREY),
        units="si",
        G=0,
        g=(0, -_G),
    )
    sim.rod(np.flatnonzero(ball), np.flatnonzero(~ball))
    size = 0.85 + pivots[-1] * 0.7
    sim.view = View(
        center=(0, -0.5, 0),
        radius=size,
        speed=0.7,
        featured=("balls", "lifted", "angle", "restitution"),
    )
    return sim


class HeapSetup(RandomSetup):
    grains: int = START(700, "Grains", log(300, 950), ge=30, le=950)
    """In the hopper."""


def _profile(sim: NBody) -> tuple[float, float, float] | None:
    """Of the grains that have come to rest: their middle, and their mean height and distance."""
    x, slow = sim.position, np.linalg.norm(sim.velocity, axis=1) < 0.15
    if len(x := x[slow & ~sim.fixed & (x[:, 1] < _SPOUT)]) <= len(slow) / 3:
        return None
    middle = float(np.median(x[:, 0]))
    return middle, float(x[:, 1].mean()) + _TRAY[1] - _GRAIN, float(abs(x[:, 0] - middle).mean())


def _limits(sim: NBody) -> dict[str, float]:
    sliding, static = (math.degrees(math.atan(mu)) for mu in sim.parameters.contact_friction)
    return {"block": sliding, "lodged": min(static + 30, 89.0)}


def _slopes(sim: NBody) -> dict[str, float]:
    # In a triangle, the mean height over the mean distance from the middle is the slope.
    found = _profile(sim)
    return _limits(sim) | {"slope": math.degrees(math.atan2(*found[1:])) if found else math.nan}


def _limiting_heaps(sim: NBody) -> list[Layer]:
    """Triangles of the same area."""
    if not (found := _profile(sim)):
        return []
    middle, height, distance = found
    slopes = np.tan(np.radians([*_limits(sim).values()])) + 1e-9
    tops = 3 * np.sqrt(abs(height) * distance * slopes)
    x = np.minimum(tops / slopes, _TRAY[0])[:, None] * np.array([-1, 0, 1])
    y = tops[:, None] - slopes[:, None] * abs(x) + _GRAIN - _TRAY[1]
    return [theory_lines(in_plane((middle + x + 1j * y).ravel()).reshape(2, 3, 3), 0.9)]


_POURED = Premises(at_start="friction static_friction restitution boundary_restitution")


@preset(
    "nbody/heap",
    poster_time=2.5,
    overlay=_limiting_heaps,
    probes=_slopes,
    applies=lambda sim: sim.dim == 2,
    premises={OVERLAY: _POURED, "Angle of repose": _POURED},
    charts=(
        TimeChart(
            "Angle of repose",
            "Slope (°)",
            [
                Trace("slope", "measured"),
                Trace("lodged", "at most: a grain in a hollow", True),
                Trace("block", "at least: a block on a ramp", True),
            ],
        ),
    ),
)
def heap(setup: HeapSetup) -> NBody:
    r"""A heap of grains
    Poured from a hopper, they pile up until the sides slide.
    A block rests on any slope up to the angle whose tangent is μ. A grain that lies in the hollow
    between two others must first climb out, at 30°, so it stays on a slope that is so much steeper.
    The heap's angle of repose falls between those two, which are dashed. These grains don't roll.
    $ \arctan\mu<\theta<\arctan\mu+30^\circ
    - Set the friction to 0.3 and reset. The heap is steeper. At 0.8, an arch blocks the spout.
    - Once it is still, set the friction to 0. It slumps, but not quite flat.
    - Draw a shelf under the spout with Wall.
    """
    rng, spacing = generator(setup.seed, setup.grains), 2.45 * _GRAIN
    up, across = np.mgrid[1:40, -30:31].reshape(2, -1) * spacing
    inside = np.flatnonzero(abs(across) < 0.16 + 0.5 * up - spacing / 2)[: setup.grains]
    x = across[inside] + rng.uniform(-0.02, 0.02, len(inside)) * _GRAIN + 1j * (_SPOUT + up[inside])
    bed = (
        np.arange(-_TRAY[0], _TRAY[0], 2.5 * _GRAIN)[1:] - 1j * _TRAY[1]
    )  # It makes the floor rough.
    layers = np.append((up[inside] / (4 * spacing)).astype(int) % 2, np.full(len(bed), 2))
    sim = NBody(
        in_plane(np.append(x, bed))[:, :2],
        mass=0.01,
        radius=_GRAIN * np.where(layers < 2, rng.uniform(0.8, 1.2, len(layers)), 1.2),
        fixed=layers == 2,
        color=np.array([colors.BLUE, colors.ORANGE, colors.GREY])[layers],
        units="si",
        G=0,
        g=(0, -_G),
        boundary="box",
        boundary_size=_TRAY,
        restitution=0.1,
        boundary_restitution=0.1,
        friction=0.2,
        inner_walls=[(side * 0.165, _SPOUT, side * 0.765, _SPOUT + 1.2) for side in (-1, 1)],
    )
    sim.view = View(radius=1.15, speed=0.7, featured=("grains", "friction", "restitution", "seed"))
    return sim
