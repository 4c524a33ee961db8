"""The energy of a driven drum, against the resonance curves of its modes."""

import matplotlib.pyplot as plt
import numpy as np

import jostle

N, DAMPING = 9, 0.02
drum = jostle.Drum(N, tension=1, damping=DAMPING, drive=1, point_x=0.5, point_y=0.5)
natural = np.sqrt(8) * np.sin(np.pi / (2 * N + 2))
driven = natural * np.linspace(0.85, 1.15, 25)

energies = []
for frequency in driven:
    ringing, period = drum.copy(), 2 * np.pi / frequency
    ringing.set(drive_frequency=frequency)
    ringing.advance(30 / DAMPING)
    energies.append(ringing.record(period, every=period / 8).energy[1:].mean())
measured = np.array(energies)

odd = np.arange(1, N + 1, 2)  # The other modes have a node at the middle.
sines = np.sin(odd * np.pi / (2 * N + 2)) ** 2
squared = 4 * np.add.outer(sines, sines).reshape(-1, 1)
amplitude = 2 / (N + 1) / np.hypot(squared - driven**2, DAMPING * driven)
theory = (amplitude**2 * (squared + driven**2) / 4).sum(axis=0)

plt.plot(driven, measured, "o", label="measured")
plt.plot(driven, theory, "k--", label="damped oscillators")
plt.gca().set(title="A drum's resonance", xlabel="Driving frequency (rad/T)", ylabel="Mean energy")
plt.legend()
plt.savefig("resonance.png")
