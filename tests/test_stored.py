"""States that format 1 wrote. They must open, whole, in every later version."""

import numpy as np
import pytest
from support import ROOT

import jostle
from jostle import sims

TIME = 0.37  # at which each was saved: between two steps
STARTS = {
    "nbody": lambda: jostle.NBody(
        np.random.default_rng(0).normal(size=(6, 3)), name="star", dt=0.1, softening=0.5
    ),
    "gas": lambda: jostle.Gas.fill(12, 0.3, species=["oil", "water"] * 6, polarity={"water": 1}),
    "drum": lambda: jostle.Drum(4, drive=1, damping=0.1, method="rk4"),
    "heat": lambda: jostle.Heat(
        [0, 1, 3, 2, 0], conductivity=[1, 1, 2, 2, 2], left=1, method="crank-nicolson", dt=0.1
    ),
    "asteroids": lambda: jostle.Asteroids(8, speed=2),
}


@pytest.mark.parametrize("kind", sims.simulations())
def test_a_state_of_format_1_opens_whole_and_goes_on(kind):
    path = ROOT / "tests" / "stored" / f"{kind}-1.npz"
    stored, fresh = jostle.load(path), STARTS[kind]()
    assert (stored.time, stored.parameters) == (TIME, fresh.parameters)
    with np.load(path) as arrays:
        for name in arrays.keys() - {"jostle"}:
            np.testing.assert_array_equal(stored.pack()[name], arrays[name], err_msg=name)
    stored.advance_to(1)
    fresh.advance_to(1)
    for name in fresh.arrays:
        np.testing.assert_allclose(
            getattr(stored, name), getattr(fresh, name), atol=1e-9, err_msg=name
        )
