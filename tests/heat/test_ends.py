"""Ends that change with time, against Duhamel's integral."""

import math

import numpy as np
import pytest
from plates import equations
from scipy.integrate import quad_vec
from support import assert_close

import jostle
from jostle import Heat, InputError, SimulationError
from jostle.testing import assert_identical

COPPER = {"length": 1e-3, "diffusivity": 1e-4}


def duhamel(heat, side, end, time, since=0, corners=None):
    """Mode by mode, for a capacity of 1 and an end that departs by `end` from all the rest."""
    unit = heat.copy()
    unit.set(**{side: 1.0}, swing=0)
    matrix = equations(unit)
    unit.set(**{side: 0.0})
    rates, shapes = np.linalg.eigh(matrix[:-1, :-1])
    gains = (matrix - equations(unit))[:-1, -1] @ shapes
    lags = np.append((time - since) * 0.25 ** np.arange(14), [time - t for t in corners or ()])
    found = quad_vec(
        lambda s: gains * np.exp(rates * s) * end(time - s),
        0,
        time - since,
        1e-12,
        1e-12,
        points=lags,
    )
    return (shapes @ found[0]).reshape(heat.temperature.shape)


def pulse(t):
    return 500 * math.exp(-(((t - 250e-6) / 50e-6) ** 2))


@pytest.mark.parametrize("method", [{}, {"method": "crank-nicolson", "dt": 1e-7}])
def test_a_pulse_of_50_microseconds_in_copper(method):
    rod = Heat(297, left=lambda t: 297 + pulse(t), **COPPER, **method)
    rod.advance(375e-6)
    assert rod.measure()["max"] == pytest.approx(388.2, abs=0.1)


@pytest.mark.parametrize("time", [0.0503, 11.0001, 3600.0007])
def test_a_swing_of_a_kilohertz_in_copper_goes_on_for_ever(time):
    rod = Heat(297, left=lambda t: 297 + 10 * math.sin(2000 * math.pi * t), right=297, **COPPER)
    rod.advance(time)
    wavenumber = np.sqrt(2000j * np.pi / 1e-4)
    shape = np.sinh(wavenumber * (1e-3 - rod.x)) / np.sinh(wavenumber * 1e-3)
    assert_close(rod.temperature, 297 + 10 * (shape * np.exp(2000j * np.pi * time)).imag, atol=3e-3)


ENDS = {
    "sine": (np.sin, None),
    "steps": (lambda t: 1.0 if t % 0.2 < 0.07 else -2.0, [0.07, 0.2, 0.27, 0.4, 0.47, 0.6]),
    "kink": (lambda t: abs(t - 0.3), [0.3]),
    "blip": (lambda t: 50.0 * (0.41 < t < 0.4111), [0.41, 0.4111]),
    "root": (math.sqrt, None),
}


@pytest.mark.parametrize("name", ENDS)
@pytest.mark.parametrize("unit", [1, 1e-9, 3e9])
@pytest.mark.parametrize("layered", [False, True])
def test_any_function_in_any_unit_of_time(name, unit, layered):
    end, corners = ENDS[name]
    k = 1 + layered * np.random.default_rng(0).uniform(-0.9, 0.9, 40)
    rod = Heat(np.zeros(40), conductivity=k, diffusivity=1 / unit, right=lambda t: end(t / unit))
    expected = duhamel(Heat(np.zeros(40), conductivity=k), "right", end, 0.6003, corners=corners)
    rod.advance(0.6003 * unit)
    assert_close(rod.temperature, expected, atol=3e-8)


@pytest.mark.parametrize("side", ["left", "right", "bottom", "top"])
@pytest.mark.parametrize("patchy", [False, True])
def test_each_side_of_a_plate(side, patchy):
    shape = (30, 4) if side in ("left", "right") else (4, 30)
    k = 1 + patchy * np.random.default_rng(0).uniform(-0.9, 0.9, shape)
    plate = Heat(np.zeros(shape), conductivity=k, **{side: lambda t: math.sin(30 * t)})
    expected = duhamel(plate, side, lambda t: math.sin(30 * t), 0.4)
    plate.advance(0.4)
    assert_close(plate.temperature, expected, atol=1e-8)


@pytest.mark.parametrize("periods", [0.3, 37.9, 38.1, 90.2])
def test_a_swing_on_both_sides_of_where_it_is_faded_out(periods):
    rod = Heat(0, cells=30, left=0, swing=2, period=0.003)
    expected = duhamel(
        rod, "left", lambda t: 2 * math.sin(2 * math.pi * t / 0.003), 0.003 * periods
    )
    rod.advance(0.003 * periods)
    assert_close(rod.temperature, expected, atol=1e-9)


@pytest.mark.parametrize("count", [3, 3000])
def test_rows_are_joined_by_lines_and_held_beyond(count):
    times = np.linspace(0.1, 0.3, count)
    rod = Heat(
        0, cells=30, left=np.column_stack([times, 1 + abs(times - 0.2) * 5 * (count == 3) + times])
    )
    rows = np.array(rod.parameters.left).T
    expected = duhamel(rod, "left", lambda t: np.interp(t, *rows), 0.31, corners=[0.1, 0.2, 0.3])
    rod.advance(0.31)
    assert_close(rod.temperature, expected, atol=1e-9)


def test_a_pulse_long_after_the_start_is_found():
    rod = Heat(0, cells=50, left=lambda t: pulse(t - 40), **COPPER)
    expected = duhamel(rod, "left", lambda t: pulse(t - 40), 40.004, 40, [40.0002, 40.0003])
    rod.advance(40.004)
    assert_close(rod.temperature, expected, atol=1e-6)


@pytest.mark.parametrize("time", [1e-320, 1, 1e6])
def test_a_nanometre_follows_its_ends_when_its_memory_is_below_the_clocks_rounding(time):
    rod = Heat(0, length=1e-9, diffusivity=1e-4, left=0, right=lambda t: math.sqrt(t))
    rod.advance(time)
    assert_close(rod.temperature, rod.x / 1e-9 * time**0.5, atol=1e-9 * max(time**0.5, 1))


def test_a_function_is_not_called_ahead_and_output_times_change_nothing():
    def end(t):
        assert t <= 2
        return math.cos(9 * t)

    rod = Heat(0, left=end)
    unbroken = Heat(0, left=end)
    rod.record(2, 0.07)
    unbroken.advance(2)
    assert_identical(rod, unbroken)


def test_a_function_goes_on_through_an_edit():
    rod, unbroken = Heat(0, cells=50, left=math.sin), Heat(0, cells=50, left=math.sin)
    rod.advance(0.7)
    rod.temperature = rod.temperature
    rod.advance(0.2)
    unbroken.advance(0.9)
    assert_close(rod.temperature, unbroken.temperature, atol=1e-9)


@pytest.mark.parametrize("suffix", ["npz", "toml"])
def test_a_file_holds_a_function_for_a_hundred_crossings_or_more(tmp_path, suffix):
    rod = Heat(297, left=lambda t: 297 + 10 * math.sin(2000 * math.pi * t), **COPPER)
    rod.advance(0.013 * (suffix == "npz"))
    rod.save(tmp_path / f"rod.{suffix}")
    loaded = jostle.load(tmp_path / f"rod.{suffix}")
    for sim in (rod, loaded):
        sim.advance(1.0004)
    assert_close(loaded.temperature, rod.temperature, atol=1e-7)
    with pytest.raises(SimulationError, match="only up to time"):
        loaded.advance(100)


def test_a_function_that_stops_is_saved_as_far_as_it_goes(tmp_path):
    Heat(0, left=lambda t: math.sqrt(3 - t)).save(tmp_path / "rod.npz")
    assert jostle.load(tmp_path / "rod.npz").parameters.tabulated_until["left"] == pytest.approx(
        3, abs=0.01
    )


@pytest.mark.parametrize(
    ("end", "message"),
    [
        (lambda t: math.log(1 - t), "raised ValueError"),
        (lambda t: math.nan if t > 1 else 0, "is nan at t = 1"),
        (lambda t: np.sin(1e12 * t), "too quickly"),
    ],
)
def test_a_function_that_fails_later_leaves_the_run_as_it_was(end, message):
    rod = Heat(0, left=end)
    with pytest.raises(InputError, match=message):
        rod.advance(2)
    assert rod.time == 0


@pytest.mark.parametrize(
    "end",
    [
        {"left": 0, "swing": 1, "period": 0.05},
        {"left": lambda t: math.sin(40 * math.pi * t), "horizon": 8},
    ],
)
def test_a_swinging_end_sends_in_a_fading_wave(end):
    rod = Heat(0, cells=300, right=0, tolerance=1e-6, **end)
    rod.advance(0.9)
    depth = rod.x / np.sqrt(0.05 / np.pi)
    assert_close(rod.temperature, np.exp(-depth) * np.sin(-depth), atol=5e-4)


def test_a_brief_pulse_in_a_schedule_is_not_stepped_over():
    rod = Heat(0, cells=20, left=[(0, 0), (5, 0), (5.001, 1), (5.002, 0)], left_transfer=0.01)
    rod.advance(5.01)
    assert rod.measure()["heat"] == pytest.approx(0.01 * 0.001, rel=0.01)


def test_a_function_is_saved_and_never_used_past_its_table(tmp_path):
    Heat(0, left=lambda t: t, horizon=2).save(tmp_path / "rod.npz")
    rod = jostle.load(tmp_path / "rod.npz")
    rod.advance(2)
    assert rod.temperature[0] == pytest.approx(2, abs=0.01)
    for going_on in (lambda: rod.advance(1), lambda: rod.step(3)):
        with pytest.raises(SimulationError, match="longer horizon"):
            going_on()
    rod.set(left=0)
    rod.advance(1)
