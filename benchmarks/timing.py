"""Fair timing: rivals take turns, and each is judged by its best round."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass


def race(rivals: Mapping[str, Callable[[], object]], rounds: int = 9) -> dict[str, float]:
    """Seconds for each rival, after a first call that compiles and warms it."""
    times: dict[str, list[float]] = {name: [] for name in rivals}
    for _ in range(rounds + 1):
        for name, work in rivals.items():
            time.sleep(0.05)  # OpenMP's threads spin for a while after their own turn.
            began = time.perf_counter()
            work()
            times[name].append(time.perf_counter() - began)
    return {name: min(seconds[1:]) for name, seconds in times.items()}


@dataclass(frozen=True)
class Ratio:
    label: str
    value: float
    at_least: float | None = None
    at_most: float | None = None

    def __str__(self) -> str:
        verdict = ""
        if self.at_least is not None:
            verdict = f"at least {self.at_least:g}: {_word(self.value >= self.at_least)}"
        if self.at_most is not None:
            verdict = f"at most {self.at_most:g}: {_word(self.value <= self.at_most)}"
        return f"  {self.label:56}{self.value:7.2f} ×   {verdict}"


def _word(met: bool) -> str:
    return "met" if met else "MISSED"
