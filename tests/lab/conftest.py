import os
import shutil
import threading
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright
from support import missing, wait_until

from jostle.lab.launch import Lab

CHROMIUM_FLAGS = [
    "--enable-unsafe-swiftshader",  # WebGL without a GPU
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
]


@contextmanager
def running_lab(port=0):
    lab = Lab(port)
    thread = threading.Thread(target=lab.run, daemon=True)
    thread.start()
    wait_until(lambda: lab.server.started)
    try:
        yield lab
    finally:
        lab.server.should_exit = True
        thread.join(30)


@pytest.fixture
def start_lab():
    return running_lab


@pytest.fixture
def lab():
    with running_lab() as lab:
        yield lab


@pytest.fixture(scope="package")
def browser():
    names = [os.environ.get("JOSTLE_CHROMIUM", ""), "chromium", "chromium-browser", "google-chrome"]
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        missing("No Chromium was found. Install it, or give its path in JOSTLE_CHROMIUM.")
    expect.set_options(timeout=120_000)  # The first use of a kernel compiles it.
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=CHROMIUM_FLAGS)


@pytest.fixture
def complaints():
    return []


@pytest.fixture
def open_page(browser, complaints):
    """Opens tabs, and fails the test if any of them logs an error."""
    context = browser.new_context(viewport={"width": 1100, "height": 720})
    context.set_default_timeout(120_000)
    context.on("weberror", lambda error: complaints.append(error.error))
    context.on("console", lambda line: line.type == "error" and complaints.append(line.text))

    def open_page(address):
        page = context.new_page()
        page.goto(address)
        return page

    yield open_page
    context.close()
    assert complaints == []


@pytest.fixture
def experiment(lab, open_page):
    """Opens a path, and waits for its first frame."""

    def experiment(path):
        page = open_page(lab.address + path)
        page.locator(".chart").first.wait_for()
        return page

    return experiment


@pytest.fixture
def live(lab):
    """Gives the simulation behind the one open tab, as it is at that moment."""

    def live():
        (session,) = lab.app.state.sessions.live.values()
        return session.playback.sim.copy()

    return live
