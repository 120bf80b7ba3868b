"""The forms in which values are stored: the words that the schema is written in."""

import json
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import pandas as pd

KEYS = "%keys"


@dataclass(frozen=True)
class Form:
    stored: Callable[[Any], Any]  # a value as nested dicts of arrays and single values
    restored: Callable[[Any], Any]  # and back
    optional: bool = False  # None is stored as nothing
    inline: bool = False  # a record whose fields lie beside those of its owner
    name: str = ""  # in the file, if not that of its field


def single(kind: type) -> Form:
    return Form(kind, kind)


def optional(form: Form) -> Form:
    return Form(lambda value: None if value is None else form.stored(value), form.restored, optional=True)


def inline(form: Form) -> Form:
    return replace(form, inline=True)


def stored_as(name: str, form: Form) -> Form:
    return replace(form, name=name)


def record(kind: type, /, **forms: Form) -> Form:
    """A dataclass, with the form of each of its fields."""
    if unmatched := forms.keys() ^ {field.name for field in fields(kind)}:
        raise TypeError(f"the schema and {kind.__name__} differ in {sorted(unmatched)}")

    def stored(value: Any) -> dict[str, Any]:
        entries: dict[str, Any] = {}
        for name, form in forms.items():
            entry = form.stored(getattr(value, name))
            entries |= entry if form.inline else {form.name or name: entry}
        return entries

    def restored_field(node: Any, name: str) -> Any:
        form = forms[name]
        key = form.name or name
        if form.optional and key not in node:
            return None
        return form.restored(node if form.inline else node[key])

    return Form(stored, lambda node: kind(**{name: restored_field(node, name) for name in forms}))


def named(form: Form) -> Form:
    """A dict. Users' text can hold what an HDF5 name cannot, so the keys are listed beside their escaped forms."""

    def stored(entries: Any) -> dict[str, Any]:
        keys = list(entries)
        return {KEYS: TEXT.stored(json.dumps(keys))} | {_escaped(key): form.stored(entries[key]) for key in keys}

    return Form(stored, lambda node: {key: form.restored(node[_escaped(key)]) for key in keys_of(node)})


def keys_of(node: Any) -> list[str]:
    """Of what `named` stored."""
    return json.loads(str(node[KEYS]))


def _escaped(key: str) -> str:
    return "".join(f"%{ord(letter):02X}" if letter in "%/.\0" else letter for letter in str(key)) or "%"


def _numbers_or_text(values: Any) -> np.ndarray:
    array = np.asarray(values)
    if array.dtype.kind in "biuf":
        return array
    codes, cells = pd.factorize(array.ravel())
    return np.array([*(str(cell).replace("\0", "") for cell in cells), ""], object)[codes]


def _table(node: Any) -> pd.DataFrame:
    columns = named(ARRAY).restored(node)
    return pd.DataFrame({name: pd.array(one, str) if one.dtype == object else one for name, one in columns.items()})


ARRAY = Form(_numbers_or_text, np.asarray)
TEXT = Form(lambda text: np.array(text, object), str)  # a dataset, which unlike an attribute may be of any length
TABLE = Form(named(ARRAY).stored, _table)
