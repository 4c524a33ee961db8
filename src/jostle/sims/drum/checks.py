"""The drum against exact and published answers."""

import math
from typing import Any

import numpy as np

from jostle.core.checks import Checks
from jostle.sims.drum.model import Drum

CHECKS = Checks()


def _one_mass(time: float, **parameters: Any) -> float:
    """Four bonds to the wall hold it, so it swings at ω = 2."""
    drum = Drum(1, tension=1, **parameters)
    drum.displacement = [[[0, 0, 1]]]
    drum.advance(time)
    return float(drum.displacement[0, 0, 2])


@CHECKS.add("Lowest frequency of 3 × 3 masses, from their motion", "√8 sin(π/8)", 1e-9)
def _lowest() -> tuple[float, float]:
    # Runge–Kutta knows only the springs, and nothing of the modes' formula.
    drum, wave = Drum(3, tension=1, method="rk4", dt=0.002), [0.5**0.5, 1, 0.5**0.5]
    drum.displacement = np.outer(wave, wave)[..., None] * [0, 0, 1]
    drum.advance(1)
    return math.sqrt(8) * math.sin(math.pi / 8), math.acos(drum.displacement[1, 1, 2])


@CHECKS.add("One mass, after a time of 1,000", "cos 2t", 1e-10)
def _swing() -> tuple[float, float]:
    return math.cos(2000), _one_mass(1000)


@CHECKS.add("One mass, critically damped", "(1 + 2t) exp(−2t)", 1e-10)
def _critical() -> tuple[float, float]:
    return 4 * math.exp(-3), _one_mass(1.5, damping=4)


@CHECKS.add("Order of Runge–Kutta's error", "4", 0.02)
def _order() -> tuple[float, float]:
    coarse, fine = (_one_mass(2, method="rk4", dt=dt) - math.cos(4) for dt in (0.02, 0.01))
    return 4, math.log2(coarse / fine)


@CHECKS.add("Speed of a pulse on a string", "√(kT)", 0.01)
def _pulse() -> tuple[float, float]:
    drum, place = Drum(999, outline="string", stiffness=4, tension=1), np.arange(999)
    drum.displacement = np.exp(-(((place - 499) / 20) ** 2))[:, None, None] * [0, 0, 1]
    drum.advance(150)
    return 2, np.argmax(drum.displacement[499:, 0, 2]) / 150


@CHECKS.add("A round drum's first overtone over its lowest", "zeros of Bessel's functions", 0.003)
def _round() -> tuple[float, float]:
    frequencies, _ = Drum(80, outline="round", tension=1).lowest_modes(2)
    return 3.8317060 / 2.4048256, frequencies[1] / frequencies[0]
