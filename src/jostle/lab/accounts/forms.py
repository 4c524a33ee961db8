"""What the pages send about accounts and experiments, and what they get back."""

import re
import unicodedata
from dataclasses import dataclass
from typing import Annotated

from fastapi import HTTPException
from pydantic import AfterValidator, BaseModel, Field, StringConstraints

from jostle.core.errors import InputError
from jostle.core.lesson import Lesson
from jostle.files.notebooks import Notebook

JOINERS = "[\u200c\u200d\u180e]"


class MissingError(HTTPException):
    """Someone else's experiment is as missing as one that never was."""

    def __init__(self) -> None:
        super().__init__(404, "There is no such experiment.")


class ChangedError(HTTPException):
    def __init__(self, title: str) -> None:
        super().__init__(
            409, f"“{title}” has been saved or renamed elsewhere since this page read it."
        )


class UnavailableError(InputError):
    def __init__(self) -> None:
        super().__init__("The server can't reach its database just now. Try again in a minute.")


def _printable(text: str) -> str:
    if any(unicodedata.category(letter) == "Cc" for letter in text if letter not in "\n\r\t"):
        raise ValueError("it has a control character")
    return text


def _visible(text: str) -> str:
    """Persian and the Indic scripts are spelt with joiners. Marks of direction are only pasted."""
    text = " ".join(re.sub("[\u200e\u200f\u061c\ufeff]", "", text).split())
    if not (letters := re.sub(JOINERS, "", text).strip()):
        raise ValueError("it must not be empty")
    if not letters.isprintable():
        raise ValueError("it has an invisible character")
    return text


_Trimmed = StringConstraints(strip_whitespace=True, min_length=1)
Name = Annotated[str, _Trimmed, Field(max_length=60), AfterValidator(_visible)]
Password = Annotated[str, Field(max_length=256)]
NewPassword = Annotated[str, Field(min_length=8, max_length=256)]


class SignIn(BaseModel):
    name: Name
    password: Password


class SignUp(BaseModel):
    name: Name
    password: NewPassword
    invitation: Annotated[str, Field(max_length=100)] = ""


class Confirmation(BaseModel):
    password: Password


class PasswordChange(BaseModel):
    old: Password
    password: NewPassword


class Description(BaseModel):
    title: Annotated[str, _Trimmed, Field(max_length=200), AfterValidator(_printable)]
    notes: Annotated[str, Field(max_length=10_000), AfterValidator(_printable)] = ""


class Renaming(Description):
    version: str  # that it was read from


class Saving(Description):
    session: str
    replaces: str | None = None
    version: str = ""  # of the one that it replaces


class HandingIn(BaseModel):
    session: str


@dataclass(frozen=True)
class Visit:
    accounts: bool  # whether this is a class server
    name: str | None
    invitation: bool  # whether signing up needs one
    embeds: bool  # whether any other site may frame its shared links
    account: str = ""  # which no other has, even one of the same name
    from_format_1: bool = False  # whether it is as old as the notebooks that were kept by name


@dataclass(frozen=True)
class Saved:
    id: str
    title: str
    notes: str
    saved: float
    size: int
    link: str | None
    version: str
    reports: int = 0  # that have been handed in


@dataclass(frozen=True)
class Marks:
    title: str
    rows: list[dict[str, str | int | float | None]]
    reports: list[str]  # the id of each row's


@dataclass(frozen=True)
class HandedIn:
    lesson: Lesson
    notebook: Notebook
    fits: dict[str, list[float | None]]  # by table, as a `fits.Line`
    time: float
