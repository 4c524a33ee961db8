"""The forces on the bodies: a list of terms, one a file."""

from collections.abc import Sequence
from functools import cached_property, reduce
from typing import NamedTuple, Self, TypeVar

import numpy as np

from jostle.core.compiled import lean_kernel
from jostle.core.validation import Floats
from jostle.sims.nbody.bodies import Bodies
from jostle.sims.nbody.forces import particle_js
from jostle.sims.nbody.forces.compiled import Compiled, over_terms
from jostle.sims.nbody.forces.external import External
from jostle.sims.nbody.forces.long_range import LongRange
from jostle.sims.nbody.forces.nuclear import Nuclear
from jostle.sims.nbody.forces.term import Contribution, HalfStep, Term
from jostle.sims.nbody.parameters import NBodyParameters

T = TypeVar("T", bound=Term)

TERMS: tuple[type[Term], ...] = (External, LongRange, Nuclear, *particle_js.TERMS)

_add_accelerations = over_terms(TERMS, "accelerate")
accelerate_moving = over_terms(TERMS, "accelerate_moving")
rate = over_terms(TERMS, "rate")
half_kick = over_terms(TERMS, "half_kick")


@lean_kernel
def accelerate(forces: Compiled, x: Floats, offset: Floats, a: Floats) -> None:
    for i in range(len(a)):
        a[i, 0] = a[i, 1] = a[i, 2] = 0.0
    _add_accelerations(forces, x, offset, a)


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

    @classmethod
    def of(cls, bodies: Bodies, parameters: NBodyParameters, dim: int) -> Self:
        return cls([kind(bodies, parameters, dim) for kind in TERMS])

    def __getitem__(self, kind: type[T]) -> T:
        return next(term for term in self.terms if isinstance(term, kind))

    @cached_property
    def compiled(self) -> Compiled:
        records = tuple(term.record() for term in self.terms if term.kernels)
        return Compiled(records, any(term.moving for term in self.active))

    @cached_property
    def few_body_cost(self) -> int:
        """About how many bodies and pairs the kernels pass over."""
        return 1 + len(self.terms[0].bodies) * (1 + max(len(t.exerting) for t in self.active) // 2)

    @cached_property
    def discontinuity(self) -> tuple[float, float] | None:
        jumps = [term.discontinuity for term in self.active if term.discontinuity]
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
        a, gain = self.evaluate(x, v).total, self._gain(v)
        for term in (term for term in self.active if term.moving):
            a += term.moving_accelerations(v, time) * (1 if gain is None else gain)
        return a

    def half_kick(self, v: Floats, step: HalfStep) -> float:
        gain = self._gain(v)
        return sum([term.half_kick(v, step, gain) for term in self.active])

    def energy(self, x: Floats) -> float:
        return sum(term.energy(x) for term in self.active)

    def field(self, kind: str, points: Floats, x: Floats, time: float) -> Floats:
        return reduce(
            np.add, (t.field(kind, points, x, time) for t in self.terms), np.zeros(points.shape)
        )

    def potential(self, kind: str, points: Floats, x: Floats, time: float) -> Floats:
        return reduce(
            np.add, (t.potential(kind, points, x, time) for t in self.terms), np.zeros(len(points))
        )
