"""The asteroid field against its geometry."""

import math

from jostle.core.checks import Checks
from jostle.sims.asteroids.model import Asteroids

CHECKS = Checks()


def _one_rock(x: float, z: float, rock_size: float = 0.01) -> Asteroids:
    field = Asteroids(1, rock_size=rock_size, speed=0.2, drift=0)
    field.position = [[x, 0, z]]
    return field


@CHECKS.add("Place on the screen of a rock that has come nearer", "0.5 + x / (1 − z)", 1e-12)
def _perspective() -> tuple[float, float]:
    field = _one_rock(0.1, 0.1)
    depth = 0.9 - 2 * 0.2
    field.advance(2)
    return 0.5 + 0.1 / depth, field.project()[0, 0]


@CHECKS.add("Size of a rock half way through the fog", "1/(1 − z) − 1/(1 + z)", 1e-12)
def _fog() -> tuple[float, float]:
    return 0.01 * (2 - 2 / 3), _one_rock(0, 0.5).project()[0, 2]


@CHECKS.add("Share of the sky that one rock covers", "πd²/4", 0.01)
def _disc() -> tuple[float, float]:
    return math.pi * 0.6**2 / 4, _one_rock(0, 0.5, rock_size=0.45).measure()["covered"]


@CHECKS.add("A rock dead ahead hits the ship once", "geometry", 0)
def _hit() -> tuple[float, float]:
    field = _one_rock(0, 0.9)
    field.advance(1)
    return 1, field.measure()["hits"]
