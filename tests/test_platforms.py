"""Windows and macOS, by putting in what they are documented to do."""

import mimetypes
import os
import shutil
import subprocess
import tomllib
from pathlib import Path

import av
import psutil
import pytest
from fastapi.testclient import TestClient
from packaging.requirements import Requirement
from support import JOSTLE, ROOT

import jostle
from jostle import files
from jostle.lab.launch import own_lab


def test_the_registry_has_no_say_in_the_clients_types(monkeypatch):
    mimetypes.init()
    for suffix in (".js", ".css", ".html", ".svg"):
        monkeypatch.setitem(mimetypes.types_map, suffix, "text/plain")
    assert mimetypes.guess_type("app.js")[0] == "text/plain"
    lab = own_lab(0)
    client = TestClient(lab.server.config.app, lab.address)
    paths = ("gallery", "static/app.js", "static/lab.css", "static/icon.svg")
    types = [client.get(path).headers["content-type"].partition(";")[0] for path in paths]
    assert types == ["text/html", "text/javascript", "text/css", "image/svg+xml"]


@pytest.mark.parametrize(
    ("line", "status", "shown"),
    [
        ("check heat", 0, "π"),
        ("run π.csv --until 1", 2, "π.csv"),
        ("run heat/draw --until 0 -o Ω.csv", 0, "Ω"),
    ],
)
def test_output_that_is_sent_to_a_file_needs_no_code_page(tmp_path, line, status, shown):
    with (tmp_path / "out.txt").open("wb") as file:
        environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
        done = subprocess.run(
            [*JOSTLE, *line.split()], stdout=file, stderr=file, env=environment, cwd=tmp_path
        )
    assert done.returncode == status
    assert shown in (tmp_path / "out.txt").read_text("utf-8")


@pytest.mark.parametrize(
    "suffix", [".csv", ".txt", ".xlsx", ".npz", ".json.zip", ".gsd", ".xyz", ".toml"]
)
@pytest.mark.parametrize("whole", [True, False])
def test_an_upload_is_neither_open_nor_mapped_when_it_is_deleted(monkeypatch, suffix, whole):
    content, held, remove = files.encoded(suffix, jostle.NBody([[0, 1]]).save), [], shutil.rmtree

    def watched(folder, **options):
        process = psutil.Process()
        used = [*process.open_files(), *getattr(process, "memory_maps", list)()]
        held.append([each.path for each in used if Path(each.path).is_relative_to(folder)])
        remove(folder, **options)

    monkeypatch.setattr(shutil, "rmtree", watched)
    if whole:
        assert files.receive({f"a{suffix}": content}, {}).position.tolist() == [[0, 1]]
    else:
        with pytest.raises(jostle.InputError, match=f"^a{suffix}: "):
            files.receive({f"a{suffix}": "x,y\n1,oops\n".encode("utf-16")}, {})
    assert held == [[]]


@pytest.mark.parametrize(
    ("system", "machine", "capped"),
    [
        ("darwin", "x86_64", True),
        ("darwin", "arm64", False),
        ("win32", "AMD64", False),
        ("linux", "x86_64", False),
    ],
)
def test_an_intel_mac_gets_the_last_numba_that_has_wheels_for_it(system, machine, capped):
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"][
        "dependencies"
    ]
    there = {"sys_platform": system, "platform_machine": machine}
    bounds = [
        each.specifier
        for each in map(Requirement, declared)
        if each.name == "numba" and (not each.marker or each.marker.evaluate(there))
    ]
    assert [all(v in bound for bound in bounds) for v in ("0.62.1", "0.63.0")] == [True, not capped]


def test_an_mp4_plays_while_it_loads_and_in_its_own_colours(tmp_path):
    jostle.preset("nbody/figure-eight").film(tmp_path / "a.mp4", 0.5, 0.1, size=(64, 48), fps=7)
    content = (tmp_path / "a.mp4").read_bytes()
    assert content.index(b"moov") < content.index(b"mdat")
    assert b"colrnclx\0\1\0\1\0\1\0" in content  # BT.709 throughout, in the limited range
    with av.open(str(tmp_path / "a.mp4")) as film:
        assert film.streams.video[0].average_rate == 7
        assert [round(7 * frame.time, 6) for frame in film.decode(video=0)] == [*range(6)]
