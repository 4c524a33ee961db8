"""The forces on the bodies: a list of terms, one a file."""

import threading
from collections.abc import Callable, Sequence
from functools import cached_property, reduce
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from jostle.core.compiled import kernel, lean_kernel
from jostle.core.validation import Flags, Floats, Integers
from jostle.sims.nbody.bodies import Bodies
from jostle.sims.nbody.forces import long_range, optional, particle_js, tide
from jostle.sims.nbody.forces.compiled import (
    HARD,
    JUMP,
    RATES,
    SOFT,
    SWITCH,
    Compiled,
    Subset,
    over_terms,
)
from jostle.sims.nbody.forces.external import External
from jostle.sims.nbody.forces.formula_pairs import FormulaPairForce
from jostle.sims.nbody.forces.long_range import LongRange
from jostle.sims.nbody.forces.nuclear import Nuclear
from jostle.sims.nbody.forces.term import NO_PAIRS, Contribution, HalfStep, Term
from jostle.sims.nbody.parameters import NBodyParameters

T = TypeVar("T", bound=Term)

_USUAL = (External, Nuclear)
TERMS: tuple[type[Term], ...] = (LongRange, *_USUAL, *particle_js.TERMS, *optional.TERMS)

_add_accelerations, _add_moving, _raise_rates, half_kick, _among = (
    over_terms(_USUAL, hook)
    for hook in ("accelerate", "accelerate_moving", "rates", "half_kick", "among")
)


@lean_kernel
def accelerate(forces: Compiled, x: Floats, offset: Floats, a: Floats) -> None:
    for i in range(len(a)):
        a[i, 0] = a[i, 1] = a[i, 2] = 0.0
    long_range.accelerate(forces.newton, x, offset, a)
    _add_accelerations(forces.records, x, offset, a)
    optional.accelerate(forces.optional, x, offset, a)


@lean_kernel
def is_moving(forces: Compiled) -> bool:
    return forces.moving or len(forces.tide.weights) > 0


@lean_kernel
def accelerate_moving(
    forces: Compiled, x: Floats, offset: Floats, v: Floats, t: float, a: Floats
) -> float:
    """`a` must hold all other accelerations, since rods answer to them. Returns the power taken."""
    power, total = forces.power, 0.0
    for i in range(len(power)):
        power[i] = 0.0
    if len(forces.tide.weights):
        tide.accelerate(forces.tide, x, offset, t, a)
    _add_moving(forces.records, x, offset, v, t, a, power)
    optional.accelerate_moving(forces.optional, x, offset, v, t, a, power)
    for i in range(len(power)):
        total += power[i]
    return total


@lean_kernel
def rates(
    forces: Compiled, x: Floats, offset: Floats, v: Floats, t: float, a: Floats, found: Floats
) -> bool:
    """Each body's, from all but `newton`, just after `accelerate_moving` at the same point.

    Says whether there are optional terms.
    """
    for i in range(len(found)):
        found[i, HARD] = found[i, SOFT] = found[i, SWITCH] = found[i, JUMP] = 0.0
    _raise_rates(forces.records, x, offset, v, t, a, found)
    return optional.rates(forces.optional, x, offset, v, t, a, found)


@lean_kernel
def quickest(found: Floats, kind: int) -> float:
    most = 0.0
    for i in range(len(found)):
        most = max(most, found[i, kind])
    return most


@kernel
def among(tables: Compiled, subset: Subset, outside: tide.Tide) -> Compiled:
    """The forces on some of the bodies, which kernels then number by their places among them."""
    return Compiled(
        long_range.among(tables.newton, subset),
        _among(tables.records, subset),
        optional.among(tables.optional, subset),
        outside,
        tables.steady,
        tables.moving,
        np.zeros(len(subset.rows)),
    )


class Evaluation(NamedTuple):
    """All the terms' `Contribution`s, and the part of the total that is from the smooth ones."""

    total: Floats
    max_frequency: float
    jump_correction: Floats | None
    smooth: Floats


class Forces:
    """Sums each of `Term`'s methods over the terms."""

    def __init__(self, terms: Sequence[Term]) -> None:
        self.terms, self.active = terms, [term for term in terms if term.active]
        self.optional = [term for term in self.active if term.optional]
        self.perturbing = [term for term in self.active if not isinstance(term, LongRange)]
        self.moving = any(term.moving for term in self.active)
        self.implicit = any(term.moving and not term.rigid for term in self.optional)
        self._local = threading.local()  # Kernels work in them.

    @classmethod
    def of(cls, bodies: Bodies, parameters: NBodyParameters, dim: int) -> Self:
        return cls([kind(bodies, parameters, dim) for kind in TERMS])

    def __getitem__(self, kind: type[T]) -> T:
        return next(term for term in self.terms if isinstance(term, kind))

    def __reduce__(self) -> tuple[type[Self], tuple[Sequence[Term]]]:
        return type(self), (self.terms,)

    def _records(
        self, kinds: Sequence[type[Term]], listed: Callable[[Term], bool]
    ) -> tuple[Any, ...]:
        return tuple(t.record() if listed(t) else t.table() for t in map(self.__getitem__, kinds))

    def _joined(self, name: str, listed: bool, full: bool) -> Compiled:
        if name not in (own := vars(self._local)):
            newton, *records = self._records((LongRange, *_USUAL), lambda _: listed)
            more = self._records(optional.TERMS, lambda _: listed) if full else None
            steady, room = any(t.steady for t in self.perturbing), np.zeros(len(self.moved))
            own[name] = Compiled(
                newton, tuple(records), more, tide.NOTHING_OUTSIDE, steady, self.moving, room
            )
        return own[name]

    @property
    def compiled(self) -> Compiled:
        """For all the bodies, and every pair of them. Like `tables`, it is this thread's own."""
        return self._joined("all", True, bool(self.optional))

    @property
    def tables(self) -> Compiled:
        """For `among`."""
        return self._joined("tables", False, bool(self.perturbing))

    @property
    def _for_a_crowd(self) -> Any:
        """The optional terms, less the pairs that `evaluate` sums better."""
        if "crowd" not in (own := vars(self._local)):
            own["crowd"] = self._records(optional.TERMS, lambda term: term.moving)
        return own["crowd"]

    @cached_property
    def ends(self) -> Integers:
        return np.vstack([term.ends for term in self.active])

    @cached_property
    def rigid(self) -> bool:
        return any(term.rigid for term in self.active)

    @cached_property
    def constrained(self) -> Flags:
        ends = [term.ends for term in self.active if term.rigid] or [NO_PAIRS]
        return np.bincount(np.vstack(ends).ravel(), minlength=len(self.moved)) > 0

    @cached_property
    def moved(self) -> Flags:
        flags = np.zeros(len(self.terms[0].bodies), bool)
        for term in self.active:
            flags[term.moved] = True
        return flags

    @cached_property
    def ranges(self) -> Floats:
        """The distance within which each body's short-range forces act, or 0."""
        return self.reach(np.inf)

    def reach(self, error: float) -> Floats:
        zeros = np.zeros(len(self.terms[0].bodies))
        return reduce(np.maximum, (term.reach(error) for term in self.active), zeros)

    @cached_property
    def few_body_cost(self) -> int:
        """About how many bodies and pairs the kernels pass over."""
        pairs = len(self.terms[0].bodies) * (1 + max(len(t.exerting) for t in self.active) // 2)
        return 1 + pairs + sum(term.cost for term in self.active)

    @cached_property
    def discontinuity(self) -> tuple[float, float]:
        jumps = [term.discontinuity for term in self.active if term.discontinuity] or [
            (np.inf, 0.0)
        ]
        return max(each[0] for each in jumps), max(each[1] for each in jumps)

    def _gain(self, v: Floats) -> Floats | None:
        gain = None
        for term in self.active:
            if (own := term.gain(v)) is not None:
                gain = own if gain is None else gain * own
        return gain

    def evaluate(self, x: Floats, v: Floats, before: Floats | None = None) -> Evaluation:
        parts = {term: part for term in self.active if (part := term.evaluate(x, v, before))}
        whole = reduce(Contribution.plus, parts.values())
        smooth = reduce(np.add, [part.acceleration for term, part in parts.items() if term.smooth])
        if (gain := self._gain(v)) is not None:
            return Evaluation(gain * whole.acceleration, *whole[1:], gain * smooth)
        return Evaluation(*whole, smooth)

    def accelerations(self, x: Floats, v: Floats, time: float) -> Floats:
        return self.completed(x, v, time, self.evaluate(x, v).total)[0]

    def completed(self, x: Floats, v: Floats, time: float, a: Floats) -> tuple[Floats, Floats]:
        """With what depends on velocity or time added to `a`, and the optional terms' rates."""
        gain = self._gain(v)
        for term in (term for term in self.active if term.moving and not term.optional):
            a = a + term.moving_accelerations(v, time) * (1 if gain is None else gain)
        if all(isinstance(term, FormulaPairForce) for term in self.optional):
            return a, np.zeros((1, RATES))
        return optional.completed(self._for_a_crowd, x, v, float(time), a)

    def half_kick(self, v: Floats, step: HalfStep) -> float:
        gain = self._gain(v)
        taken = sum([term.half_kick(v, step, gain) for term in self.active])
        if any(term.moving for term in self.optional):
            given = step.x, v, step.a, float(step.time), float(step.h), step.opening
            taken += optional.half_kick(self._for_a_crowd, self.implicit, *given)
        return taken

    def energy(self, x: Floats) -> float:
        return sum(term.energy(x) for term in self.active)

    def whole_energy(self, x: Floats, v: Floats, time: float) -> float:
        total = self.energy(x)
        for term in self.optional:
            total += term.moving_energy(x, v, time)
        return total

    def fault(self, x: Floats, v: Floats, time: float) -> str:
        return next(filter(None, (term.fault(x, v, time) for term in self.optional)), "")

    def field(self, kind: str, points: Floats, x: Floats, time: float) -> Floats:
        return reduce(
            np.add, (t.field(kind, points, x, time) for t in self.terms), np.zeros(points.shape)
        )

    def potential(self, kind: str, points: Floats, x: Floats, time: float) -> Floats:
        return reduce(
            np.add, (t.potential(kind, points, x, time) for t in self.terms), np.zeros(len(points))
        )
