"""The messages between the lab and its page. The client's types are generated from these.

Messages are JSON text, but for a frame: four bytes that give the length of a JSON `Frame`,
that JSON, and then the float32 arrays that it points into.
"""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field, FiniteFloat, TypeAdapter

from jostle.core.charts import Figure, Gauges, Plot, TimeChart
from jostle.core.controls import Control
from jostle.core.presets import Notes
from jostle.core.scene import Focus, Legend, PointStyle
from jostle.core.tools import Tool

Value = bool | int | float | str | list[float | str] | None
Point = tuple[FiniteFloat, FiniteFloat, FiniteFloat]


@dataclass(frozen=True)
class Simple:
    """``ready`` asks for one more frame, so a slow page never has a backlog."""

    type: Literal["ready", "play", "pause", "step", "reset", "defaults"]


@dataclass(frozen=True)
class SetSpeed:
    type: Literal["speed"]
    factor: Annotated[float, Field(ge=1e-3, le=1e3)]


@dataclass(frozen=True)
class Seek:
    type: Literal["seek"]
    time: FiniteFloat


@dataclass(frozen=True)
class Wind:
    type: Literal["wind"]
    moments: int  # through the remembered ones; negative is back


@dataclass(frozen=True)
class SetValue:
    type: Literal["set"]
    name: str
    value: Value


@dataclass(frozen=True)
class Pick:
    type: Literal["pick"]
    id: int


@dataclass(frozen=True)
class UseTool:
    type: Literal["use"]
    tool: str
    path: Annotated[list[Point], Field(min_length=1)]
    eye: Point
    done: bool


@dataclass(frozen=True)
class Choose:
    type: Literal["choose"]
    tile: int


@dataclass(frozen=True)
class Steer:
    type: Literal["steer"]
    right: Annotated[float, Field(ge=-1, le=1)]
    up: Annotated[float, Field(ge=-1, le=1)]


Command = Simple | SetSpeed | Seek | Wind | SetValue | Pick | UseTool | Choose | Steer


@dataclass(frozen=True)
class Opened:
    type: Literal["opened"]
    session: str
    notes: Notes
    featured: list[str]
    tools: list[Tool]
    tool: str | None
    audible: bool
    steerable: bool
    charts: list[TimeChart]
    own_charts: int  # how many of the charts, and of a reading's plots, are the preset's
    own_plots: int
    length_unit: str
    time_unit: str


@dataclass(frozen=True)
class Status:
    type: Literal["status"]
    controls: list[Control]
    values: dict[str, Value]
    playing: bool
    speed: float
    engine: str


@dataclass(frozen=True)
class Notice:
    """``refused`` leaves the run as it was, ``stopped`` pauses it, and ``failed`` has none."""

    type: Literal["notice"]
    kind: Literal["refused", "stopped", "failed", "ended"]
    text: str


@dataclass(frozen=True)
class Compiling:
    type: Literal["compiling"]
    active: bool


Message = Opened | Status | Notice | Compiling


@dataclass(frozen=True)
class Span:
    """A run of float32 values after the frame's JSON."""

    start: int
    count: int


@dataclass(frozen=True)
class PointsLayer:
    kind: Literal["points"]
    style: PointStyle
    opacity: float
    data: Span  # x, y, z, radius, red, green, blue, pixels
    ids: Span | None  # int32


@dataclass(frozen=True)
class LinesLayer:
    kind: Literal["lines"]
    style: Literal["solid", "dashed", "trail"]
    width: float
    opacity: float
    leap: float
    above: bool
    points: int  # on each line
    position: Span
    color: Span


@dataclass(frozen=True)
class ArrowsLayer:
    kind: Literal["arrows"]
    color: list[float]
    above: bool
    data: Span  # tail, then tip


@dataclass(frozen=True)
class LabelsLayer:
    kind: Literal["labels"]
    text: list[str]
    place: Literal["beside", "left", "below"]
    position: Span


@dataclass(frozen=True)
class SurfaceLayer:
    kind: Literal["surface"]
    columns: int
    colormap: list[float]  # nine stops of red, green and blue
    lit: bool
    contour: bool
    data: Span  # x, y, z, and the value, which is negative in a hole


@dataclass(frozen=True)
class BarsLayer:
    kind: Literal["bars"]
    data: Span  # left, bottom, right, top, red, green, blue, 1


@dataclass(frozen=True)
class RocksLayer:
    kind: Literal["rocks"]
    shining: bool
    data: Span  # position, radius, velocity, shape


WireLayer = (
    PointsLayer | LinesLayer | ArrowsLayer | LabelsLayer | SurfaceLayer | BarsLayer | RocksLayer
)


@dataclass(frozen=True)
class Picture:
    """Lengths are in view radii from the view's centre, which suits float32 in any units."""

    layers: list[WireLayer]
    legends: list[Legend]
    focus: Focus | None
    caption: str
    radius: float
    tilt: float
    flat: bool
    locked: bool


@dataclass(frozen=True)
class Reading:
    time: float
    values: dict[str, float | None]
    plots: list[Plot]
    figures: list[Figure]
    gauges: list[Gauges]
    drift: float | None
    drift_label: str


@dataclass(frozen=True)
class Frame:
    picture: Picture
    time: float
    earliest: float  # the range that the scrubber covers
    latest: float
    behind: bool  # whether the machine can't keep the chosen speed
    reading: Reading | None
    pace: float = 0.0  # simulated time for each second, or 0 while paused


@dataclass(frozen=True)
class Card:
    name: str
    title: str
    summary: str
    drawn: bool  # whether its picture is ready


@dataclass(frozen=True)
class Shelf:
    title: str
    summary: str
    cards: list[Card]


@dataclass(frozen=True)
class Catalogue:
    shelves: list[Shelf]


COMMANDS: TypeAdapter[Command] = TypeAdapter(Annotated[Command, Field(discriminator="type")])
MESSAGES: TypeAdapter[Message] = TypeAdapter(Message)
FRAMES = TypeAdapter(Frame)
