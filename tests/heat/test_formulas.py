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
