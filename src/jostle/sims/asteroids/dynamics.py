"""The rocks' flights. Each is a straight line, so a rock is touched only when it is replaced.

Positions here are (x, y, distance), where the distance from the ship is 1 − z.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from jostle.core.validation import Floats, Integers
from jostle.sims.asteroids.parameters import AsteroidsParameters

_ROUNDS_IN_A_BATCH = 50


def chances(seed: int, rocks: Integers, generation: Integers, count: int, first: int = 0) -> Floats:
    """Numbers from 0 to 1 that belong to each rock, in whatever order they are asked for."""
    z = np.full((len(rocks), 1), seed, dtype=np.uint64)
    for key in (rocks[:, None], generation[:, None], np.arange(first, first + count)):
        # The mixing function of SplitMix64.
        z = z + (key.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
        z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        z ^= z >> np.uint64(31)
    return (z >> np.uint64(11)) / 2.0**53


def visible_share(p: AsteroidsParameters, distance: Floats) -> Floats:
    """How much of its size a rock has grown to."""
    return 1 - distance / (2 * p.depth - distance) if p.fog else np.ones_like(distance)


def widths(p: AsteroidsParameters) -> tuple[Floats, Floats]:
    """The middles of equal steps of distance, and how wide the field is at each.

    Rocks fill the pyramid of the view, and a rim in which they are still partly in sight.
    """
    distance = (np.arange(400) + 0.5) * p.depth / 400
    return distance, np.minimum(distance + p.rock_size * visible_share(p, distance), p.depth)


def density(p: AsteroidsParameters) -> float:
    return p.count / (p.depth * float(np.mean(widths(p)[1] ** 2)))


def hit_rate(p: AsteroidsParameters) -> float:
    return density(p) * np.pi * (p.rock_size / 2) ** 2 * p.speed


def velocity(p: AsteroidsParameters, traits: Floats) -> Floats:
    return traits * [p.drift, p.drift, 0] - [p.steer_x, p.steer_y, p.speed]


def time_left(p: AsteroidsParameters, start: Floats, v: Floats) -> tuple[Floats, Integers]:
    """Until each rock is wholly out of view or reaches the ship, and whether it hits it."""
    distance, radius = start[:, 2], p.rock_size / 2
    with np.errstate(all="ignore"):
        arrival = distance / p.speed if p.speed else np.full(len(start), np.inf)
        left = arrival
        for x, rate in ((sign * start[:, k], sign * v[:, k]) for k in (0, 1) for sign in (1, -1)):
            # It is out by x − distance / 2 − its visible radius, which with fog is a quadratic.
            gap, closing = x - distance / 2, rate + p.speed / 2
            a, b, c = 0.0 * gap, closing, gap - radius
            if p.fog:
                far, grown = 2 * p.depth - distance, p.depth - distance
                a = closing * p.speed
                b = closing * far + (gap - 2 * radius) * p.speed
                c = gap * far - 2 * radius * grown
            wait = -2 * c / (b + np.sqrt(b * b - 4 * a * c))
            left = np.fmin(left, np.where(c > 0, 0, np.where(wait > 0, wait, np.inf)))
        miss = np.hypot(*(start[:, :2] + arrival[:, None] * v[:, :2]).T)
    return left, ((left == arrival) & (miss < radius)).astype(np.int64)


@dataclass(frozen=True)
class State:
    parameters: AsteroidsParameters
    start: Floats  # where each rock was at the time `since`
    since: Floats
    until: Floats
    traits: Floats  # its drift along x and y, from -1 to 1, and its shape
    generation: Integers
    strikes: Integers  # 1 if it will hit the ship
    time: float = 0.0
    hits: int = 0
    steps: int = 0
    hits_before: float = 0.0  # A straight course expects this many hits, and `hit_rate` × time.
    thin_until: float = 0.0  # when the last rocks of a field that thinned out have passed

    @cached_property
    def velocity(self) -> Floats:
        return velocity(self.parameters, self.traits)

    @cached_property
    def position(self) -> Floats:
        position: Floats = self.start + (self.time - self.since)[:, None] * self.velocity
        np.maximum(position[:, 2], 1e-15, out=position[:, 2])
        return position

    @cached_property
    def radius(self) -> Floats:
        return self.parameters.rock_size / 2 * visible_share(self.parameters, self.position[:, 2])


def _new_rocks(
    p: AsteroidsParameters, rocks: Integers, generation: Integers, distance: Floats
) -> tuple[Floats, Floats]:
    drawn = chances(p.seed, rocks, generation, 5)
    start = np.column_stack([(drawn[:, :2] - 0.5) * distance[:, None], distance])
    return start, np.column_stack([2 * drawn[:, 2:4] - 1, drawn[:, 4]])


def _let_in_from_the_sides(
    p: AsteroidsParameters, start: Floats, traits: Floats, drawn: Floats
) -> None:
    """Moves new rocks from the far end to each side, by its share of an even field's inflow."""
    axis, sign = np.array([0, 0, 1, 1]), np.array([1, -1, 1, -1])
    middle = sign * np.array([p.steer_x, p.steer_y])[axis] - p.speed / 2  # of the inward speeds
    low, high = np.maximum(middle - p.drift, 0), np.maximum(middle + p.drift, 0)
    mean = (high**2 - low**2) / (4 * p.drift) if p.drift else high
    distances, across = widths(p)
    inflows = np.cumsum([*mean * across.mean(), p.speed * p.depth])
    side = np.searchsorted(inflows, drawn[:, 0] * inflows[-1], "right")
    rows = np.flatnonzero(side < 4)
    side, (_, far, quick) = side[rows], drawn[rows].T
    distance = np.interp(far, np.cumsum(across) / across.sum(), distances)
    half = (distance + p.rock_size * visible_share(p, distance)) / 2
    start[rows, :2] *= (2 * half / p.depth)[:, None]
    start[rows, axis[side]], start[rows, 2] = sign[side] * half * (1 - 1e-9), distance
    if p.drift:  # The faster a rock, the likelier it is to be the next one in.
        inward = np.sqrt(low[side] ** 2 + quick * (high**2 - low**2)[side])
        traits[rows, axis[side]] = sign[side] * (middle[side] - inward) / p.drift


def launched(
    p: AsteroidsParameters,
    start: Floats,
    traits: Floats,
    generation: Integers,
    before: State | None,
) -> State:
    time, hits = (before.time, before.hits) if before else (0.0, 0)
    left, strikes = time_left(p, start, velocity(p, traits))
    state = State(
        p, start, np.full(len(start), time), time + left, traits, generation, strikes, time, hits
    )
    if before:
        old = before.parameters
        crossing = p.depth / max(p.speed, 1e-100)
        thinned = time + crossing if time and old.crosswind and not old.sides else 0.0
        state = replace(
            state,
            hits_before=before.hits_before + (hit_rate(old) - hit_rate(p)) * time,
            thin_until=max(before.thin_until, thinned),
        )
    return advanced(state, time)


def scattered(p: AsteroidsParameters, before: State | None) -> State:
    """A field of even density. It keeps the rocks of `before` where it can."""
    alike = before is not None and (before.parameters.depth, before.parameters.seed) == (
        p.depth,
        p.seed,
    )
    kept = min(len(before.start), p.count) if before and alike else 0
    rocks = np.arange(kept, p.count, dtype=np.int64)
    generation = np.zeros_like(rocks)
    distance = p.depth * np.cbrt(1 - chances(p.seed, rocks, generation, 1, first=5)[:, 0])
    start, traits = _new_rocks(p, rocks, generation, distance)
    if before and kept:
        start = np.vstack([before.position[:kept], start])
        traits = np.vstack([before.traits[:kept], traits])
        generation = np.append(before.generation[:kept], generation)
    return launched(p, start, traits, generation, before)


def advanced(state: State, time: float) -> State:
    """Each rock is replaced at the moment that it leaves, so no step changes the field."""
    p, due = state.parameters, np.flatnonzero(state.until <= time)
    if not len(due):
        return replace(state, time=time)
    names = ("start", "since", "until", "traits", "generation", "strikes")
    start, since, until, traits, generation, strikes = (
        getattr(state, name).copy() for name in names
    )
    hits, sideways = state.hits, p.sides and p.crosswind
    while len(due):
        hits += int(strikes[due].sum())
        generation[due] += 1
        since[due] = until[due]
        start[due], traits[due] = _new_rocks(p, due, generation[due], np.full(len(due), p.depth))
        if sideways:
            new = start[due], traits[due]
            _let_in_from_the_sides(p, *new, chances(p.seed, due, generation[due], 3, first=6))
            start[due], traits[due] = new
        left, strikes[due] = time_left(p, start[due], velocity(p, traits[due]))
        until[due] = np.maximum(since[due] + left, np.nextafter(since[due], np.inf))
        due = due[until[due] <= time]
    moved = dict(zip(names, (start, since, until, traits, generation, strikes), strict=True))
    return replace(state, time=time, hits=hits, **moved)


def forward(state: State, limit: float) -> State | None:
    """A batch is a few lifetimes, or less of one in a large field."""
    p = state.parameters
    quickest = p.speed + p.drift + abs(p.steer_x) + abs(p.steer_y)
    if state.time >= limit:
        return None
    rounds = min(_ROUNDS_IN_A_BATCH, 100_000 / max(len(state.start), 1))
    reach = state.time + rounds * p.depth / (3 * quickest) if quickest else limit
    return advanced(state, min(limit, max(reach, np.nextafter(state.time, np.inf))))
