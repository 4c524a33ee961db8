"""Reading and writing files. The extension picks the format."""

from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

from jostle import sims
from jostle.core.errors import InputError
from jostle.core.simulation import AnySimulation
from jostle.files import state, table, wav

T = TypeVar("T")

_READERS: dict[str, Callable[[Path, Mapping[str, Any]], AnySimulation]] = {
    ".npz": state.read,
    ".csv": table.read,
    ".tsv": table.read,
}
_WRITERS: dict[str, Callable[[AnySimulation, Path], None]] = {
    ".npz": state.write,
    ".csv": table.write,
    ".tsv": table.write,
    ".wav": wav.write,
}


def _by_extension(path: Path, formats: Mapping[str, T], verb: str) -> T:
    if path.suffix.lower() not in formats:
        raise InputError(f"Can't {verb} {path}: its name must end in one of {', '.join(formats)}.")
    return formats[path.suffix.lower()]


def load(path: str | PathLike[str], /, **parameters: Any) -> AnySimulation:
    """A simulation from a saved state or a table, with `parameters` set."""
    file = Path(path).expanduser()
    read = _by_extension(file, _READERS, "read")
    try:
        return read(file, parameters)
    except OSError as error:
        raise InputError(f"Can't read {file}: {error.strerror}.") from None
    except InputError as error:
        raise InputError(f"{file}: {error}") from None


def writer(path: Path) -> Callable[[AnySimulation, Path], None]:
    return _by_extension(path, _WRITERS, "write")


def save(sim: AnySimulation, path: str | PathLike[str]) -> None:
    file = Path(path).expanduser()
    writer(file)(sim, file)


def open_source(source: str, parameters: Mapping[str, Any]) -> AnySimulation:
    """A preset by its name, or a file by its path."""
    if source in sims.catalogue() or not (Path(source).suffix or Path(source).exists()):
        return sims.preset(source, **parameters)
    return load(source, **parameters)
