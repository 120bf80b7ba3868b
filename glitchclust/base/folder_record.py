"""The record, kept in each output folder, of which files there are ours."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path

RECORD = ".glitchclust-files.json"

Basis = dict[str, str]  # a digest of each part of a run on which an output rests


@dataclass(frozen=True)
class Record:
    marker: str  # the file by which this kind of folder is known; empty for a folder that we only added to
    files: dict[str, str]  # the fingerprint of each, as we wrote it, by its path within the folder
    made_from: list[Basis] | None = None  # one for each run; None in folders of format 2, which do not say

    def write(self, folder: Path) -> None:
        (folder / RECORD).write_text(json.dumps(asdict(self), indent=1), encoding="utf-8")

    def vouches_for(self, folder: Path, name: str) -> bool:
        """Whether the file is ours, and still as we wrote it."""
        path = folder / name
        return name in self.files and path.is_file() and not path.is_symlink() and fingerprint(path) == self.files[name]


def read_record(folder: Path) -> Record | None:
    """None if it is absent or damaged. Paths that lead out of the folder are ignored."""
    try:
        record = Record(**json.loads((folder / RECORD).read_bytes()))
        files = {name: mark for name, mark in record.files.items() if _is_within(name)}
        return Record(str(record.marker), files, None if record.made_from is None else [*map(dict, record.made_from)])
    except (OSError, ValueError, TypeError, AttributeError):
        return None


def files_in(folder: Path) -> list[str]:
    paths = (path for path in folder.rglob("*") if path.is_file() and path != folder / RECORD)
    return sorted(path.relative_to(folder).as_posix() for path in paths)


def fingerprint(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _is_within(name: str) -> bool:
    return not {"", ".", ".."} & set(name.split("/"))
