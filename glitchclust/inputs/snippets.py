"""Cut-outs around glitches, from a file or from Python, read a batch at a time."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from xxhash import xxh3_128_digest

from glitchclust.base.errors import GlitchclustError
from glitchclust.base.files import digest, listing, reading, stamp
from glitchclust.inputs.strain.file import channel_of
from glitchclust.inputs.strain.opening import MAX_RATE, MIN_RATE

MAX_SNIPPETS = 10_000_000
MAX_LENGTH = 2**22
_PLACEHOLDER_START = 1_000_000_000
_PLACEHOLDER_GAP = 10


@dataclass(frozen=True, eq=False)
class SnippetSource:
    store: Path | np.ndarray
    count: int
    length: int
    sample_rate: float
    whitened: bool | None  # None when the source does not say
    gps_times: np.ndarray  # (count,) of sample length // 2; placeholders unless has_times
    has_times: bool
    detector: str
    fingerprint: str
    offset: int = 0  # the row of the store that holds the first snippet

    def part(self, first: int, stop: int) -> "SnippetSource":
        """A range of the snippets, which can be sent to another process without the rest."""
        times = self.gps_times[first:stop]
        fingerprint = digest(self.fingerprint, first, stop)
        part = replace(self, count=len(times), gps_times=times, fingerprint=fingerprint)
        if isinstance(self.store, np.ndarray):
            return replace(part, store=self.store[first:stop])
        return replace(part, offset=self.offset + first)

    def read(self, rows: np.ndarray) -> np.ndarray:
        """(len(rows), length) samples in the store's own precision."""
        wanted, order = np.unique(np.asarray(rows, dtype=int) + self.offset, return_inverse=True)
        runs = np.split(wanted, np.flatnonzero(np.diff(wanted) > 1) + 1)
        with _waveforms(self.store) as waveforms:
            blocks = [waveforms[run[0] : run[-1] + 1] if len(run) else waveforms[:0] for run in runs]
            return np.concatenate(blocks, dtype=np.result_type(waveforms.dtype, np.float32))[order]


@dataclass(frozen=True)
class _Stated:
    """What a source says about itself."""

    sample_rate: float | None = None
    whitened: bool | None = None
    gps_times: np.ndarray | None = None
    detector: str = ""


def open_snippets(source: Any, sample_rate: float | None = None) -> SnippetSource:
    """Open an .h5 or .npy file, an (n, length) array, or one or more gwpy TimeSeries."""
    if isinstance(source, str | Path):
        path = Path(source).expanduser()
        if not path.is_file():
            raise GlitchclustError(f"{path}: no such file")
        with _waveforms(path) as waveforms:
            _check_shape(waveforms)
            stated = _stated_in(waveforms, path) if isinstance(waveforms, h5py.Dataset) else _Stated()
            return _describe(path.resolve(), waveforms.shape, stated, sample_rate, stamp(path))
    snippets = [source] if getattr(source, "ndim", 0) == 1 else source
    if not isinstance(snippets, np.ndarray) and len({np.shape(snippet) for snippet in snippets}) > 1:
        raise GlitchclustError("the snippets differ in length")
    array = np.ascontiguousarray(snippets)
    _check_shape(array)
    stated = _stated_by(snippets) if all(hasattr(snippet, "t0") for snippet in snippets) else _Stated()
    return _describe(array, array.shape, stated, sample_rate, (array.dtype.str, xxh3_128_digest(array.data)))


@contextmanager
def _waveforms(store: Path | np.ndarray) -> Iterator[Any]:
    """The (n, length) samples as something to slice, without loading them."""
    if isinstance(store, np.ndarray):
        yield store
    elif store.suffix.lower() == ".npy":
        with reading(store, "an array of numbers"):
            yield np.atleast_2d(np.lib.format.open_memmap(store, "r"))
    else:
        with reading(store, "HDF5 (snippets are .h5 or .npy)"), h5py.File(store) as file:
            if not isinstance(file.get("waveforms"), h5py.Dataset):
                raise GlitchclustError(f"snippets need a dataset 'waveforms', but it holds {listing(file)}")
            yield file["waveforms"]


def _check_shape(waveforms: np.ndarray) -> None:
    if waveforms.ndim != 2 or waveforms.dtype.kind not in "fiu" or not waveforms.size:
        raise GlitchclustError(
            f"snippets must be real numbers of shape (count, length), not {waveforms.dtype} of shape {waveforms.shape}"
        )
    count, length = waveforms.shape
    if count > MAX_SNIPPETS or length > MAX_LENGTH:
        raise GlitchclustError(
            f"{count:,} snippets of {length:,} samples are past the limit of {MAX_SNIPPETS:,} of {MAX_LENGTH:,}"
        )


def _stated_in(waveforms: h5py.Dataset, path: Path) -> _Stated:
    attributes = {**waveforms.file.attrs, **waveforms.attrs}
    rate = attributes.get("sample_rate")
    whitened = attributes.get("whitened")
    times = waveforms.file.get("gps_time")
    if whitened not in (None, True, False):
        raise GlitchclustError(f"the attribute 'whitened' must be a boolean, not {whitened!r}")
    if times is not None and times.shape != waveforms.shape[:1]:
        raise GlitchclustError(f"gps_time has shape {times.shape}, but there are {len(waveforms)} snippets")
    if times is not None and times.dtype == np.float32:
        raise GlitchclustError("gps_time is in single precision, which rounds GPS times to minutes; save it as float64")
    return _Stated(
        None if rate is None else float(rate),
        None if whitened is None else bool(whitened),
        None if times is None else times[()].astype(float),
        np.asarray(attributes.get("detector", channel_of("", path).detector)).astype(str).item(),
    )


def _stated_by(series: Sequence[Any]) -> _Stated:
    rates = {float(one.sample_rate.to_value("Hz")) for one in series}
    if len(rates) > 1:
        raise GlitchclustError(f"the snippets differ in sample rate: {listing(f'{r:g} Hz' for r in sorted(rates))}")
    rate = rates.pop()
    starts = np.array([one.t0.to_value("s") for one in series])
    detectors = {channel_of(str(one.channel or one.name), Path()).detector for one in series}
    # A TimeSeries that was given no time starts at 0.
    times = starts + len(series[0]) // 2 / rate if starts.any() else None
    return _Stated(rate, None, times, detectors.pop() if len(detectors) == 1 else "")


def _describe(
    store: Path | np.ndarray, shape: tuple[int, ...], stated: _Stated, given_rate: float | None, version: object
) -> SnippetSource:
    count, length = shape
    rate = given_rate if stated.sample_rate is None else stated.sample_rate
    if rate is None:
        raise GlitchclustError("the snippets do not state their sample rate: give it as snippet_rate")
    if given_rate is not None and not math.isclose(given_rate, rate):
        raise GlitchclustError(f"the snippets state a sample rate of {rate:g} Hz, but {given_rate:g} Hz was given")
    if not MIN_RATE <= rate <= MAX_RATE:
        raise GlitchclustError(f"the sample rate is {rate:g} Hz; it must be {MIN_RATE} to {MAX_RATE:,} Hz")
    times = stated.gps_times
    if times is None:
        times = _PLACEHOLDER_START + np.arange(count) * float(math.ceil(length / rate) + _PLACEHOLDER_GAP)
    if not np.isfinite(times).all():
        raise GlitchclustError(f"the GPS time of snippet {np.isfinite(times).argmin()} is not a number")
    fingerprint = digest(version, shape, float(rate), stated.detector, xxh3_128_digest(times.data))
    has_times = stated.gps_times is not None
    return SnippetSource(
        store, count, length, float(rate), stated.whitened, times, has_times, stated.detector, fingerprint
    )
