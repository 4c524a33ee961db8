"""Finds the springs or the rods among some of the bodies."""

from typing import NamedTuple

import numpy as np

from jostle.core.arrays import Integers1D
from jostle.core.compiled import kernel
from jostle.core.validation import Integers


class LinkIndex(NamedTuple):
    """The links of body i are ``links[starts[i] : starts[i + 1]]``."""

    starts: Integers1D
    links: Integers1D
    others: Integers1D  # the body at the far end of each

    @classmethod
    def of(cls, ends: Integers, count: int) -> "LinkIndex":
        order = np.argsort(ends.ravel(), kind="stable").astype(np.int64)
        starts = np.searchsorted(ends.ravel()[order], np.arange(count * bool(len(ends)) + 1))
        return cls(starts.astype(np.int64), order // 2, ends.ravel()[order ^ 1])


@kernel
def links_among(index: LinkIndex, rows: Integers) -> tuple[Integers, Integers]:
    """Those that join two of the `rows`, in their own order; and their ends, as places there."""
    most = count = 0
    for i in rows:
        most += index.starts[i + 1] - index.starts[i]
    chosen, ends = np.empty(most, np.int64), np.empty((most, 2), np.int64)
    for p, i in enumerate(rows):
        for k in range(index.starts[i], index.starts[i + 1]):
            for q in range(p):
                if rows[q] == index.others[k]:
                    at = count
                    while at and chosen[at - 1] > index.links[k]:
                        chosen[at] = chosen[at - 1]
                        ends[at, 0], ends[at, 1], at = ends[at - 1, 0], ends[at - 1, 1], at - 1
                    chosen[at], ends[at, 0], ends[at, 1], count = index.links[k], p, q, count + 1
    return chosen[:count], ends[:count]
