"""The spectral solution (Strang 1999): one material with steady, plain ends needs no steps.

A sine or cosine transform makes its cells' equations diagonal, so each wave just fades.
"""

import numpy as np

from jostle.core.validation import Floats
from jostle.sims.heat.state import HISTORY_BINS, Medium, State, rebinned

_ROWS = 100


def applies(medium: Medium) -> bool:
    p = medium.parameters
    plain = all(isinstance(end, float | str) for end in (p.left, p.right))
    changing = p.swing or p.left_transfer or p.right_transfer or medium.plate or medium.source.any()
    uniform = not (np.ptp(medium.conductivity) or np.ptp(medium.capacity))
    return p.method == "auto" and plain and uniform and not changing


def _decayed(medium: Medium, start: Floats, elapsed: Floats) -> Floats:
    """A row for each of the `elapsed` times."""
    from scipy import fft

    p, count = medium.parameters, len(start)
    held = [end for end in (p.left, p.right) if isinstance(end, float)]
    steady = np.full(count, held[0] if held else 0.0)
    if len(held) == 2:
        steady += (held[1] - held[0]) * (np.arange(count) + 0.5) / count
    there, back = (fft.dct, fft.idct) if p.left == "insulated" else (fft.dst, fft.idst)
    waves = there(start - steady, 4 if len(held) == 1 else 2)
    spread = (
        p.diffusivity * medium.conductivity[0, 0] / medium.capacity[0, 0] * (count / p.length) ** 2
    )
    rates = 4 * spread * np.sin((np.arange(count) + len(held) / 2) * (np.pi / (2 * count))) ** 2
    fading = np.exp(-np.minimum(np.outer(elapsed, rates), 700))
    return steady + back(waves * fading, 4 if len(held) == 1 else 2)


def at(state: State, time: float) -> tuple[Floats, float]:
    """The temperatures at `time`, and what has entered by the ends, as `State` counts it."""
    medium, p = state.medium, state.medium.parameters
    u = _decayed(medium, state.first[:, 0], np.array([time - state.began])).T
    sealed = p.left == p.right == "insulated"
    return u, 0.0 if sealed else float((medium.capacity * (u - state.first)).sum())


def past(state: State) -> Floats:
    """`State.history` up to now, with the rows that it passes over."""
    rows = [state.history, state.snapshot()[None]]
    if applies(state.medium) and state.time > state.began:
        share = (state.time - state.began) / state.time
        times = np.linspace(state.began, state.time, int(_ROWS * share) + 2)[1:-1]
        start = rebinned(state.first[:, 0], min(len(state.first), HISTORY_BINS))
        if len(times):
            profiles = rebinned(_decayed(state.medium, start, times - state.began), HISTORY_BINS, 1)
            rows.insert(1, np.column_stack([times, profiles]))
    return np.vstack(rows)
