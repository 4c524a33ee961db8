"""Keeps a view's formulas on their bodies, which they give by name or by id."""

import re
from collections.abc import Callable, Collection
from contextlib import suppress

import numpy as np

from jostle.core.errors import InputError
from jostle.core.formulas.syntax import parse
from jostle.core.framing import View
from jostle.sims.nbody.bodies import Bodies

Body = str | float | None  # None is the only one that is free
Meaning = Callable[[Body], Body]
_QUOTED = r""""[^"]*"|'[^']*'|[“„][^“”"]*[“”"]|‘[^’]*’"""
_NAME_OR_CALL = re.compile(rf"{_QUOTED}|(?<![\w.])([^\W\d]\w*)(\s*\((?:{_QUOTED}|[^()'\"])*+\))?")


def row_of(bodies: Bodies, body: Body) -> int | None:
    """A number below 0 counts from the end."""
    if body is None:
        return int(free[0]) if len(free := (~bodies.fixed).nonzero()[0]) == 1 else None
    if isinstance(body, str):
        return bodies.row_by_name.get(body)
    row = len(bodies) + body if body < 0 else np.searchsorted(bodies.ids, body)
    found = 0 <= row < len(bodies) and row % 1 == 0 and (body < 0 or bodies.ids[int(row)] == body)
    return int(row) if found else None


def _written(body: Body) -> str:
    return (
        f"{body:.0f}" if not isinstance(body, str) else f"'{body}'" if '"' in body else f'"{body}"'
    )


def rewritten(
    text: str, meaning: Meaning, functions: Collection[str], numbers: Collection[str] = ()
) -> str:
    """Each body that one of the `functions` is given becomes its `meaning`.

    With no brackets, a name that is among the `numbers` is no function.
    """

    def changed(found: re.Match[str]) -> str:
        name, brackets = found[1], found[2]
        if name not in functions or (name in numbers and not brackets):
            return name + _NAME_OR_CALL.sub(changed, brackets) if brackets else found[0]
        old: list[Body] = [b for call in parse(found[0]).calls for b in call.arguments] or [None]
        whole = brackets or not found.string[found.end() :].lstrip().startswith("(")
        if whole and all(b == b for b in old) and (new := [*map(meaning, old)]) != old:
            return f"{name}({', '.join(map(_written, new))})"
        return found[0]

    try:
        parse(text.strip())
    except InputError:  # Whatever runs it will say so.
        return text
    return _NAME_OR_CALL.sub(changed, text)


def id_of_an_index(bodies: Bodies, body: Body) -> Body:
    if not isinstance(body, float):
        return body
    if not (body.is_integer() and -len(bodies) <= body < len(bodies)):
        raise InputError(f"There is no body {body:g}; there are {len(bodies):,}.")
    return float(bodies.ids[int(body)])


def in_a_view(view: View, meaning: Meaning, change: Callable[[str], str]) -> View:
    """Its formulas get that `change`, and the bodies that its lesson sets their `meaning`."""

    def key(name: str) -> str:
        body, dot, part = name.rpartition(".")
        with suppress(LookupError):
            if dot and isinstance(new := meaning(float(body) if body.isdecimal() else body), float):
                return f"{new:.0f}.{part}"
        return name

    if lesson := view.lesson:
        start = {key(name): text for name, text in lesson.start.items()}
        view = view.model_copy(update={"lesson": lesson.model_copy(update={"start": start})})
    return view.rewritten(change)


def after_edit(old: Bodies, new: Bodies, body: Body) -> Body:
    """Its id, if what it was called would no longer find it."""
    if (row := row_of(old, body)) is None:
        return body
    own = float(old.ids[row])
    there = row_of(new, own)
    return body if there is not None and row_of(new, body) == there else own


def in_a_table(bodies: Bodies, body: Body) -> Body:
    """For the same bodies read back from a table, whose ids are their rows."""
    if (row := row_of(bodies, body)) is None:
        raise LookupError
    return float(row) if isinstance(body, float) else body
