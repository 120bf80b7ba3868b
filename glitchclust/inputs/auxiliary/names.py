"""Channels' names, as files and lists spell them."""

import fnmatch
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

_SPAN_AND_SUFFIX = re.compile(r"(-\d{9,10}(\.\d+)?-\d+(\.\d+)?)?\.\w+(\.gz)*$")
_OMICRON = re.compile(r"([A-Z]\d)-(.+)_omicron", re.IGNORECASE)
_CHANNEL = re.compile(r"[A-Z]\d[:_-]\w+[_-]")
_BAND = re.compile(r"_\d+_\d+$")
_DETECTOR = re.compile(r"^([A-Z]\d[:_-]|[^:]{0,8}[*?\]][^:]?:)", re.IGNORECASE)  # or a glob in its place
_STATISTIC = re.compile(r"\.(mean|min|max|rms|n)$", re.IGNORECASE)  # of a second's or a minute's trend


def tag_of(path: Path) -> str:
    """A file's name without its span and suffix: what the files of one series share."""
    return _SPAN_AND_SUFFIX.sub("", path.name)


def omicron_channel(path: Path) -> str | None:
    """L1:ASC-X_TR for L1-ASC_X_TR_OMICRON-START-DURATION.h5; None for a file that is not named so."""
    match = _OMICRON.fullmatch(tag_of(path))
    if not match:
        return None
    # Virgo's names have no dash after the subsystem.
    return f"{match[1]}:{match[2] if match[1] == 'V1' else match[2].replace('_', '-', 1)}"


def channel_by_place(path: Path, root: Path) -> str:
    """For a file below `root` that does not name its channel: the name in its path, or else the path itself."""
    parts = [*(part for part in path.parent.relative_to(root).parts if not part.isdigit()), tag_of(path)]
    return next((part for part in parts[::-1] if _CHANNEL.match(part)), "/".join(parts))


def kleinewelle_channel(name: str) -> str:
    """L1:ASC-X_TR for L1_ASC-X_TR_8_128, which is one band of it."""
    return re.sub(r"^([A-Z]\d)_", r"\1:", _BAND.sub("", name))


def without_detector(name: str) -> str:
    return _DETECTOR.sub("", name)


def counts_of(name: str) -> str | None:
    """X.n for X.mean and the like: the channel that says how many samples are behind each of a trend's values."""
    return _STATISTIC.sub(".n", name) if _STATISTIC.search(name) else None


def channel_key(name: str) -> str:
    """The same for each spelling of a name, as file names cannot hold its colon and dash."""
    return re.sub(r"[:-]", "_", name.upper())


class ChannelSet:
    """The channels that some names and globs stand for.

    Either side may leave out the detector, and a channel's name stands for its trends too.
    """

    def __init__(self, patterns: Iterable[str]) -> None:
        self.patterns = list(patterns)
        self._whole = _Patterns({pattern: pattern for pattern in self.patterns})
        self._bare = _Patterns({pattern: without_detector(pattern) for pattern in self.patterns})
        self._known: dict[object, bool] = {}  # each frame file asks again for each of its channels

    def __contains__(self, channel: object) -> bool:
        if channel not in self._known:
            self._known[channel] = bool(self._fitting(str(channel)))
        return self._known[channel]

    def unmatched(self, channels: Iterable[str]) -> list[str]:
        """The names and globs that fit none of the channels."""
        matched = {pattern for channel in channels for pattern in self._fitting(channel)}
        return [pattern for pattern in self.patterns if pattern not in matched]

    def _fitting(self, channel: str) -> list[str]:
        bare = without_detector(channel)
        spellings = {channel, bare, _STATISTIC.sub("", channel), _STATISTIC.sub("", bare)}
        patterns = self._bare if bare == channel else self._whole
        return [pattern for spelling in spellings for pattern in patterns.fitting(channel_key(spelling))]


class _Patterns:
    """Names are looked up, so that a long list is no slower than a short one."""

    def __init__(self, spellings: dict[str, str]) -> None:
        self._names: dict[str, list[str]] = defaultdict(list)
        self._globs: dict[str, re.Pattern[str]] = {}
        for pattern, spelling in spellings.items():
            self._names[channel_key(spelling)].append(pattern)
            if re.search(r"[*?[]", spelling):
                # Between two characters in brackets, a dash is a range.
                parts = re.split(r"(\[[^]]+\])", spelling)
                glob = "".join(part.upper() if at % 2 else channel_key(part) for at, part in enumerate(parts))
                self._globs[pattern] = re.compile(fnmatch.translate(re.sub(r"(?<=\[)[-:]|[-:](?=\])", "_", glob)))

    def fitting(self, key: str) -> list[str]:
        return self._names.get(key, []) + [pattern for pattern, glob in self._globs.items() if glob.match(key)]
