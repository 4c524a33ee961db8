"""Profiles V(s) of the nuclear force, with s = r / nuclear_range. Positive V attracts."""

import math

import numpy as np

from jostle.core.compiled import kernel
from jostle.core.validation import Floats
from jostle.sims.nbody.records import Law

SINE, HOOKE, YUKAWA, LENNARD_JONES, TABLE = range(5)
_CODES = {"sine": SINE, "hooke": HOOKE, "yukawa": YUKAWA, "lennard-jones": LENNARD_JONES}
SCREENING = 4.0  # Yukawa's range over his screening length
SIGMA = 0.4  # puts the cut-off at the customary 2.5 sigma


def compile_law(law: str | tuple[float, ...], reach: float) -> Law:
    if isinstance(law, str):
        return Law(_CODES[law], np.zeros((3, 2)), reach)
    force = np.array(law)
    s = np.linspace(0, 1, len(force))
    cells = (force[1:] + force[:-1]) / 2 * s[1]
    integral = -np.append(np.cumsum(cells[::-1])[::-1], 0)
    # Smoothed, so that a jump in the table doesn't call for a tiny step.
    rise = abs(np.interp(s + 1 / 32, s, force) - np.interp(s - 1 / 32, s, force))
    slope = np.maximum(16 * rise, 2 * np.maximum(abs(force), np.median(abs(force))))
    return Law(TABLE, np.stack([force, integral, slope]), reach)


@kernel
def _cell(table: Floats, s: float) -> tuple[int, float]:
    place = s * (table.shape[1] - 1)
    k = min(int(place), table.shape[1] - 2)
    return k, place - k


@kernel
def profile(code: int, table: Floats, s: float) -> float:
    if not s < 1:
        return 0.0
    if code == SINE:
        return math.sin(2 * math.pi * s)
    if code == HOOKE:
        return 2 * s - 1
    if code == YUKAWA:
        return math.exp(-SCREENING * s) * (1 + SCREENING * s) / (s * s)
    if code == LENNARD_JONES:
        w6 = (SIGMA / s) ** 6
        return 24 * w6 * (1 - 2 * w6) / s
    k, part = _cell(table, s)
    return float(table[0, k] + part * (table[0, k + 1] - table[0, k]))


@kernel
def well(code: int, table: Floats, s: float) -> float:
    """The integral of V from 1 to s."""
    if not s < 1:
        return 0.0
    if code == SINE:
        return math.sin(math.pi * s) ** 2 / math.pi
    if code == HOOKE:
        return s * (s - 1)
    if code == YUKAWA:
        return math.exp(-SCREENING) - math.exp(-SCREENING * s) / s
    if code == LENNARD_JONES:
        w6, edge6 = (SIGMA / s) ** 6, SIGMA**6
        return 4 * (w6 * (w6 - 1) - edge6 * (edge6 - 1))
    k, part = _cell(table, s)
    mean = table[0, k] + part / 2 * (table[0, k + 1] - table[0, k])
    return float(table[1, k] + mean * part / (table.shape[1] - 1))


@kernel
def stiffness(code: int, table: Floats, s: float) -> float:
    """A smooth bound on the size of dV/ds, which limits the step."""
    if code == SINE:
        return 2 * math.pi
    if code == HOOKE:
        return 2.0
    if code == YUKAWA:
        return profile(code, table, s) * (2 / s + SCREENING)
    if code == LENNARD_JONES:
        w6 = (SIGMA / s) ** 6
        return 24 * w6 * (7 + 26 * w6) / (s * s)
    return float(table[2, _cell(table, s)[0]])
