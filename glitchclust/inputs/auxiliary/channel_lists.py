"""Lists of channels: plain ones, LIGO's channel lists, and hveto's configurations."""

import configparser
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from glitchclust.base.errors import GlitchclustError
from glitchclust.base.files import reading

_MAX_BYTES = 10_000_000
_HEADINGS = {"channel", "channels", "name", "rate", "sample_rate", "safety", "fidelity"}
_FIDELITIES = {"clean", "flat", "glitchy", "m-trend", "s-trend"}
_SAFETY = re.compile(r"safe|unsafe\w*|unknown", re.IGNORECASE)
_LIST_SUFFIXES = (".txt", ".ini", ".cfg", ".conf", ".csv", ".tsv", ".list", ".lst", ".dat")

Names = str | Path | Iterable[str | Path]


@dataclass(frozen=True)
class Listed:
    """A name or a glob."""

    pattern: str
    is_safe: bool | None = None  # None where the list does not say
    is_searched: bool = True  # hveto's list of unsafe channels does not ask for them


def unsafe_patterns(given: Names) -> list[str]:
    """Of a file, or of a list of names. Only those that a file calls safe are left out."""
    files_and_names = [Path(given)] if isinstance(given, str | os.PathLike) else given
    listed = [one for entry in files_and_names for one in _listed(entry, unsaid_in_ini=True)]
    return [one.pattern for one in listed if not one.is_safe]


def chosen_patterns(given: Names) -> tuple[list[str], list[str]]:
    """The names and globs to search, and those that their lists call unsafe. Each entry may be a file of them."""
    entries = [given] if isinstance(given, str | os.PathLike) else given
    listed = [one for entry in entries for one in _listed(_as_file_or_name(entry), unsaid_in_ini=None)]
    chosen = [one.pattern for one in listed if one.is_searched]
    if listed and not chosen:
        raise GlitchclustError("--channels names unsafe channels only, and none to search")
    return chosen, [one.pattern for one in listed if one.is_safe is False]


def _as_file_or_name(entry: str | Path) -> str | Path:
    is_file = os.path.isfile(os.path.expanduser(entry))  # noqa: PTH111, PTH113 - Path raises on a very long name
    return Path(entry) if is_file or str(entry).lower().endswith(_LIST_SUFFIXES) else entry


def _listed(entry: str | Path, unsaid_in_ini: bool | None) -> list[Listed]:
    if isinstance(entry, str):
        return _parse_lines(entry)
    path = Path(entry).expanduser()
    with reading(path, "a list of channels"):
        if path.stat().st_size > _MAX_BYTES:
            raise GlitchclustError(f"a list of channels may have at most {_MAX_BYTES:,} bytes")
        data = path.read_bytes()
        text = data.decode("utf-16" if data.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig")
        text = "\n".join(text.splitlines())
        is_ini = re.search(r"^\s*\[[^]\n]+\]\s*$", text, re.MULTILINE)
        listed = _parse_ini(text, unsaid_in_ini) if is_ini else _parse_lines(text)
        if not listed:
            raise GlitchclustError("it lists no channel")
    return listed


def _parse_ini(text: str, unsaid: bool | None) -> list[Listed]:
    parser = configparser.ConfigParser(interpolation=None, strict=False, allow_no_value=True)
    parser.read_string(re.sub(r"%\(ifo\)s:|\{ifo\}:", "", text, flags=re.IGNORECASE))
    listed = []
    for section in parser.values():
        listed += _parse_lines(section.get("channels") or "", unsaid)
        unsafe = _parse_lines(section.get("unsafe-channels") or section.get("unsafe_channels") or "")
        listed += [Listed(one.pattern, is_safe=False, is_searched=False) for one in unsafe]
    return listed


def _parse_lines(text: str, unsaid: bool | None = None) -> list[Listed]:
    """Names, parted by lines, spaces, commas or semicolons. A line may add a sample rate, a safety and a fidelity."""
    listed = []
    for line in re.sub(r"#.*", "", text).splitlines():
        words = re.findall(r"(?:\[[^]]*\]|[^\s,;\"'])+", line)
        safety = [word.lower() for word in words if _SAFETY.fullmatch(word)]
        is_safe = set(safety) == {"safe"} if safety else unsaid
        listed += [Listed(word, is_safe) for word in words if _is_name(word)]
    return listed


def _is_name(word: str) -> bool:
    is_known_word = word.lower() in _HEADINGS | _FIDELITIES or _SAFETY.fullmatch(word)
    return not is_known_word and not re.fullmatch(r"[\d.]+", word)
