"""How alike glitches are, from several views of each (docs/show.md)."""

import numpy as np

from glitchclust.base.records import WINDOW_SECONDS
from glitchclust.families.space import Space
from glitchclust.waveform.descriptors import NAMES
from glitchclust.waveform.likelihood import spectra_of
from glitchclust.waveform.likeness import concentration, mismatches, tile_views
from glitchclust.waveform.measure import Glitches

SHAPES = Space("families", np.zeros((0, 0)))  # the one space that all runs share

# Weights at which neighbours differ about equally in each view.
_DESCRIPTORS, _TILES, _TILE_SHAPE, _CONCENTRATION, _ELEMENT, _MISMATCH = 0.75, 1.0, 9.0, 11.0, 10.0, 4.0
_PEERS = 3
_HALVING = 15.0  # the distance at which similarity is a half


def similarities(glitch: Glitches, batches: list[Glitches]) -> np.ndarray:
    """From 0 to 1, of one glitch to those of each batch in turn.

    Its own noise makes a glitch resemble strangers, so its nearest few count for half as a second look at it.
    """
    bins = max(batch.sample_rate for batch in (glitch, *batches)) * WINDOW_SECONDS // 2 + 1
    spectrum = _spectra(glitch, bins)
    parts = [_views(batch, spectrum) for batch in (glitch, *batches)]
    mismatch, coordinates, variances, *views = map(np.concatenate, zip(*parts, strict=True))

    def distances(row: int) -> np.ndarray:
        squares = (coordinates[1:] - coordinates[row]) ** 2 / (variances[1:] + variances[row])
        apart = sum(np.linalg.norm(view[1:] - view[row], axis=1) for view in views)
        return _DESCRIPTORS * np.sqrt(squares.sum(axis=1)) + apart

    direct, unmatched = distances(0), _MISMATCH * np.sqrt(mismatch[1:])
    peers = [distances(row + 1) for row in np.argsort(direct + unmatched, kind="stable")[:_PEERS]]
    return 0.5 ** ((unmatched + (direct + np.mean(peers or [direct], axis=0)) / 2) / _HALVING)


def _views(glitches: Glitches, spectrum: np.ndarray) -> list[np.ndarray]:
    """The mismatches with a spectrum, the descriptors and their noise, and then the plain views."""
    points, spectra = SHAPES.embed(glitches), _spectra(glitches, spectrum.shape[1])
    tiles, tile_shape = tile_views(spectra)
    in_element = glitches.descriptors[:, NAMES.index("log_snr")] - np.log(np.maximum(glitches["snr"], 1))
    return [
        mismatches(spectrum, spectra),
        points.coordinates,
        points.variances,
        _TILES * tiles,
        _TILE_SHAPE * tile_shape,
        _CONCENTRATION * concentration(spectra),
        _ELEMENT * in_element[:, None],
    ]


def _spectra(glitches: Glitches, bins: int) -> np.ndarray:
    """Bins lie at the same frequencies at every sample rate, so zeros bring all to one."""
    spectra = spectra_of(glitches.waveforms.unpack(np.arange(len(glitches))))
    return np.pad(spectra, ((0, 0), (0, bins - spectra.shape[1])))
