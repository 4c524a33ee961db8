"""The event-driven loop, with one pending event for each particle (Lubachevsky 1991)."""

from jostle.core.compiled import lean_kernel
from jostle.core.validation import Floats, Integers
from jostle.sims.gas.engine.grid import enter, leave
from jostle.sims.gas.engine.impacts import collide, hit_wall
from jostle.sims.gas.engine.layout import (
    CELL,
    COLLISION,
    COUNT,
    CROSSING,
    DIVIDER,
    KIND,
    LEVEL,
    PARTNER,
    SEEN,
    WALL,
    EventArrays,
    Grid,
    V,
    Walls,
)
from jostle.sims.gas.engine.predict import catch_up, predict
from jostle.sims.gas.engine.prefetching import LARGE, fetch_ahead
from jostle.sims.gas.engine.schedule import first_time, reschedule


@lean_kernel
def _cross(gas: EventArrays, grid: Grid, i: int, side: int) -> None:
    k, step = side // 2, 2 * (side % 2) - 1
    count = grid.shape[gas.links[i, LEVEL], k]
    leave(grid, gas.links, gas.heads, gas.after, i)
    gas.links[i, CELL + k] += step
    if not 0 <= gas.links[i, CELL + k] < count:
        gas.links[i, CELL + k] -= step * count
        gas.motion[i, k] -= step * grid.box[k]
        gas.images[i, k] += step
    enter(grid, gas.links, gas.heads, gas.after, i)


@lean_kernel
def run_events(
    gas: EventArrays,
    grid: Grid,
    walls: Walls,
    polarity: Floats | None,
    found: Integers,
    until: float,
    most: int,
) -> tuple[int, float]:
    """Handle up to `most` events due by `until`. Returns how many, and the time reached."""
    links, now, coming = gas.links, until, (0, 0)
    for done in range(most):
        if len(links) == 0 or not first_time(gas.due) <= until:
            return done, until
        now, i, j = first_time(gas.due), int(gas.winner[1]), -1
        kind, partner = links[i, KIND], int(links[i, PARTNER])
        catch_up(gas.motion, i, now)
        if kind >= COLLISION:
            # If the partner has been deflected since, there is nothing to do but look again.
            if links[partner, COUNT] == links[i, SEEN]:
                j = partner
                catch_up(gas.motion, j, now)
                collide(gas, grid, polarity, i, j, kind, now)
                links[i, COUNT] += 1
                links[j, COUNT] += 1
        elif kind == CROSSING:
            _cross(gas, grid, i, partner)
        elif kind == WALL:
            hit_wall(gas, grid, walls, i, partner, now)
            links[i, COUNT] += 1
        elif kind == DIVIDER:
            gas.motion[i, V] = -gas.motion[i, V]
            links[i, COUNT] += 1
        while i >= 0:
            reschedule(gas.due, gas.winner, i, predict(gas, grid, walls, polarity, found, i, now))
            if len(links) >= LARGE:
                coming = fetch_ahead(gas, grid, i, coming)
            i, j = j, -1
    return most, now
