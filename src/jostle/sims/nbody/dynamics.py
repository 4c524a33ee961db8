"""Starts a run, hands its steps to an integrator, and says why when it can't go on."""

from dataclasses import replace

import numpy as np

from jostle.core import pool
from jostle.core.compiled import kernel
from jostle.core.errors import InputError, SimulationError
from jostle.core.simulation import rounding
from jostle.core.validation import Floats, in_3d
from jostle.sims.nbody.bodies import LARGEST, Bodies, in_range
from jostle.sims.nbody.forces.coincidence import shared_point
from jostle.sims.nbody.forces.formula_force import FormulaForce
from jostle.sims.nbody.forces.formula_pairs import FormulaPairForce
from jostle.sims.nbody.forces.long_range import LongRange
from jostle.sims.nbody.forces.nuclear import Nuclear
from jostle.sims.nbody.forces.rods import Rods
from jostle.sims.nbody.forces.springs import Springs
from jostle.sims.nbody.forces.term import NOBODY
from jostle.sims.nbody.integrators import choose
from jostle.sims.nbody.integrators.integrator import Integrator, StalledError
from jostle.sims.nbody.integrators.leapfrog.gpu_verlet import is_lost
from jostle.sims.nbody.parameters import NBodyParameters
from jostle.sims.nbody.setup.ledger import Ledger
from jostle.sims.nbody.state import Motion, State
from jostle.sims.nbody.system import System


def _check_own_physics(system: System, x: Floats) -> None:
    b, p, forces = system.bodies, system.parameters, system.forces
    for name in (
        name for name, each in p.forces.items() if len(each.get("force", ())) > system.dim
    ):
        raise InputError(f"In a 2D world, the force {name!r} can have no part along z.")
    if p.lorentz and forces.optional:
        raise InputError(
            "particle.js's lorentz factor can't take typed forces, links or relativity."
        )
    ends = forces[Rods].ends
    for i, j in ends[(x[ends[:, 0]] == x[ends[:, 1]]).all(axis=1)][:1] if len(ends) else ():
        raise InputError(
            f"A rod joins bodies {b.label(i)} and {b.label(j)}, which are at one point."
        )
    ends = np.append(ends, forces[Springs].ends)
    for i in ends[(b.inertia[ends] <= 0) & ~b.fixed[ends]][:1]:
        raise InputError(f"Body {b.label(i)} has no mass, so it can have no spring or rod.")
    if not p.period:
        return
    sources = forces[LongRange].sources
    if len(b) > 1 and (sources.G or sources.k_e or p.corrected):
        raise InputError("A periodic box is for short-range forces. Set G and k_e to 0.")
    if system.colliders.bodies_touch:
        raise InputError(
            "In a periodic box bodies can't collide. Set on_contact to 'pass', or use a Gas."
        )
    if forces[Nuclear].active and p.nuclear_range > p.boundary_size:
        raise InputError("In a periodic box, nuclear_range can be at most the boundary_size.")


def _require_apart(system: System, x: Floats) -> None:
    b, s, nuclear = system.bodies, system.forces[LongRange].sources, system.forces[Nuclear]
    singular = []
    if not (s.falloff.softening or s.falloff.core):
        remedy, charged = "Move one, or set a softening", np.flatnonzero(s.k_e * b.charge)
        singular += [(s.massive, s.tracers, remedy), (charged, NOBODY, remedy)]
    if system.parameters.nuclear_law in ("yukawa", "lennard-jones") and nuclear.law.core < 0:
        singular += [(nuclear.exerting, NOBODY, "Move one")]
    for exerting, feeling, remedy in singular:
        i, j = shared_point(x, exerting, feeling) if len(exerting) else (-1, -1)
        if i >= 0:
            raise InputError(
                f"Bodies {b.label(i)} and {b.label(j)} are at the same point, "
                f"where the force between them is infinite. {remedy}."
            )


def start(bodies: Bodies, x: Floats, v: Floats, p: NBodyParameters) -> State:
    """A checked state at time 0."""
    dim = x.shape[1]
    if dim == 2 and (p.g[2] or p.E[2] or p.B[0] or p.B[1]):
        raise InputError("In a 2D world, g and E lie in the plane and B points along z.")
    if p.boundary in ("box", "sphere"):
        for index in np.flatnonzero((bodies.radius >= p.boundary_size) & ~bodies.fixed)[:1]:
            raise InputError(
                f"Body {bodies.label(index)}, of radius {bodies.radius[index]:g}, "
                f"doesn't fit within a boundary_size of {p.boundary_size:g}."
            )
    for name, array in (("position", x), ("velocity", v), *bodies.arrays().items()):
        if array.dtype == np.float64 and name != "color" and not in_range(array):
            raise InputError(f"{name} must stay below {LARGEST:g} in size. Use larger units.")
    # A read-only array is another type to Numba, for which it would compile every kernel again.
    system = System(bodies, p, dim)
    x, v = (np.require(in_3d(a), requirements=["C", "W", "E"]) for a in (x, v))
    _check_own_physics(system, x)
    _require_apart(system, x)
    v = np.where(bodies.fixed[:, None], 0.0, v) if bodies.fixed.any() else v
    state = State(system, Motion(x, v))
    if p.integrator not in ("auto", "leapfrog"):
        choose(state)  # It may refuse.
    return state


@kernel
def _in_range(x: Floats, v: Floats) -> bool:
    within = True
    for i in range(len(x)):
        for k in range(3):
            within &= (abs(x[i, k]) <= LARGEST) & (abs(v[i, k]) <= LARGEST)
    return within


@np.errstate(all="ignore")
def forward(state: State, limit: float, most: int, clip: bool = False) -> State | None:
    if is_lost(old := state.system):  # A new system chooses its solver and its integrator anew.
        system = System(old.bodies, old.parameters, old.dim)
        return replace(
            state, system=system, motion=Motion(state.position, state.velocity), history=None
        )
    integrator = choose(state)
    try:
        if not isinstance(state.history, integrator.history):
            return replace(state, history=integrator.start(state))
        later = integrator.advance(state, limit, most, clip)
    except StalledError:
        raise _why_stalled(state) from None
    if later is None:
        return None
    if type(later.time) is not float or type(later.dissipated) is not float:  # but NumPy's
        later = replace(later, time=float(later.time), dissipated=float(later.dissipated))
    motion = later.motion
    if not (_in_range(*motion) if isinstance(motion, Motion) else motion.in_range()):
        raise _overflow(state)
    if len(later.bodies) < len(state.bodies) and (rods := later.system.forces[Rods]).active:
        v, energy = rods.held(later.position, later.velocity), later.bodies.kinetic_energy
        lost = later.dissipated + energy(later.velocity) - energy(v)
        later = replace(later, motion=Motion(later.position, v), dissipated=lost, history=None)
    if later.ledger is None and (state.ledger or len(later.bodies) < len(state.bodies)):
        return replace(later, ledger=state.ledger or Ledger.of(state.bodies))
    return later


@np.errstate(all="ignore")
def hidden_step(state: State) -> float:
    """See `Integrator.hidden`."""
    integrator = choose(state)
    if type(integrator).hidden is Integrator.hidden:
        return 0.0
    started = isinstance(state.history, integrator.history)
    return integrator.hidden(state if started else replace(state, history=integrator.start(state)))


def side_step(state: State, time: float) -> State:
    while time - state.time > rounding(time):
        pool.check_cancelled()
        later = forward(state, time, 1000, clip=True)
        assert later is not None
        state = later
    if state.time == time and state.history is None:
        return state
    return replace(state, time=time, history=None)


@np.errstate(all="ignore")
def _fault(state: State) -> SimulationError | None:
    """Of a typed force, now or just ahead."""
    x, v = state.position, state.velocity
    for ahead in np.array([0, 1e-12, 1e-9, 1e-6]) * state.time:
        if cause := state.system.forces.fault(x + ahead * v, v, state.time + ahead):
            return SimulationError(f"The run can't go on past time {state.time:.9g}. {cause}")
    return None


def _overflow(state: State) -> SimulationError:
    return _fault(state) or SimulationError(
        f"The motion overflowed after time {state.time:g}. "
        "Use weaker forces, a softening, or a shorter step."
    )


def _why_stalled(state: State) -> SimulationError:
    forces, x = state.system.forces, state.position
    if forces[FormulaForce].active or forces[FormulaPairForce].active:
        return _fault(state) or SimulationError(
            f"A force grows without limit at time {state.time:.9g}. If it is a typed one, soften "
            "it, as with sqrt(r**2 + 0.01) for r. If bodies hit head-on, give them a radius."
        )
    with np.errstate(all="ignore"):
        size = np.linalg.norm(forces.evaluate(x, state.velocity).total, axis=1)
    exerting = np.unique(np.concatenate([term.exerting for term in forces.active]))
    i = int(np.argmax(size))
    others = exerting[exerting != i]
    if len(others) == 0 or not np.isfinite(size).all():
        return _overflow(state)
    j = int(others[np.argmin(np.linalg.norm(x[others] - x[i], axis=1))])
    first, second = (state.bodies.label(k) for k in sorted((i, j)))
    return SimulationError(
        f"Bodies {first} and {second} hit head-on at time {state.time:.9g}, where the force "
        "between them is infinite. Give them a radius, or set a softening."
    )
