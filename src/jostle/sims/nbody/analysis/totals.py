"""The measurements of a state: sums over its bodies."""

import math

import numpy as np

from jostle.core.arrays import Floats1D, Floats2D
from jostle.core.compiled import entry
from jostle.numerics.vectors import Vec, cross, dot, plus, row
from jostle.sims.nbody.forces.formula_force import FormulaForce
from jostle.sims.nbody.state import State

_BLOCK = 1024  # Summing in blocks keeps the rounding of a million terms small.


@entry
def _sums(x: Floats2D, v: Floats2D, inertia: Floats1D) -> tuple[float, Vec, Vec]:
    kinetic, momentum, spin = 0.0, (0.0, 0.0, 0.0), (0.0, 0.0, 0.0)
    for first in range(0, len(x), _BLOCK):
        K, P, L = 0.0, (0.0, 0.0, 0.0), (0.0, 0.0, 0.0)
        for i in range(first, min(first + _BLOCK, len(x))):
            m, u = inertia[i], row(v, i)
            K, P, L = K + m * dot(u, u), plus(P, m, u), plus(L, m, cross(row(x, i), u))
        kinetic, momentum, spin = kinetic + K / 2, plus(momentum, 1.0, P), plus(spin, 1.0, L)
    return kinetic, momentum, spin


def kinetic_energy(state: State) -> float:
    return _sums(state.position, state.velocity, state.bodies.signed_inertia)[0]


def measurements(state: State) -> dict[str, float]:
    kinetic, momentum, spin = _sums(state.position, state.velocity, state.bodies.signed_inertia)
    potential, flat = state.potential, state.system.dim == 2
    values = {
        "kinetic": kinetic,
        "potential": potential,
        "energy": kinetic + potential,
        "dissipated": float(state.dissipated),
        "momentum_x": momentum[0],
        "momentum_y": momentum[1],
    }
    if not flat:
        values["momentum_z"] = momentum[2]
        values["angular_momentum_x"], values["angular_momentum_y"] = spin[:2]
    values["angular_momentum_z"] = spin[2]
    values["angular_momentum"] = spin[2] if flat else math.hypot(*spin)
    values["collisions"], values["bodies"] = float(state.collisions), float(len(state.position))
    return values


def typed_virial(state: State) -> float:
    """Σ |F·x| of the typed forces that have no potential, on bodies at rest.

    It stands for the potential energy as a scale: their work may add up to nothing in the end.
    """
    own, x = state.system.forces[FormulaForce], state.position
    if not own.moving:
        return 0.0
    a = own.at_rest(x, state.time)
    return float(np.nan_to_num(abs(state.bodies.inertia * (a * x).sum(axis=1)), posinf=0).sum())
