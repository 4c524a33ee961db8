"""The universe files of Princeton's N-body assignment."""

import math
import re
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path, PurePath
from typing import Any, cast

import numpy as np

from jostle.core import colors
from jostle.core.errors import InputError, warn
from jostle.core.framing import View
from jostle.core.simulation import AnySimulation
from jostle.core.units import UNITS, conversions
from jostle.core.validation import require_memory
from jostle.files import omissions
from jostle.files.atomic import replacing
from jostle.sims.nbody.model import NBody
from jostle.sims.nbody.presets.planets import COLORS
from jostle.view.presenter import framing

G = 6.67e-11
_FIELDS = ("x", "y", "vx", "vy", "mass")
_FORM = (
    "A universe file has the number of bodies, the radius, then x y vx vy mass picture for each."
)


def _number(word: str) -> float:
    try:
        return float(word.replace("−", "-")) if "_" not in word else math.nan
    except ValueError:
        return math.nan


class _Words:
    def __init__(self, text: str) -> None:
        self._text = text
        self._found: Iterator[re.Match[str]] = re.finditer(r"\S+", text)

    def take(self, count: int) -> list[re.Match[str]]:
        return list(islice(self._found, count))

    def wrong(self, word: re.Match[str], wanted: str) -> InputError:
        line = self._text.count("\n", 0, word.start()) + 1
        return InputError(f"Line {line} has {word[0][:40]!r} where {wanted} belongs. {_FORM}")


def is_one(text: str) -> bool:
    """By its count and its radius, which have their lines to themselves, or by a first picture."""
    lines = [words for line in text[:10_000].splitlines() if (words := line.split())][:8]
    words = [word for line in lines for word in line][:8]
    if len(words) < 2 or not re.fullmatch(r"[0-9]+", words[0]) or math.isnan(_number(words[1])):
        return False
    pictured = [math.isnan(_number(word)) for word in words] == [False] * 7 + [True]
    lengths = [len(line) for line in lines]
    return (lengths[:2] == [1, 1] and lengths[2:3] < [7]) or (pictured and lengths[:2] != [8, 8])


def from_text(text: str, parameters: Mapping[str, Any]) -> AnySimulation:
    require_memory(20 * len(text), "This file")
    words = _Words(text)
    head = words.take(2)
    if not re.fullmatch(r"[0-9]{1,9}", head[0][0]):
        raise words.wrong(head[0], "the number of bodies")
    count, radius = int(head[0][0]), _number(head[1][0])
    if not 0 < radius < math.inf:
        raise words.wrong(head[1], "the radius")

    numbers, pictures = [], []
    for body in range(count):
        if len(row := words.take(6)) < 6:
            raise InputError(f"It promises {count:,} bodies but has {body:,}. It may be cut off.")
        numbers.append([_number(word[0]) for word in row[:5]])
        for word, value, field in zip(row, numbers[-1], _FIELDS, strict=False):
            if not math.isfinite(value):
                raise words.wrong(word, f"body {body + 1}'s {field}")
        if not math.isnan(_number(row[5][0])):
            raise words.wrong(row[5], f"the name of body {body + 1}'s picture")
        pictures.append(PurePath(row[5][0]).stem)
    if len(more := words.take(6)) == 6 and all(math.isfinite(_number(w[0])) for w in more[:5]):
        warn(f"The file counts {count:,} bodies, so those after them were left out.")

    table, (kinds, kind) = np.reshape(numbers, (-1, 5)), np.unique(pictures, return_inverse=True)
    palette = np.resize(colors.PALETTE, (len(kinds), 3))
    for k, name in enumerate(kinds):
        if name.lower() in COLORS:
            palette[k] = colors.from_hex(COLORS[name.lower()])
    sim = NBody(
        table[:, :2],
        table[:, 2:4],
        table[:, 4],
        inertia=np.minimum(
            table[:, 4], 0
        ),  # Its a = F / m has a negative mass fall like any other.
        name=pictures,
        color=palette[kind],
        **{"units": "si", "G": G, **parameters},
    )
    # The assignment's frame is a square that reaches to the radius.
    sim.view = View(center=(0, 0, 0), radius=radius, display={"names": count <= 20})
    return sim


def left_out(sim: NBody) -> list[str]:
    if sim.dim == 3 and (sim.position[:, 2].any() or sim.velocity[:, 2].any()):
        raise InputError("A universe file is 2D, and these bodies are in 3D. Switch to 2D first.")
    if sim.parameters.G <= 0 or (sim.inertia != sim.mass)[sim.mass < 0].any():
        raise InputError("A universe file has gravity that attracts, and this scene's doesn't.")
    kinds = {"charges": sim.charge, "nuclear charges": sim.nuclear_charge, "radii": sim.radius}
    kinds |= {"which bodies are fixed": sim.fixed, "inertias": sim.inertia != sim.mass}
    numerics = "integrator dt step_angle precision method tolerance device".split()
    lost = [name for name, values in kinds.items() if values.any()]
    return lost + omissions.settings(sim, ("units", "G", "k_e", *numerics))


def write(sim: AnySimulation, path: Path) -> None:
    bodies, p = cast(NBody, sim), sim.parameters
    if lost := left_out(bodies):
        warn(f"A universe file holds only masses and their motion. It left out: {', '.join(lost)}.")
    to_si = {"length": 1.0, "speed": 1.0} | conversions(sim.units, UNITS["si"])
    length, speed = to_si["length"], to_si["speed"]
    # The format fixes G, so the masses take up any difference, and the orbits stay the same.
    mass = bodies.mass * (p.G / G * length * speed**2)
    table = np.column_stack([length * bodies.position[:, :2], speed * bodies.velocity[:, :2], mass])
    view = framing(sim)
    lines = [str(len(table)), repr(length * (view.radius + max(map(abs, view.center))))]
    for row, name in zip(table.tolist(), bodies.name.tolist(), strict=True):
        picture = re.sub(r"[\s/\\]", "_", name) or "body"
        lines.append(" ".join(f"{value!r:>24}" for value in row) + f"  {picture}.gif")
    with replacing(path) as file:
        file.write("\n".join([*lines, ""]).encode())
