"""Finds the number in an answer as a pupil typed it, and holds that against a key."""

import re
import unicodedata
from contextlib import suppress
from typing import NamedTuple

_RAISED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")
_SPELLINGS = {
    r"[−–]|\b(minus|negative) ": "-",
    r"\\times|\\cdot": "×",
    r"\*\*": "^",
    r"⁄": "/",
    r"(?<=\d)·(?!10\^)(?=\d)": ".",
    r"(?<=\d)['’](?=\d{3})": " ",
    r"(^|[=≈:]|\bis)(\s*)- +": r"\1\2-",
    r"([x×*]\s*10)(?=-\d)": r"\1^",
    r"(?<![\w.,×*·])(?<![x×*·] )10(?=\^)": "1×10",
    r"(±|\+/?-)\s*[\d.,]+|\b1\s*/\s*(?=[^\W\d])": "",  # An error, or the 1 of 1/r.
}
_NUMBER = re.compile(
    r"(?:(?P<raised>\^[({]?)|(?<![\w./]))(?P<digits>[-+]?(?:\d+(?:[.,]\d+|\s\d{3}\b)*|[.,]\d+))"
    r"(?:(?:[eE]|\s*[x×*·]\s*10\^[({]?)(?P<power>[-+]?\d{1,3})|/(?P<under>\d+))?"
)
_ARITHMETIC = re.compile(r"√|π|sqrt|(?<![a-z])pi\b|(?<!10)(?<=\d)\^|\d \d+/\d")
_WORDS = "zero one two three four five six seven eight nine ten".split()


class _Number(NamedTuple):
    readings: set[float]  # 7,400 has two
    raised: bool  # It may be a unit's exponent.
    last: bool  # whether it follows every equals sign


def _numbers(text: str) -> tuple[list[_Number], bool]:
    """Also whether its result is still to be worked out, as 2√2 is."""
    text = re.sub("[⁰¹²³⁴⁵⁶⁷⁸⁹⁻]+", lambda raised: "^" + raised[0].translate(_RAISED), text)
    text = unicodedata.normalize("NFKC", text).lower()
    for pattern, plain in _SPELLINGS.items():
        text = re.sub(pattern, plain, text)
    if not re.search(r"\d", text):
        words = [word for word in re.findall(r"\w+", text) if word in _WORDS]
        return [_Number({_WORDS.index(word)}, True, True) for word in words], "-" in text
    found, equals = [], max(text.rfind("="), text.rfind("≈"), 0)
    for match in _NUMBER.finditer(text):
        digits, readings = re.sub(r"\s", "", match["digits"]), set[float]()
        ways = [digits.replace(",", ".")]
        if re.fullmatch(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?", digits):
            ways.append(digits.replace(",", ""))
        if re.fullmatch(r"[-+]?[1-9]\d{0,2}(\.\d{3})+,\d+", digits):
            ways.append(digits.replace(".", "").replace(",", "."))
        for way in ways:
            with suppress(ValueError, ZeroDivisionError):
                readings.add(float(f"{way}e{match['power'] or 0}") / float(match["under"] or 1))
        found.append(_Number(readings, bool(match["raised"]), match.start() >= equals))
    return found, bool(_ARITHMETIC.search(text, equals))


def verdict(answer: str, key: str | float, within: float) -> str:
    """It is "check" where only a person can tell."""
    if not answer.strip():
        return "no answer"
    if isinstance(key, str):
        return "right" if answer == key else "wrong"
    (found, unfinished), slack = _numbers(answer), within * (abs(key) or 1) * (1 + 1e-9)

    def near(number: _Number) -> bool:
        return any(abs(each - key) <= slack for each in number.readings)

    plain = [each for each in found if not each.raised]
    meant = [each for each in plain if each.last] or plain or found
    if meant and not unfinished and all(map(near, meant)):
        return "right"
    return "wrong" if plain and not (unfinished or any(map(near, found))) else "check"
