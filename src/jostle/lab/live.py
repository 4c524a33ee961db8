"""The live sessions, and the WebSocket and the uploads that reach them."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Literal

from fastapi import HTTPException, WebSocket, WebSocketDisconnect
from pydantic import BaseModel, ValidationError

from jostle.core.errors import InputError
from jostle.lab.driver import Driver
from jostle.lab.scheduler import FairScheduler
from jostle.session import address, protocol
from jostle.session.limits import MB, Limits
from jostle.session.session import Opening

GRACE_SECONDS = 120.0  # for a dropped connection to come back to its experiment
WORK_SECONDS = 1800.0  # for a page that has been left, or dropped, to come back to its edits
_MOST_LEFT, _LEFT_PAST = 8, 30 * MB  # such experiments of one account, and what each may rewind
_CLOSED_ON_PURPOSE = (1000, 1001)
_MOST_UNSENT = 8  # messages, of which frames are at most two unless the page lies
_MOST_UNSENT_BYTES = 64_000_000
Ending = Literal["failed", "unauthorised"]


@dataclass(frozen=True)
class Principal:
    """By whose right a session runs."""

    user: int | None
    login: str = ""
    experiment: str = ""  # the one whose shared link it came by, if it did


@dataclass(eq=False)
class Live:
    driver: Driver
    principal: Principal
    timer: asyncio.TimerHandle | None = None
    hang_up: Callable[[str], None] | None = field(default=None, repr=False)
    page: str = ""  # which loading of a page it last spoke to
    heard: int = 0  # the serial of that page's last command


class Sessions:
    """Use it only from the server's own thread."""

    def __init__(self, limits: Limits, scheduler: FairScheduler | None) -> None:
        self.live: dict[str, Live] = {}
        self.limits, self._scheduler = limits, scheduler

    def find(self, session: str, user: int | None) -> Live | None:
        live = self.live.get(session)
        return live if live and live.principal.user == user else None

    async def resumed(self, session: str, page: str, visitor: Principal) -> Live | None:
        """A guest's goes on under the account that they have signed in to."""
        live = self.live.get(session)
        if not live or live.principal.user not in (None, visitor.user):
            return None
        for _ in range(20):  # A page that is reloaded lets go. One that is duplicated doesn't.
            if live.hang_up is None or live.page == page:
                live.principal = replace(live.principal, user=visitor.user, login=visitor.login)
                return self.live.get(session)
            await asyncio.sleep(0.05)
        return None

    def leave(self, live: Live, on_purpose: bool) -> None:
        playback = live.driver.session.playback
        worked_on = playback and (playback.undos.behind or address.unsaved(playback))
        if on_purpose and not worked_on:
            return self.end(live)
        seconds = WORK_SECONDS if worked_on else GRACE_SECONDS
        live.timer = asyncio.get_running_loop().call_later(seconds, self.end, live)
        if playback and on_purpose:
            playback.timeline.shed(_LEFT_PAST)
        user = live.principal.user
        left = [each for each in self.live.values() if each.timer and each.principal.user == user]
        if user is not None and len(left) > _MOST_LEFT:
            self.end(min(left, key=lambda each: each.timer.when() if each.timer else 0))
        return None

    def require(self, session: str, user: int | None) -> Driver:
        if not (live := self.find(session, user)):
            raise HTTPException(404, "That experiment is no longer running.")
        return live.driver

    def _make_room(self, among: list[Live], most: float, refusal: str) -> None:
        if len(among) >= most:
            if not (dropped := [live for live in among if live.hang_up is None]):
                raise InputError(refusal)
            self.end(dropped[0])

    def open(self, opening: Opening, principal: Principal) -> Live:
        limits = self.limits
        if principal.user is not None:
            own = [live for live in self.live.values() if live.principal.user == principal.user]
            refusal = f"You have {len(own)} experiments open, which is the limit. Close one first."
            self._make_room(own, limits.sessions_each, refusal)
        full = "This server is running all the experiments that it can. Try again soon."
        if principal.user is None:
            # So that one leaked link can't shut everyone else out.
            guests = [live for live in self.live.values() if live.principal == principal]
            self._make_room(guests, 0.75 * limits.sessions, full)
        self._make_room(list(self.live.values()), limits.sessions, full)
        live = Live(Driver(opening, limits, self._scheduler), principal)
        self.live[live.driver.id] = live
        return live

    def end(self, live: Live, reason: str = "", kind: Ending = "failed") -> None:
        self.live.pop(live.driver.id, None)
        live.driver.close()
        if live.timer:
            live.timer.cancel()
        if live.hang_up and reason:
            live.hang_up(failure(reason, kind))

    def end_those(
        self, chosen: Callable[[Principal], bool], reason: str, kind: Ending = "failed"
    ) -> None:
        for live in [live for live in self.live.values() if chosen(live.principal)]:
            self.end(live, reason, kind)


def failure(reason: str, kind: Ending = "failed") -> str:
    return protocol.as_text(protocol.Notice("notice", kind, reason))


class _Envelope(BaseModel):
    """What the connection reads of a command. A page sends each again until it has been heard."""

    type: str = ""
    serial: int = 0

    @classmethod
    def of(cls, text: str) -> "_Envelope":
        with suppress(ValidationError):  # The session refuses it in words.
            return cls.model_validate_json(text)
        return cls()


class _TokenBucket:
    """A bucket that fills at `rate` messages a second, and holds two seconds' worth."""

    def __init__(self, rate: float) -> None:
        self._rate, self._left, self._last = rate, 2 * rate, time.monotonic()

    def allows(self) -> bool:
        last, self._last = self._last, time.monotonic()
        self._left = min(2 * self._rate, self._left + (self._last - last + 1e-9) * self._rate) - 1
        return self._left >= 0


async def converse(
    socket: WebSocket,
    live: Live,
    page: str,
    sessions: Sessions,
    recheck: Callable[[], Awaitable[None]],
) -> None:
    """`recheck` ends the sessions whose logins have ended."""
    loop, driver, limits = asyncio.get_running_loop(), live.driver, sessions.limits
    outbox: asyncio.Queue[str | bytes | None] = asyncio.Queue()
    unsent, code = 0, None

    def hang_up(last_word: str) -> None:
        outbox.put_nowait(last_word)
        outbox.put_nowait(None)

    def answer_ping() -> None:
        post(protocol.as_text(protocol.Alive("alive", driver.id, live.heard)))

    def post(message: str | bytes) -> None:
        nonlocal unsent
        if outbox.qsize() > _MOST_UNSENT and unsent > min(_MOST_UNSENT_BYTES, limits.past):
            return sessions.end(live, "This page asked for more than it read, so it was cut off.")
        unsent += len(message)
        return outbox.put_nowait(message)

    def send(message: str | bytes) -> None:
        with suppress(RuntimeError):  # The server has stopped.
            loop.call_soon_threadsafe(post, message)

    async def deliver() -> None:
        nonlocal unsent
        with suppress(WebSocketDisconnect, RuntimeError):  # The loop below hears of it too.
            while (message := await outbox.get()) is not None:
                await (
                    socket.send_text(message)
                    if isinstance(message, str)
                    else socket.send_bytes(message)
                )
                unsent -= len(message)
            await socket.close()

    if live.timer:
        live.timer.cancel()
    if live.hang_up:
        live.hang_up(failure("This experiment has been opened elsewhere."))
    live.timer, live.page, live.heard = None, page, live.heard * (page == live.page)
    last_used = loop.time()
    answer_ping()
    live.hang_up, bucket = hang_up, _TokenBucket(limits.message_rate)
    driver.attach(send)
    delivering = asyncio.create_task(deliver())
    try:
        while driver.id in sessions.live and live.hang_up is hang_up:
            async with asyncio.timeout_at(last_used + limits.idle if limits.idle < 1e9 else None):
                event = await socket.receive()
            if event["type"] != "websocket.receive":
                code = event.get("code")
                break
            if not bucket.allows():
                sessions.end(
                    live, f"This page sent more than {limits.message_rate:g} messages a second."
                )
                break
            envelope = _Envelope.of(text := event.get("text") or "")
            if envelope.type == "ping":
                answer_ping()
                continue
            if envelope.type in ("export", "script"):
                await recheck()
            if not 0 < envelope.serial <= live.heard:
                last_used, live.heard = loop.time(), envelope.serial or live.heard
                driver.submit(text)
    except TimeoutError:
        sessions.end(
            live,
            f"This was closed after {limits.idle / 60:g} idle minutes. Reload to go on.",
        )
    finally:
        if live.hang_up is hang_up:
            live.hang_up = None
        if driver.detach(send) and driver.id in sessions.live:
            sessions.leave(live, code in _CLOSED_ON_PURPOSE)
        try:
            await asyncio.wait([delivering], timeout=0 if code else 2)  # for the last word
        finally:
            delivering.cancel()
