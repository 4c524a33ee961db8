"""The gallery's cards, in a section for each simulation."""

from collections.abc import Sequence

from jostle import sims
from jostle.session.protocol import Card, Catalogue, GallerySection


def catalogue(cards: Sequence[tuple[str, Card]]) -> Catalogue:
    """Each card comes with its kind of simulation."""
    sections = []
    for kind, plugin in sims.plugins().items():
        if own := [card for each, card in cards if each == kind]:
            notes = plugin.presenter.notes
            sections.append(GallerySection(notes.title, notes.summary, own))
    return Catalogue(sections)
