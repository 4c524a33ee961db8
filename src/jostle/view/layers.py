"""What a simulation looks like, in its own coordinates, for any renderer to draw."""

from dataclasses import dataclass
from typing import Literal

from jostle.core.parameters import VIEW, Parameters
from jostle.core.validation import Floats, Integers

# Ink is spheres on a wash of their own colours. A ring goes round a point, to mark it.
PointStyle = Literal["sphere", "ink", "glow", "ring"]


@dataclass(frozen=True)
class Points:
    """Shaded spheres or soft glows, of their true `radius` but at least `pixels` on screen."""

    position: Floats  # (N, 3)
    color: Floats  # (N, 3)
    radius: Floats  # (N,)
    pixels: Floats  # (N,)
    style: PointStyle = "sphere"
    opacity: float = 1.0
    ids: Integers | None = None  # Points that have these can be clicked.


@dataclass(frozen=True)
class Lines:
    """K lines through P points each. Theory is dashed; a trail fades toward its start."""

    position: Floats  # (K, P, 3)
    color: Floats  # (K, 3)
    style: Literal["solid", "dashed", "trail"] = "solid"
    width: float = 1.5
    opacity: float = 1.0
    longest_segment: float = 0.0  # if above 0, a longer segment is left out
    above: bool = False  # drawn over the points, not under them


@dataclass(frozen=True)
class Arrows:
    position: Floats  # (N, 3)
    vector: Floats  # (N, 3), from tail to tip
    color: Floats  # (3,)
    above: bool = False


@dataclass(frozen=True)
class Labels:
    position: Floats  # (N, 3)
    text: list[str]
    place: Literal["beside", "left", "below", "boxed"] = "beside"


@dataclass(frozen=True)
class Surface:
    """A grid of points, coloured by a value. Flat and unlit, it is a heat map."""

    position: Floats  # (A, B, 3)
    value: Floats  # (A, B): 0 to 1 along the colour map; NaN leaves a hole
    colormap: Floats  # with a fourth column, opacity, it is a veil over what lies behind
    lit: bool = False
    contours: int = 0  # lines at so many evenly spaced values between 0 and 1


@dataclass(frozen=True)
class Bars:
    """Rectangles in the plane z = 0."""

    corners: Floats  # (N, 4): left, bottom, right, top
    color: Floats  # (N, 3)


@dataclass(frozen=True)
class Rocks:
    """Tumbling rocks that fill the picture, as seen from the origin along their third axis.

    One at (x, y, distance) shows x / distance of the picture's width from its middle. Between
    frames each goes on at its own velocity, so one that has been replaced leaves no streak.
    """

    position: Floats  # (N, 3)
    velocity: Floats
    radius: Floats
    shape: Floats  # (N,): 0 to 1, picks its facets and its spin
    shining: bool = False  # stars, not rocks


Layer = Points | Lines | Arrows | Labels | Surface | Bars | Rocks


@dataclass(frozen=True)
class Legend:
    """A colour bar from `low` to `high` or, with one colour, a key."""

    label: str
    colors: list[str]
    low: float | None = None
    high: float | None = None
    theory: bool = False


@dataclass(frozen=True)
class Focus:
    """What the camera follows."""

    name: str
    position: list[float]


@dataclass(frozen=True)
class Scene:
    layers: list[Layer]
    legends: list[Legend]
    focus: Focus | None = None
    caption: str = ""
    reach: float = 1.0  # how far the camera has backed away of itself
    attentive: bool = False  # whether it changes as the camera or the pointer moves
    night: bool = False  # whether its sky is dark in either theme


@dataclass(frozen=True)
class Tracks:
    """The points that leave trails."""

    ids: Integers
    position: Floats
    color: Floats
    longest_segment: float = 0.0  # if above 0, a longer move is a jump, as round a periodic box
    above: bool = False


class TrailDisplay(Parameters):
    """The base for the display of a simulation that has tracks."""

    trails: bool = VIEW(True, "Trails")
    """Draw the recent path of each body."""
