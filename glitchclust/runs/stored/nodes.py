"""An HDF5 file as nested mappings of arrays and single values. Nothing is read until it is asked for."""

from typing import Any

import h5py
import numpy as np


class Node:
    """A group and its attributes. What is assigned stays in memory; a function is called when first needed."""

    def __init__(self, group: h5py.Group) -> None:
        self._group = group
        self._entries: dict[str, Any] = {}

    def __getitem__(self, name: str) -> Any:
        if name not in self._entries:
            self._entries[name] = self._read(name)
        elif callable(self._entries[name]):
            self._entries[name] = self._entries[name]()
        return self._entries[name]

    def __setitem__(self, name: str, value: Any) -> None:
        self._entries[name] = value

    def __contains__(self, name: str) -> bool:
        return name in self._entries or name in self._group or name in self._group.attrs

    def _read(self, name: str) -> Any:
        if name in self._group.attrs:
            return self._group.attrs[name]
        entry = self._group[name]
        if isinstance(entry, h5py.Group):
            return Node(entry)
        return entry.asstr()[()] if entry.dtype == object else entry[()]


def write_nodes(group: h5py.Group, entries: dict[str, Any]) -> None:
    """A dict becomes a group, an array a dataset, and a single value an attribute. None is left out."""
    for name, value in entries.items():
        if isinstance(value, dict):
            write_nodes(group.create_group(name, track_order=True), value)
        elif isinstance(value, np.ndarray):
            group.create_dataset(name, data=value, dtype=h5py.string_dtype() if value.dtype == object else None)
        elif value is not None:
            group.attrs[name] = value
