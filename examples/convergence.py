"""How the error falls with the step: as its fourth power by Runge–Kutta, and its square by
Crank–Nicolson."""

import matplotlib.pyplot as plt
import numpy as np

import jostle


def drum_after(**numerics: object) -> np.ndarray:
    drum = jostle.Drum(8, **numerics)
    drum.excite(2, 3, "z")
    drum.advance(8)
    return drum.displacement


def rod_after(**numerics: object) -> np.ndarray:
    rod = jostle.Heat(lambda x: np.sin(np.pi * x), left=0, right=0, diffusivity=0.02, **numerics)
    rod.advance(8)
    return rod.temperature


steps, orders = 0.1 / 2 ** np.arange(5), []
theory = np.array([4, 2])
for run, method, order in zip(
    (drum_after, rod_after), ("rk4", "crank-nicolson"), theory, strict=True
):
    errors = np.array([abs(run(method=method, dt=dt) - run()).max() for dt in steps])
    orders.append(np.polyfit(np.log(steps), np.log(errors), 1)[0])
    plt.loglog(steps, errors, "o", label=f"{method}: order {orders[-1]:.2f}")
    plt.loglog(steps, errors[-1] * (steps / steps[-1]) ** order, "k--")
measured = np.array(orders)

plt.plot([], "k--", label="orders 4 and 2")
plt.gca().set(title="Convergence", xlabel="Step", ylabel="Largest error")
plt.legend()
plt.savefig("convergence.png")
