"""Strain from the Gravitational Wave Open Science Center, kept in a cache."""

import logging
import math
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlparse

import h5py

from glitchclust.base.errors import GlitchclustError
from glitchclust.base.files import digest, one_line
from glitchclust.inputs.strain.lists import span_in_name

log = logging.getLogger(__name__)

MAX_DAYS = 31
MAX_FILE_BYTES = 4_000_000_000
_TIMEOUT_SECONDS = 60


def fetch_open_data(detector: str, start: float, end: float, cache: Path, sample_rate: int = 4096) -> list[Path]:
    """The HDF5 files that overlap [start, end), from the server that GWOSC_SERVER_URL names or else from GWOSC."""
    import gwosc.api
    import requests
    import tenacity

    detector = detector.upper()
    if not re.fullmatch(r"[A-Z]\d", detector):
        raise GlitchclustError(f"{detector!r} is not a detector, such as H1, L1 or V1")
    if not 0 < end - start <= MAX_DAYS * 86400:
        raise GlitchclustError(f"open data needs an end after its start, and at most {MAX_DAYS} days between them")
    host = os.environ.get("GWOSC_SERVER_URL", gwosc.api.DEFAULT_URL).rstrip("/")
    rate = 4096 if sample_rate <= 4096 else 16384
    folder = cache / f"gwosc-{detector}-{rate}-{digest(host)[:8]}"
    first, last = math.floor(start), math.ceil(end)
    try:
        urls = _remembered(folder, first, last)
        if urls is None:
            urls = _locate(detector, first, last, rate, host)
            with _whole(folder / f"query-{first}-{last - first}.txt") as draft:
                draft.write_text("\n".join(urls))
        return [_download(url, folder) for url in urls]
    except (requests.RequestException, tenacity.RetryError) as error:
        raise GlitchclustError(f"cannot fetch open data from {host}: {one_line(error)}") from error


def _file_name(url: str) -> Path:
    return Path(Path(urlparse(url).path).name)


def _overlapping(urls: list[str], first: int, last: int) -> list[str]:
    """One address for each span, in order of time."""
    by_span = {span: url for url in urls if (span := span_in_name(_file_name(url)))}
    return [by_span[span] for span in sorted(by_span) if span[0] < last and span[1] > first]


def _remembered(folder: Path, first: int, last: int) -> list[str] | None:
    """The answer to an earlier query that included these times, so that a repeat needs no network."""
    for query in folder.glob("query-*.txt"):
        span = span_in_name(query)
        if span and span[0] <= first and last <= span[1]:
            return _overlapping(query.read_text().split(), first, last) or None
    return None


def _locate(detector: str, first: int, last: int, rate: int, host: str) -> list[str]:
    """An observing run's files, gaps and all; outside the released runs, an event's."""
    from gwosc import datasets, locate

    where = {"detector": detector, "start": first, "end": last, "sample_rate": rate, "host": host}
    for kind, find_urls in (("run", locate.get_run_urls), ("event", locate.get_event_urls)):
        names = datasets.find_datasets(detector=detector, type=kind, segment=(first, last), host=host)
        if urls := _overlapping([url for name in names for url in find_urls(name, **where)], first, last):
            return urls
    raise GlitchclustError(f"{host} has no open data of {detector} between GPS {first} and {last}")


def _download(url: str, folder: Path) -> Path:
    import requests

    path = folder / _file_name(url)
    if path.exists():
        return path
    log.info("downloading %s", url)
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
    return path


@contextmanager
def _whole(path: Path) -> Iterator[Path]:
    """A draft to write, which becomes `path` only when it is finished."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".draft-", dir=path.parent) as scratch:
        draft = Path(scratch) / path.name
        yield draft
        draft.replace(path)
