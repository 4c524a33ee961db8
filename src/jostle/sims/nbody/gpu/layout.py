"""The records that Python and the shaders share. The WGSL structs are written from these."""

from typing import Any

import numpy as np

GROUP = 128  # threads in a workgroup
_WGSL = {"3f4": "vec3f", "f4": "f32", "u4": "u32", "i4": "i32"}
_structs: list[str] = []


def _record(name: str, /, **fields: str) -> np.dtype[Any]:
    """WGSL starts each vector on a multiple of 16 bytes, so put a number after each."""
    members = ", ".join(f"{field}: {_WGSL[kind]}" for field, kind in fields.items())
    _structs.append(f"struct {name} {{ {members} }}")
    record = np.dtype(list(fields.items()))
    vectors = [field for field, kind in fields.items() if kind == "3f4"]
    assert record.fields
    assert all(record.fields[field][1] % 16 == 0 for field in vectors)
    assert not vectors or record.itemsize % 16 == 0
    return record


# fmt: off
BODY = _record(
    "Body",
    steady="3f4", radius="f4",  # the acceleration from the steady external fields
    gyration="3f4", friction="f4",
    drive="3f4", inertia="f4",
    # Each charge over the largest of its kind, and the acceleration for a unit of its field.
    mass="f4", charge="f4", nuclear="f4", fixed="u4",
    gravity_response="f4", electric="f4", binding="f4", unused="f4",
)
# A position or a velocity is the sum of two floats, which carry 14 digits between them.
MOTION = _record(
    "Motion",
    x="3f4", since="f4",  # the time within the step at which it was at x
    x_low="3f4", dissipated="f4",  # energy, in this step
    v="3f4", stiffness="f4",
    v_low="3f4", event_time="f4",
    far="3f4", partner="i4",  # of its next collision
    near="3f4", sweep="f4",  # how far from x it could get after that collision
    jump_correction="3f4", waits="u4",  # for an earlier collision nearby
    closing="3f4", gathered="f4",  # the closing kick, up to that time
)
JOB = _record(
    "Job",
    h="f4", opening_phase="f4", closing_phase="f4", far_gain="f4",
    near_gain="f4", softening2="f4", reach="f4", wall_size="f4",
    restitution="f4", wall_restitution="f4", walls="i4", law="u4",
    count="u4", sources="u4", nucleons="u4", quadratic="u4",
    first="u4", end="u4", round="u4", listed="u4",
    anchored="u4", merging="u4", stepped="u4", zero="u4",
)
SURVEY = _record(
    "Survey",
    angle2="f4", change="f4", peak="f4", fastest="f4",
    external_rate="f4", max_frequency2="f4", size="f4", speed="f4",
    push="f4", dissipated="f4", broken="f4", unused="f4",
)
# fmt: on
STRUCTS = "\n".join(_structs)
