"""Opens a SOURCE. Building some presets compiles kernels, and that wait shouldn't be silent."""

from collections.abc import Mapping

from rich.console import Console

from jostle.core.compiled import on_compile
from jostle.core.simulation import AnySimulation
from jostle.files import open_source


def opened(source: str, parameters: Mapping[str, str]) -> AnySimulation:
    status = Console(stderr=True).status("Compiling (first start only)")
    try:
        with on_compile(lambda _: status.start()):
            return open_source(source, parameters)
    finally:
        status.stop()
