"""Atoms under typed pair potentials: Fermi, Pasta, Ulam and Tsingou's chain, and a crystal."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import numpy as np

from jostle.core import colors
from jostle.core.framing import View
from jostle.core.parameters import START, Slider, log
from jostle.core.validation import Floats
from jostle.sims.nbody.model import NBody
from jostle.sims.nbody.presets.shapes import generator, intact, theory_lines
from jostle.sims.nbody.setup.arrangements import in_plane
from jostle.view.charts import TimeChart, Trace
from jostle.view.layers import Layer, Lines
from jostle.view.premises import ALWAYS, Premises
from jostle.view.presets import RandomSetup, Setup, preset

_BONDS = 32
_SITES = np.arange(_BONDS + 1)
_SHAPES = np.sqrt(2 / _BONDS) * np.sin(np.pi * np.outer(_SITES[1:-1], _SITES) / _BONDS)
_RATES = 2 * np.sin(np.pi * _SITES[1:-1] / (2 * _BONDS))
_HEIGHT = 6.0  # at which a displacement of 1 is drawn


class ChainSetup(Setup):
    amplitude: float = START(1.0, "Amplitude", Slider(0.2, 1.5), "{length}", gt=0, le=2)
    """Of the lowest mode, which has all the energy at the start."""


def _modes(sim: NBody) -> dict[str, float]:
    u, v = sim.position[: _BONDS + 1, 0] - _SITES, sim.velocity[: _BONDS + 1, 0]
    energies = (_SHAPES @ v) ** 2 + (_RATES * (_SHAPES @ u)) ** 2
    shares = energies / (_BONDS / 2 * (_RATES[0] * sim.setup.amplitude) ** 2)
    own = {f"mode_{k + 1}": float(share) for k, share in enumerate(shares[:4])}
    return own | {"equal_share": 1 / len(shares)}


def _profile(sim: NBody) -> list[Layer]:
    u = sim.position[: _BONDS + 1, 0] - _SITES
    first = sim.setup.amplitude * np.sin(np.pi * _SITES / _BONDS)
    return [
        theory_lines(in_plane(_SITES + 1j * _HEIGHT * np.array([first, -first])), 0.5),
        Lines(in_plane(_SITES + 1j * _HEIGHT * u)[None], colors.YELLOW[None], width=2),
    ]


@preset(
    "nbody/fput",
    poster_time=1800,
    overlay=_profile,
    probes=_modes,
    applies=intact(_BONDS + 1, 2),
    premises=ALWAYS,
    charts=(
        TimeChart(
            "Energy of the modes",
            "Share of the energy",
            [
                *(Trace(f"mode_{k}", f"mode {k}") for k in (1, 2, 3, 4)),
                Trace("equal_share", "equal shares", True),
            ],
        ),
    ),
)
def chain(setup: ChainSetup) -> NBody:
    r"""The Fermi–Pasta–Ulam recurrence
    A chain that should come to equilibrium, and comes back to its start instead.
    In 1955 Fermi, Pasta, Ulam and Tsingou gave the lowest mode of a chain all the energy, and made
    its bonds a little uneven. They expected each mode to end with an equal share. But after some
    150 swings, near time 9,400, nearly all of it was back. The masses move along the chain; the
    yellow curve shows how far each has gone, and the dashed ones are the lowest mode's full swing.
    $ U=\tfrac12(r-1)^2+\tfrac\alpha3(r-1)^3
    - Set alpha to 0. The modes of an even chain never trade energy.
    - Raise the amplitude. The return comes sooner, as its inverse square root.
    """
    x = _SITES + setup.amplitude * np.sin(np.pi * _SITES / _BONDS).round(15)
    sim = NBody(
        np.column_stack([x, 0 * x]), fixed=_SITES % _BONDS == 0, drawn_radius=0.26, G=0, dt=0.1
    )
    sim.add_force("bonds", pair="(r - 1)^2/2 + alpha*(r - 1)^3/3", cutoff=1.5, alpha=0.25)
    sim.color = np.where(sim.fixed[:, None], colors.GREY, colors.BLUE)
    sim.view = View(
        center=(_BONDS / 2, 0, 0),
        radius=8.5,
        wide=2,
        speed=150,
        pause_at=11_000,
        display={"trails": False},
        featured=("amplitude", "alpha", "dt"),
    )
    return sim


class CrystalSetup(RandomSetup):
    count: int = START(600, "Atoms", log(30, 5000), ge=7, le=100_000)
    """In a round crystal."""


def _crystal(count: int) -> Floats:
    reach = np.arange(-int(count**0.5) - 2, int(count**0.5) + 3)
    sites = 1.1132 * (reach[:, None] + reach * np.exp(1j * np.pi / 3)).ravel()  # at no pressure
    return in_plane(sites[np.argsort(abs(sites).round(9), kind="stable")[:count]])[:, :2]


@lru_cache(8)
def _frozen_energy(count: int) -> float:
    sim = NBody(_crystal(count), G=0)
    sim.add_force("atoms", **_ATOMS)
    return sim.measure()["potential"] / count


def _per_atom(sim: NBody) -> dict[str, float]:
    count = max(len(sim.mass), 1)
    temperature = sim.state.bodies.kinetic_energy(sim.state.velocity) / count
    harmonic = _frozen_energy(sim.setup.count) + temperature
    return {
        "temperature": temperature,
        "binding": sim.state.potential / count,
        "harmonic": harmonic,
    }


_ATOMS: dict[str, Any] = {"pair": "4*(r^-12 - r^-6)", "cutoff": 2.5}


@preset(
    "nbody/melting",
    poster_time=60,
    probes=_per_atom,
    premises=Premises(follows="T heating"),
    charts=(
        TimeChart(
            "Potential energy of an atom",
            "Energy ({energy})",
            [Trace("binding", "measured"), Trace("harmonic", "a crystal: U₀ + T", True)],
        ),
        TimeChart(
            "Temperature", "T ({energy})", [Trace("temperature", "measured")], from_zero=True
        ),
    ),
)
def melting(setup: CrystalSetup) -> NBody:
    r"""A crystal melts
    Lennard-Jones atoms are warmed until their rows give way.
    Each pair has the energy below, and a typed force draws the temperature toward T. In the cold
    crystal each atom swings as if on springs, and stores as much potential energy as kinetic: that
    is the dashed line, the law of Dulong and Petit. The measurement climbs away from it as bonds
    stretch and break, and near 0.4 the temperature stalls while the heat goes into melting. The box
    is periodic.
    $ U=4\big(r^{-12}-r^{-6}\big)
    - Once it is a drop, lower T to 0.2. Does it freeze into one crystal?
    - Raise T to 1, and boil it.
    """
    rng, x = generator(setup.seed, setup.count), _crystal(setup.count)
    v, size = 0.35 * rng.normal(size=x.shape), 1.35 * abs(x).max() + 3
    sim = NBody(
        x,
        v - v.mean(axis=0),
        drawn_radius=0.53,
        G=0,
        boundary="periodic",
        boundary_size=size,
        dt=0.008,
    )
    sim.add_force("atoms", **_ATOMS)
    bath = [f"heating*m*v{k}*(1 - m*speed^2/(4*T))" for k in "xy"]
    sim.add_force("bath", force=bath, heating=0.07, T=0.5)
    sim.view = View(
        center=(0, 0, 0),
        radius=size,
        speed=4,
        scales={"speed": 1.5, "push": 30},
        display={"trails": False, "color_by": "speed"},
        featured=("T", "heating", "count", "color_by"),
    )
    return sim
