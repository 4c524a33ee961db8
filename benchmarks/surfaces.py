"""Bodies at rest on each other against pymunk, and on a wall against the same on rods."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pymunk

from benchmarks.timing import Ratio, race
from jostle import NBody

RADIUS, HALF_WIDTH, RESTITUTION = 0.05, 2.0, 0.5


def _discs() -> np.ndarray:
    k, rng = np.arange(1000), np.random.default_rng(0)
    return np.c_[k % 32 - 15.5, k // 32 - 15] * 0.12 + rng.uniform(-0.01, 0.01, (1000, 2))


def _heap(mu: float, ends: dict[str, np.ndarray]) -> None:
    box = {"boundary": "box", "boundary_size": HALF_WIDTH, "boundary_restitution": RESTITUTION}
    sim = NBody(
        _discs(), radius=RADIUS, G=0, g=(0, -9.8), restitution=RESTITUTION, friction=mu, **box
    )
    sim.advance(10)
    ends["jostle"] = sim.position


def _pymunks_heap(mu: float, ends: dict[str, np.ndarray]) -> None:
    space, far = pymunk.Space(), HALF_WIDTH + 1
    space.gravity, space.iterations, space.collision_slop = (0, -9.8), 20, 0.02 * RADIUS
    for place in _discs().tolist():
        body = pymunk.Body(1, float("inf"))
        body.position = place
        space.add(body, pymunk.Circle(body, RADIUS))
    corners = [(-far, -far), (far, -far), (far, far), (-far, far)]
    space.add(*(pymunk.Segment(space.static_body, corners[k - 1], corners[k], 1) for k in range(4)))
    for shape in space.shapes:  # It multiplies those of the two shapes.
        shape.elasticity, shape.friction = RESTITUTION**0.5, mu**0.5
    for _ in range(2500):
        space.step(0.004)
    ends["pymunk"] = np.array([body.position for body in space.bodies])


def heaps() -> Iterator[object]:
    for mu in (0.0, 0.5):
        ends: dict[str, np.ndarray] = {}
        seconds = race(
            {"jostle": partial(_heap, mu, ends), "pymunk": partial(_pymunks_heap, mu, ends)}, 2
        )
        yield f"1,000 discs fall into a heap, to t = 10, with a friction of {mu:g}"
        for name, x in ends.items():
            apart = np.linalg.norm(x[:, None] - x, axis=2)[np.triu_indices(len(x), 1)]
            overlap = 1 - apart[apart < 2 * RADIUS] / (2 * RADIUS)
            said = f"overlap {overlap.mean():.2%}, at most {overlap.max():.2%}"
            yield f"  {name:10}{seconds[name]:6.2f} s   {said}"
        yield Ratio("speed over pymunk's", seconds["pymunk"] / seconds["jostle"], at_least=2)


def charges() -> Iterator[object]:
    x = np.random.default_rng(0).normal(size=(12, 3))
    x /= np.linalg.norm(x, axis=1, keepdims=True)
    inside = NBody(0.9 * x, charge=1, G=0, drag=1, boundary="sphere", boundary_size=1)
    held = NBody([*x, (0, 0, 0)], charge=[1] * 12 + [0], fixed=[0] * 12 + [1], G=0, drag=1)
    held.rod(range(12), 12)
    seconds = race({"rods": lambda: held.copy().advance(50)}, 3)
    yield f"Twelve charges settle, to t = 50: {seconds['rods']:.3f} s on rods"
    for restitution in (0, 0.5):
        inside.set(boundary_restitution=restitution)
        taken = race({"wall": lambda: inside.copy().advance(50)}, 3)["wall"]
        yield Ratio(
            f"in a sphere of restitution {restitution:g}, time over that",
            taken / seconds["rods"],
            at_most=10,
        )


def rows() -> Iterator[object]:
    yield from heaps()
    yield from charges()
