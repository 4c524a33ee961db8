"""The lab does what it seems to, and says what is wrong in the page's own words."""

import numpy as np
import pytest
from lesson_taking import Pupil
from PIL import Image

import jostle
from jostle import InputError
from jostle.core import colors
from jostle.core.units import UNITS
from jostle.session import reports
from jostle.session.playback import Playback
from jostle.sims.gas.view.scene import DYES
from jostle.sims.nbody.view import orbiting
from jostle.view.layers import Points


def points(playback):
    return next(k for k in playback.scene().layers if isinstance(k, Points) and k.ids is not None)


def test_a_drums_typed_start_is_at_rest_and_gives_way_to_a_mode():
    playback = Playback(jostle.preset("drum/struck", n=30))
    playback.advance_to(5)
    playback.set("displacement", "x")
    assert not playback.sim.velocity.any()
    assert playback.sim.displacement[[0, -1], 0, 2] == pytest.approx([1 / 31, 30 / 31])
    playback.edit(lambda stage: stage.presenter.choose(stage, 0))
    playback.set("n", 40)
    heights = playback.sim.displacement[..., 2]
    assert (playback.values()["displacement"], heights) == (None, pytest.approx(heights[::-1]))


def test_a_drum_has_nodal_lines_only_where_its_height_changes_sign():
    def lines(drum):
        (playback := Playback(drum)).set("nodal_lines", True)
        return playback.scene().layers[-1].position.reshape(-1, 3)

    (struck := jostle.preset("drum/struck", n=120)).advance(20)
    assert len(lines(struck)) == 0
    (drum := jostle.Drum(60)).excite(3, 1)
    x, y, _ = lines(drum).T
    assert abs(x - 30.5) == pytest.approx(61 / 6, abs=0.3)
    assert (np.ptp(x) > 20, np.ptp(y)) == (True, 59)


def test_renaming_in_the_lab_keeps_a_measurement_through_undo_and_a_lost_body_blocks_no_other():
    playback = Playback(jostle.NBody([[1, 0], [5, 0]], name=["a", "b"]))
    playback.set("measure", {"far": 'x("b")'})
    for change in (lambda: playback.edit(lambda s: s.sim.edit(1, name="c")), playback.undo):
        change()
        assert reports.reading(playback).values["own far"] == 5
    playback.edit(lambda stage: stage.sim.remove(1))
    playback.set("measure", playback.view.measure | {"near": "x(0)"})
    assert reports.reading(playback).values["own near"] == 1


def test_an_empty_sandbox_keeps_its_clock_at_0():
    pupil = Pupil("nbody/sandbox")
    for _ in range(4):
        pupil.frame()
    playback = pupil.session.playback
    assert playback.sim.time == 0
    playback.edit(lambda stage: stage.sim.add([0, 0]))
    pupil.frame()
    assert playback.sim.time > 0


def test_the_orbit_tool_adds_an_earth_to_a_real_system_and_says_so():
    sim = jostle.preset("nbody/solar-system")
    rows, remark = orbiting.add(sim, np.array([2.8, 0, 0]), None, 0.01, {})
    assert (sim.mass[rows] < 1e-5, "3e-06 M☉" in remark) == (True, True)


def test_the_inspector_shows_no_rounding_and_refuses_a_place_outside_the_box():
    (sim := jostle.NBody([[0, 0]], boundary="box", boundary_size=5)).add_orbit(
        0, 2, true_anomaly=90
    )
    playback = Playback(sim)
    playback.selection = np.array([1])
    shown = playback.presenter.inspect(playback)
    facts = {fact.label: fact.value for group in shown.facts for fact in group.rows}
    assert (shown.values["x"], shown.values["vy"], facts["Eccentricity"]) == (0, 0, 0)
    with pytest.raises(InputError, match="outside the box"):
        playback.edit(lambda stage: stage.presenter.edit(stage, "x", 5.1))


@pytest.mark.parametrize("radius", [0.5, 1.5, 4])
def test_the_real_sun_is_drawn_larger_than_the_earth(radius):
    sim = jostle.preset("nbody/solar-system", date="2027-01-01")
    sim.view = sim.view.model_copy(update={"radius": radius})
    assert points(Playback(sim)).pixels.argmax() == 0


def test_a_dye_keeps_its_colour_among_species():
    playback = Playback(jostle.preset("gas/barometric", count=200))
    playback.sim.drop(playback.sim.box / 2, DYES["yellow"], species="yellow dye")
    assert colors.to_hex(points(playback).color[-1]) == DYES["yellow"]


def test_refusals_are_in_the_pages_words():
    with pytest.raises(InputError, match=r"^Size can't be"):
        Pupil("asteroids/field").send("set", name="rock_size", value=-1)
    knob = {"label": "Height", "value": None, "low": 0, "high": 1}
    with pytest.raises(InputError, match=r"^Knob h, value: it must be a number\.$"):
        Pupil("asteroids/field").send("teach", lesson={"knobs": {"h": knob}})
    with pytest.raises(InputError, match=r"got text\.$"):
        jostle.NBody([[0, 0]], mass="heavy one")
    gas = jostle.preset("gas/adiabatic", count=300)
    with pytest.raises(InputError, match=r"^That would jam .* Draw the piston back first"):
        gas.wall(gas.box * [0.7, 0], gas.box * [0.7, 1])


@pytest.mark.parametrize("zero", [0, 0.0, "0"])
def test_0_is_a_vector(zero):
    for name in ("nbody/ramp", "gas/barometric"):
        assert jostle.preset(name, g=zero).parameters.g == (0, 0, 0)


def test_units_cancel():
    stress, flux = "P ({energy}/{length}²)", "{energy}/({length}·{time})"
    assert [UNITS["own"].label(each) for each in (stress, flux)] == ["P (M/T²)", "M·L/T³"]
    assert [UNITS["si"].label(each) for each in (stress, flux)] == ["P (J/m²)", "J/(m·s)"]


def test_olbers_sky_is_dark_in_either_theme(tmp_path):
    jostle.preset("asteroids/olbers", depth=1).save(
        tmp_path / "a.png", theme="light", size=(99, 99)
    )
    assert np.median(Image.open(tmp_path / "a.png")) < 30
