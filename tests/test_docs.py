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
        exec(code, names)
    for target in re.findall(r"\]\(([^)#]+)", text):
        assert (page.parent / target).exists()


@pytest.mark.parametrize("kind", sims.simulations())
def test_each_simulations_page_names_all_its_parameters_and_presets(kind):
    text = (ROOT / "docs" / f"{kind}.md").read_text(encoding="utf-8")
    presets = [name for name in jostle.presets() if name.startswith(f"{kind}/")]
    for name in [*sims.simulations()[kind].parameters_model.model_fields, *presets]:
        assert f"`{name}`" in text
