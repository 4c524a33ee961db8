"""Gets machine code from the cache, or from a compiler.

That is a process of its own, so this one neither imports Numba nor waits on it for Python's lock,
and the changes made to Numba there can't reach a user's own functions.
"""

import atexit
import json
import os
import subprocess
import sys
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

from jostle.core.kernels import store
from jostle.core.kernels.calling import CONSTANTS, Entry
from jostle.core.kernels.digest import digest
from jostle.core.kernels.targets import NATIVE, Target

Job = Sequence[tuple[Entry, int]]  # each with the place of one of its signatures
_idle: dict[int, list[subprocess.Popen[bytes]]] = defaultdict(list)  # by the target's lanes
_started: set[subprocess.Popen[bytes]] = set()


def name_of(job: Job, target: Target) -> str:
    parts = [(entry, entry.symbol(place), entry.signatures[place]) for entry, place in job]
    return (
        f"{job[0][0].py_func.__name__}-{digest(parts, target, [*CONSTANTS], object.__basicsize__)}"
    )


def _compiler(lanes: int) -> subprocess.Popen[bytes]:
    with suppress(IndexError):
        while (process := _idle[lanes].pop()).poll() is not None:
            _end(process)
        return process
    settings = {k: v for k, v in os.environ.items() if not k.startswith("NUMBA_")}
    settings |= {"PYTHONPATH": os.pathsep.join(map(str, sys.path)), "_JOSTLE_LANES": str(lanes)}
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "jostle.core.compiler", str(os.getpid())],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=settings | {"OPENBLAS_NUM_THREADS": "1"},
    )


def _end(process: subprocess.Popen[bytes]) -> None:
    _started.discard(process)
    with suppress(OSError), process:
        process.kill()


def _compiled(job: Job, target: Target, name: str) -> bytes:
    listed = [(entry.py_func.__module__, entry.name, place) for entry, place in job]
    request = listed, target, name if target.lanes == NATIVE.lanes else None
    _started.add(process := _compiler(target.lanes))
    assert process.stdin is not None
    assert process.stdout is not None
    try:
        process.stdin.write(json.dumps(request).encode() + b"\n")
        process.stdin.flush()
        size, error = json.loads(process.stdout.readline() or '[0, "The compiler was stopped."]')
        if error or len(code := process.stdout.read(size)) < size:
            raise RuntimeError(f"Can't compile {job[0][0].name}. {error}")
    except BaseException:
        _end(process)
        raise
    _idle[target.lanes].append(process)
    return code


def code(job: Job, target: Target) -> bytes:
    """An object file."""
    name = name_of(job, target)
    with suppress(OSError, ValueError):
        return store.read(name)
    with store.compiling(), store.claim(name):
        with suppress(OSError, ValueError):
            return store.read(name)
        store.write(name, found := _compiled(job, target, name))
        return found


def address(entry: Entry, place: int) -> int:
    """Of its wrapper, once that is in memory."""
    from jostle.core.compiler import backend

    return backend.loaded(code([(entry, place)], backend.in_memory(NATIVE)), entry.symbol(place))


@atexit.register
def end_compilers() -> None:
    for process in [*_started]:
        process.kill()  # One that is busy is closed by the thread that waits for it.
    for processes in [*_idle.values()]:
        while processes:
            _end(processes.pop())


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)
    os.register_at_fork(after_in_child=_started.clear)
