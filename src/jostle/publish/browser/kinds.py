"""The types of kernels' arguments, as plain values that need no Numba.

A kind is a name such as ``f8``, ``none`` or ``i8[2]``, or a list of kinds for a tuple. An array
that isn't in C order ends in ``F``, or in ``A`` for any. A named tuple's list begins with its class
and a bracket. A structured type is given as ``V``, and wanted by its full name.
"""

from collections.abc import Iterator
from typing import Any

Kind = str | list[Any]


def members(kind: list[Any]) -> list[Any]:
    return kind[1:] if kind and kind[0][-1:] == "(" else kind


def paired(given: Kind, wanted: Kind) -> Iterator[tuple[str, str]]:
    """Their leaves, side by side. Raises `ValueError` if they are nested differently."""
    if isinstance(given, str) and isinstance(wanted, str):
        yield given, wanted
    elif isinstance(given, str) or isinstance(wanted, str):
        raise ValueError
    else:
        for pair in zip(members(given), members(wanted), strict=True):
            yield from paired(*pair)


def parts(leaf: str) -> tuple[str, str, str]:
    """Its type of number, and for an array its dimensions and layout."""
    number, _, rest = leaf.partition("[")
    dimensions, _, layout = rest.partition("]")
    return number, dimensions, layout or "C"


def cost(given: str, wanted: str) -> float:
    """0 for a match, 1 if a leaf must be converted or copied, and infinite if it can't be."""
    (number, dimensions, layout), (other, needed, order) = parts(given), parts(wanted)
    number = other if number[0] == "V" and "." in other else number
    # NumPy's own integers are 32 bits wide in the browser.
    widened = (number, other) == ("i4", "i8") or (not needed and (number, other) == ("i8", "f8"))
    if dimensions != needed or not (number == other or widened):
        return float("inf")
    return float(widened or (order != "A" and order not in layout))


def best(given: Kind, choices: list[Kind]) -> int | None:
    """The place of the signature that suits these arguments best, if any does."""
    costs = {}
    for place, wanted in enumerate(choices):
        try:
            costs[place] = sum(cost(*pair) for pair in paired(given, wanted))
        except ValueError:
            continue
    return min((k for k in costs if costs[k] < float("inf")), key=costs.__getitem__, default=None)
