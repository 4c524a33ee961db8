"""Checks of a simulation against exact or published answers."""

from collections.abc import Callable
from dataclasses import dataclass

Run = Callable[[], tuple[float, float]]  # gives the expected value, then the measured one


class UnavailableError(Exception):
    """This machine lacks what a check needs, which is no miss."""


@dataclass(frozen=True)
class Result:
    expected: float
    measured: float
    allowed: float

    @property
    def passed(self) -> bool:
        return abs(self.measured - self.expected) <= self.allowed


@dataclass(frozen=True)
class Check:
    case: str
    source: str
    tolerance: float  # as a share of the expected value or, if that is 0, as it stands
    run: Run

    def result(self) -> Result:
        expected, measured = map(float, self.run())
        return Result(expected, measured, self.tolerance * (abs(expected) or 1))

    def outcome(self) -> tuple[str, Result | str]:
        """``ok``, ``MISS`` or ``skip``, with the result or why there is none."""
        try:
            result = self.result()
        except UnavailableError as reason:
            return "skip", str(reason)
        except Exception as error:
            return "MISS", f"{type(error).__name__}: {error}"
        return "ok" if result.passed else "MISS", result


class Checks(list[Check]):
    def add(self, case: str, source: str, tolerance: float) -> Callable[[Run], Run]:
        """A decorator."""

        def register(run: Run) -> Run:
            self.append(Check(case, source, tolerance, run))
            return run

        return register
