"""The gas's presets, in the gallery's order."""

from jostle.sims.gas.presets import brownian, dyes, equilibrium, solvent, transport

PRESETS = [
    dyes.DROP,
    dyes.THREE,
    dyes.IN_3D,
    brownian.PRESET,
    transport.FICK,
    transport.FOURIER,
    transport.SHEAR,
    equilibrium.ADIABATIC,
    equilibrium.MAXWELL,
    solvent.PRESET,
    equilibrium.FREEZING,
]
