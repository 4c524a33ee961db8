"""The Hermite scheme as an integrator. One of its steps is one block."""

import math
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from jostle.core.errors import InputError
from jostle.core.simulation import rounding
from jostle.core.storage import Arrays, Keys
from jostle.core.validation import Floats, Integers
from jostle.numerics.graphs import connected
from jostle.sims.nbody.bodies import in_range
from jostle.sims.nbody.forces.formula_force import FormulaForce
from jostle.sims.nbody.forces.links import LinkIndex
from jostle.sims.nbody.forces.long_range import LongRange
from jostle.sims.nbody.forces.term import NO_PAIRS
from jostle.sims.nbody.integrators import step_control
from jostle.sims.nbody.integrators.block_leapfrog.method import BlockLeapfrog
from jostle.sims.nbody.integrators.contacts import carry
from jostle.sims.nbody.integrators.hermite import at, blocks, groups
from jostle.sims.nbody.integrators.hermite.arrays import Scene
from jostle.sims.nbody.integrators.hermite.at import MOST_MEMBERS
from jostle.sims.nbody.integrators.hermite.run import ERROR, HandOverError, HermiteHistory, Run
from jostle.sims.nbody.integrators.integrator import (
    Integrator,
    StalledError,
    few,
    on_the_direct_sum,
    strongly_relativistic,
)
from jostle.sims.nbody.integrators.time_scales import overdamping
from jostle.sims.nbody.state import Deferred, Motion, State
from jostle.sims.nbody.system import System

_WORK_FOR_A_BATCH = 6_000_000  # pairs
_WORK_IN_PYTHON = 10_000  # what a return from the kernel costs
_OVERDAMPED = 1e5  # Only a subsystem of the leapfrog takes such drag at the motion's own pace.
_SCENES: WeakKeyDictionary[System, Scene] = WeakKeyDictionary()


def _eta(system: System) -> Floats:
    """The error goes as its sixth power. Fewer bodies cost less, and meet more strongly."""
    gravity, mass = system.forces[LongRange], abs(system.bodies.mass)
    eta = np.full(len(mass), 0.4 * min(max(len(gravity.exerting), 100) / 2000, 1) ** (1 / 6))
    if mass.max(initial=0) > 0.99 * mass.sum():  # A swarm about a star seldom meets strongly.
        eta[np.setdiff1d(np.arange(len(mass)), gravity.dominant)] = 0.7
    return eta * (system.parameters.step_angle / 0.02) ** (1 / 3)


def _lightness(strength: Floats) -> Floats:
    """Sources with equal tides are at equal distances, once their squares are times this."""
    usual = np.median(strength) if len(strength) else 0.0
    return np.cbrt(usual / np.maximum(strength, usual)) ** 2 if usual else np.ones(len(strength))


def _rod_sets(system: System) -> Integers:
    """For each body, the first of those that rods join it to."""
    ends = system.forces.ends
    return connected(len(system.bodies), ends[system.forces.constrained[ends].all(axis=1)])


def _scene(system: System) -> Scene:
    if system in _SCENES:
        return _SCENES[system]
    b, p = system.bodies, system.parameters
    s, colliders = system.forces[LongRange].sources, system.colliders
    solid = np.flatnonzero(b.radius * colliders.bodies_touch)
    solid = np.setdiff1d(solid, s.exerting)
    rest = np.setdiff1d(np.arange(len(b)), np.append(s.exerting, solid))
    order = np.concatenate([s.exerting, solid, rest])
    charge, voting = s.k_e * b.charge, ~b.fixed & ((b.inertia > 0) | (len(s.exerting) < 2))
    ordinary = ~b.fixed & (b.inertia == b.mass) & (charge == 0) & (s.G > 0) & (not s.falloff.flat)
    forces, column = system.forces, np.argsort(order)
    springs = np.vstack([NO_PAIRS, *(term.ends for term in forces.active if not term.rigid)])
    ordinary[springs], reach = False, forces.reach(ERROR)
    reach[forces[LongRange].dominant] += np.inf if p.relativity else 0
    perturbed = forces.moved | (forces.ranges > 0) | p.relativity
    perturbed[springs] = True
    scene = Scene(
        strength=(s.G * b.mass)[order],
        charge=-charge[order],
        response=np.stack([b.gravity_response, b.charge * b.inverse_inertia * bool(s.k_e)]).take(
            order, 1
        ),
        radius=(b.radius * colliders.active)[order],
        ordinary=ordinary[order],
        perturbed=(perturbed & ~b.fixed)[order],
        reach=reach[order[: len(b) * reach.any()]],
        ranges=forces.ranges[order],
        tied=np.zeros(len(b)),
        links=LinkIndex.of(column[springs].astype(np.int64), len(b)),
        rows=order.astype(np.int64),
        widest=float(b.radius[s.exerting].max(initial=0)) * colliders.bodies_touch,
        voting=(voting if voting.any() else ~voting)[order],
        lightness=_lightness(abs(s.G * b.mass)[s.exerting]),
        sources=len(s.exerting),
        solids=len(s.exerting) + len(solid),
        softening2=s.falloff.softening**2,
        flat=s.falloff.flat,
        eta=_eta(system)[order],
        dt=p.dt or 0.0,
        bodies_touch=colliders.bodies_touch,
        walls=colliders.walls,
    )
    return _SCENES.setdefault(system, scene)


def _time(clock: Floats) -> float:
    return float(clock[at.ORIGIN] + clock[at.EPOCHS] * clock[at.EPOCH] + clock[at.NOW])


def _run(system: System, history: HermiteHistory) -> Run:
    """A set of rods is as large as its SIZE has been from the start."""
    scene = _scene(system)
    if system.forces.rigid:
        scene = scene._replace(
            tied=system.forces.constrained[scene.rows]
            * history.own[at.SIZE, history.links[at.LEADER]]
        )
    return Run(system, scene, history)


def _join_rods(run: Run, state: State) -> None:
    system, rows = state.system, run.scene.rows
    first, ends = _rod_sets(system), system.forces.ends
    ends = ends[system.forces.constrained[ends[:, 0]]]
    lengths = np.linalg.norm(np.subtract(*state.position[ends.T]), axis=1)
    run.scene = run.scene._replace(
        tied=np.bincount(first[ends[:, 0]], lengths, len(rows)).astype(float)[first[rows]]
    )
    run.predict(0.0)
    for each in np.unique(first[ends[:, 0]]):
        members = np.flatnonzero(first[rows] == each).astype(np.int64)
        groups.form(
            run.scene, run.arrays, members[np.argsort(-run.scene.strength[members], kind="stable")]
        )


def _shown(system: System, history: HermiteHistory, later: float = 0.0) -> tuple[Motion, float]:
    """Also the energy that has been dissipated."""
    run, motion = _run(system, history), np.empty((2, len(system.bodies), 3))
    motion[0, run.scene.rows], motion[1, run.scene.rows] = run.motion_at(
        history.clock[at.NOW] + later
    )
    return Motion(*motion), float(run.own[at.WORK].sum())


def _dissipated(history: HermiteHistory) -> float:
    own, t = history.own, history.clock[at.NOW] - history.own[at.SINCE]
    return float(
        (
            own[at.WORK]
            + t * (own[at.POWER] + t / 2 * (own[at.POWER + 1] + t / 3 * own[at.POWER + 2]))
        ).sum()
    )


def _handed_over(state: State, span: float, steps: int) -> State:
    state = replace(state, motion=Motion(state.position, state.velocity))
    if state.system.forces.moving:
        state = replace(state, dissipated=_shown(state.system, state.history)[1])
    return replace(state, leapfrog_steps_left=steps, history=BlockLeapfrog().start(state, span))


class Hermite(Integrator[HermiteHistory]):
    name, history, prefix = "Hermite, block steps", HermiteHistory, "hermite."
    keys, between_looks = Keys("own links neighbours clock"), 512

    def refusal(self, system: System) -> str | None:
        b, p, forces = system.bodies, system.parameters, system.forces
        if reason := on_the_direct_sum(system):
            return reason
        ranged = np.flatnonzero((forces.ranges > 0) & ((b.inertia > 0) | b.fixed))
        unseen = len(np.setdiff1d(ranged, forces[LongRange].exerting))
        if p.period or unseen or forces.ranges.max(initial=0) == np.inf or not forces.compilable:
            return "takes a pair force only with a cutoff, among bodies with gravity or charge"
        if forces[FormulaForce].sticks:
            return "can't follow a force that jumps with the velocity, as dry friction does"
        rods = forces.constrained
        if rods.any() and (
            p.dt
            or not _scene(system).ordinary[rods[_scene(system).rows]].all()
            or np.bincount(_rod_sets(system)).max() > at.MOST_MEMBERS
        ):
            return f"takes rods only among up to {MOST_MEMBERS} free, uncharged bodies with gravity"
        return None

    def suits(self, state: State) -> bool:
        if strongly_relativistic(state) or overdamping(state).max() > _OVERDAMPED:
            return False
        if not state.system.forces.rigid:
            return True
        run = _run(state.system, self.start(state))  # A set of rods must be apart from the rest.
        run.predict(0.0)
        leaders = np.unique(run.links[at.LEADER, run.scene.tied > 0]).tolist()
        return all(groups.holds(run.scene, run.arrays, leader) for leader in leaders)

    def describe(self, state: State) -> str:
        return self.name + ", with subsystems" * bool(self.hidden(state))

    def hidden(self, state: State) -> float:
        if (
            not isinstance(history := state.history, HermiteHistory)
            or history.links[at.LEADER].max(initial=-1) < 0
        ):
            return 0.0
        return float(history.own[at.STEP, history.links[at.LEADER] >= 0].min())

    def blank(self, state: State) -> HermiteHistory:
        count, sources = len(state.bodies), _scene(state.system).sources
        own, links = np.zeros((at.ROWS, count)), np.zeros((4, count), np.int64)
        own[at.REACH2], links[[at.LEADER, at.PARTNER]], links[at.WAIT] = 1e300, -1, 1
        width = min(sources, 16 + math.isqrt(sources))
        return HermiteHistory(own, links, np.zeros((count, width), np.int32), np.zeros(6))

    def unpack(self, arrays: Arrays, state: State) -> HermiteHistory:
        if (own := arrays.get("hermite.own", np.empty(0))).shape[:1] == (
            at.POWER,
        ) and own.ndim == 2:
            own = np.pad(
                own, [(0, at.ROWS - at.POWER), (0, 0)]
            )  # as it was before it kept the power
            own[at.WORK, :1] = state.dissipated
            arrays = arrays | {"hermite.own": own}
        history = HermiteHistory(**self.keys.unpack(arrays, self.blank(state), self.prefix))
        leader = history.links[at.LEADER]
        leaders, members = np.unique(leader[leader >= 0], return_counts=True)
        listed, sources = history.neighbours, _scene(state.system).sources
        ranges = (
            (leader + 1, len(leader)),
            (history.links[at.PARTNER] + 1, sources),
            (history.links[at.COUNT], listed.shape[1]),
            (listed, sources - 1),
        )
        known = all(((values >= 0) & (values <= most)).all() for values, most in ranges)
        if not (
            known
            and (leader[leaders] == leaders).all()
            and ((members > 1) & (members <= at.MOST_MEMBERS)).all()
        ):
            raise InputError("The Hermite scheme's neighbours and groups aren't of these bodies.")
        times, clock = history.own[[at.SINCE, at.FAR_SINCE, at.STEP]], history.clock
        if not (
            0 <= clock[at.NOW] < clock[at.EPOCH]
            and times.min(initial=0) == 0
            and times[:2].max(initial=0) <= clock[at.NOW]
        ):
            raise InputError("The Hermite scheme's times don't fit together.")
        return history

    def start(self, state: State) -> HermiteHistory:
        system, scene = state.system, _scene(state.system)
        run, order = Run(system, scene, self.blank(state)), scene.rows
        run.own[at.X : at.X + 3], run.own[at.V : at.V + 3] = (
            state.position[order].T,
            state.velocity[order].T,
        )
        run.own[at.STRENGTH], run.own[at.WORK, :1] = scene.strength, state.dissipated
        run.clock[at.ORIGIN] = state.time
        if system.forces.rigid:
            _join_rods(run, state)
        everyone = np.flatnonzero(
            (run.links[at.LEADER] < 0) | (run.links[at.LEADER] == np.arange(len(order)))
        )
        found, epoch = run.derive(everyone), scene.dt
        if not epoch:
            rates = np.sqrt(found[scene.voting[everyone], at.RATE2 : at.FAR_RATE2 + 1].max(axis=1))
            a, wall_size = run.own[at.A : at.A + 3].T.copy(), system.colliders.wall_size
            longest = step_control.crossing_time(
                state.position, state.velocity, a, wall_size, state.time
            )
            # Steps can be only so much shorter than an epoch, which doubles if it is too short.
            usual = max(np.median(rates), rates.max() / 2**14) if len(rates) else 0
            longest = 16 * scene.eta.max(initial=0) / usual if usual > 1e-100 else longest
            epoch = 2.0 ** math.frexp(longest)[1]
        run.clock[[at.ORIGIN, at.EPOCH, at.CEILING]] = (
            state.time,
            epoch,
            step_control.CEILING * epoch,
        )
        if system.forces.timed and not scene.dt:
            # A switch is found only to a share of the epoch.
            shorter = np.clip(64 * found[:, at.EDGE].min(initial=np.inf), epoch / 2**20, epoch)
            run.clock[at.EPOCH] = 2.0 ** (math.frexp(shorter)[1] - 1)
        blocks.begin(run.scene, run.arrays, everyone, found)
        if run.tables is not None:
            run.restart(everyone)
        return run.history

    def advance(self, state: State, limit: float, most: int, clip: bool) -> State | None:
        system, history, scene = state.system, state.history, _scene(state.system)
        if span := float(history.clock[at.CONTACT]):
            if scene.dt or few(system):
                end = state.time + span
                return (
                    carry(state, min(end, limit))
                    if clip or end <= limit + rounding(limit)
                    else None
                )
            # Contacts that come thick and fast are the leapfrog's, until they stop.
            soon = state.time - history.clock[at.ORIGIN] < min(
                history.clock[at.EPOCH] / 256, 4096 * span
            )
            return _handed_over(state, span, 8 if soon else 1)
        if clip:
            motion, dissipated = _shown(system, history, limit - state.time)
            return State(system, motion, limit, state.steps + 1, state.collisions, dissipated)
        run, steps, budget = _run(system, history), 0, _WORK_FOR_A_BATCH
        most = min(most, self.between_looks - state.steps % self.between_looks)
        end = limit + rounding(limit) if scene.dt else limit
        while True:
            outcome, taken, count, work = blocks.run(
                run.tables, run.scene, run.arrays, end, most - steps, budget
            )
            steps, budget = steps + taken, budget - work - _WORK_IN_PYTHON
            try:
                if outcome == blocks.OPEN:
                    run.finish_block(count)
                elif outcome == blocks.LOOKING:
                    run.form_groups()
                else:
                    break
            except HandOverError:  # from just before that block
                return (
                    self.advance(state, limit, steps - 1, clip)
                    if steps > 1
                    else _handed_over(state, 0.0, 8)
                )
        if not steps and outcome == blocks.STUCK:
            if system.parameters.integrator == "hermite":
                raise StalledError
            return _handed_over(state, 0.0, 8)  # whose steps have no floor
        if not steps:
            return None
        history = run.history
        deferred = Deferred(lambda: _shown(system, history)[0], in_range(run.own[: at.V + 3]))
        counts = state.steps + steps, state.collisions, _dissipated(history)
        return State(system, deferred, _time(run.clock), *counts, history=history)
