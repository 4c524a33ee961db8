"""Looks a step ahead for contacts, which the Hermite scheme leaves to other methods."""

from jostle.core.compiled import as_int, lean_kernel
from jostle.numerics.vectors import column, minus, nearest2, norm
from jostle.sims.nbody.contact import geometry
from jostle.sims.nbody.integrators.hermite.arrays import (
    ACCELERATION,
    COUNT,
    SIZE,
    STEP,
    A,
    Arrays,
    Scene,
    V,
    X,
    relative,
    standing,
)

_MOST_HALVINGS = 12


@lean_kernel
def _may_meet(scene: Scene, arrays: Arrays, i: int, j: int, h: float) -> bool:
    own, now, contact = arrays.own, arrays.now, scene.radius[i] + scene.radius[j]
    if j == i or contact == 0 or not standing(arrays.links, j):
        return False
    d, u = relative(own, now, i, j)
    bend = h * h * norm(minus(column(now, ACCELERATION, j), column(now, ACCELERATION, i)))
    return nearest2(d, u, h) < (contact + own[SIZE, i] + own[SIZE, j] + bend) ** 2


@lean_kernel
def _must_meet(scene: Scene, arrays: Arrays, i: int, j: int) -> bool:
    """`_may_meet` in the coming step of i, once that is short enough to foresee the path of j."""
    own = arrays.own
    for _ in range(_MOST_HALVINGS):
        if not _may_meet(scene, arrays, i, j, own[STEP, i]):
            return False
        if own[STEP, i] <= own[STEP, j] or scene.dt:
            break
        own[STEP, i] /= 2
    return True


@lean_kernel
def may_touch(scene: Scene, arrays: Arrays, i: int) -> bool:
    """Whether body i may hit a neighbour or a wall in its coming step, which this may shorten."""
    own, h = arrays.own, arrays.own[STEP, i]
    reach = h * (norm(column(own, V, i)) + h * norm(column(own, A, i)))
    for wall in range(scene.walls if scene.response[0, i] else 0):
        room = scene.wall_size - scene.radius[i] - own[SIZE, i]
        if geometry.gap(geometry.wall_code(scene.walls, wall), column(own, X, i), room)[0] < reach:
            return True
    for k in range(arrays.links[COUNT, i] if scene.bodies_touch and scene.response[0, i] else 0):
        if _must_meet(scene, arrays, i, as_int(arrays.neighbours[i, k])):
            return True
    return False


@lean_kernel
def time_clear_of_others(scene: Scene, arrays: Arrays, i: int, h: float) -> float:
    """Up to `h`, for how long it can hit none but its neighbours; or 0 if not for its next step.

    A source leaves it to the bodies that aren't, so that they don't change its steps.
    """
    listed, place = arrays.neighbours[i, : arrays.links[COUNT, i]], 0
    for j in range(scene.sources if i < scene.sources else scene.solids):
        if place < len(listed) and listed[place] == j:
            place += 1
            continue
        while scene.response[0, i] and _may_meet(scene, arrays, i, j, h):
            if h <= arrays.own[STEP, i] and _must_meet(scene, arrays, i, j):
                return 0.0
            h = max(h / 2, arrays.own[STEP, i])
    return h
