import shutil
import subprocess
import sys
import zipfile

from support import ROOT, missing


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
        "from jostle.lab import app, launch; launch.own_lab(0).site.database; print(app.STATIC)"
    )
    found = subprocess.check_output(
        [sys.executable, "-c", script], cwd=tmp_path / "site", text=True
    )
    assert static.samefile(found.strip())
