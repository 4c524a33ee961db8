"""The shared methods against SciPy's."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import fft, sparse
from scipy.sparse.linalg import spsolve
from support import assert_close

from jostle.numerics import chebyshev, transforms
from jostle.numerics.dissection import Factors


@pytest.mark.parametrize("count", [1, 2, 3, 8, 97, 200])
@pytest.mark.parametrize(
    ("ours", "theirs", "kind"),
    [
        (transforms.dst1, fft.dst, 1),
        (transforms.dct2, fft.dct, 2),
        (transforms.inverse_dct2, fft.idct, 2),
        (transforms.dst2, fft.dst, 2),
        (transforms.inverse_dst2, fft.idst, 2),
        (transforms.dst4, fft.dst, 4),
    ],
)
def test_a_transform_is_scipys(count, ours, theirs, kind):
    values = np.random.default_rng(0).normal(size=(3, count))
    assert_close(ours(values), theirs(values, kind, norm="ortho"), atol=1e-14)


@pytest.mark.parametrize("ends", [False, True])
def test_chebyshev_interpolates_to_rounding(ends):
    series = chebyshev.coefficients(np.exp(chebyshev.nodes(18, ends)), ends)
    assert np.polynomial.chebyshev.chebval(0.3, series) == pytest.approx(np.exp(0.3), abs=1e-14)


@given(st.integers(1, 40), st.integers(1, 40))
def test_dissection_solves_a_grid_of_any_shape(nx, ny):
    rng = np.random.default_rng(nx * ny)
    across, along, leak, supply = (
        rng.lognormal(size=shape) for shape in ((nx + 1, ny), (nx, ny + 1), (nx, ny), (nx, ny))
    )
    drops = [sparse.eye(n + 1, n) - sparse.eye(n + 1, n, k=-1) for n in (nx, ny)]
    x, y = sparse.kron(drops[0], sparse.eye(ny)), sparse.kron(sparse.eye(nx), drops[1])
    matrix = x.T @ sparse.diags(across.ravel()) @ x + y.T @ sparse.diags(along.ravel()) @ y
    expected = spsolve((matrix + sparse.diags(leak.ravel())).tocsc(), supply.ravel())
    assert_close(Factors(across, along, leak).solve(supply).ravel(), expected, rtol=1e-11)


def test_dissection_is_exact_where_the_matrix_is_all_but_singular():
    across, along = np.zeros((31, 20)), np.zeros((30, 21))
    across[1:-1], along[:, 1:-1] = 10.0 ** np.random.default_rng(0).integers(-9, 9, (29, 20)), 1
    leak = np.full((30, 20), 1e-40)
    assert_close(Factors(across, along, leak).solve(3 * leak), 3, rtol=1e-13)
