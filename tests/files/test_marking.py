"""Reports into one table."""

import csv
import html
import math

import openpyxl
import pytest
from lesson_taking import notebook, table
from support import assert_close
from typer.testing import CliRunner

import jostle
from jostle.cli.app import app
from jostle.files import marking, notebooks
from jostle.files.answers import verdict as marking_of
from jostle.files.lessons import BUILT_IN
from jostle.view import knobs


@pytest.mark.parametrize(
    ("key", "answers", "verdict"),
    [
        (
            9.81,
            ["9.8", "9,8", "g = 9.77 m/s²", "about 9.9 ± 0.3 m s^-2", "4π²/2.01² = 9.77", "９.８"],
            "right",
        ),
        (9.81, ["8", "g = 12 m/s^2", "-9.8", "98", "12 ± 9.8"], "wrong"),
        (9.81, ["heavier than here", "I timed 10.9 swings and got 9.8", "nine"], "check"),
        (
            8.99e9,
            ["9e9", "8.99 × 10⁹ N m²/C²", "k=9x10^9", "9 000 000 000", "8,990,000,000"],
            "right",
        ),
        (9.8, ["9.8 or 5", "not 9.8 but 15", "between 9.8 and 20", "sqrt(9.8)", "9.8π"], "check"),
        (2, ["√2", "2√2", "2pi", "2^3", "2 1/2", "minus two"], "check"),
        (1e-6, ["10^-6", "10⁻⁶", "1 x 10-6", "$1\\times10^{-6}$", "about 10^(-6) m"], "right"),
        (-0.25, ["- 0.25", "minus 0.25", "Negative 0,25", "a = - 0·25"], "right"),
        (0.25, ["- 0.25", "minus 0.25"], "wrong"),
        (1234.5, ["1.234,5", "1'234", "1.2·10^3"], "right"),
        (-2, ["−2", "n = -2.00", "F ∝ d^-2", "F ∝ d⁻²"], "right"),
        (-2, ["F ∝ 1/d^2", "inverse square"], "check"),
        (1.5, ["3/2", "T ∝ a^(3/2)", "T = k a^1.5", "1,5."], "right"),
        (4, ["four", "4 times"], "right"),
        (0, ["0", "0.02", "zero"], "right"),
        (7400, ["7,400", "7400 km"], "right"),
        ("lower", ["lower"], "right"),
        ("lower", ["higher"], "wrong"),
        (1, ["", " "], "no answer"),
        (1, ["1/0", "9" * 5000, "1e999"], "wrong"),
    ],
)
def test_answers_as_pupils_type_them(key, answers, verdict):
    assert [marking_of(each, key, 0.05) for each in answers] == [verdict] * len(answers)


@pytest.mark.parametrize("name", BUILT_IN)
def test_each_gallery_lesson_has_keys(name):
    steps = jostle.load(name).view.lesson.steps
    assert all(step.answer in step.choices for step in steps if step.choices)
    assert any(step.ask and step.answer is not None for step in steps)


def page(work, lesson="lessons/pendulum"):
    data = marking.Report(lesson=lesson, title="A pendulum's period", notebook=work)
    return f'<meta name="jostle-report" content="{html.escape(data.model_dump_json())}"><h1>Hi</h1>'


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_a_folder_of_reports_with_some_that_are_damaged_or_foreign(tmp_path, suffix):
    view, folder = jostle.load("lessons/pendulum").view, tmp_path / "class"
    (folder / "late").mkdir(parents=True)
    g = knobs.values(view.model_copy(update={"pupil": "Zoë"}))["g"]
    swings = table("L", "stopwatch", [(L, 2 * math.pi * (L / 9.81) ** 0.5) for L in (0.5, 1, 2)])
    answers = {"0": "The mass", "1": " =cmd|'/c calc'!A1\x07", "2": "9,8 m/s²", "4": f"{g:.2f}"}
    zoe = page(notebook(view.lesson, "Zoë", answers=answers, tables={"2": swings}))
    written = {
        "late/zoe.html": zoe.encode("utf-16"),
        "copied.html": page(notebook(view.lesson, "=Al", answers=answers)).encode(),
        "cut.html": zoe[:400].encode(),
        "kepler.html": page(notebook(view.lesson), "lessons/kepler").encode(),
        "photo.jpg": bytes(range(256)),
    }
    for name, content in written.items():
        (folder / name).write_bytes(content)
    line = ["mark", "lessons/pendulum", str(folder), "-o", str(out := tmp_path / f"marks{suffix}")]
    with pytest.warns(UserWarning, match="was left out") as said:
        assert "Marked 2 of 5" in CliRunner().invoke(app, line, catch_exceptions=False).output
    assert [str(each.message).split(" was")[0].rpartition("/")[2] for each in said] == [*written][
        2:
    ]
    if suffix == ".csv":
        heading, *rows = csv.reader(out.read_text("utf-8-sig").splitlines())
        assert not [cell for row in rows for cell in row if cell.strip().startswith("=")]
    else:
        sheet = openpyxl.load_workbook(out).active
        heading, *rows = sheet.values
        assert "f" not in {cell.data_type for row in sheet.rows for cell in row}
    copier, own = (dict(zip(heading, row, strict=True)) for row in rows)
    marks = [own[name] for name in heading if name.endswith(": mark")]
    assert (own["Name"], marks, int(own["Right"])) == (
        "Zoë",
        ["wrong", "right", "no answer", "right"],
        2,
    )
    assert copier["5. A strange planet: mark"] == "wrong"
    fit = [float(own[f"3. The length: {name}"]) for name in ("m or n", "c or k")]
    assert_close(fit, [0.5, 2 * math.pi / 9.81**0.5], rtol=1e-12)


def test_a_changed_unknown_or_question_is_left_to_the_teacher():
    sim = jostle.load("lessons/pendulum")
    lesson = sim.view.lesson
    work = notebook(lesson, answers={"2": "9.8", "4": "1"}, drawn=notebooks.fingerprint(lesson))
    report = marking.Report(lesson=lesson.id, title="", notebook=work)
    steps = [*lesson.steps]
    steps[2] = steps[2].model_copy(update={"ask": "How heavy is the bob?"})
    wider = {"g": lesson.unknowns["g"].model_copy(update={"high": 20})}
    for change, marks in (
        ({}, ["right", "wrong"]),
        ({"unknowns": wider}, ["right", "check"]),
        ({"steps": steps}, ["check", "wrong"]),
    ):
        sim.view = sim.view.model_copy(update={"lesson": lesson.model_copy(update=change)})
        (row,) = marking.marks(sim, [({}, report)])
        assert [row["3. The length: mark"], row["5. A strange planet: mark"]] == marks
        assert bool(row["Remarks"]) == bool(change)
