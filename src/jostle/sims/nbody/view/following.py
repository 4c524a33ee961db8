"""The body that the camera stays on. `follow` is its name or its id."""

import numpy as np

from jostle.core.errors import unknown
from jostle.core.validation import Integers
from jostle.sims.nbody.bodies import Bodies
from jostle.view.controls import Choice

_WORDS = {"nothing": "Nothing", "centre": "Centre of mass"}
_MOST_LISTED = 20


def followed(bodies: Bodies, follow: str) -> Integers:
    """Its row, if there is one."""
    if follow in _WORDS:
        return np.empty(0, dtype=np.int64)
    return np.flatnonzero(bodies.ids == int(follow) if _is_id(follow) else bodies.name == follow)[
        :1
    ]


def _is_id(follow: str) -> bool:
    return follow.isascii() and follow.isdecimal() and len(follow) < 16


def checked(bodies: Bodies, follow: str) -> str:
    """A number is an id, perhaps of a body that has merged away, unless it is only a name."""
    if follow in _WORDS or len(followed(bodies, follow)):
        return follow
    if not _is_id(follow):
        names = np.unique(bodies.name[bodies.name != ""])[:100].tolist()
        raise unknown("body to follow", follow, [*_WORDS, *names])
    return str(next(iter(bodies.ids[bodies.name == follow]), follow))


def by_id(bodies: Bodies, follow: str) -> str:
    """As the lab keeps it, so that it outlasts a change of name."""
    rows = followed(bodies, follow)
    return str(bodies.ids[rows[0]]) if len(rows) else follow if follow in _WORDS else "nothing"


def in_a_table(bodies: Bodies, follow: str) -> str:
    """For the same bodies read back from a table, whose ids are their rows."""
    for row in followed(bodies, follow):
        name = str(bodies.name[row])
        clear = name and not (name in _WORDS or _is_id(name)) and (bodies.name == name).sum() == 1
        return name if clear else str(row)
    return by_id(bodies, follow)


def choices(bodies: Bodies, follow: str) -> list[Choice]:
    named = np.flatnonzero(bodies.name != "")[:_MOST_LISTED]
    listed = named if len(named) else np.argsort(-bodies.mass, kind="stable")[:8]
    return [
        *(Choice(*word) for word in _WORDS.items()),
        *(
            Choice(str(bodies.ids[i]), str(bodies.name[i]) or f"Body {bodies.ids[i]}")
            for i in np.union1d(listed, followed(bodies, follow))
        ),
    ]
