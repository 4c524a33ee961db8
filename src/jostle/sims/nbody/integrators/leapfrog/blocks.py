"""The leapfrog with individual steps, which suits the tree (Pelupessy and others 2012).

A body's rung is how often its step is halved. Each pair is kicked at the step of its slower body,
by sums over the bodies of each rung and those above it alone, so momentum is kept. A tracer is
kicked by all the others at its own step, and changes none of theirs.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from jostle.core import pool
from jostle.core.compiled import kernel
from jostle.core.storage import Keys
from jostle.core.validation import Floats, Integers
from jostle.numerics.vectors import add, row
from jostle.sims.nbody.forces.external import External
from jostle.sims.nbody.forces.long_range import LongRange
from jostle.sims.nbody.integrators import step_control
from jostle.sims.nbody.integrators.integrator import Integrator, StalledError
from jostle.sims.nbody.integrators.leapfrog.links import Links
from jostle.sims.nbody.integrators.leapfrog.time_scales import ambient_rates, quick_pairs
from jostle.sims.nbody.state import Motion, State
from jostle.sims.nbody.system import System

_ROUNDING = math.sqrt(2)  # A body takes the rung that is nearest to its ideal step.
_SLACK = 1.2
_DEEPEST = 8


@dataclass
class BlockHistory:
    acceleration: Floats  # from gravity and Coulomb's force
    dt: float = 0.0  # the next step of rung 0
    longest: float = 0.0
    ceiling: float = 0.0
    plan: tuple[Floats, Links] | None = None  # a cache: that of the next step serves shorter ones


def _plan(state: State, h: float) -> tuple[Floats, Links]:
    """Each body's ideal step, and the pairs that are too quick for any rung."""
    system, x, v, angle = (
        state.system,
        state.position,
        state.velocity,
        state.system.parameters.step_angle,
    )
    # Judged at the middle of the step, a change of rung is the same backward in time.
    rates, pairs = ambient_rates(system, x + h / 2 * v), quick_pairs(system, x, v, h)
    links = Links(system, x, v, h, pairs, np.maximum(rates, angle / h))
    ends, rate, *_ = links.unlinked
    pulls = (system.bodies.inertia > 0) | system.bodies.fixed
    for side in (0, 1):
        pulled = pulls[ends[:, 1 - side]]
        np.maximum.at(rates, ends[pulled, side], rate[pulled])
    ideal = _ROUNDING * angle / np.maximum(rates, 1 / step_control.UNLIMITED)
    links.in_step(ideal, pulls)
    return ideal, links


def _best_step(state: State, ideal: Floats) -> float:
    system = state.system
    voting = ideal[system.leaders]
    voting = voting if voting.min() < step_control.UNLIMITED / 1e9 else ideal
    span = step_control.cheapest_span(voting, 0, nested=True)
    return min(span, 2**_DEEPEST * float(ideal.min()))


@kernel
def _kick(v: Floats, rows: Integers, times: Floats, a: Floats) -> None:
    for k in range(len(rows)):
        add(v, rows[k], times[k], row(a, k))


class _Kicks:
    """The accelerations of one step's rungs."""

    def __init__(self, system: System, rungs: Integers, links: Links) -> None:
        self.system, self.links, leaders, tracers = system, links, system.leaders, system.tracers
        # One that is linked must get the very kicks that its group does.
        if len(linked := np.intersect1d(tracers, links.members, assume_unique=True)):
            leaders, tracers = (
                np.union1d(leaders, linked),
                np.setdiff1d(tracers, linked, assume_unique=True),
            )
            whole = system.subset(leaders)
        else:
            whole = system.without_tracers if len(tracers) else system
        self.tracers, self.tracer_rungs = tracers, rungs[tracers]
        # Each set of bodies, with the first and the last rung that it stands for.
        self.sets: list[tuple[Integers, LongRange, int, int]] = []
        lowest, quicker = (
            0,
            system.parameters.model_copy(update={"method": "auto", "device": "cpu"}),
        )
        for rung in np.flatnonzero(np.bincount(rungs[leaders])).tolist():
            rows = leaders[rungs[leaders] >= rung]
            term = (
                LongRange(system.bodies.subset(rows), quicker, system.dim)
                if lowest
                else whole.forces[LongRange]
            )
            self.sets.append((rows, term, lowest, rung))
            lowest = rung + 1

    def _within(self, rows: Integers, term: LongRange, x: Floats) -> Floats:
        if len(rows) == len(x):
            return self.links.take_out(x, term.solver.accelerations(x))
        if not len(self.links.members):
            return term.solver.accelerations(x[rows])
        a, among = np.zeros_like(x), np.zeros(len(x), bool)
        a[rows], among[rows] = term.solver.accelerations(x[rows]), True
        return self.links.take_out(x, a, among=among)[rows]

    def _on_tracers(self, rows: Integers, x: Floats) -> Floats:
        return self.system.forces[LongRange].field("gravity", x.take(rows, 0), x, 0.0)

    def everywhere(self, x: Floats) -> Floats:
        x, a, (rows, term, _, _) = self.links.centred(x), np.empty_like(x), self.sets[0]
        if not len(self.tracers):
            return self._within(rows, term, x)
        a[rows], a[self.tracers] = self._within(rows, term, x), self._on_tracers(self.tracers, x)
        return a

    def apply(self, x: Floats, v: Floats, h: float, due: int, whole: Floats | None) -> None:
        """Kick the rungs from `due` up, each for `h` over its power of two."""
        x, slower = self.links.centred(x), 0.0
        for rows, term, lowest, rung in self.sets:
            if rung >= due:
                if whole is None or lowest:
                    a = self._within(rows, term, x)
                else:
                    a = whole if len(rows) == len(x) else whole.take(rows, 0)
                _kick(v, rows, np.full(len(rows), h / 2**rung - slower), a)
                slower = h / 2**rung
        chosen = self.tracer_rungs >= due
        if len(rows := self.tracers[chosen]):
            a = self._on_tracers(rows, x) if whole is None else whole.take(rows, 0)
            _kick(v, rows, np.ldexp(h, -self.tracer_rungs[chosen]), a)


def _step(state: State, h: float, ideal: Floats, links: Links) -> tuple[Motion, Floats] | None:
    # The step is often one body's very ideal, and rounding must not decide that one's rung.
    rungs = np.ceil(np.log2(np.maximum(0.999999 * h / ideal, 1))).astype(np.int64)
    system, x, v, depth = (
        state.system,
        state.position.copy(),
        state.velocity.copy(),
        int(rungs.max()),
    )
    kicks, members, part = _Kicks(system, rungs, links), links.members, h / 2**depth
    uniform = [system.forces[External].arrays.uniform] * system.forces[External].active
    kicks.apply(x, v, h / 2, 0, links.for_kicks(x, state.history.acceleration))
    for tick in range(1, 2**depth + 1):
        pool.check_cancelled()
        for field in uniform:
            v += part / 2 * field
        before = x[members]
        x += part * v
        x[members] = before
        if len(members) and links.drift(x, v, part, x[:0]) is None:
            return None
        for field in uniform:
            v += part / 2 * field
        if tick < 2**depth:
            kicks.apply(x, v, h, depth + 1 - (tick & -tick).bit_length(), None)
    a = kicks.everywhere(x)
    kicks.apply(x, v, h / 2, 0, a)
    return Motion(x, v), links.whole_again(x, a)


class BlockLeapfrog(Integrator[BlockHistory]):
    name, history, prefix = "leapfrog, individual steps", BlockHistory, "blocks."
    keys = Keys("acceleration dt longest ceiling")

    def blank(self, state: State) -> BlockHistory:
        return BlockHistory(state.position)

    def start(self, state: State) -> BlockHistory:
        system, x, v = state.system, state.position, state.velocity
        rates = ambient_rates(system, x)[system.leaders].max()
        h = (
            system.parameters.step_angle / rates
            if rates
            else step_control.crossing_time(x, v, 0 * v, 0.0, state.time)
        )
        ideal, links = _plan(state, h)
        a = _Kicks(system, np.zeros(len(x), np.int64), links).everywhere(x)
        h = min(_best_step(state, ideal), 2 * h)
        return BlockHistory(links.whole_again(x, a), h, ceiling=step_control.CEILING * h)

    def advance(self, state: State, limit: float, most: int, clip: bool) -> State | None:
        history = state.history
        if history.dt > limit - state.time and not clip:
            return None
        h, history.plan = (
            min(history.dt, limit - state.time),
            history.plan or _plan(state, history.dt),
        )
        ideal, links = history.plan
        while True:
            if not h > step_control.STALLED * history.longest or state.time + h == state.time:
                raise StalledError
            best = _best_step(state, ideal)
            # Without some slack, a chance swing would move a whole core up a rung.
            ideal = ideal * min(max(h / best, 1), _SLACK)
            if h <= 2**_DEEPEST * ideal.min() and (done := _step(state, h, ideal, links)):
                break
            h /= 4
            ideal, links = _plan(state, h)
        dt = min(best, 2 * h, history.ceiling)
        # A step that changes little is left as it is, which keeps the method symplectic.
        history = BlockHistory(
            done[1],
            h if 1 / _SLACK < dt / h < _SLACK else dt,
            max(history.longest, h),
            history.ceiling,
        )
        return replace(
            state, motion=done[0], time=state.time + h, steps=state.steps + 1, history=history
        )
