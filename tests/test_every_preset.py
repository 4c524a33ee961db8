"""The common tests, on all of our own presets."""

from jostle import testing

LEAPFROG = ["galaxies", "star-cluster", "accretion", "plasma", "nuclei"]


class TestEveryPreset(testing.CommonTests):
    kinds = ("nbody", "gas", "drum", "heat", "asteroids")
    # These conserve only to a power of their step. The rest are exact, or use Gauss–Radau.
    drifts = {f"nbody/{name}": 1e-4 for name in LEAPFROG} | {"drum/lattice": 1e-6}
