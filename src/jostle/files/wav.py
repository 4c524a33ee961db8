"""A simulation's sound, as 16-bit mono .wav."""

import io
import wave
from pathlib import Path

import numpy as np

from jostle.core.simulation import SAMPLE_RATE, AnySimulation
from jostle.files.atomic import replacing


def encoded(sim: AnySimulation) -> bytes:
    samples, content = np.rint(32767 * sim.sound()).astype(np.int16), io.BytesIO()
    with wave.open(content, "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, len(samples), "NONE", ""))
        file.writeframes(samples.tobytes())
    return content.getvalue()


def write(sim: AnySimulation, path: Path) -> None:
    content = encoded(sim)
    with replacing(path) as file:
        file.write(content)
