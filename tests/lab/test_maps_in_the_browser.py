"""The map, as a person meets it."""

import csv
import re

import numpy as np
from lab.pages import box, downloaded, drop, enter, press
from PIL import Image
from playwright.sync_api import expect
from support import assert_close

THROWS = """table = "name,x,y,vy\\nball,0,0,2\\n"
parameters = { g = [0, -1] }
[view]
paused = true
[view.map]
x = { name = "ball.vy", low = 1, high = 5 }
y = { name = "g[1]", low = -9, high = -1 }
until = 20
event = "y < 0"
color = "time"
"""


def filling(page):
    expect(page.locator(".map footer")).to_contain_text("runs")
    page.wait_for_function("() => +document.querySelector('.map canvas').dataset.runs > 80")
    return page


def map_table(page):
    text = downloaded(page, "Download the map as CSV").path().read_text("utf-8-sig")
    heading, *rows = csv.reader(text.splitlines())
    return heading, np.array(rows, float).T


def test_a_map_is_clicked_zoomed_changed_and_downloaded(lab, open_page):
    drop(page := open_page(lab.address + "opened"), "throws.toml", THROWS)
    heading, (vy, g, time, _) = map_table(filling(page))
    assert heading[::2] == ["ball: vy", "time"]
    assert_close(time, -2 * vy / g, rtol=1e-9)
    poster = Image.open(downloaded(page, "Download the map as a picture").path()).convert("RGB")
    soon, late = (sum(poster.getpixel(place)) for place in ((300, 2500), (2600, 300)))
    assert soon > 2 * late

    page.locator(".map canvas").focus()
    page.keyboard.press("Enter")  # The middle is thrown at 3, and falls at 5.
    expect(page.locator(".speech")).to_contain_text("Time 1.2 ")
    for _ in range(32):
        page.keyboard.press("ArrowRight")
    page.keyboard.press("Enter")
    expect(page.locator(".speech")).to_contain_text("Time 2 ")
    press(page, "Zoom in on the map")
    expect(box(page, "Across, from")).to_have_value("2")
    enter(page, "Colour", "hieght")
    expect(page.locator(".notice")).to_contain_text("Unknown name 'hieght'")
    expect(box(page, "Colour")).to_have_value("hieght")
    enter(page, "Colour", "vy")
    expect(page.locator(".map canvas")).to_have_attribute("aria-label", re.compile("^vy,"))
    _, (vy, _, landing, _) = map_table(filling(page))
    assert (vy.min(), vy.max()) == (2, 4)
    assert_close(landing, -vy, rtol=1e-9)
    press(page, "Map")
    expect(page.locator(".map")).to_have_count(0)
