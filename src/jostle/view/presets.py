"""Ready experiments."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, SupportsIndex, get_type_hints

from jostle.core.errors import among
from jostle.core.framing import Map
from jostle.core.origin import Origin
from jostle.core.parameters import HIDDEN, START, Parameters
from jostle.core.simulation import AnySimulation
from jostle.view.charts import Curve, Plot, TimeChart
from jostle.view.layers import Layer
from jostle.view.premises import Premises

_OWN_RUN = Premises()


class Setup(Parameters):
    """Parameters that shape a preset's start. Changing one builds it anew."""

    seed: int = HIDDEN(0, "Seed", ge=0)
    """Picks the random start."""


class RandomSetup(Setup):
    seed: int = START(0, "Seed", ge=0)
    """Picks the random start."""


@dataclass(frozen=True)
class Notes:
    """What the lab says beside the picture."""

    title: str
    summary: str
    explanation: str
    equations: list[str]  # TeX
    tries: list[str]

    @classmethod
    def of(cls, documented: Any) -> Notes:
        """From a docstring: a title, a line of summary, the explanation, $ TeX and - tries."""
        title, summary, rest = f"{documented.__doc__ or ''}\n\n".split("\n", 2)
        explanation, *items = (" ".join(each.split()) for each in re.split(r"\n *(?=[$-] )", rest))
        equations, tries = ([item[2:] for item in items if item[0] == mark] for mark in "$-")
        return cls(title or documented.__name__, summary.strip(), explanation, equations, tries)


def _nothing(sim: Any) -> list[Any]:
    return []


@dataclass(frozen=True)
class Preset:
    """A start, the words that go with it, and the theory to hold it against."""

    name: str
    notes: Notes
    build: Callable[[Any], AnySimulation]
    setup: type[Setup] = Setup
    poster_time: float = 0.0  # when the gallery's picture is taken
    poster_drags: tuple[tuple[float, float, float, float], ...] = ()  # of its tool, in view radii
    overlay: Callable[[Any], list[Layer]] = _nothing
    faint: Callable[[Any], Any] | None = None  # a mask of the particles to draw so
    plots: Callable[[Any], list[Plot]] = _nothing
    probes: Callable[[Any], dict[str, float]] = lambda sim: {}  # values for `charts`
    charts: tuple[TimeChart, ...] = ()
    applies: Callable[[Any], bool] = lambda sim: (
        True
    )  # False once all of these would be meaningless
    map_theory: Callable[[Any, Map], list[Curve]] = lambda sim, shown: []  # on its view's own axes
    # The arrays of many starts at once, from a setup whose numbers may have an axis for the member.
    starts: Callable[[Any], dict[str, Any]] | None = None
    premises: Premises | Mapping[str, Premises] = _OWN_RUN  # for all, or by title and `OVERLAY`

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[Any, ...]:
        """By the name of its `build`, which it has taken. Pickle refuses its other functions."""
        module, name = self.build.__module__, getattr(self.build, "__name__", "")
        if module != "__main__" and getattr(sys.modules.get(module), name, None) is self:
            return resolve_name, (f"{module}:{name}",)
        return super().__reduce_ex__(protocol)

    def premises_of(self, title: str) -> Premises:
        given = self.premises
        return given if isinstance(given, Premises) else given.get(title, _OWN_RUN)

    def create(self, values: Mapping[str, Any]) -> AnySimulation:
        """Build it from the setup among `values`, then set the rest."""
        own = self.setup.model_fields
        setup = self.setup.of({name: values[name] for name in values if name in own})
        sim = self.build(setup)
        sim.origin = Origin(self, setup, sim.parameters)
        with among("parameter", values, [*own, *sim.parameters.declared()]):
            sim.set(**{name: values[name] for name in values if name not in own})
        return sim


def preset(name: str, **rest: Any) -> Callable[[Callable[[Any], AnySimulation]], Preset]:
    """Makes a `Preset` of a function, with its argument's type as the setup, and its `Notes.of`."""
    return lambda build: Preset(
        name, Notes.of(build), build, get_type_hints(build)["setup"], **rest
    )
