"""Ctrl-C and its kin, which wait while a frame or a checkpoint is being written."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager


class Stopper:
    """The first signal raises `KeyboardInterrupt`. Another would only lose what is being kept."""

    def __init__(self) -> None:
        self._holding = self._asked = self._raised = False
        for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"):
            number = getattr(signal, name, None)
            if number and signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                signal.signal(number, self._hear)

    def _hear(self, *_: object) -> None:
        self._asked = True
        self._raise_if_due()

    def _raise_if_due(self) -> None:
        if self._asked and not (self._holding or self._raised):
            self._raised = True
            raise KeyboardInterrupt

    @contextmanager
    def held(self) -> Iterator[None]:
        self._holding = True
        try:
            yield
        finally:
            self._holding = False
        self._raise_if_due()
