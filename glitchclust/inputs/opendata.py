"""Strain from the Gravitational Wave Open Science Center, kept in a cache."""

import logging
import math
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlparse

import h5py
import numpy as np
from numpy.typing import ArrayLike

from glitchclust.base import intervals
from glitchclust.base.errors import GlitchclustError
from glitchclust.base.files import digest, one_line
from glitchclust.inputs.strain.lists import Span, span_in_name

log = logging.getLogger(__name__)

MAX_DAYS = 31
MAX_FILE_BYTES = 4_000_000_000
_TIMEOUT_SECONDS = 60
_FILE_SECONDS = 4096
_ATTEMPTS = 7
_FIRST_PAUSE = 1.0
_LONGEST_PAUSE = 300.0


@dataclass(frozen=True)
class OpenData:
    urls: list[str]  # of the HDF5 files, in order of time
    folder: Path  # in which they are kept

    @property
    def spans(self) -> np.ndarray:
        """(files, 2) the times of each."""
        return np.array([_span(url) for url in self.urls])

    def fetch(self, needed: ArrayLike = (-math.inf, math.inf)) -> list[Path]:
        """The files that overlap these segments; if none does, the first, which tells the channel."""
        needed = intervals.coalesce(needed)
        urls = [url for url in self.urls if ((needed[:, 0] < _span(url)[1]) & (needed[:, 1] > _span(url)[0])).any()]
        with _asking(urlparse(self.urls[0]).netloc):
            return [_download(url, self.folder) for url in urls or self.urls[:1]]


def find_open_data(detector: str, start: float, end: float, cache: Path, sample_rate: int = 4096) -> OpenData:
    """The files that overlap [start, end), on the server that GWOSC_SERVER_URL names or else at GWOSC."""
    import gwosc.api

    detector = detector.upper()
    if not re.fullmatch(r"[A-Z]\d", detector):
        raise GlitchclustError(f"{detector!r} is not a detector, such as H1, L1 or V1")
    if not 0 < end - start <= MAX_DAYS * 86400:
        raise GlitchclustError(f"open data needs an end after its start, and at most {MAX_DAYS} days between them")
    host = os.environ.get("GWOSC_SERVER_URL", gwosc.api.DEFAULT_URL).rstrip("/")
    rate = 4096 if sample_rate <= 4096 else 16384
    folder = cache / f"gwosc-{detector}-{rate}-{digest(host)[:8]}"
    first = math.floor(start)
    last = math.ceil(end)
    if (urls := _remembered(folder, first, last)) is None:
        with _asking(host):
            urls = _locate(detector, first, last, rate, host)
        with _whole(folder / f"files-{first}-{last - first}.txt") as draft:
            draft.write_text("\n".join(urls))
    return OpenData(urls, folder)


@contextmanager
def _asking(host: str) -> Iterator[None]:
    import requests
    import tenacity

    try:
        yield
    except (requests.RequestException, tenacity.RetryError) as error:
        raise GlitchclustError(f"cannot fetch open data from {host}: {one_line(error)}") from error


def _span(url: str) -> Span:
    return span_in_name(_file_name(url)) or (0, 0)


def _file_name(url: str) -> Path:
    return Path(Path(urlparse(url).path).name)


def _overlapping(urls: list[str], first: int, last: int) -> list[str]:
    """One address for each span, in order of time."""
    by_span = {_span(url): url for url in urls}
    return [by_span[span] for span in sorted(by_span) if span[0] < last and span[1] > first]


def _remembered(folder: Path, first: int, last: int) -> list[str] | None:
    """The answer to an earlier query that included these times, so that a repeat needs no network."""
    for query in folder.glob("files-*.txt"):
        span = span_in_name(query)
        if span and span[0] <= first and last <= span[1]:
            return _overlapping(query.read_text().split(), first, last) or None
    return None


def _locate(detector: str, first: int, last: int, rate: int, host: str) -> list[str]:
    """An observing run's files, gaps and all; outside the released runs, an event's."""
    from gwosc import datasets, locate

    where = {"detector": detector, "start": first, "end": last, "sample_rate": rate, "host": host}
    runs = datasets.find_datasets(detector=detector, type="run", segment=(first, last), host=host)
    urls = _overlapping([url for name in runs for url in locate.get_run_urls(name, **where)], first, last)
    if not urls:
        # Events are found by their own time, and their files reach past it.
        around = first - _FILE_SECONDS, last + _FILE_SECONDS
        events = datasets.find_datasets(detector=detector, type="event", segment=around, host=host)
        urls = _one_release({name: locate.get_event_urls(name, **where) for name in events}, first, last)
    if not urls:
        raise GlitchclustError(f"{host} has no open data of {detector} between GPS {first} and {last}")
    return urls


def _one_release(versions: dict[str, list[str]], first: int, last: int) -> list[str]:
    """The fewest files of each event's newest version. Versions differ in calibration, so they are never mixed."""

    def number(name: str) -> int:
        return int(match[1]) if (match := re.search(r"-v(\d+)$", name)) else 0

    def seconds_in(url: str, segments: ArrayLike) -> float:
        return float(np.diff(intervals.intersect(_span(url), segments)).sum())

    def release(url: str) -> str:
        return _file_name(url).name.rsplit("-", 2)[0]

    wanted = np.array([[first, last]], float)
    offered = {name: urls for name in versions if (urls := _overlapping(versions[name], first, last))}
    newest = {name.rpartition("-v")[0] or name: offered[name] for name in sorted(offered, key=number)}
    files = [url for urls in newest.values() for url in urls]
    chosen: list[str] = []
    for url in sorted(files, key=lambda url: (-seconds_in(url, wanted), np.ptp(_span(url)))):
        if not seconds_in(url, wanted):
            continue
        if chosen and release(url) != release(chosen[0]):
            log.warning("left out %s, which is of another release than %s", url, chosen[0])
        else:
            chosen.append(url)
            wanted = intervals.subtract(wanted, _span(url))
    return sorted(chosen, key=_span)


def _download(url: str, folder: Path) -> Path:
    import tenacity

    path = folder / _file_name(url)
    if not path.exists():
        log.info("downloading %s", url)
        tenacity.Retrying(
            retry=tenacity.retry_if_exception(_may_pass),
            wait=_pause,
            stop=tenacity.stop_after_attempt(_ATTEMPTS),
            before_sleep=tenacity.before_sleep_log(log, logging.INFO),
            reraise=True,
        )(_save, url, path)
    return path


def _may_pass(error: BaseException) -> bool:
    """Whether the fault is of a busy server or a broken connection."""
    from requests import exceptions

    if isinstance(error, exceptions.HTTPError) and error.response is not None:
        return error.response.status_code in (408, 429, 500, 502, 503, 504)
    return isinstance(error, exceptions.ConnectionError | exceptions.Timeout | exceptions.ChunkedEncodingError)


def _pause(retry_state: Any) -> float:
    """The seconds that the server asked for, or else twice those of the last attempt."""
    asked = getattr(getattr(retry_state.outcome.exception(), "response", None), "headers", {}).get("Retry-After", "")
    doubled = _FIRST_PAUSE * 2 ** (retry_state.attempt_number - 1)
    return min(int(asked) if asked.isdecimal() else doubled, _LONGEST_PAUSE)


def _save(url: str, path: Path) -> None:
    import requests

    with _whole(path) as draft, requests.get(url, stream=True, timeout=_TIMEOUT_SECONDS) as response:
        response.raise_for_status()
        with draft.open("wb") as file:
            for block in response.iter_content(2**20):
                file.write(block)
                if file.tell() > MAX_FILE_BYTES:
                    raise GlitchclustError(f"{url}: the file is past the limit of {MAX_FILE_BYTES:,} bytes")
        try:
            h5py.File(draft).close()
        except OSError as error:
            raise GlitchclustError(f"{url}: the download is not a whole HDF5 file") from error


@contextmanager
def _whole(path: Path) -> Iterator[Path]:
    """A draft to write, which becomes `path` only when it is finished."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".draft-", dir=path.parent) as scratch:
        draft = Path(scratch) / path.name
        yield draft
        draft.replace(path)
