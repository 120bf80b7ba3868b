"""Where the parts of many channels wait on disk, so that memory holds one channel at a time."""

import os
import pickle
import tempfile
from collections.abc import KeysView
from typing import Generic, Self, TypeVar

Part = TypeVar("Part")


class Spool(Generic[Part]):
    """Each part points to the one before it, so that the index does not grow with their number."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 - closed with the spool
        self._latest: dict[str, int] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._file.close()

    @property
    def channels(self) -> KeysView[str]:
        return self._latest.keys()

    def add(self, channel: str, part: Part) -> None:
        position = self._file.seek(0, os.SEEK_END)
        pickle.dump((self._latest.get(channel), part), self._file)
        self._latest[channel] = position

    def parts(self, channel: str) -> list[Part]:
        """In the order in which they were added."""
        parts = []
        position = self._latest.get(channel)
        while position is not None:
            self._file.seek(position)
            position, part = pickle.load(self._file)
            parts.append(part)
        return parts[::-1]
