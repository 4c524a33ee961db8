"""Three fields to look at: a dipole, a capacitor, and the Roche lobes of a binary."""

import numpy as np

from jostle.core import colors
from jostle.core.framing import View
from jostle.core.parameters import START, Slider
from jostle.core.validation import Floats
from jostle.sims.nbody.model import NBody
from jostle.sims.nbody.presets.lagrange import lagrange_points
from jostle.sims.nbody.presets.shapes import (
    generator,
    intact,
    theory_lines,
    unless_a_circular_binary,
)
from jostle.sims.nbody.setup.arrangements import in_plane
from jostle.view.charts import Plot, curve
from jostle.view.layers import Labels, Layer, Points
from jostle.view.premises import moment
from jostle.view.presets import RandomSetup, Setup, preset

_WAYS = ("field_lines", "field_arrows", "field_map")
_FIELD_LAW = "falloff softening E"
_PLATE, _CHARGES = 4.0, 28  # the length of a plate, and the charges along it


class DipoleSetup(Setup):
    apart: float = START(1.0, "Separation", Slider(0.2, 2.5), "{length}", ge=0.01)
    """The distance between the two charges."""


def _along_the_axis(sim: NBody) -> list[Plot]:
    x, middle = sim.position[:2], sim.position[:2].mean(axis=0)
    apart = float(np.linalg.norm(x[1] - x[0]))
    r = (apart or 1) * np.geomspace(0.7, 8, 16)
    field = sim.field(middle + r[:, None] * (x[1] - x[0]) / (apart or 1), "electric")
    moment = abs(sim.charge[0] - sim.charge[1]) / 2 * apart
    far = 2 * abs(sim.parameters.k_e) * moment / r**3
    curves = [
        curve("measured", r, np.linalg.norm(field, axis=1), "dots"),
        curve("exact", r, far / (1 - (apart / (2 * r)) ** 2) ** 2, "theory"),
        curve("far away: 2kp/r³", r, far, "theory"),
    ]
    return [Plot("Field along the axis", "Distance ({length})", "Field", curves, log=True)]


def _unless_a_dipole(sim: NBody) -> str:
    (one, other), rest = sim.charge[:2], abs(sim.charge[2:]).sum()
    if not abs(one + other) < 0.002 * abs(one):
        return "It is for two equal and opposite charges."
    return "It is for two charges alone." if rest > 0.002 * abs(one) else ""


@preset(
    "nbody/dipole",
    poster_time=2.5,
    plots=_along_the_axis,
    applies=intact(2),
    premises=moment(only=_FIELD_LAW, unless=_unless_a_dipole),
)
def dipole(setup: DipoleSetup) -> NBody:
    r"""An electric dipole
    Field lines run from plus to minus, across the contours of the potential.

    From far away, two opposite charges nearly cancel, and what is left of their field falls as the
    cube of the distance. Lines cross contours at right angles, and crowd where the field is strong.
    The test charge is pushed along the lines but, having inertia, doesn't follow them.
    $ E_\text{axis}\approx\frac{2kp}{r^3},\quad p=qd
    - Move the pointer over the field to probe it.
    - Click a charge, and make both positive. Where is the field zero?
    - Switch to 3D, and drag to look around.
    """
    # A test charge let go at rest on the equator of a point dipole swings on a semicircle.
    sim = NBody(
        [[-setup.apart / 2, 0], [setup.apart / 2, 0], [0, 1.5]],
        mass=[1, 1, 1e-4],
        charge=[1, -1, 1e-4],
        radius=[0.08, 0.08, 0.04],
        fixed=[True, True, False],
        name=["+", "−", "Test charge"],
        color=[colors.RED, colors.BLUE, colors.YELLOW],
        G=0,
    )
    sim.view = View(
        center=(0, 0, 0),
        radius=2.1,
        speed=1.2,
        trail=6,
        display={
            "field": "electric",
            "field_arrows": False,
            "field_lines": True,
            "field_map": True,
        },
        featured=("apart", *_WAYS),
    )
    return sim


class CapacitorSetup(Setup):
    gap: float = START(1.2, "Gap", Slider(0.4, 3), "{length}", ge=0.2)
    """The distance between the plates."""


def _between_the_plates(sim: NBody) -> list[Plot]:
    x, half = np.linspace(-3.2, 3.2, 81), sim.setup.gap / 2
    field = sim.field(np.outer(x, [1, 0]), "electric")
    # Each plate's field is proportional to the angle that it fills.
    angle = np.arctan((x + _PLATE / 2) / half) - np.arctan((x - _PLATE / 2) / half)
    k = sim.parameters.k_e
    curves = [
        curve("measured", x[::2], -field[::2, 1], "dots"),
        curve("finite plates", x, k * angle / np.pi, "theory"),
        curve("endless plates", [-_PLATE / 2, _PLATE / 2], [k, k], "theory"),
    ]
    return [Plot("Field along the middle", "x ({length})", "Field", curves, from_zero=True)]


def _plates(gap: float) -> tuple[Floats, Floats]:
    """The wires' places and charges."""
    along = _PLATE * ((np.arange(_CHARGES) + 0.5) / _CHARGES - 0.5)
    places = in_plane(np.append(along + 0.5j * gap, along - 0.5j * gap))[:, :2]
    return places, np.repeat([1, -1], _CHARGES) / (2 * np.pi) * _PLATE / _CHARGES


def _unless_two_plates(sim: NBody) -> str:
    places, charge = _plates(sim.setup.gap)
    count = len(charge)
    if abs(sim.position[:count] - places).max() > 0.01 or (sim.charge[:count] != charge).any():
        return "The plates have been changed."
    return "It is for the plates alone." if abs(sim.charge[count:]).sum() > charge[0] / 10 else ""


@preset(
    "nbody/capacitor",
    poster_time=2.2,
    plots=_between_the_plates,
    applies=intact(2 * _CHARGES, 2),
    premises=moment(only=_FIELD_LAW, unless=_unless_two_plates),
)
def capacitor(setup: CapacitorSetup) -> NBody:
    r"""A capacitor
    Between two charged plates the field is nearly uniform. At the ends it bulges.

    Each dot is a long charged wire seen end on, so its field falls as 1/r. Between the plates their
    fields add, and outside they nearly cancel. The electron falls toward the positive plate on a
    parabola, as in an oscilloscope's tube.
    $ E=2\pi k\lambda\,\frac{\theta}{\pi}\quad(\theta\text{: the angle a plate fills})
    - Narrow the gap. The field comes closer to that of endless plates.
    - Choose Throw, give the body a small charge, and aim it between the plates.
    """
    plates, charge = _plates(setup.gap)
    sim = NBody(
        plates,
        charge=charge,
        radius=0.05,
        fixed=True,
        color=np.where(charge[:, None] > 0, colors.RED, colors.BLUE),
        G=0,
        falloff="1/r",
        boundary="box",
        boundary_size=3.4,
    )
    electron = {"mass": 1e-4, "charge": -1e-4 * setup.gap / 2, "radius": 0.04}
    sim.add([-3.2, -0.2 * setup.gap], [2.4, 0], **electron, name="Electron", color=colors.YELLOW)
    sim.view = View(
        center=(0, 0, 0),
        radius=2.9,
        speed=0.7,
        trail=3,
        display={
            "field": "electric",
            "field_arrows": False,
            "field_lines": True,
            "field_map": True,
        },
        featured=("gap", *_WAYS),
    )
    return sim


class RocheSetup(RandomSetup):
    share: float = START(0.25, "Companion's share of the mass", Slider(0.02, 0.5), ge=0.001, le=0.5)
    """At 0.5 the two stars are twins."""


def _effective(share: float, z: np.typing.NDArray[np.complexfloating]) -> Floats:
    return -(1 - share) / abs(z + share) - share / abs(z - 1 + share) - abs(z) ** 2 / 2


def _lobes(sim: NBody) -> list[Layer]:
    """The contour through L1, by bisection along rays from each star."""
    share = sim.setup.share
    points = lagrange_points(share)
    stars, first = np.array([[-share], [1 - share]]), points[0, 0]
    rays = (first - stars) * np.exp(1j * np.linspace(0, 2 * np.pi, 121))
    low, high = np.zeros(rays.shape), np.ones(rays.shape)
    for _ in range(16):
        middle = (low + high) / 2
        inside = _effective(share, stars + middle * rays) < _effective(share, np.array(first + 0j))
        low, high = np.where(inside, middle, low), np.where(inside, high, middle)
    lobes = theory_lines(in_plane(stars + low * rays), 1.0, colors.YELLOW)
    dots = Points(points, np.tile(colors.GREY + 0.2, (5, 1)), np.zeros(5), np.full(5, 2.5))
    return [lobes, dots, Labels(points, [f"L{k}" for k in range(1, 6)])]


def _along_the_line(sim: NBody) -> list[Plot]:
    share, (one, other) = sim.setup.share, sim.position[:2]
    x = np.linspace(-1.6, 1.8, 137)
    exact = _effective(share, x + 1e-9j)
    points = one + (x[:, None] + share) * (other - one)
    measured = sim.potential(points) - (points**2).sum(axis=1) / 2
    shallow = exact > 1.8 * exact.max()
    curves = [
        curve("measured", x[shallow][::2], measured[shallow][::2], "dots"),
        curve("Roche", x, np.maximum(exact, 1.8 * exact.max()), "theory"),
    ]
    return [Plot("Potential through both stars", "x ({length})", "Potential", curves)]


@preset(
    "nbody/roche-lobes",
    poster_time=1.3,
    overlay=_lobes,
    plots=_along_the_line,
    applies=intact(2),
    premises=moment(only="G softening falloff g", unless=unless_a_circular_binary),
)
def roche(setup: RocheSetup) -> NBody:
    r"""Roche lobes
    Each star of a binary has a well of its own. Gas spills over the pass between them.

    The view turns with the stars, and the map shows gravity and the centrifugal force together. The
    contour through L1 is a figure of eight: the two Roche lobes. A star that swells to fill its
    lobe spills gas through L1. Coriolis's force turns the stream aside, so that it circles the
    other star.
    $ \Phi=-\frac{Gm_1}{r_1}-\frac{Gm_2}{r_2}-\tfrac12\Omega^2 r^2
    - Make the companion lighter. Its lobe shrinks, and L1 and L2 close in.
    - Probe L1 to L5. The field is zero at each.
    """
    rng, share, count = generator(setup.seed, 0), setup.share, 40
    stars = np.array([-share, 1 - share])
    # Gas that has just spilt through L1, nearly at rest in the turning frame.
    gas = (
        lagrange_points(share)[0, 0]
        - np.geomspace(0.003, 0.05, count)
        + 1j * rng.normal(0, 0.004, count)
    )
    z = np.append(stars, gas)
    sim = NBody(
        in_plane(z)[:, :2],
        in_plane(1j * z)[:, :2],
        np.append([1 - share, share], np.zeros(count)),
        radius=np.append([0.025, 0.06], np.zeros(count)),
        color=["#cfe2ff", "#ff9a55", *["#fff0c8"] * count],
        on_contact="merge",
    )
    sim.view = View(
        center=(0, 0, 0),
        radius=1.35,
        spin=1,
        speed=0.5,
        trail=0.5,
        display={"field": "gravity", "field_arrows": False, "field_map": True},
        featured=("share", *_WAYS),
    )
    return sim
