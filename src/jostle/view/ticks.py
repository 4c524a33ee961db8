"""Round numbers for scales."""

import math

import numpy as np

from jostle.core.validation import Floats

_RAISED = str.maketrans("0123456789-", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻")


def round_step(most: float) -> float:
    """The largest of 1, 2, 5, 10, 20, … that is at most `most`."""
    decade = 10.0 ** math.floor(math.log10(most))
    return decade * next((step for step in (5, 2) if step * decade <= most), 1)


def ticks(low: float, high: float, most: int = 6) -> tuple[Floats, list[str]]:
    """Round values between the two, and their labels."""
    step = round_step(2.4999 * (high - low) / most)
    first, last = math.ceil(low / step - 1e-6), math.floor(high / step + 1e-6)
    values: Floats = step * np.arange(first, last + 1, dtype=np.float64)
    digits = math.ceil(math.log10(max(-low, high) / step)) + 1
    return values, [pretty(value, digits) for value in values.tolist()]


def pretty(value: float, digits: int = 3) -> str:
    """With powers of ten and minus signs as they are printed."""
    mantissa, _, power = f"{value:.{digits}g}".partition("e")
    if power and 0 < int(power) < 6:
        return f"{float(f'{mantissa}e{power}'):.0f}".replace("-", "−")
    return mantissa.replace("-", "−") + (
        f"×10{str(int(power)).translate(_RAISED)}" if power else ""
    )
