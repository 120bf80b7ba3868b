"""Channels' names, as files and lists spell them."""

import fnmatch
import re
from collections.abc import Iterable
from pathlib import Path

from glitchclust.base.errors import GlitchclustError
from glitchclust.base.files import reading

_SPAN_AND_SUFFIX = re.compile(r"(-\d{9,10}(\.\d+)?-\d+(\.\d+)?)?\.\w+(\.gz)?$")
_OMICRON = re.compile(r"([A-Z]\d)-(.+)_omicron", re.IGNORECASE)
_CHANNEL = re.compile(r"[A-Z]\d[:_-]\w+[_-]")
_BAND = re.compile(r"_\d+_\d+$")
_MAX_LIST_BYTES = 10_000_000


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


def channel_key(name: str) -> str:
    """The same for each spelling of a name, as file names cannot hold its colon and dash."""
    return re.sub(r"[:-]", "_", name.upper())


def matching(channels: Iterable[str], pattern: str) -> list[str]:
    """The channels that a name or a glob stands for. It may leave out the detector."""
    key = channel_key(pattern)
    expression = re.compile(r"([A-Z]\d_)?" + fnmatch.translate(key))
    return [channel for channel in channels if expression.match(channel_key(channel))]


def read_channel_list(path: Path) -> list[str]:
    """Names or globs, parted by lines, spaces, commas or semicolons. A remark begins with #."""
    with reading(path, "a list of channels"):
        if path.stat().st_size > _MAX_LIST_BYTES:
            raise GlitchclustError(f"a list of channels may have at most {_MAX_LIST_BYTES:,} bytes")
        data = path.read_bytes()
        text = data.decode("utf-16" if data.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig")
    words = re.findall(r"[^\s,;\"']+", re.sub(r"#.*", "", text))
    # A header and a column of sample rates are common in such lists.
    return [word for word in words if word.lower() not in ("channel", "channels", "name") and not word.isdigit()]
