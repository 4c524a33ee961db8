"""A table of a million rows, against the time that pandas takes to read it."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas

import jostle
from benchmarks.timing import Ratio, race

COUNT = 1_000_000


def rows() -> Iterator[object]:
    rng = np.random.default_rng(0)
    plain = pandas.DataFrame(rng.normal(size=(COUNT, 6)), columns="x y z vx vy vz".split())
    plain["mass"] = rng.random(COUNT)
    words = {"name": [f"star {k}" for k in range(COUNT)], "fixed": False}
    words["color"] = np.resize(["red", "#56b4e9"], COUNT)
    cases = {
        "seven columns, every digit": (plain, {}),
        "the same to 6 places, with semicolons and decimal commas": (
            plain.round(6),
            {"sep": ";", "decimal": ","},
        ),
        "the same with spaces": (plain.round(6), {"sep": " "}),
        "with names, flags and colours": (plain.assign(**words), {}),
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for label, (table, spelling) in cases.items():
            table.to_csv(path, index=False, **spelling)
            rivals = {
                "jostle": partial(jostle.load, path),
                "pandas": partial(pandas.read_csv, path, **spelling),
            }
            seconds = race(rivals, rounds=3)
            yield f"{label}: jostle {seconds['jostle']:.2f} s, pandas {seconds['pandas']:.2f} s"
            yield Ratio("time over pandas's", seconds["jostle"] / seconds["pandas"], at_most=3)
