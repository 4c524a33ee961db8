"""Orthonormal sine and cosine transforms (Strang 1999) along the last axis, by NumPy's FFT."""

import numpy as np

from jostle.core.validation import Floats


def dst1(values: Floats) -> Floats:
    """It is its own inverse."""
    count = values.shape[-1]
    padded = np.zeros((*values.shape[:-1], 2 * count + 2))
    padded[..., 1 : count + 1] = values
    return np.fft.rfft(padded).imag[..., 1:-1] * -np.sqrt(2 / (count + 1))


def _twiddles(count: int) -> Floats:
    factors = np.exp(-0.5j * np.pi / count * np.arange(count // 2 + 1)) * np.sqrt(2 / count)
    factors[0] /= np.sqrt(2)
    return factors


def dct2(values: Floats) -> Floats:
    """By Makhoul's reordering (1980), which needs one real FFT of the same length."""
    count, result = values.shape[-1], np.empty(values.shape)
    half = (count + 1) // 2
    result[..., :half], result[..., : half - 1 : -1] = values[..., ::2], values[..., 1::2]
    spectrum = np.fft.rfft(result)
    spectrum *= _twiddles(count)
    result[..., : count // 2 + 1] = spectrum.real
    np.negative(spectrum.imag[..., 1:half], out=result[..., : count // 2 : -1])
    return result


def inverse_dct2(amplitudes: Floats) -> Floats:
    count, result = amplitudes.shape[-1], np.empty(amplitudes.shape)
    half = (count + 1) // 2
    spectrum = amplitudes[..., : count // 2 + 1].astype(complex)
    np.negative(amplitudes[..., : half - 1 : -1], out=spectrum.imag[..., 1:])
    spectrum *= 1 / _twiddles(count)
    reordered = np.fft.irfft(spectrum, count)
    result[..., ::2], result[..., 1::2] = reordered[..., :half], reordered[..., : half - 1 : -1]
    return result


def _alternating(values: Floats) -> Floats:
    return values * (1.0 - 2 * (np.arange(values.shape[-1]) % 2))


def dst2(values: Floats) -> Floats:
    return dct2(_alternating(values))[..., ::-1]


def inverse_dst2(amplitudes: Floats) -> Floats:
    return _alternating(inverse_dct2(amplitudes[..., ::-1]))


def dst4(values: Floats) -> Floats:
    """It is its own inverse. Its waves are the symmetric ones of the values and their mirror."""
    return dst2(np.concatenate([values, values[..., ::-1]], axis=-1))[..., ::2] / np.sqrt(2)
