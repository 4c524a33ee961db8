import re
import subprocess
import sys

import pytest
from support import ROOT

import jostle
from jostle import sims

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_code_runs_and_the_links_lead_somewhere(page, tmp_path, monkeypatch):
    text, names = page.read_text(encoding="utf-8"), {}
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(jostle.Simulation, "show", lambda sim: None)
    for code in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        if not code.startswith("# src/"):  # Those are run as files, below.
            exec(code, names)
    for scene in re.findall(r"```toml\n(.*?)```", text, re.DOTALL):
        (tmp_path / "scene.toml").write_text(scene)
        jostle.load("scene.toml").step()
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


@pytest.mark.parametrize("kind", sims.simulations())
def test_each_simulations_page_names_all_its_parameters_and_presets(kind):
    text = "".join((ROOT / "docs" / f"{page}.md").read_text("utf-8") for page in (kind, "files"))
    presets = [name for name in jostle.presets() if name.startswith(f"{kind}/")]
    for name in [*sims.simulations()[kind].parameters_model.model_fields, *presets]:
        assert f"`{name}`" in text


TRY_THE_SPRING = """
import sys, pytest, jostle
from jostle import sims
sims.__path__.append("src/jostle/sims")
from jostle.cli.checking import run_checks
run_checks(["spring"])
jostle.Spring(2, k=3).film("spring.gif", 0.1, size=(160, 90))
sys.exit(pytest.main([sys.argv[1], "-k", "spring/swing", "-q", "-p", "no:cacheprovider"]))
"""


def test_the_worked_example_is_a_whole_simulation(tmp_path):
    text = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    for name, code in re.findall(r"```python\n# (src/\S+)\n(.*?)```", text, re.DOTALL):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(code, "utf-8")
    line = [sys.executable, "-c", TRY_THE_SPRING, ROOT / "tests" / "test_every_preset.py"]
    done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "1 passed, 0 missed" in done.stdout
