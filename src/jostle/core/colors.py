"""Colours, as red, green and blue from 0 to 1."""

import re
from functools import lru_cache
from typing import Any

import numpy as np

from jostle.core import host
from jostle.core.errors import InputError
from jostle.core.validation import Floats, per_particle

UNSET = -1.0  # in place of each component, where the view chooses the colour


def from_hex(*codes: str) -> Floats:
    """One row for each ``#rrggbb``."""
    return np.array([[part / 255 for part in bytes.fromhex(code.lstrip("#"))] for code in codes])


@lru_cache(maxsize=1024)
def named(text: str) -> Floats:
    """A colour as CSS writes it, or six hex digits. Raises `ValueError` for anything else."""
    code = text.lower().replace(" ", "")
    if digits := re.fullmatch("(?:#|0x)?([0-9a-f]{6})", code):
        return from_hex(digits[1])[0]
    return np.clip(host.css_color(code), 0, 255) / 255


def checked(value: Any, count: int, *, unset: bool = False) -> Floats:
    """A caller's colours: text or rows, one for all or one each. `unset` allows None and UNSET."""
    if unset and value is None:
        return np.full((count, 3), UNSET)
    codes = [value] if isinstance(value, str) else value
    if isinstance(codes, list | tuple) and codes and isinstance(codes[0], str):
        try:
            value = np.array([named(code) for code in codes]).squeeze()
        except (ValueError, AttributeError, TypeError):
            raise InputError(
                "color must be a name such as 'red', a code such as '#56b4e9', or r, g, b."
            ) from None
    color = per_particle(value, "color", (count, 3))
    inside = (color >= 0) & (color <= 1)
    if not inside.all() and not (inside.all(axis=1) | (color == UNSET).all(axis=1) & unset).all():
        raise InputError("color must be red, green and blue, each from 0 to 1.")
    return color


def to_hex(color: Floats) -> str:
    return "#" + np.rint(color * 255).astype(np.uint8).tobytes().hex()


# After Okabe and Ito's set, which colour-blind readers can tell apart.
PALETTE = from_hex("#56b4e9", "#f0a020", "#2cc194", "#d98ab6", "#e8dc52", "#e8703a", "#6f8df5")
BLUE, ORANGE, GREEN, PINK, YELLOW, RED, INDIGO = PALETTE
GREY = from_hex("#8d97ab")[0]
