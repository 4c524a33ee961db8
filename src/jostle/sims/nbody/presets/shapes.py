"""Pieces that several presets are built from."""

from collections.abc import Callable
from typing import Any

import numpy as np

from jostle.core import colors
from jostle.core.validation import Floats, require_memory
from jostle.sims.nbody.bodies import BYTES_FOR_A_BODY
from jostle.sims.nbody.model import NBody
from jostle.sims.nbody.setup.arrangements import in_plane
from jostle.view.layers import Lines


def generator(seed: int, count: int) -> np.random.Generator:
    """The source of a random start for `count` bodies, if they fit in memory."""
    require_memory(count * BYTES_FOR_A_BODY, f"{count:,} bodies")
    return np.random.default_rng(seed)


def intact(count: int, dim: int | None = None) -> Callable[[NBody], bool]:
    """For a theory that speaks of the first `count` bodies, perhaps in so many dimensions."""
    return lambda sim: sim.ids[:count].tolist() == [*range(count)] and dim in (None, sim.dim)


def bodies_at(*each: Any) -> Floats:
    """From a complex number for each body, or an array of them for many starts."""
    z = np.stack(np.broadcast_arrays(*each), axis=-1) + 0j
    return np.stack([z.real, z.imag], axis=-1)


def theory_lines(lines: Floats, opacity: float = 0.75, color: Floats = colors.GREY) -> Lines:
    return Lines(lines, np.tile(color, (len(lines), 1)), "dashed", 1.2, opacity)


def unless_ruled_by_the_first(sim: NBody) -> str:
    """For a theory of orbits about the first body alone."""
    if sim.parameters.G <= 0:
        return "Without gravity's pull there are no orbits."
    ruled = abs(sim.mass[1:]).sum() < 0.05 * sim.mass[0]
    return "" if ruled else "It is for one star that far outweighs the rest."


def unless_a_circular_binary(sim: NBody) -> str:
    """For a theory of the frame that turns with the first two, of the setup's `share`."""
    share = sim.setup.share
    if sim.ids[:2].tolist() != [0, 1]:
        return "One of the two heavy bodies is gone."
    if abs(sim.mass[:2] / [1 - share, share] - 1).max() > 0.02 or sim.mass[2:].sum() > share / 20:
        return "It is for the preset's two masses alone."
    turned = in_plane(np.array([-share, 1 - share]) * np.exp(1j * sim.time))
    astray = abs(sim.state.position[:2] - turned).max() > 0.03
    return "The two heavy bodies have left their circles." if astray else ""
