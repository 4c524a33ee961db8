"""A compiler. For each line that `kernels.compiling` sends, it answers with an object file."""

import gc
import json
import os
import signal
import sys
import traceback
from importlib import import_module
from typing import Any

signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for its parent to handle.
gc.set_threshold(1_000_000)  # Compiling makes millions of objects that last.


def _compiled(listed: list[tuple[str, str, int]], fields: list[Any], name: str | None) -> bytes:
    from jostle.core.compiler import backend, lowering, wrappers
    from jostle.core.kernels import calling, compiling, targets

    for module, _, _ in listed:
        import_module(module)
    job = [(calling.ENTRIES[entry], place) for _, entry, place in listed]
    target = targets.Target._make(tuple(f) if isinstance(f, list) else f for f in fields)
    if name and compiling.name_of(job, target) != name:
        raise ImportError("Its source has changed since it was imported. Start Python again.")
    modules: dict[str, str] = {}
    for entry, place in job:
        part, symbol = lowering.lowered(entry, entry.signatures[place]), entry.symbol(place)
        modules |= part.library.modules
        modules[symbol] = wrappers.of(part, entry.signatures[place], symbol, target)
    return backend.compiled(modules.values(), {e.symbol(place) for e, place in job}, target)


def main() -> None:
    from jostle.core.processes import end_with

    end_with(int(sys.argv[1]))
    with os.fdopen(os.dup(1), "wb") as answers:
        os.dup2(2, 1)  # so that nothing else is printed among them
        for line in sys.stdin:
            try:
                code, error = _compiled(*json.loads(line)), ""
            except Exception:
                code, error = b"", traceback.format_exc()
            answers.write(json.dumps([len(code), error]).encode() + b"\n" + code)
            answers.flush()


main()
