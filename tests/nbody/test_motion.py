"""The integrators against exact and published answers."""

import signal
import threading

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from support import assert_close

import jostle
from jostle import NBody, SimulationError
from jostle.testing import assert_identical


def energy_error(sim, duration):
    before = sim.measure()["energy"]
    sim.advance(duration)
    return abs(sim.measure()["energy"] / before - 1)


def kepler(eccentricity=0.0, **parameters):
    """A tracer at the far end of an orbit of period 2π."""
    far = 1 + eccentricity
    velocity = [[0, 0], [0, np.sqrt((1 - eccentricity) / far)]]
    return NBody([[0, 0], [far, 0]], velocity, mass=[1, 0], **parameters)


def among_many(sim):
    """With distant, idle company, so that it takes the methods for many bodies."""
    sim.add(np.full((2001, sim.dim), 1e4) + np.arange(2001)[:, None], mass=0, fixed=True)
    return sim


def test_the_pythagorean_problem():
    sim = NBody([[1, 3], [-2, -1], [1, -1]], mass=[3, 4, 5])
    sim.advance(10)
    published = [
        [0.7784804101, 0.1413923003],
        [-2.0250924780, 0.0972193841],
        [1.1529857363, -0.1626108875],
    ]
    assert_close(sim.position, published, atol=1e-9)
    sim.advance_to(70)
    assert sim.measure()["energy"] == pytest.approx(-769 / 60, rel=1e-9, abs=0)


@pytest.mark.parametrize(("softening", "seed"), [(0.01, 0), (0.01, 1), (0, 2)])
def test_a_plummer_cluster_keeps_its_energy_by_default(softening, seed):
    start = jostle.preset("nbody/star-cluster", count=1000, seed=seed)
    sim = NBody(start.position, start.velocity, start.mass, softening=softening)
    leapfrog = sim.copy()
    leapfrog.set(integrator="leapfrog")
    # Only the leapfrog's kicks are equal, opposite and along the line between two bodies.
    for run, energy, push, spin in ((sim, 1e-6, 1e-7, 1e-7), (leapfrog, 1e-4, 1e-13, 1e-9)):
        assert energy_error(run, 1) < energy
        for name, allowed in (("momentum_x", push), ("angular_momentum_z", spin)):
            assert run.measure()[name] == pytest.approx(start.measure()[name], abs=allowed)


@pytest.mark.parametrize("eccentricity", [0, 0.9, 0.9999])
def test_kepler_orbits_close(eccentricity):
    sim = kepler(eccentricity)
    sim.advance(20 * np.pi)
    assert_close(sim.position[1], [1 + eccentricity, 0], atol=1e-9)


def test_a_tight_pair_far_from_the_origin_keeps_its_digits():
    sim = kepler(0.5)
    sim.position = sim.position + 2.0**40
    sim.advance(20 * np.pi)
    assert_close(sim.velocity[1], kepler(0.5).velocity[1], atol=1e-10)


def test_a_tracer_among_many_has_its_orbit_resolved():
    sim = among_many(kepler(0.8))
    sim.advance(4 * np.pi)
    assert_close(sim.position[1], [1.8, 0], atol=5e-3)


@pytest.mark.parametrize("company", [lambda sim: sim, among_many])
def test_a_fast_body_from_afar_does_not_leap_past_its_target(company):
    sim = NBody([[0, 0], [-3000, 0.01]], [[0, 0], [10, 0]], charge=1, fixed=[True, False], G=0)
    company(sim).advance(600)
    assert np.arctan2(*sim.velocity[1, ::-1]) == pytest.approx(2 * np.arctan(1), abs=2e-3)


def test_a_given_step_is_the_leapfrog_at_exactly_that_step():
    for sim in (kepler(0.3, dt=0.05), among_many(kepler(0.3, dt=0.05))):
        x, v = sim.position[1].copy(), sim.velocity[1].copy()
        for _ in range(100):
            v -= 0.025 * x / np.linalg.norm(x) ** 3
            x += 0.05 * v
            v -= 0.025 * x / np.linalg.norm(x) ** 3
        sim.step(100)
        assert sim.time == 5
        assert_close(sim.position[1], x, atol=1e-12)


def test_a_step_from_between_steps_is_still_dt_long():
    sim = kepler(dt=0.1)
    sim.advance(0.25)
    sim.step()
    assert sim.time == pytest.approx(0.35)


def test_an_edit_starts_from_the_shown_state():
    sim = kepler()
    sim.advance(0.123)
    x, v = sim.position, sim.velocity
    sim.set(G=0)
    sim.advance(2)
    assert_close(sim.position, x + 2 * v, atol=1e-14)


def test_a_fixed_body_pulls_and_never_moves():
    sim = NBody([[0, 0], [1, 0]], [[5, 5], [0, 1]], fixed=[True, False], g=(0, 0))
    sim.advance(np.pi)
    assert_close(sim.position, [[0, 0], [-1, 0]], atol=1e-12)


@pytest.mark.parametrize("dt", [None, 0.7])
def test_a_magnetic_field_keeps_the_speed(dt):
    sim = NBody([[0, 0, 0]], [[3, 0, 4]], charge=2, B=(0.1, 0.2, 1), dt=dt)
    sim.advance(1000)
    assert np.linalg.norm(sim.velocity) == pytest.approx(5, rel=1e-11, abs=0)


@pytest.mark.parametrize(("dt", "tolerance"), [(None, 1e-9), (1e-3, 1e-5)])
@pytest.mark.parametrize("drag_law", ["linear", "quadratic"])
def test_the_surroundings_against_an_independent_solver(dt, tolerance, drag_law):
    g, E, B = np.array([[0, 0, -1], [0.5, 0, 0.2], [0.3, 0, 2]])

    def rates(t, y):
        v = y[3:]
        drag = 0.4 * v * (np.linalg.norm(v) if drag_law == "quadratic" else 1)
        return [*v, *(g + (3 * (E * np.cos(1.5 * t) + np.cross(v, B)) - drag) / 2)]

    expected = solve_ivp(rates, (0, 4), [0, 0, 0, 1, 0, 1], "DOP853", rtol=1e-12, atol=1e-12).y[
        :, -1
    ]
    sim = NBody(
        [[0, 0, 0]],
        [1, 0, 1],
        2,
        3,
        g=g,
        E=E,
        B=B,
        E_frequency=1.5,
        drag=0.4,
        drag_law=drag_law,
        dt=dt,
    )
    start = sim.conserved()
    sim.advance(4)
    assert_close([*sim.position[0], *sim.velocity[0]], expected, atol=tolerance)
    assert sim.conserved().drift_from(start) < tolerance


@pytest.mark.parametrize("law", ["sine", "hooke", "lennard-jones", lambda s: np.sign(s - 0.4)])
@pytest.mark.parametrize(("side", "tolerance"), [(3, 1e-6), (8, 2e-3)])
def test_laws_that_jump_neither_stall_nor_leak(law, side, tolerance):
    x = 0.7 * (np.indices((side, side)).reshape(2, -1).T - (side - 1) / 2)
    v = np.random.default_rng(0).normal(size=x.shape)
    sim = NBody(
        x, v, nuclear_charge=1, G=0, nuclear_law=law, boundary="box", boundary_size=side / 2
    )
    start = sim.conserved()
    sim.advance(4)
    assert sim.conserved().drift_from(start) < tolerance
    assert sim.steps < 20_000


def test_a_pair_that_settles_on_a_jump_does_not_stall():
    law = lambda s: np.sign(s - 0.4)  # noqa: E731
    sim = NBody([[0, 0], [0.7, 0]], nuclear_charge=1, G=0, nuclear_law=law, drag=1)
    sim.advance(30)
    assert np.ptp(sim.position[:, 0]) == pytest.approx(0.4, abs=1e-3)
    assert sim.steps < 50_000


@pytest.mark.parametrize("company", [lambda sim: sim, among_many])
def test_a_head_on_fall_stops_with_the_last_good_state(company):
    sim = company(NBody([[-1, 0], [1, 0]], name=["left", "right"]))
    with pytest.raises(SimulationError, match=r"0 \(left\) and 1 \(right\) hit head-on"):
        sim.advance(5)
    assert sim.time == pytest.approx(np.pi / np.sqrt(2), rel=1e-4)
    assert sim.position[0, 0] < sim.position[1, 0]


def test_an_overflow_stops_with_the_last_good_state():
    sim = NBody([[0, 0], [0.25, 0]], nuclear_charge=1, G=0, g=(1e90, 0), dt=1e3)
    with pytest.raises(SimulationError, match="overflow"):
        sim.advance(1e9)
    assert sim.time > 0
    assert np.isfinite(sim.position).all()


@pytest.mark.parametrize("count", [0, 1, 3])
def test_free_flight_can_be_stepped_for_ever(count):
    sim = NBody(np.eye(3)[:count], np.eye(3)[:count], G=0)
    sim.step(5000)
    assert_close(sim.position, np.eye(3)[:count] * (1 + sim.time), rtol=1e-12)


@pytest.mark.parametrize("name", ["nbody/figure-eight", "nbody/star-cluster", "nbody/nuclei"])
def test_ctrl_c_leaves_a_state_on_the_unbroken_run(name):
    sim, unbroken = jostle.preset(name), jostle.preset(name)
    sim.step()
    threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        sim.advance(1e9)
    for end in (sim.time + 0.05, sim.time + 0.5):
        sim.advance_to(end)
        unbroken.advance_to(end)
        np.testing.assert_array_equal(sim.position, unbroken.position)
    # Until a step of blocks has passed, only the run that tried it knows that it was given up.
    assert_identical(sim, unbroken)


def ring(count):
    angle = 2 * np.pi * np.arange(count) / count
    return np.stack([np.cos(angle), np.sin(angle)], axis=1)


@pytest.mark.parametrize(("length", "mass", "units"), [(1, 1, "own"), (1e11, 1e30, "si")])
@pytest.mark.parametrize(("count", "method"), [(2, "auto"), (2, "tree"), (200, "auto")])
def test_a_softened_ring_falls_through_its_centre(count, method, length, mass, units):
    sim = NBody(
        length / 10 * ring(count), mass=mass / count, softening=length, method=method, units=units
    )
    chords = np.sin(np.pi * np.arange(count) / count) ** 2

    def slope(_, y):
        return y[1], -y[0] * (2 * chords / (1 + 4 * chords * y[0] ** 2) ** 1.5).mean()

    radius = solve_ivp(slope, (0, 3), [0.1, 0], rtol=1e-10, atol=1e-12).y[0, -1]
    sim.advance(3 * (length**3 / (sim.parameters.G * mass)) ** 0.5)
    assert radius < 0
    assert_close(sim.position / length, radius * ring(count), atol=1e-4)


@pytest.mark.parametrize("method", ["auto", "tree"])
def test_free_bodies_pass_through_one_point(method):
    sim = NBody(ring(200) / 10, -0.3 * ring(200), G=0, method=method)
    sim.advance(10)
    assert_close(sim.position, -2.9 * ring(200), atol=1e-12)
