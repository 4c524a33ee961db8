"""A table's heading and its rows of data, whichever kind of file they came in."""

import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from jostle.core import pool
from jostle.core.errors import AmbiguousError, InputError, warn
from jostle.core.simulation import AnySimulation, Columns
from jostle.core.validation import Integers
from jostle.files.tables import cells, headings, units
from jostle.files.tables.layouts import Layout, layouts
from jostle.files.tables.texts import Texts

Row = tuple[int, list[str]]  # one that holds anything, as a spreadsheet numbers it
Cells = tuple[list[Texts], Integers]  # columns, and the number of each of their rows
MOST_TITLE_ROWS = 1000
_DIMENSIONS = {
    "length": "{length}",
    "speed": "{length}/{time}",
    "mass": "{mass}",
    "charge": "{charge}",
}
_LAST_ROWS = 5  # among which a total may be
_USUAL_ORDERS = {
    2: ["x y", "x temperature"],
    3: ["x y z", "x y mass"],
    4: ["x y vx vy", "x y z mass", "mass x y z"],
    5: ["mass x y vx vy", "x y vx vy mass"],
    6: ["x y z vx vy vz", "- mass x y vx vy"],
    7: ["mass x y z vx vy vz", "x y z vx vy vz mass"],
    8: ["- mass x y z vx vy vz", "- x y z vx vy vz mass"],
}


@dataclass(frozen=True)
class Heading:
    layout: Layout
    number: int  # of the last row before the data
    names: list[str]
    found: list[headings.Found]
    spaced: bool = False  # Then no cell can be empty, so a short row has its cells out of place.

    @classmethod
    def of(cls, layout: Layout, number: int, names: list[str], marked: list[str]) -> "Heading":
        """`marked` are the `names` with any units from a row of their own."""
        return cls(layout, number, names, layout.spellings.identify(layout.respelt(marked)))

    def build(
        self, parts: list[Cells], delimiter: str, parameters: Mapping[str, Any]
    ) -> AnySimulation:
        table, numbers = _data(self, parts)
        columns = [cells.RawColumn(one, table[one.place], numbers) for one in self.found]
        values = cells.convert(columns, delimiter)
        _refuse_a_bare_total(columns, values)
        sim = self.layout.build(values, self.found, numbers, parameters)
        if not len(numbers):
            warn("The table has a heading but no rows.")
        return sim


def _is_comment(row: list[str]) -> bool:
    return row[0].lstrip()[:2] in ("#", "# ") and (len(row) == 1 or bool(row[0].strip("# ")))


def count_of_numbers(row: list[str]) -> int:
    return 0 if row[0].strip() == "#" or _is_comment(row) else sum(map(cells.is_number, row))


def _best(row: list[str]) -> Layout | None:
    # x, y and temperature may be a plate's or some stars'; the other columns tell.
    *placed, exoplanets, elements = layouts()
    best = max(placed, key=lambda layout: layout.fit(row))
    return next((layout for layout in (exoplanets, best, elements) if layout.fit(row)), None)


def _with_units(layout: Layout, names: list[str], below: list[str]) -> list[str] | None:
    """The names with their units, if the row `below` is one of units."""
    below = [re.sub(r"^[\s#%(\[]*(?:-+$|units?:?$)?|[\s)\]]+$", "", cell) for cell in below]
    known = layout.spellings.names(layout.respelt(names))
    kinds = [layout.spellings.columns[name].kind if name else "" for name in known]
    measured = [k for k, kind in enumerate(kinds) if kind in units.SIZES]
    if len(given := [*filter(None, below)]) == len(measured) and len(below) != len(names):
        below = [given[measured.index(k)] if k in measured else "" for k in range(len(names))]
    below = below + [""] * len(names)
    if any(cells.is_number(below[k]) for k in measured):
        return None
    if not any(units.is_unit(below[k], kinds[k]) for k in measured):
        return None
    return [
        f"{name} ({below[k]})"
        if k in measured and below[k] and not headings.parted(name)[1]
        else name
        for k, name in enumerate(names)
    ]


def find_heading(
    head: list[Row], plausible: Callable[[list[str], list[Row]], bool] = lambda row, rest: True
) -> Heading | None:
    for k, (number, row) in enumerate(head):
        if sum(bool(re.match(r"\W*[^\W\d]", cell)) for cell in row) < 2:
            continue
        if (layout := _best(row)) and plausible(row, head[k + 1 :]):
            marked = row
            for below_number, below in head[k + 1 : k + 3]:
                ruled = re.fullmatch(r"[\s:+|]*[-=]{3}[-=\s:+|]*", "".join(below))
                with_units = None if marked is not row else _with_units(layout, row, below)
                if not (ruled or with_units):
                    break
                number, marked = below_number, with_units or marked
            return Heading.of(layout, number, row, marked)
    return None


def joined_words(words: list[str]) -> list[str]:
    """The names in a heading that spaces part, each with the unit in brackets that follows it."""
    line = re.sub(
        r"^[#%!]*\s*(?:columns:\s*)?",
        "",
        " ".join(w.rstrip(",;") for w in words),
        flags=re.IGNORECASE,
    )
    return re.findall(r"(?:[^\s(\[]+|[(\[][^)\]]*[)\]]?)+(?:\s[(\[][^)\]]*[)\]])?", line)


def listed(columns: Any) -> list[str]:
    """The names that a caller gave."""
    if isinstance(columns, str):
        return joined_words(re.sub("[,;]", " ", columns[:10_000]).split())
    if isinstance(columns, list | tuple) and all(isinstance(name, str) for name in columns):
        return list(columns)
    raise InputError('columns must be the names of the columns, such as "mass x y vx vy".')


def _without_end(row: list[str]) -> list[str]:
    return row[: max((k + 1 for k, cell in enumerate(row) if cell.strip()), default=0)]


def first_data(head: list[Row]) -> Row | None:
    """A count or a time may stand above the rows, and has far fewer numbers than they do."""
    counts = [count_of_numbers(row) for _, row in head[:300]]
    usual = np.median([count for count in counts if count][-50:] or [0])
    return next(
        (
            (number, _without_end(row))
            for (number, row), count in zip(head, counts, strict=False)
            if count >= 2 and 2 * count > usual
        ),
        None,
    )


def given_heading(head: list[Row], columns: Any) -> Heading:
    """It takes the place of any that the table has."""
    names, first = listed(columns), first_data(head)
    if not (layout := _best(names)):
        raise InputError(f"columns must include {_wanted()}; got {' '.join(names)[:100]!r}.")
    if first is None:
        raise InputError("It has no row of numbers.")
    if len(first[1]) != len(names):
        raise InputError(
            f"Row {first[0]} has {len(first[1])} cells, but columns names {len(names)}. "
            'Name each one, with "-" for any to skip.'
        )
    for name, known in zip(names, layout.spellings.names(layout.respelt(names)), strict=True):
        if not known and name.strip() not in ("-", "_", "id"):
            raise InputError(
                f"columns has the unknown name {name!r}. Known: "
                f'{", ".join(layout.spellings.columns)}, and "-" to skip one.'
            )
    return replace(Heading.of(layout, first[0] - 1, names, names), names=[""] * len(names))


def _wanted() -> str:
    return ", or ".join(
        " and ".join(name for name, column in layout.spellings.columns.items() if column.required)
        for layout in layouts()
        if any(column.required for column in layout.spellings.columns.values())
    ).replace("eccentricity", "orbital elements")


def _guesses(row: list[str], rest: list[list[str]]) -> list[str]:
    texts = [k for k, cell in enumerate(row) if not cells.is_number(cell)]
    guesses = []
    for order in _USUAL_ORDERS.get(len(row) - len(texts), ["x y" + " -" * (len(row) - 2)]):
        names = order.split()
        for k in texts:
            names.insert(k, "name" if k == texts[0] else "-")
        guesses.append(names[: len(row)])

    def signed_mass(names: list[str]) -> bool:
        masses = [other[names.index("mass")] for other in rest] if "mass" in names else []
        return any(re.match(r"\s*(-|[0.,]+$)", mass) for mass in masses)

    return [" ".join(names) for names in sorted(guesses, key=signed_mass)]


def _briefly(cell: str) -> str:
    with suppress(ValueError):
        return f"{float(cell):.3g}"
    return cell.strip() if len(cell.strip()) <= 12 else cell.strip()[:11] + "…"


def no_heading(head: list[Row]) -> InputError:
    cause = f"No row names the columns {_wanted()}."
    if (first := first_data(head)) is None or 2 * count_of_numbers(first[1]) < len(first[1]):
        return InputError(f"{cause} Start with such a row.")
    number, row = first
    data = [other for k, other in head if k >= number and len(other) >= len(row)]
    guesses = _guesses(row, data)
    shown = [other for k, other in head if k < number][-1:] + data[:4]
    lines = [[_briefly(cell) for cell in each[:20]] for each in shown]
    widths = [max(len(line[k]) for line in lines if k < len(line)) for k in range(len(row[:20]))]
    return AmbiguousError(
        f"{cause} Its rows have {len(row)} cells, which could be in any order.",
        f'Add a heading, or name them, as in columns="{guesses[0]}" (--columns). "-" skips one.',
        "columns",
        {guess: guess for guess in guesses},
        "\n".join("  ".join(map(str.rjust, line, widths)) for line in lines),
    )


def padded(heading: Heading, rows: Iterable[Row]) -> Cells:
    """Rows of any length, brought to the heading's."""
    numbers, kept, width = [], [], len(heading.names)
    for number, row in rows:
        if number <= heading.number or _is_comment(row) or (heading.spaced and row[0][:1] == "#"):
            continue
        if "".join(row[width:]).strip() or (heading.spaced and len(row) < width):
            advice = "If commas mark the decimals, put semicolons between the cells."
            if heading.spaced:
                advice = "Fill every cell, and put quotes around a name that has a space in it."
            raise InputError(
                f"Row {number} has {len(row)} cells, but the heading has {width}. {advice}"
            )
        numbers.append(number)
        kept.append(row + [""] * (width - len(row)))
    columns = [cells.text_type().of(row[k] for row in kept) for k in range(width)]
    return columns, np.array(numbers, dtype=np.int64)


def _taken(table: list[Texts], numbers: Integers, places: Integers) -> Cells:
    return [column.take(places) for column in table], numbers[places]


def _data_rows(heading: Heading, table: list[Texts], numbers: Integers) -> Cells:
    """Without titles, blank rows, comments, and the heading wherever it is repeated."""
    first, keep = table[0].trimmed(end=False), numbers > heading.number
    odd = [first.equal(""), *map(first.start_with, ("#", heading.names[0].strip() or "#"))]
    if not len(suspects := np.flatnonzero(np.any(odd, axis=0))) and keep.all():
        return table, numbers
    mark, *rest = (column.take(suspects).trimmed() for column in table)
    # A colour, or a spreadsheet's #DIV/0!, starts with the same mark as a comment.
    alone = np.all([column.equal("") for column in rest], axis=0)
    idle = alone & mark.match("^(#|$)") | first.take(suspects).start_with("# ")
    if heading.spaced:
        idle |= mark.equal("#")
    same = [c.equal(name.strip()) for c, name in zip([mark, *rest], heading.names, strict=True)]
    keep[suspects[idle | np.all(same, axis=0)]] = False
    return _taken(table, numbers, np.flatnonzero(keep))


def _refuse_totals(table: list[Texts], numbers: Integers) -> None:
    """A spreadsheet's sums may be labelled in any column."""
    for index, column in product(range(len(numbers))[-_LAST_ROWS:], table):
        word = (cell := column[index]).casefold()
        # A word that fills a column is a value, such as "mean" for a kind of radius.
        if re.fullmatch(cells.TOTAL, word.strip(" :=*")) and (
            "total" in word or column.equal(cell).sum() == 1
        ):
            raise InputError(
                f"{cell.strip()!r} in row {numbers[index]} looks like a row of totals. "
                "Delete or rename it."
            )


def _refuse_a_bare_total(columns: list[cells.RawColumn], values: Columns) -> None:
    for names in (each for each in columns if each.found.name == "name" and len(each.rows) > 2):
        bare = not names.cells[-1].strip() and values["name"][:-1].astype(object).all()
        mass = values.get("mass", np.zeros(1))
        if bare and mass[-1] and np.isclose(mass[-1], mass[:-1].sum(), 1e-3, 0):
            raise InputError(
                f"Row {names.rows[-1]} has no name, and the sum of the masses, like a row of "
                "totals. Delete or name it."
            )


def _refuse_a_trajectory(heading: Heading, table: list[Texts]) -> None:
    used = {one.place for one in heading.found}
    for k, name in enumerate(heading.names):
        if k not in used and headings.is_clock(name) and not table[k].equal(table[k][0]).all():
            raise InputError(
                f"Column {name.strip()!r} has several times, and a start is one moment. Keep the "
                "rows of one time, or rename the column to have it left out."
            )


def _data(heading: Heading, parts: list[Cells]) -> Cells:
    parts = pool.each(lambda part: _data_rows(heading, *part), [p for p in parts if len(p[1])])
    if not any(len(numbers) for _, numbers in parts):
        return padded(heading, [])
    tables, rows = zip(*parts, strict=True)
    table, numbers = [*map(cells.text_type().joined, zip(*tables, strict=True))], np.hstack(rows)
    if (np.diff(numbers) < 0).any():
        table, numbers = _taken(table, numbers, np.argsort(numbers))
    _refuse_totals(table, numbers)
    _refuse_a_trajectory(heading, table)
    return table, numbers


def titled(columns: Columns, units: Mapping[str, str]) -> Columns:
    return {f"{k} ({units[k]})" if units.get(k) else k: values for k, values in columns.items()}


def table_of(sim: AnySimulation) -> Columns:
    """Its table, with any units in the headings."""
    dimensions = {name: _DIMENSIONS.get(column.kind, "") for name, column in sim.columns.items()}
    return titled(sim.table(), sim.units.declared(dimensions))
