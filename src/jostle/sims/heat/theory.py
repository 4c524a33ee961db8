"""Exact solutions for a rod, by Fourier series (Carslaw and Jaeger 1959)."""

import numpy as np

from jostle.core.validation import Floats
from jostle.sims.heat.medium import rebinned
from jostle.sims.heat.parameters import HeatParameters
from jostle.sims.heat.state import State

_MOST_TERMS = 2000
_FINEST = 2000  # cells of the start that the series is given


def _lengths(p: HeatParameters, conductivity: float) -> list[float]:
    """How far beyond each end the profile, drawn on straight, meets the outside temperature."""
    return [
        np.inf
        if getattr(p, side) == "insulated"
        else conductivity / (getattr(p, f"{side}_transfer") or np.inf)
        for side in ("left", "right")
    ]


def _steady_ends(state: State) -> bool:
    return not (state.medium.plate or state.medium.varying or state.medium.parameters.timed_source)


def series(state: State, x: Floats) -> Floats | None:
    """Fourier's series from the profile at the last edit, for one material with steady ends."""
    medium, p = state.medium, state.medium.parameters
    varied = np.ptp(medium.conductivity) or np.ptp(medium.capacity) or medium.halves is not None
    uniform = not (varied or medium.source.any())
    k, size, elapsed = p.diffusivity * medium.conductivity[0, 0], p.length, state.time - state.began
    if not (_steady_ends(state) and uniform and k > 0):
        return None
    start = rebinned(state.start.u[:, 0], min(len(state.start.u), _FINEST))
    cell, spread = size / len(start), k / medium.capacity[0, 0] * elapsed
    centres = (np.arange(len(start)) + 0.5) * cell
    terms = int(size / np.pi * np.sqrt(25 / spread)) + 2 if spread > 0 else _MOST_TERMS + 1
    if terms > _MOST_TERMS:
        return np.interp(x, centres, start)  # Nothing has yet moved by a thousandth of the length.

    (before, after), (left, right) = _lengths(p, k), medium.ends(np.zeros(1))[0, :2]
    if np.isinf(before) or np.isinf(after):
        level, slope = start.mean() if before == after else right if np.isinf(before) else left, 0.0
    else:
        slope = (right - left) / (before + size + after)
        level = left + slope * before
    # The shapes are sin(κx + φ), where κL and the two ends' φ add up to a multiple of π.
    halves = np.pi * np.arange(1 + (before == after == np.inf), terms + 2)
    low, high = np.maximum(halves - np.pi, 1e-12) / size, halves / size
    for _ in range(55):
        wave = (low + high) / 2
        short = wave * size + np.arctan(wave * before) + np.arctan(wave * after) < halves
        low, high = np.where(short, wave, low), np.where(short, high, wave)
    phase = np.arctan(wave * before)
    weights = size / 2 - (np.sin(2 * (wave * size + phase)) - np.sin(2 * phase)) / (4 * wave)
    shapes = np.sin(np.outer(centres, wave) + phase) * (cell * np.sinc(wave * cell / (2 * np.pi)))
    ends = (
        size * -np.cos(wave * size + phase) / wave
        + (np.sin(wave * size + phase) - np.sin(phase)) / wave**2
    )
    amounts = (((start - level)[:, None] * shapes).sum(axis=0) - slope * ends) / weights
    fading = amounts * np.exp(-spread * wave**2)
    return level + slope * x + (np.sin(np.outer(x, wave) + phase) * fading).sum(axis=1)


def steady(state: State) -> Floats | None:
    """At the faces: where any layers and sources end up, by integrating the flux twice."""
    medium, p = state.medium, state.medium.parameters
    k, (before, after) = p.diffusivity * medium.conductivity[:, 0], _lengths(p, 1.0)
    if not _steady_ends(state) or k.min() == 0 or before == after == np.inf:
        return None
    left, right = medium.ends(np.zeros(1))[0, :2]
    made = np.append(0, np.cumsum(medium.source[:, 0])) * medium.cell
    resistance = np.append(0, np.cumsum(medium.cell / k))
    drop = np.append(0, np.cumsum((made[1:] + made[:-1]) / 2 * medium.cell / k))
    if np.isinf(before):
        return right + made[-1] * after + drop[-1] - drop
    inflow = (
        -made[-1]
        if np.isinf(after)
        else (left - right - drop[-1] - made[-1] * after) / (before + resistance[-1] + after)
    )
    return left - inflow * (before + resistance) - drop
