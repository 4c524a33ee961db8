"""What one experiment, and one person, may ask of a lab."""

import math
from dataclasses import dataclass
from typing import Any, cast

from jostle.core.errors import InputError
from jostle.core.simulation import AnySimulation

MB = 1_000_000
LARGEST_MESSAGE = 65_536


@dataclass(frozen=True)
class Limits:
    """The defaults are for one person on their own machine."""

    particles: float = math.inf
    memory: float = math.inf  # for one experiment's state
    past: int = 300 * MB  # kept for rewinding, and as much again for undoing
    points: int = 200_000  # in a frame: 7 MB, and about one for every five pixels
    compute: float = math.inf  # seconds for one frame
    reading_interval: float = 0.05  # seconds, at least, between the charts' samples
    upload: int = 2000 * MB
    message_rate: float = math.inf  # a second, from one page
    sessions: float = math.inf
    sessions_each: float = math.inf  # of one account
    stored: float = math.inf  # bytes of one account
    experiments: float = math.inf  # of one account
    idle: float = math.inf  # seconds
    map_size: int = 513  # points along each axis, one more than a power of two
    map_seconds: float = 900  # of work, after which a map is left as fine as it has become

    def admit(self, sim: AnySimulation) -> AnySimulation:
        if "position" in sim.arrays and (count := len(cast(Any, sim).position)) > self.particles:
            raise InputError(
                f"That makes {count:,} particles, and this lab allows {self.particles:,}."
            )
        return sim


OWN_MACHINE = Limits()
CLASSROOM = Limits(
    particles=100_000,
    memory=160 * MB,
    past=20 * MB,
    points=50_000,
    compute=0.016,
    reading_interval=0.2,
    upload=20 * MB,
    message_rate=300,
    sessions=120,
    sessions_each=8,
    stored=200 * MB,
    experiments=500,
    idle=1800,
    map_size=257,
    map_seconds=30,
)

BROWSER = Limits(
    particles=200_000,
    memory=400 * MB,
    past=60 * MB,
    points=100_000,
    compute=0.1,  # It hears no command meanwhile.
    reading_interval=0.1,
    upload=50 * MB,
)
