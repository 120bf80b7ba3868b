"""The few figures of one run that its news is made from. Those that are quoted are the ones in its tables."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from glitchclust.signal.spectra import FREQUENCIES, NoiseSpectra
from glitchclust.timing.rates import live_clock
from glitchclust.timing.storms import BINS, Peak, clump_size, find_peaks

MEASURES = ("peak_frequency", "duration", "snr")  # whose medians are followed
GLITCH_COLUMNS = ("episode", "bandwidth", *MEASURES)

_STEPS_A_BAND = 8  # of the kept spectra, in a third of an octave
BAND_EDGES = FREQUENCIES[::_STEPS_A_BAND] / np.sqrt(FREQUENCIES[1] / FREQUENCIES[0])  # Hz
BAND_CENTRES = np.sqrt(BAND_EDGES[:-1] * BAND_EDGES[1:])

# Of one family in one run. NaN stands for what the run did not give.
FIGURES = np.dtype(
    [
        ("name", object),  # in that run's tables; empty if unknown
        ("count", float),
        ("episodes", float),
        ("clump", float),  # see storms.clump_size
        ("excess", float),  # glitches of its peak, beyond the rate of the rest of the run
        ("period", float),  # seconds, if it recurred
        ("mark", np.int8),  # of its rate; see timing.changes
        ("median", float, len(MEASURES)),
        ("median_error", float, len(MEASURES)),  # the variance of the logarithm
        ("median_mark", np.int8, len(MEASURES)),
    ]
)
# Of the noise in one band in one run.
NOISE_FIGURES = np.dtype([("asd", float), ("error", float), ("mark", np.int8)])


@dataclass(frozen=True)
class Digest:
    coverage: np.ndarray  # (segments, 2); none without times
    figures: np.ndarray  # (families,) FIGURES
    bandwidth: np.ndarray  # (families,) medians
    events: list[np.ndarray]  # for each family, the live seconds that had passed at its glitches
    counts: np.ndarray  # (families, BINS)
    peaks: Peak
    noise: np.ndarray  # (bands,) NOISE_FIGURES

    @property
    def seconds(self) -> float:
        """Of live time; NaN without times."""
        return float(np.diff(self.coverage).sum()) or np.nan


def blank(shape: int | tuple[int, ...], figures: np.dtype) -> np.ndarray:
    """Records that give no figure."""
    records = np.zeros(shape, figures)
    for name in figures.names or ():
        records[name] = {"f": np.nan, "O": ""}.get(figures[name].base.kind, 0)
    return records


def digest(
    names: list[str],
    family: np.ndarray,
    times: np.ndarray,
    glitches: Mapping[str, np.ndarray],
    coverage: np.ndarray,
    spectra: NoiseSpectra,
) -> Digest:
    """`family` (glitches,) is an index of `names`, or -1; `glitches` has the GLITCH_COLUMNS; `times` are sorted."""
    order = np.argsort(family, kind="stable")
    members = np.split(order, family[order].searchsorted(np.arange(len(names) + 1)))[1:-1]
    figures = blank(len(names), FIGURES)
    figures["name"] = names
    figures["count"] = [len(rows) for rows in members]
    figures["episodes"] = [len(np.unique(glitches["episode"][rows])) for rows in members]
    values = np.column_stack([glitches[name] for name in (*MEASURES, "bandwidth")]).astype(float)
    bandwidth = np.full(len(names), np.nan)
    for row in np.flatnonzero(figures["count"]):
        median, error = _medians(values[members[row]], figures["episodes"][row])
        figures["median"][row] = median[:-1]
        figures["median_error"][row] = error[:-1]
        bandwidth[row] = median[-1]
    counts = np.zeros((len(names), BINS))
    clock = np.zeros(len(times))
    if len(coverage):
        clock = live_clock(coverage, times)
        bins = np.minimum(clock * BINS // np.diff(coverage).sum(), BINS - 1).astype(int)
        np.add.at(counts, (family[family >= 0], bins[family >= 0]), 1)
    peaks = find_peaks(counts)
    figures["clump"] = clump_size(counts)
    figures["excess"] = peaks.excess
    return Digest(coverage, figures, bandwidth, [clock[rows] for rows in members], counts, peaks, band_noise(spectra))


def band_noise(spectra: NoiseSpectra) -> np.ndarray:
    """(bands,) NOISE_FIGURES: the median over the run of each band's geometric mean."""
    noise = blank(len(BAND_CENTRES), NOISE_FIGURES)
    if len(spectra):
        logarithms = np.log(spectra.asd[:, :-1].astype(float)).reshape(len(spectra), -1, _STEPS_A_BAND).mean(axis=2)
        covered = np.isfinite(logarithms).all(axis=0)
        noise["asd"][covered], noise["error"][covered] = _medians(np.exp(logarithms[:, covered]), len(spectra))
    return noise


def _medians(values: np.ndarray, independent: float) -> tuple[np.ndarray, np.ndarray]:
    """Of each column, with the variance of its logarithm.

    That comes from the ranks two standard errors away, so it is wide where the median could jump between two humps.
    """
    ranked = np.sort(values, axis=0)
    last = len(ranked) - 1
    low = max(round(last * (0.5 - independent**-0.5)), 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        error = (np.log(ranked[last - low] / ranked[low]) / 4) ** 2
    return (ranked[last // 2] + ranked[last - last // 2]) / 2, error
