import re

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
        if quoted := re.match(r"# (examples/\S+)\n", code):
            assert code[quoted.end() :] in (ROOT / quoted[1]).read_text("utf-8")
        else:
            exec(code, names)
    for scene in re.findall(r"```toml\n(?!# examples)(.*?)```", text, re.DOTALL):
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
