"""Starts a gas, and carries it through events, ticks and the piston's arrival."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from jostle.core import pool
from jostle.core.errors import InputError, SimulationError
from jostle.core.validation import Floats
from jostle.sims.gas.analysis import sampling
from jostle.sims.gas.engine import grid as grids
from jostle.sims.gas.engine import layout
from jostle.sims.gas.engine.bonds import MOST_BONDS
from jostle.sims.gas.engine.events import run_events
from jostle.sims.gas.engine.impacts import add_kinetic
from jostle.sims.gas.engine.layout import LEVEL, SINCE, WELL, EventArrays, Indices, V, Walls
from jostle.sims.gas.engine.neighbours import find_bonds
from jostle.sims.gas.engine.predict import catch_up_all, predict_all
from jostle.sims.gas.parameters import GasParameters
from jostle.sims.gas.particles import Particles, kinetic_energy
from jostle.sims.gas.setup import overlaps
from jostle.sims.gas.state import State, World, mean_fluid
from jostle.sims.gas.theory import TIGHTEST

_EVENTS_IN_A_CALL = 100_000  # so that Ctrl-C is heard
_LEAST_EVENTS_IN_A_BATCH = 40_000
_EVENTS_FOR_A_TICK = 200  # what its bookkeeping costs


def polarity_of(species: Indices, parameters: GasParameters) -> Floats | None:
    polarity: Floats = math.sqrt(parameters.bond_strength) * np.array(parameters.polarity)
    return polarity[species] if polarity[np.unique(species)].any() else None


def reach_of(radius: Floats, polarity: Floats | None) -> Floats:
    return radius if polarity is None else np.where(polarity > 0, WELL * radius, radius)


def walls_at(time: float, length: float, side: float, p: GasParameters) -> Walls:
    speed = p.piston_speed * float(np.sign(p.piston * side - length))
    left, right = (-1.0 if t is None else t for t in p.wall_temperatures)
    return Walls(
        length, time, speed, side / 2 if p.divider else -1.0, left, right, p.wall_speed / 2
    )


def _check_piston(particles: Particles, p: GasParameters, length: float) -> None:
    side, target = particles.box[0], p.piston * particles.box[0]
    if p.divider and length <= side / 2:
        raise InputError("The piston is in the divider's way. Draw it back first.")
    if p.boundary == "periodic" and length < side:
        raise InputError("Draw the piston back before making the box periodic.")
    if target < length:
        near = side / 2 * p.divider
        squeezed = particles.volumes[particles.motion[:, 0] > near].sum() / particles.box[1:].prod()
        least = near + max(
            squeezed / TIGHTEST[particles.dim], 2.2 * particles.radius.max(initial=0)
        )
        if target < least:
            raise InputError(
                f"piston can't be {p.piston:g}: the particles would jam. "
                f"It must be at least {min(math.ceil(1000 * least / side) / 1000, 1):g}."
            )


def _pace(particles: Particles, p: GasParameters) -> tuple[float, int]:
    """The time of a tick, about one free flight, and the ticks in a window of diffusion."""
    count, dim = len(particles), particles.dim
    driven = [t for t in (*p.wall_temperatures, p.temperature * p.thermostat) if t]
    temperature = max([2 * particles.kinetic() / (dim * max(count, 1)), *driven])
    fluid = mean_fluid(particles.radius, particles.mass, particles.box, temperature)
    if fluid.temperature == 0:
        return 1.0, 40
    crossing = particles.box.min() * math.sqrt(fluid.mass / temperature)
    flight = min(1 / fluid.collision_rate, crossing / 2)
    # A heavy particle takes many collisions to forget its velocity.
    rate = (0.5 + particles.radius / fluid.diameter) ** (dim - 1)
    memory = float(((particles.mass / fluid.mass + 1) / (2 * rate)).max())
    flights = min(max(2000 / count, 1), 10)
    return flights * flight, 2 * math.ceil(max(20, min(8 * memory, 1000)) / flights)


def start(particles: Particles, p: GasParameters, before: State | None, *, check: bool) -> State:
    """A state with every event predicted anew. It goes on from `before`, if there is one."""
    time, length = (before.time, before.box[0]) if before else (0.0, particles.box[0])
    count, periodic = len(particles), overlaps.periodic_axes(p, particles.dim)
    polarity = polarity_of(particles.species, p)
    reach = reach_of(particles.radius, polarity)
    _check_piston(particles, p, length)
    overlaps.check_size(particles, reach, p, length)
    overlaps.wrap(particles, periodic)
    particles.motion[:, SINCE] = time
    grid, links = overlaps.lay_out(particles, reach, periodic)
    _, heads, after, found = cells = overlaps.listed(grid, links)
    if check:
        overlaps.check_places(particles, p, length, cells)
    bonds = np.full((count, 0 if polarity is None else MOST_BONDS[grid.dim]), -1, np.int32)
    if polarity is not None:
        find_bonds(cells, particles.motion, polarity, bonds)

    tally, counters = np.zeros(layout.TALLIES), np.zeros(2, dtype=np.int64)
    if before:
        tally[:], counters[:] = before.gas.tally, before.gas.counters
    if before is None or before.world.parameters.seed != p.seed:
        counters[layout.DRAWS] = np.random.default_rng([p.seed, 1]).integers(2**63)
    add_kinetic(tally, time, particles.kinetic() - tally[layout.KINETIC])
    tree = np.zeros(2 * count, dtype=np.int64), np.zeros(2 * count, dtype=np.int32)
    own = particles.motion, particles.traits, particles.images
    gas = EventArrays(*own, bonds, links, after, heads, *tree, tally, counters)
    walls = walls_at(time, length, particles.box[0], p)
    predict_all(gas, grid, walls, polarity, found, time)

    world = World(p, grid, particles.species, particles.names, polarity, time, *_pace(particles, p))
    unmeasured: Any = None
    state = State(world, walls, gas, unmeasured, time, before.steps if before else 0, 0)
    # The pressure's total is kept in one way with walls, and in another without.
    kept = before and before.world.parameters.boundary == p.boundary
    pressure = before.averages.pressure if before and kept else None
    return replace(state, averages=sampling.begin(state, particles.origin, pressure))


def _hold_temperature(gas: EventArrays, world: World, time: float) -> None:
    kinetic = kinetic_energy(gas.motion, gas.traits)
    wanted = world.parameters.temperature * world.grid.dim * len(gas.motion) / 2
    if kinetic > 0:
        gas.motion[:, V : V + 3] *= math.sqrt(wanted / kinetic)
        add_kinetic(gas.tally, time, wanted - kinetic)
        gas.tally[layout.HEAT] += wanted - kinetic


def forward(state: State, limit: float, most: int) -> State | None:
    """A batch of events. It works on a copy, so an interruption loses only the batch."""
    if state.time >= limit:
        return None
    world, walls, averages, gas = state.world, state.walls, state.averages, state.gas.copy()
    grid, p, time, ticks = world.grid, world.parameters, state.time, state.ticks
    found = np.empty(grids.most_found(grid, gas.links[:, LEVEL]), dtype=np.int64)
    largest = int(np.argmax(state.radius)) if len(state) else -1
    budget = _LEAST_EVENTS_IN_A_BATCH + 2 * len(state)

    while budget > 0 and time < limit and ticks - state.ticks < most:
        pool.check_cancelled()
        target = p.piston * grid.box[0]
        arrival = walls.since + (target - walls.length) / walls.speed if walls.speed else math.inf
        next_tick = world.began + (ticks + 1) * world.tick
        stop, allowed = min(limit, arrival, next_tick), min(budget, _EVENTS_IN_A_CALL)
        done, time = run_events(gas, grid, walls, world.polarity, found, stop, allowed)
        budget -= done + _EVENTS_FOR_A_TICK
        if done == allowed:
            # More may be due at this very instant, so the stop doesn't count as reached.
            time = min(time, math.nextafter(stop, 0))
            continue
        if time == next_tick:
            ticks += 1
            if len(state):
                averages = sampling.tick(
                    State(world, walls, gas, averages, time, 0, ticks), largest
                )
        holding = p.thermostat and time == next_tick
        if holding or time == arrival:
            catch_up_all(gas.motion, time)
            if holding:
                _hold_temperature(gas, world, time)
            if time == arrival:
                walls = walls_at(time, target, grid.box[0], p)
            predict_all(gas, grid, walls, world.polarity, found, time)

    if time - state.time < 1e-9 * world.tick and budget <= 0:
        raise SimulationError(
            f"The particles are jammed at time {time:g}: they collide without end, "
            "and no time passes. Leave gaps between them."
        )
    return State(world, walls, gas, averages, time, state.steps + ticks - state.ticks, ticks)
