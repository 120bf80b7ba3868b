"""Dataclasses of arrays, tables and plain values, as groups of an HDF5 file. The type that is read decides the form."""

import json
from dataclasses import fields, is_dataclass
from types import NoneType, UnionType
from typing import Any, get_args, get_origin, get_type_hints

import h5py
import numpy as np
import pandas as pd

from glitchclust.config.parsing import config_from_yaml, config_to_yaml
from glitchclust.config.sections import Config


def write_fields(group: h5py.Group, value: Any) -> None:
    """Write each field of a dataclass under its own name."""
    for field in fields(value):
        _write(group, field.name, getattr(value, field.name))


def read_fields(group: h5py.Group, kind: Any) -> Any:
    """The dataclass of this kind that `write_fields` wrote."""
    return kind(**{name: _read(group, name, hint) for name, hint in get_type_hints(kind).items()})


def _write(group: h5py.Group, name: str, value: Any) -> None:
    if isinstance(value, Config):
        group[name] = config_to_yaml(value)
    elif is_dataclass(value):
        write_fields(group.create_group(name), value)
    elif isinstance(value, pd.DataFrame):
        _write(group, name, {column: value[column].to_numpy() for column in value})
    elif isinstance(value, dict):
        # Users' text can hold what an HDF5 name cannot, so the keys are listed beside their escaped forms.
        entries = group.create_group(name, track_order=True)
        entries["%keys"] = json.dumps(list(value))
        for key, entry in value.items():
            _write(entries, _escaped(key), entry)
    elif isinstance(value, np.ndarray) and value.dtype.kind not in "biuf":
        texts = ["" if pd.isna(text) else str(text).replace("\0", "") for text in value]
        group.create_dataset(name, (len(texts),), h5py.string_dtype(), np.array(texts, object))
    elif isinstance(value, np.ndarray):
        group[name] = value
    elif value is not None:
        group.attrs[name] = value


def _read(group: h5py.Group, name: str, kind: Any) -> Any:
    if isinstance(kind, UnionType):
        (kind,) = set(get_args(kind)) - {NoneType}
        return _read(group, name, kind) if name in group or name in group.attrs else None
    if kind is Config:
        return config_from_yaml(group[name].asstr()[()])
    if is_dataclass(kind):
        return read_fields(group[name], kind)
    if kind is pd.DataFrame:
        table = pd.DataFrame(_read(group, name, dict[str, np.ndarray]))
        return table.astype({column: str for column in table if table[column].dtype == object})
    if get_origin(kind) is dict:
        keys = json.loads(group[name]["%keys"][()])
        return {key: _read(group[name], _escaped(key), get_args(kind)[1]) for key in keys}
    if kind is np.ndarray:
        return group[name].asstr()[()] if group[name].dtype == object else group[name][()]
    return kind(group.attrs[name])


def _escaped(key: str) -> str:
    return "".join(f"%{ord(letter):02X}" if letter in "%/.\0" else letter for letter in str(key)) or "%"
