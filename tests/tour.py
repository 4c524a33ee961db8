"""Uses every library that jostle declares, for an environment that has no pytest."""

import json
import threading
import urllib.request
import warnings
from pathlib import Path

import numpy as np
from websockets.sync.client import connect

import jostle
from jostle.lab import launch, widget

warnings.simplefilter("ignore")


def post(address, form):
    request = urllib.request.Request(
        address, json.dumps(form).encode(), {"content-type": "application/json"}
    )
    return urllib.request.urlopen(request).read()


def files():
    sim = jostle.NBody([[0, 0], [1, 2]], mass=[1, 2], name=["a", "é"], color="red")
    for suffix in (".csv", ".xlsx", ".toml", ".npz", ".xyz", ".gsd"):
        sim.save(f"bodies{suffix}")
        assert jostle.load(f"bodies{suffix}").position.tolist() == [[0, 0], [1, 2]]
    Path("spaced.dat").write_text("m x y color\n1,5 2 3 0.5\n", "utf-16")
    assert jostle.load("spaced.dat").mass.tolist() == [1.5]


def rod():
    sim = jostle.Heat(lambda x: np.sin(np.pi * x), left=0, right=0)
    assert np.allclose(
        sim.record(0.1, 0.05)["max"], np.exp(-(np.pi**2) * np.array([0, 0.05, 0.1])), 1e-3
    )
    for name in ("rod.mp4", "rod.gif"):
        sim.film(name, 0.02, 0.01, size=(64, 48))
    assert widget.LiveView(sim, "").still == ""


def lab():
    server = launch.own_lab(0)
    threading.Thread(target=server.run, daemon=True).start()
    assert b"app.js" in urllib.request.urlopen(f"{server.address}heat/draw").read()
    token = f"token={server.site.token.secret}"
    with connect(f"ws{server.address[4:]}ws?source=heat/draw&{token}", max_size=None) as socket:
        session = json.loads(socket.recv())["session"]
        while isinstance(socket.recv(), str):
            pass
        form = {"session": session, "title": "A rod", "notes": ""}
        assert (
            json.loads(post(f"{server.address}api/experiments?{token}", form))["title"] == "A rod"
        )
    server = launch.class_server("127.0.0.1", 0, "sqlite:///class.sqlite3", False, "127.0.0.1")
    threading.Thread(target=server.run, daemon=True).start()
    post(f"{server.address}api/account", {"name": "pupil", "password": "a long password"})
    assert [*server.site.people.names().values()] == ["pupil"]


if __name__ == "__main__":
    files()
    rod()
    lab()
