"""The optional terms' kernels joined. Each takes a tuple of their records, or None."""

from __future__ import annotations

from typing import Any

import numpy as np

from jostle.core.compiled import kernel, lean_kernel, or_none
from jostle.core.validation import Floats, Integers
from jostle.numerics.vectors import add, dot, minus, norm, plus, put, row, times
from jostle.sims.nbody.forces import rods
from jostle.sims.nbody.forces.compiled import over_terms
from jostle.sims.nbody.forces.formula_force import FormulaArrays, FormulaForce
from jostle.sims.nbody.forces.formula_pairs import FormulaPairForce
from jostle.sims.nbody.forces.pair_sums import PairArrays
from jostle.sims.nbody.forces.relativity import Relativity, RelativityArrays
from jostle.sims.nbody.forces.rods import Rods
from jostle.sims.nbody.forces.springs import SpringArrays, Springs

TERMS = (FormulaForce, FormulaPairForce, Springs, Relativity, Rods)  # Rods must come last.
Records = tuple[FormulaArrays, PairArrays, SpringArrays, RelativityArrays, rods.RodArrays]
_UNSETTLED = 1e-9
_MOST_PASSES, _MOST_KICKS = 3000, 30  # between static friction and rods, which answer each other
_accelerate, _moving, _tension, _hold, _settle, _stick, _rates, _among = (
    over_terms(TERMS, hook)
    for hook in (
        "accelerate",
        "accelerate_moving",
        "tension",
        "hold",
        "settle",
        "stick",
        "rates",
        "among",
    )
)


among = or_none(_among)


@lean_kernel
def accelerate(forces: Any, x: Floats, offset: Floats, a: Floats) -> None:
    if forces is not None:
        _accelerate(forces, x, offset, a)


@lean_kernel
def accelerate_moving(
    forces: Any, x: Floats, offset: Floats, v: Floats, t: float, a: Floats, power: Floats
) -> None:
    if forces is not None:
        _moving(forces, x, offset, v, t, a, power)
        before = 0.0
        for again in range(_MOST_PASSES):
            if len(forces[-1].ends):
                power[0] += _tension(forces, x, offset, v, a, again > 0)
            if not len(forces[0].friction):
                break
            size = _stick(forces, x, offset, v, t, a, power, again > 0)
            if abs(size - before) <= 4e-15 * size or not len(forces[-1].ends):
                break
            before = size


@lean_kernel
def settle(forces: Any, x: Floats, offset: Floats, v: Floats, t: float, gain: Floats) -> bool:
    """Note the bodies that dry friction holds, or with no room for a `gain`, forget them."""
    if forces is None:
        return False
    return bool(len(forces[0].friction) and _settle(forces, x, offset, v, t, gain))


@lean_kernel
def rates(
    forces: Any, x: Floats, offset: Floats, v: Floats, t: float, a: Floats, found: Floats
) -> bool:
    if forces is None:
        return False
    _rates(forces, x, offset, v, t, a, found)
    return True


@lean_kernel
def restore(forces: Any, x: Floats, offset: Floats, v: Floats) -> float:
    """The rods, after a step. Returns the energy dissipated."""
    if forces is None:
        return 0.0
    return rods.restore(forces[-1], x, offset, v)


@kernel
def _moving_alone(forces: Any, x: Floats, zeros: Floats, v: Floats, t: float, f: Floats) -> float:
    for i in range(len(f)):
        put(f, i, (0.0, 0.0, 0.0))
    power = np.zeros(len(x))
    _moving(forces, x, zeros, v, t, f, power)
    return float(power.sum())


@kernel
def _stop(forces: Any, x: Floats, v: Floats, t: float, tau: float, stuck: Integers) -> None:
    """Kick only as far as the force at the kick's end still calls for, which bisection finds.

    This is backward Euler along one line. Dry friction then stops a body, and holds it.
    """
    zeros, first, f, start = np.zeros(x.shape), np.empty(x.shape), np.empty(x.shape), v.copy()
    _moving_alone(forces, x, zeros, v, t, first)
    shares = np.zeros(len(x))
    for halving in range(1, 54):
        for i in stuck:
            put(v, i, plus(row(start, i), tau * (shares[i] + 0.5**halving), row(first, i)))
        _moving_alone(forces, x, zeros, v, t, f)
        for i in stuck:
            if dot(row(f, i), row(first, i)) > (shares[i] + 0.5**halving) * dot(
                row(first, i), row(first, i)
            ):
                shares[i] += 0.5**halving
    for i in stuck:
        for k in range(3):
            v[i, k] *= abs(v[i, k]) > 1e-12 * tau * norm(row(first, i))


@kernel
def _kick(
    forces: Any, x: Floats, v: Floats, a: Floats, t: float, tau: float, ahead: float
) -> float:
    """By the implicit midpoint rule, together with `a`, which the drift has given or will give.

    The kick ends `ahead` of the time of `v`. Returns the energy taken.
    """
    zeros, f, middle, moved = np.zeros(x.shape), np.empty(x.shape), v.copy(), np.zeros(len(x))
    before = np.inf
    for sweep in range(100):
        power, worst = _moving_alone(forces, x, zeros, middle, t, f), 0.0
        for i in range(len(v)):
            new = plus(plus(row(v, i), ahead - tau / 2, row(a, i)), tau / 2, row(f, i))
            size = norm(row(v, i)) + tau * (norm(row(a, i)) + norm(row(f, i)))
            moved[i] = norm(minus(new, row(middle, i))) / size if size else 0.0
            worst = max(worst, moved[i])
            put(middle, i, new)
        if worst < 1e-15 or (sweep > 1 and not worst < 0.95 * before):
            break
        before = worst
    stuck, count = np.empty(len(v), np.int64), 0
    for i in range(len(v)):
        if moved[i] > _UNSETTLED:
            stuck[count], count = i, count + 1
        else:
            add(v, i, tau, row(f, i))
    if count:
        ended = middle.copy()
        for i in stuck[:count]:
            put(ended, i, plus(row(v, i), ahead, row(a, i)))
        _stop(forces, x, ended, t, tau, stuck[:count])
        for i in stuck[:count]:
            start = plus(row(v, i), ahead - tau, row(a, i))
            put(middle, i, times(0.5, plus(row(ended, i), 1.0, start)))
        power = _moving_alone(forces, x, zeros, middle, t, f)
        for i in stuck[:count]:  # Static friction is not the formula's value, and may do work.
            end, w = plus(row(ended, i), -ahead, row(a, i)), forces[-1].inverse_inertia[i]
            extra = plus(row(f, i), -1 / tau, minus(end, row(v, i)))
            power += dot(extra, row(middle, i)) / w if w else 0.0
            put(v, i, end)
    return tau * power


@kernel
def _kick_on_rods(
    forces: Any, x: Floats, v: Floats, a: Floats, t: float, h: float, opening: bool
) -> float:
    """The kick must know the rods' pull, which in turn answers to it.

    A stuck body gives way only slowly, so the turns are hastened by Aitken's relaxation (Irons and
    Tuck 1969). That may overshoot, so the best is kept.
    """
    start, u, whole, zeros = v.copy(), v.copy(), a.copy(), np.zeros(v.shape)
    pull, before, tau, boost, least, taken = zeros.copy(), zeros, h / 2, 1.0, np.inf, 0.0
    for _ in range(_MOST_KICKS):
        for i in range(len(v)):
            put(whole, i, plus(row(a, i), 1 / tau, row(pull, i)))
            put(u, i, plus(row(start, i), 1.0 - opening, row(pull, i)))
        work = _kick(forces, x, u, whole, t, tau, tau * opening)
        for i in range(len(v) * opening):
            add(u, i, 1.0, row(pull, i))
        left, along, across, worst, size = u.copy(), 0.0, 0.0, 0.0, 0.0
        _hold(forces, x, zeros, u, a, h * opening)
        for i in range(len(v)):
            put(left, i, minus(row(u, i), row(left, i)))
            gain, w = minus(row(before, i), row(left, i)), forces[-1].inverse_inertia[i] or 1.0
            along, across = along + dot(row(before, i), gain) / w, across + dot(gain, gain) / w
            worst, size = max(worst, norm(row(left, i))), max(size, tau * norm(row(whole, i)))
        if not worst >= least:
            least, taken = worst, work
            for i in range(len(v)):
                put(v, i, row(u, i))
        if not _UNSETTLED * size < worst < 1e4 * least:
            break
        boost, before = min(max(boost * along / across, 1.0), 1e4) if along > 0 else 1.0, left
        for i in range(len(v)):
            add(pull, i, boost, row(left, i))
    return taken


@kernel
def half_kick(
    forces: Any, implicit: bool, x: Floats, v: Floats, a: Floats, t: float, h: float, opening: bool
) -> float:
    """As `Forces.half_kick`."""
    if forces is None:
        return 0.0
    if not len(forces[-1].ends):
        return _kick(forces, x, v, a, t, h / 2, h / 2 * opening) if implicit else 0.0
    if implicit:
        return _kick_on_rods(forces, x, v, a, t, h, opening)
    _hold(forces, x, np.zeros(x.shape), v, a, h * opening)
    return 0.0
