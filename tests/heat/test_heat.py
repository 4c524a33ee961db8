import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from plates import equations
from scipy.linalg import expm
from scipy.optimize import brentq
from support import assert_close

import jostle
from jostle import Heat, InputError
from jostle.sims.heat import theory
from jostle.sims.heat.view import gestures

any_dt = pytest.mark.parametrize("dt", [None, 1e-6, 1e-2, 1])
# A capacity that differs in the last digits takes the general way.
either_way = pytest.mark.parametrize(
    "capacity", [1, lambda x: 1 + 1e-13 * x], ids=["transform", "rational"]
)


def sine(x):
    return math.sin(math.pi * x)


@any_dt
@either_way
def test_a_sine_fades_at_its_rate(dt, capacity):
    rod = Heat(sine, left=0, right=0, dt=dt, capacity=capacity)
    rod.advance(0.1)
    assert_close(rod.temperature, np.exp(-(np.pi**2) * 0.1) * np.sin(np.pi * rod.x), atol=1e-5)


@either_way
def test_the_error_is_of_second_order_in_the_cell_size(capacity):
    errors = []
    for cells in (25, 50):
        rod = Heat(sine, cells=cells, left=0, right=0, capacity=capacity)
        rod.advance(0.1)
        errors.append(
            abs(rod.temperature - np.exp(-(np.pi**2) * 0.1) * np.sin(np.pi * rod.x)).max()
        )
    assert errors[0] / errors[1] == pytest.approx(4, rel=0.01)


@any_dt
@either_way
def test_the_diffusivity_changes_mid_run(dt, capacity):
    rod = Heat(sine, left=0, right=0, dt=dt, capacity=capacity)
    rod.advance(0.05)
    rod.set(diffusivity=2)
    rod.advance(0.05)
    assert rod.measure()["max"] == pytest.approx(0.2275, abs=1e-4)


@any_dt
@either_way
@pytest.mark.parametrize("ends", [{}, {"left": 0, "right": 0}, {"right": 1}])
def test_rough_data_stays_within_its_range_and_insulation_keeps_the_heat(dt, capacity, ends):
    for start in (
        np.ones(200),
        np.arange(200) % 2,
        np.eye(200)[70],
        np.random.default_rng(0).random(200),
    ):
        rod = Heat(start, dt=dt, capacity=capacity, **ends)
        for wait in (0, 1e-7, 1e-5, 1e-3, 0.01, 5):
            rod.advance(wait)
            rod.step()
            assert -1e-7 <= rod.measure()["min"] <= rod.measure()["max"] <= 1 + 1e-7
        if not ends:
            assert rod.measure()["heat"] == pytest.approx(start.mean(), rel=1e-12, abs=0)


@pytest.mark.parametrize("method", ["auto", "crank-nicolson"])
def test_a_large_solve_leaks_no_heat(method):
    x = np.linspace(0, 1, 100_000)
    rod = Heat(2 + np.cos(np.pi * x), capacity=1 + x, method=method, dt=1)
    heat = rod.measure()["heat"]
    rod.advance(0.02 if method == "auto" else 20)
    assert rod.measure()["heat"] == pytest.approx(heat, rel=1e-13, abs=0)


ends = st.sampled_from(["insulated", 0.0, 2.0])


@given(
    st.integers(0, 999),
    st.sampled_from([(1,), (30,), (7, 5), (1, 4), (6, 1), (2, 2)]),
    ends,
    ends,
    st.sampled_from([None, 3]),
    st.booleans(),
)
def test_auto_solves_the_cells_equations(seed, shape, left, right, transfer, plain):
    rng = np.random.default_rng(seed)
    material = {
        "conductivity": rng.lognormal(0, 1.5, shape),
        "capacity": rng.lognormal(0, 1, shape),
        "source": rng.normal(size=shape),
    }
    edges = {
        "left": left,
        "right": right,
        "right_transfer": transfer,
        "top": 1.0 if len(shape) == 2 else "insulated",
    }
    heat = Heat(
        rng.random(shape), length=2, diffusivity=0.7, **edges, **({} if plain else material)
    )
    expected, start = (
        (expm(0.3 * equations(heat)) @ np.append(heat.temperature, 1))[:-1],
        heat.conserved(),
    )
    heat.advance(0.3)
    assert_close(heat.temperature.ravel(), expected, atol=1e-10)
    assert heat.conserved().drift_from(start) < 1e-12


@pytest.mark.parametrize("held", list(itertools.product([False, True], repeat=4)))
def test_a_uniform_plate_with_any_edges_held(held):
    rng, sides = np.random.default_rng(0), ("left", "right", "bottom", "top")
    edges = {side: k - 1.5 for k, side in enumerate(sides) if held[k]}
    plate = Heat(rng.random((7, 6)), capacity=3, source=rng.normal(size=(7, 6)), **edges)
    expected = (expm(0.1 * equations(plate)) @ np.append(plate.temperature, 1))[:-1]
    plate.advance(0.1)
    assert_close(plate.temperature.ravel(), expected, atol=1e-12)


@pytest.mark.parametrize("time", [1e-6, 0.24999, 0.25, 0.25001, 3, 1e3, 1e9])
def test_patches_of_great_contrast_are_right_at_any_time(time):
    k = np.random.default_rng(0).choice([1, 1e-4], (16, 16))
    plate = Heat(np.zeros((16, 16)), conductivity=k, left=1, right=0)
    matrix = equations(plate)
    steady = np.linalg.solve(matrix[:-1, :-1], -matrix[:-1, -1])
    rates, shapes = np.linalg.eigh(matrix[:-1, :-1])
    plate.advance(time)
    expected = steady - shapes @ (np.exp(rates * time) * (steady @ shapes))
    assert_close(plate.temperature.ravel(), expected, atol=1e-9)


def test_a_settled_rod_goes_to_any_time_at_once():
    wall = jostle.preset("heat/layers")
    wall.advance(1e15)
    assert_close(wall.flux, 1 / (0.3 + 0.25 / 0.15 + 0.45 / 1.5 + 1 / 3), rtol=1e-10)


def test_a_perfect_insulator_parts_a_plate_for_ever():
    k, start = np.ones((9, 8)), np.arange(72.0).reshape(9, 8)
    k[4] = 0
    plate = Heat(start, conductivity=k, left=-1)
    plate.advance(1e12)
    assert_close(plate.temperature[:4], -1, atol=1e-10)
    assert_close(plate.temperature[4], start[4], atol=1e-10)
    assert_close(plate.temperature[5:], start[5:].mean(), atol=1e-10)


def test_a_record_has_the_cells_places():
    data = Heat(0, cells=4, rows=2, length=2).record(1, 1, "temperature").temperature
    assert (data.x.values.tolist(), data.y.values.tolist()) == (
        [0.25, 0.75, 1.25, 1.75],
        [0.25, 0.75],
    )


def test_crank_nicolson_is_the_textbook_scheme_and_rings():
    rod = jostle.preset("heat/ringing")
    half, expected = 0.005 * equations(rod), np.ones(201)
    for steps in range(1, 4):
        expected = np.linalg.solve(np.eye(201) - half, expected + half @ expected)
        rod.step()
        assert_close(rod.temperature, expected[:-1], atol=1e-10)
        if steps == 1:
            assert rod.measure()["min"] == pytest.approx(-0.9, abs=0.04)


def test_a_convective_end_cools_at_the_rate_of_its_first_root():
    root = brentq(lambda k: k * np.tan(k) - 2, 0.1, 1.5)
    rod = Heat(lambda x: math.cos(root * x), right=0, right_transfer=2)
    rod.advance(0.5)
    expected = np.exp(-(root**2) * 0.5) * np.cos(root * rod.x)
    assert_close([rod.temperature, rod.exact()], [expected] * 2, atol=1e-5)


@pytest.mark.parametrize("left", [{}, {"left": 1}, {"left": 1, "left_transfer": 4}])
@pytest.mark.parametrize("right", [{}, {"right": -1}, {"right": 0.5, "right_transfer": 0.5}])
def test_the_series_agrees_with_the_cells_for_any_ends(left, right):
    rod = Heat(lambda x: 1.0 * (0.6 < x < 1.1), cells=400, length=2, capacity=2, **left, **right)
    for wait in (0.01, 0.5, 50):
        rod.advance(wait)
        assert_close(rod.temperature, rod.exact(), atol=2e-4)


@pytest.mark.parametrize("name", ["heat/layers", "heat/heater"])
def test_layers_and_sources_reach_their_steady_state(name):
    rod = jostle.preset(name)
    rod.advance(30)
    faces = theory.steady(rod.state)
    # A cell sends its own heat half a cell to each face, which puts it S h² / 4k above their mean.
    cells = (faces[1:] + faces[:-1]) / 2 + rod.source * 0.01**2 / (4 * rod.conductivity)
    assert_close(rod.temperature, cells, atol=1e-7)
    through = 1 / (0.3 + 0.25 / 0.15 + 0.45 / 1.5 + 1 / 3) if name == "heat/layers" else 4.8 * 0.4
    assert rod.flux[-1] == pytest.approx(through)


@given(st.integers(1, 300), st.sampled_from([(97,), (12, 9)]))
def test_a_change_of_cell_size_keeps_the_heat(cells, shape):
    rng = np.random.default_rng(0)
    heat = Heat(
        rng.random(shape), capacity=1 + rng.random(shape), conductivity=rng.integers(2, size=shape)
    )
    before = heat.measure()["heat"]
    heat.set(cells=cells)
    assert len(heat.x) == cells
    assert heat.measure()["heat"] == pytest.approx(before, rel=1e-13, abs=0)


def test_a_plates_sine_fades_at_the_sum_of_two_rates():
    plate = Heat(
        lambda x, y: sine(x) * sine(2 * y), cells=60, rows=30, left=0, right=0, top=0, bottom=0
    )
    start = plate.temperature
    plate.advance(0.02)
    assert_close(plate.temperature, start * np.exp(-5 * np.pi**2 * 0.02), atol=4e-4)


def test_a_fast_stroke_leaves_no_gaps():
    drawn = gestures.profile(np.zeros((100, 1)), 0.01, np.array([0.905, 0.105]), np.array([1, 9]))
    assert_close(drawn[10:91, 0], np.linspace(9, 1, 81), rtol=1e-12)
    assert not drawn[:10].any()


@pytest.mark.parametrize("name", ["heat/layers", "heat/plate"])
def test_a_saved_table_reads_back(name, tmp_path):
    heat = jostle.preset(name)
    heat.advance(1e-3)
    heat.save(tmp_path / "heat.csv")
    loaded = jostle.load(tmp_path / "heat.csv")
    assert loaded.parameters.length == 1
    np.testing.assert_array_equal(
        [loaded.temperature, loaded.conductivity], [heat.temperature, heat.conductivity]
    )


def test_a_typed_profile_is_joined_by_lines(tmp_path):
    (tmp_path / "rod.csv").write_text("X;Temperature (°C)\n3;0\n0;0\n1;1,5\n", encoding="utf-8")
    rod = jostle.load(tmp_path / "rod.csv", left=0)
    assert (rod.parameters.length, rod.measure()["heat"]) == pytest.approx((3, 2.25), rel=1e-4)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"initial": [0, np.nan]}, r"initial\[1\] is nan"),
        ({"initial": []}, "1D or 2D"),
        ({"initial": [1, 2], "cells": 3}, "shape"),
        ({"initial": lambda x: 1 / 0}, "raised ZeroDivisionError"),
        ({"cells": 10**12}, "GB of memory"),
        ({"left": "insulted"}, "'insulated', a number"),
        ({"left": [(1, 0), (0, 1)]}, "times rising"),
        ({"diffusivity": -1}, "diffusivity"),
        ({"capacity": 0}, "capacity"),
        ({"top": 1}, "rod has no bottom or top"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        Heat(**{"initial": 0} | arguments)
