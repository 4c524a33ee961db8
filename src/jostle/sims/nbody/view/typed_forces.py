"""The lab's forms for typed forces."""

from __future__ import annotations

from itertools import count
from typing import Any

from jostle.core.errors import InputError
from jostle.sims.nbody import typed
from jostle.sims.nbody.model import NBody
from jostle.view.typing_in import Blank, Entry, Form, set_with_new_constants

_NAME, _ON = Blank("name", "Name", "any"), Blank("on", "On", "all, or their names")


def _help(kind: str, words: str) -> str:
    return f"{words} It knows {', '.join(typed.VARIABLES[kind])}. Any other name gets a slider."


def forms(dim: int) -> list[Form]:
    axes = [Blank(k, f"Along {k}", f"-b*v{k}") for k in "xyz"[:dim]]
    energy = Blank("potential", "Energy", "k*r^2/2")
    pair = Blank("pair", "Energy", "4*(r^-12 - r^-6)"), Blank("cutoff", "Cutoff", "none")
    return [
        Form("force", "Force", _help("force", "On each body."), [_NAME, *axes, _ON]),
        Form(
            "potential", "Potential", _help("potential", "A body's energy."), [_NAME, energy, _ON]
        ),
        Form(
            "pair",
            "Pair potential",
            _help("pair", "The energy of two bodies."),
            [_NAME, *pair, _ON],
        ),
    ]


def _text(value: Any) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def entries(sim: NBody) -> list[Entry]:
    found = []
    for name, force in sim.parameters.forces.items():
        kind, values = typed.kind_of(force), {"name": name, "cutoff": "", **force}
        if kind == "force":
            values |= dict(zip("xyz", (*values.pop("force"), 0.0), strict=False))
        values["on"] = ", ".join(map(str, force.get("on", ())))
        found.append(Entry(kind, {key: _text(value) for key, value in values.items()}))
    return found


def _force(sim: NBody, entry: Entry) -> typed.Force:
    values = {key: text.strip() for key, text in entry.values.items() if text.strip()}
    if entry.kind not in typed.VARIABLES:
        raise InputError("A force is typed as a force, a potential or a pair potential.")
    axes = [values.get(k, "0") for k in "xyz"[: sim.dim]]
    force: typed.Force = {entry.kind: axes if entry.kind == "force" else values.get(entry.kind, "")}
    if values.get("cutoff", "none") != "none":
        force["cutoff"] = values["cutoff"].replace(",", ".")
    if (on := values.get("on", "all")) != "all" or on in sim.name:
        words = [on] if on in sim.name else [word.strip() for word in on.split(",") if word.strip()]
        force["on"] = [int(w) if w.isdecimal() and w not in sim.name else w for w in words]
    return force


def write(sim: NBody, old: Entry | None, new: Entry | None) -> None:
    gone, forces = old.values.get("name") if old else None, sim.parameters.forces
    own = {}
    if new:
        unused = (name for k in count(1) if (name := f"{new.kind} {k}") not in forces)
        if (name := new.values.get("name", "").strip() or next(unused)) in forces and name != gone:
            raise InputError(f"There is already a force called {name!r}.")
        own = {name: _force(sim, new)}
    parts = [own if name == gone else {name: force} for name, force in forces.items()]
    forces = {k: v for part in (*parts, own) for k, v in part.items()}
    set_with_new_constants(changed := sim.copy(), {"forces": forces})
    sim.take_forces(changed) if new else sim.become(changed)
