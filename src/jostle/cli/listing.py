"""The list of presets. It is cached, since finding them imports every simulation."""

from contextlib import suppress

from jostle.core.cache import cache_folder, source_fingerprint
from jostle.core.errors import InputError


def listing() -> str:
    path = cache_folder() / "lists" / f"{source_fingerprint()}.txt"
    with suppress(OSError):
        return path.read_text("utf-8")
    from jostle.files.atomic import replacing
    from jostle.sims import catalogue

    width = max(map(len, catalogue()))
    text = "\n".join(f"{name:{width}}  {p.notes.summary}" for name, p in catalogue().items())
    with suppress(OSError, InputError):  # Without a cache, it is made again next time.
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as file:
            file.write(text.encode())
    return text
