"""Walls, ramps, Coulomb's friction and tension."""

import math

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from support import assert_close

import jostle
from jostle import InputError, NBody
from jostle.testing import assert_identical

EARTH = {"G": 0, "g": (0, -9.8)}
ROOM = EARTH | {"boundary": "box", "boundary_size": (8, 1)}


def booked(sim):
    return sim.measure()["energy"] + sim.measure()["dissipated"]


def on_a_ramp(degrees, speed, radius, scale=1.0, **given):
    turn = np.exp(-1j * math.radians(degrees))
    along, up = np.array([[z.real, z.imag] for z in (turn, 1j * turn)]) * scale
    sim = NBody(
        [radius * up], [speed * along], radius=radius * scale, G=0, g=(0, -9.8 * scale), **given
    )
    sim.wall(-5 * along, 30 * along)
    return sim, along / scale**2, up / scale**2


@pytest.mark.parametrize(
    ("radius", "scale", "method", "error"),
    [
        (0, 1, {}, 3e-6),
        (0.1, 1e-9, {}, 3e-6),
        (0.1, 1, {"dt": 1e-3}, 3e-3),
        (0, 1, {"integrator": "leapfrog"}, 1e-2),
    ],
)
@pytest.mark.parametrize(
    ("degrees", "speed"), [(30, 0), (26.5, 0), (26.6, 0), (20, 0.01), (10, 1), (20, -2), (30, -2)]
)
def test_a_block_on_a_ramp(degrees, speed, radius, scale, method, error):
    sim, along, up = on_a_ramp(
        degrees, speed, radius, scale, friction=0.3, static_friction=0.5, **method
    )
    before, angle = booked(sim), math.radians(degrees)
    down, back = (9.8 * (math.sin(angle) + s * 0.3 * math.cos(angle)) for s in (-1, 1))
    slips = math.tan(angle) > 0.5
    if speed > 0:
        expected = 2 * (speed + down) if down > 0 else -(speed**2) / (2 * down)
    else:
        expected = -(speed**2) / (2 * back) + slips * down / 2 * (2 + speed / back) ** 2
    sim.advance(2)
    assert_close(sim.position[0] @ along, expected, atol=error)
    assert_close(sim.position[0] @ up, radius, atol=1e-9)
    assert_close(booked(sim), before, atol=error / 300 * scale**2)


@pytest.mark.parametrize("bystanders", [0, 30, 300])
def test_a_block_slides_off_a_table_whatever_else_there_is(bystanders):
    sim = NBody([[0, 0]], [[2, 0]], friction=0.1, **EARTH)
    sim.wall((-1, 0), (1, 0))
    sim.add(1e3 + 100 * np.random.default_rng(0).normal(size=(bystanders, 2)))
    sim.advance(1)
    leaving = math.sqrt(4 - 2 * 0.98)
    flight = 1 - (2 - leaving) / 0.98
    assert_close(sim.position[0], [1 + leaving * flight, -4.9 * flight**2], atol=1e-6)


@pytest.mark.parametrize("dim", [2, 3])
def test_elastic_bounces_off_a_wall_and_its_end_are_exact(dim):
    x, v = (
        np.array([[0, 1, 0], [5, 1, 2], [2.6, 5, 0]]),
        np.array([[0, -1, 1], [0, -1, 0], [0, -1, 0]]),
    )
    sim = NBody(x[:, :dim], v[:, :dim], radius=[0, 0, 1], G=0, on_contact="pass")
    sim.wall((-2, 0), (2, 0))
    sim.advance(5)
    expected = np.array([[0, 1, 1], [0, -1, 0], [0.96, 0.28, 0]])
    assert_close(sim.velocity, expected[:, :dim], atol=1e-9)


@pytest.mark.parametrize("method", [{}, {"dt": 0.004}])
@pytest.mark.parametrize("seed", range(6))
def test_no_point_leaks_through_a_corner(seed, method):
    rng = np.random.default_rng(seed)
    given = {"friction": rng.choice([0, 0.1, 0.4]), "boundary_restitution": rng.choice([0, 0.5, 1])}
    sim = NBody(rng.uniform([-0.9, 1.1], [0.9, 1.5], (4, 2)), **EARTH, **given, **method)
    for end in ((-2, 2), (rng.uniform(2, 5), 2)):
        sim.wall((0, 0), end)
    sim.advance(4)
    assert (sim.position[:, 1] > 0).all()


def test_a_rectangular_box(tmp_path):
    sim = NBody([[0, 0, 0]], [[1, 1, 1]], radius=0.5, boundary="box", boundary_size=(3.5, 1.5, 2.5))
    for suffix in (".npz", ".toml", ".xyz"):
        sim.save(path := tmp_path / f"box{suffix}")
        (again := jostle.load(path)).advance(3.5)
        assert_close(again.position, [[2.5, -0.5, 0.5]], atol=1e-10)
    for text, size in (("2, 1", (2, 1)), ("(2,1)", (2, 1)), ("2,5", 2.5), ("[3, 3]", 3)):
        sim.set(boundary_size=text)
        assert sim.parameters.boundary_size == size


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"boundary": "sphere", "boundary_size": (2, 1)}, "Only a box"),
        ({"boundary_size": (2, -1)}, "boundary_size"),
        ({"boundary_size": (1, 2, 3, 4)}, "each axis"),
        ({"friction": -1}, "friction must be 0 or more"),
        ({"friction": 0.5, "static_friction": 0.2}, "static_friction must be"),
        ({"inner_walls": [(1, 1, 1, 1)]}, "must end somewhere"),
        ({"inner_walls": [(0, 0, 1, 1)], "boundary": "periodic"}, "no inner walls"),
    ],
)
def test_bad_surfaces_are_refused(given, words):
    with pytest.raises(InputError, match=words):
        NBody([[0, 0]], **given)


@pytest.mark.parametrize(("mu", "across"), [(0.1, 2 - 0.15), (0.6, 2 - 0.9), (2, 0)])
def test_friction_in_a_bounce(mu, across):
    sim = NBody([[0, 0]], [[2, -1]], friction=mu, boundary_restitution=0.5, **ROOM | {"g": (0, 0)})
    sim.advance(1.5)
    assert_close(sim.velocity, [[across, 0.5]], atol=1e-12)
    assert_close(booked(sim), 2.5, rtol=1e-12)


@pytest.mark.parametrize("push", [2.9, 3.0, 8])
@pytest.mark.parametrize("law", ["m*F", "m*F*(t < 1e9)"])
def test_a_typed_push_must_beat_static_friction(push, law):
    sim = NBody([[0, -1]], mass=3, friction=0.2, static_friction=0.3, **ROOM)
    sim.add_force("push", force=(law, 0), F=push)
    sim.advance(1)
    assert_close(sim.position[0], [(push > 2.94) * (push - 1.96) / 2, -1], atol=1e-6)
    assert_close(booked(sim), -29.4, rtol=1e-6)


def test_pucks_on_a_floor_still_collide_elastically():
    x = np.c_[[-1, 0, 0.2, 0.4], np.full(4, -0.9)]
    sim = NBody(x, [[2, 0], [0, 0], [0, 0], [0, 0]], radius=0.1, **ROOM)
    sim.advance(1)
    assert_close(sim.position, np.c_[[-0.2, 0, 0.2, 1.6], x[:, 1]], atol=1e-9)


def test_a_bead_leaves_a_dome_at_two_thirds_of_its_height():
    sim = NBody([[0, 0], [0, 1]], [[0, 0], [0.05, 0]], radius=[0.9, 0.1], fixed=[1, 0], **EARTH)
    assert sim.advance(5, event="r(1) > 1.0001")
    speed2 = (2 * 9.8 + 0.05**2) / 3
    sim.advance(0.3)
    assert_close(sim.velocity[1, 0], speed2**1.5 / 9.8, rtol=1e-3)


@pytest.mark.parametrize(("mu", "slips"), [(0.33, True), (0.34, False)])
def test_a_ladder_stands_only_with_enough_friction(mu, slips):
    # With equal masses at its ends and friction at both, tan θ = 2μ/(1 − μ²) from the upright.
    x = [[-8, -0.2], [-7.4, -1]]
    sim = NBody(x, friction=mu, boundary_restitution=0, **ROOM)
    sim.rod(0, 1)
    sim.advance(0.5)
    assert (abs(sim.position - x).max() > 1e-4) == slips


def test_the_tension_of_rods_and_springs():
    sim = NBody([[0, 0], [2, 0], [5, 0], [5, -1]], fixed=[1, 0, 1, 0], mass=[1, 3, 1, 2], **EARTH)
    sim.rod(0, 1)
    sim.spring(2, 3, 10, length=0.5, damping=2)
    sim.edit(3, velocity=[0, -1])
    assert_close(sim.tension([0, 3], [1, 2]), [0, 7], atol=1e-12)
    assert sim.advance(5, event="tension(0, 1) > 2*3*9.8")
    assert_close(sim.position[1, 1], -2 * 2 / 3, rtol=1e-10)
    with pytest.raises(InputError, match="No rod or spring joins bodies 0 and 3"):
        sim.tension(0, 3)


def test_a_rod_that_drags_a_block_feels_its_friction():
    sim = NBody([[0, -1], [1, -1]], [1, 0], mass=[2, 1], friction=0.1, **ROOM)
    sim.rod(0, 1)
    sim.add_force("pull", force=(9, 0), on=1)
    sim.advance(0.5)
    assert_close(sim.tension(0, 1), 6, rtol=1e-6)
    assert_close(sim.velocity[:, 0], 1 + (3 - 0.98) / 2, rtol=1e-6)


@pytest.mark.parametrize("method", [{}, {"dt": 0.005}])
@pytest.mark.parametrize("mu", [0, 0.5])
def test_a_heap_settles_and_goes_on_from_a_file(mu, method, tmp_path):
    k = np.arange(150)
    x = np.c_[k % 12 - 5.5, k // 12 - 5] * 0.12 + np.random.default_rng(0).uniform(
        -0.01, 0.01, (150, 2)
    )
    given = {"boundary_size": (0.8, 1), "restitution": 0.5, "boundary_restitution": 0.5}
    sim = NBody(x, radius=0.05, friction=mu, **ROOM | given, **method)
    before, unbroken = booked(sim), sim.copy()
    sim.advance(0.77)
    sim.save(tmp_path / "heap.npz")
    (sim := jostle.load(tmp_path / "heap.npz")).advance_to(4)
    unbroken.advance_to(4)
    assert_identical(sim, unbroken)
    assert pdist(sim.position).min() > 0.099
    assert sim.measure()["kinetic"] < 1e-4 * sim.measure()["dissipated"]
    assert_close(booked(sim), before, atol=0.01 * sim.measure()["dissipated"])


def test_twelve_charges_settle_on_an_icosahedron():
    x = np.random.default_rng(0).uniform(-0.5, 0.5, (12, 3))
    sim = NBody(
        x, charge=1, G=0, drag=1, boundary="sphere", boundary_size=1, boundary_restitution=0
    )
    sim.advance(60)
    assert_close(sim.measure()["potential"], 49.165253058, rtol=1e-9)


@pytest.mark.parametrize("lifted", [1, 2, 3])
def test_a_cradle_of_touching_balls_keeps_going(lifted):
    sim = jostle.preset("nbody/cradle", lifted=lifted)
    start = sim.position[:5]
    for _ in range(20):
        assert sim.advance(3, event="vx(0) > 0 and x(0) < -0.6")
    assert_close(sim.position[:5], start, atol=1e-8)


def test_the_angle_of_repose_lies_between_its_limits():
    slopes = []
    for mu in (0.1, 0.3):
        sim = jostle.preset("nbody/heap", grains=300, friction=mu)
        sim.advance(2.5)
        found = sim.origin.preset.probes(sim)
        assert found["block"] < found["slope"] < found["lodged"]
        slopes.append(found["slope"])
    assert slopes[1] > slopes[0] + 5


@pytest.mark.parametrize("radius", [0, 0.1])
@pytest.mark.parametrize("restitution", [0, 1])
def test_joints_in_a_floor_are_not_felt(radius, restitution):
    sim = NBody(
        [[0.05, radius]], [[5, 0]], radius=radius, boundary_restitution=restitution, **EARTH
    )
    for x in range(12):
        sim.wall((x, 0), (x + 1, 0))
    sim.wall((3.5, 0), (3.5, -1))
    sim.advance(2)
    assert_close(sim.position[0], [10.05, radius], atol=1e-8)


def test_a_point_turns_from_a_ramp_onto_a_floor():
    sim = NBody([[-2, 1]], boundary_restitution=0, **EARTH)
    sim.wall((-2, 1), (0, 0))
    sim.wall((0, 0), (20, 0))
    sim.advance(2)
    assert_close(sim.velocity[0], [math.sqrt(19.6 * 4 / 5), 0], atol=1e-8)


def test_a_narrow_wedge_holds_a_point():
    sim = NBody([[0.005, 1]], boundary_restitution=0, **EARTH)
    for side in (-1, 1):
        sim.wall((0, 0), (0.04 * side, 2))
    sim.advance(2)
    assert_close(sim.position[0], [0, 0], atol=1e-7)


@pytest.mark.parametrize("side", [-1, 1])
def test_a_ladder_that_starts_on_a_wall_leans_on_it(side):
    sim = NBody([[side, 0], [0, 1]], friction=0.6, boundary_restitution=0, **EARTH)
    sim.wall((-5, 0), (5, 0))
    sim.wall((0, 0), (0, 5))
    sim.rod(0, 1)
    sim.advance(0.3)
    assert_close(sim.position, [[side, 0], [0, 1]], atol=1e-6)


def test_friction_holds_a_heavy_ball_on_light_ones():
    x = [[-0.5, 0.5], [0.5, 0.5], [0, 0.5 + 0.75**0.5]]
    given = {"radius": 0.5, "restitution": 0, "boundary_restitution": 0, "friction": 0.6}
    sim = NBody(x, mass=[1, 1, 1e4], **given, **EARTH)
    sim.wall((-9, 0), (9, 0))
    sim.advance(3)
    assert_close(sim.position, x, atol=1e-6)


@pytest.mark.parametrize("friction", [0.05, 0.2])
def test_a_dumbbell_that_slides_through_an_impact(friction):
    along, e = np.array([0.6, 0.8]), 0.5
    given = {"friction": friction, "boundary_restitution": e, "G": 0}
    sim = NBody([[0, 0.1], [0.6, 0.9]], [[5, -1]] * 2, mass=[1, 3], **given)
    sim.wall((-9, 0), (9, 0))
    sim.rod(0, 1)
    sim.advance(0.1 + 1e-9)
    response = np.eye(2) - np.outer(along, along) * 3 / 4  # of the low end, to an impulse on it
    change = response @ [-friction, 1]
    assert_close(sim.velocity[0], [5, -1] + (1 + e) * change / change[1], atol=1e-6)


def test_a_merger_on_a_rod_is_booked():
    x, v = [[0, 0], [1, 0], [1.5, 1.5]], [[0, 0], [0, 0], [-0.5, -1.5]]
    sim = NBody(x, v, mass=[1, 2, 1], radius=0.1, G=0, on_contact="merge", dt=1e-3)
    sim.rod(0, 1)
    sim.advance(1.2)
    assert len(sim.mass) == 2
    assert_close(booked(sim), 1.25, rtol=1e-6)


def test_more_friction_raises_the_static_with_it():
    sim = NBody([[0, 0]], friction=0.2, static_friction=0.3)
    sim.set(friction=0.5)
    assert sim.parameters.contact_friction == (0.5, 0.5)


@pytest.mark.parametrize("load", [1, 30, 1e3, 1e4])
def test_a_stack_slides_as_one_until_it_stops(load):
    given = {"radius": 0.5, "restitution": 0, "boundary_restitution": 0, "static_friction": 0.6}
    sim = NBody([[0, 0.5], [0, 1.5]], [[1, 0]] * 2, mass=[1, load], friction=0.1, **given, **EARTH)
    sim.wall((-9, 0), (9, 0))
    sim.advance(1)
    assert_close(sim.position, [[0.51, 0.5], [0.51, 1.5]], atol=1e-5)
    sim.advance(1)
    assert_close(sim.position, [[1 / 1.96, 0.5], [1 / 1.96, 1.5]], atol=1e-3)


@pytest.mark.parametrize("restitution", [1, 0])
@pytest.mark.parametrize("load", [1, 1e4])
def test_a_light_body_tows_a_load_along_a_rough_floor(load, restitution):
    given = {"radius": 0.1, "friction": 0.3, "boundary_restitution": restitution}
    sim = NBody([[0, 0.1], [1, 0.1]], mass=[load, 1], **given, **EARTH)
    sim.wall((-9, 0), (9, 0))
    sim.rod(0, 1)
    sim.add_force("rope", force=(4 * (load + 1), 0), on=1)
    sim.advance(1)
    assert_close(sim.position, [[0.53, 0.1], [1.53, 0.1]], atol=2e-3)
    assert_close(sim.measure()["dissipated"], -(load + 1) * 1.06**2 / 2, rtol=5e-3)


@pytest.mark.parametrize("dt", [None, 2e-3])
def test_a_belt_brings_a_dumbbell_on_a_floor_up_to_its_speed(dt):
    sim = NBody([[0, 0.1], [1, 0.1]], mass=[15, 1], radius=0.1, dt=dt, **EARTH)
    sim.wall((-9, 0), (9, 0))
    sim.rod(0, 1)
    sim.add_force("belt", force=("-2*m*sign(vx - 0.5)", 0))
    sim.advance(1)
    assert_close(sim.position[:, 0], [0.4375, 1.4375], atol=1e-5)
    assert_close(sim.measure()["dissipated"], -16 * 0.5**2 / 2, rtol=1e-5)


@pytest.mark.parametrize("masses", [[1, 1, 1], [8, 1, 7], [1, 50, 2]])
def test_elastic_bounces_of_a_chain_with_one_end_on_the_floor_keep_the_energy(masses):
    sim = NBody([[0, 0.1], [0.7, 0.4], [1.2, 0.9]], mass=masses, radius=0.1, **EARTH)
    sim.wall((-9, 0), (9, 0))
    sim.rod([0, 1], [1, 2])
    before = sim.measure()["energy"]
    sim.advance(2)
    assert_close(sim.measure()["energy"], before, rtol=2e-3)


def test_rods_that_rest_under_a_typed_load_dissipate_nothing():
    sim = NBody([[0, 0.1], [1, 0.1], [2, 0.1]], mass=[1, 20, 3], radius=0.1, **EARTH)
    sim.wall((-9, 0), (9, 0))
    sim.rod([0, 1], [1, 2])
    sim.add_force("load", force=(0, "-5*m*(t > 1)"))
    sim.advance(3)
    assert_close(sim.measure()["dissipated"], 0, atol=1e-3)


def along_walls(corners, x, v=0, **given):
    sim = NBody([x], v, boundary_restitution=0, **given, **EARTH)
    sim.set(inner_walls=np.hstack([corners[:-1], corners[1:]]).tolist())
    return sim


@pytest.mark.parametrize("friction", [0, 0.2])
@pytest.mark.parametrize("pieces", [2, 100])
def test_a_ball_feels_no_joint_of_a_straight_ramp(pieces, friction):
    corners = np.linspace(0, 1, pieces + 1)[:, None] * [2, -1]
    sim = along_walls(corners, np.array([0.05, 0.1]) / 1.25**0.5, radius=0.1, friction=friction)
    sim.advance(0.9)
    speed = 0.9 * 9.8 * (0.5 - friction) / 1.25**0.5
    assert_close(sim.velocity[0], speed * np.array([2, -1]) / 5**0.5, rtol=1e-4)


@pytest.mark.parametrize(("pieces", "radius"), [(45, 0.02), (90, 0.1), (400, 0)])
def test_a_ball_leaves_a_dome_of_walls_as_it_would_a_round_one(pieces, radius):
    turn, R = np.linspace(0, np.pi / 2, pieces + 1), 1 + radius
    corners = np.column_stack([np.sin(turn), np.cos(turn)])
    (sim := along_walls(corners, [0, R], [0.3, 0], radius=radius)).advance(5, event="y < 0")
    cosine = (2 + 0.09 / (9.8 * R)) / 3
    assert_close(sim.velocity[0, 0], (9.8 * R * cosine) ** 0.5 * cosine, rtol=0.02)
    assert_close(booked(sim), 9.8 * R + 0.045, rtol=1e-3)


@pytest.mark.parametrize(("pieces", "speed"), [(180, 8), (720, 2)])
def test_a_point_stays_inside_a_loop_of_walls(pieces, speed):
    turn = np.arange(pieces + 1) % pieces * 2 * np.pi / pieces
    sim = along_walls(np.column_stack([np.sin(turn), -np.cos(turn)]), [0, -1], [speed, 0])
    sim.advance(1)
    assert np.hypot(*sim.position[0]) <= 1
    assert_close(booked(sim), speed**2 / 2 - 9.8, atol=0.02)


@pytest.mark.parametrize("rate", [1, 100])
@pytest.mark.parametrize("floor", [5, 5000])
def test_a_growing_pull_starts_a_slide_or_lifts_off_on_time(rate, floor):
    corners, slip = np.array([[-5, 0], [floor, 0]]), 4.9 / rate
    sim = along_walls(corners, [0, 0], friction=0.3, static_friction=0.5)
    sim.add_force("pull", force=(f"{rate}*t", 0))
    sim.advance(2 * slip, event="vx > 1e-12")
    assert_close(sim.time, slip, rtol=1e-3)
    sim.advance_to(1.1 * slip)
    assert_close(sim.velocity[0, 0], (0.105 * 4.9 - 0.294) * slip, rtol=5e-3)
    (sim := along_walls(corners, [0, 0])).add_force("pull", force=(0, f"{rate}*t"))
    sim.advance(2.2 * slip)
    assert_close(sim.position[0, 1], rate * (0.2 * slip) ** 3 / 6, rtol=5e-3)


def test_a_block_on_a_floor_rebounds_from_the_corner_of_a_potential():
    sim = along_walls(np.array([[-50, 0], [50, 0]]), [-3, 0], [1, 0])
    sim.add_force("buffer", potential="1000*max(0, x)")
    sim.advance(5)
    assert_close(sim.velocity[0], [-1, 0], atol=1e-4)


@pytest.mark.parametrize("radius", [0, 0.02])
@pytest.mark.parametrize("pieces", [30, 800])
def test_a_body_stays_on_a_wavy_track_and_its_losses_are_booked(pieces, radius):
    x = np.linspace(-3, 3, pieces)
    y = 0.3 * x**2 + 0.3 * np.sin(3 * x)
    sim = along_walls(np.column_stack([x, y]), [-2.3, 1.7], radius=radius)
    for _ in range(10):
        sim.advance(0.3)
        assert sim.position[0, 1] > np.interp(sim.position[0, 0], x, y) + 0.9 * radius
    assert_close(booked(sim), 9.8 * 1.7, atol=0.02)
