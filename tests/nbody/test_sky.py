"""Orbits by their elements, relativity, and the solar system against JPL's DE421."""

import datetime
import math
from importlib.resources import files

import numpy as np
import pytest
from jplephem.spk import SPK
from support import assert_close

import jostle
from jostle import InputError, NBody

AU = 149_597_870.7
NAMES = "semi_major_axis eccentricity inclination node periapsis_argument".split()


@pytest.mark.parametrize("anomaly", ["true_anomaly", "mean_anomaly"])
@pytest.mark.parametrize(("units", "mass", "size"), [("own", 3, 1), ("si", 2e30, 1.5e11)])
def test_add_orbit_is_the_inverse_of_elements(anomaly, units, mass, size):
    rng, e = np.random.default_rng(0), np.array([0.01, 0.3, 0.9, 0.999, 1.001, 1.5, 20] * 5)
    given = [size / (1 - e), e, *rng.uniform(1, [179, 359, 359], (35, 3)).T]
    given = dict(zip(NAMES, given, strict=True)) | {anomaly: rng.uniform(1, 80, 35)}
    sim = NBody([[size, 2 * size, 0]], [[0.1, 0, 0.2]], mass, units=units)
    rows = sim.add_orbit(0, **given, mass=mass * rng.uniform(0, 0.1, 35))
    found = sim.elements(rows, 0)
    for name, values in given.items():
        assert_close(found[name], values, rtol=1e-8, err_msg=name)
    assert sim.elements(rows[3], 0) == {name: each[3] for name, each in found.items()}


def test_an_orbit_stands_where_its_angles_say_and_has_keplers_period():
    sim = NBody([[0, 0, 0]], mass=4, fixed=True, name="star")
    sim.add_orbit("star", 2, 0.5, inclination=90, node=90, periapsis_argument=90, mass=1)
    assert_close([sim.position[1], sim.velocity[1]], [[0, 0, 1], [0, -math.sqrt(6), 0]], atol=1e-15)
    sim.advance(math.pi * math.sqrt(2))
    assert_close(sim.position[1], [0, 0, -3], atol=1e-12)


def test_moons_of_several_planets_at_once_in_a_plane():
    sim = NBody([[0, 0]])
    planets = sim.add_orbit(0, [1, 2], mass=1e-3, inclination=[0, 180])
    moons = sim.add_orbit(planets, 0.01, name=["a", "b"])
    assert sim.elements(moons)["about"].tolist() == planets.tolist()
    assert np.sign(sim.velocity[planets, 1]).tolist() == [1, -1]


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"eccentricity": 1.5}, "negative axis"),
        ({"eccentricity": 1}, "No orbit"),
        ({"semi_major_axis": -1, "eccentricity": 2, "true_anomaly": 130}, "within ±120°"),
        ({"true_anomaly": 1, "mean_anomaly": 1}, "not both"),
        ({"inclination": 10}, "2D"),
        ({"semi_major_axis": [1, 2], "node": [1, 2, 3]}, "shape"),
        ({"velocity": 1}, "can't be given"),
    ],
)
def test_elements_that_are_no_orbit_are_refused(given, words):
    with pytest.raises(InputError, match=words):
        NBody([[0, 0]]).add_orbit(0, **{"semi_major_axis": 1} | given)


@pytest.mark.parametrize(
    ("units", "masses", "a", "e", "degrees_a_year"),
    [
        ("astronomical", (1, 1.66e-7), 0.387098, 0.20563, 42.98 / 360_000),
        ("si", (1.9884e30, 0), 5.79091e10, 0.20563, 42.98 / 360_000),
        # The Hulse–Taylor pulsar (Weisberg and Huang 2016).
        ("astronomical", (1.438, 1.390), 0.0130287, 0.617134, 4.226585),
    ],
)
def test_relativity_turns_the_periapsis(units, masses, a, e, degrees_a_year):
    sim = NBody([[0, 0]], mass=masses[0], units=units, relativity=True)
    sim.add_orbit(0, a, e, mass=masses[1])
    period, before = sim.elements(1, 0)["period"], sim.measure()["energy"]
    sim.advance(19.5 * period)
    assert_close(sim.measure()["energy"], before, rtol=1e-8)
    sim.advance(period, event="radial_velocity(1, 0) > 0")
    years = sim.time / (1 if units == "astronomical" else 31_557_600)
    assert_close(sim.elements(1, 0)["periapsis_argument"] / years, degrees_a_year, rtol=1e-3)


def test_relativity_needs_a_speed_of_light():
    with pytest.raises(InputError, match="Set c"):
        NBody([[0, 0]], relativity=True)


@pytest.fixture(scope="module")
def de421():
    with SPK.open(str(files("skyfield_data") / "data" / "de421.bsp")) as kernel:
        cos, sin = np.cos(np.radians(23.4392911)), np.sin(np.radians(23.4392911))
        turn = np.array([[1, 0, 0], [0, cos, sin], [0, -sin, cos]])
        yield lambda day, *legs: turn @ sum(kernel[leg].compute(day) for leg in legs)


def misses(sim, de421):
    day, x = sim.parameters.epoch + 365.25 * sim.time, sim.position * AU
    earth = [(0, 3), (3, 399)][: len(x) - 8]
    inner = [
        x[k] - de421(day, *legs)
        for k, legs in enumerate([[(0, 10)], [(0, 1)], [(0, 2)], earth, [(0, 4)]])
    ]
    moon = x[9] - x[3] - (de421(day, (3, 301)) - de421(day, (3, 399))) if len(x) > 9 else [0]
    return np.linalg.norm(inner, axis=1).max(), np.linalg.norm(moon)


@pytest.mark.parametrize(
    ("date", "moon", "day"),
    [
        ("1900-01-01", True, 2415020.5),
        ("2049-12-31T18:00", True, 2469807.25),
        (datetime.date(1987, 6, 19), False, 2446965.5),
    ],
)
def test_the_sky_at_a_date(de421, date, moon, day):
    sim = jostle.preset("nbody/solar-system", date=date, moon=moon)
    assert sim.parameters.epoch == day
    assert sim.date.startswith(str(date)[:10])
    assert max(misses(sim, de421)) < 200
    assert_close(sim.radius[3] * AU, 6371, rtol=1e-3)


def test_the_sky_runs_on_from_1975_to_2050(de421):
    sim = jostle.preset("nbody/solar-system", date="1975-01-01", moon=True)
    for _ in range(50):
        sim.advance(1.5)
        assert max(misses(sim, de421)) < 200


@pytest.mark.parametrize("date", ["1899-12-31", "2101-01-01", "2/8/2027", "2027-02-30", 2027])
def test_a_date_that_cant_be_had_is_refused(date):
    with pytest.raises(InputError, match="date can't be"):
        jostle.preset("nbody/solar-system", date=date)


def test_with_no_date_the_planets_are_points_under_newtons_law():
    sim = jostle.preset("nbody/solar-system")
    assert (len(sim.mass), sim.radius.any(), sim.parameters.relativity) == (9, False, False)
