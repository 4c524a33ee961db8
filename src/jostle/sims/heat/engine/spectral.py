"""The spectral solution (Strang 1999), for one material whose ends are insulated or held.

A sine or cosine transform along each axis makes its cells' equations diagonal.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from jostle.core import pool
from jostle.core.validation import Floats
from jostle.numerics import transforms
from jostle.sims.heat.engine.problem import Problem

Transform = Callable[[Floats], Floats]
_ROWS_IN_A_TASK = 32


def _mirrored_dst4(values: Floats) -> Floats:
    return transforms.dst4(values[..., ::-1])


def _mirrored_inverse(amplitudes: Floats) -> Floats:
    return transforms.dst4(amplitudes)[..., ::-1]


# By whether each of the two ends is held.
_TRANSFORMS: dict[tuple[bool, bool], tuple[Transform, Transform]] = {
    (False, False): (transforms.dct2, transforms.inverse_dct2),
    (True, True): (transforms.dst2, transforms.inverse_dst2),
    (True, False): (transforms.dst4, transforms.dst4),
    (False, True): (_mirrored_dst4, _mirrored_inverse),
}


class _Axis(NamedTuple):
    there: Transform
    back: Transform
    rates: Floats  # times the capacity
    supply: Floats  # to each wave, from the two ends


def _is_plain(faces: Floats) -> bool:
    if len(faces) == 2:
        return not faces.any()
    inner = faces[1, 0]
    edges = all((edge == 0).all() or (edge == 2 * inner).all() for edge in faces[[0, -1]])
    return edges and bool((faces[1:-1] == inner).all())


def applies(problem: Problem) -> bool:
    uniform = (problem.capacity == problem.capacity[0, 0]).all()
    return bool(uniform) and _is_plain(problem.across) and _is_plain(problem.along.T)


def _axis(faces: Floats, ends: Floats) -> _Axis:
    count, held = len(faces) - 1, (bool(faces[0]), bool(faces[-1]))
    sines = np.sin((np.arange(count) + sum(held) / 2) * (np.pi / (2 * count)))
    at_an_end, signs = np.sqrt(2 / count) * sines, (-1) ** (np.arange(count) * all(held))
    if all(held):
        at_an_end[-1] /= np.sqrt(2)
    supply = at_an_end * (faces[0] * ends[0] + faces[-1] * ends[1] * signs)
    return _Axis(*_TRANSFORMS[held], 4 * faces[1] * sines**2, supply)


def _both_ways(values: Floats, along_x: Transform, along_y: Transform) -> Floats:
    """In strips, which stay in the cache."""
    if values.shape[1] == 1:
        return along_x(values.T).T
    for transform in (along_y, along_x):
        given, values = values, np.empty(values.shape[::-1])

        def strip(k: int, f: Transform = transform, a: Floats = given, b: Floats = values) -> None:
            rows = slice(k * _ROWS_IN_A_TASK, (k + 1) * _ROWS_IN_A_TASK)
            b[:, rows] = f(a[rows]).T

        pool.run(strip, -(-len(given) // _ROWS_IN_A_TASK))
    return values


class Waves:
    def __init__(self, problem: Problem) -> None:
        self.x = x = _axis(problem.across[:, 0], problem.ends[:2])
        self.y = y = _axis(problem.along[0], problem.ends[2:])
        self.start, supply = (
            _both_ways(field, x.there, y.there) if field.any() else np.zeros(field.shape)
            for field in (problem.start, problem.source)
        )
        for ends, other, oriented in ((x, y, supply), (y, x, supply.T)):
            if ends.supply.any():
                oriented += np.outer(ends.supply, other.there(np.ones(len(other.rates))))
        capacity = problem.capacity[0, 0]
        self.rates = (x.rates / capacity)[:, None] + y.rates / capacity
        self.slope = supply / capacity - self.rates * self.start

    def at(self, elapsed: float) -> Floats:
        exponent = np.minimum(self.rates * -elapsed, -1e-300)
        change = np.expm1(exponent)
        change /= exponent
        change *= self.slope * elapsed
        return _both_ways(change + self.start, self.x.back, self.y.back)
