"""The choices for a picture or a film."""

import re
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BeforeValidator, Field

from jostle.core.parameters import GENERAL, Parameters
from jostle.view.style import THEMES


class Theme(NamedTuple):
    sky: str
    line: str
    text: str
    quiet: str


_Side = Annotated[int, Field(ge=16, le=8192)]


def _two_sides(value: Any) -> Any:
    sides = re.split(r"\s*[x×,]\s*", value.strip().lower()) if isinstance(value, str) else value
    if not isinstance(sides, list | tuple) or len(sides) != 2:
        raise ValueError("it must be a width and a height, such as 1280x720")
    return sides


class Look(Parameters):
    size: Annotated[tuple[_Side, _Side], BeforeValidator(_two_sides)] = GENERAL((1280, 720), "Size")
    """The width and the height, in pixels."""
    fps: int = GENERAL(30, "Frame rate", ge=1, le=240)
    """Frames in each second of a film."""
    theme: Literal["dark", "light"] = GENERAL("dark", "Theme")
    """The lab's dark or light one."""
    captions: bool = GENERAL(True, "Captions")
    """The title, the time, the scale and the legends."""

    @property
    def colors(self) -> Theme:
        return Theme(**THEMES[self.theme])
