"""What an event's or a measurement's formula can ask of bodies, by their names or ids.

An ensemble calls the same functions, on a stand-in whose arrays hold expressions.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from jostle.core.errors import InputError
from jostle.core.validation import Floats
from jostle.sims.nbody.edits import Editable
from jostle.sims.nbody.setup.references import Body, row_of

_ELEMENTS = """semi_major_axis eccentricity period periapsis apoapsis inclination node
    periapsis_argument true_anomaly mean_anomaly""".split()


def _row(sim: Editable, body: Body) -> int:
    if (row := row_of(sim.state.bodies, body)) is not None:
        return row
    if body is None:
        raise InputError('Say which body, by its name or number: x("ship"), or x(0).')
    if not isinstance(body, str):
        raise InputError(f"There is no body {body:g}.")
    return sim._row(body)


def _vector(sim: Editable, name: str, body: Body, about: Body) -> Floats:
    """Its place or velocity, from the origin or from another body."""
    state = sim.state
    array, period = (state.position, sim.parameters.period) if name == "x" else (state.velocity, 0)
    own = array[_row(sim, body)]
    own = own if about is None else own - array[_row(sim, about)]
    return own - period * ((own / period + 0.5) // 1) if period else own


def _component(name: str, axis: int, sim: Editable, body: Body = None, about: Body = None) -> Any:
    return _vector(sim, name, body, about)[axis]


def _size(name: str, sim: Editable, body: Body = None, about: Body = None) -> Any:
    d = _vector(sim, name, body, about)
    return (d @ d) ** 0.5


def _radial_velocity(sim: Editable, body: Body = None, about: Body = None) -> Any:
    d = _vector(sim, "x", body, about)
    return d @ _vector(sim, "v", body, about) / ((d @ d) ** 0.5 + 1e-300)


def _angle(sim: Editable, first: Body, at: Body, second: Body) -> Any:
    (a, b, c), (p, q, r) = (_vector(sim, "x", each, at).tolist() for each in (first, second))
    across = ((b * r - c * q) ** 2 + (c * p - a * r) ** 2 + (a * q - b * p) ** 2) ** 0.5
    return np.arctan2(across, a * p + b * q + c * r) * (180 / np.pi)


def _element(name: str, sim: Editable, body: Body = None, *about: Body) -> Any:
    return sim.elements(_row(sim, body), [_row(sim, each) for each in about] or None)[name]


def _tension(sim: Any, first: Body, second: Body) -> Any:
    return sim.tension(_row(sim, first), _row(sim, second))


def _property(name: str, sim: Editable, body: Body = None) -> Any:
    return getattr(sim, name)[_row(sim, body)]


FUNCTIONS: dict[str, Callable[..., float]] = {
    **{k: partial(_component, "x", axis) for axis, k in enumerate("xyz")},
    **{f"v{k}": partial(_component, "v", axis) for axis, k in enumerate("xyz")},
    **dict.fromkeys(("r", "distance"), partial(_size, "x")),
    "speed": partial(_size, "v"),
    "radial_velocity": _radial_velocity,
    "angle": _angle,
    "tension": _tension,
    **{name: partial(_property, name) for name in ("mass", "charge", "radius")},
    "m": partial(_property, "mass"),
    "q": partial(_property, "charge"),
    **{name: partial(_element, name) for name in _ELEMENTS},
}
