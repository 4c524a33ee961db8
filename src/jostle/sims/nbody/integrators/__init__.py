"""The integrators, one a file, and the rule that chooses among them."""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from jostle.core.errors import InputError
from jostle.sims.nbody.forces.direct import DirectSum
from jostle.sims.nbody.forces.external import External
from jostle.sims.nbody.forces.gpu_sum import GpuSum
from jostle.sims.nbody.forces.long_range import LongRange
from jostle.sims.nbody.integrators.hermite.method import Hermite
from jostle.sims.nbody.integrators.integrator import Integrator, few
from jostle.sims.nbody.integrators.leapfrog.adaptive import AdaptiveLeapfrog
from jostle.sims.nbody.integrators.leapfrog.blocks import BlockLeapfrog
from jostle.sims.nbody.integrators.leapfrog.fixed import BatchedLeapfrog, FixedLeapfrog
from jostle.sims.nbody.integrators.radau.method import GaussRadau
from jostle.sims.nbody.integrators.runge_kutta import Euler, RungeKutta
from jostle.sims.nbody.integrators.tracers.method import RadauWithTracers
from jostle.sims.nbody.integrators.wisdom_holman.method import WisdomHolman
from jostle.sims.nbody.state import State
from jostle.sims.nbody.system import System

_MOST_TRACERS_IN_STEP = 16  # So few are quicker to take along with the rest.
_MOST_SOLID = 4000  # The Hermite scheme tries all their pairs for contact.
_NAMED: dict[str, Integrator[Any]] = {
    "radau": GaussRadau(),
    "wisdom-holman": WisdomHolman(),
    "hermite": Hermite(),
    "rk4": RungeKutta(),
    "euler": Euler(),
}
# Each kind of history has one keeper, which stores it whichever method is now in use.
SERIALISERS: list[Integrator[Any]] = [
    FixedLeapfrog(),
    GaussRadau(),
    RungeKutta(),
    RadauWithTracers(),
    WisdomHolman(),
    Hermite(),
    BlockLeapfrog(),
]
_CHOSEN: WeakKeyDictionary[System, Integrator[Any]] = WeakKeyDictionary()  # asked at every batch


def _for_many(system: System, named_leapfrog: bool) -> Integrator[Any]:
    p, forces, colliders = system.parameters, system.forces, system.colliders
    gravity, external = forces[LongRange], forces[External]
    plain = set(forces.active) <= {gravity, external} and not external.moving and not p.corrected
    if not plain or len(gravity.exerting) == 0 or isinstance(gravity.solver, GpuSum):
        return AdaptiveLeapfrog()
    # Single precision asks for speed above accuracy, and the tree gives no jerks.
    leaders = system.without_tracers if len(system.tracers) else system
    direct = isinstance(leaders.forces[LongRange].solver, DirectSum) and p.method != "tree"
    solid = np.count_nonzero(system.bodies.radius) * colliders.bodies_touch
    if direct and p.precision != "single" and solid <= _MOST_SOLID and not named_leapfrog:
        return Hermite()
    return AdaptiveLeapfrog() if colliders.active else BlockLeapfrog()


def _for_system(system: System) -> Integrator[Any]:
    p = system.parameters
    apart = p.dt is None and _MOST_TRACERS_IN_STEP < len(system.tracers) < len(system.bodies)
    apart &= not system.forces.optional  # The tracers' own steps know only the built-in forces.
    if (
        named := RadauWithTracers()
        if apart and p.integrator == "radau"
        else _NAMED.get(p.integrator)
    ):
        if reason := named.refusal(system):
            raise InputError(f"The integrator {p.integrator!r} {reason}. Set integrator to 'auto'.")
        return named
    if p.dt is not None:
        return BatchedLeapfrog() if few(system) and not system.colliders.active else FixedLeapfrog()
    if p.integrator == "leapfrog":
        return AdaptiveLeapfrog() if few(system) else _for_many(system, True)
    if apart and few(system.without_tracers):
        return RadauWithTracers()
    return GaussRadau() if few(system) else _for_many(system, False)


def choose(state: State) -> Integrator[Any]:
    """Raises `InputError` if the method that is named can't take the system."""
    if (chosen := _CHOSEN.get(state.system)) is None:
        chosen = _CHOSEN[state.system] = _for_system(state.system)
    return AdaptiveLeapfrog() if state.leapfrog_steps_left else chosen
