"""The list of presets. It is cached, since finding them imports every simulation."""

from jostle.core.cache import cache_folder, cached, source_fingerprint


def _listing() -> bytes:
    from jostle.sims import catalogue

    width = max(map(len, catalogue()))
    return "\n".join(f"{k:{width}}  {p.notes.summary}" for k, p in catalogue().items()).encode()


def listing() -> str:
    return cached(cache_folder() / "lists" / source_fingerprint(), _listing).decode()
