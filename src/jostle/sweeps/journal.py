"""The points that a sweep has finished, kept in the cache until the whole of it is."""

import base64
import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from jostle import sims
from jostle.core.cache import cache_folder
from jostle.core.ensembles import Outcome, Task
from jostle.sweeps.points import Maker, call_with


def _spelt(value: Any) -> Any:
    if isinstance(value, bytes):
        return hashlib.sha256(value).hexdigest()
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise TypeError


class Journal:
    """A sweep that takes a function has none, since a function can change unseen."""

    def __init__(self, maker: Maker, task: Task, grid: Mapping[str, list[Any]]) -> None:
        self._path: Path | None = None
        if maker.source.func is not call_with:
            code = sims.fingerprint()
            with suppress(TypeError):
                asked = task.until, task.event, task.measure, task.accuracy
                whole = json.dumps(
                    [code, maker.source.args, maker.fixed, grid, asked], default=_spelt
                )
                self._path = (
                    cache_folder()
                    / "sweeps"
                    / f"{hashlib.sha256(whole.encode()).hexdigest()}.jsonl"
                )

    def finished(self) -> Iterator[tuple[Any, Outcome]]:
        if not self._path:
            return
        with suppress(OSError), self._path.open("rb") as file:
            for line in file:
                with suppress(ValueError, TypeError):  # It was cut off, or is damaged.
                    k, values, labels = json.loads(line)
                    if isinstance(k, list):
                        values = {n: np.frombuffer(base64.b64decode(v)) for n, v in values.items()}
                    yield k, Outcome(values, labels)

    def add(self, k: Any, outcome: Outcome) -> None:
        """Of one point, or of an array of them. A point that failed is tried again."""
        if self._path and not outcome.error:
            values = outcome.values
            if np.ndim(k):
                k, values = k.tolist(), {n: base64.b64encode(v).decode() for n, v in values.items()}
            with suppress(OSError):  # Without a cache, the sweep still runs.
                self._path.parent.mkdir(parents=True, exist_ok=True)
                with self._path.open("a") as file:
                    file.write("\n" + json.dumps([k, values, outcome.labels]))

    def discard(self) -> None:
        if self._path:
            with suppress(OSError):
                self._path.unlink()
