"""Pulses whose spectrum in strain is a Gaussian in log frequency, with one phase. Most short glitches are near one.

The model is that of Bondarescu, Lundgren and Macas (2023). Narrow spectra make it a sine-Gaussian.
"""

from functools import cache

import numpy as np

from glitchclust.chirps.mergers import TOP, frequencies, whitened_bank
from glitchclust.signal.periodogram import power_of

SECONDS = 0.5  # of the stretch, whose middle is near the pulse

_SHARPNESS = np.geomspace(0.5, 32, 7)  # one over the variance in log frequency
_USUAL_SHARPNESS = 8.0  # the most in the published fits to blips, tomtes and koi fish
_LOWEST = 12  # Hz, of a centre
_SPACING = 0.45  # of the centres, in standard deviations
_LAGS = 0.002 * np.sinh(np.linspace(-3.5, 3.5, 21))  # seconds; a broad pulse's peak is the best known
_STEPS = 8
_SETTLED = 0.3  # energy that a step must gain for another to follow
STIFFNESS = np.array([1, 1, 1, 1, 1e4])  # one over the variance that is expected of each of the `slopes`


def best_pulses(spectra: np.ndarray, gain: np.ndarray, forfeit: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
    """The energy (n,) that the best pulse of a bank explains of each whitened spectrum (n, bins), and its shape.

    A pulse that is sharper than usual loses the energy `forfeit` for each doubling of its sharpness.
    A shape (n, 3) is the log of the centre, the sharpness, and the seconds from the start of the stretch.
    """
    shapes, bank, delays = _bank()
    shifted = (spectra[:, None] * delays).reshape(-1, spectra.shape[1])
    forfeits = forfeit * np.log2(shapes[:, 1] / _USUAL_SHARPNESS, dtype=np.float32).clip(0)
    energy = (power_of(shifted @ whitened_bank(bank, gain).T) - forfeits).reshape(len(spectra), -1)
    lag, row = np.divmod(energy.argmax(axis=1), len(bank))
    return energy.max(axis=1), np.column_stack([shapes[row], SECONDS / 2 + _LAGS[lag]])


def pulse_spectra(shapes: np.ndarray, frequency: np.ndarray) -> np.ndarray:
    """In strain, for shapes (..., 3)."""
    centre, sharpness, time = np.moveaxis(shapes[..., None], -2, 0)
    # The floor keeps far tails from becoming subnormal numbers, which are slow.
    return np.exp(np.maximum(-sharpness / 2 * (np.log(frequency) - centre) ** 2, -20) - 2j * np.pi * frequency * time)


@cache
def _bank() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The shapes (pulses, 2), their spectra at time 0, and the factors (lags, bins) that bring a lag to time 0."""
    shapes = np.array(
        [
            (centre, sharpness)
            for sharpness in _SHARPNESS
            for centre in np.arange(np.log(_LOWEST), np.log(TOP), min(_SPACING / sharpness**0.5, 0.3))
        ]
    )
    frequency = frequencies(SECONDS)
    bank = pulse_spectra(np.pad(shapes, ((0, 0), (0, 1))), frequency)
    delays = np.exp(2j * np.pi * frequency * (SECONDS / 2 + _LAGS[:, None]))
    return shapes, bank.astype(np.complex64), delays.astype(np.complex64)


def refined(shape: np.ndarray, spectrum: np.ndarray, gain: np.ndarray) -> tuple[np.ndarray, complex]:
    """The shape nearby that best fits one whitened spectrum, by Gauss-Newton steps, and its amplitude."""
    frequency = np.maximum(np.arange(len(spectrum)), 1) / SECONDS
    best = shape, 0j
    most = 0.0
    for _ in range(_STEPS):
        pulse = pulse_spectra(shape, frequency) * gain
        norm = np.vdot(pulse, pulse).real
        amplitude = np.vdot(pulse, spectrum) / norm
        energy = abs(amplitude) ** 2 * norm
        if energy > most:
            best = shape, amplitude
        if not energy > most + _SETTLED:
            break
        most = energy
        columns = (slopes(shape, frequency) * (amplitude * pulse)).view(float)
        step = np.linalg.solve(
            columns @ columns.T + np.diag(STIFFNESS), columns @ (spectrum - amplitude * pulse).view(float)
        )
        shape = _moved(shape, step[2:])
    return best


def slopes(shape: np.ndarray, frequency: np.ndarray) -> np.ndarray:
    """Factors (5, bins) by which a pulse changes with its amplitude, phase, centre, log sharpness and time."""
    centre, sharpness, _ = shape
    offset = np.log(frequency) - centre
    flat = np.ones(len(frequency))
    return np.array([flat, 1j * flat, sharpness * offset, -sharpness / 2 * offset**2, -2j * np.pi * frequency])


def _moved(shape: np.ndarray, step: np.ndarray) -> np.ndarray:
    """A step is taken in the coefficients of the log spectrum, in which the model is nearly linear."""
    sharpness = np.clip(shape[1] * (1 + step[1]), _SHARPNESS[0] / 4, _SHARPNESS[-1] * 4)
    centre = np.clip(shape[0] + step[0] * shape[1] / sharpness, 0, np.log(4 * TOP))
    return np.array([centre, sharpness, shape[2] + step[2]])
