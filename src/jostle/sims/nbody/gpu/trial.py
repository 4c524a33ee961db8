"""One small step on a card, beside the same on the CPU, before `auto` trusts it."""

from functools import cache

import numpy as np

from jostle.core.errors import warn
from jostle.core.validation import Floats
from jostle.sims.nbody.bodies import Bodies
from jostle.sims.nbody.contact.colliders import Colliders
from jostle.sims.nbody.gpu.adapter import Adapter, DeviceLostError
from jostle.sims.nbody.gpu.engine import Gpu
from jostle.sims.nbody.gpu.scaling import Payload
from jostle.sims.nbody.parameters import NBodyParameters

_COUNT, _TOLERANCE = 300, 1e-3  # enough for several workgroups and tiles


def _stepped(adapter: Adapter, x: Floats, v: Floats, h: float, touching: bool) -> Floats:
    """The velocities after a step: of points under gravity, or of free balls in a box."""
    p = NBodyParameters.of({"dt": h, "boundary": "box" if touching else "none"})
    plain = dict.fromkeys(("charge", "nuclear_charge", "own_inertia", "fixed"), 0)
    given = {"mass": 1, "radius": touching / 2, "color": None, "name": "", "ids": np.arange(len(x))}
    bodies, sources = Bodies.checked(len(x), plain | given), np.arange(0 if touching else len(x))
    payload = Payload(
        bodies, p, float(not touching), 0.0, sources, colliders=Colliders.of(bodies, p, 3)
    )
    if (done := Gpu(adapter, payload).step((x, v), 0.0, h)) is None:
        return v * np.nan
    with adapter.turn():
        return done[0].program.scaling.velocity(done[0].program.download(done[0].buffer))


def _gravity(adapter: Adapter) -> tuple[Floats, Floats]:
    """One pair is too close for single floats, which shows if their low parts are lost."""
    x, h = np.random.default_rng(0).normal(size=(_COUNT, 3)), 1e-12
    x[1] = x[0] + 1e-5
    d = x - x[:, None]
    pull = (d / ((d * d).sum(axis=2) + np.eye(_COUNT))[..., None] ** 1.5).sum(axis=1)
    return _stepped(adapter, x, 0 * x, h, False), h * pull


def _bounces(adapter: Adapter) -> tuple[Floats, Floats]:
    """Two meet head-on, and the third meets a wall."""
    x = np.array([[-1.0, 0, 0], [1, 0, 0], [0, 9, 0]])
    v = np.array([[1.0, 0, 0], [-1, 0, 0], [0, 1, 0]])
    return _stepped(adapter, x, v, 1.0, True), -v


@cache
def passes(adapter: Adapter, touching: bool) -> bool:
    try:
        found, expected = (_bounces if touching else _gravity)(adapter)
    except DeviceLostError:
        return False
    error, size = np.linalg.norm([found - expected, expected], axis=2)
    if not (right := bool((error < _TOLERANCE * size).all())):
        warn(f"{adapter.name} got a trial step wrong, so the CPU is used in its place.")
    return right
