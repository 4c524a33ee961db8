"""The terms' kernels joined into one, for loops that take many steps of few bodies in a call.

Every term is always there, active or not, so one compiled integrator serves every scene.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from jostle.core.compiled import lean_kernel
from jostle.sims.nbody.forces.term import Hook, Term

Kernel = Callable[..., float]


class Compiled(NamedTuple):
    """After its record, a term's kernels take these. The bodies are at x + offset.

    accelerate(x, offset, a)                  adds to `a` what depends on position alone
    accelerate_moving(x, offset, v, t, a)     adds the rest, and returns the power that it takes
    rate(x, offset, v, a)                     returns the inverse of its shortest time scale
    half_kick(v, t, h, opening)               as `Term.half_kick`
    """

    records: tuple[Any, ...]
    moving: bool  # whether `accelerate_moving` has anything to add


@lean_kernel
def _nothing(forces: Compiled, *arguments: Any) -> float:
    return 0.0


def _then(earlier: Kernel, own: Kernel, place: int, hook: Hook) -> Kernel:
    combine: Any = max if hook == "rate" else operator.add

    def both(forces: Compiled, *arguments: Any) -> Any:
        return combine(earlier(forces, *arguments), own(forces.records[place], *arguments))

    both.__name__ = both.__qualname__ = f"{hook}_{place}"  # Compiled code is linked by name.
    return lean_kernel(both)


def over_terms(terms: Iterable[type[Term]], hook: Hook) -> Kernel:
    """A kernel that takes a `Compiled`, and calls each term's `hook` on its own record."""
    joined: Kernel = _nothing
    for place, term in enumerate(term for term in terms if term.kernels):
        if hook in term.kernels:
            joined = _then(joined, term.kernels[hook], place, hook)
    return joined
