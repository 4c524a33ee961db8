"""The map and the Poincaré section, as a session makes them."""

from dataclasses import replace

import numpy as np
import pytest
from session.test_session import Page, command
from support import assert_close

import jostle
from jostle.session import address, protocol
from jostle.session.commands import Connect
from jostle.session.limits import OWN_MACHINE
from jostle.session.session import Opening
from jostle.sims.nbody.presets.maps import hills_limit

THROWS = {
    "x": {"name": "0.vy", "low": 1, "high": 5},
    "y": {"name": "g[1]", "low": -9, "high": -1},
    "until": 6,
    "event": "y < 0",
    "color": "time",
}


class MapPage(Page):
    def __init__(self, source, size=17, changes=()):
        make = (lambda: jostle.preset(source)) if isinstance(source, str) else source.copy
        document = protocol.Document(source) if isinstance(source, str) else None
        self.mapping, self.order = {"serial": None}, []
        super().__init__(
            Opening(make, dict(changes), document), limits=replace(OWN_MACHINE, map_size=size)
        )
        self.playback = self.session.playback
        self.turn(command("pause"))

    def turn(self, *commands, after=0.0):
        frame = super().turn(*commands, after=after)
        for each in self.messages:
            if each["type"] == "mapping":
                if each["serial"] != self.mapping["serial"]:
                    self.values, self.order, self.dots = np.full(each["size"] ** 2, np.nan), [], []
                self.mapping = each
            elif each["type"] == "mapped":
                self.values[each["cells"]] = np.array(each["values"], float)
                self.order += each["cells"]
                self.dots += each["dots"]
        return frame

    def filled(self):
        """The two settings and the colour, each over rows and columns."""
        while self.session.wait() == 0:
            self.turn()
        shown, size = self.mapping["map"], self.mapping["size"]
        assert sorted(self.order) == [*range(size**2)]
        x, y = np.meshgrid(*(np.linspace(shown[k]["low"], shown[k]["high"], size) for k in "xy"))
        return x, y, self.values.reshape(size, size)


@pytest.fixture
def page():
    page = MapPage(jostle.NBody([[0, 0]], [[1, 2]], g=(0, -1)))
    page.turn(command("map", shown=True, map=THROWS))
    return page


def test_it_fills_in_from_coarse_to_fine_with_each_runs_time(page):
    vy, g, time = page.filled()
    flight = -2 * vy / g
    sure = abs(flight - 6) > 1e-9
    assert_close(time[sure], np.where(flight < 6, flight, np.nan)[sure], rtol=1e-10)
    assert {cell % 17 % 2 + cell // 17 % 2 for cell in page.order[:81]} == {0}


def test_a_click_opens_that_very_run_and_leaves_the_map(page):
    vy, g, time = page.filled()
    serial = page.mapping["serial"]
    page.turn(command("cell", map=serial, cell=3 * 17 + 5))
    while page.playback.playing:
        page.turn(command("ready"), after=0.2)
    assert_close(page.playback.sim.time, time[3, 5], rtol=1e-10)
    now = {each["name"]: each["value"] for each in page.mapping["settings"]}
    assert (now["0.vy"], now["g[1]"], page.mapping["serial"]) == (vy[3, 5], g[3, 5], serial)
    page.turn(command("undo"))
    assert page.playback.sim.velocity.tolist() == [[1, 2]]


def test_another_setting_draws_it_anew_and_a_page_that_comes_back_is_told_all(page):
    *_, before = page.filled()
    page.turn(command("set", name="drag", value=0.5))
    *_, slowed = page.filled()
    assert (slowed < before)[np.isfinite(before)].all()
    page.turn(Connect())
    assert_close(page.filled()[2], slowed)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"color": "x(3)"}, "no body 3"),
        ({"color": "hieght"}, "Unknown name"),
        ({"color": " "}, "needs a formula"),
        ({"until": -1}, "above 0"),
        ({"x": THROWS["y"]}, "two different"),
        ({"x": {"name": "drag", "low": 2, "high": 1}}, "from a lower"),
        ({"x": {"name": "dreg", "low": 0, "high": 1}}, "Did you mean 'drag'"),
    ],
)
def test_a_mistake_is_refused_and_the_map_stays(page, change, words):
    shown = page.playback.view.map
    page.turn(command("map", shown=True, map=THROWS | change))
    ((kind, text),) = page.notices
    assert (kind, page.playback.view.map) == ("refused", shown)
    assert words in text


def test_runs_that_bounce_or_cannot_be_made_have_their_places_too():
    page = MapPage(jostle.NBody([[0, 0]], boundary="box", boundary_size=1), 9)
    axes = {
        "x": {"name": "0.vx", "low": 0.1, "high": 2.5},
        "y": {"name": "boundary_restitution", "low": 0.2, "high": 1.4},
    }
    page.turn(command("map", shown=True, map=axes | {"until": 1, "color": "vx"}))
    v, e, found = page.filled()
    wanted = np.where(e > 1, np.nan, np.where(v > 1, -e * v, v))
    assert_close(found[:, v[0] != 1], wanted[:, v[0] != 1], rtol=1e-9)


@pytest.mark.parametrize("name", ["figure-eight", "mars", "double-pendulum", "ramp"])
def test_a_small_scene_offers_a_map_of_its_own(name):
    page = MapPage(f"nbody/{name}", 9)
    page.turn(command("map", shown=True))
    assert np.isfinite(page.filled()[2]).any()
    page.turn(command("map", shown=False))
    assert (page.mapping["map"], page.session.wait()) == (None, None)


def test_a_large_scene_has_none():
    (page := MapPage("gas/maxwell")).turn(command("map", shown=True))
    assert "small scene" in page.notices[0][1]


def test_it_travels_in_the_address_and_in_files(tmp_path):
    page = MapPage("nbody/flips", 9)
    zoomed = page.mapping["map"] | {"x": {"name": "upper", "low": 100, "high": 101}}
    page.turn(command("map", shown=True, map=zoomed))
    page.turn(command("cell", map=page.mapping["serial"], cell=4))
    changes = next(each for each in page.messages if each["type"] == "status")["changes"]
    again = MapPage("nbody/flips", 9, changes).playback
    assert (again.view.map, again.sim.setup.upper) == (page.playback.view.map, 100.5)
    assert not address.unsaved(page.playback)
    for name in ("map.toml", "map.npz"):
        again.as_seen().save(tmp_path / name)
        assert jostle.load(tmp_path / name).view.map == again.view.map
    page.turn(command("map", shown=False))
    changes = next(each for each in page.messages if each["type"] == "status")["changes"]
    assert MapPage("nbody/flips", 9, changes).playback.view.map is None


def test_a_constant_may_still_be_called_map():
    (sim := jostle.NBody([[0, 0]])).add_force("own", force=("map", "section"), map=1, section=1)
    (page := MapPage(sim)).turn(command("set", name="map", value=3))
    assert (page.notices, page.playback.sim.parameters.map) == ([], 3)


def test_no_pendulum_flips_within_the_curve_which_goes_if_the_masses_change():
    upper, lower, time = (page := MapPage("nbody/flips", 33)).filled()
    height = 2 * np.cos(np.radians(upper)) + np.cos(np.radians(lower))
    assert np.isnan(time[height > 1]).all()
    assert np.isfinite(time[height < -0.5]).mean() > 0.95
    ((x, y),) = [np.radians([each["x"], each["y"]]) for each in page.mapping["theory"]]
    assert_close(2 * np.cos(x) + np.cos(y), 1, atol=1e-12)
    page.turn(command("pick", id=2), command("edit", name="mass", value=3))
    assert (page.mapping["theory"], page.mapping["note"][:23]) == ([], "The theory is not shown")


def test_no_planets_meet_beyond_hills_limit():
    assert np.isnan(hills_limit(1e-9, np.array(1 + 2.39 * 2e-9 ** (1 / 3))))
    assert hills_limit(1e-9, np.array(1 + 2.41 * 2e-9 ** (1 / 3))) > 0
    axis, e, megno = MapPage("nbody/two-planets").filled()
    safe = e < np.nan_to_num(hills_limit(1e-4, axis), nan=-1)
    assert_close(np.median(megno[safe]), 2, atol=0.15)
    assert (megno[~safe] == 12).mean() > 0.4 > 0.03 > (megno[safe] == 12).mean()


def test_the_free_fall_map_is_mirrored_with_two_colours_swapped():
    page = MapPage("nbody/free-fall", 9)
    ends = {
        "x": {"name": "across", "low": -0.07, "high": 0.09},
        "y": {"name": "up", "low": 0.8, "high": 0.94},
    }
    page.turn(command("map", shown=True, map=page.mapping["map"] | ends | {"until": 4}))
    thrown = page.filled()[2]
    assert_close(thrown[:, :4], np.array([1, 0, 2])[thrown[:, 7:3:-1].astype(int)])
    assert {*thrown.ravel()} == {0, 1, 2}


def test_henon_and_heiles_dots_and_colours_stay_within_the_energy():
    y, vy, megno = (page := MapPage("nbody/henon-heiles")).filled()
    assert (np.isfinite(megno) == (vy**2 + y**2 - 2 * y**3 / 3 <= 0.25)).all()
    y, vy = np.reshape(page.dots, (-1, 2)).T
    assert len(y) > 30_000
    assert 0.249 < (vy**2 + y**2 - 2 * y**3 / 3).max() <= 0.25


def section_of(page):
    reading = page.turn(command("ready"), command("pause"))["reading"]
    (curve,) = next(p for p in reading["plots"] if p["title"] == "Poincaré section")["curves"]
    return np.array([curve["x"], curve["y"]])


def test_a_section_has_a_point_for_each_event_and_goes_back_with_the_run():
    sim = jostle.NBody([[1, 0]], [[0, 1]], G=0)
    sim.add_force("own", force=("-x", "-2*y"))
    page, values = MapPage(sim), {"event": "vx > 0", "x": "t", "y": "y"}
    page.turn(command("write", old=None, new={"kind": "section", "values": values}))
    page.turn(command("set", name="event", value="t > 30"))
    for time in np.linspace(0, 40, 60):
        if page.playback.sim.time < 30:
            page.playback.advance_to(time)
            page.playback.remember()
    t = np.pi * np.array([1, 3, 5, 7, 9])
    assert_close(section_of(page), [t, np.sin(2**0.5 * t) / 2**0.5], atol=1e-9)
    page.turn(command("seek", time=12))
    assert_close(section_of(page)[0], t[:2], atol=1e-9)
    page.turn(command("reset"))
    assert not section_of(page).size
    page.turn(command("write", old=None, new={"kind": "section", "values": values | {"y": "y(4)"}}))
    assert "no body 4" in page.notices[0][1]


def test_a_map_and_its_presets_settings_outlast_an_added_body_and_spring():
    page = MapPage("nbody/flips", 9)
    page.playback.edit(lambda stage: stage.sim.add([5, 5]))
    page.turn(command("set", name="upper", value=50))
    page.playback.edit(lambda stage: stage.sim.spring(2, 3, 1))
    page.playback.edit(lambda stage: stage.sim.set(springs=[]))
    page.turn(command("pause"))
    assert np.isfinite(page.filled()[2]).any()
    assert (page.notices, len(page.playback.sim.mass)) == ([], 4)
