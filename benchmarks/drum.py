"""The drum's exact method against Runge–Kutta in NumPy, and a round drum against a square."""

from collections.abc import Iterator

import numpy as np

from benchmarks.timing import Ratio, race
from jostle import Drum

SIDE, DURATION, STEP = 256, 10, 0.05


def runge_kutta(u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """For stiffness 1 and tension 0.5, where the three axes obey one equation."""
    walled = np.zeros((SIDE + 2, SIDE + 2, 3))

    def pull(u: np.ndarray) -> np.ndarray:
        walled[1:-1, 1:-1] = u
        return 0.5 * (
            walled[2:, 1:-1] + walled[:-2, 1:-1] + walled[1:-1, 2:] + walled[1:-1, :-2] - 4 * u
        )

    h = STEP
    for _ in range(round(DURATION / h)):
        a1, a2 = pull(u), pull(u + h / 2 * v)
        a3 = pull(u + h / 2 * v + h * h / 4 * a1)
        a4 = pull(u + h * v + h * h / 2 * a2)
        u, v = u + h * v + h * h / 6 * (a1 + a2 + a3), v + h / 6 * (a1 + 2 * (a2 + a3) + a4)
    return u


def against_runge_kutta() -> Iterator[object]:
    u, v = np.random.default_rng(0).normal(size=(2, SIDE, SIDE, 3))

    def exact() -> np.ndarray:
        drum = Drum(SIDE)
        drum.displacement, drum.velocity = u, v
        drum.advance(DURATION)
        return drum.displacement

    seconds = race({"jostle": exact, "NumPy": lambda: runge_kutta(u, v)}, rounds=3)
    yield f"{SIDE} × {SIDE} masses, moving in 3D: set up, advanced by {DURATION}, and read"
    for name, taken in seconds.items():
        yield f"  {name:24}{1e3 * taken:8.1f} ms"
    yield f"  largest difference: {abs(exact() - runge_kutta(u, v)).max():.0e}"
    yield Ratio("speed over Runge–Kutta's", seconds["NumPy"] / seconds["jostle"], at_least=20)


def struck(outline: str) -> np.ndarray:
    drum = Drum(SIDE, outline=outline, tension=1)
    drum.strike(0.36, 0.42)
    drum.advance(100)
    return drum.displacement


def rows() -> Iterator[object]:
    yield from against_runge_kutta()
    seconds = race({name: lambda name=name: struck(name) for name in ("square", "round")})
    yield "The same size: set up, struck, advanced by 100, and read"
    for name, taken in seconds.items():
        yield f"  {name:24}{1e3 * taken:8.1f} ms"
    yield Ratio("round over square", seconds["round"] / seconds["square"], at_most=10)
