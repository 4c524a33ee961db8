"""A straight line by least squares, with the standard errors of its slope and its intercept."""

import math
from typing import NamedTuple

import numpy as np

from jostle.core.errors import InputError
from jostle.core.validation import Floats


class Line(NamedTuple):
    slope: float
    intercept: float
    slope_error: float  # NaN where two points with no errors can't tell
    intercept_error: float


def _weighted(x: Floats, y: Floats, weights: Floats, known: bool) -> Line:
    total = weights.sum()
    middle, level = (weights * x).sum() / total, (weights * y).sum() / total
    spread = (weights * (x - middle) ** 2).sum()
    slope = (weights * (x - middle) * (y - level)).sum() / spread
    misses = (weights * (y - level - slope * (x - middle)) ** 2).sum()
    scatter = misses / (len(x) - 2) if len(x) > 2 else math.nan
    # Scatter beyond the error bars widens the errors. Less than they allow is only luck.
    scale = np.fmax(scatter, 1) if known else scatter
    errors = np.sqrt(scale * np.array([1 / spread, 1 / total + middle**2 / spread]))
    return Line(float(slope), float(level - slope * middle), *errors.tolist())


def line(x: Floats, y: Floats, x_error: Floats, y_error: Floats) -> Line:
    """Weighted by the errors if every point has one; those in x count by the slope (Orear 1982)."""
    if len(x) < 2 or np.ptp(x) <= 1e-12 * abs(x).max():
        raise InputError("A fit needs at least two different values along x.")
    width, height = abs(x).max(), abs(y).max() or 1.0  # Their squares might overflow.
    x, x_error, y, y_error = x / width, x_error / width, y / height, y_error / height
    found = _weighted(x, y, np.ones(len(x)), known=False)
    for _ in range(5):
        if (variance := y_error**2 + (found.slope * x_error) ** 2).all():
            found = _weighted(x, y, 1 / variance, known=True)
    return Line(*np.multiply(found, [height / width, height] * 2).tolist())


def power_law(x: Floats, y: Floats, x_error: Floats, y_error: Floats) -> Line:
    """Of y = a xᵇ: the slope is b, and in place of the intercept is a."""
    if not ((x > 0).all() and ((y > 0).all() or (y < 0).all())):
        raise InputError("A power law needs values above 0 along x, and of one sign along y.")
    found = line(np.log(x), np.log(abs(y)), x_error / x, y_error / abs(y))
    with np.errstate(over="ignore", invalid="ignore"):
        factor = np.exp(found.intercept)
        error = float(factor * found.intercept_error)
    return found._replace(intercept=math.copysign(factor, y[0]), intercept_error=error)
