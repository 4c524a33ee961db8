"""Writes a site into a folder, and touches no file there that it didn't write."""

import json
from contextlib import suppress
from pathlib import Path

from jostle.core.errors import InputError
from jostle.files.atomic import replacing, writing_to

_RECORD = "jostle-site.json"
_UNSEEN = {".git", ".DS_Store", "Thumbs.db", "desktop.ini"}


def ours_in(folder: Path) -> list[str]:
    """The files of an earlier publish. Refuses a folder that holds something else instead."""
    with writing_to(folder):
        if folder.exists() and not folder.is_dir():
            raise InputError(f"{folder} is a file. A site needs a folder.")
        if not folder.exists() or {path.name for path in folder.iterdir()} <= _UNSEEN:
            return []
        with suppress(FileNotFoundError, ValueError, KeyError, TypeError):
            names = json.loads((folder / _RECORD).read_bytes())["files"]
            if all(folder.resolve() in (folder / name).resolve().parents for name in names):
                return list(names)
    raise InputError(
        f"{folder} holds files that jostle didn't publish. Name a new folder, or an empty one."
    )


def _put(path: Path, content: bytes) -> None:
    with writing_to(path):
        path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        file.write(content)


def write(folder: Path, files: dict[str, bytes]) -> None:
    """In the order given, so a page that comes last is never there without what it needs."""
    old = ours_in(folder)
    for name in files.keys() - old:
        if (folder / name).exists():
            raise InputError(f"jostle didn't publish {folder / name}. Move it away first.")
    _put(folder / _RECORD, json.dumps({"files": sorted({*old, *files})}, indent=0).encode())
    for name, content in files.items():
        _put(folder / name, content)
    for path in (folder / name for name in old if name not in files):
        with writing_to(path):
            path.unlink(missing_ok=True)
        for parent in path.relative_to(folder).parents[:-1]:
            with suppress(OSError):  # It holds more.
                (folder / parent).rmdir()
    _put(folder / _RECORD, json.dumps({"files": sorted(files)}, indent=0).encode())
