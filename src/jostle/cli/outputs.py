"""Checks the files that a command is to write, and finds other places for any that fail."""

import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path

from jostle.core.errors import InputError, SimulationError
from jostle.files.atomic import WriteError, check_writable
from jostle.files.formats import suffix_of


def check_outputs(paths: list[Path], source: str) -> None:
    origin, seen = Path(source), set()
    for path in paths:
        check_writable(path)
        if path.resolve() in seen:
            raise InputError(f"{path} is named twice as an output.")
        seen.add(path.resolve())
        # A saved state may go on in place, but a user's table holds what no output does.
        in_place = path.exists() and origin.exists() and path.samefile(origin)
        if in_place and path.suffix.lower() != ".npz":
            raise InputError(f"Writing {path} would overwrite the source. Choose another name.")


def folders_for(path: Path) -> list[Path]:
    """Its own, and then others that may have room."""
    folders = [path.parent]
    for find in (Path.cwd, Path.home, lambda: Path(tempfile.gettempdir())):
        with suppress(OSError, RuntimeError):
            if all(find().resolve() != folder.resolve() for folder in folders):
                folders.append(find())
    return folders


def namesakes(path: Path, label: str, folder: Path, suffix: str = "") -> Iterator[Path]:
    """For out.csv: out.LABEL.csv, out.LABEL-2.csv, and so on."""
    stem, own = path.name[: -len(suffix_of(path))][:100], path.name[-len(suffix_of(path)) :]
    for k in count(1):
        yield folder / f"{stem}.{label}{f'-{k}' * (k > 1)}{suffix or own}"


def unused(names: Iterator[Path]) -> Path:
    return next(name for name in names if not name.exists())


class Report:
    """Writes outputs so that none can cost another, and says what became of each."""

    def __init__(self) -> None:
        self.written: list[Path] = []
        self.failures = 0
        self._rescues: dict[Path, Path] = {}  # which a later version may replace
        self._said: set[str] = set()

    def say(self, text: str) -> None:
        if text not in self._said:
            from tqdm import tqdm

            self._said.add(text)
            with suppress(OSError):  # A log may be on the disk that is full.
                tqdm.write(f"jostle: {text}", file=sys.stderr)

    def fail(self, text: str) -> None:
        self.failures += 1
        self.say(text)

    def _places(self, path: Path) -> Iterator[Path]:
        yield from [self._rescues[path]] if path in self._rescues else []
        for folder in folders_for(path):
            with suppress(OSError):
                yield unused(namesakes(path, "rescued", folder))

    def attempt(self, path: Path, write: Callable[[Path], object]) -> tuple[Path | None, str]:
        """Where it was written, and any trouble in words."""
        try:
            write(path)
        except WriteError as error:
            for place in self._places(path):
                with suppress(WriteError):
                    write(place)
                    self._rescues[path] = place
                    return place, f"{error} It is in {place} instead."
            return None, f"{error} Nor would any other folder take it."
        except (InputError, MemoryError) as error:
            return None, f"Can't write {path}: {str(error) or 'there is not enough memory.'}"
        if stale := self._rescues.pop(path, None):
            with suppress(OSError):
                stale.unlink()
                self.say(f"{path} has now been written, so {stale} is gone.")
        return path, ""

    def write(self, path: Path, write: Callable[[Path], object]) -> Path | None:
        place, trouble = self.attempt(path, write)
        if trouble:
            self.fail(trouble)
        self.written += [place] if place else []
        return place

    def close(self) -> None:
        for path in self.written:
            print(f"Wrote {path}")
        if self.failures:
            raise SimulationError("Not every output is where it was asked for. See above.")
