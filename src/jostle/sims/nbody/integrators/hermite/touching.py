"""Looks a step ahead for contacts, which the Hermite scheme leaves to other methods."""

from jostle.core.compiled import as_int, lean_kernel
from jostle.numerics.vectors import column, dot, minus, nearest2, norm
from jostle.sims.nbody.contact import geometry
from jostle.sims.nbody.integrators.hermite import at
from jostle.sims.nbody.integrators.hermite.arrays import Arrays, Scene, relative, standing


@lean_kernel
def _may_meet(scene: Scene, arrays: Arrays, i: int, j: int, h: float, within: float) -> bool:
    own, now = arrays.own, arrays.now
    within = max(within, (scene.radius[i] + scene.radius[j]) * scene.bodies_touch)
    if j == i or within == 0 or not standing(arrays.links, j):
        return False
    d, u = relative(own, now, i, j)
    bend = h * h * norm(minus(column(now, at.ACCELERATION, j), column(now, at.ACCELERATION, i)))
    return nearest2(d, u, h) < (within + own[at.SIZE, i] + own[at.SIZE, j] + bend) ** 2


@lean_kernel
def _must_meet(scene: Scene, arrays: Arrays, i: int, j: int, within: float, brief: float) -> bool:
    """Halve the coming step of i until they can't meet in it, or it is `brief`."""
    while _may_meet(scene, arrays, i, j, arrays.own[at.STEP, i], within):
        if arrays.own[at.STEP, i] <= brief:
            return True
        arrays.own[at.STEP, i] /= 2
    return False


@lean_kernel
def may_touch(scene: Scene, arrays: Arrays, i: int, brief: float) -> bool:
    """Whether body i may hit a neighbour or a wall in its coming step, which this may shorten."""
    own = arrays.own
    for wall in range(len(scene.walls) if scene.response[0, i] else 0):
        reach = scene.radius[i] + own[at.SIZE, i]
        width, normal, curvature = geometry.gap(scene.walls, -1 - wall, column(own, at.X, i), reach)
        v = column(own, at.V, i)
        speed, push = -dot(normal, v), norm(column(own, at.A, i)) + max(-curvature, 0.0) * dot(v, v)
        while max(width, 0.0) < own[at.STEP, i] * (speed + own[at.STEP, i] * push):
            if own[at.STEP, i] <= brief:
                return True
            own[at.STEP, i] /= 2
    for k in range(arrays.links[at.COUNT, i] if scene.bodies_touch and scene.response[0, i] else 0):
        if _must_meet(scene, arrays, i, as_int(arrays.neighbours[i, k]), 0.0, brief):
            return True
    return False


@lean_kernel
def time_clear_of_others(scene: Scene, arrays: Arrays, i: int, h: float, brief: float) -> float:
    """Up to `h`, for how long it can reach none but its neighbours; or 0 if not for its next step.

    A source leaves it to the bodies that aren't, so that they don't change its steps.
    """
    listed, place = arrays.neighbours[i, : arrays.links[at.COUNT, i]], 0
    # Before the far force is summed again, none of its sources can have come half of the way.
    apart = 2 * (scene.radius[i] + scene.widest + arrays.own[at.SIZE, i] + scene.ranges[i])
    first = scene.sources if arrays.own[at.REACH2, i] > 2 * apart * apart and not scene.dt else 0
    for j in range(first, scene.sources if i < scene.sources else scene.solids):
        if place < len(listed) and listed[place] == j:
            place += 1
            continue
        within = min(scene.ranges[i], scene.ranges[j]) * (j < scene.sources)
        while scene.response[0, i] and _may_meet(scene, arrays, i, j, h, within):
            if h <= arrays.own[at.STEP, i] and _must_meet(scene, arrays, i, j, within, brief):
                return 0.0
            h = max(h / 2, arrays.own[at.STEP, i])
    return h
