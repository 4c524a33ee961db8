import csv
import os
import signal
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest
from support import assert_close, command, wait_until

import jostle
from jostle.testing import assert_identical

ORBIT = "x,y,vx,vy,mass\n0,0,0,0,1\n1,0,0,1,0\n"
posix_only = pytest.mark.skipif(os.name != "posix", reason="It sends POSIX signals.")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bodies.csv").write_text(ORBIT)
    return tmp_path


def test_list_names_every_preset_without_loading_the_kernels():
    assert [line.split()[0] for line in command("list").stdout.splitlines()] == jostle.presets()
    check = "import sys, jostle; jostle.presets(); sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


def test_run_writes_states_and_measurements(folder):
    result = command(
        *"run bodies.csv --until 10 --every 4 -o out.npz -o out.csv --measurements m.csv".split()
    )
    assert (result.returncode, result.stderr) == (0, "")
    assert "reached time 10" in result.stdout
    for name in ("out.npz", "out.csv"):
        assert_close(jostle.load(name).position[1], [np.cos(10), np.sin(10)], atol=1e-12)
    rows = csv.DictReader((folder / "m.csv").read_text().splitlines())
    assert [float(row["time"]) for row in rows] == [0, 4, 8, 10]


def test_running_a_saved_state_resumes_it():
    command(
        *"run nbody/pythagorean --until 3 --set nudge=0.1 --set G=2 -o out.npz".split(), check=True
    )
    command(*"run out.npz --until 7 -o out.npz".split(), check=True)
    unbroken = jostle.preset("nbody/pythagorean", nudge=0.1, G=2)
    unbroken.advance(7)
    assert_identical(jostle.load("out.npz"), unbroken)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run nbody/galaxy --until 1", "Did you mean 'nbody/galaxies'"),
        ("run absent.csv --until 1", "No such file"),
        ("run bodies.csv", "--until"),
        ("run bodies.csv --until nan", "finite"),
        ("run bodies.csv --until soon", "valid number"),
        ("run bodies.csv --until 1 --set G", "NAME=VALUE"),
        ("run bodies.csv --until 1 --set softning=1", "Did you mean 'softening'"),
        ("run nbody/galaxies --until 1 --set count=1000000000000", "GB of memory"),
        ("run bodies.csv --until 1 --every 1e-15 --measurements m.csv", "GB of memory"),
        ("run bodies.csv --until 1e99 -o nowhere/out.npz", "no folder"),
        ("run bodies.csv --until 1e99 -o out.doc", "must end in"),
        ("run bodies.csv --until 1 -o ./bodies.csv", "overwrite the source"),
        ("run bodies.csv --until 1 -o m.csv --measurements m.csv", "twice"),
        ("run kept.npz --until 1", "cut off"),
    ],
)
def test_bad_input_gets_one_line_and_harms_no_file(folder, arguments, message):
    (folder / "kept.npz").write_bytes(b"PK precious")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    result = command(*arguments.split(), "-o", "kept.npz")
    assert result.returncode == 2
    assert len(result.stderr.splitlines()) == 1
    assert message in result.stderr
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_a_run_that_cannot_go_on_says_why_and_spares_existing_files(folder):
    (folder / "fall.csv").write_text("x,y\n-1,0\n1,0\n")
    (folder / "old.npz").write_bytes(b"precious")
    result = command(*"run fall.csv --until 5 -o old.npz -o new.npz".split())
    assert result.returncode == 1
    assert "head-on" in result.stderr
    assert (folder / "old.npz").read_bytes() == b"precious"
    assert jostle.load("new.npz").time == pytest.approx(np.pi / 2**0.5)


@contextmanager
def endless_run(folder):
    """One that saves far more often than every 30 s."""
    script = "from jostle.cli import app, batch; batch.CHECKPOINT_SECONDS = 0.05; app.main()"
    arguments = "run nbody/star-cluster --set count=200 --until 1e9 -o out.npz".split()
    with subprocess.Popen(
        [sys.executable, "-c", script, *arguments], stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            wait_until(lambda: (folder / "out.npz").exists() and jostle.load("out.npz").time > 0.1)
            yield process
        finally:
            process.kill()


@posix_only
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_stopped_run_resumes_exactly(folder, name):
    with endless_run(folder) as process:
        process.send_signal(getattr(signal, name))
        said = process.communicate(timeout=60)[1]
    sim, unbroken = jostle.load("out.npz"), jostle.preset("nbody/star-cluster", count=200)
    if name != "SIGKILL":
        assert process.returncode == 130
        assert f"Stopped at time {sim.time:g}." in said
    end = sim.time + 0.1
    sim.advance_to(end)
    unbroken.advance_to(end)
    assert_identical(sim, unbroken)
