import os
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile

import pytest
from support import ROOT, missing

BIN = "Scripts" if os.name == "nt" else "bin"


def test_a_wheel_built_from_the_sources_alone_has_the_client_and_runs(tmp_path):
    if not (shutil.which("git") and (ROOT / ".git").exists()):
        missing("This needs a git checkout, to tell sources from what was built.")
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).splitlines():
        if (ROOT / name).exists():
            (tmp_path / "source" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, tmp_path / "source" / name)
    build = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "./source"]
    subprocess.run(build, cwd=tmp_path, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")

    static = tmp_path / "site" / "jostle" / "lab" / "static"
    assert {"index.html", "app.js", "katex.min.css", "fonts"} <= {p.name for p in static.iterdir()}
    assert list((tmp_path / "site").glob("jostle/sims/nbody/gpu/*.wgsl"))
    script = (
        "from jostle.lab import launch, static_files; launch.own_lab(0).site.database; "
        "print(static_files.STATIC)"
    )
    found = subprocess.check_output(
        [sys.executable, "-c", script], cwd=tmp_path / "site", text=True
    )
    assert static.samefile(found.strip())


def test_it_works_with_the_lowest_versions_that_it_declares(tmp_path):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = [
        project["optional-dependencies"][k]
        for k in ("cluster", "gpu", "notebook", "server", "video")
    ]
    wanted = [
        each for group in (project["dependencies"], *extras) for each in group if ">=" in each
    ]
    wanted = [re.sub(r">=([\d.]+)", r"==\1.*", each) for each in wanted]
    if sys.version_info[:2] != (3, 11):
        pytest.skip("Those versions have wheels only for the lowest Python.")
    uv, python = [sys.executable, "-m", "uv", "--quiet"], str(tmp_path / "venv" / BIN / "python")
    subprocess.run([*uv, "venv", "--python", sys.executable, tmp_path / "venv"], check=True)
    options = "--resolution lowest-direct --only-binary :all:".split()
    subprocess.run([*uv, "pip", "install", "--python", python, *options, *wanted], check=True)
    places = {"JOSTLE_CACHE": str(tmp_path / "cache"), "JOSTLE_DATA": str(tmp_path / "data")}
    settings = {"cwd": tmp_path, "env": os.environ | places | {"PYTHONPATH": str(ROOT / "src")}}
    for line in (
        [ROOT / "tests" / "tour.py"],
        "-m jostle run heat/draw --until 0.01 -o rod.png --measurements rod.xlsx".split(),
        "-m jostle sweep heat/draw --vary diffusivity=1,2 --until 1 -o a.nc --plot a.png".split(),
    ):
        subprocess.run([python, *line], check=True, **settings)
