"""The Hermite scheme as an integrator. One of its steps is one block."""

import math
from dataclasses import replace
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np

from jostle.core.errors import InputError
from jostle.core.simulation import rounding
from jostle.core.storage import Arrays, Keys
from jostle.core.validation import Floats, Integers
from jostle.sims.nbody.bodies import in_range
from jostle.sims.nbody.forces.external import External
from jostle.sims.nbody.forces.long_range import LongRange
from jostle.sims.nbody.integrators import step_control
from jostle.sims.nbody.integrators.contacts import carry
from jostle.sims.nbody.integrators.hermite import blocks
from jostle.sims.nbody.integrators.hermite.arrays import (
    CEILING,
    CONTACT,
    COUNT,
    EPOCH,
    EPOCHS,
    FAR_RATE2,
    FAR_SINCE,
    LEADER,
    NOW,
    ORIGIN,
    PARTNER,
    RATE2,
    REACH2,
    ROWS,
    SINCE,
    STEP,
    STRENGTH,
    WAIT,
    A,
    Scene,
    V,
    X,
)
from jostle.sims.nbody.integrators.hermite.run import HermiteHistory, Run
from jostle.sims.nbody.integrators.integrator import (
    Integrator,
    StalledError,
    few,
    on_the_direct_sum,
)
from jostle.sims.nbody.state import Deferred, Motion, State
from jostle.sims.nbody.system import System

_WORK_FOR_A_BATCH = 6_000_000  # pairs
_WORK_IN_PYTHON = 10_000  # what a return from the kernel costs
_SCENES: WeakKeyDictionary[System, tuple[Scene, Integers]] = WeakKeyDictionary()


def _eta(step_angle: float, sources: int) -> float:
    """The error goes as its sixth power. Fewer bodies cost less, and meet more strongly."""
    return 0.4 * (step_angle / 0.02) ** (1 / 3) * min(max(sources, 100) / 2000, 1) ** (1 / 6)


def _lightness(strength: Floats) -> Floats:
    """Sources with equal tides are at equal distances, once their squares are times this."""
    usual = np.median(strength) if len(strength) else 0.0
    return np.cbrt(usual / np.maximum(strength, usual)) ** 2 if usual else np.ones(len(strength))


def _scene(system: System) -> tuple[Scene, Integers]:
    """Also which body each of its columns is."""
    if system in _SCENES:
        return _SCENES[system]
    b, p, s, colliders = (
        system.bodies,
        system.parameters,
        system.forces[LongRange].sources,
        system.colliders,
    )
    solid = np.flatnonzero(b.radius * colliders.bodies_touch)
    solid = np.setdiff1d(solid, s.exerting)
    rest = np.setdiff1d(np.arange(len(b)), np.append(s.exerting, solid))
    order = np.concatenate([s.exerting, solid, rest])
    charge, voting = s.k_e * b.charge, ~b.fixed & ((b.inertia > 0) | (len(s.exerting) < 2))
    ordinary = ~b.fixed & (b.inertia == b.mass) & (b.charge == 0) & (s.G > 0) & (not s.falloff.flat)
    scene = Scene(
        strength=(s.G * b.mass)[order],
        charge=-charge[order],
        response=np.stack([b.gravity_response, b.charge * b.inverse_inertia * bool(s.k_e)]).take(
            order, 1
        ),
        uniform=system.forces[External].arrays.uniform[order].T.copy(),
        radius=(b.radius * colliders.active)[order],
        ordinary=ordinary[order],
        voting=(voting if voting.any() else ~voting)[order],
        lightness=_lightness(abs(s.G * b.mass)[s.exerting]),
        sources=len(s.exerting),
        solids=len(s.exerting) + len(solid),
        softening2=s.falloff.softening**2,
        flat=s.falloff.flat,
        eta=_eta(p.step_angle, len(s.exerting)),
        dt=p.dt or 0.0,
        bodies_touch=colliders.bodies_touch,
        walls=colliders.walls,
        wall_size=colliders.wall_size,
    )
    return _SCENES.setdefault(system, (scene, order))


def _time(clock: Floats) -> float:
    return float(clock[ORIGIN] + clock[EPOCHS] * clock[EPOCH] + clock[NOW])


def _keeps_momentum(system: System) -> bool:
    b, isolated = (
        system.bodies,
        not system.forces[External].active and not system.bodies.fixed.any(),
    )
    return (
        isolated
        and bool((b.own_inertia >= 0).all())
        and bool(b.inertia.any() and ((b.mass != 0) == (b.inertia != 0)).all())
    )


def _mean(weights: Floats, v: Floats) -> Floats:
    rows = np.flatnonzero(weights)
    return (weights[rows, None] * v[rows]).sum(axis=0) / (weights[rows].sum() or 1)


def _motion(system: System, history: HermiteHistory, later: float = 0.0) -> Motion:
    (scene, order), motion = _scene(system), np.empty((2, len(system.bodies), 3))
    run = Run(scene, history)
    motion[0, order], motion[1, order] = run.motion_at(history.clock[NOW] + later)
    b, v = system.bodies, motion[1]
    if _keeps_momentum(system):  # Individual steps don't of themselves, so project it back.
        v += history.drift - _mean(b.inertia, v)
    return Motion(*motion)


class Hermite(Integrator[HermiteHistory]):
    name, history, prefix = "Hermite, block steps", HermiteHistory, "hermite."
    keys = Keys("own links neighbours clock drift")

    def refusal(self, system: System) -> str | None:
        others = [
            term for term in system.forces.active if not isinstance(term, LongRange | External)
        ]
        if not system.parameters.corrected and (others or system.forces[External].moving):
            return "takes only gravity, Coulomb's force and steady fields g and E that are uniform"
        return on_the_direct_sum(system)

    def blank(self, state: State) -> HermiteHistory:
        count, sources = len(state.bodies), _scene(state.system)[0].sources
        own, links = np.zeros((ROWS, count)), np.zeros((4, count), np.int64)
        own[REACH2], links[[LEADER, PARTNER]], links[WAIT] = 1e300, -1, 1
        width = min(sources, 16 + math.isqrt(sources))
        return HermiteHistory(
            own,
            links,
            np.zeros((count, width), np.int32),
            np.zeros(6),
            _mean(state.bodies.inertia, state.velocity),
        )

    def unpack(self, arrays: Arrays, state: State) -> HermiteHistory:
        history = super().unpack(arrays, state)
        leader = history.links[LEADER]
        leaders, members = np.unique(leader[leader >= 0], return_counts=True)
        listed, sources = history.neighbours, _scene(state.system)[0].sources
        ranges = (
            (leader + 1, len(leader)),
            (history.links[PARTNER] + 1, sources),
            (history.links[COUNT], listed.shape[1]),
            (listed, sources - 1),
        )
        known = all(((values >= 0) & (values <= most)).all() for values, most in ranges)
        if not (known and (leader[leaders] == leaders).all() and (members > 1).all()):
            raise InputError("The Hermite scheme's neighbours and groups aren't of these bodies.")
        times, clock = history.own[[SINCE, FAR_SINCE, STEP]], history.clock
        if not (
            0 <= clock[NOW] < clock[EPOCH]
            and times.min(initial=0) == 0
            and times[:2].max(initial=0) <= clock[NOW]
        ):
            raise InputError("The Hermite scheme's times don't fit together.")
        return history

    def start(self, state: State) -> HermiteHistory:
        (scene, order), blank = _scene(state.system), self.blank(state)
        run, everyone = Run(scene, blank), np.arange(len(order))
        run.own[X : X + 3], run.own[V : V + 3] = state.position[order].T, state.velocity[order].T
        run.own[STRENGTH] = scene.strength
        found, epoch = run.derive(everyone), scene.dt
        if not epoch:
            rates = np.sqrt(found[scene.voting, RATE2 : FAR_RATE2 + 1].max(axis=1))
            a, wall_size = run.own[A : A + 3].T.copy(), scene.wall_size
            longest = step_control.crossing_time(
                state.position, state.velocity, a, wall_size, state.time
            )
            usual = np.median(rates) if len(rates) else 0
            epoch = 2.0 ** math.frexp(16 * scene.eta / usual if usual > 1e-100 else longest)[1]
        run.clock[[ORIGIN, EPOCH, CEILING]] = state.time, epoch, step_control.CEILING * epoch
        blocks.begin(scene, run.arrays, everyone, found)
        return run.history

    def advance(self, state: State, limit: float, most: int, clip: bool) -> State | None:
        system, history, scene = state.system, state.history, _scene(state.system)[0]
        if span := history.clock[CONTACT]:
            if not few(system) and not scene.dt:
                return replace(
                    state, leapfrog_steps_left=step_control.STEPS_AFTER_CONTACT, history=None
                )
            end = state.time + float(span)
            return carry(state, min(end, limit)) if clip or end <= limit + rounding(limit) else None
        if clip:
            motion = _motion(system, history, limit - state.time)
            return replace(state, motion=motion, time=limit, steps=state.steps + 1, history=None)

        run, steps, budget = (
            Run(scene, history),
            0,
            _WORK_FOR_A_BATCH,
        )
        end = limit + rounding(limit) if scene.dt else limit
        while True:
            outcome, taken, count, work = blocks.run(scene, run.arrays, end, most - steps, budget)
            steps, budget = steps + taken, budget - work - _WORK_IN_PYTHON
            if outcome == blocks.OPEN:
                run.finish_block(count)
            elif outcome == blocks.LOOKING:
                run.form_groups()
            else:
                break
        if not steps and outcome == blocks.STUCK:
            raise StalledError
        if not steps:
            return None
        history = run.history
        deferred = Deferred(partial(_motion, system, history), in_range(run.own[: V + 3]))
        return replace(
            state,
            motion=deferred,
            time=_time(run.clock),
            steps=state.steps + steps,
            history=history,
        )
