"""One step of the leapfrog on the GPU, whose shaders hold three of the terms."""

from jostle.sims.nbody.forces.external import External
from jostle.sims.nbody.forces.gpu_sum import GpuSum
from jostle.sims.nbody.forces.long_range import LongRange
from jostle.sims.nbody.forces.nuclear import Nuclear
from jostle.sims.nbody.gpu.engine import Gpu
from jostle.sims.nbody.gpu.scaling import Payload
from jostle.sims.nbody.integrators.step_control import StepDiagnostics, time_to_cross
from jostle.sims.nbody.state import State
from jostle.sims.nbody.system import System


def device_for(system: System) -> Gpu | None:
    """None unless the sum is on a device that can take whole steps too."""
    forces, solver = system.forces, system.forces[LongRange].solver
    if not isinstance(solver, GpuSum) or {*map(type, forces.active)} - {
        External,
        LongRange,
        Nuclear,
    }:
        return None
    nuclear, external = forces[Nuclear], forces[External].arrays._asdict()
    whole = Payload(
        *solver.gpu.payload[:5], nuclear.exerting, nuclear.law, external, system.colliders
    )
    return Gpu(solver.gpu.adapter, whole)


def step(gpu: Gpu, state: State, h: float) -> tuple[State, StepDiagnostics] | None:
    """None if the step holds a merger, or bodies at rest on each other."""
    if (done := gpu.step(state.motion, state.time, h)) is None:
        return None
    motion, hits, seen = done
    counts = (
        state.time + h,
        state.steps + 1,
        state.collisions + hits,
        state.dissipated + seen["dissipated"],
    )
    crossing = time_to_cross(seen["size"], seen["speed"], seen["push"], state.time + h)
    found = (
        seen[name]
        for name in ("angle", "change", "peak", "fastest", "external_rate", "max_frequency")
    )
    return State(state.system, motion, *counts), StepDiagnostics._make([*found, crossing, 0.0])
