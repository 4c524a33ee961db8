"""The start that a viewer has made: what Reset goes back to, and what a new setup keeps."""

import numpy as np
import pytest
from support import assert_close

import jostle
from jostle import files
from jostle.session import address, reports
from jostle.session.commands import execute
from jostle.session.playback import Playback
from jostle.session.protocol import COMMANDS, Document
from jostle.testing import assert_identical

pytestmark = pytest.mark.filterwarnings("error:One of", "ignore:The preset's own bodies")
LOOP = [(-0.4, -0.4), (0.4, -0.4), (0, 0.5), (-0.4, -0.39)]


def opened(name, **setup):
    return Playback(jostle.preset(name, **setup), document=Document(name))


def do(playback, kind, **fields):
    execute(playback, COMMANDS.validate_python({"type": kind, **fields}))


def drag(playback, tool, *path):
    for done in (False, True):
        points = [(*point, 0) for point in (path[-1:] if done else path)]
        if done or {t.name: t.acts for t in playback.presenter.tools}[tool] != "release":
            do(playback, "use", tool=tool, path=points, done=done)


def play(playback, seconds=0.5):
    playback.advance_to(playback.sim.time + seconds * playback.view.speed)
    playback.remember()


def reopened(playback):
    return Playback(files.receive({"a.npz": files.encoded(".npz", playback.as_seen().save)}, {}))


@pytest.mark.parametrize("in_mid_run", [False, True])
@pytest.mark.parametrize(
    ("name", "setup", "tool", "path", "made", "as_at_first"),
    [
        ("heat/draw", {}, "heat", [(-1, 0.2), (1, 0.9)], "temperature", "conductivity"),
        ("heat/plate", {}, "material", [(0, -0.5), (0, 0.5)], "conductivity", "temperature"),
        ("heat/layers", {}, "material", [(0.7, 0.5), (0.9, 0.5)], "conductivity", "temperature"),
        ("drum/round", {"n": 24}, "outline", LOOP, "outline", None),
        ("drum/lattice", {}, "slide", [(0.2, 0.2), (0.3, 0.2)], "displacement", "outline"),
        ("nbody/sandbox", {}, "throw", [(0.2, 0.2), (0.3, 0.2)], "position", None),
        ("nbody/figure-eight", {}, "orbit", [(0.9, 0.9)], "velocity", None),
        ("gas/dye-drop", {"count": 500}, "drop", [(0.5, -0.5)], "species", None),
    ],
)
def test_reset_goes_back_to_what_was_made_by_hand(
    name, setup, tool, path, made, as_at_first, in_mid_run
):
    playback, preset = opened(name, **setup), jostle.preset(name, **setup)
    play(playback, 0.5 * in_mid_run)
    drag(playback, tool, *path)
    mine = getattr(playback.sim, made)
    assert not np.array_equal(mine, getattr(preset, made))
    play(playback)
    playback.seek(0)  # A rewind takes the edit out of the run, but not out of the start.
    playback.reset()
    assert (playback.sim.time, playback.made.own_start, address.unsaved(playback)) == (
        0,
        True,
        True,
    )
    np.testing.assert_array_equal(getattr(playback.sim, made), mine)
    if as_at_first:
        np.testing.assert_array_equal(
            getattr(playback.sim, as_at_first), getattr(preset, as_at_first)
        )
    playback.restore_defaults()
    assert_identical(playback.sim, preset)
    assert not address.unsaved(playback)
    playback.undo()
    playback.reset()
    np.testing.assert_array_equal(getattr(playback.sim, made), mine)


def test_a_built_scene_runs_the_same_again():
    playback = opened("nbody/sandbox")
    for place in ((0, 0), (0.4, 0), (0, -0.7)):
        drag(playback, "orbit", place)
        play(playback, 0.7)
    first = playback.sim.position
    playback.reset()
    play(playback, 0.7)
    assert_close(playback.sim.position, first, atol=1e-11)


def test_a_property_or_a_deletion_in_mid_run_is_done_to_the_start_and_a_stir_is_not():
    playback, preset = opened("nbody/solar-system"), jostle.preset("nbody/solar-system")
    play(playback)
    for body, command in (
        (5, {"kind": "edit", "name": "mass", "value": 0.1}),
        (8, {"kind": "act", "name": "delete"}),
    ):
        do(playback, "pick", id=body)
        do(playback, **command)
    playback.reset()
    assert (playback.sim.mass[5], playback.sim.position.tolist()) == (
        0.1,
        preset.position[:8].tolist(),
    )

    playback = opened("gas/three-dyes", count=500)
    play(playback)
    drag(playback, "stir", (0, 0), (0.2, 0))
    playback.reset()
    assert_identical(playback.sim, jostle.preset("gas/three-dyes", count=500))


@pytest.mark.parametrize("in_mid_run", [False, True])
def test_reset_keeps_a_third_dimension_and_its_gravity(in_mid_run):
    playback = opened("nbody/figure-eight")
    play(playback, 0.5 * in_mid_run)
    do(playback, "act", name="3d")
    playback.set("g", [0, 0, -1])
    play(playback)
    playback.reset()
    assert (playback.sim.time, playback.sim.parameters.g, playback.view.flat) == (
        0,
        (0, 0, -1),
        False,
    )
    playback.set("nudge", 0.1)
    assert (playback.sim.dim, playback.sim.parameters.g) == (3, (0, 0, -1))


def test_a_coarse_grid_on_the_way_costs_the_start_nothing():
    playback = opened("heat/draw")
    for cells in (8, 100):
        playback.set("cells", cells)
        playback.reset()
    assert_identical(playback.sim, jostle.preset("heat/draw"))


@pytest.mark.parametrize("seconds", [0, 0.5])
@pytest.mark.parametrize("saved", [False, True])
def test_a_new_setup_keeps_the_other_settings_and_the_edits(saved, seconds):
    eight, dipole = opened("nbody/figure-eight"), opened("nbody/dipole")
    eight.set("G", 1.3)
    dipole.edit(lambda stage: stage.sim.add([0, -1], charge=2, fixed=True))
    dipole.edit(lambda stage: (stage.sim.edit(0, charge=3), stage.sim.remove(2)))
    dipole.set("follow", 3)
    for each in (eight, dipole):
        play(each, seconds)
    eight, dipole = (reopened(each) if saved else each for each in (eight, dipole))
    eight.set("nudge", 0.01)
    assert_identical(eight.sim, jostle.preset("nbody/figure-eight", G=1.3, nudge=0.01))
    for apart in (2, 0.5):
        dipole.set("apart", apart)
        assert dipole.sim.position.tolist() == [[-apart / 2, 0], [apart / 2, 0], [0, -1]]
        assert (dipole.sim.charge.tolist(), dipole.sim.parameters.G) == ([3, -1, 2], 0)
        assert dipole.scene().focus.position == [0, -1, 0]


def test_a_new_count_keeps_added_bodies_walls_dye_and_outlines():
    cluster = opened("nbody/star-cluster", count=100)
    cluster.edit(lambda stage: stage.sim.add([3, 0, 0], mass=0.5, name="Intruder"))
    cluster.set("follow", "Intruder")
    cluster.set("count", 200)
    assert (len(cluster.sim.mass), cluster.scene().focus.position) == (201, [3, 0, 0])

    gas = opened("gas/effusion", count=200)
    drag(gas, "wall", (0.5, -0.3), (0.5, 0.3))
    drag(gas, "drop", (-0.5, 0))
    wall, box = gas.sim.parameters.inner_walls[2], gas.sim.box
    gas.set("count", 800)
    gas.set("hole", 20)
    lower, upper, own = gas.sim.parameters.inner_walls
    assert_close([upper[1] - lower[3], *own], [20, *np.multiply(wall, 2)], rtol=1e-12)
    dye = gas.sim.position[gas.sim.species == gas.sim.species_names.index("yellow dye")]
    assert_close(dye.mean(axis=0) / (2 * box), [0.5 - 0.5 * 0.49 / 1.22, 0.5], atol=0.02)

    drum = opened("drum/round", n=30)
    drag(drum, "outline", *LOOP)
    share = drum.sim.outline.sum() / 31**2
    drum.set("n", 60)
    assert drum.sim.outline.sum() / 61**2 == pytest.approx(share, rel=0.05)


def test_the_gass_temperature_box_reads_the_gas_and_a_thermostat_holds_that():
    playback = opened("gas/dye-drop", count=500)
    hot = playback.sim.measure()["temperature"]
    assert reports.reading(playback).settings == {"temperature": hot}
    assert hot > 1.3
    playback.set("thermostat", True)
    assert playback.sim.measure()["temperature"] == pytest.approx(hot, rel=1e-3)

    playback = opened("gas/adiabatic", count=300)
    play(playback, 2)
    playback.set("temperature", 1)
    assert playback.sim.measure()["temperature"] == pytest.approx(1)

    playback = opened("gas/dye-drop", count=500)
    play(playback)
    playback.set("temperature", 1)  # as its parameter is already
    playback.reset()
    assert playback.sim.measure()["temperature"] == pytest.approx(1)


def test_a_gauge_keeps_its_scale_as_the_energy_goes():
    playback = opened("drum/lattice")
    first = reports.reading(playback).gauges[0]
    playback.set("damping", 1)
    playback.advance_to(20)
    energy, modes = reports.reading(playback).gauges
    assert energy.full == first.full == first.values[2]
    assert max(energy.values[2] / energy.full, max(modes.values) / modes.full) < 1e-6


def test_no_way_back_leaves_the_ship_steering():
    playback = opened("asteroids/dodge")
    do(playback, "steer", right=1, up=0)
    play(playback, 1)
    assert playback.sim.parameters.steer_x > 0
    playback.set("speed", 0.5)
    for state in (playback.as_seen(), playback.restarted()):
        assert state.parameters.steer_x == 0
    play(playback, 1)
    do(playback, "steer", right=0, up=0)
    for back in (lambda: playback.seek(1.5), playback.undo, playback.reset):
        back()
        assert playback.sim.parameters.steer_x == 0


@pytest.mark.parametrize("name", ["nbody/dipole", "nbody/solar-system", "heat/layers"])
@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".toml", ".npz"])
def test_a_download_names_each_setting_that_would_not_come_back(name, suffix, tmp_path):
    playback = opened(name)
    play(playback)
    (answer,) = execute(playback, COMMANDS.validate_python({"type": "omissions"}))
    playback.sim.save(tmp_path / f"out{suffix}")
    back, words = jostle.load(tmp_path / f"out{suffix}"), answer.by_suffix[suffix]
    for key, field in type(back.parameters).model_fields.items():
        same = getattr(back.parameters, key) == getattr(playback.sim.parameters, key)
        if back.units is playback.sim.units and key != "length":
            assert (field.title in words) != same, key
    assert ("the time" in words) == (back.time == 0)
