"""Opens a SOURCE. A first run compiles kernels, and that wait shouldn't be silent."""

import sys
from collections.abc import Mapping
from functools import cache

from jostle.core.kernels.store import on_compile
from jostle.core.simulation import AnySimulation
from jostle.files import open_source


@cache  # It is said once.
def say_compiling(active: bool) -> None:
    if active and sys.stderr.isatty():
        from tqdm import tqdm

        tqdm.write("Compiling (first run only)", file=sys.stderr)


def opened(source: str, parameters: Mapping[str, str]) -> AnySimulation:
    with on_compile(say_compiling):
        return open_source(source, parameters)
