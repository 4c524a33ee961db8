"""The periods of the inner planets and Jupiter, timed as they go round, against T² = a³."""

import matplotlib.pyplot as plt
import numpy as np

import jostle

sim = jostle.preset("nbody/solar-system")
run = sim.record(36, every=0.02, arrays=["position"])
planets = (run.position[:, 1:6] - run.position[:, 0]).values  # time, planet, axis

turns = np.unwrap(np.arctan2(planets[..., 1], planets[..., 0]), axis=0) / (2 * np.pi)
turns -= turns[0]
whole = np.floor(turns[-1])
measured = np.array([np.interp(whole[k], turns[:, k], run.time) for k in range(5)]) / whole
distance = np.linalg.norm(planets, axis=2)
axis = (distance.min(axis=0) + distance.max(axis=0)) / 2
theory = axis**1.5

plt.loglog(axis, measured, "o", label="measured")
plt.loglog(axis, theory, "k--", label="T² = a³")
for name, place in zip(sim.name[1:], zip(axis, measured, strict=True), strict=False):
    plt.annotate(name, place, xytext=(6, -10), textcoords="offset points")
plt.gca().set(title="Kepler's third law", xlabel="Semi-major axis (AU)", ylabel="Period (yr)")
plt.legend()
plt.savefig("keplers_third_law.png")
