"""The list of pairs that are inside their square wells.

Distance tells the same, except just at a well's edge, where every bond is made and broken.
"""

from jostle.core.compiled import lean_kernel
from jostle.core.validation import Floats
from jostle.sims.gas.engine.layout import RADIUS, Indices

# No more than this many of its own size or larger fit around a particle.
MOST_BONDS = {2: 16, 3: 40}


@lean_kernel
def _owner_first(motion: Floats, i: int, j: int) -> tuple[int, int]:
    if motion[i, RADIUS] < motion[j, RADIUS] or (motion[i, RADIUS] == motion[j, RADIUS] and i < j):
        return i, j
    return j, i


@lean_kernel
def is_bonded(motion: Floats, bonds: Indices, i: int, j: int) -> bool:
    owner, other = _owner_first(motion, i, j)
    found = False
    for slot in range(bonds.shape[1]):
        found |= bonds[owner, slot] == other
    return found


@lean_kernel
def set_bond(motion: Floats, bonds: Indices, i: int, j: int, made: bool) -> None:
    owner, other = _owner_first(motion, i, j)
    for slot in range(bonds.shape[1]):
        if bonds[owner, slot] == (-1 if made else other):
            bonds[owner, slot] = other if made else -1
            return
