"""The integrators, one a file, and the rule that chooses among them."""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from jostle.core.errors import InputError
from jostle.sims.nbody.forces.direct import DirectSum
from jostle.sims.nbody.forces.gpu_sum import GpuSum
from jostle.sims.nbody.forces.long_range import LongRange
from jostle.sims.nbody.integrators.hermite.method import Hermite
from jostle.sims.nbody.integrators.integrator import Integrator, few
from jostle.sims.nbody.integrators.leapfrog.adaptive import AdaptiveLeapfrog
from jostle.sims.nbody.integrators.leapfrog.fixed import BatchedLeapfrog, FixedLeapfrog
from jostle.sims.nbody.integrators.radau.method import GaussRadau
from jostle.sims.nbody.integrators.radau.with_tracers import RadauWithTracers, separable
from jostle.sims.nbody.integrators.runge_kutta import Euler, RungeKutta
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
KEEPERS: list[Integrator[Any]] = [
    FixedLeapfrog(),
    GaussRadau(),
    RungeKutta(),
    RadauWithTracers(),
    WisdomHolman(),
    Hermite(),
]
_CHOSEN: WeakKeyDictionary[System, Integrator[Any]] = WeakKeyDictionary()  # asked at every batch


def _suits_hermite(system: System) -> bool:
    """Single precision asks for speed above accuracy, and the tree and the GPU give no jerks."""
    s, colliders = system.forces[LongRange].sources, system.colliders
    solid = np.count_nonzero(system.bodies.radius) * colliders.bodies_touch
    if s.single or len(s.exerting) == 0 or solid > _MOST_SOLID or Hermite().refusal(system):
        return False
    solver = system.forces[LongRange].solver
    leaders = system.without_tracers.forces[LongRange].solver if len(system.tracers) else solver
    return not isinstance(solver, GpuSum) and type(leaders) is DirectSum


def _for_system(system: System) -> Integrator[Any]:
    p = system.parameters
    apart = p.dt is None and len(system.tracers) > _MOST_TRACERS_IN_STEP and separable(system)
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
        return AdaptiveLeapfrog()
    if apart and few(system.without_tracers):
        return RadauWithTracers()
    if few(system):
        return GaussRadau()
    return Hermite() if _suits_hermite(system) else AdaptiveLeapfrog()


def choose(state: State) -> Integrator[Any]:
    """Raises `InputError` if the method that is named can't take the system."""
    if (chosen := _CHOSEN.get(state.system)) is None:
        chosen = _CHOSEN[state.system] = _for_system(state.system)
    return AdaptiveLeapfrog() if state.leapfrog_steps_left else chosen
