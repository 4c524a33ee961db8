import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from support import assert_close

import jostle
from jostle import Asteroids, InputError
from jostle.testing import assert_identical
from jostle.view.presenter import presenter_of


def test_the_projection():
    field = Asteroids(2, rock_size=0.03)
    field.position = [[0.1, -0.2, 0.5], [0.3, 0.4, 0]]
    assert_close(field.project(), [[0.7, 0.1, 0.03 * (2 - 2 / 3)], [0.8, 0.9, 0]], rtol=1e-12)
    field.set(fog=False)
    assert_close(field.project()[:, 2], [0.06, 0.03], rtol=1e-12)


@given(
    st.booleans(),
    st.sampled_from([0, 0.05, 1]),
    st.sampled_from([0, 0.2, 3]),
    st.sampled_from([1, 2]),
)
def test_the_count_stays_and_every_rock_is_in_view(fog, drift, speed, depth):
    field = Asteroids(200, fog=fog, drift=drift, speed=speed, depth=depth, rock_size=0.05)
    field.steer(1, -0.5)
    for _ in range(5):
        field.advance(1.7)
        screen, z = field.project(), field.position[:, 2]
        assert len(z) == 200 * depth**3
        assert 1 - depth <= z.min() <= z.max() < 1
        assert (abs(screen[:, :2] - 0.5).max(axis=1) <= 0.5 + screen[:, 2] / 2 + 1e-9).all()


@pytest.mark.parametrize("fog", [True, False])
def test_a_rock_is_replaced_at_the_far_end_at_the_moment_that_it_leaves(fog):
    field = Asteroids(1, drift=0, speed=0.5, rock_size=0.1, fog=fog)
    field.position = [[0.3, 0, 0]]
    # Its edge leaves where 0.3 = (1 − z) / 2 + its visible radius.
    z = max(np.roots([0.5, 0.2, -0.2])) if fog else 0.5
    field.advance(z / 0.5 - 1e-9)
    assert field.measure()["replaced"] == 0
    field.advance(0.01)
    assert field.position[0, 2] == pytest.approx(0.005, abs=1e-8)


def test_the_field_does_not_depend_on_the_step():
    fine, coarse = Asteroids(dt=1 / 64), Asteroids(dt=8)
    for _ in range(1024):
        fine.step()
    coarse.step(2)
    np.testing.assert_array_equal(fine.position, coarse.position)
    assert fine.measure() == coarse.measure()
    assert not np.array_equal(fine.position, Asteroids(seed=1).position)


def test_the_density_is_even_at_the_start_and_stays_so():
    field = Asteroids(5000, drift=0, rock_size=0)
    for wait in (0, 40):
        field.advance(wait)
        for share in ((1 - field.position[:, 2]) ** 3, *field.project()[:, :2].T):
            assert stats.kstest(share, "uniform").pvalue > 1e-3


def test_a_rock_dead_ahead_hits_unless_the_ship_steers():
    field = Asteroids(1, drift=0, speed=1, rock_size=0.1)
    field.position = [[0.03, 0, 0.5]]
    dodging = field.copy()
    dodging.steer(-1, 0)
    for ship in (field, dodging):
        ship.advance(0.6)
    assert (field.measure()["hits"], dodging.measure()["hits"]) == (1, 0)


def test_hits_come_at_the_rate_of_the_swept_area():
    field = Asteroids(1000, drift=0, speed=1, rock_size=0.1)
    field.advance(100)
    now = field.measure()
    assert now["hits"] == pytest.approx(now["replaced"] * np.pi * 0.05**2, rel=0.06)


@pytest.mark.parametrize("depth", [2, 5, 10])
def test_olbers_sky_fills_as_one_less_the_exponential_of_the_optical_depth(depth):
    field = jostle.preset("asteroids/olbers", depth=depth, speed=1)
    assert field.measure()["rocks"] == 100 * depth**3
    covered = field.record(6, 0.2).covered.mean()
    assert covered == pytest.approx(1 - np.exp(-300 * np.pi * 0.015**2 * depth), abs=0.035)
    assert covered == pytest.approx(
        presenter_of(field).probes(field, {})["covered_theory"], abs=0.025
    )


def test_a_change_of_count_keeps_the_rocks_that_are_there():
    field = Asteroids(100)
    field.advance(3)
    before = field.position
    field.set(n=150)
    np.testing.assert_array_equal(field.position[:100], before)


def test_bad_input_changes_nothing():
    field = Asteroids(10)
    before = field.copy()
    for mistake, message in (
        (lambda: field.set(n=-1), "n can't be"),
        (lambda: field.set(n=10**6, depth=1000), "GB of memory"),
        (lambda: setattr(field, "position", (0, 0, 1)), "below 1"),
    ):
        with pytest.raises(InputError, match=message):
            mistake()
    assert_identical(field, before)


@pytest.mark.parametrize(
    ("speed", "drift", "steer"), [(0.2, 0.099, 0), (0.2, 0.11, 0), (0.05, 0.5, 0.2), (0, 0, 0.3)]
)
def test_with_rocks_from_the_sides_the_field_stays_even_at_any_drift(speed, drift, steer):
    field = Asteroids(5000, speed=speed, drift=drift, steer_x=steer, rock_size=0, sides=True)
    field.advance(40)
    assert field.measure()["replaced"] > 20_000
    drifts = (
        (field.velocity[:, :2].T + np.array([[steer], [0]])) / (2 * drift) + 0.5 if drift else []
    )
    for share in ((1 - field.position[:, 2]) ** 3, *field.project()[:, :2].T, *drifts):
        assert stats.kstest(share, "uniform").pvalue > 1e-3


def test_without_them_the_theory_is_withdrawn_until_the_field_has_filled_again():
    field = Asteroids(speed=0.2, drift=0.11)
    field.advance(1)
    field.set(drift=0.09)
    for wait, thin in ((4.9, True), (0.2, False)):
        field.advance(wait)
        assert any(presenter_of(field).withdrawn(field).values()) == thin
