"""The forces in springs and rods."""

import numpy as np

from jostle.core.errors import InputError
from jostle.core.validation import Floats, Integers
from jostle.sims.nbody.contact import lasting
from jostle.sims.nbody.forces.rods import TOTAL, Rods
from jostle.sims.nbody.forces.springs import Springs
from jostle.sims.nbody.forces.term import NOBODY
from jostle.sims.nbody.integrators import step_control
from jostle.sims.nbody.integrators.leapfrog import verlet
from jostle.sims.nbody.state import State

_GLANCE = 1e-5  # of the time to cross the scene


def _of_rods(state: State) -> Floats:
    system, x, v = state.system, state.position, state.velocity
    forces, a = system.forces, system.forces.evaluate(x, v).total.copy()
    if system.colliders.active:  # A few brief steps show what the surfaces bear.
        h = _GLANCE * step_control.crossing_time(
            x, v, a, system.colliders.wall_size or float(np.ptp(x, axis=0).max()), state.time
        )
        step = verlet.step(state, a, h)
        if step.after.system is system:
            step = verlet.step(step.after, step.forces.total, h, lasts=step.lasting)
        if step.after.system is system:
            lasting.add_forces(step.lasting, system.colliders, x, NOBODY, a)
    forces.completed(x, v, state.time, a)
    rods, pull = forces[Rods], np.full(len(forces[Rods].ends) + 1, np.nan)
    if records := forces.for_a_crowd(v).optional:
        pull[rods.solved] = records[-1].each[TOTAL]
    return np.asarray(pull[:-1] * system.parameters.distances(x, rods.ends))


def tensions(state: State, pairs: Integers) -> Floats:
    rods, springs, count = (
        state.system.forces[Rods],
        state.system.forces[Springs],
        len(state.bodies),
    )
    wanted, ends = (
        np.sort(each, axis=1) @ [count, 1] for each in (pairs, np.vstack([rods.ends, springs.ends]))
    )
    for i, j in pairs[~np.isin(wanted, ends)][:1]:
        raise InputError(
            f"No rod or spring joins bodies {state.bodies.label(i)} and {state.bodies.label(j)}."
        )
    found = np.zeros(len(ends))
    found[len(rods.ends) :] = springs.tensions(state.position, state.velocity)
    if np.isin(ends[: len(rods.ends)], wanted).any():
        found[: len(rods.ends)] = _of_rods(state)
    keys, which = np.unique(ends, return_inverse=True)
    sums = np.bincount(which, found)[np.searchsorted(keys, wanted)].astype(float)
    for i, j in pairs[np.isnan(sums)][:1]:
        raise InputError(
            f"The rod between bodies {state.bodies.label(i)} and {state.bodies.label(j)} is "
            "held at full stretch, so its tension has no definite value."
        )
    return sums
