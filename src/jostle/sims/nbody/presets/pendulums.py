"""A double pendulum, and its twin that starts all but the same."""

from __future__ import annotations

from functools import lru_cache

import numpy as np

from jostle.core import colors
from jostle.core.framing import View
from jostle.core.parameters import START, Slider, log
from jostle.core.validation import Floats
from jostle.sims.nbody.model import NBody
from jostle.sims.nbody.presets.shapes import intact, theory_lines
from jostle.sims.nbody.setup.arrangements import in_plane
from jostle.view.charts import TimeChart, Trace
from jostle.view.layers import Layer
from jostle.view.premises import OVERLAY, Premises
from jostle.view.presets import Setup, preset

_G = 9.81
_SMALL = 15  # degrees


class SwingSetup(Setup):
    angle: float = START(120.0, "Angle", Slider(1, 180), "°", ge=-180, le=180)
    """Both rods are let go this far from hanging down."""
    nudge: float = START(1e-3, "Twin's head start", log(1e-12, 1), "°", ge=0, le=180)
    """How much further round the twin is let go."""


@lru_cache(8)
def _ceiling(angle: float) -> Floats:
    """For each x, the highest that the lower bob can be, by trying every place of the upper."""
    x, elbow = np.linspace(-2, 2, 201)[:, None], np.exp(1j * np.linspace(0, 2 * np.pi, 4001))
    with np.errstate(invalid="ignore"):
        y = elbow.imag + np.array([1, -1])[:, None, None] * np.sqrt(1 - (x - elbow.real) ** 2)
    tops = np.where(y + elbow.imag <= -3 * np.cos(np.radians(angle)), y, -np.inf).max(axis=(0, 2))
    return in_plane((x[:, 0] + 1j * np.nan_to_num(tops))[np.isfinite(tops)])


def _within_reach(sim: NBody) -> list[Layer]:
    return [theory_lines(line[None])] if len(line := _ceiling(sim.setup.angle)) > 1 else []


def _angles(sim: NBody) -> dict[str, float]:
    x, rates = sim.position, np.sqrt(_G * (2 + np.sqrt(2) * np.array([-1, 1])))
    modes = (1 + np.array([1, -1]) / np.sqrt(2)) / 2 @ np.cos(rates * sim.time)
    return {
        "upper": float(np.degrees(np.arctan2(x[1, 0], -x[1, 1]))),
        "modes": sim.setup.angle * float(modes),
        "apart": float(np.log10(np.linalg.norm(x[2] - x[4]) + 1e-16)),
    }


def _unless_small(sim: NBody) -> str:
    # A swing's period grows by θ²/16, and the phase drifts by that.
    slip = np.radians(sim.setup.angle) ** 2 * sim.time
    return (
        ""
        if abs(sim.setup.angle) <= _SMALL and slip < 0.15
        else "It is for small swings. Try an angle of 3°."
    )


@preset(
    "nbody/double-pendulum",
    poster_time=9.2,
    overlay=_within_reach,
    probes=_angles,
    applies=intact(5, 2),
    premises={OVERLAY: Premises(), "Upper rod": Premises(unless=_unless_small)},
    charts=(
        TimeChart(
            "The twins part",
            "log₁₀ distance ({length})",
            [Trace("apart", "between the lower bobs")],
        ),
        TimeChart(
            "Upper rod",
            "Angle (°)",
            [Trace("upper", "measured"), Trace("modes", "two normal modes", True)],
        ),
    ),
)
def experiment(setup: SwingSetup) -> NBody:
    r"""A double pendulum
    Two that start a thousandth of a degree apart soon have nothing in common.
    The gap between them grows by the same factor in each second, so on the chart of its logarithm
    it climbs along a line, whose slope is the Lyapunov exponent. The energy still holds: neither
    lower bob ever gets above the dashed line. Small swings are not chaotic at all, but the sum of
    two normal modes.
    $ \omega^2=\frac gL\big(2\pm\sqrt2\big)
    - Make the head start a million times smaller. How much longer do they keep together?
    - Start at 3°, and compare with the normal modes.
    - Add a third bob with Throw, and hang it on with Link.
    """
    down = [-1j * np.exp(1j * np.radians(setup.angle + k * setup.nudge)) for k in (0, 1)]
    sim = NBody(
        in_plane(np.append(0, np.outer(down, [1, 2])))[:, :2],
        fixed=[True, False, False, False, False],
        color=[colors.GREY, colors.BLUE, colors.BLUE, colors.RED, colors.RED],
        drawn_radius=[0.04, 0.085, 0.125, 0.06, 0.09],
        units="si",
        G=0,
        g=(0, -_G),
    )
    sim.rod([0, 1, 0, 3], [1, 2, 3, 4])
    sim.view = View(
        center=(0, -0.2, 0),
        radius=2.1,
        speed=0.8,
        trail=1.2,
        featured=("angle", "nudge", "g", "drag", "trails"),
    )
    return sim
