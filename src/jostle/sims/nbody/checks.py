"""N-body against exact and published answers."""

import math
from typing import Any

import numpy as np

from jostle.core.checks import Checks, UnavailableError
from jostle.core.errors import InputError
from jostle.core.validation import Floats
from jostle.sims.nbody.arrangements import arranged
from jostle.sims.nbody.gpu.adapter import any_adapter
from jostle.sims.nbody.model import NBody

CHECKS = Checks()


def _pythagorean() -> NBody:
    return NBody([[1, 3], [-2, -1], [1, -1]], mass=[3, 4, 5])


@CHECKS.add("Far end of an ellipse with e = 0.9, after 10.5 periods", "Kepler", 1e-9)
def _kepler() -> tuple[float, float]:
    sim = NBody([[0.0, 0], [0.1, 0]], [[0.0, 0], [0, math.sqrt(19)]], [1, 0])
    sim.advance(21 * math.pi)
    return -1.9, sim.position[1, 0]


@CHECKS.add("Pythagorean problem: x of the lightest at t = 10", "REBOUND's IAS15", 1e-9)
def _pythagorean_place() -> tuple[float, float]:
    sim = _pythagorean()
    sim.advance(10)
    return 0.7784804101, sim.position[0, 0]


@CHECKS.add("Pythagorean problem: energy at t = 70", "−769/60, at the start", 1e-9)
def _pythagorean_energy() -> tuple[float, float]:
    sim = _pythagorean()
    sim.advance(70)
    return -769 / 60, sim.measure()["energy"]


@CHECKS.add("Closest approach of a charge fired head-on", "2kq²/mv²", 1e-6)
def _turning_point() -> tuple[float, float]:
    sim = NBody([[0.0, 0], [1e8, 0]], [[0, 0], [-1, 0]], charge=1, fixed=[True, False], G=0)
    while (speed := -sim.velocity[1, 0]) > 1e-6:  # in strides too short to pass the turn
        sim.advance(min(sim.position[1, 0] / speed, speed / abs(sim.accelerations()[1, 0])) / 4)
    return 2, sim.position[1, 0]


@CHECKS.add("Diameter of a circle in a magnetic field", "2mv/qB", 1e-9)
def _gyration() -> tuple[float, float]:
    sim = NBody([[0, 0]], [[3, 0]], mass=2, charge=1, B=4)
    sim.advance(math.pi / 2)
    return -3, sim.position[0, 1]


def _fast_bounce(**parameters: Any) -> tuple[float, float]:
    sim = NBody([[-0.5, 0], [0.5, 0]], [[100, 0], [-100, 0]], radius=0.01, G=0, **parameters)
    sim.advance(0.01)
    return 0.52, sim.position[1, 0]


CHECKS.add("Fast bodies bounce, and don't pass through", "geometry", 1e-9)(_fast_bounce)


def _outside_a_shell(**parameters: Any) -> tuple[float, float]:
    x: Floats = np.vstack([arranged("shell", 5000, 3), [[2, 0, 0]]])
    return -1 / 4, NBody(x, mass=1 / 5000, **parameters).accelerations()[-1, 0]


@CHECKS.add("Pull outside a shell of 5,000, by the direct sum", "Newton's shell theorem", 1e-5)
def _shell_direct() -> tuple[float, float]:
    return _outside_a_shell(method="direct")


@CHECKS.add("The same, by the tree", "Newton's shell theorem", 1e-3)
def _shell_tree() -> tuple[float, float]:
    return _outside_a_shell(method="tree")


def _require_gpu() -> None:
    try:
        any_adapter()
    except InputError as error:
        raise UnavailableError(error) from None


@CHECKS.add("The same, on the GPU", "Newton's shell theorem", 1e-4)
def _shell_gpu() -> tuple[float, float]:
    _require_gpu()
    return _outside_a_shell(device="gpu")


@CHECKS.add("Half a circular orbit, on the GPU", "Kepler", 1e-4)
def _orbit_gpu() -> tuple[float, float]:
    _require_gpu()
    sim = NBody([[0, 0], [1, 0]], [[0, 0], [0, 1]], [1, 0], dt=0.01, device="gpu")
    sim.advance(math.pi)
    return -1, sim.position[1, 0]


@CHECKS.add("Fast bodies bounce, on the GPU", "geometry", 1e-4)
def _bounce_gpu() -> tuple[float, float]:
    _require_gpu()
    return _fast_bounce(device="gpu")
