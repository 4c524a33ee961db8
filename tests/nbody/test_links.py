"""Springs and rods."""

import math

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.special import ellipk
from support import assert_close

import jostle
from jostle import InputError, NBody

METHODS = [
    ({}, 1e-11),
    ({"integrator": "leapfrog"}, 1e-3),
    ({"integrator": "rk4"}, 1e-6),
    ({"dt": 1e-3}, 1e-4),
]


def lengths(sim):
    ends = np.array(sim.parameters.rods)
    return np.linalg.norm(sim.position[ends[:, 0]] - sim.position[ends[:, 1]], axis=1)


def hung(x, **given):
    sim = NBody(x, fixed=np.arange(len(x)) == 0, **{"G": 0, "g": (0, -9.8)} | given)
    sim.rod(np.arange(len(x) - 1), np.arange(1, len(x)))
    return sim


@pytest.mark.parametrize(("method", "error"), METHODS)
def test_a_damped_spring(method, error):
    sim = NBody([[0, 0], [3, 0]], mass=[1, 3], G=0, **method)
    sim.spring(0, 1, 12, length=2, damping=0.6)
    sim.advance(2)
    rate, measured = math.sqrt(16 - 0.16), sim.measure()
    stretch = math.exp(-0.8) * (math.cos(2 * rate) + 0.4 / rate * math.sin(2 * rate))
    assert_close(np.ptp(sim.position[:, 0]) - 2, stretch, atol=error)
    assert_close(measured["energy"] + measured["dissipated"], 6, rtol=error)


def test_a_stiff_spring_in_orbit_and_a_long_chain():
    sim = NBody([[0, 0], [1, 0], [1.001, 0]], [[0, 0], [0, 1], [1e-3, 1]], [1, 1e-9, 1e-9])
    sim.spring(1, 2, 10)
    before = sim.measure()["energy"]
    sim.advance(0.05)
    assert_close(sim.measure()["energy"], before, rtol=1e-12)
    sites = np.arange(3001)
    wave = 0.01 * np.sin(np.pi * sites * 700 / 3000)
    chain = NBody(np.column_stack([sites + wave, 0 * sites]), fixed=sites % 3000 == 0, G=0)
    chain.spring(sites[:-1], sites[1:], 1, length=1)
    chain.advance(5)
    assert_close(
        chain.position[:, 0] - sites, wave * math.cos(10 * math.sin(np.pi * 7 / 60)), atol=1e-10
    )


@pytest.mark.parametrize(("method", "error"), METHODS)
@pytest.mark.parametrize(("degrees", "length"), [(90, 1), (170, 67), (5, 0.3)])
def test_a_pendulums_period(method, error, degrees, length):
    angle = math.radians(degrees)
    sim = hung([[0, 0], [length * math.sin(angle), -length * math.cos(angle)]], mass=28, **method)
    assert sim.advance(100, event="x(1)")
    assert_close(sim.time, math.sqrt(length / 9.8) * ellipk(math.sin(angle / 2) ** 2), rtol=error)


@pytest.mark.parametrize("mass", [1, 0.01])
def test_a_double_pendulum_against_lagranges_equations(mass):
    def slope(t, state):
        a, b, p, q = state
        matrix = [[mass + 1, math.cos(a - b)], [math.cos(a - b), 1]]
        torques = (
            -q * q * math.sin(a - b) - (mass + 1) * 9.8 * math.sin(a),
            p * p * math.sin(a - b) - 9.8 * math.sin(b),
        )
        return p, q, *np.linalg.solve(matrix, torques)

    a, b = solve_ivp(slope, (0, 1.5), [np.pi / 2, np.pi, 0, 0], "DOP853", rtol=1e-13, atol=1e-13).y[
        :2, -1
    ]
    sim = hung([[0, 0], [1, 0], [1, 1]], mass=[1, mass, 1])
    sim.advance(1.5)
    assert_close(
        sim.position[2], [math.sin(a) + math.sin(b), -math.cos(a) - math.cos(b)], atol=1e-8
    )
    sim.advance(100 * 2.62)
    assert_close(sim.measure()["energy"], 9.8, rtol=1e-10)
    assert_close(lengths(sim), 1, rtol=1e-11)


def test_a_square_with_both_diagonals_turns_as_one_body():
    x = np.array([[1, 0, 0], [0, 1, 0], [-1, 0, 0], [0, -1, 0.0]])
    sim = NBody(x, np.cross([0, 0, 2], x) + 0.3 * x)  # The rods stop its swelling at once.
    sim.rod(*np.triu_indices(4, 1))
    sim.advance(10)
    assert_close(sim.position[0], [math.cos(20), math.sin(20), 0], atol=1e-10)


@pytest.mark.parametrize(("method", "error"), [({}, 1e-9), ({"integrator": "leapfrog"}, 1e-2)])
@pytest.mark.parametrize("restitution", [1, 0.5])
def test_a_bob_bounces_off_a_wall_at_a_slant(method, error, restitution):
    walls = {"boundary": "box", "boundary_size": 2, "boundary_restitution": restitution}
    sim = hung([[1.5, 0], [0.5, 0]], g=(0, 0), **walls, **method)
    sim.edit(1, velocity=[0, -1])
    sim.advance(4)
    measured = sim.measure()
    assert_close(np.linalg.norm(sim.velocity[1]), restitution, rtol=error)
    assert_close(measured["energy"] + measured["dissipated"], 0.5, rtol=error)
    assert_close(lengths(sim), 1, rtol=1e-9)


def test_newtons_cradle():
    pivots = np.column_stack([np.arange(4) * 0.2001, np.zeros(4)])
    bobs = pivots + np.array([[-0.6, -0.8], [0, -1], [0, -1], [0, -1]])
    sim = NBody(
        [*pivots, *bobs], radius=[0] * 4 + [0.1] * 4, fixed=[1] * 4 + [0] * 4, G=0, g=(0, -9.8)
    )
    sim.rod(range(4), range(4, 8))
    assert sim.advance(2, event="vx(7) < 0 and x(7) > 0.7")
    assert_close(sim.position[7], pivots[3] + [0.6, -0.8], atol=1e-6)


def test_links_follow_their_bodies_through_edits():
    sim = NBody([[9, 9], [0, 0], [1, 0], [2, 0]], G=0)
    sim.rod(1, 2)
    sim.spring(2, 3, 4, length=0.5)
    sim.remove(0)
    copies = sim.clone([1, 2], [0, 5])
    assert_close(sim.accelerations()[:, 0], [1, 1, -2, 2, -2], rtol=1e-14)
    sim.remove(2)
    sim.unlink(copies[0] - 1)
    assert (sim.parameters.rods, sim.parameters.springs) == (((1, 2),), ())


def test_a_scene_names_the_ends(tmp_path):
    (tmp_path / "s.toml").write_text("""
table = '''
name, x, y, fixed
pivot, 0, 0, true
bob, 0, -1, false
weight, 0, -3, false
'''
[parameters]
G = 0
rods = [["pivot", "bob"]]
springs = [["bob", "weight", 10, 1.5], [0, 2, 7]]
""")
    sim = jostle.load(tmp_path / "s.toml")
    assert sim.parameters.springs == ((1, 2, 10, 1.5, 0), (0, 2, 7, 3, 0))
    assert_close(sim.accelerations(), [[0, 0], [0, 0], [0, 5]], atol=1e-14)


@pytest.mark.parametrize(
    ("link", "words"),
    [
        (lambda sim: sim.rod(0, 0), "two different"),
        (lambda sim: sim.rod(0, 3), "at one point"),
        (lambda sim: sim.spring(0, 2, 1), "has no mass"),
        (lambda sim: sim.spring(0, 1, -1), "stiffness"),
        (lambda sim: sim.spring([0, 1], [1, 2, 3], 1), "one for each"),
        (lambda sim: sim.set(rods=[[0, 9]]), "no body 9"),
        (lambda sim: sim.set(springs=[[0, 1]]), "rows such as"),
        (lambda sim: sim.set(springs=[[0, 1, "stiff"]]), "springs"),
    ],
)
def test_a_bad_link_is_refused(link, words):
    with pytest.raises(InputError, match=words):
        link(NBody([[0, 0], [1, 0], [2, 0], [0, 0]], mass=[1, 1, 0, 1], G=0))
