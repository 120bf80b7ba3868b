"""Triggers and time series, in the layouts that gwpy and hveto read."""

import math
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd

from glitchclust.base.files import digest
from glitchclust.base.records import Series

ANY_DETECTOR = "X1"


def file_stems(names: Iterable[str]) -> dict[str, str]:
    """For each name, one that is safe in a path or a flag, and distinct even where case is ignored."""
    plain = {name: re.sub(r"\W+", "_", name, flags=re.ASCII) for name in names}
    alike = pd.Series(plain, dtype=str).str.lower().duplicated(keep=False)
    return {name: f"{stem}+{digest(name)[:8]}" if stem != name or alike[name] else name for name, stem in plain.items()}


def trigger_file_name(detector: str, tag: str, segments: np.ndarray) -> str:
    """A name that spans `segments` (n, 2): hveto picks its files by the times in their names (LIGO-T050017)."""
    start = math.floor(segments.min())
    end = math.ceil(segments.max())
    return f"{detector}-{tag}_GLITCHCLUST-{start}-{end - start}.h5"


def write_triggers(table: pd.DataFrame, path: Path) -> None:
    """Omicron's layout."""
    _write_dataset(path, "triggers", table.to_records(index=False), {})


def write_series(series: Series, name: str, unit: str, path: Path) -> None:
    """gwpy's layout."""
    axis = {"x0": series.start, "dx": 1 / series.sample_rate, "xunit": "s"}
    _write_dataset(path, "series", series.samples.astype(float), axis | {"name": name, "unit": unit})


def _write_dataset(path: Path, key: str, values: np.ndarray, attributes: dict[str, Any]) -> None:
    # Through a Python file, a full disk is an ordinary OSError.
    with path.open("w+b") as stream, h5py.File(stream, "w") as file:
        file.create_dataset(key, data=values).attrs.update(attributes)
