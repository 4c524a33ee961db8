"""Signing up, in and out, and looking after an account."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from fastapi import APIRouter, HTTPException, Request, Response

from jostle.lab.accounts import forms
from jostle.lab.accounts.attempts import TooManyAttemptsError
from jostle.lab.site import COOKIE, Here, Member, Site, Visitor

if TYPE_CHECKING:
    from jostle.lab.accounts.people import People

T = TypeVar("T")
router = APIRouter(prefix="/api/account")


async def _slowly(site: Site, request: Request, work: Callable[[People, str], T]) -> T:
    """Work that hashes a password. It is given the caller's address."""
    if site.people is None:
        raise HTTPException(404, "This lab has no accounts.")
    address = request.client.host if request.client else ""
    try:
        return await site.hashing.run(partial(work, site.people, address))
    except TooManyAttemptsError as error:
        raise HTTPException(429, str(error), {"retry-after": str(error.seconds)}) from None


def _set_cookie(request: Request, response: Response, token: str) -> None:
    # A proxy may not say that it speaks HTTPS, but the browser does.
    secure = request.url.scheme == "https" or request.headers.get("origin", "").startswith("https:")
    # It has no age, so closing the browser on a school's computer signs out.
    response.set_cookie(COOKIE, token, httponly=True, samesite="lax", secure=secure)


@router.get("")
def visit(site: Here, visitor: Visitor) -> forms.Visit:
    if site.people is None:
        return forms.Visit(False, None, False, False)
    rest = site.people.invitation is not None, bool(site.embedders)
    if not (user := site.people.account(visitor.user)):
        return forms.Visit(True, None, *rest)
    return forms.Visit(True, user.name, *rest, f"{user.id} {user.key}", user.from_format_1)


@router.post("", status_code=204)
async def sign_up(form: forms.SignUp, request: Request, response: Response, site: Here) -> None:
    token = await _slowly(
        site, request, lambda p, _: p.sign_up(form.name, form.password, form.invitation)
    )
    _set_cookie(request, response, token)


@router.post("/login", status_code=204)
async def sign_in(form: forms.SignIn, request: Request, response: Response, site: Here) -> None:
    token = await _slowly(
        site, request, lambda p, address: p.sign_in(form.name, form.password, address)
    )
    _set_cookie(request, response, token)


@router.delete("/login", status_code=204)
async def sign_out(response: Response, site: Here, visitor: Visitor) -> None:
    if site.people and visitor.login:
        await asyncio.to_thread(site.people.sign_out, visitor.login)
        site.sessions.end_those(
            lambda principal: principal.login == visitor.login,
            "You have signed out.",
            "unauthorised",
        )
    response.delete_cookie(COOKIE)


@router.put("/password", status_code=204)
async def change_password(
    form: forms.PasswordChange, request: Request, site: Here, visitor: Visitor, user: Member
) -> None:
    await _slowly(
        site, request, lambda p, at: p.change_password(visitor, form.old, form.password, at)
    )
    site.sessions.end_those(
        lambda principal: principal.user == user and principal.login != visitor.login,
        "The password has been changed.",
        "unauthorised",
    )


@router.delete("", status_code=204)
async def delete(
    form: forms.Confirmation, request: Request, response: Response, site: Here, user: Member
) -> None:
    from jostle.lab.accounts.experiments import ExperimentStore

    owned = {
        one.id
        for one in await asyncio.to_thread(ExperimentStore(site.database, user, site.limits).all)
    }
    await _slowly(site, request, lambda p, address: p.delete(user, form.password, address))
    site.sessions.end_those(
        lambda principal: (
            principal.user == user or (principal.user is None and principal.experiment in owned)
        ),
        "The account has been deleted.",
    )
    response.delete_cookie(COOKIE)
