"""What 0.1.0 and 0.2.0 wrote, in format 1. It must open, whole, in every later version."""

import numpy as np
import pytest
from stored_runs import RUNS
from support import ROOT, assert_close

import jostle
from jostle import sims
from jostle.testing import assert_identical

STORED = ROOT / "tests" / "stored"
TIME = 0.37  # at which each was saved: between two steps


def scattered(count):
    return np.random.default_rng(0).normal(size=(count, 3))


def struck(drum):
    drum.strike(0.4, 0.5, speed=-1)
    return drum


# Each start, and a key that shows that its file holds what it is there for.
STARTS = {
    "nbody": (
        lambda: jostle.NBody(scattered(6), name="star", dt=0.1, softening=0.5),
        "inner.leapfrog.count",
    ),
    "nbody-radau": (
        lambda: jostle.NBody(scattered(3), charge=[1, -1, 0], inertia=2, softening=0.2, B=1),
        "inner.radau.series",
    ),
    "nbody-tree": (
        lambda: jostle.NBody(scattered(120), mass=0.01, softening=0.2, method="tree"),
        "inner.leapfrog.wish",
    ),
    "nbody-resting": (
        lambda: jostle.NBody(
            [[0, -0.9]], radius=0.1, g=(0, -9), boundary="box", boundary_size=1, drag=0.1
        ),
        "inner.probation",
    ),
    "nbody-particle-js": (
        lambda: jostle.NBody(
            scattered(5),
            charge=1,
            nuclear_charge=1,
            color_charge=[0, 1, 2, 3, 1],
            drawn_radius=0.1,
            dt=0.05,
            nuclear_range=3,
            contact_distance=0.1,
            speed_limit=5,
            lorentz=True,
            post_newtonian=True,
            fine_structure=0.1,
            color_strength=0.5,
            noise=0.2,
        ),
        "color_charge",
    ),
    "gas": (
        lambda: jostle.Gas.fill(12, 0.3, species=["oil", "water"] * 6, polarity={"water": 1}),
        "events.due",
    ),
    "gas-bonds": (
        lambda: jostle.Gas.fill(
            40, 0.4, mass=0.05, polarity=1, bond_strength=2, left_temperature=2, piston=0.9
        ),
        "events.bonds",
    ),
    "drum": (lambda: jostle.Drum(4, drive=1, damping=0.1, method="rk4"), "inner.known"),
    "drum-exact": (lambda: struck(jostle.Drum(5, drive=1)), "known"),
    "drum-outline": (lambda: struck(jostle.Drum(7, outline="round", stiffness=50)), "inner.count"),
    "heat": (
        lambda: jostle.Heat(
            [0, 1, 3, 2, 0], conductivity=[1, 1, 2, 2, 2], left=1, method="crank-nicolson", dt=0.1
        ),
        "inner.count",
    ),
    "heat-plate": (
        lambda: jostle.Heat(
            np.arange(12).reshape(4, 3), source=1, bottom=2, left=[[0, 0], [1, 3]], diffusivity=0.01
        ),
        "inner.dt",
    ),
    "asteroids": (lambda: jostle.Asteroids(8, speed=2), "generation"),
}

# What only steered the methods of that time.
WORKED_OUT = {
    "heat": ["dt", "inner.dt"],
    "gas": ["cells", "events.links", "events.due", "events.images", "averages.window_origin"],
}


def test_every_simulation_has_one():
    assert STARTS.keys() >= sims.simulations().keys()


@pytest.mark.parametrize("case", STARTS)
def test_a_state_opens_whole_and_goes_on(case):
    (start, telling), path = STARTS[case], STORED / f"{case}-1.npz"
    stored, fresh = jostle.load(path), start()
    if fresh.kind == "heat":
        fresh.set(horizon=10)  # its default then
    assert (stored.time, stored.parameters) == (TIME, fresh.parameters)
    with np.load(path) as arrays:
        assert (arrays[telling] > 0).any()
        packed = stored.pack()
        for key in arrays.keys() - {"jostle", *WORKED_OUT.get(fresh.kind, ())}:
            np.testing.assert_array_equal(packed[key], arrays[key], err_msg=key)
    # Only processors' rounding parts the two.
    later, allowed = (0.45, 1e-6) if case == "gas-bonds" else (1, 1e-9)
    stored.advance_to(later)
    fresh.advance_to(later)
    if case in ("nbody-tree", "nbody-resting"):  # Those began with other steps than today's.
        allowed = 1e-4 if case == "nbody-tree" else allowed
    elif case not in ("heat-plate", "drum-outline"):
        assert stored.steps == fresh.steps
    for name in fresh.arrays:
        assert_close(getattr(stored, name), getattr(fresh, name), atol=allowed, err_msg=name)


@pytest.mark.parametrize("case", RUNS)
def test_a_run_under_each_integrator_opens_whole_and_goes_on(case):
    (start, history, allowed), path = RUNS[case], STORED / f"nbody-{case}-0.2.0.npz"
    stored, fresh = jostle.load(path), start()
    assert (stored.time, stored.parameters) == (TIME, fresh.parameters)
    assert stored.view.lesson == fresh.view.lesson
    with np.load(path) as arrays:
        assert any(history in key for key in arrays)
        packed = stored.pack()
        for key in (key for key in arrays if key != "jostle" and history not in key):
            np.testing.assert_array_equal(packed[key], arrays[key], err_msg=key)
    for sim in (stored, fresh):
        sim.advance_to(0.5)
    assert_close(stored.position, fresh.position, atol=allowed)


def test_a_scene_with_a_table_opens_whole():
    sim = jostle.load(STORED / "bodies-1.toml")
    assert sim.position.tolist() == [[0, 0], [1.5, -0.25]]
    assert sim.velocity.tolist() == [[0, 0], [0, 5.1]]
    assert (sim.mass.tolist(), sim.fixed.tolist()) == ([1, 3e-6], [True, False])
    assert (sim.name.tolist(), sim.color[0].tolist()) == (["Sól", "=b, c"], [1, 0, 0])
    p = sim.parameters
    assert (p.units, p.softening, p.g) == ("astronomical", 0.01, (0, -1, 0))
    assert sim.view == jostle.View(title="Two", radius=2, display={"field": "gravity"})


def test_a_scene_with_a_preset_opens_whole():
    made = jostle.preset("gas/dye-drop", count=300, seed=4, thermostat=True)
    sim = jostle.load(STORED / "preset-1.toml")
    assert_identical(sim, made)
    assert (sim.origin, sim.view.radius) == (made.origin, made.view.radius)


@pytest.mark.parametrize(("case", "edited"), [("start", False), ("edited", True)])
def test_a_preset_with_no_history_keeps_its_theory_only_if_it_is_still_the_start(case, edited):
    sim = jostle.load(STORED / f"cyclotron-{case}-1.npz")
    assert (sim.parameters.B[2], sim.origin.built.B[2], sim.origin.edited) == (2, 1, edited)
