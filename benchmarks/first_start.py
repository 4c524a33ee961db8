"""The lab on an empty cache: its gallery, and the wait for a first gas after a look at that."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager

import httpx
import psutil
from websockets.sync.client import connect

import jostle

MOVING = [name for name in jostle.presets() if name != "nbody/sandbox"]  # It waits for a body.


@contextmanager
def new_lab(**settings: str) -> Iterator[tuple[str, psutil.Process]]:
    with tempfile.TemporaryDirectory() as cache:
        line = [sys.executable, "-m", "jostle", "lab", "--no-browser", "--port", "0"]
        env = os.environ | {"JOSTLE_CACHE": cache} | settings
        with subprocess.Popen(line, stdout=subprocess.PIPE, text=True, env=env) as process:
            try:
                yield process.stdout.readline().split()[4], psutil.Process(process.pid)
            finally:
                process.terminate()


def until_it_moves(address: str, name: str) -> float:
    began = time.perf_counter()
    url = address.replace("http", "ws").replace("?", f"ws?source={name}&")
    with connect(url, max_size=None, proxy=None) as link:
        for message in link:
            if isinstance(message, bytes):
                if json.loads(message[4 : 4 + int.from_bytes(message[:4], "little")])["time"]:
                    break
                link.send('{"type": "ready"}')
    return time.perf_counter() - began


def rows() -> Iterator[object]:
    for browsing in (0, 10, 20):
        with new_lab() as (address, lab), httpx.Client(trust_env=False) as client:
            began = time.perf_counter()
            for name in jostle.presets():
                client.get(address.replace("?", f"api/stills/{name}?")).raise_for_status()
            gallery = time.perf_counter() - began
            time.sleep(max(browsing - gallery, 0))
            wait = until_it_moves(address, "gas/dye-drop")
            yield f"all pictures {gallery:.1f} s; a gas at {browsing} s moves in {wait:.1f} s"
            if browsing == 20:
                while lab.children() or time.sleep(1) or lab.children():
                    time.sleep(1)
                yield f"all is compiled after {time.perf_counter() - began:.0f} s"
                waits = {name: until_it_moves(address, name) for name in MOVING}
                slowest = max(waits, key=waits.__getitem__)
                yield f"then the slowest to move is {slowest}, in {waits[slowest]:.1f} s"
