"""Checks the files that a command is to write, before its long work."""

from pathlib import Path

from jostle.core.errors import InputError
from jostle.files.atomic import check_writable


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
