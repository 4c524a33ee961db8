"""The points that a sweep has finished, kept in the cache until the whole of it is."""

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from jostle import sims
from jostle.core.cache import cache_folder
from jostle.sweeps.points import Outcome, Task, call_with


def _spelt(value: Any) -> Any:
    if isinstance(value, bytes):
        return hashlib.sha256(value).hexdigest()
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise TypeError


class Journal:
    """A sweep that takes a function has none, since a function can change unseen."""

    def __init__(self, task: Task, grid: Mapping[str, list[Any]]) -> None:
        self._path: Path | None = None
        if task.make.func is not call_with:
            code = sims.fingerprint()
            with suppress(TypeError):
                whole = json.dumps(
                    [code, task.make.args, task.fixed, task.until, grid, task.event, task.measure],
                    default=_spelt,
                )
                self._path = (
                    cache_folder()
                    / "sweeps"
                    / f"{hashlib.sha256(whole.encode()).hexdigest()}.jsonl"
                )

    def finished(self) -> dict[int, Outcome]:
        outcomes = {}
        with suppress(OSError):
            for line in self._path.read_bytes().splitlines() if self._path else []:
                with suppress(ValueError, TypeError):  # It was cut off, or is damaged.
                    k, values, labels = json.loads(line)
                    outcomes[k] = Outcome(values, labels)
        return outcomes

    def add(self, k: int, outcome: Outcome) -> None:
        """A point that failed is tried again."""
        if self._path and not outcome.error:
            with suppress(OSError):  # Without a cache, the sweep still runs.
                self._path.parent.mkdir(parents=True, exist_ok=True)
                with self._path.open("a") as file:
                    file.write("\n" + json.dumps([k, outcome.values, outcome.labels]))

    def discard(self) -> None:
        if self._path:
            with suppress(OSError):
                self._path.unlink()
