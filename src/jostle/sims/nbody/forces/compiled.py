"""The terms' kernels joined into one, for loops that take many steps in a call.

Every term is always there, active or not, so one compiled integrator serves every scene. The
optional terms are there all together or not at all, since they take long to compile.
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jostle.core.arrays import Integers1D, Integers2D
from jostle.core.compiled import kernel, lean_kernel
from jostle.core.validation import Floats, Integers
from jostle.sims.nbody.forces.term import Hook, Term

Kernel = Callable[..., Any]
# Inverse time scales, a column each. A step must follow a HARD one. A SOFT one may be infinite for
# an instant, so a step has a least length. A step of TURN over a SWITCH's ends just short of it. A
# JUMP is a switch that comes once for each body that passes.
HARD, SOFT, SWITCH, JUMP, RATES = range(5)


class Subset(NamedTuple):
    rows: Integers1D
    pairs: Integers2D  # (P, 2): places in `rows`, between which forces act
    fields: bool  # whether the forces on single bodies act
    linked: bool  # and springs
    whole: bool  # and rods, gravity and Coulomb's force


@lean_kernel
def _nothing(records: Any, *arguments: Any) -> float:
    return 0.0


@kernel
def _no_records(records: Any, subset: Subset) -> tuple[Any, ...]:
    return ()


def _then(earlier: Kernel, own: Kernel, place: int, hook: Hook, optional: bool) -> Kernel:
    def both(records: Any, *arguments: Any) -> Any:
        return earlier(records, *arguments) + own(records[place], *arguments)

    def both_if_used(records: Any, *arguments: Any) -> Any:
        total = earlier(records, *arguments)
        if len(records[place][0]):  # Even a call takes long, with so many arguments.
            total += own(records[place], *arguments)
        return total

    def appended(records: Any, subset: Subset) -> Any:
        return earlier(records, subset) + (own(records[place], subset),)  # noqa: RUF005

    joined: Kernel = appended if hook == "among" else both_if_used if optional else both
    joined.__name__ = joined.__qualname__ = f"{hook}_{place}_{optional}"  # Code is linked by name.
    return (kernel if hook == "among" else lean_kernel)(joined)


def over_terms(terms: Iterable[type[Term]], hook: Hook) -> Kernel:
    """A kernel that takes a tuple of the terms' records, and calls the `hook` of each."""
    joined: Kernel = _no_records if hook == "among" else _nothing
    for place, term in enumerate(terms):
        if hook in term.kernels:
            joined = _then(joined, term.kernels[hook], place, hook, term.optional)
    return joined


@lean_kernel
def raise_rate(found: Floats, i: int, kind: int, rate: float) -> None:
    found[i, kind] = max(found[i, kind], rate)


@kernel
def picked(values: NDArray[Any], rows: Integers) -> NDArray[Any]:
    """``values[rows]``, which Numba takes far longer to compile."""
    out = np.empty((len(rows),) + values.shape[1:], values.dtype)  # noqa: RUF005
    source, flat, width = values.reshape(-1), out.reshape(-1), out.size // max(len(rows), 1)
    for k in range(len(rows)):
        for column in range(width):
            flat[k * width + column] = source[rows[k] * width + column]
    return out


@kernel
def pairs_where(pairs: Integers, values: Floats, both: bool) -> Integers:
    """Those with a value other than 0 at one end, or at `both`."""
    kept, count = np.empty(pairs.shape, np.int64), 0
    for p in range(len(pairs)):
        kept[count, 0], kept[count, 1] = pairs[p, 0], pairs[p, 1]
        count += (values[pairs[p, 0]] != 0) + (values[pairs[p, 1]] != 0) > both
    return kept[:count]
