"""Reading the lab's page as a person would."""

import base64
import csv
import io

import numpy as np
from PIL import Image
from playwright.sync_api import expect
from support import wait_until

from jostle import files


def clock(page):
    return float(page.get_by_role("timer").get_attribute("data-time"))


def pause(page):
    """Pause, and return the time once the frames on their way have arrived."""
    timer = page.get_by_role("timer")
    expect(timer).not_to_have_attribute("data-pace", "0")
    page.get_by_role("button", name="Pause").click()
    expect(timer).to_have_attribute("data-pace", "0")
    return clock(page)


def restart_paused(page):
    pause(page)
    page.keyboard.press("r")
    expect(page.get_by_role("timer")).to_have_attribute("data-time", "0")


def pixels(locator):
    """What a canvas shows, with square corners and no notice over it."""
    hidden = ".notices { visibility: hidden } .picture { border-radius: 0 !important }"
    return np.asarray(
        Image.open(io.BytesIO(locator.screenshot(style=hidden))).convert("RGB")
    ).astype(int)


def settle(page):
    """Lets the drawing and the effects happen that the page has put off until its next frame."""
    page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")


def picture(page):
    settle(page)
    return pixels(page.locator(".picture canvas"))


def at(page, right=0, up=0):
    """A pixel of the picture, in half heights from its middle."""
    box = page.locator(".picture canvas").bounding_box()
    return np.array([box["width"] + right * box["height"], (1 - up) * box["height"]]) / 2


def on_page(page, pixel):
    box = page.locator(".picture canvas").bounding_box()
    return np.add(pixel, [box["x"], box["y"]]).tolist()


def point_at(page, pixel, **options):
    page.mouse.move(*on_page(page, pixel), **options)


def click(page, pixel):
    page.mouse.click(*on_page(page, pixel))


def drag(page, start, *path, **button):
    point_at(page, start)
    page.mouse.down(**button)
    for pixel in path:
        point_at(page, pixel, steps=4)
    page.mouse.up(**button)


def press(page, *names):
    for name in names:
        page.get_by_role("button", name=name, exact=True).click()


def downloaded(page, *names):
    with page.expect_download() as download:
        press(page, *names)
    return download.value


def chart_table(page, title):
    file = downloaded(page, f"Download {title} as CSV").path()
    heading, *rows = csv.reader(file.read_text("utf-8-sig").splitlines())
    return heading, np.array([[cell or "nan" for cell in row] for row in rows], dtype=float)


def drop(page, name, content):
    """A page listens only some time after it shows, so this tries until the file is taken."""
    taken = """([name, content]) => {
        const dataTransfer = new DataTransfer(), as = { bubbles: true, cancelable: true };
        dataTransfer.items.add(new File([content], name));
        return !document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, ...as }));
    }"""
    wait_until(lambda: page.evaluate(taken, [name, content]))


_DRAFT = """() => new Promise((answer) => {
    const { session, draft } = history.state ?? {};
    if (!draft || draft !== session) return answer(null);
    indexedDB.open("jostle-drafts").onsuccess = ({ target: { result: base } }) => {
        const asked = base.transaction("drafts").objectStore("drafts").get(draft);
        asked.onsuccess = () => answer(
            asked.result && btoa(String.fromCharCode(...new Uint8Array(asked.result.content))));
        base.close();
    };
})"""


def wait_for_draft(page, bodies, **parameters):
    """Until the browser has kept such a scene, for the page's present session."""

    def kept():
        if not (text := page.evaluate(_DRAFT)):
            return False
        sim = files.receive({"draft.npz": base64.b64decode(text)}, {})
        return len(sim.mass) == bodies and parameters.items() <= dict(sim.parameters).items()

    wait_until(kept)


def box(page, label):
    return page.get_by_role("textbox", name=label, exact=True)


def enter(page, label, text):
    box(page, label).fill(text)
    box(page, label).press("Enter")
    return box(page, label)


def where(image, color):
    """The middle of the pixels whose hue is near that of `color`."""
    hue = np.array(color) / np.linalg.norm(color)
    size = np.linalg.norm(image, axis=2)
    rows, columns = np.nonzero((size > 130) & (image @ hue > 0.995 * size))
    return np.array([columns.mean(), rows.mean()]) if len(rows) else np.full(2, np.nan)
