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
    galaxies.experiment,
    solar_system.experiment,
    three_bodies.figure_eight,
    three_bodies.pythagorean,
    lagrange.experiment,
    fields.roche,
    cluster.experiment,
    accretion.experiment,
    fields.dipole,
    fields.capacitor,
    rutherford.experiment,
    cyclotron.experiment,
    plasma.experiment,
    nuclei.experiment,
    sandbox.experiment,
]
