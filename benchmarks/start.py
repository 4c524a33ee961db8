"""How long the command takes to answer, against Python's own start with NumPy."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.timing import Ratio, race


def rows() -> Iterator[object]:
    jostle = str(Path(sys.executable).with_name("jostle"))
    lines = {
        "import numpy": [sys.executable, "-c", "import numpy"],
        "jostle list": [jostle, "list"],
        "jostle --help": [jostle, "--help"],
    }
    seconds = race(
        {
            k: partial(subprocess.run, line, check=True, capture_output=True)
            for k, line in lines.items()
        }
    )
    yield ", ".join(f"{name} {1e3 * time:.0f} ms" for name, time in seconds.items())
    for name in list(lines)[1:]:
        yield Ratio(f"{name} over import numpy", seconds[name] / seconds["import numpy"], at_most=3)
