"""Trains of like elements, such as the arches of scattered light, which outlast a window."""

from itertools import groupby
from typing import NamedTuple

import numpy as np

from glitchclust.base import fft
from glitchclust.base.jit import kernel
from glitchclust.signal.blocks import Block
from glitchclust.signal.links import connected_groups, pairs
from glitchclust.signal.peaks import plane_tiles
from glitchclust.signal.periodogram import power_of

REPEAT_SECONDS = 0.75  # even the shortest elements are one train if they follow this closely
OTHER_PITCH = 1.35  # ratio of frequencies from which elements are unlike

_WIDTHS = 3, 8, 24, 64  # Hz that tiles span
_ELEMENT = 25.0  # squared SNR; less than a trigger's, since a train says where to look
_PATIENCE = 13.5  # the longest wait for the next element, in units of one over its tile's width
_OTHER_WIDTH = 3.5


class Tiles(NamedTuple):
    time: np.ndarray  # in order
    frequency: np.ndarray
    width: np.ndarray
    energy: np.ndarray


def whole_trains(blocks: list[Block], spans: np.ndarray, frequency: np.ndarray) -> np.ndarray:
    """(S18): the GPS spans (n, 2) of glitches that peak at `frequency` (n,), widened to the trains that they are in."""
    spans = spans.copy()
    for _, group in groupby(blocks, lambda block: id(block.survey)):
        neighbours = list(group)
        inside = np.flatnonzero((spans[:, 1] >= neighbours[0].start) & (spans[:, 0] <= neighbours[-1].end))
        if len(inside) and len((elements := _elements(neighbours)).time):
            glitch, element = _own_elements(elements, spans[inside], frequency[inside])
            trains, rows = _train_spans(elements)[element], inside[glitch]
            spans[rows, 0] = np.fmin(spans[rows, 0], trains[:, 0])
            spans[rows, 1] = np.fmax(spans[rows, 1], trains[:, 1])
    return spans


def _elements(blocks: list[Block]) -> Tiles:
    """The loud tiles that no louder one overlaps, in the whole survey of these blocks."""
    white = _low_band(blocks)
    seconds, rate = 6 * fft.next_fast_len(len(white) // 6 + 1, real=True), white.shape[1]
    spectrum = fft.rfft(white.ravel(), seconds * rate, norm="ortho")
    found = []
    for width in _WIDTHS:
        energy = power_of(plane_tiles(spectrum, width * seconds)).ravel()
        loud = np.flatnonzero(energy > _ELEMENT)
        row, column = np.divmod(loud, width * seconds)
        found.append(np.array([column / width, row * width / 3, np.full(len(loud), width), energy[loud]]))
    tiles = np.concatenate(found, axis=1)
    tiles = np.ascontiguousarray(tiles[:, np.argsort(tiles[0], kind="stable")])
    alone = np.ones(tiles.shape[1], bool)
    _strike_rivalled(tiles, alone)
    time, *others = tiles[:, alone]
    return Tiles(blocks[0].survey.times[0] + time, *others)


def _low_band(blocks: list[Block]) -> np.ndarray:
    """The whitened lowest band (seconds, rate), from the middle of the survey's first segment on."""
    survey = blocks[0].survey
    spectra = survey.probes[0]
    gains = np.array([block.whitener.gain[: spectra.shape[1]] for block in blocks], np.float32)
    nearest = np.searchsorted([block.end for block in blocks[:-1]], survey.times)
    segments = fft.irfft(spectra * gains[nearest], norm="ortho") * np.float32(np.sqrt(3 / 8))
    earlier, later = np.split(segments, 2, axis=1)
    return later[:-1] + earlier[1:]  # their Hann tapers add up to one


@kernel
def _strike_rivalled(tiles: np.ndarray, alone: np.ndarray) -> None:
    time, frequency, width, energy = tiles[0], tiles[1], tiles[2], tiles[3]
    for tile in range(len(time)):
        for step in -1, 1:
            other = tile + step
            while alone[tile] and 0 <= other < len(time):
                beyond = abs(time[other] - time[tile]) - 1 / width[tile]
                if beyond > 1 / _WIDTHS[0]:
                    break
                beside = abs(frequency[other] - frequency[tile]) < (width[tile] + width[other]) / 3
                alone[tile] = not (beside and beyond < 1 / width[other] and energy[other] > energy[tile])
                other += step


def _train_spans(elements: Tiles) -> np.ndarray:
    """The GPS span (n, 2) of each element's train; NaN for one that stands alone."""
    time, frequency, width, _ = elements
    early, late = pairs(np.arange(len(time)) + 1, np.searchsorted(time, time + _PATIENCE / _WIDTHS[0], "right"))
    typical = np.sqrt(width[early] * width[late])
    linked = (
        (time[late] - time[early] <= np.maximum(_PATIENCE / typical, REPEAT_SECONDS))
        & (np.maximum(width[early], width[late]) < _OTHER_WIDTH * np.minimum(width[early], width[late]))
        & _alike(frequency[early], frequency[late], typical)
    )
    train = connected_groups(len(time), early[linked], late[linked])
    order = np.argsort(train, kind="stable")
    period, last = np.zeros(len(time)), np.full(len(time), -np.inf)
    np.maximum.at(period, train[order][1:], np.diff(time[order]) * (np.diff(train[order]) == 0))
    np.maximum.at(last, train, time)
    # The outermost elements may last as long as the wait between two.
    margin = np.where(period > 0, period / 2, np.nan)[train]
    return np.column_stack([time[train] - margin, last[train] + margin])


def _own_elements(elements: Tiles, spans: np.ndarray, frequency: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The glitches that have an element at their time and frequency, and the loudest of each."""
    glitch, element = pairs(*np.searchsorted(elements.time, spans + np.array([-1, 1]) / _WIDTHS[0]).T)
    time, width = elements.time[element], elements.width[element]
    own = (time + 1 / width >= spans[glitch, 0]) & (time - 1 / width <= spans[glitch, 1])
    own = np.flatnonzero(own & _alike(frequency[glitch], elements.frequency[element], width))
    own = own[np.argsort(-elements.energy[element[own]], kind="stable")]
    found, loudest = np.unique(glitch[own], return_index=True)
    return found, element[own[loudest]]


def _alike(first: np.ndarray, second: np.ndarray, width: np.ndarray) -> np.ndarray:
    """Whether frequencies agree, as far as tiles of this width can tell."""
    return np.abs(first - second) <= np.maximum((OTHER_PITCH - 1) * np.minimum(first, second), width / 2)
