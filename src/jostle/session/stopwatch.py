"""A stopwatch, in simulated time."""

import math
from dataclasses import dataclass

_REACTION = 0.1  # seconds: the scatter in when a person presses


@dataclass(frozen=True)
class Stopwatch:
    elapsed: float = math.nan  # until it was last stopped; NaN before its first start
    since: float | None = None  # None while it is stopped
    error: float = 0.0

    def reading(self, time: float) -> float:
        return self.elapsed + (0 if self.since is None else max(time - self.since, 0))

    def pressed(self, time: float, pace: float = 0.0) -> "Stopwatch":
        """Starts or stops it. `pace` is the simulated time in a second, or 0 while paused."""
        so_far = 0.0 if math.isnan(self.elapsed) else self.reading(time)
        since = time if self.since is None else None
        return Stopwatch(so_far, since, math.hypot(self.error, _REACTION * pace))
