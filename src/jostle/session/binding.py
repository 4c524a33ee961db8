"""Which notebook an experiment has. The page edits it, and sends it here to be saved."""

import hashlib
import json
from typing import Any

import numpy as np

from jostle.core.errors import InputError, warn
from jostle.core.lesson import Lesson
from jostle.core.simulation import AnySimulation
from jostle.files import notebooks
from jostle.session import protocol
from jostle.session.playback import Playback
from jostle.session.work import FILE_ADDRESS

# What 0.2.0 kept the gallery's lessons' notebooks under. Their steps are in the same places.
_IN_THE_GALLERY = {
    "lessons/boyle": "24po76kx0ayts",
    "lessons/cooling": "w4bptfi9sh6m",
    "lessons/coulomb": "3ly1w1v8t36g7",
    "lessons/cyclotron": "272vrvg7neoqq",
    "lessons/diffusion": "2ft553y75b7i",
    "lessons/kepler": "2bxb9d65d4fb2",
    "lessons/olbers": "34884mkfw0tia",
    "lessons/orbit": "bm1kbwntkdl7",
    "lessons/overtones": "2dgwiwhjsi98x",
    "lessons/pendulum": "3a64cvwgabdq7",
}
_OF_A_STEP = {*"title text set camera run goal predict ask choices plot".split()}


def _as_javascript(value: Any) -> str:
    if isinstance(value, dict):
        return (
            f"{{{','.join(f'{_as_javascript(k)}:{_as_javascript(v)}' for k, v in value.items())}}}"
        )
    if isinstance(value, list):
        return f"[{','.join(map(_as_javascript, value))}]"
    if not isinstance(value, float):
        return json.dumps(value, ensure_ascii=False)
    if value and not 1e-6 <= abs(value) < 1e21:
        return np.format_float_scientific(value, trim="-", exp_digits=1)
    return np.format_float_positional(value + 0.0, trim="-")


def former_name(subject: Lesson | str) -> str:
    """0.2.0's hash of a lesson's wording, or of another experiment's address."""
    if isinstance(subject, Lesson):
        steps = [step.model_dump(include=_OF_A_STEP) for step in subject.steps]
        subject = _as_javascript([subject.text, steps])
    digest = 0
    for letter in subject:
        digest = (digest * 1099511628211 ^ ord(letter)) % 2**64
    return np.base_repr(digest, 36).lower()


def _physics(sim: AnySimulation, lesson: Lesson) -> str:
    digest = hashlib.sha256(
        repr((sim.parameters.model_dump(), lesson.start, lesson.unknowns)).encode()
    )
    for name in sim.arrays:
        digest.update(np.asarray(getattr(sim, name)).tobytes())
    return digest.hexdigest()[:16]


def binding(playback: Playback) -> protocol.Binding:
    """A lesson stays the same one while it keeps its identity, and its title or its physics."""
    document, lesson, title = (
        playback.made.work.document,
        playback.view.lesson,
        playback.notes.title,
    )
    identity, saved = playback.identity, playback.made.work.notebook
    if not saved and (text := playback.made.original.view.attached.get("notebook")):
        try:
            saved = notebooks.read(text)
        except InputError as error:
            warn(str(error))
    own = title if document.address == FILE_ADDRESS else document.address
    names = [own]
    if saved and not document.id:
        names = [f"file {saved.id} {saved.stamp}"]
    elif lesson and not document.id:
        physics = _physics(playback.made.original, lesson)
        names = [json.dumps([identity, each]) for each in (title, physics)]
    former = _IN_THE_GALLERY.get(identity) or former_name(lesson or own)
    return protocol.Binding(
        names,
        former,
        identity,
        notebooks.outline(lesson),
        saved and notebooks.aligned(saved, lesson),
        notebooks.fingerprint(lesson),
    )


def keep(playback: Playback, sent: protocol.KeepNotebook) -> list[protocol.Message | bytes]:
    so_far = "" if sent.first else playback.notebook_so_far
    playback.notebook_so_far = text = (so_far + sent.part)[: notebooks.LARGEST + 1]
    if not sent.last:
        return []
    try:
        given = notebooks.read(text)
    except InputError as error:
        return [protocol.Kept("kept", sent.id, None, str(error))]
    playback.notebook = now = notebooks.aligned(given, playback.view.lesson)
    return [protocol.Kept("kept", sent.id, None if now is given else now, "")]
