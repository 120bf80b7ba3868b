"""Tables that are in memory: DataFrames, astropy's and gwpy's tables, mappings, arrays and lists."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from glitchclust.base.errors import GlitchclustError
from glitchclust.inputs.tables.event_tables import from_columns


def as_table(given: Any, bare_names: tuple[str, ...]) -> pd.DataFrame:
    """A copy with rows counted from 1. Columns that have no names get `bare_names`, and may not outnumber them."""
    if isinstance(given, pd.Series):
        given = given.to_numpy() if given.dtype.kind in "fiuM" or len(bare_names) == 1 else given.to_dict()
    if isinstance(given, pd.DataFrame) and all(isinstance(name, int) for name in given.columns):
        given = list(given.itertuples(index=False)) if given.shape[1] > 1 else given.to_numpy()
    if isinstance(given, pd.DataFrame):
        named = [name for name in given.index.names if name and name not in given.columns]
        given = given.reset_index(named) if named else given
        columns = {str(name): column.to_numpy() for name, column in given.items()}
    elif hasattr(given, "colnames"):
        columns = {name: _plain(given[name]) for name in given.colnames}
    elif names := getattr(getattr(given, "dtype", None), "names", None):
        columns = {name: _plain(given[name]) for name in names}
    elif isinstance(given, Mapping) and given and all(np.ndim(column) == 1 for column in given.values()):
        columns = {str(name): _plain(column) for name, column in given.items()}
    else:
        columns = _bare_columns(list(given.items()) if isinstance(given, Mapping) else given, bare_names)
    return from_columns(columns)


def _bare_columns(given: Any, names: tuple[str, ...]) -> dict[str, np.ndarray]:
    if isinstance(given, list | tuple) and given and all(isinstance(row, list | tuple) for row in given):
        # Column by column, so that times beside text do not become text.
        columns = [_plain(column) for column in zip(*given, strict=True)]
    else:
        array = np.atleast_1d(_plain(given))
        columns = [array] if array.ndim == 1 else list(array.T)
    if len(columns) > len(names) or any(column.ndim != 1 for column in columns):
        raise GlitchclustError(f"an array may have only the columns {', '.join(names)}: give a table that names more")
    return dict(zip(names, columns, strict=False))


def _plain(column: Any) -> np.ndarray:
    """Without astropy's wrappings: times are in seconds, and masked cells are missing."""
    if hasattr(column, "gps") and hasattr(column, "jd1"):
        return np.asarray(column.gps)
    if getattr(getattr(column, "unit", None), "physical_type", None) == "time":
        return np.asarray(column) * column.unit.to("s")
    if isinstance(column, list | tuple):
        return pd.Series(column).to_numpy()
    if np.ma.is_masked(column):
        return np.where(column.mask, np.nan, np.asarray(column, None if column.dtype.kind in "fiu" else object))
    return np.asarray(column)
