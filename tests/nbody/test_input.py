import numpy as np
import pytest

import jostle
from jostle import InputError, NBody
from jostle.testing import assert_identical

PAIR = [[0, 0], [1, 0]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"position": [[0, 0], [1, np.nan]]}, r"position\[1, 1\] is nan"),
        ({"position": [1, 2, 3]}, r"must be \(N, 2\) or \(N, 3\)"),
        ({"position": [[0, 0], [1]]}, "rows of equal length"),
        ({"position": [["a", "b"]]}, "real numbers"),
        ({"position": [[1j, 0]]}, "real numbers"),
        ({"position": [[1e200, 0]]}, "below 1e"),
        ({"position": np.broadcast_to(0.0, (10**12, 3))}, "GB of memory"),
        ({"position": [[1, 1], [0, 0], [1, 1]]}, "Bodies 0 and 2 are at the same point"),
        ({"velocity": np.zeros((2, 3))}, r"velocity has shape \(2, 3\)"),
        ({"mass": [1, -1]}, r"mass\[1\] is -1; it must be 0 or more"),
        ({"mass": None}, "mass"),
        ({"radius": -1}, "radius"),
        ({"fixed": 2}, "True or False"),
        ({"mass": [1, 0], "charge": 1}, "Body 1 has a charge but no mass"),
        ({"color": "blue-ish"}, "color"),
        ({"softning": 1}, "Did you mean 'softening'"),
        ({"restitution": 2}, "must be 1 or less"),
        ({"dt": 0}, "must be above 0"),
        ({"g": (0, 0, -1)}, "2D"),
        ({"radius": 3, "boundary": "box", "boundary_size": 2}, "doesn't fit"),
        ({"nuclear_law": "sin"}, "sine, hooke"),
        ({"nuclear_law": lambda s: 1 / (s - 0.5)}, "at s = 0.5 it raised ZeroDivisionError"),
        ({"nuclear_law": [[0.2, 1], [1, 0]]}, "from 0 to 1"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        NBody(**{"position": PAIR, **arguments})


def test_a_preset_too_large_for_memory_is_refused():
    with pytest.raises(InputError, match="GB of memory"):
        jostle.preset("nbody/galaxies", count=10**12)


def test_a_refused_edit_changes_nothing():
    sim = NBody(np.zeros((2, 2)), [[1, 0], [0, 1]], softening=0.1)
    before = sim.copy()
    for mistake in (
        lambda: sim.set(G=2, softening=0),
        lambda: setattr(sim, "position", np.ones((3, 2))),
        lambda: setattr(sim, "mass", -1),
        lambda: sim.add([1, 1], mas=2),
        lambda: sim.add([1, 1, 1]),
    ):
        with pytest.raises(InputError):
            mistake()
    assert_identical(sim, before)


def test_assigning_a_parameter_as_an_attribute_is_an_error():
    with pytest.raises(AttributeError):
        NBody(PAIR).G = 2


def test_the_callers_arrays_are_copied_and_assignment_takes_effect():
    x = np.array(PAIR, dtype=float)
    sim = NBody(x)
    x[1] = 5
    sim.step()
    sim.position, sim.mass = PAIR, [3, 2]
    assert sim.accelerations().tolist() == [[2, 0], [-3, 0]]
    assert (sim.inertia.tolist(), sim.measure()["potential"]) == ([3, 2], -6)


def test_a_function_is_tabulated_so_that_it_can_be_saved(tmp_path):
    sim = NBody([[0, 0], [0.5, 0]], nuclear_charge=1, G=0, nuclear_law=lambda s: 3 * s)
    sim.save(tmp_path / "state.npz")
    assert jostle.load(tmp_path / "state.npz").accelerations()[0, 0] == pytest.approx(1.5)
