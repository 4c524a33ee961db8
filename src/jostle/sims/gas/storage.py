"""A gas's state as named arrays, and back."""

from dataclasses import replace
from typing import Any

import numpy as np

from jostle.core.errors import InputError
from jostle.core.storage import Arrays, Keys
from jostle.core.validation import stored
from jostle.sims.gas import dynamics
from jostle.sims.gas.analysis import sampling
from jostle.sims.gas.blocks import Blocks
from jostle.sims.gas.engine import grid as grids
from jostle.sims.gas.engine import layout
from jostle.sims.gas.engine.bonds import MOST_BONDS
from jostle.sims.gas.engine.layout import CELL, KIND, LEVEL, PARTNER, SINCE, EventArrays
from jostle.sims.gas.engine.schedule import build_tournament
from jostle.sims.gas.parameters import GasParameters
from jostle.sims.gas.particles import MOST_SPECIES, Particles
from jostle.sims.gas.setup import overlaps
from jostle.sims.gas.state import State, World

_STATE = Keys("position velocity radius mass color species time steps ticks")
_WORLD, _EVENTS = Keys("names began tick window"), Keys("images bonds links tally counters")
_AVERAGES = Keys(
    "origin profile recent window_origin halfway diffusions window_ticks first_profile path"
)
_BLOCKED, _BLOCKS = Keys("pressure transport"), Keys("marks stride waited")


def pack(state: State) -> Arrays:
    world, gas = state.world, state.gas
    arrays = _STATE.pack(state) | _WORLD.pack(world) | _EVENTS.pack(gas, "events.")
    arrays |= _AVERAGES.pack(state.averages, "averages.")
    for key, field in _BLOCKED.items():
        arrays |= _BLOCKS.pack(getattr(state.averages, field), f"averages.{key}.")
    return arrays | {
        "box": world.grid.box[: state.dim],
        "cells": world.grid.shape,
        "piston": np.array([state.walls.length, state.walls.since]),
        "events.last": gas.motion[:, : SINCE + 1],
        "events.due": gas.due[len(state) :],
    }


class _Checked:
    """Kernels trust their indices, so every one from a file is checked here."""

    def __init__(self, arrays: Arrays) -> None:
        self.arrays = arrays

    def floats(self, name: str, *shape: int, least: float = -np.inf) -> Any:
        return stored(self.arrays, name, *shape, least=least)

    def integers(self, name: str, kind: type, *shape: int) -> Any:
        self.floats(name, *shape)
        self.require(
            name, self.arrays[name].dtype.kind == "i" and self.arrays[name].ndim == len(shape)
        )
        return (
            np.array(self.arrays[name], dtype=kind, order="C") if shape else int(self.arrays[name])
        )

    def require(self, name: str, *conditions: Any) -> None:
        if not all(np.all(condition) for condition in conditions):
            raise InputError(f"Its array {name!r} doesn't fit the rest.")


def _event_arrays(read: _Checked, particles: Particles, world: World) -> EventArrays:
    count, grid = len(particles), world.grid
    links = read.integers("events.links", np.int32, count, 8)
    kind, partner, level = links[:, KIND], links[:, PARTNER], links[:, LEVEL]
    read.require(
        "events.links",
        level == grids.levels_of(dynamics.reach_of(particles.radius, world.polarity)),
    )
    partners = np.where(kind >= layout.COLLISION, count, 2 * grid.dim)
    cell = links[:, CELL:LEVEL]
    read.require(
        "events.links", partner >= 0, partner < partners, cell >= 0, cell < grid.shape[level]
    )
    slots = 0 if world.polarity is None else MOST_BONDS[grid.dim]
    bonds = read.integers("events.bonds", np.int32, count, slots)
    read.require("events.bonds", bonds < count)
    due = np.tile(read.integers("events.due", np.int64, count), 2)
    read.require("events.due", due.view(np.float64) >= read.floats("time"))
    winner = np.zeros(2 * count, dtype=np.int32)
    build_tournament(due, winner)
    particles.motion[:, : SINCE + 1] = read.floats("events.last", count, 4)
    _, heads, after, _ = overlaps.listed(grid, links)
    images = read.integers("events.images", np.int32, count, 3)
    tally = read.floats("events.tally", layout.TALLIES)
    counters = read.integers("events.counters", np.int64, 2)
    own = particles.motion, particles.traits, images, bonds, links
    return EventArrays(*own, after, heads, due, winner, tally, counters)


def _averages(read: _Checked, state: State) -> State:
    blank = sampling.begin(state)
    fields: dict[str, Any] = {}
    for key, name in (_AVERAGES | _BLOCKED).items():
        key, example = f"averages.{key}", getattr(blank, name)
        if isinstance(example, Blocks):
            marks = read.floats(f"{key}.marks", -1, example.marks.shape[1])
            read.require(key, len(marks) > 0)
            counts = (read.integers(f"{key}.{part}", int) for part in ("stride", "waited"))
            fields[name] = Blocks(marks, *counts)
        elif isinstance(example, int):
            fields[name] = read.integers(key, int)
        else:
            rows = -1 if name in ("recent", "window_origin", "path") else len(example)
            fields[name] = read.floats(key, rows, *example.shape[1:]).astype(example.dtype)
    averages = replace(blank, **fields)
    followed = len(state) * (averages.window_ticks >= 0)
    read.require("averages", len(averages.recent) > 0, len(averages.window_origin) == followed)
    return replace(state, averages=averages)


def unpack(p: GasParameters, arrays: Arrays) -> State:
    read, particles = _Checked(arrays), Particles.checked(arrays)
    names = tuple(map(str, arrays["names"].ravel().tolist()))
    read.require("names", len(particles.names) <= len(names) == len(p.polarity) <= MOST_SPECIES)
    polarity = dynamics.polarity_of(particles.species, p)
    reach, box = dynamics.reach_of(particles.radius, polarity), particles.box
    level = grids.levels_of(reach)
    shape = read.integers("cells", np.int64, level.max(initial=0) + 1, 3)
    cells = shape.prod(axis=1, dtype=float)
    read.require(
        "cells", shape > 0, shape[:, len(box) :] == 1, cells <= grids.most_cells(len(particles))
    )
    grid = grids.make(shape, reach, level, box, overlaps.periodic_axes(p, len(box)))

    pace = read.floats("began"), read.floats("tick", least=1e-300), read.integers("window", int)
    read.require("window", pace[2] >= 2)
    world = World(p, grid, particles.species, names, polarity, *pace)
    length, since = read.floats("piston", 2, least=0).tolist()
    walls = dynamics.walls_at(since, length, box[0], p)
    unmeasured: Any = None
    clock = read.floats("time", least=0), read.integers("steps", int), read.integers("ticks", int)
    return _averages(
        read, State(world, walls, _event_arrays(read, particles, world), unmeasured, *clock)
    )
