"""The recent paths of a simulation's tracks."""

from dataclasses import dataclass, field

import numpy as np

from jostle.core.validation import Floats, Integers
from jostle.view.layers import Lines, Tracks

_MOST_POINTS = 12_000


@dataclass(frozen=True)
class Trails:
    """Immutable, so that a rewind can return to an earlier one."""

    span: float  # of simulated time
    ids: Integers = field(default_factory=lambda: np.empty(0, dtype=np.int64))
    times: Floats = field(default_factory=lambda: np.empty(0))
    paths: Floats = field(default_factory=lambda: np.empty((0, 0, 3)))  # track, time, axis

    @property
    def interval(self) -> float:
        """The time between samples."""
        return self.span / min(max(_MOST_POINTS // max(len(self.ids), 1), 40), 500)

    def _ending_at(self, tracks: Tracks, time: float) -> tuple[Floats, Floats]:
        recent = self.times >= time - self.span
        paths = np.repeat(tracks.position[:, None], recent.sum() + 1, axis=1)
        _, old, new = np.intersect1d(self.ids, tracks.ids, assume_unique=True, return_indices=True)
        paths[new, :-1] = self.paths[old, len(recent) - recent.sum() :]
        return np.append(self.times[recent], time), paths

    def sampled(self, tracks: Tracks, time: float) -> "Trails":
        if len(self.times) and time - self.times[-1] < 0.9 * self.interval:
            return self
        return Trails(self.span, tracks.ids, *self._ending_at(tracks, time))

    def after_edit(self, before: Tracks, after: Tracks) -> "Trails":
        """Without the trails of points that have been moved or removed."""
        both, old, new = np.intersect1d(
            before.ids, after.ids, assume_unique=True, return_indices=True
        )
        kept = np.isin(self.ids, both[(before.position[old] == after.position[new]).all(axis=1)])
        return Trails(self.span, self.ids[kept], self.times, self.paths[kept])

    def layer(self, tracks: Tracks, time: float) -> Lines:
        few = len(tracks.ids) <= 12
        paths = self._ending_at(tracks, time)[1]
        return Lines(
            paths,
            tracks.color,
            "trail",
            2.4 if few else 1.5,
            0.95 if few else 0.8,
            tracks.longest_segment,
            tracks.above,
        )
