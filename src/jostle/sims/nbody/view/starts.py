"""What a viewer's edits make of a start."""

import numpy as np

from jostle.core.errors import unknown, warn
from jostle.sims.nbody.model import NBody
from jostle.sims.nbody.typed import LINK_COLUMNS
from jostle.sims.nbody.view.following import followed
from jostle.view import walls
from jostle.view.stage import Stage

_SUMMED = ("mass", "inertia", "charge", "nuclear_charge", "radius")  # by a merger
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
