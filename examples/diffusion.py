"""The diffusion coefficient of hard spheres, against temperature and Enskog's theory."""

import matplotlib.pyplot as plt
import numpy as np

import jostle

PACKING = 0.1
gas = jostle.Gas.fill(1000, PACKING, dim=3, mass=1, boundary="periodic")
data = jostle.sweep(gas, vary={"temperature": [0.5, 1, 2, 3, 4]}, until=500)

temperature, measured = data["temperature"].values, data.diffusion.values
density, contact = 6 * PACKING / np.pi, (1 - PACKING / 2) / (1 - PACKING) ** 3
theory = 3 / (8 * density * contact) * np.sqrt(temperature / np.pi)

plt.errorbar(temperature, measured, data.diffusion_error, fmt="o", label="measured")
plt.plot(temperature, theory, "k--", label="Enskog")
plt.gca().set(title="Diffusion of hard spheres", xlabel="Temperature", ylabel="D (L²/T)")
plt.legend()
plt.savefig("diffusion.png")
