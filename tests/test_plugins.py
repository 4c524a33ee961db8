"""Other packages' simulations: the manual's spring, built and installed by pip, and broken ones."""

import ast
import json
import os
import shutil
import subprocess
import sys

import pytest
from lab.sockets import receive, send, websocket
from support import JOSTLE, ROOT, command

SPRING = ROOT / "examples" / "spring"
ANOTHER = """
import dataclasses, jostle, jostle_spring as base
from jostle.extend import Plugin
class Other(base.Spring):
    kind = {!r}
presets = [dataclasses.replace(base.swing, name={!r})]
PLUGIN = Plugin(Other, base.SpringPresenter, presets)
"""
BROKEN = {
    "lacking": ("import no_such_library", "No module named 'no_such_library'"),
    "misspelt": ("def", "SyntaxError"),
    "leaving": ("raise SystemExit(3)", "SystemExit"),
    "empty": ("", "has no attribute 'PLUGIN'"),
    "mistyped": ("PLUGIN = 5", "not a jostle.extend.Plugin"),
    "usurping": (ANOTHER.format("gas", "gas/swing"), "another simulation is called 'gas'"),
    "straying": (ANOTHER.format("other", "gas/maxwell"), "starts with other/"),
    "paging": (ANOTHER.format("api", "api/swing"), "can't be a kind"),
    "repainting": (
        ANOTHER.format("gas", "gas/swing").replace("(Other,", "(jostle.Gas,"),
        "Gas has its presenter",
    ),
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    pip = "-m pip install --quiet --no-deps --no-index --no-build-isolation --target".split()
    subprocess.run([sys.executable, *pip, folder, SPRING], check=True)
    return folder


@pytest.fixture
def installed(site, tmp_path, monkeypatch):
    copy = shutil.copytree(site, tmp_path / "site")
    monkeypatch.setenv("PYTHONPATH", str(copy))
    monkeypatch.chdir(tmp_path)
    return copy


def python(code):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_the_spring_imports_only_the_public_module():
    tree = ast.parse((SPRING / "jostle_spring.py").read_text("utf-8"))
    lines = [ast.unparse(n) for n in ast.walk(tree) if isinstance(n, ast.Import | ast.ImportFrom)]
    assert [line for line in lines if "jostle" in line] == ["from jostle import extend as jx"]


def test_it_passes_the_common_tests(installed):
    line = [sys.executable, "-m", "pytest", "-q", shutil.copy(SPRING / "test_spring.py", ".")]
    done = subprocess.run(line, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    assert " passed" in done.stdout


def test_the_common_tests_catch_a_state_that_is_packed_in_part(installed):
    source = installed / "jostle_spring.py"
    source.write_text(source.read_text("utf-8").replace('"x v time', '"x time'), "utf-8")
    line = [sys.executable, "-m", "pytest", "-q", shutil.copy(SPRING / "test_spring.py", ".")]
    output = subprocess.run(line, capture_output=True, text=True).stdout
    assert "FAILED test_spring.py::TestSpring::test_a_resumed_run" in output


def test_it_is_listed_only_while_it_is_installed(site):
    for path, listed in (("", False), (site, True), ("", False)):
        output = command("list", env=os.environ | {"PYTHONPATH": str(path)}).stdout
        assert ("spring/swing" in output) == listed


def test_it_runs_saves_sweeps_and_checks(installed):
    assert "1 passed, 0 missed" in command("check", "spring").stdout
    assert command(*"run spring/swing --until 1 -o a.npz -o a.png".split()).returncode == 0
    found = python(
        "import jostle; sim = jostle.load('a.npz'); assert type(sim) is jostle.Spring\n"
        "data = jostle.sweep('spring/swing', {'k': [1, 4]}, 1, workers=2)\n"
        "print([sim.measure()['x'], *data.x.values.tolist()])"
    )
    cosines = [0.5403023, 0.5403023, -0.4161468]
    assert json.loads(found) == pytest.approx(cosines, abs=1e-4)


def test_it_plays_in_the_lab(installed):
    line = [*JOSTLE, "lab", "--no-browser", "--port", "0"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as lab:
        try:
            with websocket(lab.stdout.readline().split()[4], "spring/swing") as link:
                assert receive(link, "opened")["notes"]["title"] == "A swinging mass"
                send(link, "ready")
                assert receive(link, "frame")["picture"]["layers"]
        finally:
            lab.terminate()


def test_an_edit_to_it_outdates_cached_pictures_and_sweeps(installed):
    code = "from jostle import sims; print(sims.fingerprint())"
    before = python(code)
    with (installed / "jostle_spring.py").open("a") as source:
        source.write("# changed")
    assert python(code) != before


def test_broken_plug_ins_are_named_and_stop_nothing(installed):
    (info := installed / "broken-1.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: broken\nVersion: 1\n")
    entries = [f"{name} = {name}:PLUGIN" for name in BROKEN]
    (info / "entry_points.txt").write_text("\n".join(["[jostle.simulations]", *entries]))
    for name, (code, _) in BROKEN.items():
        (installed / f"{name}.py").write_text(code)
    done = command("list")
    assert done.returncode == 0
    assert {"spring/swing", "gas/maxwell"} <= set(done.stdout.split())
    for line, name in zip(done.stderr.splitlines(), sorted(BROKEN), strict=True):
        assert f"The plug-in '{name}'" in line
        assert BROKEN[name][1] in line
    done = command(*"run gas/maxwell --until 0.01 -o gas.png".split())
    assert (done.returncode, done.stderr) == (0, "")


def test_a_display_that_has_no_source_file_gets_its_controls():
    helps = python(
        "from jostle import extend as jx\n"
        "from jostle.core.units import UNITS\n"
        "from jostle.view.controls import describe\n"
        "class Display(jx.TrailDisplay): size: float = jx.parameter(1.0, 'Size', 'Of it.')\n"
        "for control in describe(Display(), UNITS['own']): print(control.help)"
    ).splitlines()
    assert helps[-1] == "Of it."
    assert all(helps)


def test_all_loads_without_docstrings_and_the_cached_list_stays_whole(tmp_path):
    env = os.environ | {"JOSTLE_CACHE": str(tmp_path)}
    assert "gas/maxwell" in command("list", env=env | {"PYTHONOPTIMIZE": "2"}).stdout
    assert "All start at one speed." in command("list", env=env).stdout


def test_the_springs_theory_is_shown_only_while_it_holds(installed):
    shown = python(
        "import jostle; sim = jostle.preset('spring/swing', k=4); sim.advance(1)\n"
        "print(sim.origin.preset.premises.broken(sim, ()) or 'It holds.'); sim.set(k=1)\n"
        "print(sim.origin.preset.premises.broken(sim, ()))"
    )
    assert shown.startswith("It holds.\n“Stiffness” has changed in mid-run.")
