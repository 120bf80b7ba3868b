"""Finished pieces of work, kept under a digest of everything that they depend on."""

import io
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TypeVar

import h5py

from glitchclust.base.files import digest
from glitchclust.base.folders import check_writable, writing
from glitchclust.observe.h5tree import read_fields, write_fields

Record = TypeVar("Record")


@dataclass(frozen=True)
class Cache:
    folder: Path | None  # None keeps nothing

    def load(self, identity: object, kind: type[Record]) -> Record | None:
        if self.folder is None:
            return None
        try:
            with h5py.File(io.BytesIO((self.folder / _name(identity)).read_bytes())) as file:
                return read_fields(file, kind)
        except (OSError, KeyError):  # absent, or cut short by a power failure: do the work again
            return None

    def check_writable(self) -> None:
        if self.folder is not None:
            check_writable(self.folder)

    def store(self, identity: object, record: object) -> None:
        if self.folder is None:
            return
        with h5py.File(image := io.BytesIO(), "w") as file:
            write_fields(file, record)
        with writing(self.folder):
            self.folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(prefix=".draft-", dir=self.folder) as scratch:
                (Path(scratch) / "piece").write_bytes(image.getbuffer())
                (Path(scratch) / "piece").replace(self.folder / _name(identity))


def _name(identity: object) -> str:
    return f"{digest(code_digest(), identity)[:40]}.h5"


@cache
def code_digest() -> str:
    """Work done by other code is stale, whatever its version number says."""
    return digest([path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py"))])
