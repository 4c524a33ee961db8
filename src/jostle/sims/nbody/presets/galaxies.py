"""Two disc galaxies that pass, throw out tails, and merge."""

from typing import Any

import numpy as np

from jostle.core import colors
from jostle.core.framing import View
from jostle.core.parameters import START, Slider, log
from jostle.core.validation import Floats
from jostle.sims.nbody.model import NBody
from jostle.sims.nbody.presets.shapes import generator, intact
from jostle.sims.nbody.setup.arrangements import directions, plummer_radii, turn
from jostle.view.charts import TimeChart, Trace
from jostle.view.presets import RandomSetup, preset

_CORE, _HALO, _HALO_SCALE, _HALO_SHARE = 0.25, 1.25, 1.4, 0.8
_HALO_BODIES = 350
_SOFTENING = 0.25
_DISC_EDGE = 2.1
_START = 7.5
_TOTAL = 2 * (_CORE + _HALO * _HALO_SHARE)


class GalaxiesSetup(RandomSetup):
    count: int = START(30_000, "Stars", log(1000, 1_000_000), ge=0)
    """How many stars the two discs have between them."""
    closest: float = START(1.5, "Closest approach", Slider(0.5, 5), "{length}", ge=0.1, le=7)
    """How near the two would pass if they were points."""
    tilt: float = START(50.0, "Tilt of the second disc", Slider(0, 180), "°")
    """At 0° it spins the way that the two orbit; at 180°, against it."""


def _radial_acceleration(r: Floats) -> Floats:
    """The inward acceleration of the smooth galaxy."""
    halo = _HALO / (r**2 + _HALO_SCALE**2 + _SOFTENING**2) ** 1.5
    return r * (_CORE / (r**2 + _SOFTENING**2) ** 1.5 + halo)


def _halo(rng: np.random.Generator) -> tuple[Floats, Floats]:
    """A Plummer halo with the speeds that Jeans's equation gives, in mirrored pairs."""
    half = _HALO_BODIES // 2
    r = _HALO_SCALE * plummer_radii(rng, half, _HALO_SHARE)
    grid = np.linspace(0, 1.3 * r.max(), 400)
    density = (1 + (grid / _HALO_SCALE) ** 2) ** -2.5
    pressure = np.cumsum((density * _radial_acceleration(grid))[::-1])[::-1] * grid[1]
    spread = np.sqrt(np.interp(r, grid, pressure / density))
    x = r[:, None] * directions(rng, half)
    v = spread[:, None] * np.clip(rng.normal(size=(half, 3)), -2, 2)
    return np.vstack([x, -x]), np.vstack([v, -v])


def _disc(rng: np.random.Generator, count: int, rim: str) -> tuple[Floats, Floats, Floats]:
    """Stars on circles, gathered into two trailing arms, golden within and `rim` without."""
    r = 0.01 + rng.gamma(2, 0.5, count) % _DISC_EDGE
    arm = np.pi * rng.integers(2, size=count) - 2.2 * np.log(r) + rng.normal(0, 0.36, count)
    angle = np.where(rng.random(count) < 0.6, arm, rng.uniform(0, 2 * np.pi, count))
    cos, sin, speed = np.cos(angle), np.sin(angle), np.sqrt(r * _radial_acceleration(r))
    x = np.stack([r * cos, r * sin, rng.normal(0, 0.025, count)], axis=1)
    v = np.stack([-speed * sin, speed * cos, np.zeros(count)], axis=1)
    v += rng.normal(0, 0.025, v.shape)
    inner, outer = colors.from_hex("#ffb45e", rim)
    outward = np.clip((r - 0.25) / 0.85 + rng.normal(0, 0.15, count), 0, 1)[:, None]
    brightness = 0.45 + 0.55 * rng.random((count, 1)) ** 2
    return x, v, (inner + outward * (outer - inner)) * brightness


def _parabola(closest: float, time: float) -> complex:
    """Where two point masses would be, one from the other, by Barker's equation."""
    first = -np.sqrt(_START / closest - 1)
    mean = first + first**3 / 3 + time * np.sqrt(_TOTAL / (2 * closest**3))
    return complex(closest * (1 + 2j * np.sinh(np.arcsinh(1.5 * mean) / 3)) ** 2)


def _separation(sim: NBody) -> dict[str, float]:
    return {
        "separation": float(np.linalg.norm(sim.position[0] - sim.position[1])),
        "kepler_separation": abs(_parabola(sim.setup.closest, sim.time)),
    }


@preset(
    "nbody/galaxies",
    poster_time=12.5,
    probes=_separation,
    applies=intact(2),
    charts=(
        TimeChart(
            "Distance between the cores",
            "Distance ({length})",
            [
                Trace("separation", "measured"),
                Trace("kepler_separation", "two point masses", True),
            ],
        ),
    ),
)
def experiment(setup: GalaxiesSetup) -> NBody:
    r"""Colliding galaxies
    Tides pull two discs into tails and a bridge, and then they merge.

    Each galaxy is a heavy core, a halo of dark matter, and a disc of stars too light to pull on
    anything. The near side of a disc is pulled harder than the far side, which draws out a bridge
    and a tail. Two point masses on this orbit would part for ever; these stir each other's halos,
    lose the energy of their orbit, and fall back together.
    $ \ddot{\mathbf x}_i=\sum_j\frac{G m_j\,\mathbf d_{ij}}{(r_{ij}^2+\varepsilon^2)^{3/2}}
    - Tilt the second disc to 180°. Spinning against the orbit, it grows a far smaller tail.
    - Widen the closest approach. How long does the merger take now?
    - Drag to look at the tails from the side.
    """
    rng = generator(setup.seed, setup.count)
    apart = _parabola(setup.closest, 0)
    closing = (_parabola(setup.closest, 1e-4) - _parabola(setup.closest, -1e-4)) / 2e-4
    level = abs(apart) / apart * np.exp(-0.5j)
    place, motion = (np.array([z.real, z.imag, 0]) / 2 for z in (apart * level, closing * level))

    cores, halos, discs = [], [], []
    for side, rim, tilt in ((-1, "#4f95ff", 12.0), (1, "#ff6a9c", setup.tilt)):
        there, moving, tipped = side * place, side * motion, turn(tilt, 0)
        cores.append(([there], [moving], [_CORE], colors.from_hex("#ffe9c4")))
        x, v = _halo(rng)
        mass = np.full(len(x), _HALO * _HALO_SHARE / len(x))
        halos.append(
            (x + there, v + moving, mass, np.tile(colors.from_hex("#050509"), (len(x), 1)))
        )
        x, v, color = _disc(rng, (setup.count + (side < 0)) // 2, rim)
        discs.append((x @ tipped + there, v @ tipped + moving, np.zeros(len(x)), color))
    x, v, mass, color = (
        np.concatenate(parts) for parts in zip(*cores, *halos, *discs, strict=True)
    )

    numerics: dict[str, Any] = {"step_angle": 0.08, "precision": "single", "device": "auto"}
    sim = NBody(x, v, mass, color=color, softening=_SOFTENING, **numerics)
    sim.view = View(
        center=(0, 0, 0),
        radius=6,
        tilt=25,
        speed=2.0,
        trail=4,
        display={"look": "glows", "trails": False},
        featured=("count", "closest", "tilt", "G", "color_by"),
    )
    return sim
