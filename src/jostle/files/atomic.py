"""Writes a file whole or not at all."""

import glob
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from jostle.core.errors import InputError


class WriteError(InputError):
    """The place is at fault, and not what was to be written, so another place may do."""


def check_writable(path: Path) -> None:
    """Find out now, rather than after a long run."""
    target = path.resolve()
    if not target.parent.is_dir():
        raise WriteError(f"Can't write {path}: there is no folder {path.parent}.")
    if target.exists() and not target.is_file():
        raise WriteError(f"Can't write {path}: it is a folder or a device, not a file.")
    if not all(os.access(place, os.W_OK) for place in (target, target.parent) if place.exists()):
        raise WriteError(f"Can't write {path}: permission denied.")


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Within this block, a failure of the system's is one of writing `path`."""
    try:
        yield
    except OSError as error:
        held = getattr(error, "winerror", 0) in (5, 32, 33)
        cause = "another program has it open, or it is protected" if held else error.strerror
        raise WriteError(f"Can't write {path}: {cause or error}.") from None


@contextmanager
def scratch_beside(path: Path) -> Iterator[Path]:
    """The name for a file that is gone after this block, unless it is `put_in_place`."""
    with writing_to(path):
        check_writable(path)
        target = path.resolve()
        partial = target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}.part")
        try:
            yield partial
        finally:
            with suppress(OSError):
                partial.unlink()


def clear_scratch(path: Path) -> None:
    """Delete what a writer of `path` left when it was killed."""
    with suppress(OSError):
        target = path.resolve()
        for partial in target.parent.glob(f".{glob.escape(target.name[:100])}.????????.part"):
            partial.unlink()


def put_in_place(partial: Path, path: Path) -> None:
    with partial.open("r+b") as file:
        os.fsync(file.fileno())
    if path.exists():
        shutil.copymode(path, partial)
    partial.replace(path.resolve())


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file beside `path`, which takes its place once the block has ended well."""
    with scratch_beside(path) as partial:
        with partial.open("xb") as file:
            if path.exists():
                shutil.copymode(path, partial)
            yield file
        put_in_place(partial, path)
