"""Catalogues with layouts of their own, and dates, against textbook formulas and JPL's rows."""

import csv
import re
from datetime import datetime, timedelta

import numpy as np
import pytest
from files.test_elements import GAUSS, load, place  # noqa: F401
from support import assert_close, samples

import jostle
from jostle import InputError
from jostle.sims.nbody.sky import dates

# ruff: noqa: F811
pytestmark = pytest.mark.filterwarnings("ignore:(Columns left out|With no|The table doesn't)")
ORBIT = place(2, 0.75, 30, 80, 70, np.degrees(100.25 * GAUSS / 2**1.5))  # on 2020 May 31
MEAN = f"{np.degrees(100.25 * GAUSS / 2**1.5):9.5f}"
ASTEROID = (
    f"K20A01B 15.1   0.15 K205V {MEAN}   70.00000   80.00000   30.00000  0.7500000  0.34846500"
    f"   2.0000000{'':63}{'(7) Our rock':28}20190915"
)
COMET = (
    "0009P         2020 02 20.7500  0.500000  0.750000   70.0000   80.0000   30.0000  20200531"
    f"   7.5  5.2  {'9P/Our rock':57}MPC 1"
)
JPL_COMET = """Num  Name          Epoch      q           e        i         w        Node          Tp       Ref
---------------- ------- ----------- ---------- --------- --------- --------- -------------- ---
  9P/Our rock      59000  0.50000000 0.75000000  30.00000  70.00000  80.00000 20200220.75000 JPL 1"""  # noqa: E501
JPL_ASTEROID = f""" Num   Name     Epoch      a          e        i         w        Node        M
------ -------- ----- ---------- ---------- --------- --------- --------- ---------
     7 Our rock 59000  2.0000000 0.75000000  30.00000  70.00000  80.00000 {MEAN}"""


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "text",
    [
        ASTEROID,
        f"MINOR PLANET CENTER ORBIT DATABASE\n\nDes'n  H  G  Epoch  M\n{'-' * 160}\n\n{ASTEROID}\n",
        COMET,
        COMET.replace("0009P     ", "CK20F030").replace("   7.5  5.2", " " * 11),
        JPL_COMET,
        JPL_ASTEROID,
        JPL_ASTEROID.replace(" ", "\xa0"),
        "Name,Q,E,I,Om,W,Tp,Epoch\nOur rock,0.5,0.75,30,80,70,20200220.75,59000",
        "Name,Perihelion,Q,E,I,Om,W,Tp,Epoch\nOur rock,0.5,3.5,0.75,30,80,70,20200220.75,59000",
        JPL_ASTEROID.replace(" Num   Name    ", "Designation    ").replace("------ --", "-" * 9, 1),
        *(
            f"name,full_name,q,e,i,om,w,{heading}\n, 9P/Our rock,0.5,0.75,30,80,70,{cells}"
            for heading, cells in [
                ("tp,epoch", "20200220.75,59000"),
                ("tp_cal,epoch_cal", "2020-02-20.75,2020-05-31.0"),
                ("tp.cal,epoch.mjd", "2020-Feb-20 18:00,59000"),
                ("tp,tp_cal,epoch", ",20200220.75,2459000.5"),
            ]
        ),
    ],
)
def test_every_layout_gives_the_same_orbit(load, text, ending):
    sim = load(text.replace("\n", ending))
    assert (sim.date, sim.name[1][-8:]) == ("2020-05-31 00:00", "Our rock")
    assert_close(sim.position[1], ORBIT, atol=1e-6)
    assert_close(np.linalg.norm(load(text, date="2020-02-20 18:00").position[1]), 0.5, atol=1e-7)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (f"{ASTEROID}\n\n{ASTEROID[:95]}", "Line 3 is too short"),
        (f"{ASTEROID}\n{ASTEROID.replace('0.7500000', '0.75OOOOO')}", "'0.75OOOOO' in line 2"),
        (f"{COMET}\n{COMET[:60]}", "Line 2 isn't a comet's"),
        (JPL_COMET.replace("20200220", "20201320"), "in line 3 can't be read"),
        ("q,e,tp_cal\n1,1,2021-02-29", "row 2, column periapsis_time_cal must be"),
    ],
)
def test_a_damaged_row_is_named(load, text, words):
    with pytest.raises(InputError, match=words):
        load(text)


def test_old_epochs_and_an_epoch_with_no_place_open(load):
    assert load("a,e,ma,epoch_mjd\n1,0,0,-9480").date == "1832-12-03 00:00"
    assert load("q,e,tp_cal\n1,1,-146-06-28.0").parameters.epoch == 1_667_909.5
    with pytest.warns(UserWarning, match="start at periapsis"):
        sim = load("a,e,epoch\n2,0.5,2459000.5\n2,0.5,2459100.5\n2,0.5,2459000.5")
    assert (sim.date, sim.position[1:, 0].round(9).tolist()) == ("2020-05-31 00:00", [1, 1, 1])


def test_the_calendar_agrees_with_pythons_and_with_meeus():
    for days in np.random.default_rng(0).integers(-150_000, 2_000_000, 300).tolist():
        text = (datetime(2000, 1, 1, 12) + timedelta(days)).isoformat(" ", "minutes")
        assert (dates.julian(text), dates.in_words(2451545 + days)) == (2451545 + days, text)
    known = {"0333-01-27 12:00": 1842713, "-1000-07-12 12:00": 1356001, "1582-10-04": 2299159.5}
    assert {dates.in_words(k): dates.julian(text) for text, k in known.items()} == known


@pytest.mark.parametrize(
    ("date", "seconds"),
    [
        ("2027-08-02T12:00Z", 69.184),
        ("2027-08-02 14:00+02:00", 69.184),
        ("2027-08-02 08:30 -03:30", 69.184),
        (datetime.fromisoformat("2027-08-02 13:00+01:00"), 69.184),
        ("2027-08-02 12:00 UTC", 69.184),
        ("2027-08-02 12:00 TDB", 0),
        (2461620, 0),
        ("JD 2461620.0", 0),
        ("MJD 61619.5", 0),
    ],
)
def test_a_date_keeps_its_time_scale(date, seconds):
    epoch = jostle.preset("nbody/solar-system", date=date).parameters.epoch
    assert_close((epoch - 2461620) * 86400, seconds, atol=2e-3)


def test_utc_follows_the_leap_seconds():
    for text, seconds in {"1972-03-01": 42.184, "2000-01-01": 64.184, "2016-12-31": 68.184}.items():
        assert_close((dates.julian(text + " UTC") - dates.julian(text)) * 86400, seconds, atol=1e-3)


NASA = """pl_name,hostname,default_flag,pl_orbper,pl_orbsmax,pl_orbeccen,pl_orbincl,pl_orblper,\
pl_tranmid,pl_bmassj,pl_msinij,st_mass,disc_year
K b,K 1,0,11,0.2,0.5,,,,,,0.9,2001
K b,K 1,1,10,0.2,0.3,90,40,2459000.25,1,,1,2001
K c,K 1,1,,0.5,,,,,,2,,2001
K d,K 1,1,,,,,,,,,,2001
L b,L,1,365.25,2,,,,,,,,2002
"""


def test_one_star_is_picked_and_its_planets_keep_their_periods_and_transits(load):
    with pytest.raises(
        InputError, match=r'more than one star: 2 in all\. Choose one, as in star="K 1"'
    ):
        load(NASA)
    with pytest.warns(UserWarning, match="left out: K d|made up: K c"):
        sim = load(NASA, star="k-1")
    orbits = sim.elements([1, 2], 0)
    assert_close(sim.mass, np.array([1047.57, 1, 2]) / 1047.57, rtol=1e-5)
    assert_close(orbits["period"][0] * 365.25, 10, rtol=1e-9)
    assert_close([*orbits["eccentricity"], *orbits["inclination"]], [0.3, 0, 90, 90], atol=1e-9)
    x = (transit := load(NASA, star="K 1", date=2459020.25)).position[1] - transit.position[0]
    assert_close(x / np.linalg.norm(x), [0, 0, 1], atol=1e-7)
    assert_close(load(NASA, star="L").mass, [8, 0], rtol=1e-4)
    assert_close(load(NASA, star="L", star_mass="1").position[1, 0], 1, rtol=1e-4)


@pytest.mark.parametrize("path", samples("catalogues", "exoplanet*"))
def test_each_system_of_the_encyclopaedia(path):
    rows = [*csv.DictReader(path.read_text("utf-8").splitlines())]
    for row in (row for row in rows if row["orbital_period"]):
        orbit = jostle.load(path, star=row["star_name"]).elements(row["# name"], 0)
        assert_close(orbit["period"] * 365.25, float(row["orbital_period"]), rtol=1e-9)


@pytest.mark.parametrize("path", samples("catalogues", "jpl-comets.txt"))
def test_jpls_comets_are_at_perihelion_on_their_days(path):
    for k, line in enumerate(path.read_text().splitlines()[2:], 1):
        q, *_, day = map(float, re.findall(r"\d+\.\d+", line))
        assert_close(np.linalg.norm(jostle.load(path, date=day).position[k]), q, rtol=1e-8)


@pytest.mark.parametrize(
    "text",
    ["31-May-20", "10-09-25", "202708", "2027-08-02.5 10:00", "2027-08-02 10:00+25:00"],
)
def test_a_date_that_may_mean_another_is_refused(load, text):
    with pytest.raises(InputError, match="date"):
        load(ASTEROID, date=text)


def test_a_least_mass_is_one_under_either_heading(load):
    for names, cells in [("pl_bmassj,pl_bmassprov", "1,Msini"), ("pl_msinij", "1")]:
        sim = load(f"pl_name,pl_orbper,pl_orbincl,st_mass,{names}\nb,10,30,1,{cells}")
        assert_close(sim.mass[1], 2 / 1047.57, rtol=1e-5)


def test_an_asteroid_from_two_catalogues_is_one_body(load):
    sim = load(ASTEROID)
    with pytest.warns(UserWarning, match="placed anew"):
        sim.include(load(JPL_ASTEROID))
    assert sim.name.tolist() == ["Sun", "(7) Our rock"]


@pytest.mark.parametrize("case", [str.lower, str.upper, str.title])
@pytest.mark.parametrize("angles", [("omega", "40", ""), ("node,varpi", "0,40", ",")])
def test_a_planets_periapsis_is_the_same_under_any_heading(load, case, angles):
    heading = case(f"name,mass,orbital_period,eccentricity,star_name,star_mass,{angles[0]}")
    sim = load(f"{heading}\nb,2,10,0.5,K,1,{angles[1]}\nc,1,30,0.1,K,1,{angles[2]}")
    x = sim.position[1:] - sim.position[0]
    assert_close(np.degrees(np.arctan2(x[:, 1], x[:, 0])), [40, 0], atol=1e-9)
    assert_close(sim.mass[1:], np.array([2, 1]) / 1047.57, rtol=1e-5)
