"""A progress bar that appears only once a wait has grown long."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jostle.core.simulation import AnySimulation

PATIENCE = 2.0  # seconds
_BETWEEN_UPDATES = 0.02  # A batch may be quicker than one.


def in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


def bar(label: str, total: float, brief: bool = False) -> Any:
    """A `brief` one shows at once, and is wiped at the end."""
    from tqdm import tqdm

    # A notebook paints standard error red. A pipe or a log gets no bar at all.
    notebook = in_notebook()
    return tqdm(
        desc=label,
        total=total,
        file=sys.stdout if notebook else sys.stderr,
        disable=False if notebook else None,
        delay=0 if brief else PATIENCE,
        leave=not brief,
        miniters=0,
        ncols=80,
        bar_format="{desc} {percentage:3.0f}% |{bar}| {elapsed}, {remaining} left{postfix}",
    )


@contextmanager
def progress(
    label: str, sim: AnySimulation, end: float, brief: bool = False
) -> Iterator[Callable[[], bool]]:
    """Gives a `pause` for `advance_to` that moves the bar, and never pauses."""
    start, due = sim.time, 0.0
    with bar(label, 1000, brief) as shown:

        def on_batch() -> bool:
            nonlocal due
            if (now := time.monotonic()) >= due or sim.time >= end:
                shown.postfix, due = f"time {sim.time:.5g}", now + _BETWEEN_UPDATES
                shown.update(int(1000 * (sim.time - start) / (end - start or 1)) - shown.n)
            return False

        yield on_batch
