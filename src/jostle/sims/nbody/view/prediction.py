"""Where a body will go, for showing while it is aimed."""

from contextlib import suppress

import numpy as np

from jostle.core.errors import SimulationError
from jostle.core.validation import Floats
from jostle.sims.nbody.forces import Forces, direct
from jostle.sims.nbody.forces.long_range import LongRange
from jostle.sims.nbody.forces.pair_law import Falloff
from jostle.sims.nbody.forces.term import Contribution, Term
from jostle.sims.nbody.integrators.leapfrog import verlet
from jostle.sims.nbody.model import NBody
from jostle.sims.nbody.state import State
from jostle.sims.nbody.view.scene import turned_about_z
from jostle.view.stage import Stage

_SECONDS = 6.0  # of playback
_POINTS = 120
_MOST_FOLLOWED = 30  # bodies that act on it, if they are to move as they really will
_MOST_STEPS = 1500
_MOST_SOURCES = 5000


def _among_few(
    stage: Stage[NBody], row: int, others: np.typing.ArrayLike, times: Floats
) -> list[Floats]:
    sim = stage.sim
    own, part = sim.ids[row], sim.subset(np.union1d(others, [row]))
    points, last = [], part.steps + _MOST_STEPS
    with suppress(SimulationError):
        for time in times:
            if not part.advance_to(time, pause=lambda: part.steps > last) or own not in part.ids:
                break
            points.append(part.state.position[part.ids == own][0])
    return points


class _StillCrowd(Term):
    """The long-range field of a sample of the other bodies, as they stand, on one of them."""

    active = True

    def __init__(self, state: State, row: int, softening: float) -> None:
        b, s = state.bodies, state.system.forces[LongRange].sources
        strength = s.G * b.mass * b.gravity_response[row]
        strength -= s.k_e * b.charge * b.charge[row] * b.inverse_inertia[row]
        strength[row] = 0
        sources = np.flatnonzero(strength)
        every = len(sources) // _MOST_SOURCES + 1
        # Each of a sample stands for those left out, but none may stand for a giant.
        giant = abs(strength[sources]) > 3 * every * abs(strength).sum() / max(len(sources), 1)
        sample, giants = sources[~giant][::every], sources[giant]
        self.x = state.position[np.append(giants, sample)]
        self.strength = np.append(strength[giants], every * strength[sample])
        self.law = Falloff(max(s.falloff.softening, softening), s.falloff.flat)

    def evaluate(self, x: Floats, v: Floats, before: Floats | None) -> Contribution:
        return Contribution(direct.field(x, self.x, self.strength, self.law, False))


def _through_a_still_crowd(stage: Stage[NBody], row: int, times: Floats) -> list[Floats]:
    alone, crowd = stage.sim.subset(row), _StillCrowd(stage.sim.state, row, stage.view.radius / 100)
    alone.set(boundary="none")
    state = alone.state
    state.system.forces = Forces([*state.system.forces.terms, crowd])
    a, points = state.system.forces.evaluate(state.position, state.velocity).total, []
    for _ in times:
        points.append(state.position[0])
        state, (a, *_), *_ = verlet.step(state, a, float(times[1] - times[0]))
    return points


def path(stage: Stage[NBody], row: int) -> Floats:
    """In the picture's coordinates."""
    sim, view = stage.sim, stage.view
    b = sim.state.bodies
    times = sim.time + np.linspace(0, _SECONDS * view.speed, _POINTS)
    acting = np.flatnonzero((b.inertia != 0) | b.fixed)
    if len(acting) <= _MOST_FOLLOWED and sim.parameters.device != "gpu":
        points = _among_few(stage, row, acting, times)
    else:
        points = _through_a_still_crowd(stage, row, times)
    turned = [turned_about_z(x, -view.spin * time) for x, time in zip(points, times, strict=False)]
    return np.reshape(turned, (-1, 3))
