"""A live session: one thread that plays an experiment for as long as a page asks for frames."""

import logging
import secrets
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from typing import Protocol

from jostle.core import pool
from jostle.core.compiled import on_compile
from jostle.core.errors import InputError, SimulationError, hearing
from jostle.core.simulation import AnySimulation
from jostle.core.validation import memory_budget
from jostle.lab import protocol, reports
from jostle.lab.commands import Command, joined, obey
from jostle.lab.encoding import FrameEncoder
from jostle.lab.limits import OWN_MACHINE, Limits
from jostle.lab.playback import Playback
from jostle.lab.turns import SLICE, Ticket, Turns
from jostle.view.thinning import thinned

Send = Callable[[str | bytes], None]

_FRAMES_IN_FLIGHT = 2  # so that the next is computed while one is drawn
_SHORTEST_FRAME = 1 / 62
_LONGEST_FRAME = 0.25  # After a longer wait (a hidden tab), playback resumes where it was.
_COMPUTE_FOR_A_FRAME = 0.04
_PATIENCE = 0.3  # A step that has run this long gives way to a command.
_READING_INTERVAL = 0.05
_READING_SHARE = 0.1  # of the time, at most, goes on measuring
_MEMORY_INTERVAL = 0.1
_MOST_WAITING = 200  # commands

_log = logging.getLogger(__name__)


class Twin(Protocol):
    """A simulation elsewhere that the session keeps in step with."""

    def pull(self, playback: Playback) -> bool:
        """Take on any change made there, and say whether there was one."""

    def push(self, playback: Playback) -> None: ...


@dataclass(frozen=True)
class Opening:
    make: Callable[[], AnySimulation]
    changes: Mapping[str, str] = field(default_factory=dict)
    remarks: str = ""  # its author's
    twin: Twin | None = None


class Session:
    def __init__(
        self, opening: Opening, limits: Limits = OWN_MACHINE, turns: Turns | None = None
    ) -> None:
        self.id = secrets.token_urlsafe(16)
        self._opening, self._limits, self._turns = opening, limits, turns
        self._wake = threading.Condition()
        # Shared with the server's thread, under `_wake`.
        self._commands: deque[Command] = deque()
        self._glances: dict[str, protocol.Look | protocol.Hover] = {}
        self._send: Send | None = None
        self._credit = 0
        self._greeted = self._closed = False
        # The session's own.
        self.playback: Playback | None = None
        self._ticket = Ticket()
        self._playing, self._speed, self._stale, self._behind = True, 1.0, True, False
        self._attentive = False
        self._identity: tuple[object, ...] = (None,)
        self._last_frame = self._next_reading = self._next_memory = self._reading_cost = 0.0
        self._thread = threading.Thread(target=self._live, name="jostle-session", daemon=True)

    def attach(self, send: Send) -> None:
        with self._wake:
            self._send, self._credit, self._greeted = send, _FRAMES_IN_FLIGHT, False
            self._wake.notify()
        if self._thread.ident is None:
            self._thread.start()

    def detach(self, send: Send) -> bool:
        """Stop computing, unless another connection has taken over. Says whether it stopped."""
        with self._wake:
            if self._send is send:
                self._send, self._credit = None, 0
            return self._send is None

    def close(self) -> None:
        with self._wake:
            self._closed, self._send = True, None
            self._wake.notify()

    def submit(self, command: Command) -> None:
        with self._wake:
            receiving = any(waiting.type == "received" for waiting in self._commands)
            if command.type == "ready":
                self._credit = min(self._credit + 1, _FRAMES_IN_FLIGHT)
            elif isinstance(command, protocol.Look | protocol.Hover):
                self._glances[command.type] = command
            elif self._commands and (both := joined(self._commands[-1], command)):
                self._commands[-1] = both
            elif len(self._commands) >= _MOST_WAITING or (receiving and command.type == "received"):
                self.refuse("The experiment is still busy with what came before.")
            else:
                self._commands.append(command)
            self._ticket.urgent |= bool(self._commands)
            self._wake.notify()
        if self._turns and self._commands:
            self._turns.dispatch()

    def tell(self, message: protocol.Message | bytes) -> None:
        if send := self._send:
            send(
                message
                if isinstance(message, bytes)
                else protocol.MESSAGES.dump_json(message).decode()
            )

    def refuse(self, reason: str) -> None:
        self.tell(protocol.Notice("notice", "refused", reason))

    def _live(self) -> None:
        with (
            suppress(pool.Abandoned),
            pool.abandon_when(lambda: self._unwanted(False)),
            on_compile(lambda active: self.tell(protocol.Compiling("compiling", active))),
            hearing(lambda text: self.tell(protocol.Notice("notice", "remark", text))),
            memory_budget(self._limits.memory),
        ):
            try:
                with self._turns.turn(self._ticket) if self._turns else nullcontext():
                    playback = Playback(self._opening.make(), self._limits)
                    playback.apply(self._opening.changes)
            except Exception as error:
                self.tell(protocol.Notice("notice", "failed", _in_words(error)))
                return
            self.playback = playback
            while self._wait():
                with self._turns.turn(self._ticket) if self._turns else nullcontext():
                    self._turn(playback)
                with self._wake:
                    self._ticket.urgent = bool(self._commands)

    def _unwanted(self, otherwise: bool) -> bool:
        if self._turns:
            self._turns.give_way(self._ticket)
        return self._closed or otherwise

    def _wait(self) -> bool:
        """Until there is a command to obey or a frame to send. Says whether to go on."""
        with self._wake:
            while not (self._closed or self._commands or (self._send and not self._greeted)):
                early = self._last_frame + _SHORTEST_FRAME - time.perf_counter()
                if self._credit and (self._playing or self._stale or self._glances):
                    if early <= 0 or not self._playing:
                        break
                    self._wake.wait(early)
                elif not self._wake.wait(0.1 if self._opening.twin and self._credit else None):
                    break
        return not self._closed

    def _turn(self, playback: Playback) -> None:
        with self._wake:
            commands, greeted = list(self._commands), self._greeted
            glances, self._glances = self._glances.values(), {}
            self._commands.clear()
            self._greeted = True
        twin, news = self._opening.twin, bool(commands) or not greeted
        if not greeted:
            playback.let_go()
        with self._reporting(playback):
            for glance in glances:
                self._notice(playback, glance)
            if twin and twin.pull(playback):
                self._playing, news = False, True
        before, was_playing = playback.sim.copy(), self._playing
        for command in commands:
            with self._reporting(playback):
                self._obey(playback, command)
        if twin and (not playback.sim.is_as(before) or was_playing > self._playing):
            twin.push(playback)
        if news:
            self._stale, self._next_reading = True, 0.0
            self._report(playback, greeted)
        if self._credit and (self._playing or self._stale):
            if any(
                command.type in ("reset", "defaults", "play", "received") for command in commands
            ):
                self._last_frame = time.perf_counter()  # Show the state that the command left.
            elif (
                self._playing
                and greeted
                and time.perf_counter() - self._last_frame >= _SHORTEST_FRAME
            ):
                with self._reporting(playback):
                    self._play(playback, briefly=bool(commands))
            with self._reporting(playback):
                self._send_frame(playback)

    def _report(self, playback: Playback, greeted: bool = True) -> None:
        identity = playback.original, playback.preset, playback.sim.units
        if not greeted or identity != self._identity:
            anew, self._identity = identity[0] is not self._identity[0], identity
            self.tell(reports.greeting(playback, self.id, self._opening.remarks, anew))
        self.tell(reports.status(playback, self._playing, self._speed))

    @contextmanager
    def _reporting(self, playback: Playback) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.refuse(str(error))
        except Exception as error:
            self._playing = False
            self.tell(protocol.Notice("notice", "stopped", _in_words(error)))
            self._report(playback)

    @contextmanager
    def _giving_way(self) -> Iterator[None]:
        patient_until = time.perf_counter() + _PATIENCE

        def unwanted() -> bool:
            waiting = bool(self._commands) and time.perf_counter() > patient_until
            return self._unwanted(waiting or self._send is None)

        try:
            with suppress(pool.Abandoned), pool.abandon_when(unwanted):
                yield
        except InputError as error:  # such as a GPU that isn't there: playing on can't mend it
            raise SimulationError(str(error)) from None

    def _notice(self, playback: Playback, glance: protocol.Look | protocol.Hover) -> None:
        if isinstance(glance, protocol.Look):
            playback.look(glance)
        else:
            playback.pointer = None if glance.point is None else playback.placed(glance.point)
        self._stale |= self._attentive

    def _obey(self, playback: Playback, command: Command) -> None:
        if command.type != "use":
            playback.let_go()
        if command.type in ("play", "pause", "seek", "wind", "step"):
            self._playing = command.type == "play"
        if isinstance(command, protocol.SetSpeed) or command.type == "defaults":
            self._speed = getattr(command, "factor", 1.0)
        with self._giving_way() if command.type == "step" else nullcontext():
            for reply in obey(playback, command):
                self.tell(reply)

    def _play(self, playback: Playback, briefly: bool) -> None:
        now = time.perf_counter()
        elapsed = min(now - self._last_frame, _LONGEST_FRAME) if self._last_frame else 0.0
        # The answer to a command doesn't wait for time to catch up. The next frame does that.
        self._last_frame = now - (elapsed - _SHORTEST_FRAME) if briefly and elapsed else now
        elapsed = min(elapsed, _SHORTEST_FRAME) if briefly else elapsed
        start, end = playback.sim.time, playback.view.pause_at
        target = start + elapsed * self._pace(playback)
        if end is not None and start < end:
            target = min(target, end)
        playback.timeline.forget_after(start)
        # A page that draws slowly leaves more time to compute in, unless others want it.
        seconds = 2 * SLICE if self._turns else max(_COMPUTE_FOR_A_FRAME, 0.7 * elapsed)
        with self._giving_way():
            self._behind = not playback.advance_to(target, seconds)
        if now >= self._next_memory:
            self._next_memory = now + _MEMORY_INTERVAL
            playback.remember()
        if end is not None and start < end <= playback.sim.time:
            self._playing = False
            text = "That's the whole story. Reset to see it again, or play to go on."
            self.tell(protocol.Notice("notice", "remark", text))
            self._report(playback)

    def _pace(self, playback: Playback) -> float:
        return self._speed * playback.view.speed if self._playing and not playback.held else 0.0

    def _send_frame(self, playback: Playback) -> None:
        self._stale = False
        began, reading = time.perf_counter(), None
        if began >= self._next_reading or not self._playing:
            reading = reports.reading(playback)
            # The lesser of the last two, so that loading a kernel leaves no gap in the charts.
            latest = time.perf_counter() - began
            cost, self._reading_cost = min(latest, self._reading_cost), latest
            wait = max(
                _READING_INTERVAL * (4 if self._turns else 1), min(cost / _READING_SHARE, cost + 3)
            )
            self._next_reading = began + wait
        scene, encoder = thinned(playback.scene(), self._limits.points), FrameEncoder(playback.view)
        self._attentive, behind = scene.attentive, self._behind and self._playing
        picture, pace = encoder.picture(scene), self._pace(playback)
        data = encoder.finish(
            protocol.Frame(picture, playback.sim.time, *playback.remembered, behind, reading, pace)
        )
        with self._wake:
            if self._send and self._greeted:
                self._credit -= 1
                self._send(data)


def _in_words(error: Exception) -> str:
    if isinstance(error, InputError | SimulationError):
        return str(error)
    _log.error("A session failed", exc_info=error)
    return f"jostle has a fault here ({type(error).__name__}). The terminal has the details."
