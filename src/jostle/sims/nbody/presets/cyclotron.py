"""Ions in a magnetic field, driven by an alternating electric one."""

import numpy as np

from jostle.core.framing import View
from jostle.sims.nbody.model import NBody
from jostle.sims.nbody.presets.shapes import intact
from jostle.view.charts import TimeChart, Trace
from jostle.view.premises import Premises
from jostle.view.presets import Setup, preset

_IONS = ("in tune", "15% heavier", "20% lighter")
_MASSES = (1, 1.15, 0.8)


def _speeds(sim: NBody) -> dict[str, float]:
    speeds = {f"speed_{k}": float(np.linalg.norm(v)) for k, v in enumerate(sim.velocity[:3])}
    p = sim.parameters
    laps = p.uniform("B")[2] / np.array(_MASSES)
    k = np.argmin(abs(abs(laps) - p.E_frequency))
    # cos ωt is two fields that turn in opposite senses. Each beats against the ion's own turning.
    beats = (laps[k] + np.array([1, -1]) * p.E_frequency) * sim.time / 2
    share = abs((np.exp(1j * beats) * np.sinc(beats / np.pi)).mean())
    return speeds | {
        "exact_speed": float(np.linalg.norm(p.uniform("E")) / _MASSES[k] * sim.time * share)
    }


@preset(
    "nbody/cyclotron",
    poster_time=56,
    probes=_speeds,
    applies=intact(3),
    premises=Premises(at_start="E E_frequency B"),
    charts=(
        TimeChart(
            "Speeds",
            "Speed ({length}/{time})",
            [
                *(Trace(f"speed_{k}", label) for k, label in enumerate(_IONS)),
                Trace("exact_speed", "exact, for the best tuned", True),
            ],
        ),
    ),
)
def experiment(setup: Setup) -> NBody:
    r"""A cyclotron
    An ion pushed in time with its circling spirals ever outward.

    A magnetic field bends an ion into a circle, and each lap takes the same time however fast it
    goes. So an electric field that alternates at that one frequency pushes it forward on every lap.
    A heavier or a lighter ion falls out of step, and gives back what it gained. Here the electric
    field fills the whole chamber, not just a gap.
    $ \omega_c=\frac{qB}{m}
    $ v\approx\frac{qE}{2m}\,t
    - Tune the frequency to 0.87 and reset, to pick out the heavier ion.
    - Set the frequency to 0. In steady crossed fields, all three drift at E/B.
    """
    # With k_e = 0 the ions ignore each other, as in separate runs of the machine.
    sim = NBody(
        np.zeros((3, 2)),
        mass=_MASSES,
        charge=1,
        name=_IONS,
        G=0,
        k_e=0,
        E=(0.1, 0),
        E_frequency=1,
        B=1,
    )
    sim.view = View(
        center=(0, 0, 0),
        radius=3.4,
        speed=5,
        trail=42,
        pause_at=63,
        scales={"speed": 2, "push": 2},
        featured=("E_frequency", "B", "E", "velocity_arrows", "force_arrows"),
    )
    return sim
