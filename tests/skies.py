"""Systems of bodies for the n-body tests, and an independent solver to hold them against."""

import numpy as np
from scipy.integrate import solve_ivp

import jostle
from jostle import NBody

G = 39.476926408897626  # in AU, Julian years and solar masses


def solved(sim, duration, rows=slice(None), rtol=1e-12):
    """Where SciPy's DOP853 takes those bodies, by themselves."""
    x, v, mass, p = sim.position[rows], sim.velocity[rows], sim.mass[rows], sim.parameters
    free, sources = ~sim.fixed[rows, None], np.flatnonzero(mass)

    def rates(_, y):
        x, v = y.reshape(2, len(mass), -1)
        d = x[sources] - x[:, None]
        r2 = (d * d).sum(axis=2) + p.softening**2
        pull = p.G * mass[sources] * np.where(r2 > 0, r2, np.inf) ** -1.5
        return np.append(v, free * (pull[..., None] * d).sum(axis=1))

    scale = np.repeat([abs(x).max(), abs(v).max() or 1], x.size)
    run = solve_ivp(
        rates, (0, duration), np.append(x, v), "DOP853", rtol=rtol, atol=1e-4 * rtol * scale
    )
    return run.y[: x.size, -1].reshape(x.shape)


def belt(count, dim=3, inner=2.1, outer=3.3, seed=0):
    """Positions and velocities about a Sun at rest at the origin."""
    rng = np.random.default_rng(seed)
    r, angle = rng.uniform(inner, outer, count), rng.uniform(0, 2 * np.pi, count)
    out = np.stack([np.cos(angle), np.sin(angle), 0 * r], axis=1)
    v = np.cross([0, 0, 1], out) + rng.normal(0, 0.04, (count, 3))
    return (r[:, None] * out)[:, :dim], (np.sqrt(G / r)[:, None] * v)[:, :dim]


def with_moon(asteroids, dim=3, masses=(3.003e-6, 3.69e-8), apart=0.00257, distance=1.0, **more):
    """The Sun, a planet and its moon, and then asteroids too light to matter."""
    speed, around = np.sqrt(G / distance), np.sqrt(G * sum(masses) / apart)
    x = np.array([[0, 0, 0], [distance, 0, 0], [distance + apart, 0, 0]])[:, :dim]
    v = np.array([[0, 0, 0], [0, speed, 0], [0, speed + around, 0]])[:, :dim]
    motion = map(np.vstack, zip((x, v), belt(asteroids, dim), strict=True))
    return NBody(*motion, [1, *masses, *[1e-15] * asteroids], units="astronomical", **more)


def degrees_between(a, b):
    return np.degrees(
        2 * np.arcsin(np.linalg.norm(a / np.linalg.norm(a) - b / np.linalg.norm(b)) / 2)
    )


def cluster(count, binaries=0, width=1e-4, eccentricity=0.0, seed=0, **parameters):
    """A Plummer sphere whose first stars are each split in two. The second halves come last."""
    start = jostle.preset("nbody/star-cluster", count=count, seed=seed)
    x, v, mass = (np.array(a) for a in (start.position, start.velocity, start.mass))
    d = np.array([width * (1 + eccentricity) / 2, 0, 0])
    u = np.array([0, np.sqrt((1 - eccentricity) / (1 + eccentricity) / count / width) / 2, 0])
    x, v = np.vstack([x, x[:binaries] - d]), np.vstack([v, v[:binaries] - u])
    x[:binaries] += d
    v[:binaries] += u
    mass[:binaries] /= 2
    return NBody(x, v, np.append(mass, mass[:binaries]), **parameters)


def energy_error(sim, duration):
    before = sim.conserved()
    sim.advance(duration)
    return abs(sim.conserved().value / before.value - 1)
