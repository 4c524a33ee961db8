"""Finds the simulations. Each is a folder here that exports a PLUGIN."""

import importlib
import pkgutil
from collections.abc import Sequence
from functools import cache
from typing import Any

from jostle.core.checks import Check
from jostle.core.errors import InputError, unknown
from jostle.core.simulation import AnySimulation
from jostle.view.plugin import Plugin
from jostle.view.presets import Preset


@cache
def plugins() -> dict[str, Plugin]:
    folders = [entry.name for entry in pkgutil.iter_modules(__path__) if entry.ispkg]
    found = [importlib.import_module(f"{__name__}.{name}").PLUGIN for name in folders]
    return {p.simulation.kind: p for p in sorted(found, key=lambda p: p.presenter.gallery_order)}


def simulations() -> dict[str, type[AnySimulation]]:
    return {kind: plugin.simulation for kind, plugin in plugins().items()}


def catalogue() -> dict[str, Preset]:
    return {preset.name: preset for plugin in plugins().values() for preset in plugin.presets}


def checks() -> dict[str, Sequence[Check]]:
    return {kind: plugin.checks for kind, plugin in plugins().items()}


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
