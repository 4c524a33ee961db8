"""What a run's saved state holds of its other outputs, so that they can go on with it."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import BaseModel, Field

from jostle.core.framing import View
from jostle.core.simulation import AnySimulation
from jostle.core.validation import Floats
from jostle.files import state
from jostle.files.atomic import WriteError
from jostle.files.reels import Mark


class Series(BaseModel, frozen=True, allow_inf_nan=False):
    """An output that is added to at evenly spaced times."""

    name: str  # without its folder: a saved state never says where to write
    start: float
    every: float = Field(gt=0)
    last: float | None = None
    mark: Mark = Mark()
    look: str = ""  # of a film, whose frames must all be alike
    whole: bool = True  # False once it has been given up
    replaces: bool = False  # a file that was there before, which stays until this one is whole
    after_another: bool = False  # That file is an earlier part of this run, and must be kept.


class Progress(BaseModel, frozen=True):
    job: str = ""  # the fingerprint of one that is unfinished
    reels: list[Series] = []
    measurements: Series | None = None
    columns: list[str] = []
    view: View | None = None  # of a film
    roaming: bool = False


@dataclass(frozen=True)
class Checkpoint:
    progress: Progress
    rows: Floats  # the measurements so far

    def write(self, sim: AnySimulation, path: Path) -> None:
        entries = {"progress": np.array(self.progress.model_dump_json()), "measurements": self.rows}
        try:
            state.write(sim.storable(), path, entries if self.progress != Progress() else {})
        except WriteError:
            if self.progress.job or not self.rows.size:
                raise
            state.write(sim.storable(), path)  # At the end, the state alone may still fit.

    @classmethod
    def read(cls, path: Path) -> "Checkpoint | None":
        with suppress(OSError, ValueError, KeyError):  # It is absent, or no run's.
            arrays = state.arrays_in(path, of_a_run=True)
            progress = Progress.model_validate_json(str(arrays[f"{state.OF_A_RUN}progress"]))
            rows = arrays[f"{state.OF_A_RUN}measurements"].astype(float)
            if rows.shape[1:] == (len(progress.columns),):
                return cls(progress, rows)
        return None
