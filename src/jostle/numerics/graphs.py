"""The connected parts of a graph."""

import numpy as np

from jostle.core.arrays import Integers2D
from jostle.core.compiled import entry
from jostle.core.validation import Integers


@entry
def connected(count: int, ends: Integers2D) -> Integers:
    """For each of `count` bodies, the first of those that the pairs link it to (union–find)."""
    first = np.arange(count)
    for p in range(len(ends)):
        i, j = ends[p, 0], ends[p, 1]
        while first[i] != i:
            first[i] = i = first[first[i]]
        while first[j] != j:
            first[j] = j = first[first[j]]
        first[max(i, j)] = min(i, j)
    for i in range(count):
        first[i] = first[first[i]]
    return first
