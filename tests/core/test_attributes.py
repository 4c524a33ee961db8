import numpy as np
import pytest

import jostle


def test_arithmetic_in_place_edits_the_state_and_leaves_copies_alone():
    sim = jostle.NBody([[0, 0], [1, 0]], [[0, 0], [0, 1]])
    twin, earlier = sim.copy(), sim.velocity
    sim.velocity += [1, 2]
    sim.mass *= 3
    sim.fixed |= [True, False]
    assert (sim.velocity.tolist(), sim.mass.tolist()) == ([[0, 0], [1, 3]], [3, 3])
    assert twin.velocity.tolist() == earlier.tolist() == [[0, 0], [0, 1]]
    earlier -= 1
    assert (earlier[0, 0], twin.velocity[0, 0]) == (-1, 0)

    rod = jostle.Heat(1.0)
    rod.temperature /= 4
    assert rod.measure()["heat"] == pytest.approx(0.25)


def test_a_part_cannot_be_changed_and_the_error_shows_what_can():
    sim = jostle.NBody([[0, 0], [1, 0]])
    with pytest.raises(jostle.InputError, match=r"read-only.*sim\.mass = a"):
        sim.mass[0] = 2
    with pytest.raises(jostle.InputError, match="read-only"):
        sim.velocity[0] += 1
    a = same = sim.mass.copy()
    a[0] += 1
    a *= 2
    sim.mass = same
    assert sim.mass.tolist() == [4, 2]


def test_what_is_worked_out_from_one_is_plain():
    x = jostle.NBody([[0, 0], [1, 0]]).position
    assert (type(x + 1), type(x.sum()), type(x.mean(axis=0))) == (
        np.ndarray,
        np.float64,
        np.ndarray,
    )
    assert repr(x) == repr(np.array(x))
