"""What a viewer chooses: how bodies and fields are shown, the tools, and their settings."""

from dataclasses import replace
from typing import Literal

from jostle.core.parameters import VIEW, Group, log
from jostle.sims.nbody.setup.arrangements import Shape
from jostle.view import walls
from jostle.view.layers import TrailDisplay
from jostle.view.tools import Tool

_FIELD, _NEW, _LINKS = Group("Field"), Group("New bodies"), Group("New links")


class NBodyDisplay(TrailDisplay):
    color_by: Literal["body", "speed", "mass", "charge"] = VIEW("body", "Colour by")
    """What the colour of each body shows."""
    follow: str = VIEW("nothing", "Follow", min_length=1, coerce_numbers_to_str=True)
    """What the camera stays on: a body, or the centre of mass."""
    velocity_arrows: bool = VIEW(False, "Velocity arrows")
    """Draw each body's velocity."""
    force_arrows: bool = VIEW(False, "Force arrows")
    """Draw the total force on each body."""
    names: bool = VIEW(True, "Names")
    """Label the bodies that have a name."""
    axes: bool = VIEW(False, "Axes")
    """Draw the axes, with a scale."""
    look: Literal["spheres", "glows"] = VIEW("spheres", "Look")
    """Shaded spheres, or points of light."""

    field: Literal["none", "gravity", "electric", "magnetic", "nuclear"] = _FIELD("none", "Field")
    """The field to show. The pointer probes it."""
    field_arrows: bool = _FIELD(True, "Field arrows")
    """Show it as arrows on a grid."""
    field_lines: bool = _FIELD(False, "Field lines")
    """Show it as lines."""
    field_map: bool = _FIELD(False, "Potential map")
    """Show its potential, with contours. For the magnetic field, show its strength."""

    link_kind: Literal["spring", "rod"] = _LINKS("spring", "Link")
    """A spring is relaxed at the length that it is made with. A rod keeps that length."""
    link_stiffness: float | None = _LINKS(None, "Stiffness", unit="{mass}/{time}²", gt=0)
    """Of a spring. On auto, it suits the scene."""
    link_damping: float = _LINKS(0.0, "Damping", unit="{mass}/{time}", ge=0)
    """A spring's force for each unit of its rate of stretching."""
    new_count: int = _NEW(60, "Count", log(1, 5000), ge=1)
    """How many bodies the brush makes."""
    new_shape: Shape = _NEW("disc", "Shape")
    """How the brush arranges them."""
    new_mass: float | None = _NEW(None, "Mass", unit="{mass}", ge=0)
    """On auto, it suits the scene."""
    new_mass_to: float | None = _NEW(None, "Mass, up to", unit="{mass}", blank="same", ge=0)
    """Masses are drawn evenly from the range."""
    new_charge: float = _NEW(0.0, "Charge", unit="{charge}")
    """Of each new body."""
    new_charge_to: float | None = _NEW(None, "Charge, up to", unit="{charge}", blank="same")
    """Charges are drawn evenly from the range."""
    new_nuclear: float = _NEW(0.0, "Nuclear charge")
    """Of each new body."""
    new_nuclear_to: float | None = _NEW(None, "Nuclear charge, up to", blank="same")
    """They are drawn evenly from the range."""
    new_radius: float | None = _NEW(None, "Radius", unit="{length}", ge=0)
    """On auto, it suits the scene."""
    new_vx: float = _NEW(0.0, "Velocity x", unit="{length}/{time}")
    """Shared by all."""
    new_vy: float = _NEW(0.0, "Velocity y", unit="{length}/{time}")
    """Shared by all."""
    new_spin: float = _NEW(0.0, "Spin", unit="rad/{time}")
    """The shape turns about z at this rate."""
    new_spread: float = _NEW(0.0, "Random speed", unit="{length}/{time}", ge=0)
    """Along each axis."""
    new_fixed: bool = _NEW(False, "Fixed")
    """Whether new bodies are held in place."""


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
        "Click for a star, then for a planet, and beside that for a moon.",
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
        "link",
        "Link",
        "Drag from one body to another. An end in empty space gets a fixed pivot.",
        "hold",
        ("link_kind", "link_stiffness", "link_damping"),
        "M4 10a2 2 0 1 0 0 4 2 2 0 0 0 0-4M20 10a2 2 0 1 0 0 4 2 2 0 0 0 0-4"
        "M6 12h1.5l1.5-4 2 8 2-8 2 8 1.5-4H18",
    ),
    replace(walls.TOOL, icon="M3 19h18M5 7l14 12M12 5.5a2 2 0 1 0 0 4 2 2 0 0 0 0-4"),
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
