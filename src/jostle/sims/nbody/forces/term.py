"""The interface of a force. Positions and velocities have three columns; in 2D the last is 0."""

import math
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from jostle.core.validation import Floats, Integers
from jostle.sims.nbody.bodies import Bodies
from jostle.sims.nbody.parameters import NBodyParameters

Hook = Literal["accelerate", "accelerate_moving", "rates", "half_kick", "tension", "hold", "among"]
NO_PAIRS: Integers = np.empty((0, 2), dtype=np.int64)
NOBODY: Integers = np.empty(0, dtype=np.int64)


class Contribution(NamedTuple):
    acceleration: Floats
    max_frequency: float = 0.0  # the highest angular frequency at which it can make a body swing
    # Where a force jumps: its mean over the last step, less the mean of its values at the ends.
    jump_correction: Floats | None = None

    def plus(self, other: "Contribution") -> "Contribution":
        (a, rate, jump), (b, other_rate, other_jump) = self, other
        jump = other_jump if jump is None else jump if other_jump is None else jump + other_jump
        return Contribution(a + b, max(rate, other_rate), jump)


class HalfStep(NamedTuple):
    """The opening or the closing half of a leapfrog step."""

    opening: bool
    time: float
    h: float  # of the whole step
    number: int
    x: Floats  # at `time`, as are the accelerations
    a: Floats
    hits: list[int]  # A term adds the collisions that it has counted.


class Term:
    """One force, for one set of bodies and parameters. Each method's default adds nothing."""

    active = False  # whether it moves any of these bodies; if not, it is only asked for its field
    smooth = True  # whether the adaptive leapfrog sizes its steps by this force's change
    anchors = False  # whether it varies from place to place, as if fixed bodies exerted it
    steady = True  # whether it has a part that depends on position alone
    moving = False  # whether it has `moving_accelerations`
    timed = False  # whether it changes by the clock
    optional = False  # whether its kernels are compiled only for scenes that have such a term
    often_jumps = False  # whether so many bodies cross its jumps that no step can end on each
    cost = 0  # of its kernels, in pairs
    conservative = True  # whether its `energy`, and what `half_kick` returns, balance the books
    cutoff = math.inf  # a distance that no step may leap
    exerting = NOBODY
    moved = NOBODY  # the bodies that it acts on whatever the others do, as a field does
    ends = NO_PAIRS  # the pairs that it ties together for good
    rigid = False  # whether it is a constraint on those pairs
    # If it isn't smooth enough for Gauss–Radau: the relative error in velocity that a step across
    # a jump may make, and the least speed that this is relative to.
    discontinuity: tuple[float, float] | None = None
    # Each takes `record`; see `Compiled`. Without them, Gauss–Radau can't take the term.
    kernels: ClassVar[Mapping[Hook, Callable[..., Any]]] = {}

    def __init__(self, bodies: Bodies, parameters: NBodyParameters, dim: int) -> None:
        self.bodies, self.parameters, self.dim = bodies, parameters, dim

    def table(self) -> Any:
        """Its arrays and numbers, of the same types whether it is active or not.

        It lists no pairs but its `ends`. The kernel `among` does, for any subset of the bodies.
        """

    def record(self) -> Any:
        """The `table`, with every pair that it acts on."""
        return self.table()

    def reach(self, error: float) -> Floats | float:
        """How far each body's pairs matter, to a method with this relative `error`."""
        return 0.0

    def evaluate(self, x: Floats, v: Floats, before: Floats | None) -> Contribution | None:
        """`before` is where the bodies stood a step ago, if a jump correction is wanted."""
        return None

    def energy(self, x: Floats) -> float:
        return 0.0

    def moving_energy(self, x: Floats, v: Floats, time: float) -> float:
        """The part of the energy that depends on velocity or time."""
        return 0.0

    def fault(self, x: Floats, v: Floats, time: float) -> str:
        """In words, where it has no finite value."""
        return ""

    def moving_accelerations(self, v: Floats, time: float) -> Floats | float:
        """The part that depends on velocity or time, which the leapfrog takes by `half_kick`."""
        return 0.0

    def moving_rate(self, v: Floats, a: Floats) -> float:
        """The inverse of the shortest time in which that part can change a velocity much."""
        return 0.0

    def half_kick(self, v: Floats, step: HalfStep, gain: Floats | None) -> float:
        """Change `v` in place, and return the energy that the surroundings take."""
        return 0.0

    def gain(self, v: Floats) -> Floats | None:
        """A column of factors on every term's accelerations."""
        return None

    def field(self, kind: str, points: Floats, x: Floats, time: float) -> Floats | float:
        """The force on a unit mass ("gravity"), charge ("electric") or "nuclear" charge."""
        return 0.0

    def potential(self, kind: str, points: Floats, x: Floats, time: float) -> Floats | float:
        """What `field` is minus the gradient of."""
        return 0.0

    def singularities(self) -> list[tuple[Integers, Integers, str]]:
        """Bodies that exert an infinite force at their own place, others that feel it, a remedy."""
        return []
