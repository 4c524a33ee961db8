"""The integrators, one a file, and the rule that chooses among them."""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from jostle.sims.nbody.forces.long_range import LongRange
from jostle.sims.nbody.forces.nuclear import Nuclear
from jostle.sims.nbody.integrators.adaptive_leapfrog import AdaptiveLeapfrog
from jostle.sims.nbody.integrators.integrator import Integrator
from jostle.sims.nbody.integrators.leapfrog import BatchedLeapfrog, FixedLeapfrog
from jostle.sims.nbody.integrators.radau import GaussRadau
from jostle.sims.nbody.state import State
from jostle.sims.nbody.system import System

# Up to here, the high-order method costs about what the leapfrog would.
_MOST_FEW_PAIRS = 10_000
_MOST_FEW_BODIES = 2_000
# It takes dozens of steps to cross each jump of a nuclear law, and crowds cross many.
_MOST_FEW_NUCLEONS = 12
_FEW: WeakKeyDictionary[System, bool] = WeakKeyDictionary()  # The rule is asked at every batch.


def _few(system: System) -> bool:
    """Whether the terms' kernels are to take the bodies pair by pair."""
    p, forces, count = system.parameters, system.forces, len(system.bodies)
    if p.method == "tree" or p.device == "gpu" or count > _MOST_FEW_BODIES or p.corrected:
        return False
    solid = np.count_nonzero(system.bodies.radius) if system.colliders.bodies_touch else 0
    return (
        count * max(len(forces[LongRange].exerting), int(solid)) <= _MOST_FEW_PAIRS
        and len(forces[Nuclear].exerting) <= _MOST_FEW_NUCLEONS
        and all(term.kernels for term in forces.active)
    )


def choose(state: State) -> Integrator[Any]:
    system = state.system
    if (few := _FEW.get(system)) is None:
        few = _FEW[system] = _few(system)
    if system.parameters.dt is not None:
        return BatchedLeapfrog() if few and not system.colliders.active else FixedLeapfrog()
    return GaussRadau() if few and not state.leapfrog_steps_left else AdaptiveLeapfrog()
