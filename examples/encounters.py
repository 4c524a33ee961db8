"""A thousand encounters of a binary and a star, by outcome, against Hut and Bahcall (1983)."""

import matplotlib.pyplot as plt
import numpy as np

import jostle

SPEEDS = np.array([0.5, 1, 1.5, 2, 3])  # over the least that can free all three, √(3/2)


def reach(speed):
    """Of the impact parameters. A star that aims wider only passes by."""
    return 2.5 / speed + 0.6


def encounter(speed, seed):
    rng = np.random.default_rng([seed, round(100 * speed)])
    sim = jostle.NBody([[0, 0, 0]])
    tilt, (node, anomaly) = np.degrees(np.arccos(rng.uniform(-1, 1))), rng.uniform(0, 360, 2)
    sim.add_orbit(0, 1, inclination=tilt, node=node, true_anomaly=anomaly, mass=1)
    binary, aim = sim.totals([0, 1]), reach(speed) * np.sqrt(rng.random())
    far = np.sqrt(1.5) * speed
    near = np.sqrt(far**2 + 6 / 20)  # It has fallen to a distance of 20.
    sim.add(binary["center"] + [-20, aim * far / near, 0], binary["velocity"] + [near, 0, 0])
    return sim


def outcome(sim):
    flyby, *exchanges = sim.elements([0, 0, 1], [1, 2, 2])["semi_major_axis"] ** -1
    return (
        "ionised"
        if max(flyby, *exchanges) < 0
        else "flyby"
        if flyby > max(exchanges)
        else "exchange"
    )


apart = "max(distance(0, 1), distance(0, 2), distance(1, 2)) > 40"
vary = {"speed": SPEEDS, "seed": range(200)}
runs = jostle.sweep(encounter, vary, 2000, event=apart, measure={"outcome": outcome})

sections = {}
for name in ("exchange", "ionised"):
    counts, area = (runs.outcome == name).sum("seed").values, reach(SPEEDS) ** 2 / 200
    sections[name] = counts * area
    plt.errorbar(SPEEDS, counts * area, np.sqrt(counts) * area, fmt="o", capsize=3, label=name)


def ionisation(speed):
    return 40 / 9 * np.maximum(1 - speed**-2, 0) ** 2 / speed**2


measured, theory = sections["ionised"].sum(), ionisation(SPEEDS).sum()
plt.plot(
    speeds := np.linspace(0.4, 3.2, 200), ionisation(speeds), "k--", label="ionised, in theory"
)
plt.gca().set(
    title="A binary meets a star", xlabel="Speed (critical)", ylabel="Cross-section (πa²)"
)
plt.legend()
plt.savefig("encounters.png")
