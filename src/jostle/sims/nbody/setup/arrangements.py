"""Points that are spread evenly, or as a cluster's stars are, out to about 1 from the origin."""

import math
from typing import Literal, get_args

import numpy as np

from jostle.core import colors
from jostle.core.errors import InputError, unknown
from jostle.core.validation import Floats

Shape = Literal["disc", "ring", "square", "hexagonal", "sphere", "shell"]
SOLID = ("sphere", "shell")
_GOLDEN_ANGLE = np.pi * (3 - 5**0.5)


def lattice_ball(count: int, dim: int, radius: float) -> Floats:
    """The `count` sites of a cubic lattice nearest its centre, filling a ball of `radius`."""
    spacing = radius * (np.pi * (1 if dim == 2 else 4 / 3) / count) ** (1 / dim)
    reach = int(radius / spacing) + 2
    sites = np.indices((2 * reach,) * dim).reshape(dim, -1).T - (reach - 0.5)
    nearest = np.argsort((sites**2).sum(axis=1), kind="stable")[:count]
    return sites[nearest] * spacing


def arranged(shape: str, count: int, dim: int) -> Floats:
    if shape not in get_args(Shape):
        raise unknown("shape", str(shape), get_args(Shape))
    if shape in SOLID and dim == 2:
        raise InputError(f"A {shape} needs a 3D world. Switch to 3D, or choose a disc or a ring.")
    if count <= 1:
        return np.zeros((count, dim))
    if shape == "sphere":
        return lattice_ball(count, 3, 1)
    k, height = np.arange(count), np.zeros(count)
    if shape == "disc":
        z = np.sqrt((k + 0.5) / count) * np.exp(1j * _GOLDEN_ANGLE * k)
    elif shape == "ring":
        z = np.exp(2j * np.pi * k / count)
    elif shape == "shell":
        height = 1 - (2 * k + 1) / count
        z = np.sqrt(1 - height**2) * np.exp(1j * _GOLDEN_ANGLE * k)
    elif shape == "square":
        side = math.isqrt(count - 1) + 1
        z = (k % side + 1j * (k // side)) * 2 / (side - 1) - (1 + 1j)
    else:
        reach = math.isqrt(count // 2) + 2
        a, b = np.indices((2 * reach + 1,) * 2).reshape(2, -1) - reach
        nearest = np.argsort(abs(a) + abs(b) + abs(a + b), kind="stable")[:count]
        z = (a + b * np.exp(1j * np.pi / 3))[nearest]
        z /= abs(z).max()
    return np.stack([z.real, z.imag, height][:dim], axis=1)


PLUMMER_SCALE = 3 * np.pi / 16


def directions(rng: np.random.Generator, count: int, dim: int = 3) -> Floats:
    vectors = rng.normal(size=(count, dim))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def plummer_radii(rng: np.random.Generator, count: int, share: float) -> Floats:
    """Radii in a Plummer sphere of scale 1, within the given inner share of its mass."""
    return (rng.uniform(1e-9, share, count) ** (-2 / 3) - 1) ** -0.5


def plummer_sphere(
    rng: np.random.Generator, count: int, warmth: float = 1.0
) -> tuple[Floats, Floats, Floats]:
    """Positions, velocities and colours of equal stars, where G = M = 1 and E = −1/4."""
    r = PLUMMER_SCALE * plummer_radii(rng, count, 0.999)
    # The speed over the speed of escape, q, has the density q² (1 − q²)^(7/2).
    speed = np.sqrt(rng.beta(1.5, 4.5, count)) * (4 / (r**2 + PLUMMER_SCALE**2)) ** 0.25
    x = r[:, None] * directions(rng, count)
    v = warmth * speed[:, None] * directions(rng, count)
    tints = colors.from_hex("#ffd9a0", "#ffb36b", "#fff1dc", "#9cc2ff")
    color = tints[rng.integers(4, size=count)] * rng.uniform(0.45, 1, (count, 1))
    return x - x.mean(0), v - v.mean(0), color


def turn(degrees: float, axis: int) -> Floats:
    """The matrix that turns row vectors anticlockwise about an axis."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    about_x = np.array([[1, 0, 0], [0, cos, sin], [0, -sin, cos]])
    return np.roll(about_x, (axis, axis), (0, 1))


def in_plane(points: np.typing.ArrayLike) -> Floats:
    """Complex numbers as points with z = 0."""
    z = np.asarray(points)
    return np.stack([z.real, z.imag, 0 * z.real], axis=-1)
