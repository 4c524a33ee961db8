"""Reads signatures.txt, which lists each way in which Python calls a kernel."""

import re
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

import numba
import numpy as np

from jostle.publish.browser import kinds
from jostle.publish.browser.kinds import Kind

LIST = Path(__file__).with_suffix(".txt")
_types: Any = numba.types


def _expanded(text: str, names: dict[str, list[str]]) -> Iterator[str]:
    if found := re.search(r"([^\s(]+)\?", text):
        for choice in (found[1], "none"):
            yield from _expanded(text[: found.start()] + choice + text[found.end() :], names)
    elif found := re.search(r"\$(\w+)", text):
        for choice in names[found[1]]:
            parts = re.split(rf"\${found[1]}\b", text)
            yield from _expanded(choice.join(parts), names | {found[1]: [choice]})
    else:
        yield text


def _parsed(text: str) -> Kind:
    nested: list[list[Kind]] = [[]]
    for word in re.findall(r"[\w.]*\(|\)|[^\s()]+", text):
        if word.endswith("("):
            nested.append([f"jostle.{word}"] if word != "(" else [])
        else:
            done = nested.pop() if word == ")" else word
            nested[-1].append(done)
    return nested[0]


def spelt(kind: Kind) -> str:
    """As the list would have it."""
    if isinstance(kind, str):
        return kind
    members = kinds.members(kind)
    record = "(" if members is kind else kind[0].removeprefix("jostle.")
    return f"{record}{' '.join(map(spelt, members))})"


def listed() -> dict[str, list[Kind]]:
    """By each kernel's full name."""
    names: dict[str, list[str]] = {}
    found: dict[str, list[Kind]] = {}
    module, text = "", re.sub(r"#.*|\n +", " ", LIST.read_text("utf-8"))
    for first, _, rest in (line.strip().partition(" ") for line in text.splitlines()):
        if first.startswith("["):
            module = f"jostle.{first.strip('[]')}"
        elif first.startswith("$"):
            names[first[1:]] = [choice.strip() for choice in rest.strip(" =").split("|")]
        elif first:
            found.setdefault(f"{module}.{first}", []).extend(map(_parsed, _expanded(rest, names)))
    return found


def named(name: str) -> Any:
    module, _, last = name.rpartition(".")
    return getattr(import_module(module), last)


def numba_type(kind: Kind) -> Any:
    if isinstance(kind, list):
        members = kinds.members(kind)
        record = None if members is kind else named(kind[0][:-1])
        return _types.BaseTuple.from_types([*map(numba_type, members)], record)
    number, dimensions, layout = kinds.parts(kind)
    if number == "none":
        return _types.none
    dtype = named(f"jostle.{number}") if "." in number else np.dtype(number)
    scalar = numba.from_dtype(dtype)
    return _types.Array(scalar, int(dimensions), layout) if dimensions else scalar


def kind_of(given: Any) -> Kind:
    """The reverse of `numba_type`."""
    given = _types.unliteral(given)
    if isinstance(given, _types.BaseTuple):
        record = getattr(given, "instance_class", None)
        start = [f"{record.__module__}.{record.__name__}("] if record else []
        return [*start, *map(kind_of, given)]
    if isinstance(given, _types.Array):
        return f"{kind_of(given.dtype)}[{given.ndim}]{given.layout.strip('C')}"
    if isinstance(given, _types.Record):
        return "V"
    if isinstance(given, _types.Optional):
        return kind_of(given.type)
    return "none" if given == _types.none else np.dtype(str(given)).str[1:]
