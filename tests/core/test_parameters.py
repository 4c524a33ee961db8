import re

import numpy as np
import pytest

import jostle
from jostle import InputError, sims
from jostle.core.parameters import Parameters, Slider, Vector, parameter
from jostle.core.units import UNITS
from jostle.view.controls import describe


class Pendulum(Parameters):
    length: float = parameter(
        1.0, "Length", "Help.", unit="{length}", slider=Slider(0.1, 10, "log"), gt=0
    )
    dt: float | None = parameter(None, "Step", "Help.", slider=Slider(1e-3, 1, "log"), gt=0)
    gravity: Vector = parameter((0.0, -1.0, 0.0), "Gravity", "Help.")
    count: int = parameter(1, "Count", "Help.", group=None)


def test_text_and_numpy_values_are_read_as_their_types():
    typed = Pendulum.of({"length": "2e1", "dt": "auto", "gravity": "(0, -9.8)", "count": "3"})
    arrays = Pendulum.of(
        {"length": np.float32(20), "gravity": np.array([0, -9.8]), "count": np.int8(3)}
    )
    assert (
        dict(typed)
        == dict(arrays)
        == {"length": 20, "dt": None, "gravity": (0, -9.8, 0), "count": 3}
    )


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"lenght": 1}, "Did you mean 'length'"),
        ({"DT": 1}, "Did you mean 'dt'"),
        ({"zzz": 1}, "Known: length, dt"),
        ({"length": -1}, "length can't be -1: it must be above 0"),
        ({"length": float("inf")}, "finite"),
        ({"gravity": 3}, "two or three numbers"),
        ({"count": 1.5}, "whole number"),
    ],
)
def test_a_mistake_says_what_would_do(values, message):
    with pytest.raises(InputError, match=message):
        Pendulum.of(values)


def test_controls_follow_the_declaration():
    length, dt, gravity = describe(Pendulum(), UNITS["si"])
    assert (length.unit, length.slider, length.allows_zero) == ("m", Slider(0.1, 10, "log"), False)
    assert (dt.blank, gravity.kind) == ("auto", "vector")


def test_a_slider_moves_to_a_value_far_outside_it():
    slider = describe(Pendulum.of({"length": 1e11}), UNITS["si"])[0].slider
    assert (slider.low, slider.high) == pytest.approx((1e10, 1e12))


@pytest.mark.parametrize(
    ("name", "typed", "meant"),
    [
        ("G", "1,5", 1.5),
        ("G", " −0,125 ", -0.125),
        ("G", "6,67e-11", 6.67e-11),
        ("G", "1 500,5", 1500.5),
        ("G", "1,234,567.5", 1234567.5),
        ("seed", "20,000", 20_000),
        ("seed", "2e4", 20_000),
        ("g", ["0,5", "−9,81", 0], (0.5, -9.81, 0)),
        ("g", "1,5", (1, 5, 0)),
    ],
)
def test_a_number_is_read_as_people_type_it(name, typed, meant):
    assert getattr(jostle.NBody([[0, 0]], **{name: typed}).parameters, name) == meant


def test_a_comma_that_could_mean_either_is_refused():
    with pytest.raises(jostle.InputError, match=r"either 1\.125 or 1125"):
        jostle.NBody([[0, 0]], G="1,125")


@pytest.mark.parametrize("wrong", ["lots", -1e300, 1e300, 0.5, [1] * 5, {"a": 1}, float("inf")])
def test_no_message_is_pydantics_own(wrong):
    models = [each.setup for each in sims.catalogue().values()]
    for plugin in sims.plugins().values():
        models += [plugin.simulation.parameters_model, plugin.presenter.display_model]
    refusals = []
    for model in models:
        for name in model.model_fields:
            try:
                model.of({name: wrong})
            except jostle.InputError as error:
                refusals.append(str(error))
    assert len(refusals) > 30
    assert [text for text in refusals if re.search("should|valid|pattern|a form", text)] == []
