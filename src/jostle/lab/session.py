"""A live session: one thread that plays an experiment for as long as a page asks for frames."""

import logging
import secrets
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from jostle.core import pool
from jostle.core.compiled import on_compile
from jostle.core.errors import InputError, SimulationError
from jostle.core.simulation import AnySimulation
from jostle.core.thinning import thinned
from jostle.lab import protocol
from jostle.lab.encoding import FrameEncoder
from jostle.lab.playback import Playback

Send = Callable[[str | bytes], None]

_FRAMES_IN_FLIGHT = 2  # so that the next is computed while one is drawn
_SHORTEST_FRAME = 1 / 62
_LONGEST_FRAME = 0.25  # After a longer wait (a hidden tab), playback resumes where it was.
_COMPUTE_FOR_A_FRAME = 0.04
_PATIENCE = 0.3  # A step that has run this long gives way to a command.
_READING_INTERVAL = 0.05
_READING_SHARE = 0.1  # of the time, at most, goes on measuring
_MEMORY_INTERVAL = 0.1
_MOST_POINTS = 200_000  # 7 MB a frame, and about one for every five pixels

_log = logging.getLogger(__name__)


class Session:
    def __init__(self, make: Callable[[], AnySimulation]) -> None:
        self.id = secrets.token_urlsafe(16)
        self._make = make
        self._wake = threading.Condition()
        # Shared with the server's thread, under `_wake`.
        self._commands: deque[protocol.Command] = deque()
        self._send: Send | None = None
        self._credit = 0
        self._greeted = self._closed = False
        # The session's own.
        self.playback: Playback | None = None
        self._playing, self._speed, self._stale, self._behind = True, 1.0, True, False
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

    def submit(self, command: protocol.Command) -> None:
        with self._wake:
            if command.type == "ready":
                self._credit = min(self._credit + 1, _FRAMES_IN_FLIGHT)
            elif self._commands and (both := _joined(self._commands[-1], command)):
                self._commands[-1] = both
            else:
                self._commands.append(command)
            self._wake.notify()

    def tell(self, message: protocol.Message) -> None:
        if send := self._send:
            send(protocol.MESSAGES.dump_json(message).decode())

    def _live(self) -> None:
        def say_compiling(active: bool) -> None:
            self.tell(protocol.Compiling("compiling", active))

        with (
            suppress(pool.Abandoned),
            pool.abandon_when(lambda: self._closed),
            on_compile(say_compiling),
        ):
            try:
                playback = self.playback = Playback(self._make())
            except Exception as error:
                self.tell(protocol.Notice("notice", "failed", _in_words(error)))
                return
            while self._wait():
                self._turn(playback)

    def _wait(self) -> bool:
        with self._wake:
            self._wake.wait_for(
                lambda: (
                    self._closed
                    or self._commands
                    or (self._credit and (self._playing or self._stale))
                    or (self._send and not self._greeted)
                )
            )
        return not self._closed

    def _turn(self, playback: Playback) -> None:
        with self._wake:
            commands, greeted = list(self._commands), self._greeted
            self._commands.clear()
            self._greeted = True
        if not greeted:
            playback.held = None
            self._greet(playback)
        for command in commands:
            with self._reporting(playback):
                self._obey(playback, command)
        if commands or not greeted:
            self._stale, self._next_reading = True, 0.0
            self._tell_status(playback)
        if self._credit and (self._playing or self._stale):
            with self._reporting(playback):
                if self._playing and greeted and not self._restarted(commands):
                    self._play(playback)
            with self._reporting(playback):
                self._send_frame(playback)

    def _restarted(self, commands: list[protocol.Command]) -> bool:
        """Whether this frame should show the state that the commands left."""
        restarted = any(command.type in ("reset", "defaults", "play") for command in commands)
        if restarted:
            self._last_frame = time.perf_counter()
        return restarted

    @contextmanager
    def _reporting(self, playback: Playback) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.tell(protocol.Notice("notice", "refused", str(error)))
        except Exception as error:
            self._playing = False
            self.tell(protocol.Notice("notice", "stopped", _in_words(error)))
            self._tell_status(playback)

    @contextmanager
    def _giving_way(self) -> Iterator[None]:
        patient_until = time.perf_counter() + _PATIENCE

        def unwanted() -> bool:
            waiting = bool(self._commands) and time.perf_counter() > patient_until
            return waiting or self._send is None

        with suppress(pool.Abandoned), pool.abandon_when(unwanted):
            yield

    def _obey(self, playback: Playback, command: protocol.Command) -> None:
        if command.type != "use":
            playback.held = None
        match command:
            case protocol.SetValue():
                playback.set(command.name, command.value)
            case protocol.SetSpeed():
                self._speed = command.factor
            case protocol.Seek():
                self._playing = False
                playback.seek(command.time)
            case protocol.Wind():
                self._playing = False
                playback.seek(playback.sim.time, command.moments)
            case protocol.Pick():
                playback.pick(command.id)
            case protocol.UseTool():
                playback.use(command.tool, command.path, command.eye, command.done)
            case protocol.Choose():
                playback.edit(lambda sim: sim.choose(command.tile, playback.display))
            case protocol.Steer():
                playback.edit(lambda sim: sim.steer(command.right, command.up))
            case protocol.Simple(type="play" | "pause"):
                self._playing = command.type == "play"
            case protocol.Simple(type="step"):
                self._playing = False
                with self._giving_way():
                    playback.step()
            case protocol.Simple(type="reset"):
                playback.reset()
            case protocol.Simple(type="defaults"):
                self._speed = 1.0
                playback.restore_defaults()

    def _play(self, playback: Playback) -> None:
        time.sleep(max(self._last_frame + _SHORTEST_FRAME - time.perf_counter(), 0))
        now = time.perf_counter()
        elapsed = min(now - self._last_frame, _LONGEST_FRAME) if self._last_frame else 0.0
        self._last_frame = now
        start, end = playback.sim.time, playback.view.pause_at
        target = start + elapsed * self._pace(playback)
        if end is not None and start < end:
            target = min(target, end)
        playback.forget_future()
        with self._giving_way():
            # A page that draws slowly leaves more time to compute in.
            self._behind = not playback.advance_to(target, max(_COMPUTE_FOR_A_FRAME, 0.7 * elapsed))
        if now >= self._next_memory:
            self._next_memory = now + _MEMORY_INTERVAL
            playback.remember()
        if end is not None and start < end <= playback.sim.time:
            self._playing = False
            text = "That's the whole story. Reset to see it again, or play to go on."
            self.tell(protocol.Notice("notice", "ended", text))
            self._tell_status(playback)

    def _pace(self, playback: Playback) -> float:
        return self._speed * playback.view.speed if self._playing and not playback.held else 0.0

    def _send_frame(self, playback: Playback) -> None:
        self._stale = False
        began, reading = time.perf_counter(), None
        if began >= self._next_reading or not self._playing:
            reading = playback.reading()
            # The lesser of the last two, so that loading a kernel leaves no gap in the charts.
            latest = time.perf_counter() - began
            cost, self._reading_cost = min(latest, self._reading_cost), latest
            self._next_reading = began + max(
                _READING_INTERVAL, min(cost / _READING_SHARE, cost + 3)
            )
        encoder = FrameEncoder(playback.view)
        picture, behind = (
            encoder.picture(thinned(playback.scene(), _MOST_POINTS)),
            self._behind and self._playing,
        )
        frame = protocol.Frame(
            picture, playback.sim.time, *playback.remembered, behind, reading, self._pace(playback)
        )
        data = encoder.finish(frame)
        with self._wake:
            if self._send and self._greeted:
                self._credit -= 1
                self._send(data)

    def _greet(self, playback: Playback) -> None:
        view, units, origin = playback.view, playback.sim.units, playback.sim.origin
        self.tell(
            protocol.Opened(
                type="opened",
                session=self.id,
                notes=playback.notes,
                featured=list(view.featured),
                tools=list(playback.sim.tools),
                tool=view.tool,
                audible=playback.sim.audible,
                steerable=playback.sim.steerable,
                charts=playback.charts(),
                own_charts=len(origin.preset.charts) if origin else 0,
                own_plots=len(origin.preset.plots(playback.sim)) if origin else 0,
                length_unit=units.length,
                time_unit=units.time,
            )
        )

    def _tell_status(self, playback: Playback) -> None:
        controls, values = playback.controls(), playback.values()
        # A table has no control of its own, and would be thousands of numbers in each message.
        shown = {c.name: values[c.name] for c in controls}
        shown |= {
            c.name: "custom" for c in controls if not c.parts and isinstance(shown[c.name], list)
        }
        engine = playback.sim.engine
        self.tell(protocol.Status("status", controls, shown, self._playing, self._speed, engine))


def _joined(old: protocol.Command, new: protocol.Command) -> protocol.Command | None:
    """One command that does the work of both: a slider's last position, or a drag's whole path."""
    if isinstance(new, protocol.UseTool) and isinstance(old, protocol.UseTool):
        return replace(new, path=old.path + new.path) if not old.done else None
    if isinstance(new, protocol.SetValue) and isinstance(old, protocol.SetValue):
        return new if new.name == old.name else None
    return new if new.type == old.type and new.type in ("seek", "speed", "steer") else None


def _in_words(error: Exception) -> str:
    if isinstance(error, InputError | SimulationError):
        return str(error)
    _log.error("A session failed", exc_info=error)
    return f"jostle has a fault here ({type(error).__name__}: {error}). The terminal has details."
