"""The heat equation against py-pde, and as it grows."""

from collections.abc import Callable, Iterator
from functools import partial
from importlib import metadata

import numpy as np
import pde

from benchmarks.timing import Ratio, race
from jostle import Heat

END, ALLOWED = 0.1, 1e-6


def sine(cells: int) -> np.ndarray:
    return np.sin(np.pi * (np.arange(cells) + 0.5) / cells)


def ours(start: np.ndarray, **parameters: float) -> np.ndarray:
    rod = Heat(start, left=0, right=0, **parameters)
    rod.advance(END)
    return rod.temperature


def peers(start: np.ndarray) -> dict[str, Callable[[], np.ndarray]]:
    """Each solver's stepper is made once, so that no round pays for compiling it."""
    field = pde.ScalarField(pde.CartesianGrid([[0, 1]], len(start)), start)
    equation = pde.DiffusionPDE(1, bc={"value": 0})
    accuracy = {"rtol": 1e-6, "atol": 1e-8}
    lsoda = partial(pde.solvers.ScipySolver, equation, method="LSODA", **accuracy)
    steppers = {
        "Euler": pde.solvers.EulerSolver(equation).make_stepper(field, 0.3 / len(start) ** 2),
        "BDF": pde.solvers.ScipySolver(equation, method="BDF", **accuracy).make_stepper(field),
        "LSODA": lsoda().make_stepper(field),
        # py-pde doesn't tell SciPy that the equations are tridiagonal, but its caller can.
        "banded LSODA": lsoda(lband=1, uband=1).make_stepper(field),
    }

    def run(stepper: Callable[..., float]) -> np.ndarray:
        state = field.copy()
        stepper(state, 0, END)
        return state.data

    return {f"py-pde, {name}": partial(run, stepper) for name, stepper in steppers.items()}


def rows() -> Iterator[object]:
    start = sine(1000)
    # A nearly perfect contact at one end makes it step, as layers or sources would.
    stepping = partial(ours, left_transfer=1e15)
    rivals = {"jostle": partial(ours, start), "jostle, stepping": partial(stepping, start)}
    rivals |= peers(start)
    seconds = race(rivals, rounds=3)
    yield f"py-pde {metadata.version('py-pde')}; 1,000 cells of sin πx to t = {END}"
    good = {}
    for name, run in rivals.items():
        error = abs(run() - np.exp(-(np.pi**2) * END) * start).max()
        yield f"  {name:24}{1e3 * seconds[name]:8.1f} ms   error {error:.1e}"
        if error < ALLOWED and name != "jostle, stepping":
            good[name] = seconds[name]
    own = good.pop("jostle")
    for name, taken in good.items():
        yield Ratio(f"speed over {name}", taken / own, at_least=100)

    yield "The same with more cells, in µs a cell: by the transform, and stepping"
    for cells in (10**4, 10**5, 10**6):
        ways = {"leap": partial(ours, sine(cells)), "step": partial(stepping, sine(cells))}
        each = [1e6 * taken / cells for taken in race(ways, rounds=2).values()]
        yield f"  {cells:<24,}{each[0]:8.3f}{each[1]:8.2f}"
