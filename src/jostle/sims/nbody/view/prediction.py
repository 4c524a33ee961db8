"""Where a body will go, for showing while it is aimed."""

from contextlib import suppress

import numpy as np

from jostle.core.errors import SimulationError
from jostle.core.validation import Floats
from jostle.sims.nbody.forces import direct
from jostle.sims.nbody.forces.external import half_step
from jostle.sims.nbody.model import NBody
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


def _through_a_still_crowd(stage: Stage[NBody], row: int, times: Floats) -> list[Floats]:
    """By the leapfrog, in the long-range field of the others as they stand."""
    state = stage.sim.state
    forces, b, far = state.forces, state.forces.bodies, state.forces.long_range
    strength = far.G * b.mass * forces.falling[row]
    strength -= far.k_e * b.charge * b.charge[row] * forces.yielding[row]
    strength[row] = 0
    sources = np.flatnonzero(strength)
    every = len(sources) // _MOST_SOURCES + 1
    # Each of a sample stands for those left out, but none may stand for a giant.
    giant = abs(strength[sources]) > 3 * every * abs(strength).sum() / max(len(sources), 1)
    sample, giants = sources[~giant][::every], sources[giant]
    q = np.append(strength[giants], every * strength[sample])
    at, h = state.position[np.append(giants, sample)], float(times[1] - times[0])
    law = far.falloff._replace(softening=max(far.falloff.softening, stage.view.radius / 100))
    one = slice(row, row + 1)
    outside = forces.outside._replace(
        **{k: getattr(forces.outside, k)[one] for k in ("gyration", "drive", "friction", "inertia")}
    )
    x, v, points = state.position[one].copy(), state.velocity[one].copy(), []
    for time in times:
        points.append(x[0])
        x = x + h / 2 * v
        half_step(v, time + h / 2, h, False, outside._replace(drive=0 * outside.drive))
        v += h * (direct.field(x, at, q, law, False) + forces.uniform[one])
        half_step(v, time + h / 2, h, True, outside._replace(drive=2 * outside.drive))
        x = x + h / 2 * v
    return points


def path(stage: Stage[NBody], row: int) -> Floats:
    """In the picture's coordinates."""
    sim, view = stage.sim, stage.view
    b, forces = sim.state.forces.bodies, sim.state.forces
    times = sim.time + np.linspace(0, _SECONDS * view.speed, _POINTS)
    acting = np.flatnonzero((b.inertia != 0) | b.fixed)
    if len(acting) <= _MOST_FOLLOWED and forces.parameters.device != "gpu":
        points = _among_few(stage, row, acting, times)
    else:
        points = _through_a_still_crowd(stage, row, times)
    turned = [turned_about_z(x, -view.spin * time) for x, time in zip(points, times, strict=False)]
    return np.reshape(turned, (-1, 3))
