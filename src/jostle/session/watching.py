"""The event, measurements, section and map that a viewer types in. They are kept in the view."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from pydantic_core import from_json

from jostle.core.errors import InputError
from jostle.core.framing import Section, View
from jostle.files import recipes
from jostle.view.stage import AnyStage
from jostle.view.typing_in import Blank, Entry, Form

OLDEST = ("measure", "event")  # The others give way to a formula's constant of the same name.
KINDS = (*OLDEST, "section", "map")


def forms(stage: AnyStage) -> list[Form]:
    sim, (measure, event) = stage.sim, stage.presenter.examples(stage.sim)
    names = [*(name for name in sim.measurements if "_" not in name), *sim.functions]
    known = f"It knows t, {', '.join(names[:16])}{', and more' * (len(names) > 16)}."
    return [
        Form(
            "measure",
            "Measurement",
            f"It gets a chart. {known}",
            [Blank("name", "Name", "mine"), Blank("formula", "Value", measure)],
        ),
        Form(
            "event",
            "Event",
            f"The run pauses where it changes sign or comes true. {known}",
            [Blank("formula", "Pause at", event)],
        ),
        Form(
            "section",
            "Poincaré section",
            f"A chart with a point for each time that it changes sign or comes true. {known}",
            [
                Blank("event", "A point at", event),
                Blank("x", "Across", "t"),
                Blank("y", "Up", measure),
            ],
        ),
    ]


def entries(view: View) -> list[Entry]:
    found = [
        Entry("measure", {"name": name, "formula": text}) for name, text in view.measure.items()
    ]
    found += [Entry("section", dict(view.section))] if view.section else []
    return found + [Entry("event", {"formula": view.event})] * bool(view.event)


def written(view: View, kind: str, old: Entry | None, new: Entry | None) -> Any:
    """The view's field of that kind."""
    if kind == "section":
        return new and {k: new.values.get(k, "").strip() for k in Section.model_fields}
    if new and not new.values.get("formula", "").strip():
        raise InputError("The formula is empty.")
    if kind == "event":
        return new.values["formula"].strip() if new else ""
    kept = {k: text for k, text in view.measure.items() if not old or k != old.values.get("name")}
    name = new.values.get("name", "").strip() or f"({new.values['formula'][:60]})" if new else ""
    if name in kept:
        raise InputError(f"There is already a measurement called {name!r}.")
    return kept | {name: new.values["formula"].strip()} if new else kept


def changed(stage: AnyStage, kind: str, value: Any) -> View:
    """In an address, all but the event are JSON."""
    try:
        value = from_json(value) if kind != "event" and isinstance(value, str) else value
    except ValueError:
        raise InputError(f"As text, {kind} must be JSON.") from None
    (trial := stage.sim.copy()).view = View()
    trial.view = recipes.viewed(trial, {kind: value})
    recipes.require_formulas(trial, stage.view)
    return stage.view.model_copy(update={kind: getattr(trial.view, kind)})


def differences(view: View, usual: View) -> Mapping[str, Any]:
    changed = {k for k in KINDS if getattr(view, k) != getattr(usual, k)}
    own = view.model_dump(include=changed, exclude_defaults=True) if changed else {}
    return {k: own.get(k, getattr(view, k)) for k in KINDS if k in changed}


def is_meant(name: str, value: Any) -> bool:
    """Whether a setting is one of the `KINDS`, and no constant."""
    whole = value is None or isinstance(value, Mapping) or str(value).startswith(("{", "null"))
    return name in OLDEST or (name in KINDS and whole)
