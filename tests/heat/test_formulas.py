"""Formulas for ends, sources and materials, against exact solutions."""

import numpy as np
import pytest
from support import assert_close

import jostle
from jostle import Heat, InputError
from jostle.testing import assert_identical


def test_formulas_are_what_functions_would_be():
    typed = Heat(
        "A*sin(pi*x)",
        conductivity="where(x < 0.5031, 1, 0.1)",
        capacity="1 + x",
        source="x",
        left="sin(w*t)",
        right="A/2",
        A=2,
        w=30,
    )
    given = Heat(
        lambda x: 2 * np.sin(np.pi * x),
        conductivity=lambda x: np.where(x < 0.5031, 1, 0.1),
        capacity=lambda x: 1 + x,
        source=lambda x: x,
        left=lambda t: np.sin(30 * t),
        right=1,
    )
    for sim in (typed, given):
        sim.advance(0.3)
    assert_close(typed.temperature, given.temperature, atol=1e-11)


@pytest.mark.parametrize("method", [{}, {"method": "crank-nicolson", "dt": 2e-4}])
@pytest.mark.parametrize("rows", [None, 40])
def test_a_source_that_swings(method, rows):
    shape = "sin(pi*x)" + "*cos(pi*y)" * bool(rows)
    sim = Heat(0, source=f"{shape}*cos(w*t)", w=40, left=0, right=0, rows=rows, cells=40, **method)
    sim.advance(0.2)
    # The cells' own rate of decay, and the mode's mean over a cell, leave only time's error.
    axes, half = 1 + bool(rows), np.pi / 80
    rate, mean = axes * (80 * np.sin(half)) ** 2, (np.sin(half) / half) ** axes
    size = mean * ((np.exp(8j) - np.exp(-0.2 * rate)) / (rate + 40j)).real
    mode = np.outer(np.sin(np.pi * sim.x), np.cos(np.pi * sim.y)) if rows else np.sin(np.pi * sim.x)
    assert_close(sim.temperature, size * mode, rtol=3e-5)
    assert sim.exact() is None


@pytest.mark.parametrize(("length", "diffusivity"), [(1, 1), (1e-3, 1e-4)])
def test_a_brief_flash_gives_all_its_heat(length, diffusivity):
    time = length**2 / diffusivity
    sim = Heat(
        297,
        source="1e4/T*(3 < t/T < 3.0001)*(x < length/4)",
        T=time,
        length=length,
        diffusivity=diffusivity,
    )
    sim.advance(20 * time)
    assert_close(sim.temperature - 297, 0.25, rtol=1e-6)
    assert_close(sim.measure()["supplied"], length / 4, rtol=1e-6)


@pytest.mark.parametrize("given", [{"left": "sin(9*t)"}, {"source": "sin(9*t)*x"}])
def test_they_resume_bit_for_bit_with_no_horizon(given, tmp_path):
    whole, part = Heat("x", **given), Heat("x", **given)
    whole.advance_to(0.5)
    part.advance_to(0.123)
    part.save(tmp_path / "part.npz")
    (part := jostle.load(tmp_path / "part.npz")).advance_to(0.5)
    assert_identical(part, whole)


def test_a_constant_changes_the_material_now_and_the_start_only_at_the_start(tmp_path):
    sim = Heat("A", source="A", A=1)
    sim.set(A=2)
    sim.advance(1)
    sim.set(A=3)
    sim.save(tmp_path / "rod.toml")
    for each in (sim, jostle.load(tmp_path / "rod.toml")):
        each.advance(1)
        assert_close(each.temperature, 7, rtol=1e-9)
    sim.source = 0
    sim.temperature = "5*x"
    assert sim.parameters.constants == {}
    assert_close(sim.temperature, 5 * sim.x, rtol=1e-12)


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"left": "x"}, "not on x"),
        ({"left": "insulted"}, "'insulated'"),
        ({"capacity": "1 + t"}, "not on t"),
        ({"source": "y"}, "no y"),
        ({"conductivity": "x - 0.5"}, "0 or more"),
    ],
)
def test_a_formula_that_doesnt_suit_is_refused(given, words):
    with pytest.raises(InputError, match=words):
        Heat(0, **given)


@pytest.mark.parametrize("rows", [None, 30])
@pytest.mark.parametrize(
    ("spot", "heat"),
    [
        ("(abs(x - 0.4137) < 1e-6)/2e-6", 1),
        ("exp(-((x - 0.77)/1e-5)^2)/1e-5", np.sqrt(np.pi)),
        ("1e-4/((x - 0.3)^2 + 1e-8)", np.arctan(7e3) + np.arctan(3e3)),
        ("max(0, 1 - abs(x - 0.5)/1e-7)/1e-7", 1),
    ],
)
@pytest.mark.parametrize("timed", ["{}", "{}*(t < 5)", "where(t < 5, {}, 0)", "{}*(t < 5 + x)"])
def test_a_narrow_source_gives_its_heat_however_it_is_switched(spot, heat, timed, rows):
    sim = Heat(0, source=timed.format(spot), cells=30, rows=rows, diffusivity=1e-3)
    sim.advance(1e-3)
    assert_close(sim.measure()["heat"], 1e-3 * heat, rtol=1e-6 if "5 + x" in timed else 1e-9)


def test_small_shapes_on_a_plate():
    disc = Heat("hypot(x - 0.313, y - 0.6) < 1e-5", cells=50, rows=50)
    assert_close(disc.measure()["heat"], np.pi * 1e-10, rtol=1e-4)
    bell = Heat("exp(-((x - 0.2)^2 + (y - 0.71)^2)/1e-10)", cells=300, rows=300)
    assert_close(bell.measure()["heat"], np.pi * 1e-10, rtol=1e-9)


@pytest.mark.parametrize(
    ("source", "heat"),
    [
        ("exp(-((t - 3)/0.1)^2)", 0.1 * np.sqrt(np.pi)),
        ("ceil(100*t) == 500", 0.01),
        ("abs(x - 0.5) < 1e-4 and abs(t - 4) < 1e-3", 4e-7),
        ("abs(x - 50*(t - 3)) < 1e-3", 2e-3 / 50),
        ("exp(-((x - 0.2 - 0.1*t)/1e-3)^2)", 6e-3 * np.sqrt(np.pi)),
    ],
)
def test_brief_and_moving_sources(source, heat):
    sim = Heat(0, source=source, cells=20, diffusivity=0.01)
    sim.advance(6)
    assert_close(sim.measure()["heat"], heat, rtol=1e-4)


@pytest.mark.parametrize(
    "end", ["100*(abs(t - 300) < 5)", "1e6*(abs(t - 300) < 5e-4)", "1e5*exp(-pi*(100*t - 3e4)^2)"]
)
def test_a_brief_pulse_at_the_end_of_a_slow_rod(end):
    sim = Heat(0, diffusivity=1e-6, left=end)
    assert sim.copy().advance(3600, event="temperature(0.002) > 1")
    sim.advance(3600)
    assert_close(sim.measure()["heat"], 1000 * np.sqrt(1e-6 / (np.pi * 3300)), rtol=2e-3)


@pytest.mark.parametrize("w", [1e-3, 1e-5, 1e-8])
@pytest.mark.parametrize(
    ("layer", "length"),
    [
        ("(abs(x - y - 0.1234) < w)/2", 0.8766),
        ("exp(-((y - 0.02*x - 0.4)/w)^2)/sqrt(pi)", 1),
        ("(abs(hypot(x - 0.5, y - 0.5) - 0.3) < w)/2", 0.6 * np.pi),
    ],
)
def test_a_thin_layer_keeps_its_heat_at_any_slant(layer, length, w):
    assert_close(Heat(f"{layer}/w", cells=30, rows=30, w=w).measure()["heat"], length, rtol=2e-3)


@pytest.mark.parametrize("at", [0, 0.5, 0.5025, 0.3001])
def test_a_pole_is_refused_only_if_its_heat_is_infinite(at):
    heat = Heat("1/sqrt(abs(x - a))", a=at).measure()["heat"]
    assert_close(heat, 2 * (at**0.5 + (1 - at) ** 0.5), rtol=1e-6)
    with pytest.raises(InputError, match="must be finite"):
        Heat("1/abs(x - a)", a=at)


@pytest.mark.parametrize("slope", [0.2, 0.5, 0.75])
@pytest.mark.parametrize("cells", [20, 21])
def test_a_conducting_film_may_pass_through_the_cells_very_centres_and_corners(slope, cells):
    def mean(height):
        film = f"where(abs(y - {height} - {slope}*(x - 0.5)) < 1e-4, 1e5, 1)"
        sim = Heat(0, conductivity=film, source=1, cells=cells, rows=cells, left=0, right=0)
        sim.advance(100)
        return sim.measure()["mean"]

    assert_close(mean(0.5), mean(0.503), rtol=0.05)
    assert mean(0.5) < 0.6 / 12
