"""Profiles V(s) of the nuclear force, with s = r / nuclear_range. Positive V attracts.

Yukawa's (1935) and Lennard-Jones's (1931) potentials are cut off at s = 1, and shifted to 0 there.
"""

import math
from functools import lru_cache
from typing import NamedTuple, get_args

import numpy as np

from jostle.core.arrays import Floats1D, Floats2D
from jostle.core.compiled import entry, lean_kernel
from jostle.core.validation import Floats
from jostle.sims.nbody.parameters import LAW_NAMES, LEAST_S, TABLE_SIZE, ExactLaw

SINE, HOOKE, YUKAWA, LENNARD_JONES, TABLE = range(5)  # in the order of LAW_NAMES
SCREENING = 4.0  # Yukawa's range over his screening length
SIGMA = 0.4  # puts the cut-off at the customary 2.5 sigma
# Rows of a table: V, its integral from s = 1, its smoothed slope, V without its pole at s = 0, and
# whether that is smooth about each cell.
_FORCE, _WELL, _SLOPE, _REGULAR, _SMOOTH, _ROWS = range(6)
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(4)


class Law(NamedTuple):
    code: int
    table: Floats2D
    cutoff: float  # the nuclear range
    core: float = -1.0  # the s up to which there is no force
    formula: int = -1  # the `ExactLaw` that gives V, where the table is only a sample of it
    coefficients: Floats1D = np.empty(0)
    power: float = 0.0  # A table rises as s to minus this, toward s = 0.

    @classmethod
    def of(cls, law: str | tuple[float, ...], cutoff: float) -> "Law":
        if isinstance(law, str):
            return cls(LAW_NAMES.index(law), np.zeros((_ROWS, 2)), cutoff)
        table, power = _prepared(law)
        return cls(TABLE, table, cutoff, power=power)

    @property
    def smooth(self) -> bool:
        """Whether it has no corner or jump within its range."""
        return self.code != TABLE or bool(self.table[_SMOOTH].all())

    def exactly(self, name: ExactLaw | None, force_map: tuple[float, ...]) -> "Law":
        formula = get_args(ExactLaw).index(name) if name else -1
        return self._replace(formula=formula, coefficients=np.array(force_map, dtype=np.float64))


@entry
@lean_kernel
def _exact_profile(formula: int, f: Floats1D, s: float) -> float:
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
    places = np.clip(np.linspace(0, 1, TABLE_SIZE), LEAST_S, 1 - LEAST_S).tolist()
    return [_exact_profile(law.formula, law.coefficients, s) for s in places]


@lean_kernel
def _cell(table: Floats, s: float) -> tuple[int, float]:
    place = s * (table.shape[1] - 1)
    k = min(int(place), table.shape[1] - 2)
    return k, place - k


@lean_kernel
def _interpolated(table: Floats, power: float, s: float) -> float:
    """By Lagrange's quintic where the samples are smooth, and else by a straight line."""
    k, part = _cell(table, s)
    if not table[_SMOOTH, k]:
        return float(table[_FORCE, k] + part * (table[_FORCE, k + 1] - table[_FORCE, k]))
    first = min(max(k - 2, 0), table.shape[1] - 6)
    t, g = part + (k - first), table[_REGULAR, first : first + 6]
    t01, t23, t45 = t * (t - 1), (t - 2) * (t - 3), (t - 4) * (t - 5)
    value = t23 * t45 * (g[1] * t / 24 - g[0] * (t - 1) / 120)
    value += t01 * t45 * (g[3] * (t - 2) - g[2] * (t - 3)) / 12
    value += t01 * t23 * (g[5] * (t - 4) / 120 - g[4] * (t - 5) / 24)
    return float(value / s**power if power else value)


@lean_kernel
def _to_cell_end(table: Floats, power: float, k: int, s: float) -> float:
    """The integral of V from s, by Gauss's rule, in pieces that shrink toward a pole."""
    total, high = 0.0, (k + 1) / (table.shape[1] - 1)
    s = max(s, LEAST_S**2) if power else s
    while high > s:
        low = max(s, 0.9 * high) if power else s
        for node in range(4):
            place = low + (high - low) * (1 + _NODES[node]) / 2
            total += _WEIGHTS[node] * (high - low) / 2 * _interpolated(table, power, place)
        high = low
    return total


@entry
@lean_kernel
def _integrate(table: Floats2D, power: float) -> None:
    cells = table.shape[1] - 1
    for k in range(cells - 1, -1, -1):
        table[_WELL, k] = table[_WELL, k + 1] - _to_cell_end(
            table, power, k, max(k / cells, LEAST_S * (power > 0))
        )


@lru_cache(16)
def _prepared(values: tuple[float, ...]) -> tuple[Floats, float]:
    """A table as fine as a function's is taken for the samples of one."""
    table, s, power = np.zeros((_ROWS, len(values))), np.linspace(0, 1, len(values)), 0.0
    force = table[_FORCE] = regular = np.array(values)
    if len(values) == TABLE_SIZE:
        s = np.clip(s, LEAST_S, 1 - LEAST_S)
        if force[0] * force[1] > 0 and abs(force[0]) > 10 * abs(force[1]) > 11 * abs(force[2]):
            power = math.log(force[0] / force[1]) / math.log(s[1] / s[0])
            power = float(round(power)) if abs(power - round(power)) < 0.01 else power
        regular = force * s**power
        for end, inner in ((0, 1), (-1, -2)):  # The ends were sampled just inside.
            regular[end] += (regular[end] - regular[inner]) * LEAST_S * (TABLE_SIZE - 1)
        near = np.lib.stride_tricks.sliding_window_view(abs(regular), 7).max(axis=1)
        even = abs(np.diff(regular, 6)) <= 1e-8 * np.maximum(near, np.median(near))
        table[_REGULAR], table[_SMOOTH] = regular, np.pad(even, 3, "edge")
    # Smoothed, so that a jump in the table doesn't call for a tiny step.
    rise = abs(np.interp(s + 1 / 32, s, regular) - np.interp(s - 1 / 32, s, regular))
    slope = np.maximum(16 * rise, 2 * np.maximum(abs(regular), np.median(abs(regular))))
    table[_SLOPE] = slope / s**power + (power * abs(force) / s if power else 0)
    _integrate(table, power)
    return table, power


@entry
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
    return _interpolated(law.table, law.power, s)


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
    k = _cell(law.table, s)[0]
    return float(law.table[_WELL, k + 1] - _to_cell_end(law.table, law.power, k, s))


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
    k, part = _cell(law.table, s)
    if k == 0 and law.power > 0:
        return float(law.table[_SLOPE, 1] / part ** (law.power + 1))
    return float(law.table[_SLOPE, k])
