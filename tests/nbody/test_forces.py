"""Each force against its formula, and against the gradient of the energy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import assert_close

from jostle import NBody
from jostle.numerics import bvh

CASES = {
    "gravity": {"k_e": 0, "k_n": 0},
    "coulomb": {"G": 0, "k_n": 0},
    "softened": {"k_n": 0, "softening": 0.3, "G": 1.5, "k_e": 0.7},
    "flat": {"k_n": 0, "softening": 0.1, "falloff": "1/r"},
    "uniform": {"G": 0, "k_e": 0, "k_n": 0, "g": (0.3, -1), "E": (2, 0.5)},
    **{
        str(name): {"G": 0, "k_e": 0, "k_n": 1.3, "nuclear_range": 1.7, "nuclear_law": law}
        for name, law in [
            *((law, law) for law in ("sine", "hooke", "yukawa", "lennard-jones")),
            ("function", lambda s: np.cos(5 * s)),
            ("table", [[0, -2], [0.25, 1], [1, 0.5]]),
        ]
    },
}


def scattered(count, dim, seed=0, **parameters):
    rng, side = np.random.default_rng(seed), int(np.ceil(count ** (1 / dim)))
    sites = np.indices((side,) * dim).reshape(dim, -1).T[:count]
    properties = {
        "mass": rng.uniform(0.5, 2, count),
        "charge": rng.normal(size=count),
        "nuclear_charge": rng.normal(size=count),
    }
    x = sites + rng.uniform(-0.2, 0.2, sites.shape)
    return NBody(x, rng.normal(size=x.shape), **{**properties, **parameters})


def by_the_formula(sim):
    """The model's equation in plain NumPy, with the sine law."""
    p, d = sim.parameters, sim.position[None] - sim.position[:, None]
    r = np.linalg.norm(d, axis=2) + np.eye(len(d))
    m, q, n = (np.outer(a, a) for a in (sim.mass, sim.charge, sim.nuclear_charge))
    power = 1 if p.falloff == "1/r" else 1.5
    strength = (p.G * m - p.k_e * q) / (r**2 + p.softening**2) ** power
    strength += p.k_n * n * np.sin(2 * np.pi * r / p.nuclear_range) * (r < p.nuclear_range) / r
    return (strength[..., None] * d).sum(axis=1) / sim.inertia[:, None]


@pytest.mark.parametrize("dim", [2, 3])
@pytest.mark.parametrize("case", CASES)
def test_the_force_is_minus_the_gradient_of_the_energy(case, dim):
    sim = scattered(9, dim, inertia=np.linspace(1, 3, 9), **CASES[case])
    x, force, h = sim.position, sim.accelerations() * sim.inertia[:, None], 1e-6
    gradient = np.zeros_like(x)
    for index in np.ndindex(x.shape):
        for sign in (1, -1):
            moved = x.copy()
            moved[index] += sign * h
            sim.position = moved
            gradient[index] += sign * sim.measure()["potential"] / (2 * h)
    assert abs(force).max() > 0.1
    assert_close(force, -gradient, atol=1e-7 * abs(force).max())


@pytest.mark.parametrize("case", CASES)
def test_the_integrator_for_few_bodies_feels_the_same_forces(case):
    sim = scattered(9, 3, inertia=np.linspace(1, 3, 9), **CASES[case])
    sim.velocity = 0
    expected = sim.accelerations()
    sim.advance(1e-6)
    assert_close(sim.velocity / 1e-6, expected, atol=1e-8 * abs(expected).max())


@pytest.mark.parametrize("dim", [2, 3])
@pytest.mark.parametrize("count", [1, 2, 7, 401, 1500])
@pytest.mark.parametrize(("precision", "tolerance"), [("double", 1e-12), ("single", 3e-5)])
def test_the_tuned_sum_matches_the_formula(count, dim, precision, tolerance):
    sim = scattered(count, dim, softening=0.05, nuclear_range=1.6, precision=precision)
    expected = by_the_formula(sim)
    assert_close(sim.accelerations(), expected, atol=tolerance * abs(expected).max())


def test_a_sum_too_long_for_one_round_of_tasks_misses_no_pair():
    rng = np.random.default_rng(0)
    sim = NBody(
        rng.normal(size=(25_000, 3)), mass=rng.random(25_000), softening=0.01, method="direct"
    )
    chosen = rng.choice(25_000, 50)
    d = sim.position - sim.position[chosen, None]
    weights = sim.mass / ((d**2).sum(axis=2) + 1e-4) ** 1.5
    assert_close(sim.accelerations()[chosen], (weights[..., None] * d).sum(1), rtol=1e-9)


@pytest.mark.parametrize(
    ("length", "mass", "away"), [(1e20, 1e40, 0), (1e-15, 1e-27, 0), (1, 1, 1e9)]
)
def test_single_precision_copes_with_any_units_and_origin(length, mass, away):
    x = np.random.default_rng(0).normal(size=(300, 3)) * length + away
    exact, single = (NBody(x, mass=mass, units="si", precision=p) for p in ("double", "single"))
    error = np.linalg.norm(single.accelerations() - exact.accelerations(), axis=1)
    assert (error < 1e-4 * np.linalg.norm(exact.accelerations(), axis=1)).all()


@pytest.mark.parametrize(
    ("law", "s", "profile"),
    [
        ("sine", 0.25, 1),
        ("hooke", 0.25, -0.5),
        ("yukawa", 0.25, 32 / np.e),
        ("lennard-jones", 0.4 * 2 ** (1 / 6), 0),
        ("hooke", 1, 0),
        (lambda s: s**2, 0.5, 0.25),
        ([0, 4], 0.25, 1),
    ],
)
def test_nuclear_profiles(law, s, profile):
    sim = NBody([[0, 0], [2 * s, 0]], nuclear_charge=[2, 3], G=0, nuclear_range=2, nuclear_law=law)
    assert sim.accelerations()[0, 0] == pytest.approx(6 * profile, abs=1e-12)


def test_potential_energy_of_three_in_a_row():
    sim = NBody([[0, 0], [1, 0], [10, 0]])
    assert sim.measure()["potential"] == pytest.approx(-(1 + 1 / 9 + 1 / 10), rel=1e-15, abs=0)


def test_softened_bodies_at_one_point():
    sim = NBody(np.zeros((2, 3)), softening=0.1)
    assert not sim.accelerations().any()
    assert sim.measure()["potential"] == pytest.approx(-10)


def test_a_tracer_falls_and_pulls_nothing():
    sim = NBody([[0, 0], [2, 0], [2, 0]], mass=[8, 0, 0])
    assert_close(sim.accelerations(), [[0, 0], [-2, 0], [-2, 0]], rtol=1e-12)


def test_a_charged_tracer_falls_and_yields_by_its_inertia():
    sim = NBody([[0, 0], [2, 0]], mass=[8, 0], charge=[1, 2], inertia=[8, 0.5], fixed=[True, False])
    assert_close(sim.accelerations(), [[0, 0], [-2 + 1, 0]], rtol=1e-12)
    assert sim.measure()["potential"] == pytest.approx(-8 * 0.5 / 2 + 1)


@pytest.mark.parametrize(
    ("kind", "probe"),
    [("gravity", {}), ("electric", {"charge": 1}), ("nuclear", {"nuclear_charge": 1})],
)
def test_a_field_is_the_force_on_a_unit_probe(kind, probe):
    sim = scattered(30, 3, G=float(kind == "gravity"), nuclear_range=2, E=(1, 2, 3))
    point = [0.4, 1.5, 0.6]
    field = sim.field([point], kind)[0]
    sim.add(point, **probe)
    assert_close(field, sim.accelerations()[-1], rtol=1e-12)


def test_units_set_the_constants():
    earth = NBody([[0, 0], [6.371e6, 0]], mass=[5.972e24, 0], units="si")
    assert earth.accelerations()[1, 0] == pytest.approx(-9.82, abs=0.005)
    assert earth.parameters.k_e == pytest.approx(8.98755e9)
    earth.set(units="astronomical")
    assert pytest.approx(4 * np.pi**2, rel=1e-4) == earth.parameters.G
    assert NBody([[0, 0]], units="si", G=2).parameters.G == 2


@given(st.integers(0, 300), st.integers(0, 1000), st.booleans())
def test_the_neighbour_search_finds_exactly_the_overlaps(count, seed, on_a_grid):
    rng = np.random.default_rng(seed)
    centre = rng.standard_cauchy((count, 3))
    centre = centre.round() if on_a_grid else centre
    reach = rng.lognormal(-1, 1.5, (count, 1))
    boxes = np.hstack([centre - reach, centre + reach])
    tree, found = bvh.build(boxes), np.empty(count + 1, dtype=np.int64)
    for i in range(count):
        expected = (abs(centre - centre[i]) <= reach + reach[i]).all(axis=1)
        near = bvh.overlapping.dispatcher(tree, boxes, i, found)
        assert sorted(found[:near]) == np.flatnonzero(expected).tolist()
