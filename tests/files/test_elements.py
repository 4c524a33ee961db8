"""Tables of orbital elements, against the textbook's formulas."""

import csv

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.spatial.transform import Rotation
from support import assert_close, samples

import jostle
from jostle import InputError

GAUSS = 0.01720209895  # radians a day, at 1 AU
pytestmark = pytest.mark.filterwarnings("ignore:Columns left out")


def place(a, e, i, node, peri, mean):
    """Murray and Dermott's 2.122, in degrees."""
    m = np.radians(mean)
    if e < 1:
        E = brentq(lambda E: E - e * np.sin(E) - m, m - 1, m + 1, xtol=1e-14)
        flat = a * (np.cos(E) - e), a * np.sqrt(1 - e * e) * np.sin(E), 0
    else:
        H = brentq(lambda H: e * np.sinh(H) - H - m, -20, 20, xtol=1e-14)
        flat = a * (np.cosh(H) - e), -a * np.sqrt(e * e - 1) * np.sinh(H), 0
    return Rotation.from_euler("ZXZ", [node, i, peri], degrees=True).apply(flat)


@pytest.fixture
def load(tmp_path):
    def load(text, **parameters):
        (tmp_path / "orbits.csv").write_text(text, encoding="utf-8")
        return jostle.load(tmp_path / "orbits.csv", **parameters)

    return load


@pytest.mark.parametrize(
    ("heading", "row"),
    [
        ("full_name,a,e,i,om,w,ma,epoch", "b,2,0.4,30,80,70,200,2461000.5"),
        ("name,a,e,i,q,Q,node,peri,M", "b,2,0.4,30,1.2,2.8,80,70,200"),
        ("NAME,A,E,I,Q,Q,NODE,PERI,M", "b,2,0.4,30,1.2,2.8,80,70,200"),
        ("name,a,e,i,q,q,node,peri,m", "b,2,0.4,30,1.2,2.8,80,70,200"),
        ("name,m,a,e,inc,Omega,omega,M", "b,0,2,0.4,30,80,70,200"),
        ("name,m,a,e,inc,omega,Omega,M", "b,0,2,0.4,30,70,80,200"),
        ("name,a_au,e,i_deg,Omega_deg,omega_deg,M_deg", "b,2,0.4,30,80,70,200"),
        ("M,Q,q,peri,node,i,e,name", "200,2.8,1.2,70,80,30,0.4,b"),
        ("name,M,a,e,i,om,w,MA", "b,0,2,0.4,30,80,70,200"),
        (
            "name,a,e,i,Long. of Asc. Node,Arg. of Perihelion (deg),Mean Anom.",
            "b,2,0.4,30,80,70,200",
        ),
        ("name,a,e,i,Ω,ω,M", "b,2,0.4,30,80,70,200"),
        ("name,a,e,i,omega,w,M", "b,2,0.4,30,80,70,200"),
        ("planet,a,e,I,L,long.peri.,long.node.", "b,2,0.4,30,350,150,80"),
        ("name,q (km),e,i (rad),om,w,M (deg)", "b,179517444.84,0.4,0.5235987755983,80,70,200"),
        ("name,a,e,i,node,peri,M\n,au,,deg,deg,deg,deg", "b,2,0.4,30,80,70,200"),
    ],
)
def test_every_spelling_gives_the_same_orbit(load, heading, row):
    sim = load(f"{heading}\n{row}")
    assert (sim.name.tolist(), sim.mass.tolist(), sim.charge.any()) == (["Sun", "b"], [1, 0], False)
    assert_close(sim.position, [[0, 0, 0], place(2, 0.4, 30, 80, 70, 200)], atol=1e-11)
    sim.advance(100 / 365.25)
    later = place(2, 0.4, 30, 80, 70, 200 + np.degrees(100 * GAUSS / 2**1.5))
    assert_close(sim.position[1], later, atol=1e-8)


@pytest.mark.parametrize("epoch", ["2451545", "51544.5", "J2000", "20000101.5", "2000-01-01 12:00"])
def test_an_epoch_may_be_written_in_any_usual_way(load, epoch):
    assert load(f"a,e,ma,epoch\n1,0,0,{epoch}").parameters.epoch == 2_451_545


def test_rows_for_other_dates_are_brought_to_the_commonest(load):
    dates = 2461000.5, 2460600.5, 2461000.5
    sim = load("a,e,i,om,w,ma,epoch\n" + "\n".join(f"1,0.1,5,6,7,8,{date}" for date in dates))
    assert sim.parameters.epoch == 2461000.5
    assert_close(sim.position[2], place(1, 0.1, 5, 6, 7, 8 + np.degrees(400 * GAUSS)), atol=1e-8)


@pytest.mark.parametrize("e", [0, 0.979, 0.981, 0.9999, 1.0001, 3.4])
def test_a_comet_is_placed_by_its_perihelion(load, e):
    a, mean = 0.6 / (1 - e), np.degrees(90 * GAUSS * abs((1 - e) / 0.6) ** 1.5)
    sim = load(f"q,e,i,om,w,tp,epoch_mjd\n0.6,{e},162,58,111,2460910.5,61000")
    assert_close(sim.position[1], place(a, e, 162, 58, 111, mean), atol=1e-8)


def test_a_parabola_follows_barkers_equation(load):
    days = np.sqrt(2) * (4 / 3) / GAUSS  # to a right angle, from 1 AU
    rows = f"a,q,e,ma,tp,epoch\n,1,1,,2461000.5,{2461000.5 + days}"
    for text in (rows, "q,e,ta\n1,1,90"):
        assert_close(load(text).position[1], [0, 2, 0], atol=1e-8)


def test_exoplanets_circle_their_own_star(load):
    text = (
        "# COLUMN a note\n" * 300
        + "pl_name,hostname,pl_orbper,pl_orbsmax,pl_orbeccen,pl_bmasse,st_mass\n"
    )
    with pytest.warns(UserWarning, match="start at periapsis|are tracers: c"):
        sim = load(text + "b,Dwarf,10,,0.1,2,0.25\nc,Dwarf,,0.5,0,,0.25")
    assert sim.name.tolist() == ["Dwarf", "b", "c"]
    assert_close(sim.mass, [0.25, 2 / 332_946, 0], rtol=1e-5)
    assert_close([sim.elements(k, 0)["period"] for k in (1, 2)], [10 / 365.25, 0.5**0.5], rtol=1e-4)
    with pytest.raises(InputError, match="more than one star"):
        load(text + "b,Dwarf,10,,0.1,2,0.25\nc,Giant,,0.5,0,,2")


@pytest.mark.parametrize("sun", ["1", "1.98841e30"])
def test_a_row_with_no_orbit_is_the_star(load, sun):
    sim = load(f"name,mass,a,e,ma\nSol,{sun},0,0,0\nb,{float(sun) / 100},5,0,0")
    assert sim.name.tolist() == ["Sol", "b"]
    assert_close(sim.mass, [1, 0.01], rtol=1e-6)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,e,ma\n-1,0.5,0", "Row 2 has a negative semi-major axis"),
        ("a,e,ma\n1,-0.5,0", "must be 0 or more"),
        ("a,e,ma\n1,0,0\n,0,0", "Row 3 gives no size"),
        ("a,e,ma\n1,0,0\n1,0,", "Row 3 doesn't say where"),
        ("a,e,ma\n1,,0", "Row 2, column eccentricity is empty"),
        ("e,i\n0,0", "needs rows with a, q or a period"),
        ("mass,a,e,ma\n5,1,0,0", "Suns, Jupiters or Earths"),
        ("a,e,ma\n1.5e11,0,0", "can't be in AU"),
        ("a,e,ma,period\n9376,0,0,0.319", "can't be in AU"),
        ("a,e,ma,epoch\n1,0,0,2025", "must be a Julian date"),
    ],
)
def test_a_mistake_is_named(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text)


@pytest.mark.parametrize("path", samples("jpl", "*.csv"))
def test_jpls_own_table(path):
    sim, rows = jostle.load(path), [*csv.DictReader(path.read_text().splitlines())]
    expected = [
        place(*(float(row[k]) for k in ("a", "e", "i", "node", "peri", "M"))) for row in rows
    ]
    assert_close(sim.position[1:], expected, atol=1e-10)
    assert sim.parameters.epoch == 2460600.5  # JPL's standard epoch of 17 October 2024
