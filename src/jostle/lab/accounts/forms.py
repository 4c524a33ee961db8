"""What the pages send about accounts and experiments, and what they get back."""

import unicodedata
from dataclasses import dataclass
from typing import Annotated

from fastapi import HTTPException
from pydantic import AfterValidator, BaseModel, Field, StringConstraints


class MissingError(HTTPException):
    """Someone else's experiment is as missing as one that never was."""

    def __init__(self) -> None:
        super().__init__(404, "There is no such experiment.")


def _printable(text: str) -> str:
    if any(unicodedata.category(letter) == "Cc" for letter in text if letter not in "\n\r\t"):
        raise ValueError("it has a control character")
    return text


def _visible(text: str) -> str:
    if not text.isprintable():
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


class Saving(Description):
    session: str
    replaces: str | None = None


@dataclass(frozen=True)
class Visit:
    accounts: bool  # whether this is a class server
    name: str | None
    invitation: bool  # whether signing up needs one


@dataclass(frozen=True)
class Saved:
    id: str
    title: str
    notes: str
    saved: float
    size: int
    link: str | None
