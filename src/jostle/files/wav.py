"""A simulation's sound, as 16-bit mono .wav."""

import wave
from pathlib import Path

import numpy as np

from jostle.core.simulation import SAMPLE_RATE, AnySimulation
from jostle.files.atomic import replacing


def write(sim: AnySimulation, path: Path) -> None:
    samples = np.rint(32767 * sim.sound()).astype(np.int16)
    with replacing(path) as file, wave.open(file, "wb") as sound:
        sound.setparams((1, 2, SAMPLE_RATE, len(samples), "NONE", ""))
        sound.writeframes(samples.tobytes())
