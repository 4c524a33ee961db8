"""Numbers can be read from charts, and a phone has room for what matters."""

import pytest
from files.test_catalogues import NASA
from lab.pages import drop, enter, pause, press
from playwright.sync_api import expect


def number(locator):
    return float(locator.inner_text().replace("−", "-"))


def test_a_chart_shows_its_latest_value_and_those_that_are_pointed_at(lab, open_page):
    scene = 'table = "x,y,vx\\n0,0,3\\n"\nmeasure.far = "x"\nview.speed = 1\nview.pause_at = 2'
    drop(page := open_page(lab.address + "opened"), "a.toml", scene)
    chart = page.locator(".chart", has_text="far")
    expect(chart.locator("data")).to_have_text("6")
    chart.locator(".u-over").hover()
    time = number(chart.locator(".hairline"))
    assert (0.5 < time < 1.5, number(chart.locator("data"))) == (
        True,
        pytest.approx(3 * time, 2e-3),
    )
    line, area = (chart.locator(each).bounding_box() for each in (".hairline", ".u-over"))
    assert line["x"] == pytest.approx(area["x"] + area["width"] * time / 2, abs=2)
    page.mouse.move(0, 0)
    expect(chart.locator("data")).to_have_text("6")


def test_a_phone_has_room_for_a_chart_and_for_undo(lab, open_page):
    (page := open_page(lab.address + "drum/any-shape")).set_viewport_size(
        {"width": 360, "height": 700}
    )
    chart = page.locator(".chart").first
    assert chart.bounding_box()["height"] <= page.locator(".panel").bounding_box()["height"]
    for name in ("Undo", "Redo"):
        expect(page.get_by_role("button", name=name)).to_be_in_viewport(ratio=1)


def test_an_end_with_a_formula_can_be_insulated_again(lab, open_page):
    pause(page := open_page(lab.address + "heat/heater"))
    box = enter(page, "Left end", "sin(t)")
    press(page, "Left end: insulated")
    expect(box).to_have_value("insulated")


def test_the_lab_asks_which_star_of_a_catalogue(lab, open_page):
    drop(page := open_page(lab.address + "opened"), "planets.csv", NASA)
    for star in ("Vega", "l"):
        page.get_by_role("combobox", name="Star").fill(star)
        press(page, "Open")
    expect(page.locator(".labels")).to_contain_text("L b")
