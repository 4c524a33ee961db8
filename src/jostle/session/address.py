"""The settings that an experiment's address carries, and the work that it can't."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from jostle.core.errors import InputError, warn
from jostle.core.parameters import Parameters
from jostle.files.recipes import differences
from jostle.session import watching
from jostle.session.playback import Playback

_LONGEST_IN_AN_ADDRESS = 2000  # characters


def _set_parameters(playback: Playback) -> tuple[dict[str, Any], dict[str, Any]]:
    """Where they part from its preset's: those that have a control, and the rest."""
    sim = playback.unsteered()
    assert sim.origin is not None
    changed = differences(sim.parameters, sim.origin.built)
    changed |= {name: getattr(sim.parameters, name) for name in playback.made.reapplied}
    controls = playback.presenter.controls(sim) if changed else []
    shown = {c.name: changed.pop(c.name) for c in controls if c.name in changed}
    typed = {name: changed[name] for name in playback.presenter.addressed if name in changed}
    # They may speak of bodies that only the viewer's own start has.
    if playback.made.own_start or len(str(typed)) > _LONGEST_IN_AN_ADDRESS:
        new = shown.keys() - sim.origin.built.declared() if typed else set()
        return {name: value for name, value in shown.items() if name not in new}, changed
    return typed | shown, {name: value for name, value in changed.items() if name not in typed}


def _at_its_presets_address(playback: Playback) -> bool:
    origin = playback.sim.origin
    return origin is not None and origin.preset.name == playback.made.work.document.address


def changes(playback: Playback) -> dict[str, Any]:
    """The settings that its address carries, which `apply` takes."""
    if not (_at_its_presets_address(playback) and (origin := playback.sim.origin)):
        return {}
    display = differences(
        playback.display, playback.presenter.display_model.of(playback.view.display)
    )
    return (
        differences(origin.setup, origin.preset.setup())
        | _set_parameters(playback)[0]
        | display
        | {**watching.differences(playback.view, playback.made.original.view)}
    )


def unsaved(playback: Playback) -> bool:
    """Whether there is work that its address would not bring back."""
    if _at_its_presets_address(playback):
        return playback.made.own_start or bool(playback.view.lesson or _set_parameters(playback)[1])
    return playback.made.revision != playback.made.work.kept


def apply(playback: Playback, changes: Mapping[str, Any]) -> None:
    others = {
        *watching.OLDEST,
        *playback.display.declared(),
        *(playback.sim.setup or Parameters()).declared(),
    }
    together = {name: value for name, value in changes.items() if name not in others}
    together = {k: v for k, v in together.items() if not watching.is_meant(k, v)}
    for name, value in changes.items():
        if together and name in together:  # A formula needs its constants.
            _set_together(playback, together)
            together = {}
        try:
            playback.set(name, value)
        except InputError as error:  # A mail program may have added to the address.
            warn(f"A setting in the address was left out. {error}")
    if changes:
        playback.reset()
    playback.forget_undos()


def _set_together(playback: Playback, values: Mapping[str, Any]) -> None:
    if (
        values.keys() - playback.sim.parameters.declared()
        or values.keys() & playback.presenter.addressed
    ):
        with suppress(InputError):
            playback.edit(lambda stage: stage.sim.set(**values), what=None)
