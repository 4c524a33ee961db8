"""Finds the simulations: each folder here, and each entry point of another package."""

import pkgutil
import sys
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from jostle.core.cache import source_fingerprint
from jostle.core.errors import InputError, unknown, warn
from jostle.core.simulation import AnySimulation
from jostle.view.plugin import Plugin
from jostle.view.presets import Preset

BUILT_IN = [entry.name for entry in pkgutil.iter_modules(__path__) if entry.ispkg]


@cache
def _installed() -> dict[str, Plugin]:
    from importlib.metadata import entry_points

    found: dict[str, Plugin] = {}
    for entry in sorted(entry_points(group="jostle.simulations"), key=lambda entry: entry.name):
        try:
            if not isinstance(loaded := entry.load(), Plugin):
                raise TypeError("it is not a jostle.extend.Plugin")
            if (kind := loaded.simulation.kind) in (*BUILT_IN, *found):
                raise ValueError(f"another simulation is called {kind!r}")
            found[kind] = loaded
        except (Exception, SystemExit) as error:
            cause = f"{type(error).__name__}: {error}"
            warn(f"The plug-in {entry.name!r} ({entry.value}) was left out. {cause}")
    return found


def plugin(kind: str) -> Plugin:
    """Using one of ours imports no other."""
    if kind not in BUILT_IN and kind not in _installed():
        raise unknown("simulation", kind, plugins())
    return import_module(f"{__name__}.{kind}").PLUGIN if kind in BUILT_IN else _installed()[kind]


@cache
def plugins() -> dict[str, Plugin]:
    found = sorted(map(plugin, (*BUILT_IN, *_installed())), key=lambda p: p.presenter.gallery_order)
    return {each.simulation.kind: each for each in found}


def simulations() -> dict[str, type[AnySimulation]]:
    return {kind: each.simulation for kind, each in plugins().items()}


def catalogue() -> dict[str, Preset]:
    return {preset.name: preset for each in plugins().values() for preset in each.presets}


def find_preset(name: str) -> Preset | None:
    kind, slash, _ = name.partition("/")
    among = plugin(kind).presets if slash and (kind in BUILT_IN or kind in _installed()) else ()
    return next((preset for preset in among if preset.name == name), None)


def fingerprint() -> str:
    """Changes whenever the source of any simulation does."""
    homes = [sys.modules[p.simulation.__module__.partition(".")[0]] for p in _installed().values()]
    places = [place for home in homes for place in getattr(home, "__path__", [home.__file__])]
    return source_fingerprint(*map(Path, filter(None, places)))


def presets() -> list[str]:
    """The names of the ready experiments, such as ``"nbody/galaxies"``."""
    return list(catalogue())


def preset(name: str, /, **parameters: Any) -> AnySimulation:
    """A ready simulation. The same ``seed`` gives the same one."""
    if not isinstance(name, str):
        raise InputError(f"A preset's name is text, such as {presets()[0]!r}; got {name!r}.")
    if not (found := find_preset(name)):
        raise unknown("preset", name, catalogue())
    return found.create(parameters)
