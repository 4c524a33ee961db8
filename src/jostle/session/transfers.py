"""Files on their way into an experiment, and out of one."""

import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from pydantic import ValidationError

from jostle import files
from jostle.core.errors import InputError, warnings_to
from jostle.core.framing import View
from jostle.core.simulation import AnySimulation
from jostle.files import formats, lessons
from jostle.files.omissions import in_words
from jostle.files.recipes import same_state
from jostle.files.script import STATE_FILE, script
from jostle.session import protocol, starts
from jostle.session.encoding import framed
from jostle.session.playback import Playback
from jostle.session.work import FILE_ADDRESS, Work
from jostle.view.stage import Stage


@dataclass(frozen=True)
class Received:
    """A command that a page can't send as a message, for its size."""

    contents: dict[str, bytes]
    adding: bool  # to the running scene, rather than in its place
    draft: protocol.Document | None = None  # of the work that a page has kept
    answers: dict[str, str] = field(default_factory=dict)
    type: str = "received"

    @classmethod
    def unpacked(cls, upload: protocol.Upload, body: bytes) -> "Received":
        if len(upload.names) != len(upload.sizes) or sum(upload.sizes) != len(body):
            raise InputError("The file didn't arrive whole. Try again.")
        contents, start = {}, 0
        for name, size in zip(upload.names, upload.sizes, strict=True):
            contents[name], start = body[start : start + size], start + size
        if not upload.draft:
            return cls(
                contents, upload.adding, answers={str(k): v for k, v in upload.answers.items()}
            )
        try:
            document = protocol.DOCUMENTS.validate_json(contents.pop(upload.names[0]))
        except ValidationError:
            raise InputError(protocol.UNREADABLE) from None
        return cls(contents, False, document)

    def opened(self) -> tuple[AnySimulation, Work]:
        sim = files.receive(self.contents, self.answers)
        if not (sim.origin or sim.view.title):
            title = Path(next(iter(self.contents))).stem.removesuffix(".json")[:200]
            sim.view = sim.view.model_copy(update={"title": title})
        return sim, Work(self.draft or protocol.Document(FILE_ADDRESS), kept=-1)


def take(playback: Playback, received: Received) -> None:
    sim, work = received.opened()
    original = playback.made.original
    if received.adding:
        playback.edit(lambda stage: stage.presenter.include(stage, sim))
        return
    playback.open(sim, work)
    if received.draft and received.draft.address != FILE_ADDRESS and type(sim) is type(original):
        playback.note(original=original, own_start=True)


def whole(playback: Playback, title: str = "") -> AnySimulation:
    """The experiment as it is saved: with its notebook, and with its start if it has left that."""
    sim, attached = playback.as_seen(), {}
    if playback.notebook and not playback.notebook.is_blank:
        attached["notebook"] = playback.notebook.model_dump_json().encode()
    with warnings_to(lambda text: None):
        if not (playback.personal or same_state(start := playback.restarted(), sim)):
            start.view = View()
            attached["start"] = files.encoded(".npz", start.save)
    sim.view = sim.view.model_copy(update={"title": title or sim.view.title, "attached": attached})
    return sim


def shared(playback: Playback, from_the_start: bool, for_teachers: bool) -> bytes:
    """For a link: a scene, if that is shorter and makes the very same, or else an .npz file."""
    sim = playback.as_seen(playback.restarted() if from_the_start else None)
    if not for_teachers:
        sim = starts.for_a_class(sim) if from_the_start else lessons.for_pupils(sim)
    state = files.encoded(".npz", sim.save)
    with suppress(InputError), warnings_to(lambda text: None):
        if not sim.time and len(scene := files.encoded(".toml", sim.save)) < len(state) / 2:
            again = files.receive({"scene.toml": scene}, {})
            if same_state(again, sim) and again.parameters == sim.parameters:
                return scene
    return state


def draft(playback: Playback) -> bytes:
    """The viewer's start and settings, for the page to keep in case the session is lost."""
    sim, attached = playback.as_seen(playback.restarted()), playback.made.original.view.attached
    notebook = {name: attached[name] for name in attached.keys() & {"notebook"}}
    sim.view = sim.view.model_copy(update={"attached": notebook})
    content = files.encoded(".npz", sim.save)
    return framed(protocol.FILES.dump_json(protocol.File("draft.npz", "draft")), [content])


def _readable(sim: AnySimulation) -> AnySimulation:
    """For a file of text. A lesson's knobs are at their first values, and a pupil sees no goal."""
    if lesson := sim.view.lesson:
        sim.view = sim.view.model_copy(
            update={"lesson": lessons.without_goals(lesson), "knobs": {}}
        )
    return sim


def omissions(playback: Playback) -> protocol.Omissions:
    sim = playback.as_seen()
    kinds = {suffix: kind for suffix, kind in formats.FORMATS.items() if kind.suits(sim)}
    return protocol.Omissions("omissions", {k: in_words(sim, kind) for k, kind in kinds.items()})


def _write_the_past(playback: Playback, path: Path) -> None:
    from jostle.files.films import writing
    from jostle.render.look import Look

    stage = Stage(playback.sim, playback.view)
    earlier = [
        past.sim for past in playback.timeline.snapshots if past.sim.time < playback.sim.time
    ]
    with writing(stage, path, Look()) as add_frame:
        for stage.sim in (*earlier, playback.sim):
            add_frame()


def exported(playback: Playback, wanted: protocol.Export) -> bytes:
    kind = formats.FORMATS.get(wanted.suffix)
    if kind is None or kind.holds not in ("state", "trajectory"):
        raise InputError(f"The lab doesn't write {wanted.suffix[:20]} files.")
    handed_out = playback.view.lesson and wanted.suffix == ".toml"  # A lesson begins at its start.
    sim = _readable(playback.as_seen(playback.restarted())) if handed_out else playback.as_seen()
    sim = whole(playback) if (wanted.suffix, wanted.purpose) == (".npz", "whole") else sim
    if playback.personal and (kind.holds == "trajectory" or wanted.purpose == "selection"):
        raise InputError("That file would give away what you are to measure.")
    if wanted.purpose == "selection":
        view, sim = sim.view, playback.presenter.selected(playback)
        sim.view = view
    # A browser would change any other name, and a .json.zip must have that of its entry.
    stem = re.sub(r"[^\w ,'’()+=&-]+", "_", playback.notes.title)[:60].strip() or "jostle"
    if kind.holds == "trajectory":
        content = files.encoded(wanted.suffix, lambda path: _write_the_past(playback, path))
    else:
        content = files.encoded(wanted.suffix, sim.save, stem * (wanted.suffix == ".json.zip"))
    header = protocol.File(
        stem + wanted.suffix, "listen" if wanted.purpose == "listen" else "download"
    )
    return framed(protocol.FILES.dump_json(header), [content])


def as_python(playback: Playback) -> tuple[protocol.Script, bytes | None]:
    """The script, and the file that goes with it, if it needs one."""
    sim, plain = playback.as_seen(), playback.made.untouched and not playback.personal
    sim = _readable(sim) if sim.view.lesson and sim.view.lesson.pupils_copy else sim
    text, needs_file = script(sim, playback.made.first if plain else None)
    message = protocol.Script("script", text, "")
    if not needs_file:
        return message, None
    header = protocol.FILES.dump_json(protocol.File(STATE_FILE))
    return replace(message, file=STATE_FILE), framed(header, [files.encoded(".npz", sim.save)])
