"""What a function stands for in each cell: its mean, as finite volumes need (Patankar 1980)."""

from collections.abc import Callable

import numpy as np

from jostle.core.validation import Floats, Integers
from jostle.sims.heat.sampling import Sampler
from jostle.sims.heat.setup.quadrature import PANELS, line_means, square_means

# To search a plate with, by whether the function takes arrays. Each is about a second's work.
_SAMPLES = {True: 4.5e7, False: 3e6}
_LEAST_CONDUCTIVITY = 1e-200  # stands for 0, whose resistance can't be added up


def is_random(f: Sampler, centres: Floats) -> bool:
    """Noise has no mean to find; it is meant to give each cell a value of its own."""
    some = centres.reshape(len(centres), -1)[:, :: centres[0].size // 100 + 1]
    return not np.array_equal(f(*np.tile(some, 100)[:, :100]), f(*np.tile(some, 100)[:, :100]))


def over_cells(
    f: Callable[..., Floats], shape: tuple[int, ...], cell: float, quick: bool
) -> Floats:
    if len(shape) == 1:
        return line_means(lambda i, s: f((i + s) * cell), shape[0])

    def on_squares(k: Integers, x: Floats, y: Floats) -> Floats:
        return f((k // shape[1] + x) * cell, (k % shape[1] + y) * cell)

    return square_means(on_squares, shape[0] * shape[1], _SAMPLES[quick]).reshape(shape)


def _along_first_axis(k: Callable[..., Floats], shape: tuple[int, ...], cell: float) -> Floats:
    """(2, nx, ny): resistances in series, on the line through the centres."""
    nx, ny = (*shape, 1)[:2]

    def resistivity(line: Integers, s: Floats) -> Floats:
        place = (line // ny + s) * (cell / 2), (line % ny + 0.5) * cell
        return 1 / np.maximum(k(*place[: len(shape)]), _LEAST_CONDUCTIVITY)

    halves = 1 / line_means(resistivity, 2 * nx * ny, PANELS // 2).reshape(nx, 2, ny).swapaxes(0, 1)
    halves[halves < _LEAST_CONDUCTIVITY**0.75] = 0
    if len(shape) == 1:
        return halves

    # A layer may also run beside that line. It then shows in the mean over the face between two
    # centres, as a value beyond any on the line, and conducts in parallel.
    x = np.clip(np.arange(2 * nx + 1) / 2, 1e-9, nx - 1e-9) * cell
    on_line = np.pad(k(x[:, None], (np.arange(ny) + 0.5) * cell), ((1, 1), (0, 0)), "edge")
    three = np.stack([on_line[:-2:2], on_line[1:-1:2], on_line[2::2]])
    face = line_means(lambda f, s: k(x[f // ny * 2], (f % ny + s) * cell), (nx + 1) * ny)
    face = face.reshape(nx + 1, ny)
    seen = np.clip(face, three.min(axis=0), three.max(axis=0))
    face, seen = (np.stack([values[:-1], values[1:]]) for values in (face, seen))
    return np.where(seen > 0, halves * (face / np.where(seen > 0, seen, 1)), face)


def half_conductivities(k: Sampler, shape: tuple[int, ...], cell: float) -> Floats:
    """As `Medium.halves`."""
    along_x = _along_first_axis(k, shape, cell)
    if len(shape) == 1:
        return along_x[None]
    along_y = _along_first_axis(lambda y, x: k(x, y), shape[::-1], cell)
    return np.stack([along_x, along_y.swapaxes(1, 2)])
