"""The forces on the bodies: a list of terms, one a file."""

import threading
from collections.abc import Sequence
from functools import cached_property, reduce
from typing import NamedTuple, Self, TypeVar

import numpy as np

from jostle.core.compiled import lean_kernel
from jostle.core.validation import Floats
from jostle.sims.nbody.bodies import Bodies
from jostle.sims.nbody.forces import optional, particle_js
from jostle.sims.nbody.forces.compiled import Compiled, over_terms
from jostle.sims.nbody.forces.external import External
from jostle.sims.nbody.forces.formula_pairs import FormulaPairForce
from jostle.sims.nbody.forces.long_range import LongRange
from jostle.sims.nbody.forces.nuclear import Nuclear
from jostle.sims.nbody.forces.term import Contribution, HalfStep, Term
from jostle.sims.nbody.parameters import NBodyParameters

T = TypeVar("T", bound=Term)

TERMS: tuple[type[Term], ...] = (External, LongRange, Nuclear, *particle_js.TERMS, *optional.TERMS)

_add_accelerations = over_terms(TERMS, "accelerate")
_add_moving = over_terms(TERMS, "accelerate_moving")
rate = over_terms(TERMS, "rate")
half_kick = over_terms(TERMS, "half_kick")


@lean_kernel
def accelerate(forces: Compiled, x: Floats, offset: Floats, a: Floats) -> None:
    for i in range(len(a)):
        a[i, 0] = a[i, 1] = a[i, 2] = 0.0
    _add_accelerations(forces, x, offset, a)
    optional.accelerate(forces.optional, x, offset, a)


@lean_kernel
def accelerate_moving(
    forces: Compiled, x: Floats, offset: Floats, v: Floats, t: float, a: Floats
) -> float:
    power = _add_moving(forces, x, offset, v, t, a)
    return power + optional.accelerate_moving(forces.optional, x, offset, v, t, a)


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
        self._records = threading.local()  # Kernels work in them.

    @classmethod
    def of(cls, bodies: Bodies, parameters: NBodyParameters, dim: int) -> Self:
        return cls([kind(bodies, parameters, dim) for kind in TERMS])

    def __getitem__(self, kind: type[T]) -> T:
        return next(term for term in self.terms if isinstance(term, kind))

    def __reduce__(self) -> tuple[type[Self], tuple[Sequence[Term]]]:
        return type(self), (self.terms,)

    def _optional(self, crowd: bool) -> Compiled | None:
        if not self.optional:
            return None
        records = (t.crowd_record() if crowd else t.record() for t in self.terms if t.optional)
        return Compiled(
            tuple(records), any(t.moving and "tension" not in t.kernels for t in self.optional)
        )

    @property
    def compiled(self) -> Compiled:
        if "all" not in (own := vars(self._records)):
            records = tuple(t.record() for t in self.terms if t.kernels and not t.optional)
            own["all"] = Compiled(
                records, any(t.moving for t in self.active), self._optional(False)
            )
        return own["all"]

    @property
    def _for_a_crowd(self) -> Compiled | None:
        if "crowd" not in (own := vars(self._records)):
            own["crowd"] = self._optional(True)
        return own["crowd"]

    @cached_property
    def few_body_cost(self) -> int:
        """About how many bodies and pairs the kernels pass over."""
        pairs = len(self.terms[0].bodies) * (1 + max(len(t.exerting) for t in self.active) // 2)
        return 1 + pairs + sum(term.cost for term in self.active)

    @cached_property
    def discontinuity(self) -> tuple[float, float] | None:
        jumps = [term.discontinuity for term in self.active if term.discontinuity]
        if self.optional and not jumps:  # of the same type, which spares compiling once more
            return np.inf, 0.0
        return (max(each[0] for each in jumps), max(each[1] for each in jumps)) if jumps else None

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
            return a, np.zeros(3)
        return optional.completed(self._for_a_crowd, x, v, float(time), a)

    def half_kick(self, v: Floats, step: HalfStep) -> float:
        gain = self._gain(v)
        taken = sum([term.half_kick(v, step, gain) for term in self.active])
        if any(term.moving for term in self.optional):
            given = step.x, v, step.a, float(step.time), float(step.h), step.opening
            taken += optional.half_kick(self._for_a_crowd, *given)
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
