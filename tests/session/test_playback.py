import math

import numpy as np
import pytest
from support import assert_close

import jostle
from jostle.session import reports
from jostle.session.playback import Playback
from jostle.session.protocol import UseTool
from jostle.testing import assert_identical
from jostle.view.layers import Lines


def play(playback, until, stride=0.25):
    while playback.sim.time < until:
        playback.advance_to(playback.sim.time + stride, math.inf)
        playback.remember()


@pytest.fixture
def playback():
    return Playback(jostle.preset("nbody/figure-eight"))


def test_playing_on_after_a_rewind_gives_the_same_run(playback):
    play(playback, 3)
    first = playback.sim.copy()
    playback.seek(1.1)
    assert (playback.sim.time, playback.remembered) == (1, (0, 3))
    play(playback, 3)
    assert_identical(playback.sim, first)


def test_a_rewind_undoes_a_later_edit(playback):
    play(playback, 1)
    playback.set("G", 2)
    play(playback, 2)
    playback.seek(0.5)
    assert playback.values()["G"] == 1


def test_drift_allows_for_edits_and_drag_but_shows_a_bad_step(playback):
    for name, value in [("G", 3), ("drag", 0.3), ("g", [0, -1])]:
        playback.set(name, value)
        play(playback, playback.sim.time + 0.5)
    playback.use(UseTool("use", "throw", [(2, 2, 0), (3, 2, 0)]))
    play(playback, 2)
    assert reports.reading(playback).drift < 1e-11
    playback.set("dt", 0.2)
    play(playback, 4)
    assert reports.reading(playback).drift > 1e-3


def test_reset_keeps_the_settings_and_defaults_does_not(playback):
    playback.set("G", 2)
    playback.set("nudge", 0.5)
    play(playback, 1)
    playback.reset()
    assert_identical(playback.sim, jostle.preset("nbody/figure-eight", G=2, nudge=0.5))
    playback.restore_defaults()
    assert_identical(playback.sim, jostle.preset("nbody/figure-eight"))


def test_a_new_start_is_framed_anew_and_keeps_only_the_viewers_settings():
    playback = Playback(jostle.preset("gas/dye-drop", count=500))
    radius = playback.view.radius
    playback.set("bond_strength", 2)
    playback.set("throw", 0)
    playback.set("count", 2000)
    assert playback.view.radius == pytest.approx(2 * radius)
    assert_identical(
        playback.sim, jostle.preset("gas/dye-drop", count=2000, throw=0, bond_strength=2)
    )


def test_a_trail_lies_on_the_orbit_and_ends_at_the_body():
    playback = Playback(jostle.NBody([[0, 0], [1, 0]], [[0, 0], [0, 1]], [1, 0]))
    play(playback, 5)
    trail = next(x for x in playback.scene().layers if isinstance(x, Lines)).position[1]
    assert len(trail) > 20
    assert_close(np.linalg.norm(trail, axis=1), 1, rtol=1e-12)
    assert_close(trail[-1], [np.cos(5), np.sin(5), 0], rtol=1e-12)


def test_the_remembered_past_is_bounded(playback):
    play(playback, 700 / 64, stride=1 / 64)
    assert playback.remembered == (101 / 64, 700 / 64)


@pytest.mark.parametrize("name", ["pythagorean", "cyclotron"])
def test_past_the_end_of_a_story_the_bodies_stay_in_sight(name):
    playback = Playback(jostle.preset(f"nbody/{name}"))
    view = playback.view
    playback.sim.advance_to(view.pause_at)
    assert playback.scene().reach == 1
    playback.sim.advance_to(300 * view.speed)
    farthest = np.linalg.norm(playback.sim.position - view.center[:2], axis=1).max()
    assert 10 * view.radius < farthest <= 1.001 * playback.scene().reach * view.radius


@pytest.mark.parametrize(
    ("n", "asked", "gauges"), [(298, False, 2), (300, False, 1), (300, True, 2)]
)
def test_a_large_outlines_modes_wait_to_be_asked_for(n, asked, gauges):
    (playback := Playback(jostle.Drum(n, outline="round"))).set("find_modes", asked)
    assert len(reports.reading(playback).gauges) == gauges
