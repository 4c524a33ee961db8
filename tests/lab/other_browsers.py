"""Firefox by WebDriver BiDi, and WebKitGTK by WebDriver, each on a virtual screen."""

import base64
import itertools
import json
import os
import shutil
import socket
import subprocess
from contextlib import ExitStack, contextmanager, suppress

import httpx
import psutil
from support import listens, missing, wait_until
from websockets.sync.client import connect

_PREFERENCES = {"network.dns.disabled": True, "webgl.force-enabled": True}


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@contextmanager
def _started(line, **options):
    if not shutil.which(line[0]):
        missing(f"{line[0]} is not installed.")
    with subprocess.Popen(line, stderr=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            children = psutil.Process(process.pid).children(recursive=True)
            process.terminate()
            for child in psutil.wait_procs(children, 0.5)[1]:
                with suppress(psutil.NoSuchProcess):
                    child.kill()


@contextmanager
def _on_a_screen(line, port, home):
    screen = "Xvfb -displayfd 1 -nolisten tcp -screen 0 1400x1000x24".split()
    with _started(screen, stdout=subprocess.PIPE, text=True) as xvfb:
        places = {"HOME": str(home), "DISPLAY": f":{xvfb.stdout.readline().strip()}"}
        with _started(line, env=os.environ | places, stdout=subprocess.DEVNULL) as process:
            wait_until(lambda: listens(process, port))
            yield


class Browser:
    """Subclasses give `open`, `run`, `perform` and `screenshot`."""

    def drag(self, start, end):
        moves = [{"type": "pointerMove", "x": int(x), "y": int(y)} for x, y in (start, end)]
        down, up = ({"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp"))
        self.perform(
            [{"type": "pointer", "id": "mouse", "actions": [moves[0], down, moves[1], up]}]
        )

    def click(self, selector):
        found = f"document.querySelector({json.dumps(selector)})?.getBoundingClientRect()"
        box = wait_until(lambda: (box := self.run(found)) and box["width"] and box)
        middle = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        self.drag(middle, middle)


class Firefox(Browser):
    def __init__(self, stack: ExitStack, home):
        lines = (f"user_pref({json.dumps(k)}, {json.dumps(v)});" for k, v in _PREFERENCES.items())
        (home / "user.js").write_text("\n".join(lines))
        port = _free_port()
        line = ["firefox-esr", "--profile", str(home), "--remote-debugging-port", str(port)]
        stack.enter_context(_on_a_screen(line, port, home))
        self._socket = stack.enter_context(connect(f"ws://127.0.0.1:{port}/session", max_size=None))
        self._ids = itertools.count()
        self._ask("session.new", capabilities={})
        self._tab = self._ask("browsingContext.getTree")["contexts"][0]["context"]
        size = {"width": 1280, "height": 760}
        self._ask("browsingContext.setViewport", context=self._tab, viewport=size)

    def _ask(self, method, **params):
        self._socket.send(json.dumps({"id": next(self._ids), "method": method, "params": params}))
        answer = json.loads(self._socket.recv(120))
        assert answer["type"] == "success", answer
        return answer["result"]

    def open(self, address):
        self._ask("browsingContext.navigate", context=self._tab, url=address, wait="complete")

    def run(self, expression):
        script = {"expression": f"JSON.stringify(({expression}) ?? null)", "awaitPromise": False}
        done = self._ask("script.evaluate", target={"context": self._tab}, **script)
        return json.loads(done["result"]["value"])

    def perform(self, actions):
        self._ask("input.performActions", context=self._tab, actions=actions)

    def screenshot(self):
        shot = self._ask("browsingContext.captureScreenshot", context=self._tab)
        return base64.b64decode(shot["data"])


class WebKit(Browser):
    def __init__(self, stack: ExitStack, home):
        port = _free_port()
        stack.enter_context(_on_a_screen(["WebKitWebDriver", f"--port={port}"], port, home))
        self._client = stack.enter_context(httpx.Client(timeout=120))
        self._address = f"http://127.0.0.1:{port}/session"
        self._address += f"/{self._ask('', capabilities={})['sessionId']}"
        self._ask("/window/rect", width=1280, height=800)

    def _ask(self, path, **body):
        answer = self._client.request(
            "POST" if body else "GET", self._address + path, json=body or None
        )
        assert answer.is_success, answer.text
        return answer.json()["value"]

    def open(self, address):
        self._ask("/url", url=address)

    def run(self, expression):
        script = f"return JSON.stringify(({expression}) ?? null)"
        return json.loads(self._ask("/execute/sync", script=script, args=[]))

    def perform(self, actions):
        self._ask("/actions", actions=actions)

    def screenshot(self):
        return base64.b64decode(self._ask("/screenshot"))
