"""The Runge–Kutta–Nyström table, against the conditions for its orders."""

import numpy as np
from support import assert_close

from jostle.numerics.nystrom import LOWER_WEIGHTS, MATRIX, NODES, WEIGHTS


def test_the_weights_integrate_polynomials_to_their_orders():
    for weights, order in ((WEIGHTS, 12), (LOWER_WEIGHTS, 10)):
        powers = np.arange(order)
        assert_close(weights @ NODES[:, None] ** powers, 1 / (powers + 1), atol=1e-15)
    assert_close(MATRIX.sum(axis=1), NODES**2 / 2, atol=1e-16 * abs(MATRIX).sum())


def test_a_step_of_an_oscillator_is_right_to_order_twelve():
    def error(h):
        k = np.linalg.solve(np.eye(len(NODES)) + h * h * MATRIX, -(1 + 1j * h * NODES))
        return abs(1j + h * WEIGHTS @ k - 1j * np.exp(1j * h))

    assert error(2) / error(1) > 2**12
    assert error(1) < 1e-12
