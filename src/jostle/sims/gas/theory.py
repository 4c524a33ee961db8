"""Enskog's kinetic theory (Chapman and Cowling 1970; for discs, Gass 1971), with k_B = 1."""

import math
from dataclasses import dataclass, replace

import numpy as np

from jostle.core.validation import Floats

# Beyond these a squeezed gas may jam, and its collisions then have no end.
TIGHTEST = {2: 0.80, 3: 0.58}
FREEZING = {2: 0.70, 3: 0.494}
BALL = {2: math.pi, 3: 4 * math.pi / 3}  # the volume of one of radius 1
DENSEST = {2: math.pi / math.sqrt(12), 3: math.pi / math.sqrt(18)}


@dataclass(frozen=True)
class Fluid:
    """The transport coefficients are Enskog's; for discs, as Gass worked them out."""

    dim: int
    packing: float
    diameter: float
    mass: float
    temperature: float

    @property
    def density(self) -> float:
        return self.packing / (BALL[self.dim] * (self.diameter / 2) ** self.dim)

    @property
    def contact(self) -> float:
        """The pair correlation at contact: Henderson's, or Carnahan and Starling's."""
        phi = self.packing
        return (1 - (7 / 16 if self.dim == 2 else 1 / 2) * phi) / (1 - phi) ** self.dim

    @property
    def compressibility(self) -> float:
        """P V / (N T)"""
        return 1 + (2 if self.dim == 2 else 4) * self.packing * self.contact

    @property
    def pressure(self) -> float:
        return self.compressibility * self.density * self.temperature

    @property
    def _speed(self) -> float:
        return math.sqrt(self.temperature / (math.pi * self.mass))

    @property
    def collision_rate(self) -> float:
        """For one particle."""
        section = 2 * (2 * self.diameter) ** (self.dim - 2) * self.diameter
        return math.pi * self.density * section * self.contact * self._speed

    @property
    def diffusion(self) -> float:
        factor = 1.027 / 2 if self.dim == 2 else 1.019 * 3 / 8
        return (
            factor * self._speed / (self.density * self.contact * self.diameter ** (self.dim - 1))
        )

    def _dense(self, dilute: float, linear: float, square: float) -> float:
        y = self.compressibility - 1
        scale = self._speed / (self.contact * self.diameter ** (self.dim - 1))
        return dilute * scale * (1 + linear * y + square * y * y)

    @property
    def viscosity(self) -> float:
        terms = (1.022 / 2, 1.0, 0.8729) if self.dim == 2 else (1.016 * 5 / 16, 0.8, 0.7614)
        return self.mass * self._dense(*terms)

    @property
    def conductivity(self) -> float:
        terms = (1.029 * 2, 1.5, 0.8718) if self.dim == 2 else (1.025 * 75 / 64, 1.2, 0.7574)
        return self._dense(*terms)

    def conducting(self, left: float, right: float, share: Floats) -> Floats:
        """The steady temperature, a `share` of the way from one wall to the other.

        The pressure and the heat flux are the same everywhere, so x goes as the integral of
        the conductivity over temperature.
        """
        packings = np.geomspace(1e-6, 0.85, 200)
        pressures = [replace(self, packing=phi, temperature=1).pressure for phi in packings]
        temperatures = np.linspace(left, right, 41)
        middles = (temperatures[1:] + temperatures[:-1]) / 2
        local = np.interp(self.pressure / middles, pressures, packings)
        layers = zip(local, middles, strict=True)
        x = np.cumsum(
            [0, *(replace(self, packing=p, temperature=t).conductivity for p, t in layers)]
        )
        return np.interp(share, x / x[-1], temperatures)

    def squeezed(self, packing: float) -> "Fluid":
        """After a slow change of volume without heat: d ln T = (2 / dim) Z d ln packing."""
        steps = np.geomspace(self.packing, packing, 65)[1::2]
        mean = np.mean([replace(self, packing=phi).compressibility for phi in steps])
        warming = (packing / self.packing) ** (2 / self.dim * mean)
        return replace(self, packing=packing, temperature=self.temperature * float(warming))


def maxwell(speed: Floats, dim: int, mass: float, temperature: float) -> Floats:
    spread = math.sqrt(temperature / mass)
    u = speed / spread
    shape = u if dim == 2 else math.sqrt(2 / math.pi) * u * u
    return shape * np.exp(-u * u / 2) / spread


def diffused(profile: Floats, length: float, spread: float, periodic: bool) -> Floats:
    """The diffusion equation's solution from equal bins across `length`, after D t = `spread`."""
    whole = profile if periodic else np.append(profile, profile[::-1])  # A wall is a mirror.
    wavenumber = 2 * np.pi * np.fft.rfftfreq(len(whole), length / len(profile))
    decayed = np.fft.rfft(whole) * np.exp(-spread * wavenumber**2)
    return np.fft.irfft(decayed, len(whole))[: len(profile)]


def walled_displacement(length: float, spread: float) -> float:
    """⟨Δx²⟩ between two walls, from an even start, after D t = `spread`."""
    if spread < 0.01 * length**2:  # Each wall acts alone, and the series would be slow.
        return 2 * spread - 16 / 3 * spread**1.5 / (math.sqrt(math.pi) * length)
    waves = np.pi * np.arange(1, 20, 2)
    fading = np.exp(-spread * (waves / length) ** 2) / waves**4
    return length**2 * float(1 / 6 - 16 * fading.sum())


def walled_variance(start: Floats, length: float, spread: float) -> float:
    """Of walkers that were at `start`, between walls at 0 and `length`, after D t = `spread`."""
    bins = 128
    counts = diffused(np.histogram(start, bins, (0, length))[0] / len(start), length, spread, False)
    x = (np.arange(bins) + 0.5) * length / bins
    return float(counts @ (x - counts @ x) ** 2)
