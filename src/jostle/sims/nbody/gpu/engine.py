"""Forces and whole leapfrog steps on the device."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from jostle.core.errors import InputError
from jostle.core.validation import Floats
from jostle.sims.nbody.gpu import layout
from jostle.sims.nbody.gpu.adapter import Adapter, DeviceLostError
from jostle.sims.nbody.gpu.layout import GROUP
from jostle.sims.nbody.gpu.program import Program
from jostle.sims.nbody.gpu.scaling import Payload, Scaling

_MOST_ROUNDS = 40  # of collisions in a step; the CPU is quicker at a long chain of them


@dataclass(frozen=True, eq=False)
class Resident:
    """Motion that stays on the device until it is asked for. Its buffer is never written again."""

    adapter: Adapter
    program: Program
    buffer: Any
    sound: bool = True
    replay: Any = None  # whose `motion()` works it out again, should the device be lost

    @property
    def is_read(self) -> bool:
        return "_motion" in vars(self)

    @cached_property
    def _motion(self) -> tuple[Floats, Floats]:
        try:
            with self.adapter.turn():
                records, scaling = self.program.download(self.buffer), self.program.scaling
        except DeviceLostError:
            motion: tuple[Floats, Floats] = self.replay.motion()
            return motion
        return scaling.position(records), scaling.velocity(records)

    @property
    def position(self) -> Floats:
        return self._motion[0]

    @property
    def velocity(self) -> Floats:
        return self._motion[1]

    def in_range(self) -> bool:
        return self.sound


def _add_forces(program: Program, stepped: bool) -> None:
    job = program.job
    job["stepped"] = stepped
    if job["sources"]:
        program.sweep("far", program.count, int(job["sources"]))
    if job["nucleons"]:
        program.sweep("near", int(job["nucleons"]), int(job["nucleons"]))


def _collide(program: Program, bodies_touch: bool) -> list[int] | None:
    """Where each round ends in the log. None unless bounces alone got through the step."""
    job, listed, ends = program.job, program.count, list[int]()
    for turn in range(_MOST_ROUNDS):
        job["round"], job["listed"] = turn, listed
        program.clear_tally(4 * ((turn + 1) % 2), 4)
        program.sweep("search", listed, program.count if bodies_touch else 0)
        if bodies_touch:
            program.sweep("give_way", listed, listed)
        program.run("collide", listed)
        tally = program.tally()
        listed = int(tally["listed"][(turn + 1) % 2])
        ends.append(int(tally["logged"]))
        if tally["hand_over"] or not listed:
            return None if tally["hand_over"] else ends
    return None


class Gpu:
    def __init__(self, adapter: Adapter, payload: Payload) -> None:
        if len(payload.bodies) > (most := adapter.most_bodies):
            raise InputError(f"{adapter.name} holds at most {most:,} bodies. Set device to 'cpu'.")
        self.adapter, self.payload = adapter, payload

    def _place(self, x: Floats, v: Floats) -> Resident:
        """Put bodies on the device, and find the forces on them."""
        scaling = Scaling(self.payload, x, v)
        program = Program(self.adapter, scaling)
        now = program.upload(scaling.motion(x, v))
        program.bind(program.upload(scaling.motion(x[:1])), now)
        _add_forces(program, False)
        return Resident(self.adapter, program, now)

    def long_range(self, x: Floats) -> Floats:
        if not np.isfinite(x).all():
            return x * np.nan
        with self.adapter.turn():
            placed = self._place(x, np.zeros((len(x), 3)))
            sums: Floats = placed.program.download(placed.buffer)["far"].astype(np.float64)
        return sums * placed.program.scaling.far

    def step(
        self, start: Any, time: float, h: float
    ) -> tuple[Resident, int, dict[str, float]] | None:
        """The motion, the collisions and the survey. None at a merger or a resting contact."""
        with self.adapter.turn():
            if not isinstance(start, Resident):
                start = self._place(*start)
            program = start.program
            frequency = self.payload.external["frequency"]
            colliders = self.payload.colliders
            job, scaling, count = program.job, program.scaling, program.count
            job["h"] = h / scaling.time
            job["opening_phase"] = math.cos(frequency * time)
            job["closing_phase"] = math.cos(frequency * (time + h))
            now = program.blank(start.buffer.size)
            program.bind(start.buffer, now)
            program.run("open", count)
            ends = (
                _collide(program, colliders.bodies_touch) if colliders and colliders.active else []
            )
            if ends is None:
                return None
            program.run("land", count)
            _add_forces(program, self.payload.parameters.dt is None)
            for first, end in pairwise(sorted({0, *ends})):
                job["first"], job["end"] = first, end
                program.run("reflect_kicks", end - first)
            program.run("close", count)
            program.run("survey", GROUP)
            tally = program.tally()

        seen = dict(zip(layout.SURVEY.names or (), tally["survey"].item(), strict=True))
        scales = dict.fromkeys(("change", "peak", "push"), scaling.push)
        scales |= {
            "size": scaling.length,
            "speed": scaling.speed,
            "fastest": scaling.speed,
            "dissipated": scaling.energy,
        }
        survey = {name: seen[name] * scale for name, scale in scales.items()} | {
            "angle": math.sqrt(seen["angle2"]),
            "external_rate": max(seen["external_rate"] / scaling.time, frequency),
            "max_frequency": math.sqrt(seen["max_frequency2"]) / scaling.time,
        }
        return (
            replace(start, buffer=now, sound=not seen["broken"]),
            int(tally["collisions"]),
            survey,
        )
