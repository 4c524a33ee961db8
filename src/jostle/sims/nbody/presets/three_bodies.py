"""Three bodies at their most orderly, and at their least."""

from functools import cache

import numpy as np

from jostle.core.framing import View
from jostle.core.parameters import START, log
from jostle.core.validation import Floats
from jostle.sims.nbody.model import NBody
from jostle.sims.nbody.presets.shapes import intact, theory_lines
from jostle.sims.nbody.setup.arrangements import in_plane
from jostle.view.charts import TimeChart, Trace
from jostle.view.premises import Premises
from jostle.view.presets import Setup, preset

EIGHT_PERIOD = 6.32591398


class NudgeSetup(Setup):
    nudge: float = START(0.0, "Nudge", log(1e-6, 0.3), "{length}", ge=0)
    """Moves the first body this far along x at the start."""


@cache
def least_action_eight() -> Floats:
    """The curve, found without following any motion: by descent on the action of a closed path."""
    count = 240
    phase = np.linspace(0, 2 * np.pi, count, endpoint=False)
    path = np.sin(phase) + 0.3j * np.sin(2 * phase)
    squared = (2 * np.pi / EIGHT_PERIOD * np.fft.fftfreq(count, 1 / count)) ** 2
    squared[0] = np.inf
    for _ in range(150):
        others = [np.roll(path, k * count // 3) - path for k in (1, 2)]
        force = sum(d / abs(d) ** 3 for d in others)
        path += 0.2 * (np.fft.ifft(-np.fft.fft(force) / squared) - path)
    return in_plane(np.append(path, path[0]))


def _unless_barely_nudged(sim: NBody) -> str:
    # A nudge gives it angular momentum, so the whole figure slowly turns.
    near = sim.setup.nudge * (sim.time + 20) < 0.6
    return "" if near else "The nudge has taken the bodies off the curve of least action."


@preset(
    "nbody/figure-eight",
    poster_time=2.6,
    overlay=lambda sim: [theory_lines(least_action_eight()[None])],
    premises=Premises(unless=_unless_barely_nudged),
)
def figure_eight(setup: NudgeSetup) -> NBody:
    r"""The figure-eight
    Three equal masses chase each other along one curve.

    Cris Moore found this orbit in 1993, and Chenciner and Montgomery proved that it exists. The
    dashed curve is the closed path of least action; the bodies follow it by Newton's law alone.
    Almost every orbit of three equal masses flies apart, but this one is stable.
    $ \mathbf x_k(t)=\mathbf x_0\big(t+kT/3\big),\quad T=6.3259
    - Nudge it a little, then a lot. Where does it break?
    - Show the force arrows. On the body at the crossing, the two pulls cancel.
    """
    x, v = np.array([0.97000436, -0.24308753]), np.array([-0.93240737, -0.86473146])
    nudge = np.array([setup.nudge, 0])
    sim = NBody([x + nudge, -x, 0 * x], [-v / 2, -v / 2, v])
    sim.view = View(
        center=(0, 0, 0),
        radius=1.15,
        speed=1.2,
        trail=1.9,
        featured=("nudge", "G", "velocity_arrows", "force_arrows", "integrator", "dt"),
    )
    return sim


def _distances(sim: NBody) -> dict[str, float]:
    pairs = {"distance_3_4": (0, 1), "distance_3_5": (0, 2), "distance_4_5": (1, 2)}
    x = sim.position
    return {name: float(np.linalg.norm(x[i] - x[j])) for name, (i, j) in pairs.items()}


@preset(
    "nbody/pythagorean",
    poster_time=7,
    probes=_distances,
    applies=intact(3),
    charts=(
        TimeChart(
            "Distances",
            "Distance ({length})",
            [Trace(f"distance_{a}_{b}", f"{a} to {b}") for a, b in ((3, 4), (3, 5), (4, 5))],
        ),
    ),
)
def pythagorean(setup: NudgeSetup) -> NBody:
    r"""The Pythagorean problem
    Masses of 3, 4 and 5 fall from rest into chaos, until one is thrown out.

    Meissel posed it in 1893, and Burrau began to integrate it in 1913: three masses at rest on the
    corners of a 3–4–5 triangle. They miss each other by as little as a ten-thousandth of its size,
    and near time 60 the lightest is flung away while the others leave as a pair. The step shrinks
    by itself for each close pass, so the energy holds.
    $ E=-\frac{3\cdot4}{5}-\frac{3\cdot5}{4}-\frac{4\cdot5}{3}=-12.8167
    - Nudge it by 0.001. Is the same body thrown out?
    - Fix the time step at 0.001, and watch the energy at the first close pass.
    """
    corners = np.array([[1 + setup.nudge, 3], [-2, -1], [1, -1]])
    sim = NBody(corners, mass=[3, 4, 5], name=["3", "4", "5"])
    sim.view = View(
        center=(0, 0.5, 0),
        radius=3.8,
        speed=2.0,
        trail=7,
        pause_at=66,
        featured=("nudge", "integrator", "dt", "softening", "velocity_arrows", "force_arrows"),
    )
    return sim
