"""The compiled building blocks, against NumPy's."""

import numpy as np
import pytest
from numba import njit

from bayescompare.solvers.compiled.primitives import cholesky, exp, log1p


@njit
def series(values):
    return np.array([exp(-40 * x) for x in values]), np.array([log1p(x) for x in values])


def test_the_series_are_as_accurate_as_their_arguments():
    values = np.append(np.linspace(0, 1, 2001), np.geomspace(1e-100, 1e-3, 50))
    exponentials, logarithms = series(values)
    np.testing.assert_allclose(exponentials, np.exp(-40 * values), rtol=2e-14)
    np.testing.assert_allclose(logarithms, np.log1p(values), rtol=1e-15)


@pytest.mark.parametrize("shift, exists", [(0.0, True), (-100.0, False)])
def test_cholesky_factors_a_corner_of_its_room(shift, exists):
    rows = np.random.default_rng(0).normal(size=(20, 7))
    room = rows.T @ rows + shift * np.eye(7)
    corner = room[:4, :4].copy()
    assert njit(lambda matrix, size: cholesky(matrix, size))(room, 4) == exists
    lower = np.tril(room[:4, :4])
    assert np.allclose(lower @ lower.T, corner) == exists
