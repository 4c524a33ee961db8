"""The leapfrog's drift, with continuous collision detection."""

from typing import NamedTuple

import numpy as np

from jostle.core import pool
from jostle.core.validation import Floats
from jostle.sims.nbody.bodies import Bodies
from jostle.sims.nbody.contact.candidates import candidates
from jostle.sims.nbody.contact.colliders import Colliders
from jostle.sims.nbody.contact.events import run_events
from jostle.sims.nbody.contact.impact import TIME, WIDTH
from jostle.sims.nbody.contact.mergers import Mergers
from jostle.sims.nbody.contact.resting import resolve_resting_contacts

_MOST_BOUNCES = 50_000  # in one call of a kernel, so that Ctrl-C is heard
_MOST_LOGS = 200  # A step with more bounces than these hold is far too long for any force.


class Drift(NamedTuple):
    bodies: Bodies  # fewer, after a merger
    x: Floats
    v: Floats
    a: Floats
    collisions: int
    log: Floats  # of the bounces, for `closing_kick`
    dissipated: float
    contact_rate2: float  # the largest pressing acceleration over size among resting contacts
    merged: Mergers  # among the bodies that it began with


def drift_with_collisions(
    bodies: Bodies, colliders: Colliders, dim: int, x: Floats, v: Floats, a: Floats, h: float
) -> Drift:
    """Move for `h` with the accelerations held at `a`."""
    left, span, collisions, dissipated, contact_rate2 = h, h, 0, 0.0, 0.0
    logs, whole = [np.empty((0, WIDTH))], Mergers.none(len(x) * colliders.merge)
    rows = whole.into.copy()  # of those that remain, among the first bodies
    while left > 0:
        pool.check_cancelled()
        near = candidates(colliders, x, v, a, min(span, left))
        x0, v0, x, v, span = x, v, x.copy(), v.copy(), near.span
        if colliders.merge:
            a = a.copy()
            colliders = colliders._replace(
                radius=bodies.radius.copy(), inertia=bodies.inertia.copy()
            )
        new, log = Mergers.none(len(x)), np.empty((min(8 * len(x) + 1000, _MOST_BOUNCES), WIDTH))
        flown, logged, count, lost, gentle = run_events(x, v, a, colliders, near, dim, h, new, log)
        into = new.into
        if logged and len(logs) < _MOST_LOGS:
            log[:logged, TIME] += h - left
            logs.append(log[:logged])
        contacts, sunk, most = near.contacts[: near.number], 0.0, 0.0
        if merged := bool(count and colliders.merge):
            contacts = contacts[into[contacts[:, 0]] == contacts[:, 0]]
        if flown > 0:
            sunk, most = resolve_resting_contacts((x0, v0), x, v, colliders, contacts, flown)
        if most > 0:  # What else the energy has changed by is the method's own error.
            work = (a * (x - x0) - (v - v0) * (v + v0) / 2).sum(axis=1)
            lost += min(max(float((bodies.inertia * work).sum()) - lost, 0.0), most)
        left, collisions, dissipated = left - flown, collisions + count, dissipated + lost
        contact_rate2 = max(contact_rate2, gentle, sunk)
        if merged:
            kept, place = into == np.arange(len(x)), np.searchsorted(rows, whole.into)
            whole, rows = Mergers(rows[into[place]], whole.apart + new.apart[:, place]), rows[kept]
            bodies, x, v, a = bodies.absorbed(into, dim), x[kept], v[kept], a[kept]
            colliders = Colliders(bodies.radius, bodies.inertia, bodies.fixed, *colliders[3:])
            del logs[1:]  # Their indices no longer hold.
    return Drift(
        bodies, x, v, a, collisions, np.concatenate(logs), dissipated, contact_rate2, whole
    )
