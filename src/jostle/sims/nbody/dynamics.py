"""Chooses the integrator, and says why when a run can't go on."""

from dataclasses import replace

import numpy as np

from jostle.core import pool
from jostle.core.errors import InputError, SimulationError
from jostle.core.simulation import rounding
from jostle.core.validation import Floats, Integers
from jostle.sims.nbody.bodies import Bodies
from jostle.sims.nbody.forces.coincidence import shared_point
from jostle.sims.nbody.integrators import leapfrog, radau
from jostle.sims.nbody.integrators.step_control import StalledError
from jostle.sims.nbody.parameters import NBodyParameters
from jostle.sims.nbody.state import LARGEST, LeapfrogMemory, Motion, State, in_range
from jostle.sims.nbody.system import Forces


def start(bodies: Bodies, parameters: NBodyParameters, dim: int, x: Floats, v: Floats) -> State:
    """A checked state at time 0."""
    p = parameters
    if dim == 2 and (p.g[2] or p.E[2] or p.B[0] or p.B[1]):
        raise InputError("In a 2D world, g and E lie in the plane and B points along z.")
    if p.boundary != "none":
        for index in np.flatnonzero((bodies.radius >= p.boundary_size) & ~bodies.fixed)[:1]:
            raise InputError(
                f"Body {bodies.label(index)}, of radius {bodies.radius[index]:g}, "
                f"doesn't fit within a boundary_size of {p.boundary_size:g}."
            )
    for name, array in (("position", x), ("velocity", v), *vars(bodies).items()):
        if array.dtype == np.float64 and not in_range(array):
            raise InputError(f"{name} must stay below {LARGEST:g} in size. Use larger units.")
    forces = Forces(bodies, parameters, dim)
    if not p.contact_distance:
        _refuse_infinite_forces(forces, x)
    return State(
        forces, Motion(x, np.where(bodies.fixed[:, None], 0.0, v) if bodies.fixed.any() else v)
    )


def _refuse_infinite_forces(forces: Forces, x: Floats) -> None:
    b, p, far = forces.bodies, forces.parameters, forces.long_range
    groups: list[
        tuple[Integers, Integers]
    ] = []  # those that only feel a force, and those that exert it
    if p.softening == 0:
        charged = np.flatnonzero(b.charge if far.k_e else [])
        groups += [(far.tracers, far.massive), (charged[:0], charged)]
    if p.nuclear_law in ("yukawa", "lennard-jones"):
        groups.append((forces.nucleons[:0], forces.nucleons))
    for feeling, exerting in groups:
        i, j = shared_point(x, exerting, feeling) if len(exerting) else (-1, -1)
        if i >= 0:
            remedy = "Move one" if exerting is forces.nucleons else "Move one, or set a softening"
            raise InputError(
                f"Bodies {b.label(i)} and {b.label(j)} are at the same point, "
                f"where the force between them is infinite. {remedy}."
            )


def forward(state: State, limit: float, most: int, clip: bool = False) -> State | None:
    forces = state.forces
    high_order = forces.parameters.dt is None and forces.few and state.probation == 0
    try:
        with np.errstate(all="ignore"):
            if isinstance(state.memory, LeapfrogMemory):
                later = leapfrog.forward(state, limit, most, clip)
            elif high_order:
                later = radau.forward(state, limit, most, clip)
            else:
                later = leapfrog.begin(state)
    except StalledError:
        raise _why_stalled(state) from None
    if later is not None and not later.motion.in_range():
        raise _overflow(state)
    return later


def side_step(state: State, time: float) -> State:
    while time - state.time > rounding(time):
        pool.check_wanted()
        later = forward(state, time, 1000, clip=True)
        assert later is not None
        state = later
    return replace(state, time=time, memory=None)


def _overflow(state: State) -> SimulationError:
    return SimulationError(
        f"The motion overflowed after time {state.time:g}. "
        "Use weaker forces, a softening, or a shorter step."
    )


def _why_stalled(state: State) -> SimulationError:
    forces, x = state.forces, state.position
    with np.errstate(all="ignore"):
        pull = np.linalg.norm(forces.pull(x, state.velocity).total, axis=1)
    exerting = np.union1d(forces.long_range.sources, forces.nucleons)
    i = int(np.argmax(pull))
    others = exerting[exerting != i]
    if len(others) == 0 or not np.isfinite(pull).all():
        return _overflow(state)
    j = int(others[np.argmin(np.linalg.norm(x[others] - x[i], axis=1))])
    first, second = (forces.bodies.label(k) for k in sorted((i, j)))
    return SimulationError(
        f"Bodies {first} and {second} hit head-on at time {state.time:.9g}, where the force "
        "between them is infinite. Give them a radius, or set a softening."
    )
