"""The angles through which a nucleus turns alpha particles, against Rutherford's formula."""

import matplotlib.pyplot as plt
import numpy as np

import jostle

impact, far = np.geomspace(0.1, 10, 15), 1e5
angles = []
for b in impact:
    sim = jostle.NBody([[0, 0], [-far, b]], [[0, 0], [1, 0]], charge=1, fixed=[True, False], G=0)
    sim.advance(2 * far)
    vx, vy = sim.velocity[1]
    angles.append(np.degrees(np.arctan2(vy, vx)))
measured, theory = np.array(angles), np.degrees(2 * np.arctan(1 / impact))

plt.semilogx(impact, measured, "o", label="measured")
plt.semilogx(impact, theory, "k--", label="tan(θ/2) = kq²/mv²b")
plt.gca().set(title="Rutherford scattering", xlabel="Impact parameter b", ylabel="Angle θ (°)")
plt.legend()
plt.savefig("rutherford.png")
