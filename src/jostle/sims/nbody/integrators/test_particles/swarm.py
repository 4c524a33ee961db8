"""What test particles do to each other, and to the active bodies, if that is slight or rare."""

import numpy as np

from jostle.core.formulas.time_scales import TURN
from jostle.core.validation import Floats, Integers
from jostle.sims.nbody.forces import direct
from jostle.sims.nbody.forces.long_range import LongRange
from jostle.sims.nbody.forces.term import NO_PAIRS
from jostle.sims.nbody.integrators import encounters
from jostle.sims.nbody.integrators.contacts import TooLongError
from jostle.sims.nbody.integrators.partition import Partition
from jostle.sims.nbody.integrators.radau.method import GaussRadau
from jostle.sims.nbody.integrators.step_control import scene_crossing
from jostle.sims.nbody.integrators.test_particles.division import Division
from jostle.sims.nbody.integrators.test_particles.followers import MOST_QUICK
from jostle.sims.nbody.integrators.time_scales import overdamping, passing_within
from jostle.sims.nbody.state import Motion, State

_BEND = 0.04  # how far two may stray from straight paths in a span, over their relative travel
# Their own rate: over that of the few, if they are light and if not; and else times their span.
_SLOW = 1e-2, 1e-5, 3e-3
_OVERDAMPED, _THIN = 300, 0.05


def _optical_depth(state: State, rows: Integers) -> float:
    """About how many others one of them hits as it crosses them all."""
    x, dim = state.position[rows[:: len(rows) // 512 + 1]], state.system.dim
    widths = np.sort(np.subtract(*np.percentile(x, [90, 10], axis=0)))[4 - dim :]
    return float(((4 * state.bodies.radius[rows]) ** (dim - 1)).sum() / (widths.prod() + 1e-300))


def is_slow(division: Division, state: State, span: float) -> bool:
    """Whether the particles' own forces are slow against all else that moves them."""
    (few, particles, core, *_), x, v = division, state.position, state.velocity
    if division.certain:
        return True
    overdamped = (division.gas or not len(few)) and np.median(overdamping(state)) > _OVERDAMPED
    if division.gas and not overdamped and _optical_depth(state, particles) > _THIN:
        return False  # The leapfrog takes collisions far more cheaply.
    if overdamped:  # Each kick would hold the spans down to the time in which it dies away.
        span = max(span, scene_crossing(state) / 16)
    strength = state.system.forces[LongRange].strongest_coupling / 2

    def tides(on: Integers, rows: Integers, most: int = 2048) -> Floats:
        some = rows[:: len(rows) // most + 1]
        r2 = ((x[on, None] - x[some]) ** 2).sum(axis=2)
        each = strength[some] / np.where(r2 > 0, r2 + core.parameters.softening**2, np.inf) ** 1.5
        return np.asarray(each.sum(axis=1) * len(rows) / len(some))

    probes = particles[:: len(particles) // 32 + 1]
    tide = float(np.median(tides(probes, particles)))
    if not len(few):
        return tide * span * span < _SLOW[2] ** 2
    if not division.light:  # Then a single one that is near the active bodies can move them.
        tide = max(tide, tides(few, particles, len(x) + 1).max())
    rate = TURN / GaussRadau().first_step(State(core, Motion(x[few], v[few]), state.time))
    rate2 = max(rate**2, float(np.median(tides(probes, few))))
    return tide < _SLOW[not division.light] ** 2 * rate2


def ties(division: Division, state: State, h: float, ideal: Floats) -> encounters.Encounters:
    """Among the particles. One that does much to an active body is tied to itself."""
    system, x, v, particles = state.system, state.position, state.velocity, division.particles
    if not division.meeting:
        return encounters.Encounters(NO_PAIRS, NO_PAIRS)
    tied, kicked = encounters.find(system, particles, x, v, h, _BEND)
    strength, ranges = np.zeros(len(x)), system.forces.ranges
    strength[particles] = system.forces[LongRange].strongest_coupling[particles]
    power = 2 if system.parameters.falloff == "1/r" else 3
    reach = (strength * (10 * h / system.parameters.step_angle) ** 2) ** (1 / power)
    reach[division.active] = ranges[division.active] * ranges[strength > 0].any()
    if division.solid and len(division.active):  # A satellite may be anywhere that it can fly to.
        quickest = np.argpartition(ideal, MOST_QUICK)[:MOST_QUICK]
        quick = particles[quickest[ideal[quickest] < h]]
        middle = v[division.active[np.argmax(system.bodies.mass[division.active])]]
        flight = np.zeros(len(x))
        flight[quick] = 2 * h * np.linalg.norm(v[quick] - middle, axis=1)
        near = particles[passing_within(x[particles], v[particles], flight[particles], h)]
        near = near[system.bodies.radius[near].any(axis=1)]
        if len(near) > MOST_QUICK**2 // 2:
            raise TooLongError
        tied = np.vstack([tied, near])
    ends = passing_within(x, v, reach, h, _BEND / 4)
    following = np.isin(ends, particles)
    counted = following.any(axis=1) & strength[ends].any(axis=1)
    ends = np.where(following, ends, ends[:, ::-1])[counted]
    if len(np.unique(ends)) > len(particles) / 4 + 16 and h > 0:
        raise TooLongError
    return encounters.Encounters(np.vstack([tied, ends]), kicked)


def pulls(division: Division, parts: Partition, x: Floats) -> Floats:
    """From the particles' own field, but for a subsystem's on itself and on the active bodies."""
    (few, rows, _, swarm, *_), b, a = division, parts.system.bodies, np.zeros_like(x)
    assert swarm is not None
    s, free = swarm.forces[LongRange].sources, np.setdiff1d(rows, parts.bodies, assume_unique=True)
    a[rows] = swarm.forces[LongRange].solver.accelerations(parts.centred(x)[rows])
    field = direct.field(x[few], x[free], s.G * b.mass[free], s.falloff, False)
    a[few] = field * b.gravity_response[few, None]
    return a
