"""The outputs that grow through a run: each has its times, and can go on from a checkpoint."""

import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from math import inf
from pathlib import Path

import numpy as np

from jostle.cli.checkpoints import Series
from jostle.cli.outputs import Report, folders_for, namesakes, unused
from jostle.core.errors import InputError
from jostle.core.validation import Floats
from jostle.files import formats
from jostle.files.atomic import WriteError, scratch_beside, writing_to
from jostle.files.reels import Reel
from jostle.render.look import Look
from jostle.view.stage import AnyStage

_MOST_UNFINISHED = 50  # files of one name, among which a run looks for its own


class Track(ABC):
    def __init__(self, path: Path, series: Series, times: Floats, now: float) -> None:
        self.path, self.series = path, series
        self._times = times[times >= now]
        self._go_on_from(series.last)

    def _go_on_from(self, last: float | None) -> None:
        after = -inf if last is None else last + 1e-9 * self.series.every
        self._next, self._last = int(self._times.searchsorted(after, "right")), last

    @property
    def due(self) -> float:
        return float(self._times[self._next]) if self._next < len(self._times) else inf

    def end_at(self, time: float) -> None:
        """An event has cut the run short."""
        self._times = np.append(self._times[self._times < time], time)

    def take(self) -> None:
        """At the time that is `due`."""
        self._add()
        self._last, self._next = self.due, self._next + 1

    @abstractmethod
    def _add(self) -> None: ...

    @abstractmethod
    def mark(self) -> None:
        """Bring `series` up to the present."""

    def _set_aside_earlier(self, report: Report) -> None:
        if self.series.after_another and self.path.exists():
            aside = unused(namesakes(self.path, "earlier", self.path.parent))
            with writing_to(self.path):
                self.path.rename(aside)
            report.say(f"{self.path} can't be continued, so its earlier part is now {aside}.")
        self.series = self.series.model_copy(update={"after_another": False})


class TrackError(Exception):
    def __init__(self, track: "ReelTrack", cause: InputError) -> None:
        self.track, self.cause = track, cause


def writer_of(path: Path) -> type[Reel]:
    return formats.to_write(path).code.Writer


def find_reel(path: Path, series: Series) -> Path | None:
    """The file that has the frames so far."""
    writer = writer_of(path)
    names = (
        name
        for folder in folders_for(path)
        for name in islice(
            namesakes(path, "unfinished", folder, writer.spooled_as), _MOST_UNFINISHED
        )
    )
    return next(
        (name for name in (*names, path) if series.mark.frames and writer.holds(name, series.mark)),
        None,
    )


class ReelTrack(Track):
    """A trajectory or a film. It grows under its own name, unless another file has that."""

    def __init__(
        self,
        path: Path,
        series: Series,
        times: Floats,
        stage: AnyStage,
        look: Look,
        found: Path | None,
    ) -> None:
        super().__init__(path, series, times, stage.sim.time)
        self._stage, self._look, self._writer = stage, look, writer_of(path)
        direct = not (self._writer.spooled_as or path.exists())
        self._spool = found or (path if direct else self._unfinished(path.parent))
        self._reel: Reel | None = None
        self._full: set[int] = set()  # disks

    def _unfinished(self, folder: Path) -> Path:
        return unused(namesakes(self.path, "unfinished", folder, self._writer.spooled_as))

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            with writing_to(self.path):
                yield
        except InputError as error:
            raise TrackError(self, error) from None

    def _add(self) -> None:
        with self._guarded():
            if not self._reel:
                self._reel = self._writer(self._spool, self._stage, self._look, self.series.mark)
            self._reel.add()

    def mark(self) -> None:
        if self._reel:
            with self._guarded():
                self.series = self.series.model_copy(
                    update={"mark": self._reel.mark(), "last": self._last}
                )

    def _close(self) -> None:
        reel, self._reel = self._reel, None
        if reel:
            with suppress(OSError):  # What counts is on the disk, or has been reported.
                reel.close()

    def recover(self, cause: InputError, report: Report) -> bool:
        """Move to another disk, or else give up. True if it needs the run from its mark again."""
        self._close()
        old, marked = self._spool, bool(self.series.mark.frames)
        with suppress(OSError):
            self._full |= {old.stat().st_dev}
        for folder in folders_for(self.path)[1:] if isinstance(cause, WriteError) else ():
            with suppress(OSError, WriteError):
                if (disk := folder.stat().st_dev) not in self._full:
                    self._full.add(disk)
                    with scratch_beside(new := self._unfinished(folder)) as copy:
                        if marked:
                            Path(shutil.copyfile(old, copy)).rename(new)
                    self._spool = new
                    self._go_on_from(self.series.last)
                    report.say(f"{cause} It goes on in {new}.")
                    with suppress(OSError):
                        old.unlink()
                    return True
        self._next, self.series = len(self._times), self.series.model_copy(update={"whole": False})
        kept = f" Its frames so far are in {old}." if old.exists() else ""
        report.fail(f"{cause} The run goes on without it.{kept}")
        return False

    def _deliver(self, report: Report, path: Path) -> None:
        if path == self.path:
            self._set_aside_earlier(report)
        if path != self._spool:
            self._writer.deliver(self._spool, path, self._look)

    def finish(self, report: Report) -> None:
        self._close()
        if self.series.whole and self._spool.exists():
            place = report.write(self.path, partial(self._deliver, report))
            if place is None:
                report.say(f"Its frames are in {self._spool}.")
            elif place != self._spool:
                with suppress(OSError):
                    self._spool.unlink()

    def leave_unfinished(self, report: Report) -> None:
        self._close()
        if self._spool != self.path and self._spool.exists():
            if self._writer.spooled_as and not self.series.replaces:
                with suppress(InputError):
                    return self._deliver(report, self.path)
            report.say(f"The frames so far are in {self._spool}, until the run is finished.")
        return None
