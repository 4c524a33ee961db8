"""The shaders, compiled, with the buffers of one system bound to them."""

from functools import cache
from importlib import resources
from typing import Any

import numpy as np

from jostle.core import pool
from jostle.sims.nbody.contact import events
from jostle.sims.nbody.gpu import layout
from jostle.sims.nbody.gpu.adapter import Adapter
from jostle.sims.nbody.gpu.layout import GROUP
from jostle.sims.nbody.gpu.scaling import Records, Scaling
from jostle.sims.nbody.setup import laws

_LOG_WIDTH, _LOGGED_EACH = 6, 4  # words for a bounce, and bounces in a step for each body
_QUEUED = 4  # slices between waits, each of which leaves the card idle
_BINDINGS = ["uniform", *["read-only-storage"] * 4, *["storage"] * 3]
_TALLY = np.dtype(
    [
        ("listed", "2u4"),
        *((k, "u4") for k in ("collisions", "hand_over", "logged")),
        ("survey", layout.SURVEY),
    ]
)
_CONSTANTS = {
    "GROUP": f"{GROUP}u",
    "LOG_WIDTH": f"{_LOG_WIDTH}u",
    "LOGGED_EACH": f"{_LOGGED_EACH}u",
    **{name: f"{getattr(laws, name)}u" for name in ("SINE", "HOOKE", "YUKAWA", "LENNARD_JONES")},
    "SCREENING": f"{laws.SCREENING}f",
    "SIGMA": f"{laws.SIGMA}f",
    "HOP": f"{events.HOP}f",
    "CREEP": f"{events.CREEP}f",
}


@cache
def _bindings(device: Any) -> Any:
    entries = [
        {"binding": k, "visibility": "COMPUTE", "buffer": {"type": kind}}
        for k, kind in enumerate(_BINDINGS)
    ]
    return device.create_bind_group_layout(entries=entries)


@cache
def _module(device: Any, switches: tuple[bool, bool, bool]) -> Any:
    chosen = zip(("COULOMB", "FLAT", "CONTACTS"), switches, strict=True)
    constants = _CONSTANTS | {name: str(on).lower() for name, on in chosen}
    folder = resources.files(__package__)
    parts = [
        *(f"const {name} = {value};" for name, value in constants.items()),
        layout.STRUCTS,
        *(
            (folder / f"{n}.wgsl").read_text("utf-8")
            for n in ("common", "forces", "contacts", "leapfrog")
        ),
    ]
    return device.create_shader_module(code="\n".join(parts))


@cache
def _pipeline(device: Any, switches: tuple[bool, bool, bool], kernel: str) -> Any:
    return device.create_compute_pipeline(
        layout=device.create_pipeline_layout(bind_group_layouts=[_bindings(device)]),
        compute={"module": _module(device, switches), "entry_point": kernel},
    )


class Program:
    """Use it only during the adapter's turn."""

    def __init__(self, adapter: Adapter, scaling: Scaling) -> None:
        payload = scaling.payload
        self.touching = bool(payload.colliders and payload.colliders.active)
        self.scaling, self.job, self.count = scaling, scaling.job(), len(payload.bodies)
        self._device, self._kind = adapter.device, adapter.kind
        self._switches = bool(payload.k_e), payload.parameters.falloff == "1/r", self.touching
        members = np.concatenate([payload.sources, payload.nucleons, [0]]).astype(np.uint32)
        table = np.pad(payload.law.table[:3].T, ((0, 0), (0, 1))).astype(np.float32, order="C")
        self._job = self._device.create_buffer(size=self.job.nbytes, usage="UNIFORM|COPY_DST")
        self._fixed = [self._job, *map(self.upload, (scaling.bodies(), members, table))]
        self._queues = self.blank(
            4 * (3 + _LOG_WIDTH * _LOGGED_EACH) * self.count if self.touching else 4
        )
        self._tally = self.blank(_TALLY.itemsize)
        self._bound: Any = None

    def blank(self, size: int) -> Any:
        return self._device.create_buffer(size=size, usage="STORAGE|COPY_SRC|COPY_DST")

    def upload(self, records: Records) -> Any:
        return self._device.create_buffer_with_data(data=records, usage="STORAGE|COPY_SRC")

    def download(self, motion: Any) -> Records:
        return np.frombuffer(self._device.queue.read_buffer(motion), layout.MOTION)

    def bind(self, before: Any, now: Any) -> None:
        buffers = [*self._fixed, before, now, self._queues, self._tally]
        entries = [{"binding": k, "resource": {"buffer": b}} for k, b in enumerate(buffers)]
        self._bound = self._device.create_bind_group(
            layout=_bindings(self._device), entries=entries
        )
        self.clear_tally(0, _TALLY.itemsize)

    def clear_tally(self, offset: int, size: int) -> None:
        self._device.queue.write_buffer(self._tally, offset, bytes(size))

    def tally(self) -> Any:
        """Waits for all the work so far."""
        return np.frombuffer(self._device.queue.read_buffer(self._tally), _TALLY)[0]

    def run(self, kernel: str, threads: int) -> None:
        self._device.queue.write_buffer(self._job, 0, self.job.tobytes())
        encoder = self._device.create_command_encoder()
        work = encoder.begin_compute_pass()
        work.set_pipeline(_pipeline(self._device, self._switches, kernel))
        work.set_bind_group(0, self._bound)
        work.dispatch_workgroups(-(-threads // GROUP))
        work.end()
        self._device.queue.submit([encoder.finish()])

    def sweep(self, kernel: str, threads: int, columns: int) -> None:
        """Run a sum over `columns` in slices, each too brief for a watchdog to end it."""
        tiles = max(int(self._kind.pairs_at_once / threads) // (2 * GROUP), 1)
        width = min(tiles * 2 * GROUP, self._kind.columns_at_once)
        for first in range(0, max(columns, 1), width):
            if first and first % (_QUEUED * width) == 0:
                self.tally()  # Ctrl-C can't call back what is queued.
            pool.check_cancelled()
            self.job["first"], self.job["end"] = first, min(first + width, columns)
            self.run(kernel, threads)
