"""The Orbit tool: a star, its planets and their moons, made to last and to stay in view."""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from jostle.core.errors import InputError
from jostle.core.validation import Floats, Integers
from jostle.sims.nbody.model import NBody
from jostle.sims.nbody.sky import orbits

_LIGHT = 1e-3  # a new body's mass over its primary's, at which several planets can keep the peace
_EARTH = 3e-6  # and that in a real system, which it mustn't upset
_HEAVIEST = 0.03  # to which a planet grows, to hold a moon
# In Hill radii, with a margin. A moon lasts farther out if it goes round against its planet's orbit
# (Hénon 1970), and two planets if they are 2√3 of their mutual radius apart (Gladman 1993).
_PROGRADE, _RETROGRADE, _APART = 0.33, 0.55, 5.0
_BESIDE = 0.3  # A click is for a moon up to this share of the planet's distance from its star.
_NEAREST = 6  # bodies, among which a planet is looked for


class _Planet(NamedTuple):
    row: int
    orbit: orbits.Conic
    most_mass: float


def _hill_radius(sim: NBody, planet: _Planet, mass: float) -> float:
    orbit = planet.orbit
    return float(orbit.p / (1 + orbit.e) * np.cbrt(mass / (3 * sim.mass[orbit.about])))


def _planet(sim: NBody, row: int, may_grow: bool) -> _Planet | None:
    """That body, if it circles a far heavier one."""
    with suppress(InputError):
        orbit, mass = orbits.conic(sim.state, row), sim.mass
        star = mass[orbit.about]
        if orbit.e < 1 and 0 < 10 * mass[row] < star and not sim.fixed[row]:
            r = np.linalg.norm(sim.position - sim.position[orbit.about], axis=1)
            others = np.setdiff1d(np.flatnonzero(mass), [row, orbit.about])
            gaps = 2 * abs(r[others] - r[row]) / (r[others] + r[row])
            room = (3 * star * (gaps / _APART) ** 3 - mass[others]).min(initial=_HEAVIEST * star)
            made_here = not sim.name[row] and np.isclose(mass[row] / star, _LIGHT, atol=0)
            return _Planet(row, orbit, max(room * (may_grow and made_here), mass[row]))
    return None


def _planet_beside(sim: NBody, place: Floats, grip: float, may_grow: bool) -> _Planet | None:
    distance = np.linalg.norm(sim.state.position - place, axis=1)
    massive = np.flatnonzero(sim.mass > 0)
    nearest = massive[np.argsort(distance[massive])[:_NEAREST]]
    for row in nearest[np.argsort(-sim.mass[nearest], kind="stable")].tolist():
        if planet := _planet(sim, row, may_grow):
            hill = _hill_radius(sim, planet, planet.most_mass)
            near = distance[row] < min(_BESIDE * planet.orbit.a, max(2.5 * hill, grip))
            if near and _RETROGRADE * hill > 2 * sim.radius[row]:
                return planet
    return None


def _stop_drift(sim: NBody, rows: Integers, before: Floats) -> None:
    """A change of frame, so that the whole goes on at the velocity that the others had `before`."""
    if not sim.fixed.any() and sim.inertia[rows].any():
        sim.velocity -= sim.totals(np.arange(len(sim.mass)))["velocity"] - before


def circle(sim: NBody, rows: Integers, about: Integers | None = None) -> None:
    others = np.setdiff1d(np.arange(len(sim.mass)), rows)
    before = sim.totals(others if sim.inertia[others].any() else rows)["velocity"]
    sim.orbit(rows, about)
    _stop_drift(sim, rows, before)


def _add_moon(
    sim: NBody, planet: _Planet, place: Floats, given: dict[str, Any]
) -> tuple[Integers, str]:
    row, star, state = planet.row, planet.orbit.about, sim.state
    x, v, mass = state.position[row], state.velocity[row], sim.mass[row]
    before, remarks = sim.totals(np.arange(len(sim.mass)))["velocity"], []
    radius = given.get("radius", sim.radius[row] / 2.5)
    offset = place - x if (place != x).any() else planet.orbit.axes[0]
    clicked = float(np.linalg.norm(offset))
    wanted = max(clicked, 1.4 * (sim.radius[row] + radius))
    needed = mass * (wanted / (_PROGRADE * _hill_radius(sim, planet, mass))) ** 3
    if (grown := min(1.001 * needed, planet.most_mass)) > mass:
        faster = np.sqrt((sim.mass[star] + grown) / (sim.mass[star] + mass))
        v = v if sim.fixed[star] else state.velocity[star] + faster * (v - state.velocity[star])
        sim.edit(row, mass=grown, velocity=v[: sim.dim])
        remarks.append(f"The planet's mass is now {grown:.2g}, so that it can hold a moon there.")
    hill = _hill_radius(sim, planet, sim.mass[row])
    distance = min(wanted, _RETROGRADE * hill)
    if distance < 1.2 * (sim.radius[row] + radius):
        raise InputError("The star would take any moon from this planet. Make the planet heavier.")
    if distance < clicked:
        remarks.append("The moon is as far out as it can be without the star taking it.")

    offset = offset * (distance / clicked)
    sense = np.cross(planet.orbit.axes[2], offset) * (1 if distance <= _PROGRADE * hill else -1)
    sense *= np.linalg.norm(v - state.velocity[star]) / distance
    properties = {"mass": _LIGHT * sim.mass[row], "radius": radius} | given
    rows = sim.add((x + offset)[: sim.dim], (v + sense)[: sim.dim], **properties)
    sim.orbit(rows, row)
    pair = np.append(row, rows)  # Together they keep the planet's orbit.
    sim.edit(pair, velocity=sim.velocity[pair] + v[: sim.dim] - sim.totals(pair)["velocity"])
    _stop_drift(sim, pair, before)
    return rows, " ".join(remarks)


def add(
    sim: NBody, place: Floats, about: Integers | None, grip: float, given: dict[str, Any]
) -> tuple[Integers, str]:
    """The new body's row, and what the viewer should know. `given` are the viewer's properties."""
    may_grow = "mass" not in given
    if about is None:
        planet = _planet_beside(sim, place, grip, may_grow)
    else:
        planet = _planet(sim, int(about[0]), may_grow)
    if planet:
        return _add_moon(sim, planet, place, given)
    centre = np.argmax(sim.mass) if about is None else about[0]
    radius = min(np.median(sim.radius), sim.radius[centre] / 2)
    real = sim.parameters.units != "own"
    usual = {"mass": (_EARTH if real else _LIGHT) * (sim.mass[centre] or 1), "radius": radius}
    rows = sim.add(place[: sim.dim], **usual | given)
    circle(sim, rows, about)
    told = f"Its mass is {usual['mass']:.2g} {sim.units.mass}, as the Earth's is to the Sun's."
    return rows, told * (real and may_grow)
