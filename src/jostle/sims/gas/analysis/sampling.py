"""What is noted at each tick, so that averages don't depend on when anyone looks."""

from dataclasses import replace

import numpy as np

from jostle.core.compiled import lean_kernel
from jostle.core.validation import Floats, Integers
from jostle.sims.gas.blocks import Blocks
from jostle.sims.gas.engine.layout import MASS, SINCE, WALL_HEAT, Indices, V
from jostle.sims.gas.state import Averages, State

BINS = 20
SPECIES_BINS = 40
_RECENT_TICKS = 24
_PATH_TICKS = 2048


@lean_kernel
def _add_up(
    motion: Floats,
    traits: Floats,
    species: Indices,
    place: tuple[float, float, float],
    right: Floats,
    profile: Floats,
) -> None:
    now, middle, length = place
    bins = profile.shape[1]
    for i in range(len(motion)):
        x = motion[i, 0] + (now - motion[i, SINCE]) * motion[i, V]
        right[species[i]] += x >= middle
        if bins:
            k, m = min(max(int(x * (bins / length)), 0), bins - 1), traits[i, MASS]
            profile[0, k] += 1
            profile[1, k] += m
            profile[2, k] += m * motion[i, V + 1]
            profile[3, k] += m * (motion[i, V] ** 2 + motion[i, V + 1] ** 2 + motion[i, V + 2] ** 2)


def census(state: State, bins: int) -> tuple[Floats, Floats]:
    """Each species' count right of the middle, and the sums of `Averages.profile`, now."""
    right, profile = np.zeros(len(state.world.names)), np.zeros((4, bins))
    place = state.time, state.world.grid.box[0] / 2, state.box[0]
    _add_up(state.gas.motion, state.gas.traits, state.species, place, right, profile)
    return right, profile


def species_profile(state: State) -> Floats:
    kinds = len(state.world.names)
    bins = np.clip(state.along(0) * (SPECIES_BINS / state.box[0]), 0, SPECIES_BINS - 1).astype(int)
    counts = np.bincount(state.species * SPECIES_BINS + bins, minlength=kinds * SPECIES_BINS)
    return counts.reshape(kinds, SPECIES_BINS).astype(float)


def patches(state: State, particles_each: int) -> tuple[Integers, int]:
    """Which of some equal patches of the box each particle is in, and how many there are."""
    box = state.box
    side = (particles_each * box.prod() / max(len(state), 1)) ** (1 / state.dim)
    patch, total = np.zeros(len(state), dtype=np.int64), 1
    for k in range(state.dim):
        # An even number, so that no patch straddles the divider.
        count = 2 * min(max(round(box[k] / side / 2), 1), len(state) + 1)
        patch *= count
        patch += np.clip(state.along(k) * (count / box[k]), 0, count - 1).astype(np.int64)
        total *= count
    return patch, total


def _is_flowing(state: State) -> bool:
    """Whether patches of the gas move together more than chance would have them."""
    patch = patches(state, 100)[0]
    mass = np.bincount(patch, state.mass)
    energy, filled = 0.0, mass > 0
    for v in state.velocity.T:
        momentum = np.bincount(patch, state.mass * v)
        energy += (
            (momentum - mass * momentum.sum() / mass.sum())[filled] ** 2 / mass[filled]
        ).sum()
    freedoms = state.dim * filled.sum()
    return bool(energy > state.temperature * (1.3 * freedoms + 5 * np.sqrt(2 * freedoms)))


def _transport_totals(state: State, profile: Floats) -> Floats:
    """The time, the heat and the drag that each wall has given, and the profile."""
    return np.concatenate([[state.time], state.gas.tally[WALL_HEAT:], profile.ravel()])


def _unwrapped(state: State, kind: type = np.float64) -> Floats:
    position: Floats = np.empty((len(state), state.dim), dtype=kind)
    for k in range(state.dim):
        position[:, k] = state.along(k, unwrapped=True)
    return position


def begin(state: State, origin: Floats | None = None, pressure: Blocks | None = None) -> Averages:
    """Fresh averages, but for those given. It doesn't read ``state.averages``."""
    groups, profile = len(state.world.names) + 1, np.zeros((4, BINS))
    now = [state.time, state.pressure_sum]
    return Averages(
        origin=_unwrapped(state) if origin is None else origin,
        pressure=pressure or Blocks(np.array([now])),
        transport=Blocks(_transport_totals(state, profile)[None]),
        profile=profile,
        recent=np.array([[*now, *census(state, 0)[0]]]),
        window_origin=np.empty((0, state.dim), dtype=np.float32),
        halfway=np.zeros(groups),
        diffusions=np.zeros((3, groups)),
        window_ticks=-1,  # The first window opens on a tick.
        first_profile=species_profile(state),
        path=np.empty((0, state.dim)),
    )


def _spread(state: State, origin: Floats) -> Floats:
    """The mean squared displacement along one axis, of all and of each species; 0 for none.

    Walls cap a displacement, so it is taken along the periodic axes, or else over the
    particles that started well inside.
    """
    world, box = state.world, state.box
    axes = np.flatnonzero(world.grid.periodic).tolist()
    counted, squares = np.ones(len(state), dtype=bool), np.zeros(len(state))
    margin = 3 * np.sqrt(2 * state.fluid.diffusion * world.window * world.tick)
    for k in axes or range(state.dim):
        moved = state.along(k, unwrapped=True) - origin[:, k]
        if axes:
            moved -= np.average(moved, weights=state.mass)
        else:
            counted &= abs(origin[:, k] - box[k] / 2) < box[k] / 2 - margin
        squares += moved**2 / (len(axes) or state.dim)
    if world.parameters.divider and not axes:
        counted &= abs(origin[:, 0] - state.walls.divider) > margin
    counts = np.bincount(state.species, counted, len(world.names))
    sums = np.bincount(state.species, squares * counted, len(world.names))
    return np.append(sums.sum(), sums) / np.maximum(np.append(counts.sum(), counts), 1)


def _follow_diffusion(state: State, averages: Averages) -> Averages:
    """D is the slope over the second half of each window, when the first flights are forgotten."""
    world, ticks = state.world, averages.window_ticks + 1
    if ticks == world.window // 2 and _is_flowing(state):
        averages = replace(averages, halfway=0 * averages.halfway)  # Flow would pass for diffusion.
    elif ticks == world.window // 2:
        averages = replace(averages, halfway=_spread(state, averages.window_origin))
    if ticks == world.window:
        spread = _spread(state, averages.window_origin)
        slope = (spread - averages.halfway) / (world.window * world.tick)
        known = (spread > 0) & (averages.halfway > 0)
        averages = replace(averages, diffusions=averages.diffusions + known * slope ** np.c_[:3])
    if ticks % world.window == 0:
        return replace(averages, window_origin=_unwrapped(state, np.float32), window_ticks=0)
    return replace(averages, window_ticks=ticks)


def tick(state: State, largest: int) -> Averages:
    old, walls = state.averages, state.walls
    driven = max(walls.left_temperature, walls.right_temperature) >= 0
    right, profile = census(state, BINS * driven)
    now = [state.time, state.pressure_sum]
    motion = state.gas.motion[largest]
    place = motion[:3] + (state.time - motion[SINCE]) * motion[V : V + 3]
    place += state.gas.images[largest] * state.world.grid.box
    new = replace(
        old,
        pressure=old.pressure.with_sample(np.array(now)),
        recent=np.vstack([old.recent[-_RECENT_TICKS:], [*now, *right]]),
        path=np.vstack([old.path[1 - _PATH_TICKS :], place[: state.dim]]),
    )
    if driven:
        profile += old.profile
        transport = old.transport.with_sample(_transport_totals(state, profile))
        new = replace(new, profile=profile, transport=transport)
    return new if walls.slide or walls.speed else _follow_diffusion(state, new)
