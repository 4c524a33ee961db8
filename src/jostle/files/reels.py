"""A file that grows a frame at a time, and can be taken up again from a mark."""

import hashlib
import os
import shutil
from abc import ABC, abstractmethod
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, ClassVar, NamedTuple

from jostle.files.atomic import put_in_place, scratch_beside
from jostle.render.look import Look
from jostle.view.stage import AnyStage

_SAMPLE = 65_536  # bytes


class Mark(NamedTuple):
    """How far a reel had come, with all of that on the disk."""

    frames: int = 0
    size: int = 0
    digest: str = ""  # of its end, which tells it from another run's


class Reel(ABC):
    """Opening one drops whatever lies after the mark that is `kept`."""

    spooled_as: ClassVar[str] = ""  # the extension while it grows, if that is not its own

    def __init__(self, path: Path, stage: AnyStage, look: Look, kept: Mark) -> None:
        self.path, self.stage, self.look, self.frames = path, stage, look, kept.frames

    @classmethod
    def check(cls, look: Look) -> None:
        """Refuses a look that it can't have."""
        return

    @classmethod
    @abstractmethod
    def holds(cls, path: Path, mark: Mark) -> bool:
        """Whether that file goes at least as far as the mark."""

    @abstractmethod
    def add(self) -> None:
        """A frame of the stage as it is."""

    @abstractmethod
    def mark(self) -> Mark: ...

    @abstractmethod
    def close(self) -> None:
        """Even after a failure, this leaves whole frames."""

    @classmethod
    def deliver(cls, spool: Path, path: Path, look: Look) -> None:
        """Make `path` of a closed reel."""
        with scratch_beside(path) as partial:
            same_disk = spool.stat().st_dev == partial.parent.stat().st_dev
            put_in_place(spool if same_disk else Path(shutil.copyfile(spool, partial)), path)


def _digest(file: BinaryIO, size: int) -> str:
    file.seek(max(size - _SAMPLE, 0))
    return hashlib.sha256(file.read(min(size, _SAMPLE))).hexdigest()


class ByteReel(Reel):
    """For a format whose frames simply follow one another."""

    trailer: ClassVar[bytes] = b""

    def __init__(self, path: Path, stage: AnyStage, look: Look, kept: Mark) -> None:
        super().__init__(path, stage, look, kept)
        # With no buffer, a write that fails leaves nothing behind to fail again.
        self._file, self._size = path.open("r+b" if kept.frames else "x+b", 0), kept.size
        self._file.truncate(kept.size)

    @classmethod
    def holds(cls, path: Path, mark: Mark) -> bool:
        with suppress(OSError), path.open("rb") as file:
            return _digest(file, mark.size) == mark.digest
        return False

    def _write(self, content: bytes) -> None:
        self._file.seek(self._size)
        rest = memoryview(content)
        while rest:
            rest = rest[self._file.write(rest) :]
        self._size += len(content)

    def mark(self) -> Mark:
        os.fsync(self._file.fileno())
        return Mark(self.frames, self._size, _digest(self._file, self._size))

    def close(self) -> None:
        with self._file:
            self._file.truncate(self._size)
            self._write(self.trailer)
