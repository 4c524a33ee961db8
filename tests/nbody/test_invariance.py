"""What must not matter, on random scenes that combine features. None needs a known answer."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support import assert_close

import jostle
from jostle import NBody

SEEDS, COUNT, DURATION = range(4), 6, 2.0
FEATURES = "drag", "B", "g", "spring", "rod", "bounce", "trap", "pair", "relativity"


def scene(seed, length=1.0, time=1.0, mass=1.0, shift=0.0, turn=None, order=None, times=""):
    """A star, two planets, a moon and a close pair, with four of the features."""
    rng, turn = np.random.default_rng(seed), np.eye(3) if turn is None else turn
    chosen = [FEATURES[(3 * seed + k) % len(FEATURES)] for k in (0, 1, 2, 4)]
    x = np.array([[0, 0, 0], [1, 0, 0], [1.03, 0, 0], [-2, 0, 0], [0, 3, 0], [0.3, 3, 0]])
    v = np.array([[0, 0, 0], [0, 1, 0], [0, 1.5, 0], [0, -0.7, 0], [-0.4, 0, 0], [-0.7, 0, 0]])
    x, v = x + rng.normal(0, 0.002, x.shape), v + rng.normal(0, 0.02, x.shape)
    m, speed = np.array([1, 1e-2, 1e-4, 1e-3, 1e-4, 2e-4]), length / time
    order = np.arange(COUNT) if order is None else order
    place, origin = np.argsort(order), length * shift * np.array([1, -2, 0.5])
    sim = NBody(
        origin + length * (x @ turn.T)[order],
        speed * (v @ turn.T)[order],
        mass * m[order],
        G=length**3 / time**2 / mass,
        k_e=0,
    )
    if "drag" in chosen:
        sim.set(drag=1e-5 * mass / time)
    if "B" in chosen:
        sim.set(B=tuple(turn @ [0.1, 0, 0.3] / time))
        sim.charge = sim.mass
    if "g" in chosen:
        sim.set(g=tuple(turn @ [0, 0.05, 0.02] * speed / time))
    if "spring" in chosen:
        sim.spring(place[3], place[4], 1e-4 * mass / time**2)
    if "rod" in chosen:
        sim.rod(place[0], place[3])
    if "bounce" in chosen:
        sim.edit(place[4:], radius=0.05 * length)
    if "trap" in chosen:
        centre = dict(zip(("x0", "y0", "z0"), origin.tolist(), strict=True))
        well = "m*k*((x - x0)^2 + (y - y0)^2 + (z - z0)^2)*cos(w*t)"
        sim.add_force(
            "trap", potential=well + times, on=place, k=0.02 / time**2, w=3 / time, **centre
        )
    if "pair" in chosen:
        law, depth = "D*m1*m2*(1 - r/s)^4" + times.replace("t <", "r <"), 20 * speed**2 / mass
        sim.add_force("skin", pair=law, cutoff=0.25 * length, D=depth, s=0.25 * length)
    if "relativity" in chosen:
        sim.set(relativity=True, c=300 * speed)
    return sim


def end(sim):
    sim.advance(DURATION)
    return sim.position[:COUNT]


def with_bystanders(sim, count, mass):
    """A ball that is too far away to matter, and too wide for its own gravity to."""
    x = 1e7 + 1e5 * np.random.default_rng(count).normal(size=(count, 3))
    sim.add(x, mass=mass, inertia=mass or 0)
    return sim


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("count", "mass"), [(100, 1e-3), (3000, 0), (3000, 1e-12), (6000, 1e-3)])
def test_distant_bodies_change_nothing(seed, count, mass):
    assert_close(end(with_bystanders(scene(seed), count, mass)), end(scene(seed)), atol=1e-5)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_feature_that_acts_only_on_distant_bodies_changes_nothing(seed):
    sim = with_bystanders(scene(seed), 150, 1e-3)
    sim.spring(20, 21, 1e-3)
    sim.rod(30, 31)
    sim.add_force("wind", force=("m*sin(5*t)", "0", "0"), on=[40, 41])
    assert_close(end(sim), end(scene(seed)), atol=1e-5)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("shift", [1e-9, 1e3])
def test_a_scene_may_be_moved_and_turned(seed, shift):
    turn = Rotation.random(random_state=seed).as_matrix()
    moved = end(scene(seed, shift=shift, turn=turn)) - shift * np.array([1, -2, 0.5])
    assert_close(moved @ turn, end(scene(seed)), atol=1e-7)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("count", [0, 150])
@pytest.mark.parametrize(("length", "time", "mass"), [(1.5e11, 5e6, 2e30), (5e-11, 2e-17, 9e-31)])
def test_a_scene_may_be_rescaled(seed, count, length, time, mass):
    sim = scene(seed, length, time, mass)
    x = 1e7 + 1e5 * np.random.default_rng(0).normal(size=(count, 3))
    if count:
        sim.add(length * x, mass=1e-3 * mass)
    sim.advance(DURATION * time)
    assert_close(sim.position[:COUNT] / length, end(scene(seed)), atol=1e-5 if count else 1e-8)


@pytest.mark.parametrize("seed", [1, 2])
def test_a_formula_may_be_written_another_way(seed):
    assert_close(end(scene(seed, times="*(t < 1e9)")), end(scene(seed)), atol=1e-8)


@pytest.mark.parametrize("seed", SEEDS)
def test_bodies_may_be_reordered(seed):
    order = np.random.default_rng(seed).permutation(COUNT)
    assert_close(end(scene(seed, order=order)), end(scene(seed))[order], atol=1e-8)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("count", "mass"), [(0, 0), (100, 0), (150, 1e-3), (4500, 1e-3)])
def test_a_run_may_be_saved_at_any_moment(seed, count, mass, tmp_path):
    sim = with_bystanders(scene(seed), count, mass) if count else scene(seed)
    sim.advance(np.random.default_rng(seed).uniform(0.1, 1))
    sim.save(tmp_path / "run.npz")
    opened = jostle.load(tmp_path / "run.npz")
    for run in (sim, opened):
        run.advance(0.5)
    assert np.array_equal(opened.position, sim.position)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("count", [0, 150])
def test_other_bodies_may_be_renamed_and_removed_in_mid_run(seed, count):
    sim = with_bystanders(scene(seed), count + 5, 1e-3)
    sim.advance(0.7)
    sim.name = [f"body {k}" for k in range(len(sim.mass))]
    sim.remove([COUNT, COUNT + 2])
    sim.advance_to(DURATION)
    assert_close(sim.position[:COUNT], end(scene(seed)), atol=1e-5)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("count", [0, 150])
def test_a_run_goes_on_from_a_scene_file(seed, count, tmp_path):
    sim = with_bystanders(scene(seed), count, 1e-3) if count else scene(seed)
    sim.advance(0.7)
    sim.save(tmp_path / "run.toml")
    opened = jostle.load(tmp_path / "run.toml")
    for run in (sim, opened):
        run.advance(0.5)
    assert_close(opened.position[:COUNT], sim.position[:COUNT], atol=1e-5)
