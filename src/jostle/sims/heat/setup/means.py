"""What a function stands for in each cell: its mean, as finite volumes need (Patankar 1980)."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from jostle.core.validation import Floats, Integers
from jostle.sims.heat.sampling import Sampler
from jostle.sims.heat.setup.quadrature import INSET, PANELS, line_means, square_means

# To search a plate with, by whether the function takes arrays. Each is about a second's work.
_SAMPLES = {True: 4.5e7, False: 3e6}
_LEAST_CONDUCTIVITY = 1e-200  # stands for 0, whose resistance can't be added up


def is_random(f: Sampler, centres: Floats) -> bool:
    """Noise has no mean to find; it is meant to give each cell a value of its own."""
    some = centres.reshape(len(centres), -1)[:, :: centres[0].size // 100 + 1]
    return not np.array_equal(f(*np.tile(some, 100)[:, :100]), f(*np.tile(some, 100)[:, :100]))


def _edges(count: int, width: float, inset: float = 0.0) -> Floats:
    return (np.arange(count)[:, None] + np.array([inset, 1 - inset])) * width


def _by_samples(
    f: Callable[..., Floats], shape: tuple[int, ...], cell: float, quick: bool
) -> Floats:
    if len(shape) == 1:
        return line_means(lambda i, s: f((i + s) * cell), shape[0])

    def on_squares(k: Integers, x: Floats, y: Floats) -> Floats:
        return f((k // shape[1] + x) * cell, (k % shape[1] + y) * cell)

    return square_means(on_squares, shape[0] * shape[1], _SAMPLES[quick]).reshape(shape)


def over_cells(f: Sampler, shape: tuple[int, ...], cell: float, weight: Any = None) -> Floats:
    """With a `Sampler` for a `weight`, the mean is weighted by that."""
    edges = [_edges(count, cell) for count in shape]
    if f.formula:
        centres = (np.indices(shape).reshape(len(shape), -1) + 0.5) * cell
        plain = f.checked(f.formula.means(*edges).ravel(), [*centres]).reshape(shape)
    else:
        plain = _by_samples(f, shape, cell, bool(f.takes_arrays))
    if not (isinstance(weight, Sampler) and np.ptp(plain)):
        return plain
    level = float(plain.min())
    if f.formula and weight.formula:
        product = f.formula.combined(lambda u, c: c * (u - level), weight.formula)
        held = product.means(*edges).reshape(shape)
    else:
        quick = all(each.takes_arrays or each.formula for each in (f, weight))
        held = _by_samples(lambda *x: weight(*x) * (f(*x) - level), shape, cell, quick)
    return level + held / over_cells(weight, shape, cell)


def _on_lines(
    k: Sampler, axis: int, count: int, width: float, across: list[Floats], resistance: bool
) -> Floats:
    """Means along that axis, with a column for each place `across` it, if it is a plate."""
    order, m = slice(None, None, -1 if axis else 1), len(across[0]) if across else 1
    if formula := k.formula:
        if resistance:
            formula = formula.combined(
                lambda f: f.graph.apply("maximum", f, _LEAST_CONDUCTIVITY) ** -1
            )
        spans = [_edges(count, width, INSET), *(each.repeat(2) for each in across)]
        return np.moveaxis(formula.means(*spans[order]), axis, 0)

    def at(line: Integers, s: Floats) -> Floats:
        values = k(*[(line // m + s) * width, *(each[line % m] for each in across)][order])
        return 1 / np.maximum(values, _LEAST_CONDUCTIVITY) if resistance else values

    return line_means(at, count * m, PANELS // (1 + resistance)).reshape(count, m)


def _along(k: Sampler, axis: int, shape: tuple[int, ...], cell: float) -> Floats:
    """(2, along, across): resistances in series, on the line through the centres."""
    nx, ny = (*shape[:: -1 if axis else 1], 1)[:2]
    y = [(np.arange(ny) + 0.5) * cell] * (len(shape) - 1)
    halves = 1 / _on_lines(k, axis, 2 * nx, cell / 2, y, True).reshape(nx, 2, ny).swapaxes(0, 1)
    halves[halves < _LEAST_CONDUCTIVITY**0.75] = 0
    if len(shape) == 1:
        return halves

    # A layer may also run beside that line. It then shows in the mean over the face between two
    # centres, as a value beyond any on the line, and conducts in parallel.
    x = np.clip(np.arange(2 * nx + 1) / 2, 1e-9, nx - 1e-9) * cell
    near = [k(*[x[:, None], y[0] + s * cell][:: -1 if axis else 1]) for s in (-0.0137, 0, 0.0137)]
    # A film that slants through one of these very points is not on the line for all that.
    along, beside = halves.swapaxes(0, 1).reshape(2 * nx, ny), np.median(near, axis=0)
    crossed = (near[1] > beside) & (np.vstack([along, along[-1]]) ** 2 < near[1] * beside)
    on_line = np.pad(np.where(crossed, beside, near[1]), ((1, 1), (0, 0)), "edge")
    three = np.stack([on_line[:-2:2], on_line[1:-1:2], on_line[2::2]])
    face = _on_lines(k, 1 - axis, ny, cell, [x[::2]], False).T
    seen = np.clip(face, three.min(axis=0), three.max(axis=0))
    face, seen = (np.stack([values[:-1], values[1:]]) for values in (face, seen))
    return np.where(seen > 0, halves * (face / np.where(seen > 0, seen, 1)), face)


def half_conductivities(k: Sampler, shape: tuple[int, ...], cell: float) -> Floats:
    """As `Medium.halves`."""
    if k.formula:  # The resistances would hide a value below 0.
        over_cells(replace(k, function=k.formula.combined(lambda f: (f < 0) * f)), shape, cell)
    along_x = _along(k, 0, shape, cell)
    if len(shape) == 1:
        return along_x[None]
    return np.stack([along_x, _along(k, 1, shape, cell).swapaxes(1, 2)])
