"""Finds the graphics card."""

import logging
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from jostle.core.errors import InputError, warn
from jostle.core.extras import need
from jostle.sims.nbody.gpu import layout
from jostle.sims.nbody.parameters import NBodyParameters

_MOST_LOSSES = 3
_forked, _losses = False, 0


class DeviceLostError(Exception):
    """As after a driver's reset or a laptop's sleep. All that was on the device is gone."""


@dataclass(frozen=True)
class Kind:
    # One submission must end well within the two seconds that Windows's watchdog allows, on the
    # slowest card of its kind. Mesa's software adapter also cuts loops off at 65,535 turns.
    pairs_at_once: float
    columns_at_once: int
    most_sources: int  # beyond which the CPU's tree is likely to be the faster


_KINDS = {"DiscreteGPU": Kind(1e10, 32_768, 100_000), "IntegratedGPU": Kind(1e9, 32_768, 20_000)}
_SOFTWARE = Kind(3e7, 8192, 0)


class Adapter:
    def __init__(self, handle: Any) -> None:
        self._handle = handle
        self.name: str = handle.info["device"]
        self.kind = _KINDS.get(handle.info["adapter_type"], _SOFTWARE)
        self.most_bodies: int = min(
            handle.limits["max-storage-buffer-binding-size"] // layout.MOTION.itemsize,
            handle.limits["max-compute-workgroups-per-dimension"] * layout.GROUP,
        )
        self.lost = False
        self._lock = threading.RLock()

    @cached_property
    def device(self) -> Any:
        sizes = ("max-storage-buffer-binding-size", "max-buffer-size")
        limits = {name: self._handle.limits[name] for name in sizes}
        return self._handle.request_device_sync(required_limits=limits)

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Hold this while using the device. After any error of its own, it is never used again."""
        from wgpu import GPUError, GPUPipelineError

        global _losses
        _refuse_after_fork()
        with self._lock:
            if self.lost:
                raise DeviceLostError
            try:
                yield
            except (GPUError, GPUPipelineError, RuntimeError) as error:
                self.lost, _losses = True, _losses + 1
                cause = str(error).strip().rpartition("\n")[2].strip()[:200]
                warn(f"The GPU has failed ({cause}). The CPU takes over its work.")
                raise DeviceLostError from None


def _refuse_after_fork() -> None:
    if _forked:
        raise InputError(
            "A forked process can't use the GPU that its parent has opened. "
            "Start processes with 'spawn', or set device to 'cpu'."
        )


def _note_fork() -> None:
    global _forked
    _forked = True


@cache
def _find() -> Adapter | str:
    """The adapter, or why there is none."""
    if os.environ.get("JOSTLE_NO_GPU"):
        return "The GPU is switched off here. Set device to 'cpu'."
    try:
        wgpu = need("wgpu", "gpu", "The GPU")
    except InputError as error:
        return f"{error} Or set device to 'cpu'."
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=_note_fork)
    # It warns at length of features that the adapter lacks, and that we never use.
    logging.getLogger("wgpu").setLevel(logging.ERROR)
    try:
        return Adapter(wgpu.gpu.request_adapter_sync(power_preference="high-performance"))
    except (RuntimeError, OSError):
        return (
            "No GPU was found. Install your graphics card's driver (on Debian and Ubuntu, "
            "mesa-vulkan-drivers, which also brings a software one), or set device to 'cpu'."
        )


def any_adapter() -> Adapter:
    _refuse_after_fork()
    found = _find()
    if isinstance(found, Adapter) and found.lost:
        if _losses >= _MOST_LOSSES:
            raise InputError(f"The GPU has failed {_losses} times. Set device to 'cpu'.")
        _find.cache_clear()
        found = _find()
    if isinstance(found, str):
        raise InputError(found)
    return found


def require_device(parameters: NBodyParameters) -> None:
    if parameters.device == "gpu":
        any_adapter()


def hardware() -> Adapter | None:
    """A real card that this process can use, and that has never failed it."""
    found = "" if _forked or _losses else _find()
    return None if isinstance(found, str) or found.kind is _SOFTWARE else found
