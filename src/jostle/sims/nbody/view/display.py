"""What a viewer chooses: how bodies and fields are shown, the tools, and their settings."""

from typing import Any, Literal

from jostle.core.parameters import Slider, parameter
from jostle.sims.nbody.arrangements import Shape
from jostle.view.layers import TrailDisplay
from jostle.view.tools import Tool

_NEW = "New bodies"


def _toggle(default: bool, label: str, help: str, group: str = "View") -> Any:
    return parameter(default, label, help, group=group)


def _own(label: str, help: str, unit: str = "", **more: Any) -> Any:
    return parameter(None, label, help, unit=unit, group=_NEW, **more)


class NBodyDisplay(TrailDisplay):
    color_by: Literal["body", "speed", "mass", "charge"] = parameter(
        "body", "Colour by", "What the colour of each body shows.", group="View"
    )
    follow: str = parameter(
        "nothing",
        "Follow",
        "What the camera stays on.",
        group="View",
        pattern=r"^(nothing|centre|[0-9]{1,15})$",
    )
    velocity_arrows: bool = _toggle(False, "Velocity arrows", "Draw each body's velocity.")
    force_arrows: bool = _toggle(False, "Force arrows", "Draw the total force on each body.")
    names: bool = _toggle(True, "Names", "Label the bodies that have a name.")
    axes: bool = _toggle(False, "Axes", "Draw the axes, with a scale.")
    look: Literal["spheres", "glows"] = parameter(
        "spheres", "Look", "Shaded spheres, or points of light.", group="View"
    )

    field: Literal["none", "gravity", "electric", "nuclear"] = parameter(
        "none", "Field", "The field to show. The pointer probes it.", group="Field"
    )
    field_arrows: bool = _toggle(True, "Field arrows", "Show it as arrows on a grid.", "Field")
    field_lines: bool = _toggle(False, "Field lines", "Show it as lines.", "Field")
    field_map: bool = _toggle(False, "Potential map", "Show its potential, with contours.", "Field")

    new_count: int = parameter(
        60,
        "Count",
        "How many bodies the brush makes.",
        slider=Slider(1, 5000, "log"),
        group=_NEW,
        ge=1,
    )
    new_shape: Shape = parameter("disc", "Shape", "How the brush arranges them.", group=_NEW)
    new_mass: float | None = _own("Mass", "On auto, it suits the scene.", "{mass}", ge=0)
    new_mass_to: float | None = _own(
        "Mass, up to", "Masses are drawn evenly from the range.", "{mass}", blank="same", ge=0
    )
    new_charge: float = parameter(0.0, "Charge", "Of each new body.", unit="{charge}", group=_NEW)
    new_charge_to: float | None = _own(
        "Charge, up to", "Charges are drawn evenly from the range.", "{charge}", blank="same"
    )
    new_nuclear: float = parameter(0.0, "Nuclear charge", "Of each new body.", group=_NEW)
    new_nuclear_to: float | None = _own(
        "Nuclear charge, up to", "They are drawn evenly from the range.", blank="same"
    )
    new_radius: float | None = _own("Radius", "On auto, it suits the scene.", "{length}", ge=0)
    new_vx: float = parameter(
        0.0, "Velocity x", "Shared by all.", unit="{length}/{time}", group=_NEW
    )
    new_vy: float = parameter(
        0.0, "Velocity y", "Shared by all.", unit="{length}/{time}", group=_NEW
    )
    new_spin: float = parameter(
        0.0, "Spin", "The shape turns about z at this rate.", unit="rad/{time}", group=_NEW
    )
    new_spread: float = parameter(
        0.0, "Random speed", "Along each axis.", unit="{length}/{time}", group=_NEW, ge=0
    )
    new_fixed: bool = _toggle(False, "Fixed", "Whether new bodies are held in place.", _NEW)


_ONE = ("new_mass", "new_charge", "new_nuclear", "new_radius")
TOOLS = (
    Tool(
        "move",
        "Move",
        "Drag a body, or the tip of the selected body's arrow.",
        "hold",
        icon="M12 3v18M3 12h18M9.5 5.5 12 3l2.5 2.5M9.5 18.5 12 21l2.5-2.5M5.5 9.5 3 12l2.5 2.5"
        "M18.5 9.5 21 12l-2.5 2.5",
    ),
    Tool(
        "throw",
        "Throw",
        "Click to place a body, or drag to throw one.",
        "hold",
        (*_ONE, "new_fixed"),
        "M7 14a3 3 0 1 0 0 6 3 3 0 0 0 0-6M11.5 12.5 19 5M13.5 5H19v5.5",
    ),
    Tool(
        "orbit",
        "Orbit",
        "Click to set a body circling the selected one, or the nearest heavy one.",
        "hold",
        _ONE,
        "M12 10a2 2 0 1 0 0 4 2 2 0 0 0 0-4M19.6 9.5A8 8 0 1 1 14.5 4.4"
        "M17.7 5.1a1.2 1.2 0 1 0 0 2.4 1.2 1.2 0 0 0 0-2.4",
    ),
    Tool(
        "brush",
        "Brush",
        "Drag from the middle of a new group to its edge.",
        "hold",
        tuple(name for name in NBodyDisplay.model_fields if name.startswith("new_")),
        "".join(
            f"M{x} {y}a1 1 0 1 0 0 2 1 1 0 0 0 0-2"
            for x, y in ((12, 11), (5, 11), (19, 11), (8.5, 5), (15.5, 5), (8.5, 17), (15.5, 17))
        ),
    ),
    Tool(
        "box",
        "Select by box",
        "Drag a box to select. Shift adds to the selection.",
        "looks",
        icon="M4 8V4h4M16 4h4v4M20 16v4h-4M8 20H4v-4M11.5 4h1M11.5 20h1M4 11.5v1M20 11.5v1",
    ),
    Tool(
        "circle",
        "Select by circle",
        "Drag out a circle to select. Shift adds to the selection.",
        "looks",
        icon="M14 4.3a8 8 0 0 1 5.7 5.7M19.7 14a8 8 0 0 1-5.7 5.7M10 19.7A8 8 0 0 1 4.3 14"
        "M4.3 10A8 8 0 0 1 10 4.3",
    ),
    Tool(
        "ruler",
        "Ruler",
        "Drag to measure. An end on a body stays with it. Click to clear.",
        "looks",
        icon="M3 16 16 3l5 5L8 21zM7 12l2 2M10 9l2 2M13 6l2 2",
    ),
)
