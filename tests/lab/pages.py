"""Reading the lab's page as a person would."""

import io

import numpy as np
from PIL import Image
from playwright.sync_api import expect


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
    """What a canvas shows, without the panels that float over it."""
    hidden = ".stage > :not(.picture) { visibility: hidden }"
    return np.asarray(
        Image.open(io.BytesIO(locator.screenshot(style=hidden))).convert("RGB")
    ).astype(int)


def picture(page):
    return pixels(page.locator(".picture canvas"))


def drag(page, start, end, **button):
    page.mouse.move(*start)
    page.mouse.down(**button)
    page.mouse.move(*end, steps=4)
    page.mouse.up(**button)


def enter(page, label, text):
    box = page.get_by_role("textbox", name=label, exact=True)
    box.fill(text)
    box.press("Enter")
    box.blur()
    return box


def where(image, color):
    """The middle of the pixels whose hue is near that of `color`."""
    hue = np.array(color) / np.linalg.norm(color)
    size = np.linalg.norm(image, axis=2)
    rows, columns = np.nonzero((size > 130) & (image @ hue > 0.995 * size))
    return np.array([columns.mean(), rows.mean()]) if len(rows) else np.full(2, np.nan)
