"""A pupil's work follows its lesson, and a pupil gets neither answers nor unknowns."""

import io
import itertools
import json
import math
import zipfile

import numpy as np
import pytest
from lesson_taking import Pupil, notebook, table
from support import assert_close

import jostle
from jostle import files
from jostle.core.lesson import Lesson, Step
from jostle.files import notebooks
from jostle.files.lessons import BUILT_IN
from jostle.session import session, starts, transfers
from jostle.view import knobs

DROP = """title = "{title}"
table = "name,x,y,mass\\nball,0,0,1\\n"
parameters = {{ units = "si", g = [0, {g}] }}
[lesson]
{more}
teacher = "Secret page"
knobs.h = {{ label = "Height", value = 2, low = 1, high = 9 }}
start = {{ "ball.y" = "h" }}
columns = ["h", "stopwatch"]
[[lesson.steps]]
run = 'y("ball") < 0'
goal = "h > 7.25"
ask = "What is g here?"
answer = 6.125
"""


def drop(title="Drop", g=-9.8, more=""):
    return files.receive({"drop.toml": DROP.format(title=title, g=g, more=more).encode()}, {})


def text_of(content):
    """All that an .npz file says in words."""
    return (
        str(np.load(io.BytesIO(content))["jostle"])
        if zipfile.is_zipfile(io.BytesIO(content))
        else content.decode()
    )


def names(sim):
    return {*Pupil(sim).heard["opened"]["notebook"]["names"]}


def test_lessons_are_told_apart_by_their_ids_or_titles_and_not_by_their_wording():
    assert not names(drop("Drop on Earth")) & names(drop("Drop on the Moon"))
    earth = names(drop("Drop on Erth", more='id = "d"'))
    assert earth & names(drop("Drop on Earth", more='id = "d"\ntext = "New"'))
    assert earth & names(drop("Drop on Erth", -9.81, 'id = "d"'))
    assert not earth & names(drop("Drop on the Moon", -1.6, 'id = "d"'))
    assert not earth & names(drop("Drop on Erth", more='id = "e"'))


@pytest.mark.parametrize("name", BUILT_IN)
def test_work_follows_steps_that_are_reworded_moved_and_added(name):
    lesson, rng = jostle.load(name).view.lesson, np.random.default_rng(0)
    work = notebook(lesson, answers={str(k): f"mine {k}" for k in range(len(lesson.steps))})
    for order in itertools.islice(itertools.permutations(range(len(lesson.steps))), 0, None, 5):
        steps = [lesson.steps[k] for k in order]
        steps = [
            s.model_copy(
                update={"text": s.text[3:] + "!", "ask": s.ask and s.ask.replace("?", ", then?")}
            )
            for s in steps
        ]
        steps.insert(new := rng.integers(len(steps)), Step(title="Safety", ask="Are you ready?"))
        found = notebooks.aligned(work, lesson.model_copy(update={"steps": steps})).answers
        assert found == {str(k + (k >= new)): f"mine {old}" for k, old in enumerate(order)}


def test_a_step_in_wholly_new_words_keeps_its_work_and_a_deleted_one_gets_it_back():
    first, last = Step(predict="Up or down?", choices=["Up", "Dwon"]), Step(ask="And why is that?")
    old = Lesson(steps=[first, Step(ask="How heavy is it?"), last])
    work = notebook(old, answers={"0": "Dwon", "1": "3 kg", "2": "Because"})
    first = first.model_copy(update={"choices": ["Down", "Up"]})
    reworded = notebooks.aligned(work, Lesson(steps=[first, Step(ask="Find the mass."), last]))
    assert reworded.answers == {"0": "Down", "1": "3 kg", "2": "Because"}
    without = notebooks.aligned(work, Lesson(steps=[first, last]))
    assert without.answers == {"0": "Down", "1": "Because", "2": "3 kg"}
    assert notebooks.aligned(without, old).answers == work.answers


def test_a_save_holds_the_notebook_the_start_and_each_knobs_first_value():
    (pupil := Pupil(sim := drop())).step(0)
    pupil.run(h=5)
    work = notebook(
        sim.view.lesson, answers={"0": "é"}, tables={"-1": table("h", "time", [(1, 2)])}
    )
    text = work.model_dump_json()
    pupil.send("notebook", id="", part=text[:50], first=True, last=False)
    pupil.send("notebook", id="", part=text[50:], first=False, last=True)
    pupil.send("export", suffix=".npz", purpose="whole")
    again = Pupil(files.receive({"saved.npz": pupil.files[0]}, {}))
    assert notebooks.Notebook(**again.heard["opened"]["notebook"]["saved"]) == work
    assert again.heard["opened"]["lesson"]["knobs"]["h"]["value"] == 2
    assert (again.heard["status"]["values"]["h"], again.session.playback.sim.time > 1) == (5, True)
    again.send("reset")
    assert (again.session.playback.sim.time, again.session.playback.sim.position[0, 1]) == (0, 5)
    handed_out = starts.for_a_class(files.receive({"saved.npz": pupil.files[0]}, {}))
    assert (handed_out.time, handed_out.position[0, 1], handed_out.view.attached) == (0, 2, {})


@pytest.mark.parametrize("from_the_start", [True, False])
def test_a_link_has_the_answers_only_if_its_teacher_asks(from_the_start):
    playback = Pupil(drop()).session.playback
    plain, whole = (
        text_of(transfers.shared(playback, from_the_start, asks)) for asks in (False, True)
    )
    assert [(each in plain, each in whole) for each in ("Secret", "6.125")] == [(False, True)] * 2


def test_a_pupil_can_neither_read_nor_edit_a_goal_and_still_meets_it():
    (pupil := Pupil(starts.for_a_class(drop()))).step(0)
    assert (pupil.run(h=7), pupil.run(h=8)) == (False, True)
    pupil.send("script")
    pupil.send("export", suffix=".toml", purpose="whole")
    assert "7.25" not in json.dumps([pupil.heard[k] for k in ("opened", "script")]) + text_of(
        pupil.files[0]
    )
    with pytest.raises(jostle.InputError, match="pupil's copy"):
        pupil.send("teach", lesson={})


@pytest.mark.parametrize(
    "scene", ['simulation = "gas"\nparameters = {n = 300, packing = 0.1}', 'preset = "gas/maxwell"']
)
def test_a_gas_lesson_fits_in_a_link(scene):
    sim = files.receive({"gas.toml": f'{scene}\n[lesson]\ntext = "Look"'.encode()}, {})
    link = transfers.shared(Pupil(sim).session.playback, True, False)
    assert len(link) < 2000
    np.testing.assert_array_equal(files.receive({"link.toml": link}, {}).velocity, sim.velocity)


def test_each_pupil_measures_an_unknown_of_their_own_and_never_sees_it():
    sim, found = starts.for_a_class(drop(more="unknowns.g = { low = 3, high = 12 }")), {}
    for name in ("Ada King", " ada  KÍNG", "Émilie", "李明"):
        (pupil := Pupil(sim)).step(0)
        with pytest.raises(jostle.InputError, match="Give your name"):
            pupil.run()
        pupil.send("name", name=name)
        pupil.run(h=8)
        found[name] = 16 / pupil.record()["stopwatch"]["value"] ** 2
        assert "g" not in pupil.heard["status"]["values"]
        assert "g[1]" not in [each["key"] for each in pupil.heard["opened"]["columns"]]
        pupil.send("export", suffix=".npz", purpose="whole")
        assert files.receive({"saved.npz": pupil.files[0]}, {}).parameters.g[1] == -7.5
    first, again, *others = found.values()
    assert_close(first, again, rtol=1e-9)
    assert len({round(each, 2) for each in (first, *others) if 3 <= each <= 12}) == 3


@pytest.mark.parametrize(
    ("name", "unknown", "measured"),
    [
        ("kepler", "dark", lambda row: row["a"] ** 3 / row["stopwatch"] ** 2 - 1),
        ("pendulum", "g", lambda row: row["L"] * (2 * math.pi / row["stopwatch"]) ** 2),
        ("cyclotron", "q", lambda row: 2 / row["diameter"]),
        ("coulomb", "q", lambda row: row["force"] / 8.988e-3),
    ],
)
def test_a_gallery_lesson_ends_with_an_unknown_that_its_theory_keeps(name, unknown, measured):
    pupil = Pupil(f"lessons/{name}")
    assert not pupil.heard["status"]["personal"]
    pupil.step(last := len(pupil.heard["opened"]["lesson"]["steps"]) - 1)
    pupil.send("name", name="Grace")
    pupil.run()
    row = pupil.record()
    drawn = knobs.values(pupil.session.playback.view)[unknown]
    assert_close(measured({k: cell["value"] for k, cell in row.items()}), drawn, rtol=5e-3)
    assert not any(cell["theory"] for cell in row.values())
    pupil.step(last - 1)
    assert not pupil.heard["status"]["personal"]


@pytest.mark.parametrize(("name", "index", "setting"), [("boyle", 1, "piston"), ("orbit", 2, "v")])
def test_settings_that_have_not_been_run_are_not_recorded(name, index, setting):
    (pupil := Pupil(f"lessons/{name}")).step(index)
    pupil.run()
    pupil.record()
    pupil.send("set", name=setting, value={"piston": 0.5, "v": 5}[setting])
    with pytest.raises(jostle.InputError, match="haven't been run"):
        pupil.record()


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("answer = 6.125", 'answer = "gee"', "Line 14: The answer must be a number or a formula"),
        ("answer = 6.125", 'choices = ["Up"]\nanswer = "up"', "one of the choices"),
        ('ask = "What is g here?"', "", "an answer needs a question"),
        ("teacher =", "unknowns.w = {{ low = 1, high = 2 }}\nteacher =", "w changes nothing"),
        ("teacher =", "unknowns.g = {{ low = 2, high = 1 }}\nteacher =", "below its high"),
    ],
)
def test_a_mistake_in_a_key_or_an_unknown_is_named(old, new, words):
    with pytest.raises(jostle.InputError, match=words):
        files.receive(
            {"drop.toml": DROP.replace(old, new).format(title="D", g=-1, more="").encode()}, {}
        )


def test_a_teachers_scene_features_its_own_constants_and_summary():
    scene = """title = "Well"\ntable = "x,y\\n1,0\\n"\n[parameters]\nG = 0\ndrag = 0.1
forces.well = { potential = "k*x^2", k = 2 }"""
    for more, summary in (("", ""), ('summary = "A bead"\n', "A bead")):
        opened = Pupil(files.receive({"well.toml": (more + scene).encode()}, {})).heard["opened"]
        assert (opened["featured"][:2], opened["notes"]["summary"]) == (["k", "drag"], summary)
        assert "G" not in opened["featured"]


def test_a_draft_that_cannot_be_kept_is_said_to_be_so_once(monkeypatch):
    monkeypatch.setattr(session, "_LARGEST_DRAFT", 0)
    with pytest.raises(jostle.InputError, match="can't keep a draft"):
        (pupil := Pupil(drop())).send("set", name="h", value=3)
    pupil.send("set", name="h", value=4)
