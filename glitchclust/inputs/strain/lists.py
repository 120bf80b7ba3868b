"""Which files the user means: named ones, and those in LAL caches and FFL lists."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlparse

from glitchclust.base.errors import GlitchclustError
from glitchclust.base.files import MAX_FILES, Paths, find_files, reading
from glitchclust.base.in_memory import InMemory, Input, as_inputs

Span = tuple[float, float]

_LIST_SUFFIXES = (".lcf", ".cache", ".ffl")
_MAX_LIST_BYTES = 256 * MAX_FILES


def list_inputs(given: Any, suffixes: tuple[str, ...]) -> dict[Input, Span | None]:
    """As `list_files`, for an input that may also be in memory."""
    inputs = as_inputs(given)
    held: dict[Input, Span | None] = {one: None for one in inputs if isinstance(one, InMemory)}
    paths = [one for one in inputs if isinstance(one, Path)]
    return held if held and not paths else {**list_files(paths, suffixes), **held}  # type: ignore[dict-item]


def list_files(paths: Paths, suffixes: tuple[str, ...]) -> dict[Path, Span | None]:
    """Each file, with the span that its name or its list claims for it."""
    files: dict[Path, Span | None] = {}
    opened: set[Path] = set()
    for path in find_files(paths, (*suffixes, *_LIST_SUFFIXES)):
        files.update(_entries(path, span_in_name(path), opened))
    return files


def span_in_name(path: Path) -> Span | None:
    """The span in a name of the form OBSERVATORY-TAG-START-DURATION.EXT."""
    match = re.search(r"-(\d{9,10}(?:\.\d+)?)-(\d+(?:\.\d+)?)\.\w+(\.gz)*$", path.name)
    return (float(match[1]), float(match[1]) + float(match[2])) if match else None


def _entries(path: Path, span: Span | None, opened: set[Path]) -> Iterator[tuple[Path, Span | None]]:
    if path.suffix.lower() not in _LIST_SUFFIXES:
        yield path, span
    elif path.resolve() not in opened:  # an FFL may list other FFLs
        opened.add(path.resolve())
        for name, claimed in _read_list(path):
            yield from _entries(path.parent / name, claimed or span_in_name(Path(name)), opened)


def _read_list(path: Path) -> list[tuple[str, Span | None]]:
    with reading(path, "a list of files"):
        if path.stat().st_size > _MAX_LIST_BYTES:
            raise GlitchclustError(f"a list of files may have at most {_MAX_LIST_BYTES:,} bytes")
        lines = enumerate(map(str.strip, path.read_text(encoding="utf-8-sig").splitlines()), 1)
        entries = [_parse_line(line, number) for number, line in lines if line and not line.startswith("#")]
        if not entries:
            raise GlitchclustError("it lists no files")
        return entries


def _parse_line(line: str, number: int) -> tuple[str, Span | None]:
    """A LAL cache's `OBSERVATORY TAG START DURATION URL`, an FFL's `PATH START DURATION 0 0`, or a bare path."""
    times = r"\s+(?P<start>\d+\.?\d*|-)\s+(?P<duration>\d+\.?\d*|-)"
    match = re.fullmatch(rf"(?P<name>.+?){times}(\s+[\d.]+){{0,2}}", line) or re.fullmatch(
        rf"\S+\s+\S+{times}\s+(?P<name>.+)", line
    )
    name = match["name"] if match else line
    if "://" in name:
        if not name.startswith("file://"):
            raise GlitchclustError(f"line {number} names {name[:100]}, but only local files can be read")
        name = unquote(urlparse(name).path)
    if not match or "-" in (match["start"], match["duration"]):
        return name, None
    return name, (float(match["start"]), float(match["start"]) + float(match["duration"]))
