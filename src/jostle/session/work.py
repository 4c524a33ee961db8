"""Which experiment a viewer is working on, and how much of the work is safe."""

from dataclasses import dataclass

from jostle.files.notebooks import Notebook
from jostle.session.protocol import Document

FILE_ADDRESS = "opened"  # of what came from a file, which no address can bring back


@dataclass(eq=False)
class Work:
    """Undoing leaves it as it is, but for undoing the opening of a file, which begins another."""

    document: Document
    kept: int = 0  # the revision that its address opens
    notebook: Notebook | None = None  # as it was last saved from here


@dataclass(frozen=True)
class Saved:
    """Tells a session that a revision of its work is now among the viewer's experiments."""

    work: Work
    revision: int
    document: Document
    notebook: Notebook | None
    type: str = "saved"
