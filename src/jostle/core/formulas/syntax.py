"""Reads a formula. Python parses the text, and nothing but the list here is taken from its tree."""

from __future__ import annotations

import ast
import keyword
import math
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import lru_cache, reduce
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from jostle.core.errors import InputError, unknown
from jostle.core.formulas.functions import FUNCTIONS, NUMBERS, floor_divide, plain, remainder
from jostle.core.formulas.graph import Graph, Node, Operand, rebuilt
from jostle.core.formulas.singularities import without_removable_singularities

LONGEST, DEEPEST = 1000, 100  # characters, and operations within each other
_TYPESET = {"^": "**", "−": "-", "–": "-", "×": "*", "·": "*", "÷": "/", "π": " pi "}
_TYPESET |= {"²": "**2 ", "³": "**3 ", "≤": "<=", "≥": ">=", "≠": "!="}
_QUOTES = str.maketrans("“”„‘’", '"""\'\'')
_equal, _at_most = plain("equal"), plain("less_equal")
_OPERATORS: dict[type[ast.AST], Callable[..., Node]] = {
    ast.Add: Node.__add__,
    ast.Sub: Node.__sub__,
    ast.Mult: Node.__mul__,
    ast.Div: Node.__truediv__,
    ast.Pow: Node.__pow__,
    ast.Mod: remainder,
    ast.FloorDiv: floor_divide,
    ast.USub: Node.__neg__,
    ast.UAdd: lambda a: a,
    ast.Not: lambda a: a.where(0, 1),
    ast.Lt: Node.__lt__,
    ast.Gt: Node.__gt__,
    ast.LtE: _at_most,
    ast.GtE: lambda a, b: _at_most(b, a),
    ast.Eq: _equal,
    ast.NotEq: lambda a, b: _equal(a, b).where(0, 1),
    **dict.fromkeys((ast.And, ast.BitAnd), lambda a, b: a.where(b.where(1, 0), 0)),
    **dict.fromkeys((ast.Or, ast.BitOr), lambda a, b: a.where(1, b.where(1, 0))),
}


class Call(NamedTuple):
    """Of one of a simulation's own functions, such as ``distance("ship", "Mars")``."""

    function: str
    arguments: tuple[str | float, ...]


Builder = Callable[[Graph, Mapping[Any, Operand]], Node]


@dataclass
class Formula:
    text: str
    names: dict[str, int] = field(default_factory=dict)  # each with its first place in the text
    calls: dict[Call, int] = field(default_factory=dict)
    is_condition: bool = False
    as_written: Builder = field(init=False)

    def build(self, graph: Graph, values: Mapping[Any, Operand]) -> Node:
        """With a value for each of the `names` and `calls`."""
        given = {key: graph.of(values[key]) for key in (*self.names, *self.calls) if key in values}
        numbers = tuple((key, node.value) for key, node in given.items())
        if (mended := _mended(self.text, numbers)) is None:
            return self.as_written(graph, values)
        inputs = {mended.graph.input(repr(key)): node for key, node in given.items()}
        return rebuilt([mended], inputs, graph)[0]

    def error(self, place: int, cause: object) -> InputError:
        low, high = max(place - 30, 0), place + 30
        shown = "…" * (low > 0) + self.text[low:high] + "…" * (high < len(self.text))
        return InputError(f"At character {place + 1} of {shown!r}: {cause}")

    def require(self, names: Collection[str], functions: Collection[str] = ()) -> None:
        """Refuses it if it uses any others."""
        for call, place in self.calls.items():
            if call.function in names and call.function not in functions:
                raise self.error(place, f"{call.function} is a number. To multiply, write *.")
            if call.function not in functions:
                raise self.error(
                    place, unknown("function", call.function, [*functions, *FUNCTIONS])
                )
        for name, place in self.names.items():
            if name not in names and name not in NUMBERS:
                if name in FUNCTIONS or name in functions:
                    raise self.error(place, f"{name} is a function, and needs brackets: {name}(…).")
                error = self.error(place, unknown("name", name, [*names, *NUMBERS]))
                slip = len(name) > 2 and get_close_matches(name, [*names, *FUNCTIONS], 1, 0.75)
                error.lacking_name = None if slip else name
                raise error


class _Reader:
    def __init__(self, text: str) -> None:
        self.formula = Formula(text)
        quoted = {
            k for found in re.finditer(r"\"[^\"]*\"|'[^']*'", text) for k in range(*found.span())
        }
        pieces = [
            letter if k in quoted else " " if letter.isspace() else _TYPESET.get(letter, letter)
            for k, letter in enumerate(text)
        ]
        for k, letter in enumerate(text):
            if letter in "\\\0" or (
                k not in quoted and letter in "#$?!;`" and text[k : k + 2] != "!="
            ):
                raise self.formula.error(k, f"{letter!r} has no place in a formula.")
        self.source = "".join(pieces)
        self._indent = len(self.source) - len(self.source.lstrip())
        self._origins = [k for k, piece in enumerate(pieces) for _ in piece] + [len(text) - 1]

    def _origin(self, offset: int) -> int:
        return self._origins[min(max(offset, 0) + self._indent, len(self._origins) - 1)]

    def _place(self, node: ast.expr) -> int:
        return self._origin(len(self.source.lstrip().encode()[: node.col_offset].decode()))

    def tree(self) -> ast.expr:
        source = self.source.lstrip()
        bare = re.sub(r"\"[^\"]*\"|'[^']*'", lambda found: "'" * len(found[0]), source)
        for word in re.finditer(r"[^\W\d]\w*", bare):
            if (
                keyword.iskeyword(word[0])
                and word[0] not in "and or not if else True False".split()
            ):
                cause = f"{word[0]!r} is a word of Python's, so it can't be a name."
                raise self.formula.error(self._origin(word.start()), cause)
        if joined := re.search(
            r"(?<![\w.])(?>\d+\.?\d*|\.\d+)(?>[eE][-+]?\d+)?+(?=[^\W\d_])", bare
        ):
            raise self.formula.error(self._origin(joined.end()), "To multiply, write *.")
        try:
            return ast.parse(source, mode="eval").body
        except SyntaxError as error:
            place, cause = (error.offset or len(source) + 1) - 1, "It can't be read from here on."
            if "never closed" in error.msg or "match" in error.msg:
                cause = "This bracket or quote has no partner."
            elif "too many nested" in error.msg:
                cause = f"It is more than {DEEPEST} levels deep."
            elif source[place : place + 1] == "=":
                cause = "Write only the right side of an equation. To compare, write ==."
            elif place >= len(source.rstrip()):
                cause = "It ends too soon."
            elif re.search(r"[\w)]\s+\w|\)\w", bare):
                cause += " To multiply, write *."
            raise self.formula.error(self._origin(place), cause) from None
        except (RecursionError, MemoryError, ValueError):
            raise self.formula.error(0, "It is too deep, or isn't plain text.") from None

    def read(self, node: ast.expr, depth: int = 0) -> Builder:
        def of(build: Callable[..., Node], *parts: ast.expr) -> Builder:
            builders = [self.read(part, depth + 1) for part in parts]
            return lambda graph, values: build(*[each(graph, values) for each in builders])

        if depth > DEEPEST:
            raise self.formula.error(self._place(node), f"It is more than {DEEPEST} levels deep.")
        match node:
            case ast.Constant(value=int() | float() as value):
                if not value < 1e308:
                    raise self.formula.error(self._place(node), "That number is too large.")
                return lambda graph, _: graph.of(value)
            case ast.Name(id=name):
                self.formula.names.setdefault(name, self._place(node))
                return lambda graph, values: graph.of(values.get(name, NUMBERS.get(name, math.nan)))
            case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
                return of(_OPERATORS[type(op)], left, right)
            case ast.UnaryOp(op=sign, operand=operand) if type(sign) in _OPERATORS:
                return of(_OPERATORS[type(sign)], operand)
            case ast.BoolOp(op=joint, values=parts):
                return of(lambda *each: reduce(_OPERATORS[type(joint)], each), *parts)
            case ast.Compare(left=left, ops=tests, comparators=rest) if _OPERATORS.keys() >= {
                *map(type, tests)
            }:
                return of(lambda *sides: _chain(tests, sides), left, *rest)
            case ast.IfExp(test=test, body=body, orelse=other):
                return of(Node.where, test, body, other)
            case ast.Call(func=ast.Name(id=name), args=given, keywords=[]) if name in FUNCTIONS:
                build, least, most = FUNCTIONS[name]
                if not least <= len(given) <= most:
                    count = (
                        f"{least} or more"
                        if most > least + 1
                        else " or ".join(map(str, {least, most}))
                    )
                    cause = f"{name} takes {count} in its brackets, not {len(given)}."
                    raise self.formula.error(self._place(node), cause)
                return of(build, *given)
            case ast.Call(func=ast.Name(id=name), args=given, keywords=[]):
                call = Call(name, tuple(self._literal(each, depth + 1) for each in given))
                self.formula.calls.setdefault(call, self._place(node))
                return lambda graph, values: graph.of(values[call])
        raise self.formula.error(self._place(node), _why_not(node))

    def _literal(self, node: ast.expr, depth: int) -> str | float:
        """NaN unless it is a name in quotes or a plain number."""
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            return node.value
        outer, self.formula = self.formula, Formula(self.formula.text)
        build, inner, self.formula = self.read(node, depth), self.formula, outer
        value = None if inner.calls else build(Graph(), {}).value
        return math.nan if value is None else value


def _chain(tests: list[ast.cmpop], sides: tuple[Node, ...]) -> Node:
    each = (
        _OPERATORS[type(test)](*pair) for test, pair in zip(tests, pairwise(sides), strict=True)
    )
    return reduce(_OPERATORS[ast.And], each)


def _why_not(node: ast.expr) -> str:
    match node:
        case ast.Call(func=ast.Attribute(attr=name)) | ast.Attribute(attr=name):
            return (
                f"A name has no dot. Write plain {name}."
                if name in (*FUNCTIONS, *NUMBERS)
                else "A name has no dot."
            )
        case ast.Call(keywords=[]):
            return "To multiply, write *."
        case ast.Tuple():
            return "This takes one formula, and no comma. A decimal has a point, as in 0.5."
    return "A formula has only numbers, names, arithmetic, comparisons and functions."


def _is_condition(node: ast.expr) -> bool:
    logic = ast.And | ast.Or | ast.Not | ast.BitAnd | ast.BitOr
    return isinstance(node, ast.Compare) or isinstance(getattr(node, "op", None), logic)


@lru_cache(512)
def parse(text: str) -> Formula:
    if len(text) > LONGEST:
        raise InputError(f"A formula may have at most {LONGEST:,} characters; got {len(text):,}.")
    if not text.strip():
        raise InputError("The formula is empty.")
    reader = _Reader(text.translate(_QUOTES))
    tree = reader.tree()
    build = reader.read(tree)
    reader.formula.as_written, reader.formula.is_condition = build, _is_condition(tree)
    return reader.formula


@lru_cache(512)
def _mended(text: str, numbers: tuple[tuple[Any, float | None], ...]) -> Node | None:
    """None if it has no removable singularity. A name that has no number is an input."""
    graph = Graph()
    values = {key: graph.input(repr(key)) if value is None else value for key, value in numbers}
    plain = parse(text).as_written(graph, values)
    return None if (mended := without_removable_singularities(plain)) is plain else mended


def components(text: str) -> list[str]:
    """A vector that is typed on one line, with or without brackets round it."""
    text = text.strip()
    depths = list(accumulate((letter in "([") - (letter in ")]") for letter in text))
    outer = int(len(text) > 1 and min(depths[:-1]) > 0 == depths[-1])
    cuts = [k for k, letter in enumerate(text) if letter == "," and depths[k] == outer]
    edges = pairwise([outer - 1, *cuts, len(text) - outer])
    return [text[a + 1 : b].strip(" '\"") for a, b in edges]
