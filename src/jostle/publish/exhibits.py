"""What a site's gallery holds: presets, and the teacher's own files."""

import gzip
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from jostle import files, sims
from jostle.core.errors import InputError, located, warn
from jostle.files.lessons import BUILT_IN
from jostle.lab import stills
from jostle.lab.catalogue import LESSONS, preset_card
from jostle.session import protocol, starts
from jostle.session.limits import BROWSER, MB
from jostle.session.playback import Playback

_THEMES: tuple[stills.Theme, ...] = get_args(stills.Theme)


@dataclass(frozen=True)
class Exhibit:
    section: str
    card: protocol.Card
    files: dict[str, bytes]


def _is_ours(kind: str) -> bool:
    return sims.plugin(kind).simulation.__module__.startswith("jostle.")


def _require_ours(kind: str) -> None:
    if not _is_ours(kind):
        raise InputError(f"{kind} is a plug-in's simulation, and a site holds only jostle's own.")


def _file_name(name: str, *more: str) -> str:
    """Of pictures too: IIS may have no type for WebP, and a browser knows one by its content."""
    return ".".join([*name.split("/"), *more, "bin"])


def _preset(name: str) -> Exhibit:
    kind, notes = name.partition("/")[0], sims.catalogue()[name].notes
    _require_ours(kind)
    pictures = {_file_name(name, theme): stills.still(name, theme) for theme in _THEMES}
    return Exhibit(kind, preset_card(name, notes), pictures)


def _file(source: str, name: str, teacher: bool) -> Exhibit:
    sim = files.open_source(source, {})
    if not (sim.origin or sim.view.title):
        sim.view = sim.view.model_copy(update={"title": Path(source).stem[:200]})
    with located(source):
        sim = sim if teacher else starts.for_a_class(sim)
        _require_ours(sim.kind)
        playback = Playback(sim, BROWSER)
        if len(state := files.encoded(".npz", sim.save)) > BROWSER.upload:
            raise InputError(f"Its state is over {BROWSER.upload // MB} MB, which a site allows.")
    own = {
        _file_name(name, t): stills.still(name, t)
        if name in BUILT_IN
        else stills.drawn(playback, t)
        for t in _THEMES
    }
    own[_file_name(name)] = gzip.compress(state, mtime=0)
    return Exhibit(
        LESSONS if sim.view.lesson else sim.kind,
        protocol.Card(name, playback.notes.title, playback.notes.summary),
        own,
    )


def of(sources: Sequence[str], teacher: bool = False) -> Iterator[Exhibit]:
    """With no `sources`, the whole gallery. Only a `teacher` gets answers and notebooks."""
    for kind, plugin in () if sources else sims.plugins().items():
        if _is_ours(kind):
            yield from (_preset(preset.name) for preset in plugin.presets)
        else:
            warn(f"The plug-in {kind} was left out: a site holds only jostle's own simulations.")
    taken = set[str]()
    for source in dict.fromkeys(sources or BUILT_IN):
        if source in BUILT_IN or sims.find_preset(source):
            yield _file(source, source, teacher) if source in BUILT_IN else _preset(source)
            continue
        stem = re.sub(r"[^a-z0-9]+", "-", Path(source).stem.lower())[:60].strip("-") or "file"
        names = (f"files/{stem}" + f"-{k}" * (k > 1) for k in range(1, len(taken) + 2))
        taken.add(name := next(name for name in names if name not in taken))
        yield _file(source, name, teacher)
