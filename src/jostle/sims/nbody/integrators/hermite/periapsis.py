"""Takes a pair through a periapsis that is too brief for the clock to show."""

from jostle.core.compiled import entry
from jostle.numerics.vectors import cross, dot, norm, plus, times
from jostle.sims.nbody.integrators.hermite.arrays import Arrays, Scene, nudge, relative
from jostle.sims.nbody.integrators.hermite.forces import coupling

_HEAD_ON = 1e-12  # the periapsis distance, over the present one


@entry
def pass_periapsis(scene: Scene, arrays: Arrays, i: int, j: int) -> None:
    """If they are falling together, put them on their way out: the mirror image in their axis."""
    (d, u), own = relative(arrays.own, arrays.now, i, j), arrays.own
    first, second, spin = coupling(scene, own, i, j), coupling(scene, own, j, i), cross(d, u)
    mu = first + second
    if dot(d, u) < 0 and dot(spin, spin) > _HEAD_ON * abs(mu) * norm(d) and not scene.flat:
        axis = plus(cross(u, spin), -mu / norm(d), d)
        dx = times(2.0, plus(times(dot(d, axis) / dot(axis, axis), axis), -1.0, d))
        dv = times(-2 * dot(u, axis) / dot(axis, axis), axis)
        for k, share in ((i, -first / mu), (j, second / mu)):
            nudge(own, k, times(share, dx), times(share, dv))
