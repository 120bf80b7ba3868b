"""The cache's records as groups of an HDF5 file. They mirror the dataclasses, as no other code will read them."""

from dataclasses import fields, is_dataclass
from typing import Any, get_type_hints

import h5py
import numpy as np


def write_fields(group: h5py.Group, record: Any) -> None:
    """Write each field of a dataclass of arrays, single values and such dataclasses, under its own name."""
    for field in fields(record):
        value = getattr(record, field.name)
        if is_dataclass(value):
            write_fields(group.create_group(field.name), value)
        elif not isinstance(value, np.ndarray):
            group.attrs[field.name] = value
        elif value.dtype.kind in "biuf":
            group[field.name] = value
        else:
            texts = np.array([str(text).replace("\0", "") for text in value], object)
            group.create_dataset(field.name, texts.shape, h5py.string_dtype(), texts)


def read_fields(group: h5py.Group, kind: Any) -> Any:
    """The dataclass of this kind that `write_fields` wrote."""
    return kind(**{name: _read(group, name, hint) for name, hint in get_type_hints(kind).items()})


def _read(group: h5py.Group, name: str, kind: Any) -> Any:
    if is_dataclass(kind):
        return read_fields(group[name], kind)
    if kind is np.ndarray:
        return group[name].asstr()[()] if group[name].dtype == object else group[name][()]
    return kind(group.attrs[name])
