"""Finds the graphics card."""

import logging
import os
import threading
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from jostle.core.errors import InputError
from jostle.core.extras import need
from jostle.sims.nbody.parameters import NBodyParameters

_forked = False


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
        self.largest_buffer: int = handle.limits["max-storage-buffer-binding-size"]
        self._lock = threading.RLock()

    @cached_property
    def device(self) -> Any:
        sizes = ("max-storage-buffer-binding-size", "max-buffer-size")
        limits = {name: self._handle.limits[name] for name in sizes}
        return self._handle.request_device_sync(required_limits=limits)

    def turn(self) -> threading.RLock:
        """Hold this while using the device."""
        _refuse_after_fork()
        return self._lock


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
    except RuntimeError:
        return (
            "No GPU was found. Install your graphics card's driver (on Debian and Ubuntu, "
            "mesa-vulkan-drivers, which also brings a software one), or set device to 'cpu'."
        )


def any_adapter() -> Adapter:
    _refuse_after_fork()
    found = _find()
    if isinstance(found, str):
        raise InputError(found)
    return found


def require_device(parameters: NBodyParameters) -> None:
    if parameters.device == "gpu":
        any_adapter()


def hardware() -> Adapter | None:
    """A real card that this process can use."""
    found = "" if _forked else _find()
    return None if isinstance(found, str) or found.kind is _SOFTWARE else found
