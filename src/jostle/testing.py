"""What must hold for every preset, as tests for pytest. A plug-in's own test file says:

class TestSpring(jostle.testing.CommonTests):
    kinds = ("spring",)
"""

# mypy: ignore-errors

import itertools
import json
import multiprocessing
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

import jostle
from jostle import sims
from jostle.core.simulation import AnySimulation
from jostle.session import reports
from jostle.session.encoding import FrameEncoder
from jostle.session.playback import Playback
from jostle.view.presenter import framing

PLAYED = 0.4  # seconds of playback


def assert_identical(one: AnySimulation, other: AnySimulation, about: str = "") -> None:
    """The same parameters, and the same state to the last bit."""
    first, second = one.pack(), other.pack()
    assert first.keys() == second.keys(), about
    for name in first:
        said = f"{about} {name}".strip()
        np.testing.assert_array_equal(first[name], second[name], err_msg=said, strict=True)
    assert one.parameters == other.parameters, about


def _method(sim: AnySimulation) -> tuple[object, ...]:
    """What tells apart the code that takes its steps."""
    chosen = sim.integrator, sim.engine, dict(sim.parameters).get("method")
    held = sorted((key, np.ndim(array)) for key, array in sim.pack().items())
    return *chosen, getattr(sim, "dim", None), *held


def _size(sim: AnySimulation) -> int:
    return sum(getattr(sim, array).size for array in sim.arrays)


def _played(start: AnySimulation) -> AnySimulation:
    sim = start.copy()
    sim.advance(PLAYED * framing(start).speed)
    return sim


class CommonTests:
    kinds: tuple[str, ...]
    drifts: dict[str, float] = {}  # by preset, where the method conserves less well than rounding
    apart: tuple[str, ...] = ()  # presets that are stepped by code of their own, and don't say so

    def pytest_generate_tests(self, metafunc):
        if "name" in metafunc.fixturenames:
            names = [preset.name for kind in self.kinds for preset in sims.plugin(kind).presets]
            metafunc.parametrize("name", names, scope="class")
        if "kind" in metafunc.fixturenames:
            metafunc.parametrize("kind", self.kinds, scope="class")

    @pytest.fixture(scope="class")
    @classmethod
    def built(cls, name):
        return jostle.preset(name)

    @pytest.fixture
    def sim(self, built):
        return built.copy()

    @pytest.fixture(scope="class")
    @classmethod
    def end(cls, built):
        return PLAYED * framing(built).speed

    @pytest.fixture(scope="class")
    @classmethod
    def unbroken(cls, built):
        return _played(built)

    @pytest.fixture(scope="class")
    @classmethod
    def methods(cls, kind):
        """For each, the name, start and unbroken run of its largest preset, which has most work
        to share among threads."""
        starts = {preset.name: jostle.preset(preset.name) for preset in sims.plugin(kind).presets}
        rising = sorted(starts, key=lambda name: _size(starts[name]))
        largest = {name if name in cls.apart else _method(starts[name]): name for name in rising}
        return [(name, starts[name], _played(starts[name])) for name in largest.values()]

    def test_the_same_seed_gives_the_same_start(self, name):
        assert_identical(jostle.preset(name, seed=3), jostle.preset(name, seed=3))

    def test_advance_shows_exactly_the_time_asked_for(self, unbroken, end):
        assert unbroken.time == end

    def test_a_resumed_run_equals_an_unbroken_one(self, sim, unbroken, end, tmp_path):
        for share in (0, 0.31, 0.62):
            sim.advance_to(share * end)
            sim.save(tmp_path / "state.npz")
            sim = jostle.load(tmp_path / "state.npz")
        sim.advance_to(end)
        assert_identical(sim, unbroken)
        assert (sim.origin, sim.view) == (unbroken.origin, unbroken.view)

    def test_output_times_measuring_and_drawing_change_nothing(self, sim, unbroken, end):
        playback = Playback(sim, clock=itertools.count().__next__)
        for moment in np.sort(np.random.default_rng(0).uniform(0, end, 5)):
            playback.advance_to(moment, seconds=0)
            reports.reading(playback)
            playback.scene()
        playback.sim.advance_to(end)
        assert_identical(playback.sim, unbroken)

    @pytest.mark.parametrize("threads", [1, 5])
    def test_the_thread_count_changes_nothing(self, methods, threads):
        jostle.set_threads(threads)
        try:
            for name, start, unbroken in methods:
                assert_identical(_played(start), unbroken, name)
        finally:
            jostle.set_threads(None)

    def test_runs_side_by_side_equal_one_alone(self, methods):
        for name, start, unbroken in methods:
            runs = [start.copy() for _ in range(3)]
            with ThreadPoolExecutor(3) as threads:
                list(threads.map(lambda run, end: run.advance(end), runs, [unbroken.time] * 3))
            for run in runs:
                assert_identical(run, unbroken, name)

    @pytest.mark.skipif(not hasattr(os, "fork"), reason="This system has no fork.")
    @pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
    def test_a_forked_child_goes_on_as_its_parent_would(self, methods, tmp_path):
        def finish(sim, end):
            sim.advance_to(end)
            sim.save(tmp_path / "child.npz")

        fork = multiprocessing.get_context("fork")
        for name, start, unbroken in methods:
            (sim := start.copy()).advance(unbroken.time / 2)
            child = fork.Process(target=finish, args=(sim, unbroken.time), daemon=True)
            child.start()
            child.join(120)
            assert child.exitcode == 0, name
            assert_identical(jostle.load(tmp_path / "child.npz"), unbroken, name)

    def test_steps_add_up(self, sim):
        one_by_one = sim.copy()
        sim.step(3)
        for _ in range(3):
            one_by_one.step()
        assert sim.time > 0
        assert_identical(sim, one_by_one)

    def test_measurements_are_declared_finite_floats(self, unbroken):
        values = unbroken.measure()
        assert values.keys() <= unbroken.measurements.keys()
        assert all(type(value) is float and np.isfinite(value) for value in values.values())

    def test_what_is_conserved_stays_so(self, name, built, unbroken):
        if built.conserved() is not None:
            assert unbroken.conserved().drift_from(built.conserved()) < self.drifts.get(name, 1e-12)

    def test_state_arrays_are_read_only(self, sim):
        for array in sim.arrays:
            with pytest.raises(ValueError, match="read-only"):
                getattr(sim, array)[...] = 0

    def test_bad_input_leaves_it_as_it_was(self, sim, built):
        known = next(iter(type(sim.parameters).model_fields))
        for mistake in (
            lambda: sim.set(no_such_thing=1),
            lambda: sim.set(**{known: float("nan")}),
            lambda: sim.advance(-1),
            lambda: sim.advance(float("nan")),
            lambda: sim.step(1.5),
            lambda: sim.record(1, every=1e-300),
        ):
            with pytest.raises(jostle.InputError):
                mistake()
        assert_identical(sim, built)

    def test_setting_what_is_already_set_is_no_edit(self, sim, unbroken, end):
        sim.advance(end / 3)
        sim.set(
            **{key: value for key, value in sim.parameters if key not in sim.reapplied_parameters}
        )
        sim.advance_to(end)
        assert_identical(sim, unbroken)

    def test_record_samples_the_same_run(self, sim, unbroken, end):
        data = sim.record(end, every=end / 2.5, arrays=list(sim.arrays))
        assert np.allclose(data.time / end, [0, 0.4, 0.8, 1], rtol=1e-12, atol=0)
        assert {name: data[name].item(-1) for name in unbroken.measure()} == unbroken.measure()
        for array in sim.arrays:
            last = data[array].values[-1]
            np.testing.assert_array_equal(last[~np.isnan(last)], getattr(unbroken, array).ravel())

    def test_the_saved_state_is_plain_numpy(self, unbroken, tmp_path):
        unbroken.save(tmp_path / "state.npz")
        with np.load(tmp_path / "state.npz", allow_pickle=False) as saved:
            header = json.loads(str(dict(saved)["jostle"]))
        assert (header["format"], header["time"]) == (1, unbroken.time)

    def test_the_lab_has_all_that_it_needs(self, name, unbroken):
        playback = Playback(unbroken)
        controls = [control.name for control in playback.controls()]
        assert len(set(controls)) == len(controls)
        assert all(control.label and control.help for control in playback.controls())
        assert min(3, len(controls)) <= len(playback.view.featured) <= 6
        assert set(playback.view.featured) <= set(controls)

        reading = reports.reading(playback)
        traces = [trace for chart in reports.charts(playback) for trace in chart.traces]
        assert {trace.key for trace in traces} <= reading.values.keys()
        curves = [curve for plot in reading.plots for curve in plot.curves]
        assert any(t.theory for t in traces) or any(curve.style == "theory" for curve in curves)
        notes = sims.catalogue()[name].notes
        assert all([notes.title, notes.summary, notes.explanation, notes.equations, notes.tries])

    def test_every_way_of_viewing_it_draws(self, unbroken):
        playback = Playback(unbroken)
        for control in playback.presenter.display_controls(playback):
            for value in [choice.value for choice in control.choices] or [False, True]:
                if control.kind in ("choice", "toggle"):
                    playback.set(control.name, value)
                    scene = playback.scene()
                    placed = [
                        layer.position for layer in scene.layers if hasattr(layer, "position")
                    ]
                    assert all(np.isfinite(position).all() for position in placed)
                    assert FrameEncoder(playback.view).picture(scene).layers

    def test_all_that_it_holds_is_in_its_state(self, sim):
        assert not hasattr(sim, "__dict__"), "Give each class `__slots__ = ()`."

    def test_it_makes_a_picture(self, unbroken, tmp_path):
        unbroken.save(tmp_path / "picture.png", size=(160, 90), captions=False)
        assert np.asarray(Image.open(tmp_path / "picture.png")).std(axis=(0, 1)).any()
