"""The pressure of hard discs, against Henderson's equation of state."""

import matplotlib.pyplot as plt
import numpy as np

import jostle


def settled_gas(packing: float) -> jostle.Gas:
    gas = jostle.Gas.fill(1000, packing, boundary="periodic")
    gas.advance(20)
    gas.reset_averages()
    return gas


data = jostle.sweep(settled_gas, vary={"packing": np.linspace(0.05, 0.6, 12)}, until=100)
packing = data["packing"].values
measured = (data.pressure * data.volume / (data.particles * data.temperature)).values
theory = (1 + packing**2 / 8) / (1 - packing) ** 2

plt.plot(packing, measured, "o", label="measured")
plt.plot(packing, theory, "k--", label="Henderson")
plt.gca().set(title="The equation of state of hard discs", xlabel="Packing", ylabel="PA / NT")
plt.legend()
plt.savefig("equation_of_state.png")
