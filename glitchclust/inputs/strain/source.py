"""One channel across many files, read a stretch at a time."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from glitchclust.base import intervals
from glitchclust.base.errors import GlitchclustError
from glitchclust.base.files import digest
from glitchclust.base.records import Series
from glitchclust.inputs.strain.file import TIME_TOLERANCE, StrainFile, first_sample, touching

Exclusion = tuple[float, float, str]  # start, end, reason
UNCOVERED = "no strain file covers this time"
INVALID = "the frame file marks this time as invalid"

_LARGE_FRAME = 2**24  # samples


@dataclass(frozen=True)
class Stretch(Series):
    """Strain as read, with the reason for each part that no file could supply."""

    missing: tuple[Exclusion, ...]
    faults: tuple[str, ...]  # what was wrong with each file that could not be read

    def reason_missing(self, time: float) -> str:
        """Why the sample at `time` is absent; "" if a file supplied it, even as NaN."""
        return next((reason for start, end, reason in self.missing if start <= time < end), "")


@dataclass(frozen=True, eq=False)
class StrainSource:
    """Holds no open files, so threads can share it and it can be sent to other processes."""

    channel: str
    detector: str
    sample_rate: float
    files: tuple[StrainFile, ...]  # in order of their starts
    excluded: list[Exclusion]  # times to leave out, likewise in order; `read` does not blank them

    @cached_property
    def segments(self) -> np.ndarray:
        """(n, 2) the times that the files cover."""
        return covered(self.files)

    @property
    def has_large_frames(self) -> bool:
        """Whether a read inflates so much that workers must share it."""
        return any(file.least_read * file.sample_rate > _LARGE_FRAME for file in self.files)

    @property
    def fingerprint(self) -> str:
        """Changes whenever what `read` returns may have."""
        return digest(self.channel, self.sample_rate, sorted(file.stamp for file in self.files), self.excluded)

    def within(self, start: float, end: float) -> "StrainSource":
        """The same source, with only the files and exclusions that touch [start, end)."""
        excluded = [self.excluded[row] for row in self._exclusion_index.touching(start, end)]
        return replace(
            self, files=tuple(file.within(start, end) for file in self._files_in(start, end)), excluded=excluded
        )

    def read(self, start: float, end: float) -> Stretch:
        """The samples in [start, end), at the files' own rate and precision; NaN where there are none."""
        parts, failures = self._read_parts(start, end)
        origin = max((part for _, part in parts), key=lambda part: len(part.samples)).start if parts else start
        first, last = (first_sample(time, origin, self.sample_rate) for time in (start, end))
        begin = origin + first / self.sample_rate
        samples = self._splice(parts, begin, last - first)

        missing: list[Exclusion] = []
        gaps = intervals.subtract([start, end], [(part.start - TIME_TOLERANCE, part.end) for _, part in parts])
        gaps = gaps[gaps[:, 1] - gaps[:, 0] > 1 / self.sample_rate - 3 * TIME_TOLERANCE]
        if len(gaps):
            known = self.within(start, end).excluded
            for low, high, reason in [*failures, *known, (start, end, UNCOVERED)]:
                missing += [(a, b, reason) for a, b in intervals.intersect(gaps, [low, high]).tolist()]
                gaps = intervals.subtract(gaps, [low, high])
        return Stretch(begin, self.sample_rate, samples, tuple(missing), tuple(reason for _, _, reason in failures))

    @cached_property
    def _file_index(self) -> "_Index":
        return _Index([(file.frames.min(), file.frames.max()) for file in self.files])

    @cached_property
    def _exclusion_index(self) -> "_Index":
        return _Index([row[:2] for row in self.excluded])

    def _files_in(self, start: float, end: float) -> list[StrainFile]:
        return [self.files[row] for row in self._file_index.touching(start, end)]

    def _read_parts(self, start: float, end: float) -> tuple[list[tuple[StrainFile, Series]], list[Exclusion]]:
        parts = []
        failures = []
        for file in self._files_in(start, end):
            if not file.is_present():
                raise GlitchclustError(f"{file.path}: it was removed during the run, or a worker cannot see it")
            for frame in touching(file.frames, start, end):
                try:
                    part = file.read(frame, start, end)
                except GlitchclustError as error:
                    failures.append((file.frames[frame, 0], file.frames[frame, 1], f"unreadable file {error}"))
                    continue
                if part.sample_rate != self.sample_rate:
                    raise GlitchclustError(
                        f"the sample rates differ: {file.path} has {part.sample_rate:g} Hz, "
                        f"other files {self.sample_rate:g} Hz"
                    )
                if len(part.samples):
                    parts.append((file, part))
        return parts, failures

    def _splice(self, parts: list[tuple[StrainFile, Series]], begin: float, count: int) -> np.ndarray:
        dtype = np.result_type(np.float32, *{part.samples.dtype for _, part in parts})
        if len(parts) == 1 and len(only := parts[0][1].samples) == count:
            return np.require(only, dtype, "W")
        samples = np.full(count, np.nan, dtype)
        reach = 0
        reached_by = None
        for file, part in sorted(parts, key=lambda pair: pair[1].start):
            at = max(round((part.start - begin) * self.sample_rate), 0)
            new = part.samples[: count - at]
            shared = min(max(reach - at, 0), len(new))
            if shared and reached_by:
                old = samples[at : at + shared]
                # A copy in single precision still agrees, and NaN disagrees with nothing.
                differs = np.abs(old - new[:shared]) > 1e-6 * np.abs(old)
                if differs.any():
                    time = part.start + differs.argmax() / self.sample_rate
                    raise GlitchclustError(f"{reached_by.path} and {file.path} overlap but disagree at GPS {time:.3f}")
                np.copyto(old, new[:shared], where=np.isnan(old))
            samples[at + shared : at + len(new)] = new[shared:]
            if at + len(new) > reach:
                reach = at + len(new)
                reached_by = file
        return samples


def covered(files: Iterable[StrainFile]) -> np.ndarray:
    return intervals.coalesce(np.vstack([np.empty((0, 2)), *(file.frames for file in files)]), TIME_TOLERANCE)


class _Index:
    """Finds the spans that touch another by bisection. They are in order of their starts, and may overlap."""

    def __init__(self, spans: list[tuple[float, float]]) -> None:
        self.starts, self.ends = np.array(spans, float).reshape(-1, 2).T.copy()
        self.reach = np.maximum.accumulate(self.ends)

    def touching(self, start: float, end: float) -> list[int]:
        first = self.reach.searchsorted(start, "right")
        stop = self.starts.searchsorted(end)
        return (first + np.flatnonzero(self.ends[first:stop] > start)).tolist()
