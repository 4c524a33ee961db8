"""A cloud of electrons that sloshes within a ball of ions."""

import numpy as np

from jostle.core.framing import View
from jostle.core.parameters import START, Slider
from jostle.sims.nbody.model import NBody
from jostle.sims.nbody.presets.shapes import generator
from jostle.sims.nbody.setup.arrangements import lattice_ball
from jostle.view.charts import TimeChart, Trace
from jostle.view.premises import Premises
from jostle.view.presets import RandomSetup, preset

_IONS, _ELECTRONS = 912, 280
_SOFTENING = 0.12


class PlasmaSetup(RandomSetup):
    shift: float = START(0.2, "Starting shift", Slider(0, 1))
    """How far the electrons are pulled aside, as a share of the ball's radius."""


def _slosh(sim: NBody) -> dict[str, float]:
    p, t = sim.parameters, sim.time
    # A field along z turns the swing at Larmor's rate, and stiffens it.
    larmor = p.uniform("B")[2] / 2
    rate = np.sqrt(abs(p.k_e) / (1 + p.softening**2) ** 1.5 + larmor**2)
    swing = np.cos(larmor * t) * np.cos(rate * t)
    swing += larmor * t * np.sin(larmor * t) * np.sinc(rate * t / np.pi)
    return {
        "shift": float(sim.position[sim.charge < 0, 0].mean()),
        "harmonic_shift": float(sim.setup.shift * swing),
    }


def _unless_a_spring(sim: NBody) -> str:
    if any(sim.parameters.B[:2]) or sim.parameters.k_e < 0:
        return "It is for ions that attract, and a magnetic field along z."
    inside = abs(sim.setup.shift) <= 1 - (_ELECTRONS / _IONS) ** (1 / 3)
    return "" if inside else "Outside the ball, the force is no longer a spring's."


@preset(
    "nbody/plasma",
    poster_time=6.3,
    probes=_slosh,
    applies=lambda sim: bool((sim.charge < 0).any()),
    premises=Premises(at_start="k_e B", unless=_unless_a_spring),
    charts=(
        TimeChart(
            "Centre of the electrons",
            "x ({length})",
            [Trace("shift", "measured"), Trace("harmonic_shift", "undamped swing", True)],
        ),
    ),
)
def experiment(setup: PlasmaSetup) -> NBody:
    r"""A plasma oscillation
    Electrons, pulled aside from their ions, ring at one frequency.

    The ions are too heavy to move. Within their ball the field grows in proportion to the distance
    from the centre, like a spring's force, so the whole cloud of electrons swings at a frequency
    set by the density alone. The same ringing gives gold nanoparticles their colour. It slowly dies
    as collisions turn it into heat.
    $ \omega_p^2=\frac{4\pi k_e n q^2}{m}
    $ \omega=\frac{\omega_p}{\sqrt3}
    - Shift the electrons out of the ball. The force is no longer a spring's.
    - Add a magnetic field along z and reset. The swing turns like Foucault's pendulum.
    """
    rng = generator(setup.seed, _IONS + _ELECTRONS)
    ions = lattice_ball(_IONS, 3, 1)
    # As dense as the ions, so that the plasma is neutral wherever the electrons are.
    electrons = ions[:_ELECTRONS] + rng.normal(0, 0.03, (_ELECTRONS, 3))
    v = rng.normal(0, 0.04, electrons.shape)
    is_ion = np.arange(_IONS + _ELECTRONS) < _IONS
    sim = NBody(
        np.vstack([ions, electrons - electrons.mean(0) + [setup.shift, 0, 0]]),
        np.vstack([0 * ions, v - v.mean(0)]),
        mass=1 / _IONS,
        charge=np.where(is_ion, 1, -1) / _IONS,
        radius=np.where(is_ion, 0.006, 0.024),
        fixed=is_ion,
        G=0,
        softening=_SOFTENING,
        on_contact="pass",
    )
    sim.view = View(
        center=(0, 0, 0),
        radius=1.2,
        tilt=68,
        speed=2.5,
        trail=1.5,
        display={"color_by": "charge"},
        featured=("shift", "k_e", "B", "color_by"),
    )
    return sim
