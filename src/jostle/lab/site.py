"""What the routes share: who is asking, where experiments are kept, and the live sessions."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, TypeVar

from anyio import CapacityLimiter, to_thread
from fastapi import Depends, HTTPException
from starlette.requests import HTTPConnection

from jostle.core.simulation import AnySimulation
from jostle.lab.accounts.forms import UnavailableError
from jostle.lab.live import Principal, Sessions
from jostle.lab.scheduler import FairScheduler
from jostle.lab.token import LOCKED, Token
from jostle.session.limits import Limits

if TYPE_CHECKING:
    from jostle.lab.accounts.database import Database
    from jostle.lab.accounts.people import People

T = TypeVar("T")
_MOST_WAITING = 200
COOKIE = "jostle"
OWNER = Principal(user=0)  # of a lab that has no accounts


class Lane:
    """Two threads for one kind of slow work, so that a flood of it holds up nothing else."""

    def __init__(self) -> None:
        self._threads = CapacityLimiter(2)

    async def run(self, work: Callable[[], T]) -> T:
        if self._threads.statistics().tasks_waiting >= _MOST_WAITING:
            raise HTTPException(503, "The server is very busy. Try again in a moment.")
        return await to_thread.run_sync(work, limiter=self._threads)


class Site:
    """Without `people` it is one person's lab, whose database is opened only if it is wanted."""

    def __init__(
        self,
        database: Callable[[], Database],
        limits: Limits,
        people: People | None = None,
        scheduler: FairScheduler | None = None,
        embedders: Sequence[str] = (),
    ) -> None:
        self.embedders = embedders  # the origins whose pages may frame a shared link
        self.limits, self.people, self.sessions = limits, people, Sessions(limits, scheduler)
        self.shown: dict[str, AnySimulation] = {}  # by path; "" is the root. Each tab has a copy.
        self.public = set[str]()  # those of them that need no token
        self.token = None if people else Token()
        self._open_database, self._lock = database, threading.Lock()
        self._database: Database | None = None
        self.hashing, self.saving = Lane(), Lane()

    @property
    def database(self) -> Database:
        with self._lock:
            self._database = self._database or self._open_database()
        return self._database

    def close(self) -> None:
        self.sessions.end_those(lambda principal: True, "")
        if self._database:
            self._database.close()

    async def end_lapsed_sessions(self) -> None:
        """A login may expire, or be ended by ``jostle accounts reset`` in another process."""
        logins = {live.principal.login for live in self.sessions.live.values()} - {""}
        if self.people and logins:
            with suppress(UnavailableError):
                lapsed = logins - await asyncio.to_thread(self.people.current, logins)
                reason = "You are no longer signed in."
                self.sessions.end_those(lambda by: by.login in lapsed, reason, "unauthorised")

    def visitor(self, connection: HTTPConnection) -> Principal:
        if self.people:
            return self.people.principal(connection.cookies.get(COOKIE, ""))
        return OWNER if self.token and self.token.admits(connection) else Principal(None)

    def is_private(self, path: str) -> bool:
        """Whether that page needs an account, or in one person's lab the token."""
        own = path.partition("/")[0] == "experiments" or path in self.shown.keys() - self.public
        return own or self.people is not None

    def teaches(self, visitor: Principal) -> bool:
        account = self.people and self.people.account(visitor.user)
        return account.teacher if account else not self.people


async def _site(connection: HTTPConnection) -> Site:
    return connection.app.state.site


Here = Annotated[Site, Depends(_site)]


def _visitor(connection: HTTPConnection, site: Here) -> Principal:
    return site.visitor(connection)


Visitor = Annotated[Principal, Depends(_visitor)]


async def _member(visitor: Visitor, site: Here) -> int:
    if visitor.user is None:
        raise HTTPException(*(401, "You are not signed in.") if site.people else (403, LOCKED))
    return visitor.user


Member = Annotated[int, Depends(_member)]
