"""The leapfrog's drift, with continuous collision detection."""

from typing import NamedTuple

import numpy as np

from jostle.core import pool
from jostle.core.arrays import Floats2D
from jostle.core.compiled import entry
from jostle.core.errors import SimulationError
from jostle.core.validation import Floats, Integers
from jostle.sims.nbody.bodies import Bodies
from jostle.sims.nbody.contact import lasting as kept
from jostle.sims.nbody.contact.candidates import MOST_CONTACTS, OVERFLOWED, candidates
from jostle.sims.nbody.contact.colliders import Colliders
from jostle.sims.nbody.contact.events import run_events
from jostle.sims.nbody.contact.impact import TIME, WIDTH
from jostle.sims.nbody.contact.lasting import Lasting, Support
from jostle.sims.nbody.contact.mergers import Mergers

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
    contact_rate2: float  # the largest pressing acceleration over size among gentle contacts
    merged: Mergers  # among the bodies that it began with
    contacts: Integers  # that may be touching at its end
    support: Support


class Flight(NamedTuple):
    contacts: Integers
    log: Floats
    fault: int  # of `candidates`, or 0
    span: float  # that they were found for
    flown: float
    collisions: int
    dissipated: float
    contact_rate2: float


@entry
def fly(
    motion: tuple[Floats2D, Floats2D, Floats2D],
    colliders: Colliders,
    before: tuple[Lasting, Support],
    dim: int,
    times: tuple[float, float, float],
    merged: Mergers,
) -> Flight:
    """One stretch of a drift, in place. `times` are the step, what has gone of it, and a span."""
    (x, v, a), (h, gone, span) = motion, times
    near = candidates(colliders, x, v, a, span)
    contacts, log = (
        near.contacts[: max(near.number, 0)],
        np.empty((min(8 * len(x) + 100, _MOST_BOUNCES), WIDTH)),
    )
    if near.number < 0:
        return Flight(contacts, log[:0], near.number, span, 0.0, 0, 0.0, 0.0)
    resting = kept.places_among(before[0], contacts), before[1]
    flown, logged, count, lost, gentle = run_events(
        x, v, a, colliders, near, resting, dim, h, merged, log
    )
    for k in range(logged):
        log[k, TIME] += gone
    return Flight(contacts, log[:logged], 0, near.span, flown, count, lost, gentle)


def refusal(fault: int) -> SimulationError:
    if fault == OVERFLOWED:
        return SimulationError("The motion has overflowed. Use a shorter step.")
    return SimulationError(
        f"More than {MOST_CONTACTS:,} pairs of bodies overlap. "
        "Make the radii smaller, or set on_contact to 'pass'."
    )


def drift_with_collisions(
    bodies: Bodies,
    colliders: Colliders,
    dim: int,
    motion: tuple[Floats, Floats, Floats],
    before: tuple[Lasting, Support],
    h: float,
) -> Drift:
    """Move for `h` with the accelerations held. Contacts that are too gentle to bounce sink in."""
    left, span, collisions, dissipated, contact_rate2 = h, h, 0, 0.0, 0.0
    x, v, a, (lasting, support) = (
        motion[0].copy(),
        motion[1].copy(),
        motion[2] + before[1].held,
        before,
    )
    logs, whole = [np.empty((0, WIDTH))], Mergers.none(len(x) * colliders.merge)
    rows, contacts = (
        whole.into.copy(),
        kept.NONE.ends,
    )  # of those that remain, among the first bodies
    while left > 0:
        pool.check_cancelled()
        if colliders.merge:
            colliders = colliders._replace(
                radius=bodies.radius.copy(), inertia=bodies.inertia.copy()
            )
        new, times = Mergers.none(len(x)), (float(h), float(h - left), float(min(span, left)))
        flight = fly((x, v, a), colliders, (lasting, support), dim, times, new)
        if flight.fault:
            raise refusal(flight.fault)
        logs += [flight.log] * (len(logs) < _MOST_LOGS)
        left, span, contacts, into = left - flight.flown, flight.span, flight.contacts, new.into
        collisions, dissipated = collisions + flight.collisions, dissipated + flight.dissipated
        contact_rate2 = max(contact_rate2, flight.contact_rate2)
        if flight.collisions and colliders.merge:
            stay, place = into == np.arange(len(x)), np.searchsorted(rows, whole.into)
            whole, rows = Mergers(rows[into[place]], whole.apart + new.apart[:, place]), rows[stay]
            bodies, x, v, a = bodies.absorbed(into, dim), x[stay], v[stay], a[stay]
            colliders = Colliders(bodies.radius, bodies.inertia, bodies.fixed, *colliders[3:])
            support = Support._make(part[stay] for part in support)
            contacts = contacts[(contacts[:, 1] < 0) & stay[contacts[:, 0]]]
            contacts[:, 0], lasting = np.cumsum(stay)[contacts[:, 0]] - 1, kept.NONE
            del logs[1:]  # Their indices no longer hold.
    a = (
        motion[2]
        if not len(rows) or len(x) == len(motion[0])
        else a - support.held * ~support.struck[:, None]
    )
    counts = collisions, np.concatenate(logs), dissipated, contact_rate2
    return Drift(bodies, x, v, a, *counts, whole, contacts, support)
