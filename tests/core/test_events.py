"""Events and measurements of one's own, through each interface."""

import math

import numpy as np
import pandas as pd
import pytest
from support import assert_close, command

import jostle
from jostle.testing import assert_identical


def thrown(speed=10, **parameters):
    return jostle.NBody([[0, 0]], [[3, speed]], g=(0, -10), name="ball", **parameters)


@pytest.mark.parametrize(
    "event",
    [
        "y",
        "y < 0",
        "y <= 0",
        "y(0) == 0",
        'y("ball") < 0 and x > 1',
        lambda sim: sim.position[0, 1],
        lambda sim: sim.position[0, 1] < 0,
    ],
)
@pytest.mark.parametrize(
    "method", [{}, {"dt": 0.3}, {"integrator": "rk4"}, {"integrator": "hermite"}]
)
def test_a_ball_that_starts_on_the_ground_lands(event, method):
    sim = thrown(**method)
    assert sim.advance(100, event=event) is True
    assert_close(sim.time, 2, rtol=1e-12)
    assert sim.advance(1, event=event) is False
    assert_close(sim.time, 3, rtol=1e-12)


@pytest.mark.parametrize(("length", "time"), [(1, 1), (1e11, 1e7), (1e-10, 1e-15)])
@pytest.mark.parametrize("miss", [0, 0.999e-4, 1.001e-4])
def test_a_brief_encounter_within_one_step(length, time, miss):
    x, v = np.array([[-7.3, miss], [0, 0]]) * length, np.array([[1, 0], [0, 0]]) * length / time
    sim = jostle.NBody(x, v, G=0)
    assert sim.advance(50 * time, event=f"distance(0, 1) < {1e-4 * length}") == (miss < 1e-4)
    assert_close(
        sim.time / time, 7.3 - math.sqrt(1e-8 - miss**2) if miss < 1e-4 else 50, rtol=1e-11
    )


@pytest.mark.parametrize("rate", [0.3, 7, 50, 333])
def test_each_crest_of_a_wave_that_the_steps_know_nothing_of(rate):
    sim = jostle.NBody([[0, 0]], [[1, 0]])
    for crest in range(4):
        assert sim.advance(1000, event=f"sin({rate}*t) > 0.9999")
        assert_close(rate * sim.time, math.asin(0.9999) + 2 * math.pi * crest, rtol=1e-11)


def test_the_apoapsis_just_clears_a_distance():
    sim = jostle.NBody([[0, 0]])
    sim.add_orbit(0, 1, 0.5)
    assert sim.advance(100, event="distance(0, 1) - 1.4999999")
    anomaly = math.acos(-0.4999999 / 0.5)
    assert_close(sim.time, anomaly - 0.5 * math.sin(anomaly), rtol=1e-9)


def test_noise_and_unknown_values_end_in_good_time():
    sim, looks = jostle.preset("nbody/figure-eight"), []
    assert not sim.advance(5, event=lambda s: looks.append(1) or 1e-9 + hash(s.time) % 1000)
    assert len(looks) < 20 * sim.steps
    assert sim.advance(5, event=lambda s: s.time - 7 if s.time > 6 else math.nan)
    assert sim.time == 7


@pytest.mark.parametrize(
    ("name", "setup", "event"),
    [
        ("nbody/pythagorean", {}, 'distance("4", "5") < 0.1'),
        ("nbody/star-cluster", {"count": 200}, "t > 0.02"),
        ("gas/maxwell", {"count": 200}, "collisions > 500"),
        ("drum/struck", {"n": 16}, "potential > kinetic"),
        ("heat/heater", {}, "temperature(0.4) > 0.5"),
        ("asteroids/field", {}, "replaced > 20"),
    ],
)
def test_an_event_leaves_the_run_as_it_would_have_been(name, setup, event):
    watched, plain = jostle.preset(name, **setup), jostle.preset(name, **setup)
    assert watched.advance(1000, event=event)
    plain.advance_to(watched.time)
    assert_identical(watched, plain)
    earlier = jostle.preset(name, **setup)
    assert not earlier.advance(watched.time * (1 - 1e-9), event=event)


def test_heat_and_a_drum_reach_their_events_when_theory_says():
    rod = jostle.Heat("sin(pi*x)", left=0, right=0, cells=1001)
    assert rod.advance(1e6, event="temperature(0.5) - 0.5")
    assert_close(rod.time, math.log(2) / math.pi**2, rtol=1e-5)
    drum = jostle.Drum(9, velocity="sin(pi*x)*sin(pi*y)")
    rate = drum.frequency(1, 1)
    assert drum.advance(1e4, event=f"displacement(0.5, 0.5) < {-0.99999 / rate}")
    assert_close(rate * drum.time, math.pi + math.asin(0.99999), rtol=1e-10)


@pytest.mark.parametrize(
    ("event", "words"),
    [
        ('x("bal")', "character 1 .* Did you mean 'ball'"),
        ("1 + enrgy", "character 5 .* Did you mean 'energy'"),
        ("x(ball)", "names in quotes"),
        ("angle(0)", r"angle\(first, at, second\)"),
        (lambda sim: sim.position, "one number"),
        (3, "a formula, or a function"),
    ],
)
def test_a_bad_event_is_refused_at_once(event, words):
    with pytest.raises(jostle.InputError, match=words):
        thrown().advance(1, event=event)


def test_a_record_has_measurements_of_ones_own_and_ends_at_its_event():
    measure = {"height": "y", "way": lambda sim: "up" if sim.velocity[0, 1] > 0 else "down"}
    record = thrown().record(9, 0.3, "position", measure=measure, event="y < 0")
    assert_close(record.time, [*np.arange(7) * 0.3, 2], rtol=1e-12)
    assert_close(record.height, 10 * record.time - 5 * record.time**2, atol=1e-12)
    assert record.way.values.tolist() == ["up"] * 4 + ["down"] * 4
    with pytest.raises(jostle.InputError, match="can't be called 'energy'"):
        thrown().record(1, 1, measure={"energy": "y"})


def test_a_sweep_stops_each_run_at_its_event():
    measure = {"reach": "x", "outcome": lambda sim: "down" if sim.time < 5 else "aloft"}
    data = jostle.sweep(
        thrown, {"speed": [5, 10, 50]}, 5, event="y < 0", measure=measure, workers=1
    )
    assert_close(data.reach, [3, 6, 15], rtol=1e-12)
    assert_close(data.time, [1, 2, 5], rtol=1e-12)
    assert data.happened.values.tolist() == [1, 1, 0]
    assert data.outcome.values.tolist() == ["down", "down", "aloft"]
    with pytest.raises(jostle.InputError, match="Did you mean 'speed'"):
        jostle.sweep(thrown, {"speed": [5]}, 5, measure={"v": "sped"})


SCENE = """
simulation = "nbody"
event = "y < 0"

[measure]
height = "y"

[parameters]
position = [[0, 0]]
velocity = [[3, 10]]

[parameters.forces.weight]
potential = "m*g0*y"
g0 = 10
"""


def test_a_scene_and_the_command_line(tmp_path):
    (scene := tmp_path / "throw.toml").write_text(SCENE)
    given = "--until 9 --every 0.3 --track range=x --measurements m.csv -o a.xyz -o end.npz"
    done = command("run", scene, *given.split(), cwd=tmp_path)
    assert "The event happened at time 2" in done.stdout.replace("1.99999999999999", "2"), (
        done.stderr
    )
    table = pd.read_csv(tmp_path / "m.csv")
    assert_close(table["range"], [*np.arange(7) * 0.9, 6], rtol=1e-12)
    assert_close(table["height"].iloc[-1], 0, atol=1e-12)
    assert (tmp_path / "a.xyz").read_text().count("Properties") == 8
    assert jostle.load(tmp_path / "end.npz").view.measure == {"height": "y", "range": "x"}
    given = "--vary g0=5,20 --until 9 --event vy --track top=y --workers 1 -o s.csv"
    assert command("sweep", scene, *given.split(), cwd=tmp_path).returncode == 0
    assert_close(
        pd.read_csv(tmp_path / "s.csv")[["time", "top"]], [[2, 10], [0.5, 2.5]], rtol=1e-12
    )
    assert "reached time 9" in command("run", scene, "--until", 9, "--event", "none").stdout


@pytest.mark.parametrize(
    ("event", "time"),
    [
        ("exp(-((x(0) - 1.5)/0.01)^2) > 0.5", 1.5 - 0.01 * np.sqrt(np.log(2))),
        ("1/(1 + ((x(0) - 7.3)/1e-5)^2) - 0.5", 7.3 - 1e-5),
        ("exp(-(distance(0, 1)/1e-3)^2) > 0.5", 4.1 - 1e-3 * np.sqrt(np.log(2))),
        ("(x(0) > 2.5)*(x(0) < 2.5001) > 0.5", 2.5),
        ("ceil(1000*t) == 5432", 5.431),
        ("sin(1000*t)*(t > 3) > 0.5", (478 * 2 + 1 / 6) * np.pi / 1000),
    ],
)
def test_a_narrow_feature_of_the_formula_is_found(event, time):
    sim = jostle.NBody([[0, 0], [4.1, 0]], [[1, 0], [0, 0]], G=0)
    assert sim.advance(20, event=event)
    assert_close(sim.time, time, rtol=1e-9)
