"""``jostle sweep``."""

import re
import signal
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from jostle.cli.outputs import Report, check_outputs
from jostle.core.errors import InputError, SimulationError
from jostle.core.formulas.constants import number
from jostle.files.atomic import replacing
from jostle.render.look import Look
from jostle.sweeps import MOST_POINTS, journaled, results


def _values(text: str) -> list[Any]:
    """``1,2.5``, ``box,sphere``, or ``0..7`` for the whole numbers from 0 to 7.

    ``0..1:101`` is so many, evenly spaced.
    """
    if ends := re.fullmatch(r"(.+?)\.\.(.+):\s*(\d{1,15})", text):
        low, high = (number("The end of a range", end) for end in ends.groups()[:2])
        evenly = np.linspace(low, high, min(int(ends[3]), MOST_POINTS + 1)).tolist()
        return [float(f"{each:.15g}") for each in evenly]
    if ends := re.fullmatch(r"(\d{1,15})\.\.(\d{1,15})", text):
        return list(range(int(ends[1]), int(ends[2]) + 1)[: MOST_POINTS + 1])
    if re.search(r"\d\.\.[-+.\d]", text):
        raise InputError(
            f"{text} is no range. Write 0..7 for whole numbers, or 0.5..1.5:11 for 11."
        )
    words = [word.strip() for word in text.split(";" if ";" in text else ",") if word.strip()]
    for kind in (int, float):
        with suppress(ValueError):
            return [kind(word) for word in words]
    return words


def run_sweep(
    source: str,
    varied: dict[str, str],
    until: float,
    fixed: dict[str, Any],
    cluster: tuple[str | None, int | None],
    outputs: list[Path],
    plot: Path | None,
    measures: list[str],
    event: str | None,
    tracked: dict[str, str],
) -> None:
    for path, allowed in [*((path, results.SUFFIXES) for path in outputs), (plot, (".png",))]:
        if path and path.suffix.lower() not in allowed:
            raise InputError(f"Can't write {path}: its name must end in {' or '.join(allowed)}.")
    written = [*outputs, *([plot] if plot else [])]
    check_outputs(written, source)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    vary = {name: _values(text) for name, text in varied.items()}
    try:
        data, journal = journaled(source, vary, until, cluster, fixed, event, tracked)
    except KeyboardInterrupt:
        print("Stopped. The same command goes on from the points that are finished.")
        raise

    def draw(path: Path) -> None:
        content = results.plot(data, measures, Look())
        with replacing(path) as file:
            file.write(content)

    report = Report()
    for path in outputs:
        report.write(path, partial(results.write, data))
    if plot:
        report.write(plot, draw)
    if report.failures and any(journal.finished()):
        report.say("The results are kept, so the same command writes them with no more work.")
    else:
        journal.discard()
    report.close()
    if (data["error"] != "").any():
        raise SimulationError("The points that failed have their causes in the column 'error'.")
