"""The n-body presets, in the gallery's order."""

from jostle.sims.nbody.presets import (
    accretion,
    cluster,
    cyclotron,
    fields,
    galaxies,
    lagrange,
    nuclei,
    plasma,
    rutherford,
    sandbox,
    solar_system,
    three_bodies,
)

PRESETS = [
    galaxies.PRESET,
    solar_system.PRESET,
    three_bodies.FIGURE_EIGHT,
    three_bodies.PYTHAGOREAN,
    lagrange.PRESET,
    fields.ROCHE,
    cluster.PRESET,
    accretion.PRESET,
    fields.DIPOLE,
    fields.CAPACITOR,
    rutherford.PRESET,
    cyclotron.PRESET,
    plasma.PRESET,
    nuclei.PRESET,
    sandbox.PRESET,
]
