"""Pieces that several presets are built from."""

from collections.abc import Callable

import numpy as np

from jostle.core import colors
from jostle.core.validation import Floats, require_memory
from jostle.sims.nbody.bodies import BYTES_FOR_A_BODY
from jostle.sims.nbody.model import NBody
from jostle.view.layers import Lines


def generator(seed: int, count: int) -> np.random.Generator:
    """The source of a random start for `count` bodies, if they fit in memory."""
    require_memory(count * BYTES_FOR_A_BODY, f"{count:,} bodies")
    return np.random.default_rng(seed)


def intact(count: int, dim: int | None = None) -> Callable[[NBody], bool]:
    """For a theory that speaks of the first `count` bodies, perhaps in so many dimensions."""
    return lambda sim: sim.ids[:count].tolist() == [*range(count)] and dim in (None, sim.dim)


def directions(rng: np.random.Generator, count: int, dim: int = 3) -> Floats:
    vectors = rng.normal(size=(count, dim))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def plummer_radii(rng: np.random.Generator, count: int, share: float) -> Floats:
    """Radii in a Plummer sphere of scale 1, within the given inner share of its mass."""
    return (rng.uniform(1e-9, share, count) ** (-2 / 3) - 1) ** -0.5


def turn(degrees: float, axis: int) -> Floats:
    """The matrix that turns row vectors anticlockwise about an axis."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    about_x = np.array([[1, 0, 0], [0, cos, sin], [0, -sin, cos]])
    return np.roll(about_x, (axis, axis), (0, 1))


def in_plane(points: np.typing.ArrayLike) -> Floats:
    """Complex numbers as points with z = 0."""
    z = np.asarray(points)
    return np.stack([z.real, z.imag, 0 * z.real], axis=-1)


def theory_lines(lines: Floats, opacity: float = 0.75, color: Floats = colors.GREY) -> Lines:
    return Lines(lines, np.tile(color, (len(lines), 1)), "dashed", 1.2, opacity)
