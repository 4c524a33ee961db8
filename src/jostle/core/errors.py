"""The two errors that users see."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The simulation is left as it was."""


class SimulationError(RuntimeError):
    """The run can't go on. The last good state is kept."""


def unknown(what: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a name that isn't among the known ones, with the nearest of them."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    names = list(by_folded.values())
    nearest = get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.6)
    hint = f"Did you mean {by_folded[nearest[0]]!r}?" if nearest else f"Known: {', '.join(names)}."
    return InputError(f"Unknown {what} {name!r}. {hint}")
