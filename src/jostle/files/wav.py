"""A simulation's sound, as 16-bit mono .wav."""

import wave
from pathlib import Path

import numpy as np

from jostle.core.simulation import AnySimulation
from jostle.core.units import SAMPLE_RATE
from jostle.files.atomic import replacing
from jostle.view.presenter import presenter_of


def write(sim: AnySimulation, path: Path) -> None:
    samples = np.rint(32767 * presenter_of(sim).sound(sim)).astype(np.int16)
    with replacing(path) as file, wave.open(file, "wb") as sound:
        sound.setparams((1, 2, SAMPLE_RATE, len(samples), "NONE", ""))
        sound.writeframes(samples.tobytes())
