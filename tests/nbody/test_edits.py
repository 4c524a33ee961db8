import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import KDTree
from support import assert_close

import jostle
from jostle import NBody
from jostle.testing import assert_identical
from jostle.view.presenter import framing


@pytest.fixture
def sim():
    x, v = [[0, 0], [1, 0], [0, 2]], [[0, 0], [0, 1], [-0.5, 0]]
    return NBody(x, v, [1, 0.001, 0], name=["Sun", "Earth", "Comet"])


def test_bodies_are_named_by_index_name_or_mask(sim):
    for which in (1, -2, [1], "Earth", ["Earth"], [False, True, False], sim.mass == 0.001):
        assert sim.rows(which).tolist() == [1]


def test_each_edit_changes_what_it_names_and_keeps_the_rest(sim):
    sim.advance(1)
    x, v = sim.position, sim.velocity
    sim.move("Earth", by=[1, 2])
    sim.reverse("Comet")
    sim.stop(0)
    sim.edit("Earth", mass=2, name="A much longer name", color="#ff0000")
    np.testing.assert_array_equal(sim.position, x + np.array([[0, 0], [1, 2], [0, 0]]))
    np.testing.assert_array_equal(sim.velocity, v * [[0], [1], [-1]])
    assert (sim.time, sim.mass.tolist(), sim.name[1]) == (1, [1, 2, 0], "A much longer name")
    assert sim.inertia[1] == 2
    assert sim.clone([0, 2], by=[5, 0]).tolist() == [3, 4]
    sim.remove("Sun")
    sim.fix(0)
    assert (sim.ids.tolist(), sim.fixed.tolist()) == ([1, 2, 4], [True, False, False])
    assert not sim.velocity[0].any()


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda s: s.remove(3), "no body 3"),
        (lambda s: s.remove("Erth"), "Did you mean 'Earth'"),
        (lambda s: s.remove([0.5]), "by index"),
        (lambda s: s.edit(0, mas=1), "Did you mean 'mass'"),
        (lambda s: s.edit(0, mass=-1), "0 or more"),
        (lambda s: s.move(1, by=[-1, 0]), "same point"),
        (lambda s: s.move(1, by=[1, 2, 3]), "shape"),
        (lambda s: s.clone(0, by=0), "same point"),
        (lambda s: s.orbit("Sun"), "No heavier body"),
        (lambda s: s.orbit("Sun", about="Comet") or s.orbit(1, about=1), "doesn't attract"),
        (lambda s: s.generate(5, "sphere"), "3D"),
        (lambda s: s.generate(5, "disk"), "Did you mean 'disc'"),
        (lambda s: s.generate(10**12), "memory"),
        (lambda s: s.include(NBody([[5, 5, 5]])), "Switch it to 3D"),
        (lambda s: s.include(jostle.Heat(0)), "Only bodies"),
    ],
)
def test_a_mistake_is_named(sim, mistake, words):
    with pytest.raises(jostle.InputError, match=words):
        mistake(sim)
    assert len(sim.mass) == 3
    assert sim.position[1].tolist() == [1, 0]


@pytest.mark.parametrize(
    "parameters", [{}, {"softening": 0.5}, {"falloff": "1/r"}, {"G": 0, "k_e": 3}], ids=str
)
@pytest.mark.parametrize("fixed", [False, True])
def test_a_circular_orbit_keeps_its_distance(parameters, fixed):
    x, v = [[1, 1, 1], [2, 3, 3]], [[0.3, 0, 0], [0, 0, 0]]
    sim = NBody(x, v, [4, 1], [1, -1], fixed=[fixed, False], **parameters)
    sim.orbit(1)
    places = sim.record(40, every=4, arrays=["position"]).position.values
    assert_close(np.linalg.norm(places[:, 1] - places[:, 0], axis=1), 3, rtol=1e-9)


@given(*(st.floats(*ends) for ends in [(0.05, 0.95), (5, 175), (5, 355), (5, 355), (5, 355)]))
def test_elements_are_those_that_the_orbit_was_made_from(e, inclination, node, argument, anomaly):
    from scipy.spatial.transform import Rotation

    turn = Rotation.from_euler("ZXZ", [node, inclination, argument], degrees=True)
    p, cos, sin = 2 * (1 - e * e), math.cos(math.radians(anomaly)), math.sin(math.radians(anomaly))
    x = turn.apply(p / (1 + e * cos) * np.array([cos, sin, 0]))
    v = turn.apply(math.sqrt(4 / p) * np.array([-sin, e + cos, 0]))
    found = NBody([[0, 0, 0], x], [[0, 0, 0], v], [3, 1]).elements(1)
    expected = {"semi_major_axis": 2, "eccentricity": e, "inclination": inclination, "node": node}
    expected |= {"periapsis_argument": argument, "true_anomaly": anomaly}
    expected |= {"period": 2 * math.pi * 2**0.5, "periapsis": 2 - 2 * e, "apoapsis": 2 + 2 * e}
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_the_moon_goes_round_the_earth_and_not_the_sun():
    sim = NBody([[0, 0], [1, 0], [1.00257, 0]], mass=[1, 3e-6, 3.7e-8], units="astronomical")
    sim.orbit(1)
    sim.orbit(2)
    assert sim.elements(2)["about"] == 1
    assert 365.25 * sim.elements(2)["period"] == pytest.approx(27.3, rel=0.01)


@pytest.mark.parametrize("count", [1, 2, 61, 500])
@pytest.mark.parametrize("shape", ["disc", "ring", "square", "hexagonal", "sphere", "shell"])
def test_a_shape_has_its_count_its_size_and_no_crowding(shape, count):
    sim = NBody(np.empty((0, 3)))
    sim.generate(count, shape, center=[5, 0, 1], size=2, mass=(1, 3), charge=-1, spin=0.5)
    x = sim.position - [5, 0, 1]
    assert len(x) == count
    assert ((sim.mass >= 1) & (sim.mass <= 3)).all()
    assert_close(sim.velocity, np.cross([0, 0, 0.5], x), atol=1e-12)
    if count > 60:
        reach = abs(x).max() if shape == "square" else np.linalg.norm(x, axis=1).max()
        assert reach == pytest.approx(2, rel=0.15)
        gaps = KDTree(x).query(x, 2)[0][:, 1]
        assert gaps.min() > 0.7 * gaps.mean()
        assert x[:, 2].any() == (shape in ("sphere", "shell"))


def test_selections_and_their_totals(sim):
    assert sim.within([0, 0], 1.5).tolist() == sim.between([2, 1], [-1, -1]).tolist() == [0, 1]
    totals = sim.totals([0, 1])
    assert (totals["bodies"], totals["mass"], totals["kinetic"]) == (2, 1.001, 0.0005)
    assert_close(totals["center"], [0.001 / 1.001, 0], rtol=1e-12)
    assert sim.subset(["Comet"]).name.tolist() == ["Comet"]


def test_included_bodies_take_on_the_units():
    sim = NBody([[0, 0, 0]], units="astronomical")
    sim.include(NBody([[1.495978707e11, 0]], [[0, 29_785]], 5.97e24, units="si"))
    assert sim.elements(1)["period"] == pytest.approx(1, rel=1e-3)
    assert sim.mass[1] == pytest.approx(3.0e-6, rel=2e-3)


def test_a_sweep_takes_only_what_will_not_return():
    x = [[0, 0], [0.1, 0], [0, 0.1], [-0.1, 0], [0, -0.1], [50, 0], [0, 50], [-50, 0]]
    v = [[0, 0]] * 5 + [[1, 0], [0, 0.3], [1, 0]]  # The speed of escape is 0.49.
    sim = NBody(x, v)
    assert sim.sweep_up() == 1
    assert 5 not in sim.ids


def test_a_world_goes_to_3d_and_back(sim):
    sim.set(g=(0, -1), B=2)
    before = sim.copy()
    sim.set_dim(3)
    sim.set(g=(0, -1, 5))
    sim.move(1, by=[0, 0, 4])
    assert not framing(sim).flat
    sim.set_dim(2)
    assert_identical(sim, before)


@pytest.mark.parametrize("kind", ["gravity", "electric", "nuclear"])
@pytest.mark.parametrize("falloff", ["1/r²", "1/r"])
def test_the_field_is_minus_the_gradient_of_the_potential(kind, falloff):
    rng = np.random.default_rng(0)
    charges = rng.normal(size=(2, 6))
    sim = NBody(rng.random((6, 3)), 0, 2, *charges, g=(0, 1), E=(2, 0), falloff=falloff)
    points = rng.random((5, 3))
    ahead, behind = (sim.potential(points[:, None] + h * np.eye(3), kind) for h in (1e-6, -1e-6))
    assert_close(sim.field(points, kind), (behind - ahead) / 2e-6, rtol=1e-5, atol=1e-6)


def test_the_field_presets_meet_their_theories():
    for name, tolerance in (("capacitor", 0.005), ("roche-lobes", 1e-6)):
        sim = jostle.preset(f"nbody/{name}")
        sim.advance(0.5)
        measured, theory, *_ = sim.origin.preset.plots(sim)[0].curves
        assert_close(measured.y, np.interp(measured.x, theory.x, theory.y), rtol=tolerance)
    dipole = jostle.preset("nbody/dipole")
    measured, _, theory = dipole.origin.preset.plots(dipole)[0].curves
    assert measured.y[-1] == pytest.approx(theory.y[-1], rel=0.01)


def test_values_follow_the_order_of_the_names_given():
    sim = NBody([[0, 0], [1, 0], [2, 0], [3, 0]], name=["a", "b", "c", "b"])
    sim.edit(["c", "a"], mass=[5, 7])
    assert sim.mass.tolist() == [7, 1, 5, 1]
    assert sim.rows(["b", "a"]).tolist() == [1, 3, 0]
    copies = sim.clone(["c", "a"], [0, 1])
    assert sim.name[copies].tolist() == ["c", "a"]


@pytest.mark.parametrize("spread", [0, 2])
@pytest.mark.parametrize("shape", ["ring", "disc"])
def test_a_belt_is_set_in_orbit_about_its_star(shape, spread):
    rng, sim = np.random.default_rng(0), NBody([[0, 0]])
    r = 2.7 if shape == "ring" else rng.uniform(2, 3, 1000)
    z = r * np.exp(2j * np.pi * (np.arange(1000) + rng.uniform(0, 0.9, 1000)) / 1000)
    mass = 3e-7 * 2 ** rng.uniform(-spread, spread, 1000)
    belt = sim.add(np.stack([z.real, z.imag], axis=1), mass=mass)
    sim.orbit(belt)
    assert_close(sim.velocity[belt] @ [1, 1j], 1j * z * np.sqrt((1 + mass) / r**3), rtol=1e-12)
    assert np.mean([sim.elements(k)["about"] == 0 for k in belt[::10]]) > 0.8


@pytest.mark.parametrize(("moon", "apart"), [(3.7e-8, 0.00257), (1e-6, 1e-4)])
def test_a_moon_set_in_orbit_with_its_planet_goes_along(moon, apart):
    sim = NBody([[1 + apart, 0], [0, 0], [1, 0]], mass=[moon, 1, 3e-6])
    sim.orbit([0, 1, 2])
    planet = np.sqrt(1 + 3e-6)
    assert_close(
        sim.velocity[:, 1], [planet + np.sqrt((3e-6 + moon) / apart), 0, planet], rtol=1e-9
    )


def test_two_equals_set_in_orbit_together_circle_each_other():
    sim = NBody([[0, 0], [1, 0]])
    sim.orbit([0, 1])
    assert sim.elements(1)["eccentricity"] == pytest.approx(0, abs=1e-12)


def test_no_id_is_used_twice(tmp_path):
    sim = jostle.NBody([[0, 0], [1, 0], [9, 0]], mass=[2, 1, 1], radius=0.2, on_contact="merge")
    sim.remove(2)
    sim.add([0, 0.5], mass=0.1, radius=0.2)
    assert sim.ids.tolist() == [0, 1, 3]
    sim.advance(5)
    sim.save(tmp_path / "merged.npz")
    for each in (sim, jostle.load(tmp_path / "merged.npz")):
        each.add([5, 5])
        assert each.ids.tolist() == [0, 4]

    unedited = jostle.NBody([[0, 0], [1, 0]], mass=[2, 1], radius=0.2, on_contact="merge")
    unedited.advance(5)
    unedited.add([5, 5])
    assert unedited.ids.tolist() == [0, 2]


def test_a_freed_body_goes_on_with_the_velocity_that_it_had(tmp_path):
    sim = jostle.NBody([[0, 0], [1, 0], [2, 0]], [[1, 2], [3, 4], [5, 6]], G=0)
    sim.fix([0, 1, 2])
    sim.stop(2)
    sim.advance(1)
    sim.remove(0)
    sim.save(tmp_path / "held.npz")
    for each in (sim, jostle.load(tmp_path / "held.npz")):
        assert (each.velocity.any(), each.position[0].tolist()) == (False, [1, 0])
        each.fixed = False
        assert each.velocity.tolist() == [[3, 4], [0, 0]]
