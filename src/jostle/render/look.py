"""The choices for a picture or a film."""

import re
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BeforeValidator, Field

from jostle.core.parameters import Parameters, parameter


class Theme(NamedTuple):
    sky: str
    line: str
    text: str
    quiet: str


THEMES = {
    "dark": Theme("#05070d", "#273044", "#e6eaf2", "#9aa5ba"),
    "light": Theme("#ffffff", "#d3d8e2", "#182032", "#525d73"),
}
_Side = Annotated[int, Field(ge=16, le=8192)]


def _two_sides(value: Any) -> Any:
    sides = re.split(r"\s*[x×,]\s*", value.strip().lower()) if isinstance(value, str) else value
    if not isinstance(sides, list | tuple) or len(sides) != 2:
        raise ValueError("it must be a width and a height, such as 1280x720")
    return sides


class Look(Parameters):
    size: Annotated[tuple[_Side, _Side], BeforeValidator(_two_sides)] = parameter(
        (1280, 720), "Size", "The width and the height, in pixels."
    )
    fps: int = parameter(30, "Frame rate", "Frames in each second of a film.", ge=1, le=240)
    theme: Literal["dark", "light"] = parameter("dark", "Theme", "The lab's dark or light one.")
    captions: bool = parameter(True, "Captions", "The title, the time, the scale and the legends.")
