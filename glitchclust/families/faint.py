"""Denoising keeps only the core of a faint glitch, so a family's faint end can stand apart. Dimming shows it (F3)."""

import numpy as np

from glitchclust.base.records import Windows
from glitchclust.base.rows import thin
from glitchclust.config.sections import Config
from glitchclust.families.space import Space
from glitchclust.grouping import constants
from glitchclust.grouping.joining import Neighbourhood
from glitchclust.grouping.known import learn_families
from glitchclust.grouping.labels import NEW, largest_first
from glitchclust.grouping.standing import MOST_FAMILIES, samples
from glitchclust.mixture.points import Points
from glitchclust.waveform.descriptors import NAMES
from glitchclust.waveform.measure import Glitches, measure

_FAINT = 25.0  # SNR above which denoising leaves a shape whole
_COPIES = 24
_EDGE = 0.1  # a family's range of loudness leaves out this share at each end
_TRIALS = 10.0  # the log evidence that a typical tile loses to its prior


def with_faint_ends(glitches: Glitches, points: Points, label: np.ndarray, space: Space, config: Config) -> np.ndarray:
    """The labels, with each new family merged into a neighbour whose loud members, when dimmed, become its own."""
    groups = list(largest_first(label).items())[:MOST_FAMILIES]
    members, snr = samples([rows for _, rows in groups]), np.exp(glitches.descriptors[:, NAMES.index("log_snr")])
    ranges = [np.quantile(snr[rows], [_EDGE, 1 - _EDGE]) for rows in members]
    near, rng, label = Neighbourhood(points, members), np.random.default_rng(config.seed), label.copy()
    for faint, (name, rows) in enumerate(groups):
        top = ranges[faint][1]
        for loud in near.nearest(faint)[:2].tolist() if name >= NEW and top < _FAINT else ():
            sources = members[loud][snr[members[loud]] > top]
            # A neighbour that is never faint has its own range of loudness, and is another family.
            if ranges[loud][0] > _FAINT or len(sources) < max(len(members[loud]) / 2, constants.FEWEST):
                continue
            like = rng.choice(glitches["log_evidence"][members[faint]], _COPIES)
            copies = dimmed(glitches.take(np.resize(thin(sources, _COPIES), _COPIES)), like, config, rng)
            both = np.concatenate([members[loud], members[faint]])
            pair = learn_families(points.take(both), (np.arange(len(both)) >= len(members[loud])).astype(int))
            if pair.log_density(space.embed(copies)).argmax(axis=1).mean() >= constants.MINOR:
                label[label == label[rows[0]]] = label[members[loud][0]]
                break
    label[label >= NEW] = np.unique(label[label >= NEW], return_inverse=True)[1]
    return label


def dimmed(glitches: Glitches, log_evidence: np.ndarray, config: Config, rng: np.random.Generator) -> Glitches:
    """The glitches scaled until they would give this evidence, and measured afresh in new noise."""
    rows = np.arange(len(glitches))
    scale = np.sqrt((np.maximum(log_evidence, 0) + _TRIALS) / (np.maximum(glitches["log_evidence"], 0) + _TRIALS))
    samples = glitches.waveforms.unpack(rows) * scale.astype(np.float32)[:, None]
    samples += rng.standard_normal(samples.shape, np.float32)
    band = config.signal.low_frequency, glitches.sample_rate / 2
    return measure(Windows(rows, glitches["window_time"], samples, band, {}), np.full((len(rows), 2), np.inf))
