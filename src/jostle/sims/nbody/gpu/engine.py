"""Forces and whole leapfrog steps on the device."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from jostle.core.errors import InputError
from jostle.core.validation import Floats
from jostle.sims.nbody.gpu import layout
from jostle.sims.nbody.gpu.adapter import Adapter
from jostle.sims.nbody.gpu.frame import Frame
from jostle.sims.nbody.gpu.program import GROUP, Program
from jostle.sims.nbody.integrators.step_control import Signs, time_to_cross
from jostle.sims.nbody.state import Motion, State
from jostle.sims.nbody.system import Forces, Pull

_MOST_ROUNDS = 40  # of collisions in a step; the CPU is quicker at a long chain of them


@dataclass(frozen=True, eq=False)
class Resident:
    """Motion that stays on the device until it is asked for. Its buffer is never written again."""

    adapter: Adapter
    program: Program
    buffer: Any
    sound: bool = True

    @cached_property
    def _motion(self) -> Motion:
        with self.adapter.turn():
            records, frame = self.program.download(self.buffer), self.program.frame
        return Motion(frame.position(records), frame.velocity(records))

    @property
    def position(self) -> Floats:
        return self._motion.position

    @property
    def velocity(self) -> Floats:
        return self._motion.velocity

    def in_range(self) -> bool:
        return self.sound


def _add_forces(program: Program, stepped: bool) -> None:
    job = program.job
    job["stepped"] = stepped
    if job["sources"]:
        program.sweep("far", -(-program.count // (2 * GROUP)) * GROUP, int(job["sources"]))
    if job["nucleons"]:
        program.sweep("near", int(job["nucleons"]), int(job["nucleons"]))


def _collide(program: Program, bodies_touch: bool) -> bool:
    """Says whether bounces alone were enough to get through the step."""
    job, listed = program.job, program.count
    for turn in range(_MOST_ROUNDS):
        job["round"], job["listed"] = turn, listed
        program.clear_tally(4 * ((turn + 1) % 2), 4)
        program.sweep("search", listed, program.count if bodies_touch else 0)
        if bodies_touch:
            program.sweep("give_way", listed, listed)
        program.run("collide", listed)
        tally = program.tally()
        listed = int(tally["listed"][(turn + 1) % 2])
        if tally["hand_over"] or not listed:
            return not tally["hand_over"]
    return False


class Gpu:
    def __init__(self, adapter: Adapter, forces: Forces) -> None:
        most = adapter.largest_buffer // layout.MOTION.itemsize
        if len(forces.bodies) > most:
            raise InputError(f"{adapter.name} holds at most {most:,} bodies. Set device to 'cpu'.")
        self.adapter, self.forces = adapter, forces

    def _place(self, x: Floats, v: Floats, before: Floats | None = None) -> Resident:
        """Put bodies on the device, and find the forces on them."""
        frame = Frame(self.forces, x, v)
        program = Program(self.adapter, frame)
        now = program.upload(frame.motion(x, v))
        program.bind(program.upload(frame.motion(x[:1] if before is None else before)), now)
        _add_forces(program, before is not None)
        return Resident(self.adapter, program, now)

    def pull(self, x: Floats, before: Floats | None) -> Pull:
        if not np.isfinite(x).all():
            return Pull(x * np.nan, x * np.nan, math.nan, None)
        with self.adapter.turn():
            placed = self._place(x, np.zeros((len(x), 3)), before)
            motion, frame = placed.program.download(placed.buffer), placed.program.frame
        far, near, missed = (motion[name].astype(np.float64) for name in ("far", "near", "missed"))
        far *= frame.far
        ringing = math.sqrt(float(motion["stiffness"].max()) * frame.near / frame.length)
        return Pull(
            far + frame.near * near + self.forces.uniform, far, ringing, frame.near * missed
        )

    def step(self, state: State, h: float) -> tuple[State, Signs] | None:
        """None if the step holds a merger, or bodies at rest on each other."""
        with self.adapter.turn():
            start = state.motion
            if not isinstance(start, Resident):
                start = self._place(*start)
            program, forces = start.program, self.forces
            job, frame, count = program.job, program.frame, program.count
            job["h"] = h / frame.time
            job["opening_phase"] = math.cos(forces.outside.frequency * state.time)
            job["closing_phase"] = math.cos(forces.outside.frequency * (state.time + h))
            now = program.blank(start.buffer.size)
            program.bind(start.buffer, now)
            program.run("open", count)
            if forces.anything_touches and not _collide(program, forces.bodies_touch):
                return None
            program.run("land", count)
            _add_forces(program, forces.parameters.dt is None)
            program.run("close", count)
            program.run("survey", GROUP)
            tally = program.tally()

        seen = dict(zip(layout.SURVEY.names or (), tally["survey"].item(), strict=True))
        after = State(
            forces,
            replace(start, buffer=now, sound=not seen["broken"]),
            state.time + h,
            state.steps + 1,
            state.collisions + int(tally["collisions"]),
            state.lost + seen["lost"] * frame.energy,
        )
        crossing = (
            seen["size"] * frame.length,
            seen["speed"] * frame.speed,
            seen["push"] * frame.push,
        )
        return after, Signs(
            angle=math.sqrt(seen["angle2"]),
            change=seen["change"] * frame.push,
            peak=seen["peak"] * frame.push,
            fastest=seen["fastest"] * frame.speed,
            outside=max(seen["outside"] / frame.time, forces.outside.frequency),
            ringing=math.sqrt(seen["ringing2"]) / frame.time,
            crossing=time_to_cross(*crossing, after.time),
        )
