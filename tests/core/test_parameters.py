import numpy as np
import pytest

from jostle import InputError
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
        ({"length": -1}, "length can't be -1: it should be greater than 0"),
        ({"length": float("inf")}, "finite"),
        ({"gravity": 3}, "two or three numbers"),
        ({"count": 1.5}, "integer"),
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
