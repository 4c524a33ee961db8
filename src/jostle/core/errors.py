"""The two errors that users see, and warnings."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from difflib import get_close_matches

_listener: ContextVar[Callable[[str], None] | None] = ContextVar("listener", default=None)


class InputError(ValueError):
    """Bad input. The simulation is left as it was."""

    unknown_name: str | None = None


class SimulationError(RuntimeError):
    """The run can't go on. The last good state is kept."""


def unknown(what: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a name that isn't among the known ones, with the nearest of them."""
    names = list(known)
    folded = get_close_matches(name.casefold(), [each.casefold() for each in names], 1, 0.6)
    # G and g are two names.
    nearest = get_close_matches(name, [each for each in names if each.casefold() in folded], 1, 0)
    hint = f"Did you mean {nearest[0]!r}?" if nearest else f"Known: {', '.join(names)}."
    error = InputError(f"Unknown {what} {name!r}. {hint}")
    error.unknown_name = name
    return error


@contextmanager
def located(where: object) -> Iterator[None]:
    """Put `where` before the message of any bad input within this block."""
    try:
        yield
    except InputError as error:
        error.args = (f"{where}: {error}",)
        raise error from None


def warn(message: str) -> None:
    if listener := _listener.get():
        listener(message)
    else:
        warnings.warn(message, stacklevel=3)


@contextmanager
def warnings_to(listener: Callable[[str], None]) -> Iterator[None]:
    """Within this block, this thread's warnings go to `listener`."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
