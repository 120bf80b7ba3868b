"""Finished task, kept under a digest of everything that they depend on."""

import io
import uuid
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, is_dataclass
from pathlib import Path
from typing import Any, TypeVar, get_type_hints
from zipfile import BadZipFile

import numpy as np

from glitchclust.base.files import digest, source_digest
from glitchclust.base.folders import check_writable, writing

Record = TypeVar("Record")


@dataclass(frozen=True)
class Cache:
    folder: Path | None  # None keeps nothing

    def load(self, identity: object, kind: type[Record]) -> Record | None:
        if self.folder is None:
            return None
        try:
            with np.load(self.folder / _name(identity)) as arrays:
                return _assembled(arrays, kind)
        except (OSError, EOFError, ValueError, BadZipFile):  # absent, or cut short by a power failure
            return None

    def check_writable(self) -> None:
        if self.folder is not None:
            check_writable(self.folder)

    def store(self, identity: object, record: object) -> None:
        if self.folder is None:
            return
        np.savez(image := io.BytesIO(), **dict(_arrays(record)))
        with writing(self.folder):
            self.folder.mkdir(parents=True, exist_ok=True)
            draft = self.folder / f".draft-{uuid.uuid4()}"
            try:
                draft.write_bytes(image.getbuffer())
                draft.replace(self.folder / _name(identity))
            finally:
                draft.unlink(missing_ok=True)


def _arrays(record: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The fields of a dataclass of arrays, single values and such dataclasses, by their paths."""
    for name, value in vars(record).items():
        if is_dataclass(value):
            yield from _arrays(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value.astype(str) if np.asarray(value).dtype == object else value


def _assembled(arrays: Mapping[str, np.ndarray], kind: Any, path: str = "") -> Any:
    if is_dataclass(kind) and callable(kind):
        hints = get_type_hints(kind).items()
        return kind(**{name: _assembled(arrays, hint, f"{path}.{name}".lstrip(".")) for name, hint in hints})
    array = arrays[path]
    return array.astype(object) if array.dtype.kind == "U" else array if array.ndim else array.item()


def _name(identity: object) -> str:
    return f"{digest(source_digest(), identity)[:40]}.npz"
