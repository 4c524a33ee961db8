"""The terms' kernels joined into one, for loops that take many steps of few bodies in a call.

Every term is always there, active or not, so one compiled integrator serves every scene. The
optional terms are there all together or not at all, since they take long to compile.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from jostle.core.compiled import inner_kernel, lean_kernel
from jostle.sims.nbody.forces.term import Hook, Term

Kernel = Callable[..., float]


class Compiled(NamedTuple):
    """After its record, a term's kernels take these. The bodies are at x + offset.

    accelerate(x, offset, a)                  adds to `a` what depends on position alone
    accelerate_moving(x, offset, v, t, a)     adds the rest, and returns the power that it takes
    rate(x, offset, v, a)                     returns the inverse of its shortest time scale
    half_kick(v, t, h, opening)               as `Term.half_kick`

    An optional term's record begins with an array that is empty if it is idle. It has the first
    two, and these in place of the others:

    rates(x, offset, v, t, a, found)          raises the three rates in `found`; see `HARD`
    tension(x, offset, v, a)                  adds a constraint's force to all the rest in `a`
    hold(x, offset, v, a, h)                  makes `v` keep a constraint through a drift of `h`
    """

    records: tuple[Any, ...]
    moving: bool  # whether `accelerate_moving` has anything to add
    optional: Any = None  # a `Compiled` of those terms


# Inverse time scales. A step must follow a HARD one. A SOFT one may be infinite for an instant, as
# at a switch in time, and a step has a least length. A JUMP comes once for each body that passes.
HARD, SOFT, JUMP = range(3)


@lean_kernel
def _nothing(forces: Compiled, *arguments: Any) -> float:
    return 0.0


def _then(earlier: Kernel, own: Kernel, place: int, hook: Hook, optional: bool) -> Kernel:
    combine: Any = max if hook == "rate" else operator.add

    def both(forces: Compiled, *arguments: Any) -> Any:
        return combine(earlier(forces, *arguments), own(forces.records[place], *arguments))

    def both_if_used(forces: Compiled, *arguments: Any) -> Any:
        total = earlier(forces, *arguments)
        if len(forces.records[place][0]):  # Even a call takes long, with so many arguments.
            total += own(forces.records[place], *arguments)
        return total

    both = both_if_used if optional else both
    both.__name__ = both.__qualname__ = f"{hook}_{place}_{optional}"  # Code is linked by name.
    return (inner_kernel if optional else lean_kernel)(both)


def over_terms(terms: Iterable[type[Term]], hook: Hook, optional: bool = False) -> Kernel:
    """A kernel that takes a `Compiled`, and calls each term's `hook` on its own record."""
    joined: Kernel = _nothing
    for place, term in enumerate(
        term for term in terms if term.kernels and term.optional == optional
    ):
        if hook in term.kernels:
            joined = _then(joined, term.kernels[hook], place, hook, optional)
    return joined
