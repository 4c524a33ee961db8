"""The first thing that the browser's Python imports."""

import gc
import importlib
import io
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from jostle.core.errors import InputError

gc.disable()  # Importing makes no garbage. The host turns it on again.

_HERE = Path(__file__).parents[3]


class Latecomers:
    """Finds the modules that a start doesn't need, which are downloaded after it."""

    def __init__(self, download: Callable[[], Any]) -> None:
        self._download = download
        self._names = set((_HERE / "latecomers.txt").read_text().split())

    @cache  # noqa: B019 (There is only one.)
    def _archive(self) -> Any:
        import zipfile

        return zipfile.ZipFile(io.BytesIO(self._download().to_bytes()))

    def find_spec(self, name: str, path: Any, target: Any = None) -> Any:
        if name == "gsd":
            raise InputError("A browser can't read or write .gsd. Use .xyz, or jostle installed.")
        if name in self._names:
            self._names.remove(name)
            for entry in self._archive().infolist():
                if entry.comment.decode() == name:
                    self._archive().extract(entry, "/")
            importlib.invalidate_caches()


def start(download: Callable[[], Any]) -> Any:
    """Returns the module `host`."""
    sys.meta_path.insert(0, Latecomers(download))
    return importlib.import_module("jostle.publish.browser.host")
