"""The gallery's cards, in a section for the lessons and one for each simulation."""

import re
import tomllib
from collections.abc import Sequence

from jostle import sims
from jostle.files.lessons import BUILT_IN
from jostle.session.protocol import Card, Catalogue, GallerySection
from jostle.view.presets import Notes

LESSONS = "lessons"
_STARTS = ("nbody/solar-system", "gas/dye-drop", "drum/struck", "lessons/kepler")
_FEW = 12  # cards, among which nobody needs to be told where to start


def preset_card(name: str, notes: Notes) -> Card:
    words = dict.fromkeys(re.findall(r"\w{4,}", notes.explanation.lower()))
    return Card(name, notes.title, notes.summary, " ".join(words))


def cards() -> dict[str, Card]:
    """All that come with jostle or a plug-in. Each name begins with its section."""
    found = {k: preset_card(k, p.notes) for k, p in sims.catalogue().items()}
    for name, path in BUILT_IN.items():
        scene = tomllib.loads(path.read_text("utf-8"))
        found[name] = Card(name, scene["title"], scene["lesson"]["summary"])
    return found


def catalogue(shown: Sequence[tuple[str, Card]]) -> Catalogue:
    """Each card comes with its section."""
    heads = {LESSONS: ("Lessons", "Measure, plot and fit, and find the law for yourself.")}
    for kind, plugin in sims.plugins().items():
        heads[kind] = plugin.presenter.notes.title, plugin.presenter.notes.summary
    sections = [
        GallerySection(*head, own)
        for kind, head in heads.items()
        if (own := [card for each, card in shown if each == kind])
    ]
    names = [card.name for _, card in shown] if len(shown) > _FEW else []
    return Catalogue(sections, [name for name in _STARTS if name in names])
