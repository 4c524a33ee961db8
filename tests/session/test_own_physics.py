"""Typing physics into a running experiment."""

import numpy as np
import pytest
from support import assert_close

import jostle
from jostle.core.errors import warnings_to
from jostle.session import address, protocol, reports
from jostle.session.playback import Playback
from jostle.view.typing_in import Entry


def opened(name, **given):
    return Playback(jostle.preset(name, **given), document=protocol.Document(name))


def typed(playback, kind, **values):
    remarks = []
    with warnings_to(remarks.append):
        playback.write(None, Entry(kind, values))
    return remarks


def drag(playback, tool, start, end, grabbed=None):
    path = [
        (*((np.array(p) - playback.view.center[:2]) / playback.view.radius), 0)
        for p in (start, end)
    ]
    playback.use(protocol.UseTool("use", tool, path, grabbed=grabbed))


def test_a_new_name_gets_a_slider_and_a_slip_does_not():
    playback = opened("nbody/figure-eight")
    with pytest.raises(jostle.InputError, match="Did you mean 'speed'"):
        typed(playback, "force", x="-b*vx/sped")
    assert typed(playback, "force", x="-b*vx", y="-b*vy") == [
        "A new constant starts at 1, and has a slider: b."
    ]
    sliders = []
    for value in (2, 1e-6):
        playback.set("b", value)
        sliders += [c.slider for c in playback.controls() if c.name == "b"]
    assert sliders[0].low < 1 < sliders[0].high
    assert sliders[1].low < 1e-6 < sliders[1].high
    with pytest.raises(jostle.InputError, match="already a setting"):
        typed(playback, "force", x="nudge")


def test_what_is_typed_outlasts_a_reset_and_a_new_setup_and_travels_in_the_address():
    playback = opened("nbody/figure-eight")
    playback.advance_to(1)
    typed(playback, "potential", name="well", potential="r^2/(k - 0.5)", on="0, 2")
    playback.set("k", 7)
    playback.set("g", ["where(t < 1, a, 0)", "0", 0])
    typed(playback, "measure", name="gap", formula="distance(0, 1)")
    typed(playback, "event", formula="x(0) < 0")
    playback.set("nudge", 0.01)
    playback.edit(lambda stage: stage.sim.spring(0, 1, 3), what=None)
    playback.reset()
    other = opened("nbody/figure-eight")
    address.apply(other, reports.status(playback).changes)
    assert not address.unsaved(playback)
    assert other.sim.parameters == playback.sim.parameters
    assert other.sim.parameters.constants == {"a": 1, "k": 7}
    assert reports.status(other).entries == reports.status(playback).entries
    assert not other.advance_to(50)
    assert_close(other.sim.position[0, 0], 0, atol=1e-12)
    assert reports.charts(other)[0].title == "gap"
    assert reports.reading(other).values["own gap"] == pytest.approx(
        np.linalg.norm(np.subtract(*other.sim.position[:2]))
    )


def test_an_entry_can_be_changed_removed_and_brought_back():
    playback = opened("nbody/mars")
    engine, event = reports.status(playback).entries
    playback.write(engine, Entry("force", engine.values | {"name": "sail", "y": "0"}))
    playback.write(event, None)
    assert [each.values["name"] for each in reports.status(playback).entries] == ["sail"]
    playback.undo()
    playback.undo()
    assert reports.status(playback).entries == [engine, event]


def test_the_link_tool_hangs_a_pendulum_and_a_drag_keeps_its_length():
    playback = opened("nbody/sandbox", G=0)
    for place in ((0, 0), (2, 0)):
        drag(playback, "throw", place, place)
    drag(playback, "link", (0, 0), (2, 0))
    playback.set("link_kind", "rod")
    drag(playback, "link", (0, 0), (0, 3))
    drag(playback, "move", (0, 0), (4, 3), grabbed=0)
    playback.reset()
    sim = playback.sim
    assert (sim.parameters.rods, sim.fixed.tolist()) == (((0, 2),), [False, False, True])
    assert_close(sim.position[0], [3, 3], atol=1e-3)
    assert_close(np.linalg.norm(sim.position[0] - sim.position[2]), 3, rtol=1e-9)
    playback.selection = np.array([0, 1])
    playback.edit(lambda stage: stage.presenter.edit(stage, "stiffness", "2,5"))
    assert playback.sim.parameters.springs == ((0, 1, 2.5, 2, 0),)


def test_the_inspector_sets_an_orbit_by_its_elements():
    playback = opened("nbody/solar-system")
    playback.selection, before = np.array([4]), playback.sim.elements("Mars")
    for name, value in [("inclination", 30), ("eccentricity", 1.2), ("mean_anomaly", 5)]:
        playback.edit(
            lambda stage, name=name, value=value: stage.presenter.edit(stage, name, value)
        )
        assert playback.sim.elements("Mars")[name] == pytest.approx(value)
    for name in ("node", "periapsis", "periapsis_argument"):
        assert playback.sim.elements("Mars")[name] == pytest.approx(before[name])


@pytest.mark.parametrize("field", ["gravity", "electric", "magnetic"])
def test_typed_fields_are_drawn_or_explained(field):
    playback = opened("nbody/sandbox", g=("-x", "log(y)"), E=("-y", "x"), B="x")
    for name, value in {"field": field, "field_map": True, "field_lines": True}.items():
        playback.set(name, value)
    playback.pointer = np.array([1.0, 1, 0])
    scene = playback.scene()
    assert ("No potential" in scene.caption) == (field != "magnetic")
    assert all(np.isfinite(layer.position).all() for layer in scene.layers)
    assert f"field {2**0.5 if field == 'electric' else 1:.4g} " in scene.layers[-1].text[0]
