"""Writes a file whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from jostle.core.errors import InputError


def check_writable(path: Path) -> None:
    """Find out now, rather than after a long run."""
    target = path.resolve()
    if not target.parent.is_dir():
        raise InputError(f"Can't write {path}: there is no folder {path.parent}.")
    if target.exists() and not target.is_file():
        raise InputError(f"Can't write {path}: it is a folder or a device, not a file.")
    if not all(os.access(place, os.W_OK) for place in (target, target.parent) if place.exists()):
        raise InputError(f"Can't write {path}: permission denied.")


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file beside `path`, which takes its place once the block has ended well."""
    try:
        check_writable(path)
        target = path.resolve()
        partial = target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}.part")
        try:
            with partial.open("xb") as file:
                if target.exists():
                    shutil.copymode(target, partial)
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Can't write {path}: {error.strerror}.") from None
