"""Helper processes that end with the one that started them."""

import os
import threading
import time
from contextlib import suppress

_BETWEEN_LOOKS = 0.3  # seconds


def end_with(parent: int) -> None:
    """One that is killed outright can't stop its helpers, so they watch for that."""

    import psutil

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(_BETWEEN_LOOKS)
        os._exit(1)

    threading.Thread(target=watch, name="jostle-watch", daemon=True).start()
