import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import closest_approach

import jostle
from jostle import Gas, InputError
from jostle.testing import assert_identical


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"position": [[2, 2], [2.5, 2]]}, "Particles 0 and 1 overlap"),
        ({"position": [[0.1, 2], [9.9, 2]], "boundary": "periodic"}, "overlap"),
        ({"position": [[2, 2], [9.9, 2]]}, "Particle 1 is in or beyond a wall"),
        ({"velocity": np.nan}, "finite"),
        ({"radius": 0}, r"radius\[0\] is 0; it must be above 0"),
        ({"mass": [1, -1]}, r"mass\[1\]"),
        ({"box": (10, 10, 10)}, "box has shape"),
        ({"color": (2, 0, 0)}, "from 0 to 1"),
        ({"species": [0, 0.5]}, "whole numbers"),
        ({"radius": 1.4, "box": (5, 10), "boundary": "periodic"}, "periodic side"),
        ({"boundary": "periodic", "divider": True}, "needs walls"),
        ({"wall_speed": 1}, "channel"),
        ({"polarity": 2}, "must be 1 or less"),
        ({"species": ["a", "b"], "polarity": {"c": 1}}, "Unknown species 'c'"),
        ({"temperature": -1}, "must be 0 or more"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        Gas(
            **{"position": [[2, 2], [7, 7]], "velocity": 0, "radius": 0.5, "box": (10, 10)}
            | arguments
        )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((1000, 0.95), "below 0.9069"),
        ((1000, 0), "above 0"),
        ((50, 0.9), "No lattice"),
        ((0, 0.3), "whole number from 1"),
        ((10**12, 0.3), "GB of memory"),
    ],
)
def test_an_impossible_fill_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        Gas.fill(*arguments)


@given(
    st.integers(40, 3000),
    st.floats(0.001, 0.78),
    st.sampled_from([2, 3]),
    st.sampled_from(["walls", "periodic"]),
)
def test_fill_gives_the_packing_and_the_temperature_without_overlaps(count, share, dim, boundary):
    packing = share * (0.9069 if dim == 2 else 0.55)
    gas = Gas.fill(count, packing, dim=dim, temperature=2, boundary=boundary)
    now = gas.measure()
    assert (now["particles"], now["packing"], now["temperature"]) == pytest.approx(
        (count, packing, 2)
    )
    assert closest_approach(gas) > 1 - 1e-7


@pytest.mark.parametrize(("dim", "count", "packing"), [(2, 1000, 0.85), (3, 4000, 0.7)])
def test_a_dense_crystal_can_be_filled(dim, count, packing):
    assert closest_approach(Gas.fill(count, packing, dim=dim, boundary="periodic")) > 1


def test_a_refused_edit_changes_nothing():
    gas = Gas.fill(200, 0.4)
    before = gas.copy()
    for mistake, message in (
        (lambda: gas.set(temperature=3, piston=0.3), "would jam"),
        (lambda: setattr(gas, "radius", 1), "wall|overlap"),
        (lambda: gas.drop((5, 5), radius=100), "doesn't fit"),
    ):
        with pytest.raises(InputError, match=message):
            mistake()
    assert_identical(gas, before)


@pytest.mark.parametrize("dim", [2, 3])
@pytest.mark.parametrize("walls", [{}, {"boundary": "periodic"}, {"divider": True}])
@pytest.mark.parametrize("radius", [0.25, 0.5, 3])
def test_dye_enters_at_the_temperature_and_overlaps_nothing(dim, walls, radius):
    gas = Gas.fill(3000, 0.3, dim=dim, temperature=2.5, mass=1, **walls)
    gas.advance(1)
    left = gas.measure()["left"]
    gas.drop(0.02 * gas.box, "#ff0000", extent=3.5, radius=radius, polarity=0.5)
    dye = gas.species == 1
    assert (gas.species_names, gas.parameters.polarity, (~dye).sum()) == (
        ("0", "dye"),
        (0, 0.5),
        3000,
    )
    assert (gas.radius[dye] == radius).all()
    assert (gas.color[dye] == [1, 0, 0]).all()
    assert (gas.mass * (gas.velocity**2).sum(axis=1))[dye].mean() / dim == pytest.approx(2.5)
    assert closest_approach(gas) > 1 - 1e-7
    if "divider" in walls:
        assert gas.measure()["left_0"] == left
    start = gas.conserved()
    gas.advance(1)
    assert gas.conserved().drift_from(start) < 1e-12


def test_stirring_is_counted_as_work():
    gas = Gas.fill(2000, 0.3, boundary="periodic")
    before = gas.measure()["energy"]
    gas.stir(gas.box / 2, (3, 0))
    assert gas.velocity[:, 0].mean() > 0
    assert gas.measure()["work"] == pytest.approx(gas.measure()["energy"] - before)


def test_a_divider_comes_down_between_the_particles():
    gas = Gas.fill(2000, 0.5)
    gas.advance(3)
    gas.set(divider=True)
    assert abs(gas.position[:, 0] - gas.box[0] / 2).min() > 0.5 - 1e-9
    assert closest_approach(gas) > 1 - 1e-7


def test_resetting_the_averages_leaves_the_motion_alone():
    gas = Gas.fill(200, 0.3)
    other = gas.copy()
    gas.advance(3.3)
    gas.reset_averages()
    assert gas.measure()["msd"] == 0
    assert "pressure" not in gas.measure()
    gas.advance_to(50)
    other.advance_to(50)
    np.testing.assert_array_equal(gas.position, other.position)


@pytest.mark.parametrize(("name", "column"), [("events.bonds", 1), ("events.last", 3)])
def test_a_saved_index_out_of_range_is_refused(tmp_path, name, column):
    Gas.fill(50, 0.3, polarity=1).save(tmp_path / "gas.npz")
    with np.load(tmp_path / "gas.npz") as file:
        arrays = dict(file)
    arrays[name][0, column] = 10**6
    np.savez(tmp_path / "gas.npz", **arrays)
    with pytest.raises(InputError, match="doesn't fit the rest"):
        jostle.load(tmp_path / "gas.npz")
