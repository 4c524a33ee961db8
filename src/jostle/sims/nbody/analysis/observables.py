"""What an event's or a measurement's formula can ask of bodies, by their names or indices."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from jostle.core.errors import InputError
from jostle.core.validation import Floats
from jostle.sims.nbody.edits import Editable

Body = str | float | None
_ELEMENTS = """semi_major_axis eccentricity period periapsis apoapsis inclination node
    periapsis_argument true_anomaly mean_anomaly""".split()


def _row(sim: Editable, body: Body) -> int:
    bodies = sim.state.bodies
    if body is None:
        if len(free := (~bodies.fixed).nonzero()[0]) != 1:
            raise InputError('Say which body, by its name or index: x("ship"), or x(0).')
        return int(free[0])
    if isinstance(body, str) and body in bodies.row_by_name:
        return bodies.row_by_name[body]
    if isinstance(body, float) and body.is_integer() and 0 <= body < len(bodies):
        return int(body)
    return sim._row(int(body) if isinstance(body, float) and body.is_integer() else body)


def _vector(sim: Editable, name: str, body: Body, about: Body) -> Floats:
    """Its place or velocity, from the origin or from another body."""
    state = sim.state
    array, period = (state.position, sim.parameters.period) if name == "x" else (state.velocity, 0)
    own = array[_row(sim, body)]
    own = own if about is None else own - array[_row(sim, about)]
    return own - period * ((own / period + 0.5) // 1) if period else own


def _component(name: str, axis: int, sim: Editable, body: Body = None, about: Body = None) -> float:
    return float(_vector(sim, name, body, about)[axis])


def _size(name: str, sim: Editable, body: Body = None, about: Body = None) -> float:
    return math.hypot(*_vector(sim, name, body, about).tolist())


def _radial_velocity(sim: Editable, body: Body = None, about: Body = None) -> float:
    d = _vector(sim, "x", body, about)
    return float(d @ _vector(sim, "v", body, about)) / (math.hypot(*d.tolist()) or math.inf)


def _angle(sim: Editable, first: Body, at: Body, second: Body) -> float:
    (a, b, c), (p, q, r) = (_vector(sim, "x", each, at).tolist() for each in (first, second))
    across = math.hypot(b * r - c * q, c * p - a * r, a * q - b * p)
    return math.degrees(math.atan2(across, a * p + b * q + c * r))


def _element(name: str, sim: Editable, body: Body = None, about: Body = None) -> float:
    return float(sim.elements(_row(sim, body), None if about is None else _row(sim, about))[name])


def _tension(sim: Any, first: Body, second: Body) -> float:
    return float(sim.tension(_row(sim, first), _row(sim, second)))


def _property(name: str, sim: Editable, body: Body = None) -> float:
    return float(getattr(sim.state.bodies, name)[_row(sim, body)])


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
