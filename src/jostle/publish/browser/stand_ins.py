"""Takes the place of the libraries that a browser has no build of. Import it before the rest."""

import sys
from types import ModuleType, SimpleNamespace
from typing import Any

_FREE_MEMORY = 1e9  # A page isn't told. A tablet ends a tab not far above this.


class _Inert:
    """Any name in a library that only the compiling of kernels uses."""

    def __init__(self, *arguments: Any) -> None:
        pass

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return self

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self

    def __mro_entries__(self, bases: Any) -> tuple[type]:
        return (_Inert,)


def _rgb(text: str) -> bytes:
    """A canvas reads CSS's colours, and ignores what is none."""
    from js import OffscreenCanvas

    pen, found = OffscreenCanvas.new(1, 1).getContext("2d"), set()
    for before in ("black", "white"):
        pen.fillStyle = before
        pen.fillStyle = text
        found.add(pen.fillStyle)
    if len(found) > 1:
        raise ValueError(text)
    pen.fillRect(0, 0, 1, 1)
    return pen.getImageData(0, 0, 1, 1).data.to_bytes()


def _njit(**options: Any) -> Any:
    from jostle.publish.browser.kernels import in_webassembly

    return in_webassembly


def _module(name: str, **members: Any) -> None:
    vars(sys.modules.setdefault(name, ModuleType(name))).update(members)


for _name in (
    "llvmlite",
    "numba.core",
    "numba.extending",
    "jostle.core.kernel_cache",
    "jostle.core.kernel_parts",
):
    sys.modules[_name] = _Inert()  # type: ignore[assignment]
_module("numba", njit=_njit)
_module("platformdirs", user_cache_path=None)
_module("psutil", virtual_memory=lambda: SimpleNamespace(available=_FREE_MEMORY))
_module("PIL", ImageColor=SimpleNamespace(getrgb=lambda text: [*_rgb(text)]))
