"""A pupil's notebook, and how it follows a lesson whose steps are reworded, added or moved."""

import hashlib
from dataclasses import dataclass
from typing import Annotated, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, ValidationError

from jostle.core.errors import InputError, invalid
from jostle.core.lesson import Lesson
from jostle.view.columns import Column

T = TypeVar("T")
LARGEST = 2_000_000  # characters of its JSON
_ENOUGH = 400  # characters of a step's text, to know it by
_ALIKE = 0.55
_Place = Annotated[str, Field(pattern=r"^(-1|\d{1,3})$")]  # of a step; −1 is before the first


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


@dataclass(frozen=True)
class Cell:
    value: FiniteFloat | None
    error: FiniteFloat | None
    theory: FiniteFloat | None


class Table(_Part):
    columns: list[Column]
    rows: list[dict[str, Cell]]
    x: str
    y: str
    logX: bool
    logY: bool
    law: Literal["", "line", "power"]
    revealed: bool


class Outline(_Part):
    """What a step is known by."""

    title: str
    text: str
    question: str
    plot: str
    choices: list[str]


class Notebook(_Part):
    id: Annotated[str, Field(max_length=32)]
    stamp: Annotated[str, Field(max_length=32)]  # another after each change
    name: Annotated[str, Field(max_length=200)]
    bound: bool = False  # whether the name is fixed, since unknowns have been drawn from it
    drawn: Annotated[str, Field(max_length=32)] = ""  # the `fingerprint` of those unknowns
    changed: FiniteFloat = 0  # when, so that the later of two copies' answers can be kept
    step: int
    answers: dict[_Place, Annotated[str, Field(max_length=20_000)]]
    committed: dict[_Place, bool]  # predictions
    reached: dict[_Place, bool]  # goals
    tables: dict[_Place, Table]  # by the step that begins each
    # The steps that those places mean. Any that the lesson has lost come last, with their work.
    outline: Annotated[list[Outline], Field(max_length=300)]

    @property
    def is_blank(self) -> bool:
        rows = any(table.rows for table in self.tables.values())
        return not (rows or self.name or self.reached or any(self.answers.values()))

    def _amounts(self) -> tuple[float, ...]:
        rows = sum(len(table.rows) for table in self.tables.values())
        return self.changed, rows, sum(map(bool, self.answers.values())), len(self.reached)

    def supersedes(self, other: "Notebook") -> bool:
        """A copy that was left on another computer is older, or has less in it."""
        return all(a >= b for a, b in zip(self._amounts(), other._amounts(), strict=True))


def read(text: str | bytes) -> Notebook:
    if len(text) > LARGEST:
        raise InputError("The notebook is too large. Download some tables, and clear them.")
    try:
        return Notebook.model_validate_json(text)
    except ValidationError as error:
        raise InputError(f"The notebook is damaged. {invalid(error)}") from None


def fingerprint(lesson: Lesson | None) -> str:
    """Of its unknowns. With another, a pupil measures something else."""
    ranges = sorted((k, u.low, u.high) for k, u in lesson.unknowns.items()) if lesson else []
    return hashlib.sha256(repr(ranges).encode()).hexdigest()[:16]


def reworded(notebook: Notebook, lesson: Lesson) -> list[int]:
    """The steps whose answers were given to a question in quite other words."""
    old, new = notebook.outline, outline(lesson)
    places = _matched([*map(_features, old)], [*map(_features, new)])
    return sorted(
        k
        for i, k in places.items()
        if notebook.answers.get(str(i))
        and _likeness(_features(old[i])[:1], _features(new[k])[:1]) < _ALIKE
    )


def outline(lesson: Lesson | None) -> list[Outline]:
    return [
        Outline(
            title=step.title[:_ENOUGH],
            text=step.text[:_ENOUGH],
            question=(step.predict or step.ask)[:_ENOUGH],
            plot=f"{step.plot.x} {step.plot.y}" if step.plot else "",
            choices=step.choices,
        )
        for step in (lesson.steps if lesson else ())
    ]


def _triples(text: str) -> set[str]:
    plain = f" {' '.join(text[:_ENOUGH].casefold().split())} "
    return {plain[k : k + 3] for k in range(len(plain) - 2)}


def _features(step: Outline) -> list[set[str]]:
    asked = _triples(step.question)  # It counts twice.
    return [asked, asked, _triples(step.title), _triples(step.text), {step.plot} - {""}]


def _likeness(a: list[set[str]], b: list[set[str]]) -> float:
    """The mean of Dice's coefficient over the parts that either has."""
    each = [2 * len(p & q) / (len(p) + len(q)) for p, q in zip(a, b, strict=True) if p or q]
    return sum(each) / len(each) if each else 1.0


def _matched(old: list[list[set[str]]], new: list[list[set[str]]]) -> dict[int, int]:
    """The likest first. Then what is left, if it lies between the same neighbours."""
    scores = [
        (-_likeness(a, b), abs(i - k), i, k) for i, a in enumerate(old) for k, b in enumerate(new)
    ]
    found = dict[int, int]()
    for score, _, i, k in sorted(scores):
        if -score >= _ALIKE and i not in found and k not in found.values():
            found[i] = k
    for i, a in enumerate(old):
        k = found.get(i - 1, -1 if i == 0 else len(new)) + 1
        free = i not in found and k < len(new) and k not in found.values()
        if free and bool(a[0]) == bool(new[k][0]) and a[-1] == new[k][-1]:
            after = next((j for j in range(i, len(old)) if j in found), len(old))
            if found.get(after, len(new)) - k == after - i:
                found[i] = k
    return found


def _choice(answer: str, old: list[str], new: list[str]) -> str:
    """A choice that has been reworded is still chosen."""
    if answer in new or answer not in old:
        return answer
    gone, come = ([each for each in a if each not in b] for a, b in ((old, new), (new, old)))
    return come[gone.index(answer)] if len(gone) == len(come) else answer


def aligned(notebook: Notebook, lesson: Lesson | None) -> Notebook:
    """With its places counted by that lesson's steps."""
    old, new = notebook.outline, outline(lesson)
    if old[: len(new)] == new:
        return notebook
    places = _matched([*map(_features, old)], [*map(_features, new)]) | {-1: -1}
    worked = {*map(int, (*notebook.answers, *notebook.tables, *notebook.reached))}
    for i in sorted(worked - places.keys()):  # With no steps, the one answer is the remarks.
        places[i] = len(new)
        new.append(
            old[i] if i < len(old) else Outline(title="", text="", question="", plot="", choices=[])
        )

    def moved(work: dict[str, T]) -> dict[str, T]:
        return {str(places[int(k)]): each for k, each in work.items() if int(k) in places}

    answers = {
        k: _choice(text, old[int(k)].choices, new[places[int(k)]].choices)
        if 0 <= int(k) < len(old)
        else text
        for k, text in notebook.answers.items()
    }
    parts = {name: moved(getattr(notebook, name)) for name in ("committed", "reached", "tables")}
    rest = {"answers": moved(answers), "step": places.get(notebook.step, 0), "outline": new}
    return notebook.model_copy(update=parts | rest)
