"""Finds the simulations. Each is a folder here that exports SIMULATION and PRESETS."""

import importlib
import pkgutil
from functools import cache
from types import ModuleType
from typing import Any

from jostle.core.checks import Check
from jostle.core.errors import InputError, unknown
from jostle.core.presets import Preset
from jostle.core.simulation import AnySimulation


@cache
def _folders() -> list[ModuleType]:
    found = [entry.name for entry in pkgutil.iter_modules(__path__) if entry.ispkg]
    folders = [importlib.import_module(f"{__name__}.{name}") for name in found]
    return sorted(folders, key=lambda folder: folder.SIMULATION.shelf)


def simulations() -> dict[str, type[AnySimulation]]:
    return {folder.SIMULATION.kind: folder.SIMULATION for folder in _folders()}


def catalogue() -> dict[str, Preset]:
    return {preset.name: preset for folder in _folders() for preset in folder.PRESETS}


def checks() -> dict[str, list[Check]]:
    """Each folder's ``checks.CHECKS``, which are imported only when they are wanted."""
    return {
        f.SIMULATION.kind: importlib.import_module(f"{f.__name__}.checks").CHECKS
        for f in _folders()
    }


def presets() -> list[str]:
    """The names of the ready experiments, such as ``"nbody/galaxies"``."""
    return list(catalogue())


def preset(name: str, /, **parameters: Any) -> AnySimulation:
    """A ready simulation. The same ``seed`` gives the same one."""
    if not isinstance(name, str):
        raise InputError(f"A preset's name is text, such as {presets()[0]!r}; got {name!r}.")
    if name not in catalogue():
        raise unknown("preset", name, catalogue())
    return catalogue()[name].create(simulations()[name.partition("/")[0]], parameters)
