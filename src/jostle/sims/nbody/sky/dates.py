"""Dates as people and catalogues write them, and as Julian dates in TDB."""

import re
from datetime import date, datetime, timedelta

import numpy as np

from jostle.core.units import DAY

J2000, MJD = 2_451_545.0, 2_400_000.5
_NOON = datetime(2000, 1, 1, 12)
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()
# The half years that began after a leap second, and TDB − UT in seconds before there were any.
_LEAPS = """1972.5 1973 1974 1975 1976 1977 1978 1979 1980 1981.5 1982.5 1983.5 1985.5 1988 1990
    1991 1992.5 1993.5 1994.5 1996 1997.5 1999 2006 2009 2012.5 2015.5 2017""".split()
_BEFORE = {1900: -2.7, 1910: 10.4, 1920: 21.2, 1930: 24, 1940: 24.3, 1950: 29.1, 1960: 33.2}
_CALENDAR = re.compile(
    r"""(?P<year>[-+]\d{1,4}|\d{3,4})[-/ ](?P<month>\d\d?|[a-z]{3})[-/ ]+(?P<day>\d\d?(?:\.\d*)?)
    (?:[t ]\s*(?P<hour>\d\d?)(?::?(?P<minute>\d\d)(?::?(?P<second>\d\d(?:\.\d*)?))?)?)?
    \s*(?:tdb|tt|(?P<ut>z|utc?|gmt)?(?:(?P<ahead>[-+][01]\d)(?::?(?P<minutes>[0-5]\d))?)?)""",
    re.VERBOSE | re.ASCII,
)


def from_calendar(year: int, month: int, day: float) -> float:
    """As astronomers count: with a year 0, and by the Julian calendar until October 1582."""
    gregorian = (year, month, day) >= (1582, 10, 15)
    date(2000 + year % (400 if gregorian else 4), month, max(int(day), 1))  # Is there such a day?
    y, m = year + 4800 - (month < 3), (month - 3) % 12
    skipped = y // 100 - y // 400 - 38 if gregorian else 0
    return day + (153 * m + 2) // 5 + 365 * y + y // 4 - skipped - 32_083.5


def from_digits(number: float) -> float:
    """From YYYYMMDD.ddd."""
    year, rest = divmod(abs(number), 10_000)
    return from_calendar(int(np.copysign(year, number)), int(rest // 100), rest % 100)


def from_utc(julian: float) -> float:
    leaps = [from_calendar(int(each[:4]), 7 if each[4:] else 1, 1) for each in _LEAPS]
    year = 2000 + (julian - J2000) / 365.25
    behind = float(np.interp(year, [*_BEFORE, 1972], [*_BEFORE.values(), 42.184]))
    return julian + (behind + sum(julian > leap - 1e-9 for leap in leaps)) / DAY


def julian(text: str) -> float:
    """From a Julian date, a modified one, or a calendar's, in TDB unless it has a time zone.

    Raises `ValueError`.
    """
    text = re.sub(r"^j2000(\.0)?$", str(J2000), text.strip().lower().replace(",", "."))
    if number := re.fullmatch(r"(m?jd)?\s*([-+]?\d+(?:\.\d*)?(?:e\+?\d+)?)\s*(?:tdb)?", text):
        kind, value = number[1], float(number[2])
        if kind == "mjd" or (not kind and 15_000 <= value < 1e5):
            return value + MJD
        if not ((15_000 if kind else 1e6) <= value < 1e8):  # It may be a year, or a month.
            raise ValueError
        return value if kind or value < 5e6 else from_digits(value)
    if not (found := _CALENDAR.fullmatch(re.sub(r"^(\d{4})(\d\d)(\d\dt)", r"\1-\2-\3", text))):
        raise ValueError
    month = int(found["month"]) if found["month"].isdigit() else _MONTHS.index(found["month"]) + 1
    hour, minute, second = (float(found[part] or 0) for part in ("hour", "minute", "second"))
    day = float(found["day"])
    if hour > 24 or minute >= 60 or second >= 61 or day < 1 or (day % 1 and found["hour"]):
        raise ValueError
    ahead = found["ahead"] or "+0"
    minute -= 60 * int(ahead) + int(ahead[0] + (found["minutes"] or "0"))
    moment = from_calendar(int(found["year"]), month, day)
    moment += (3600 * hour + 60 * minute + second) / DAY
    return from_utc(moment) if found["ut"] or found["ahead"] else moment


def as_datetime(julian: float) -> datetime:
    """To the millisecond."""
    return _NOON + timedelta(milliseconds=round(1000 * DAY * (julian - J2000)))


def in_words(julian: float, always_the_time: bool = False) -> str:
    if not 0 < julian < 5_373_484:
        return f"JD {julian:.1f}"
    whole, minute = divmod(round(1440 * (julian + 0.5)), 1440)
    centuries = (4 * (whole + 32_044) + 3) // 146_097  # as `from_calendar` counts them
    days = whole + 32_082 + (centuries - centuries // 4 - 38) * (whole > 2_299_160)
    y, rest = divmod(4 * days + 3, 1461)
    m, rest = divmod(5 * (rest // 4) + 2, 153)
    text = f"{y - 4800 + m // 10:04}-{(m + 2) % 12 + 1:02}-{rest // 5 + 1:02}"
    text += f" {minute // 60:02}:{minute % 60:02}"
    return text.removesuffix("" if always_the_time else " 00:00")
