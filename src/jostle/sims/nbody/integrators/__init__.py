"""The integrators, one a file, and the rule that chooses among them."""

from typing import Any
from weakref import WeakKeyDictionary

from jostle.core.errors import InputError
from jostle.sims.nbody.integrators.adaptive_leapfrog import AdaptiveLeapfrog
from jostle.sims.nbody.integrators.integrator import Integrator, few
from jostle.sims.nbody.integrators.leapfrog import BatchedLeapfrog, FixedLeapfrog
from jostle.sims.nbody.integrators.radau import GaussRadau
from jostle.sims.nbody.integrators.runge_kutta import Euler, RungeKutta
from jostle.sims.nbody.state import State
from jostle.sims.nbody.system import System

_NAMED: dict[str, Integrator[Any]] = {
    "radau": GaussRadau(),
    "rk4": RungeKutta(),
    "euler": Euler(),
}
# Each kind of history has one keeper, which stores it whichever method is now in use.
KEEPERS: list[Integrator[Any]] = [FixedLeapfrog(), GaussRadau(), RungeKutta()]
_CHOSEN: WeakKeyDictionary[System, Integrator[Any]] = WeakKeyDictionary()  # asked at every batch


def _for_system(system: System) -> Integrator[Any]:
    p = system.parameters
    if named := _NAMED.get(p.integrator):
        if reason := named.refusal(system):
            raise InputError(f"The integrator {p.integrator!r} {reason}. Set integrator to 'auto'.")
        return named
    if p.dt is not None:
        return BatchedLeapfrog() if few(system) and not system.colliders.active else FixedLeapfrog()
    return GaussRadau() if few(system) and p.integrator == "auto" else AdaptiveLeapfrog()


def choose(state: State) -> Integrator[Any]:
    """Raises `InputError` if the method that is named can't take the system."""
    if (chosen := _CHOSEN.get(state.system)) is None:
        chosen = _CHOSEN[state.system] = _for_system(state.system)
    return AdaptiveLeapfrog() if state.leapfrog_steps_left else chosen
