"""Profiles V(s) of the nuclear force, with s = r / nuclear_range. Positive V attracts.

Yukawa's (1935) and Lennard-Jones's (1931) potentials are cut off at s = 1, and shifted to 0 there.
"""

import math
from typing import NamedTuple, get_args

import numpy as np

from jostle.core.compiled import lean_kernel
from jostle.core.validation import Floats
from jostle.sims.nbody.parameters import LAW_NAMES, TABLE_SIZE, ExactLaw

SINE, HOOKE, YUKAWA, LENNARD_JONES, TABLE = range(5)  # in the order of LAW_NAMES
SCREENING = 4.0  # Yukawa's range over his screening length
SIGMA = 0.4  # puts the cut-off at the customary 2.5 sigma


class Law(NamedTuple):
    code: int
    table: Floats  # rows: V, its integral from s = 1, and its smoothed slope
    cutoff: float  # the nuclear range
    core: float = -1.0  # the s up to which there is no force
    formula: int = -1  # the `ExactLaw` that gives V, where the table is only a sample of it
    coefficients: Floats = np.empty(0)
    zone: float = 0.0  # the s within which the adaptive leapfrog leaves a pair to finer steps

    @classmethod
    def of(cls, law: str | tuple[float, ...], cutoff: float) -> "Law":
        if isinstance(law, str):
            return cls(LAW_NAMES.index(law), np.zeros((3, 2)), cutoff)
        force = np.array(law)
        s = np.linspace(0, 1, len(force))
        cells = (force[1:] + force[:-1]) / 2 * s[1]
        integral = -np.append(np.cumsum(cells[::-1])[::-1], 0)
        # Smoothed, so that a jump in the table doesn't call for a tiny step.
        rise = abs(np.interp(s + 1 / 32, s, force) - np.interp(s - 1 / 32, s, force))
        slope = np.maximum(16 * rise, 2 * np.maximum(abs(force), np.median(abs(force))))
        return cls(TABLE, np.stack([force, integral, slope]), cutoff)

    def exactly(self, name: ExactLaw | None, force_map: tuple[float, ...]) -> "Law":
        formula = get_args(ExactLaw).index(name) if name else -1
        return self._replace(formula=formula, coefficients=np.array(force_map, dtype=np.float64))


@lean_kernel
def _exact_profile(formula: int, f: Floats, s: float) -> float:
    if formula == 0:
        return math.sin(2 * math.pi * s ** (math.log(2) / math.log(3)))
    if formula == 1:
        return -math.sin(2 * math.pi * 2 ** (-9 * s))
    if formula == 2:
        return math.sin(7.22423 * (1 - 0.13026**s))
    if formula <= 4:
        return math.sin(6.64541 * (1 - 0.054507**s)) * (3 * math.exp(-3 * s)) ** (formula - 3)
    if formula == 5:
        return float(f[min(int(s * len(f)), len(f) - 1)])
    if formula == 6:
        return float(f[0] * math.exp(-s / f[1]) - f[2] * s)
    w6 = min(1 / (f[0] * s), f[1]) ** 6
    return float(f[2] * w6 * (w6 - 1))


def tabulated(name: ExactLaw, force_map: tuple[float, ...]) -> list[float]:
    """An exact law as a table, which serves for its energy and its field."""
    law = Law.of("sine", 1.0).exactly(name, force_map)
    places = np.linspace(1e-9, 1, TABLE_SIZE).tolist()
    return [_exact_profile(law.formula, law.coefficients, s) for s in places]


@lean_kernel
def _cell(table: Floats, s: float) -> tuple[int, float]:
    place = s * (table.shape[1] - 1)
    k = min(int(place), table.shape[1] - 2)
    return k, place - k


@lean_kernel
def profile(law: Law, s: float) -> float:
    if not law.core < s < 1:
        return 0.0
    if law.formula >= 0:
        return _exact_profile(law.formula, law.coefficients, s)
    if law.code == SINE:
        return math.sin(2 * math.pi * s)
    if law.code == HOOKE:
        return 2 * s - 1
    if law.code == YUKAWA:
        return math.exp(-SCREENING * s) * (1 + SCREENING * s) / (s * s)
    if law.code == LENNARD_JONES:
        w6 = (SIGMA / s) ** 6
        return 24 * w6 * (1 - 2 * w6) / s
    k, part = _cell(law.table, s)
    return float(law.table[0, k] + part * (law.table[0, k + 1] - law.table[0, k]))


@lean_kernel
def well(law: Law, s: float) -> float:
    """The integral of V from 1 to s."""
    s = max(s, law.core)
    if not s < 1:
        return 0.0
    if law.code == SINE:
        return math.sin(math.pi * s) ** 2 / math.pi
    if law.code == HOOKE:
        return s * (s - 1)
    if law.code == YUKAWA:
        return math.exp(-SCREENING) - math.exp(-SCREENING * s) / s
    if law.code == LENNARD_JONES:
        w6, edge6 = (SIGMA / s) ** 6, SIGMA**6
        return 4 * (w6 * (w6 - 1) - edge6 * (edge6 - 1))
    k, part = _cell(law.table, s)
    mean = law.table[0, k] + part / 2 * (law.table[0, k + 1] - law.table[0, k])
    return float(law.table[1, k] + mean * part / (law.table.shape[1] - 1))


@lean_kernel
def stiffness(law: Law, s: float) -> float:
    """A smooth bound on the size of dV/ds, which limits the step."""
    if not law.core < s < 1:
        return 0.0
    if law.code == SINE:
        return 2 * math.pi
    if law.code == HOOKE:
        return 2.0
    if law.code == YUKAWA:
        return profile(law, s) * (2 / s + SCREENING)
    if law.code == LENNARD_JONES:
        w6 = (SIGMA / s) ** 6
        return 24 * w6 * (7 + 26 * w6) / (s * s)
    return float(law.table[2, _cell(law.table, s)[0]])
