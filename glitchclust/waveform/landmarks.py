"""Aligned waveforms as short vectors: their coordinates in the span of a few loud glitches (W9)."""

import numpy as np

from glitchclust.base.parallel import parallel_map
from glitchclust.waveform.likelihood import Fit, aligned, fit, spectra_of, unit_spectra
from glitchclust.waveform.measure import Glitches

_MOST_LANDMARKS = 40
_POOL = 1000
_COVERED = 0.9  # overlap at which a landmark stands for a glitch, were it free of noise
_NOISE_ENERGY = 12.0  # that denoising leaves in a waveform, in units of the noise variance
_BLOCK = 256


def find_landmarks(glitches: Glitches, known: np.ndarray) -> np.ndarray:
    """The `known` landmarks (count, samples), then the loudest glitch that none covers, again and again."""
    pool = np.argsort(-glitches["snr"], kind="stable")[:_POOL]
    waveforms = glitches.centred(pool)
    spectra, landmarks = unit_spectra(waveforms), list(known)
    needed = _COVERED * np.sqrt(np.maximum(1 - _NOISE_ENERGY / glitches["snr"][pool] ** 2, 0))
    uncovered, tried = np.arange(len(pool)), 0
    while len(uncovered) and tried < _MOST_LANDMARKS:
        if tried == len(landmarks):
            # Aligned with the nearest landmark, so that it matters little to which of the two a glitch is aligned.
            loudest = waveforms[uncovered[:1]] / np.linalg.norm(waveforms[uncovered[0]])
            landmarks.append((_onto_best(loudest, np.array(landmarks)) if landmarks else loudest)[0])
        overlap = np.abs(fit(spectra[uncovered], spectra_of(landmarks[tried])).amplitude)
        uncovered, tried = uncovered[overlap < needed[uncovered]], tried + 1
    return np.array(landmarks, np.float32).reshape(-1, known.shape[1])


def landmark_features(glitches: Glitches, landmarks: np.ndarray, workers: int | None = 1) -> np.ndarray:
    """Coordinates (glitches, landmarks) at unit norm, in an orthonormal basis, after the best shift and sign."""
    if not len(landmarks) or not len(glitches):
        return np.zeros((len(glitches), max(len(landmarks), 1)))
    basis = np.linalg.qr(landmarks.T)[0]

    def features(first: int) -> np.ndarray:
        waveforms = glitches.centred(np.arange(first, min(first + _BLOCK, len(glitches))))
        return _onto_best(waveforms / np.linalg.norm(waveforms, axis=1, keepdims=True), landmarks) @ basis

    return np.concatenate(parallel_map(features, range(0, len(glitches), _BLOCK), workers), dtype=float)


def _onto_best(waveforms: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """Each waveform shifted and flipped onto the landmark that it fits best."""
    spectra, templates = spectra_of(waveforms), spectra_of(landmarks)
    # No shift can beat the overlap of the amplitude spectra, which rules out most landmarks cheaply.
    bounds = 2 * np.abs(spectra) @ np.abs(templates).T
    amplitude, delay = np.zeros((2, len(waveforms)))
    for _ in templates:
        candidates = bounds.argmax(axis=1)
        rows = np.flatnonzero(bounds.max(axis=1) > np.abs(amplitude))
        if not len(rows):
            break
        found = fit(spectra[rows], templates[candidates[rows]])
        better = np.abs(found.amplitude) > np.abs(amplitude[rows])
        amplitude[rows[better]], delay[rows[better]] = found.amplitude[better], found.delay[better]
        bounds[rows, candidates[rows]] = 0
    return aligned(waveforms, Fit(amplitude, delay))
