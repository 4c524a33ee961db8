"""Places for many equal particles: a triangular or face-centred lattice with gaps in it."""

from itertools import combinations, product

import numpy as np

from jostle.core.validation import Flags, Floats, Integers


def _best_counts(count: int, box: Floats, radius: float, periodic: Flags) -> tuple[Integers, float]:
    """Rows along each axis, and the distance between neighbours, where every other site is used."""
    dim = len(box)
    room = np.where(periodic, box, box - 2 * radius)
    ideal = box * (2 * count / box.prod()) ** (1 / dim) * (3**0.25 if dim == 2 else 1)
    tries = [range(max(int(n) - 8, 1), int(n) + 9) for n in ideal[:-1]]
    leading = np.array(list(product(*tries)))
    leading += leading % 2 * periodic[:-1]
    last = -(-(2 * count - 1) // leading.prod(axis=1))
    counts = np.column_stack([leading, last + last % 2 * periodic[-1]])
    with np.errstate(divide="ignore"):
        step = np.where(room > 0, room, np.nan) / (counts - ~periodic)
    diagonals = [np.hypot(step[:, a], step[:, b]) for a, b in combinations(range(dim), 2)]
    straight = np.where(periodic | (counts > 2), 2 * step, np.inf)
    distance = np.nan_to_num(np.min([*diagonals, *straight.T], axis=0), posinf=box.min())
    return counts[np.argmax(distance)], float(distance.max())


def spacing(count: int, box: Floats, radius: float, periodic: Flags) -> float:
    return _best_counts(count, box, radius, periodic)[1]


def sites(
    count: int, box: Floats, radius: float, periodic: Flags, rng: np.random.Generator
) -> Floats:
    """Each particle is shaken about its site, as far as it can go without touching."""
    counts, distance = _best_counts(count, box, radius, periodic)
    index = np.indices(tuple(counts), dtype=np.int32).reshape(len(box), -1)
    used = np.flatnonzero(index.sum(axis=0) % 2 == 0)
    chosen = np.sort(rng.choice(used, count, replace=False))
    shake = max(distance - 2 * radius, 0) / (2.01 * np.sqrt(len(box)))
    position = np.empty((count, len(box)))
    for k, (side, rows) in enumerate(zip(box, counts, strict=True)):
        x = position[:, k]
        x[:] = rng.uniform(-shake, shake, count)
        if periodic[k]:
            x[:] = (x + (index[k, chosen] + 0.5) * side / rows) % side
        else:
            room = side - 2 * radius
            x += index[k, chosen] * room / (rows - 1) if rows > 1 else room / 2
            x[:] = radius + np.clip(room - abs(room - abs(x)), 0, room)
    return position
