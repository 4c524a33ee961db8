"""What a viewer's edits make of a start."""

from contextlib import suppress

import numpy as np

from jostle.core.errors import InputError, warn
from jostle.core.parameters import Slider
from jostle.sims.nbody.model import NBody
from jostle.sims.nbody.typed import LINK_COLUMNS
from jostle.sims.nbody.view.following import followed
from jostle.view import walls
from jostle.view.controls import Setting
from jostle.view.stage import Stage

_SUMMED = ("mass", "inertia", "charge", "nuclear_charge", "radius")  # by a merger
_MOST_OFFERED = 12
_MOTION = ("position", "velocity")
PROPERTIES = (*_SUMMED, "name", "color", "color_charge", "drawn_radius")


def as_start(edited: NBody) -> NBody:
    """Its clock is put back, unless a field, the view or the calendar keeps time by it."""
    p, timed = edited.parameters, edited.state.system.forces.timed
    if not (p.E_frequency or timed or edited.view.spin or p.epoch):
        edited.start_clock(0, max(edited.steps, 1))
    return edited


def _carry_changes(fresh: NBody, own: NBody, built: NBody) -> None:
    """To the preset's own bodies. What the setup changes is the setup's."""
    rows = np.flatnonzero(own.ids < len(built.mass))
    ids, has_run = own.ids[rows], bool(own.time or own.steps)
    merged = own.state.collisions and own.parameters.on_contact == "merge"
    changes = {}
    for name in (*PROPERTIES, "fixed", *_MOTION):
        mine, old, new = (
            (sim.state.bodies.own_inertia if name == "inertia" else getattr(sim, name))[chosen]
            for sim, chosen in ((own, rows), (built, ids), (fresh, ids))
        )
        kept = (old == new).all(axis=tuple(range(1, old.ndim)))
        kept &= own.fixed[rows] if name in _MOTION and has_run else not (merged and name in _SUMMED)
        changes[name] = np.where(kept, mine.T, new.T).T
    fresh.edit(ids, **changes)
    if not merged and len(ids) < len(built.mass):
        fresh.remove(np.setdiff1d(built.ids, ids))


def carry_over(stage: Stage[NBody], own: NBody, built: NBody) -> None:
    fresh, count = stage.sim, len(built.mass)
    for sim in (fresh, built):
        sim.set_dim(own.dim)
    if alike := len(fresh.mass) == count:
        _carry_changes(fresh, own, built)
    if own.time or own.steps or not alike:
        warn("The preset's own bodies start anew, with any that you added. Undo goes back.")
    added = np.flatnonzero(own.ids >= count)
    before = fresh.parameters
    rows = fresh.include(own.subset(added)) if len(added) else added
    new_ids = {k: k for k in fresh.ids[fresh.ids < count].tolist()}
    new_ids |= zip(own.ids[added].tolist(), fresh.ids[rows].tolist(), strict=True)
    links = {}
    for name in LINK_COLUMNS:  # The viewer's own, and what is left of the preset's.
        mine, old = set(getattr(own.parameters, name)), set(getattr(built.parameters, name))
        cut = {row[:2] for row in old - mine}
        made = [
            row
            for row in getattr(own.parameters, name)
            if row not in old and new_ids.keys() >= {*row[:2]}
        ]
        links[name] = [row for row in getattr(before, name) if row[:2] not in cut]
        links[name] += [(new_ids[int(i)], new_ids[int(j)], *rest) for i, j, *rest in made]
    fresh.set(**links, inner_walls=walls.carried(own.parameters, built.parameters, before))
    for row in rows[np.isin(added, followed(own.state.bodies, stage.display.follow))]:
        stage.display = stage.display.changed({"follow": fresh.ids[row]})


def settings(sim: NBody) -> list[Setting]:
    """The first few bodies' own values, and their elements."""
    found, b = [], sim.state.bodies
    size, speed = (
        float(np.ptp(sim.position, axis=0).max() or 1),
        float(abs(sim.velocity).max() or 1),
    )
    for row in range(min(len(b), _MOST_OFFERED)):
        name = str(b.name[row])
        key = name if name in b.row_by_name and name and not name.isdecimal() else str(b.ids[row])
        own = {
            k: (v, Slider(v / 10, v * 10, "log"))
            for k in _SUMMED
            if (v := getattr(sim, k)[row]) > 0
        }
        own.pop("inertia", None)
        for k, x, v in zip("xyz", sim.position[row], sim.velocity[row], strict=False):
            own[k] = x, Slider(x - size / 2, x + size / 2)
            own |= {} if b.fixed[row] else {f"v{k}": (v, Slider(v - speed / 2, v + speed / 2))}
        with suppress(InputError):
            elements = sim.elements(row)
            if (a := elements["semi_major_axis"]) > 0 and elements["eccentricity"] < 0.999:
                ranges = {"semi_major_axis": (a / 2, 1.5 * a), "eccentricity": (0, 0.9)}
                ranges |= {"inclination": (0, 180)} if sim.dim == 3 else {}
                ranges |= dict.fromkeys(("periapsis_argument", "true_anomaly"), (0, 360))
                own |= {k: (elements[k], Slider(*ends)) for k, ends in ranges.items()}
        found += [
            Setting(
                f"{key}.{k}", f"{name or f'Body {key}'}: {k.replace('_', ' ')}", float(v), usual
            )
            for k, (v, usual) in own.items()
        ]
    return found
