"""A force and an integrator, added as the architecture page says."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pytest
from support import assert_close

import jostle
from jostle.core.storage import Keys
from jostle.sims.nbody import dynamics, forces, storage
from jostle.sims.nbody.forces.term import Contribution, Term
from jostle.sims.nbody.integrators.integrator import Integrator
from jostle.sims.nbody.state import Motion
from jostle.testing import assert_identical


class Trap(Term):
    """a = −4 x, so ω = 2."""

    active, moved = True, np.array([0])

    def evaluate(self, x, v, before):
        return Contribution(-4 * x, smooth=-4 * x, max_frequency=2)

    def energy(self, x, v, time):
        return 2 * float(self.bodies.inertia @ (x * x).sum(axis=1))


@pytest.fixture(autouse=True)
def trap(monkeypatch):
    monkeypatch.setattr(forces, "TERMS", (*forces.TERMS, Trap))


@pytest.mark.parametrize("dt", [None, 0.005])
def test_a_new_term_moves_bodies_and_is_in_the_energy(dt):
    sim = jostle.NBody([[1, 0]], mass=3, dt=dt)
    sim.advance(1)
    # The leapfrog is off by about (ω h)², and by default ω h is at most 0.02.
    assert_close(sim.position, [[np.cos(2), 0]], atol=4e-4)
    assert_close(sim.measure()["energy"], 6, rtol=4e-4)


class Before(NamedTuple):
    slope: np.ndarray


class AdamsBashforth(Integrator):
    """Of second order, from the last step's slopes."""

    history, prefix, keys = Before, "adams.", Keys("slope")

    def start(self, state):
        a = state.system.forces.accelerations(state.position, state.velocity, state.time)
        return Before(np.stack([state.velocity, a]))

    def advance(self, state, limit, most, clip):
        whole = state.system.parameters.dt
        if state.time >= limit or (state.time + whole > limit and not clip):
            return None
        h, now = min(whole, limit - state.time) if clip else whole, self.start(state)
        slope = now.slope + h / (2 * whole) * (now.slope - state.history.slope)
        motion = Motion(state.position + h * slope[0], state.velocity + h * slope[1])
        return replace(
            state, motion=motion, time=state.time + h, steps=state.steps + 1, history=now
        )


def test_a_new_integrator_runs_and_resumes_with_its_own_history(monkeypatch, tmp_path):
    monkeypatch.setattr(dynamics, "choose", lambda state: AdamsBashforth())
    monkeypatch.setattr(storage, "SERIALISERS", [AdamsBashforth()])
    sim = jostle.NBody([[1, 0]], dt=0.001)
    sim.advance(0.4567)
    sim.save(tmp_path / "half.npz")
    resumed = jostle.load(tmp_path / "half.npz")
    for run in (sim, resumed):
        run.advance_to(1)
    assert "inner.adams.slope" in sim.pack()
    assert_identical(sim, resumed)
    assert_close(sim.position, [[np.cos(2), 0]], atol=1e-5)
