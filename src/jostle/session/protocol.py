"""The messages between the lab and its page. The client's types are generated from these.

Messages are JSON text, but for a frame or a file: four bytes that give the length of a JSON
`Frame` or `File`, that JSON, and then the float32 arrays that it points into, or the file's bytes.
"""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import Field, FiniteFloat, TypeAdapter

from jostle.core.framing import Map
from jostle.core.lesson import Lesson
from jostle.files.notebooks import Cell, Notebook, Outline
from jostle.view.charts import Curve, Figure, Gauges, Plot, TimeChart
from jostle.view.columns import Column
from jostle.view.controls import Control, Setting
from jostle.view.inspector import Action, Inspector
from jostle.view.layers import Focus, Legend, PointStyle
from jostle.view.presets import Notes
from jostle.view.tools import Tool
from jostle.view.typing_in import Entry, Form

Value = bool | int | float | str | list[float | str] | None
Id = Annotated[int, Field(ge=0, lt=2**31)]
Point = tuple[FiniteFloat, FiniteFloat, FiniteFloat]


@dataclass(frozen=True)
class Simple:
    """``ready`` asks for one more frame, so a slow page never has a backlog."""

    type: Literal[
        "ready",
        "play",
        "pause",
        "step",
        "reset",
        "defaults",
        "undo",
        "redo",
        "script",
        "omissions",
        "run",
        "stopwatch",
        "zero",
    ]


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
    id: Id | None
    adding: bool = False


@dataclass(frozen=True)
class Act:
    type: Literal["act"]
    name: str


@dataclass(frozen=True)
class Edit:
    """Of one of the inspector's values."""

    type: Literal["edit"]
    name: str
    value: Value


@dataclass(frozen=True)
class Write:
    """Puts `new` in the place of `old`. Either may be missing."""

    type: Literal["write"]
    old: Entry | None
    new: Entry | None


@dataclass(frozen=True)
class MoveCamera:
    """Where the camera is."""

    type: Literal["look"]
    target: Point
    reach: Annotated[float, Field(ge=1e-6, le=1e6)]  # 1 where it takes in the view's radius
    tilt: FiniteFloat
    turn: FiniteFloat
    aspect: Annotated[float, Field(ge=0.01, le=100)]


@dataclass(frozen=True)
class Hover:
    type: Literal["hover"]
    point: Point | None


@dataclass(frozen=True)
class Export:
    type: Literal["export"]
    suffix: str
    purpose: Literal["whole", "selection", "listen"]


@dataclass(frozen=True)
class Document:
    """Which experiment this is."""

    address: str  # the path that opens it
    title: Annotated[str, Field(max_length=200)] = ""  # in place of its own
    remarks: Annotated[str, Field(max_length=10_000)] = ""  # which only its owner sees
    id: str = ""  # among the viewer's own saved experiments
    version: str = ""


@dataclass(frozen=True)
class Upload:
    """Describes some files, whose bytes travel apart from it, end to end."""

    names: Annotated[list[Annotated[str, Field(pattern=r"^[^\x00/]{1,255}$")]], Field(min_length=1)]
    sizes: list[Annotated[int, Field(ge=0)]]
    adding: bool  # to the running scene, rather than in its place
    draft: bool = False  # which the page has kept, after the JSON of its `Document`
    answers: dict[Literal["columns", "units", "star"], Annotated[str, Field(max_length=2000)]] = (
        field(default_factory=dict)
    )  # to each `Question` about these files


@dataclass(frozen=True)
class UseTool:
    type: Literal["use"]
    tool: str
    path: Annotated[list[Point], Field(min_length=1)]
    eye: Point = (0, 0, 4)
    done: bool = True
    # See `Gesture` for these.
    axes: tuple[Point, Point, Point] = ((1, 0, 0), (0, 1, 0), (0, 0, 1))
    pixel: Annotated[float, Field(ge=1e-9, le=1e9)] = 0.003
    grabbed: Id | None = None
    adding: bool = False


@dataclass(frozen=True)
class Choose:
    type: Literal["choose"]
    tile: int


@dataclass(frozen=True)
class Steer:
    type: Literal["steer"]
    right: Annotated[float, Field(ge=-1, le=1)]
    up: Annotated[float, Field(ge=-1, le=1)]


@dataclass(frozen=True)
class GoToStep:
    type: Literal["lesson"]
    step: int
    resuming: bool


@dataclass(frozen=True)
class WriteLesson:
    type: Literal["teach"]
    lesson: dict[str, Any] | None  # as a `Lesson`, which may have mistakes
    title: Annotated[str, Field(max_length=200)] = ""


@dataclass(frozen=True)
class NamePupil:
    type: Literal["name"]
    name: Annotated[str, Field(max_length=200)]


@dataclass(frozen=True)
class KeepNotebook:
    """A part of its JSON, since the whole may be too long for a message."""

    type: Literal["notebook"]
    id: str
    part: str
    first: bool
    last: bool


@dataclass(frozen=True)
class ShowTheory:
    type: Literal["theory"]
    shown: bool


@dataclass(frozen=True)
class TakeRow:
    type: Literal["record"]
    columns: Annotated[list[str], Field(max_length=200)]


@dataclass(frozen=True)
class Fit:
    type: Literal["fit"]
    id: str
    law: Literal["line", "power"]
    points: list[tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]]  # x, y, their errors


@dataclass(frozen=True)
class ShowMap:
    type: Literal["map"]
    shown: bool
    map: dict[str, Any] | None = None  # as a `Map`, which may have mistakes; or the lab's choice


@dataclass(frozen=True)
class OpenCell:
    type: Literal["cell"]
    map: int  # its serial. A socket numbers each command under that word.
    cell: Id


Command = (
    Simple
    | ShowMap
    | OpenCell
    | GoToStep
    | WriteLesson
    | NamePupil
    | KeepNotebook
    | ShowTheory
    | TakeRow
    | Fit
    | SetSpeed
    | Seek
    | Wind
    | SetValue
    | Pick
    | Act
    | Edit
    | Write
    | MoveCamera
    | Hover
    | Export
    | UseTool
    | Choose
    | Steer
)


@dataclass(frozen=True)
class FileKind:
    suffix: str
    label: str
    of_a_moment: bool  # or else of the remembered past


@dataclass(frozen=True)
class Binding:
    """How the page finds this experiment's notebook."""

    names: list[str]  # The browser may have it under any of them.
    former: str  # what 0.2.0 kept it under
    lesson: str  # its identity
    outline: list[Outline]
    saved: Notebook | None  # that came with the experiment
    unknowns: str  # their fingerprint


@dataclass(frozen=True)
class Opened:
    type: Literal["opened"]
    session: str
    notes: Notes
    anew: bool  # whether it is another experiment than the last one greeted
    document: Document
    camera: MoveCamera | None  # where the viewer left it
    featured: list[str]
    tools: list[Tool]
    tool: str | None
    audible: bool
    steerable: bool
    charts: list[TimeChart]
    own_charts: int  # how many of them are the preset's
    length_unit: str
    time_unit: str
    writes: list[FileKind]
    includes: bool
    lesson: Lesson | None
    columns: list[Column]
    notebook: Binding


@dataclass(frozen=True)
class Status:
    type: Literal["status"]
    controls: list[Control]
    values: dict[str, Value]
    changes: dict[str, str]  # from the preset, as they go in an address
    playing: bool
    speed: float
    engine: str
    actions: list[Action]
    forms: list[Form]
    entries: list[Entry]
    can_undo: bool
    can_redo: bool
    own_start: bool  # whether Reset goes back to one that the viewer has made
    unsaved: bool  # whether there is work that its address would not bring back
    theory: bool  # whether it shows
    running: bool  # whether a lesson's run has yet to end
    timing: bool  # whether the stopwatch is going
    pupil: str
    personal: bool  # whether the start depends on the pupil's name
    mappable: bool


@dataclass(frozen=True)
class Notice:
    """``refused`` leaves the run as it was, ``stopped`` pauses it, and ``failed`` has none.

    Nor has ``unauthorised``, which signing in would mend.
    """

    type: Literal["notice"]
    kind: Literal["refused", "stopped", "failed", "unauthorised", "remark"]
    text: str


@dataclass(frozen=True)
class Question:
    """Some files will open if they are sent again with an answer for the `option`."""

    type: Literal["question"]
    option: str
    text: str
    choices: dict[str, str]  # labels by answer, the likeliest first
    sample: str


@dataclass(frozen=True)
class Compiling:
    type: Literal["compiling"]
    active: bool


@dataclass(frozen=True)
class Script:
    type: Literal["script"]
    text: str
    file: str  # the name of one that it loads, and that follows


@dataclass(frozen=True)
class Omissions:
    type: Literal["omissions"]
    by_suffix: dict[str, str]  # what a file of each kind would leave out, in words


@dataclass(frozen=True)
class Alive:
    """A socket's first message, and its answer to ``ping``."""

    type: Literal["alive"]
    session: str
    heard: int  # the last ``serial`` that a command came with


@dataclass(frozen=True)
class Kept:
    """The session has the notebook, and has done all that it was told before."""

    type: Literal["kept"]
    id: str
    notebook: Notebook | None  # if its steps had to be moved
    refusal: str


@dataclass(frozen=True)
class Recorded:
    type: Literal["recorded"]
    cells: dict[str, Cell]


@dataclass(frozen=True)
class Fitted:
    type: Literal["fitted"]
    id: str
    numbers: list[float | None]  # as a `fits.Line`, or none if it is refused
    refusal: str


@dataclass(frozen=True)
class Mapping:
    """A new `serial` begins an empty map."""

    type: Literal["mapping"]
    serial: int
    map: Map | None
    size: int  # 0 if it no longer suits the scene
    settings: list[Setting]
    theory: list[Curve]
    note: str
    colors: list[int]  # red, green and blue, along the colour bar


@dataclass(frozen=True)
class Mapped:
    """More of it. A cell's number is its row times the size, plus its column."""

    type: Literal["mapped"]
    serial: int
    cells: list[int]
    values: list[float | None]
    times: list[float | None]  # of the event
    dots: list[float | None]  # of the section: x, then y
    more: bool
    fault: str  # of the first run that failed


Message = (
    Kept
    | Mapping
    | Mapped
    | Recorded
    | Fitted
    | Opened
    | Status
    | Notice
    | Question
    | Compiling
    | Script
    | Omissions
    | Alive
)


@dataclass(frozen=True)
class File:
    name: str
    purpose: Literal["download", "listen", "draft"] = "download"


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
    longest_segment: float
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
    place: Literal["beside", "left", "below", "boxed"]
    position: Span


@dataclass(frozen=True)
class SurfaceLayer:
    kind: Literal["surface"]
    columns: int
    colormap: list[float]  # nine stops of red, green, blue and opacity
    lit: bool
    contours: int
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
    attentive: bool
    night: bool
    reach: float
    radius: float
    wide: float
    tilt: float
    turn: float
    flat: bool
    locked: bool


@dataclass(frozen=True)
class Reading:
    """Rewinding and undoing make a tree of readings. A chart shows one's line of forebears."""

    serial: int
    follows: int  # the serial of the one before it in its run, or 0
    time: float
    values: dict[str, float | None]
    plots: list[Plot]
    own_plots: int  # how many of them are the preset's
    withdrawn: dict[str, str]  # by a chart's title, why it shows no theory
    settings: dict[str, float]  # for controls whose values the run changes
    figures: list[Figure]
    gauges: list[Gauges]
    inspector: Inspector | None
    drift: float | None
    drift_label: str
    goal: int | None  # the lesson's step, if its goal is met
    description: str
    on_the_map: Curve | None  # the section's points


@dataclass(frozen=True)
class Frame:
    picture: Picture
    time: float
    earliest: float  # the range that the scrubber covers
    latest: float
    behind: bool  # whether the machine can't keep the chosen speed
    reading: Reading | None
    pace: float = 0.0  # simulated time for each second, or 0 while paused
    date: str = ""
    stopwatch: float | None = None


@dataclass(frozen=True)
class Card:
    name: str
    title: str
    summary: str
    words: str = ""  # more that a search may find it by


@dataclass(frozen=True)
class GallerySection:
    title: str
    summary: str
    cards: list[Card]


@dataclass(frozen=True)
class Catalogue:
    sections: list[GallerySection]
    starts: list[str]  # the names of the cards to begin with


COMMANDS: TypeAdapter[Command] = TypeAdapter(Annotated[Command, Field(discriminator="type")])
MESSAGES: TypeAdapter[Message] = TypeAdapter(Message)
FRAMES, FILES, UPLOADS = TypeAdapter(Frame), TypeAdapter(File), TypeAdapter(Upload)
DOCUMENTS = TypeAdapter(Document)
UNREADABLE = "The lab can't read that message."


def as_text(message: Message) -> str:
    return MESSAGES.dump_json(message).decode()
