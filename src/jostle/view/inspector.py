"""What the lab says of a selection, and offers to do with it."""

from dataclasses import dataclass

from jostle.view.controls import Control


@dataclass(frozen=True)
class Action:
    name: str
    label: str
    help: str
    key: str = ""  # as the browser names it


@dataclass(frozen=True)
class Fact:
    label: str
    value: float
    unit: str = ""
    name: str = ""  # by which it can be edited, if it can


@dataclass(frozen=True)
class Facts:
    title: str
    rows: list[Fact]


@dataclass(frozen=True)
class Inspector:
    """What is selected: the properties that can be edited, and what follows from them."""

    title: str
    controls: list[Control]
    values: dict[str, bool | float | str | None]
    facts: list[Facts]
    actions: list[Action]
