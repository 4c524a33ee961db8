"""What each of the sandbox's tools does."""

from collections.abc import Callable
from typing import Any

import numpy as np

from jostle.core import colors
from jostle.core.errors import InputError, warn
from jostle.core.validation import Floats, Integers
from jostle.sims.nbody.model import NBody
from jostle.sims.nbody.view import links, marks, orbiting
from jostle.sims.nbody.view.scene import ring, shown_radius
from jostle.sims.nbody.view.selection import (
    arrow_of,
    places,
    rows_of,
    rows_with,
    select,
    to_world,
    velocity_for,
)
from jostle.view import walls
from jostle.view.stage import Stage
from jostle.view.tools import Gesture

_GRIP = 14  # pixels
_CLICK = 5


def _grabbed(stage: Stage[NBody], gesture: Gesture) -> Integers:
    ids = [] if gesture.grabbed is None else [gesture.grabbed]
    return rows_with(stage, np.array(ids, dtype=np.int64))


def _foresee(stage: Stage[NBody], gesture: Gesture, rows: Integers) -> None:
    from jostle.sims.nbody.view import prediction  # It needs kernels.

    showing = len(rows) == 1 and not gesture.done and not stage.sim.fixed[rows[0]]
    stage.mark = marks.Path(prediction.path(stage, int(rows[0]))) if showing else None


def _move(stage: Stage[NBody], gesture: Gesture) -> None:
    sim, rows, grabbed = stage.sim, rows_of(stage), _grabbed(stage, gesture)
    dragged = gesture.length > _CLICK * gesture.pixel
    if len(rows) == 1 and not sim.fixed[rows[0]]:
        place, arrow = places(stage, rows)[0], arrow_of(stage, int(rows[0]))
        tip = place + marks.handle(stage, arrow)
        to_body, to_tip = np.linalg.norm(gesture.on_screen(np.stack([place, tip])), axis=1)
        if to_tip < min(_GRIP * gesture.pixel, to_body):
            if dragged:
                arrow = tip + gesture.carrying(tip) - place
                sim.edit(rows, velocity=velocity_for(stage, place, arrow)[: sim.dim])
            return _foresee(stage, gesture, rows)
    if not np.isin(grabbed, rows).any():
        rows = grabbed
        select(stage, rows)
    if len(grabbed) and dragged:
        links.drag(sim, rows, to_world(stage, gesture.carrying(places(stage, grabbed)[0])))
    return _foresee(stage, gesture, rows)


def _usual(stage: Stage[NBody]) -> dict[str, Any]:
    """The properties of a new body: the viewer's, or else like those of the others."""
    sim, d = stage.sim, stage.display
    massive = sim.mass[(sim.mass > 0)]
    mass = np.median(massive) if len(massive) else 1.0
    radius = np.median(sim.radius) if len(sim.radius) else stage.view.radius / 40
    return {
        "mass": mass if d.new_mass is None else d.new_mass,
        "radius": radius if d.new_radius is None else d.new_radius,
        "charge": d.new_charge,
        "nuclear_charge": d.new_nuclear,
    }


def _add(stage: Stage[NBody], place: Floats, velocity: Floats, **properties: Any) -> Integers:
    sim = stage.sim
    return sim.add(to_world(stage, place)[: sim.dim], velocity[: sim.dim], **properties)


def _throw(stage: Stage[NBody], gesture: Gesture) -> None:
    """The body covers the dragged distance in a second of playback."""
    velocity = velocity_for(stage, gesture.start, gesture.end - gesture.start)
    rows = _add(stage, gesture.start, velocity, **_usual(stage), fixed=stage.display.new_fixed)
    if not gesture.done:
        select(stage, rows)
    _foresee(stage, gesture, rows)


def _orbit(stage: Stage[NBody], gesture: Gesture) -> None:
    sim, chosen, properties = stage.sim, rows_of(stage), _usual(stage)
    about = chosen if len(chosen) == 1 else None
    # In 3D it goes into the level plane of its centre, unless that is seen edge on.
    level = 0.0 if about is None else places(stage, about)[0, 2]
    place = gesture.on_level(level)[-1] if abs(gesture.axes[2, 2]) > 0.2 else gesture.end
    if not len(sim.mass):
        _add(stage, place, np.zeros(3), **properties)
        return
    automatic = [k for k in ("mass", "radius") if getattr(stage.display, f"new_{k}") is None]
    given = {name: value for name, value in properties.items() if name not in automatic}
    grip = 2 * _GRIP * gesture.pixel
    rows, remark = orbiting.add(sim, to_world(stage, place), about, grip, given)
    if remark and gesture.done:
        warn(remark)
    _foresee(stage, gesture, rows)


def _brush(stage: Stage[NBody], gesture: Gesture) -> None:
    sim, d, properties = stage.sim, stage.display, _usual(stage)
    size = gesture.length if gesture.length > _CLICK * gesture.pixel else stage.seen.radius / 5
    if d.new_mass is None:
        properties["mass"] /= d.new_count if len(sim.mass) < d.new_count else 1
    if d.new_radius is None:
        spacing = min(np.pi / d.new_count, 1) if d.new_shape == "ring" else d.new_count**-0.5
        properties["radius"] = min(properties["radius"], 0.45 * size * spacing)
    tops = {"mass": d.new_mass_to, "charge": d.new_charge_to, "nuclear_charge": d.new_nuclear_to}
    properties |= {name: (properties[name], top) for name, top in tops.items() if top is not None}
    sim.generate(
        d.new_count,
        d.new_shape,
        to_world(stage, gesture.start)[: sim.dim],
        size,
        velocity=[d.new_vx, d.new_vy, 0][: sim.dim],
        spin=d.new_spin,
        spread=d.new_spread,
        seed=len(sim.mass),
        fixed=d.new_fixed,
        **properties,
    )


def _body_at(stage: Stage[NBody], gesture: Gesture, place: Floats) -> int | None:
    seen = gesture.on_screen(places(stage, slice(None))) - gesture.on_screen(place[None])
    gaps = np.nan_to_num(np.linalg.norm(seen, axis=1) - shown_radius(stage.sim.state), nan=np.inf)
    return int(np.argmin(gaps)) if gaps.min(initial=np.inf) < _GRIP * gesture.pixel else None


def _link(stage: Stage[NBody], gesture: Gesture) -> None:
    sim, d, tips = stage.sim, stage.display, np.stack([gesture.start, gesture.end])
    stage.mark = None if gesture.done else marks.Path(tips)
    if not gesture.done:
        return
    i, j = ends = [_body_at(stage, gesture, tip) for tip in tips]
    if i == j:
        raise InputError("Drag from a body to another, or to a place for a pivot.")
    if i is None or j is None:
        body = places(stage, slice(None))[i or j or 0]
        place = body + gesture.carrying(body) * (1 if j is None else -1)
        place = tips[ends.index(None)] if sim.dim == 2 else place
        pivot = int(_add(stage, place, np.zeros(3), mass=0, fixed=True, color=colors.GREY)[0])
        i, j = (pivot if end is None else end for end in ends)
    sim.unlink(i, j)
    if d.link_kind == "rod":
        sim.rod(i, j)
    else:
        stiffness = d.link_stiffness or links.usual_stiffness(sim, i, j, stage.view.speed)
        sim.spring(i, j, stiffness, damping=d.link_damping)


def _wall(stage: Stage[NBody], gesture: Gesture) -> None:
    sim, near = stage.sim, 6 * gesture.pixel
    ends = (gesture.path if sim.dim == 2 else gesture.on_level(0.0))[[0, -1]]
    box = np.array(sim.parameters.half_widths[:2]) if sim.parameters.boundary == "box" else np.inf

    def to_the_box(end: Floats) -> Floats:
        return np.where(abs(abs(end) - box) < near, np.copysign(box, end), end)

    ends = np.array([to_world(stage, end)[:2] for end in ends])
    walls.draw(sim, ends, near, gesture.done, to_the_box)


def _enclose(
    stage: Stage[NBody], gesture: Gesture, outline: Floats, inside: Callable[[Floats], Any]
) -> None:
    """`outline` is on the screen, from the start of the drag."""
    stage.mark = None if gesture.done else marks.Path(gesture.start + outline @ gesture.axes[:2])
    if not gesture.done:
        return
    rows = _grabbed(stage, gesture)
    if gesture.length > _CLICK * gesture.pixel:
        rows = np.flatnonzero(inside(gesture.on_screen(places(stage, slice(None)))))
    select(stage, np.union1d(rows, rows_of(stage)) if gesture.adding else rows)


def _box(stage: Stage[NBody], gesture: Gesture) -> None:
    corner = gesture.on_screen(gesture.path[-1:])[0]
    outline = corner * np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]])
    _enclose(
        stage, gesture, outline, lambda p: (abs(p - corner / 2) <= abs(corner) / 2).all(axis=1)
    )


def _circle(stage: Stage[NBody], gesture: Gesture) -> None:
    outline = ring(gesture.length)[:, :2]
    _enclose(stage, gesture, outline, lambda p: np.linalg.norm(p, axis=1) <= gesture.length)


def _ruler(stage: Stage[NBody], gesture: Gesture) -> None:
    if gesture.length <= _CLICK * gesture.pixel:
        stage.mark = None
        return
    ends, seen = [], gesture.on_screen(places(stage, slice(None)))
    for place in (gesture.start, gesture.end):
        gaps = np.nan_to_num(
            np.linalg.norm(seen - gesture.on_screen(place[None]), axis=1), nan=np.inf
        )
        on_a_body = gaps.min(initial=np.inf) < _GRIP * gesture.pixel
        ends.append(stage.sim.ids[[np.argmin(gaps)] if on_a_body else []])
    stage.mark = marks.Ruler(np.stack([gesture.start, gesture.end]), (ends[0], ends[1]))


BY_TOOL: dict[str, Callable[[Stage[NBody], Gesture], None]] = {
    "move": _move,
    "throw": _throw,
    "orbit": _orbit,
    "brush": _brush,
    "link": _link,
    "wall": _wall,
    "box": _box,
    "circle": _circle,
    "ruler": _ruler,
}
