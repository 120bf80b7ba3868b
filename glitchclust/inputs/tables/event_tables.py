"""Tables that programs write: HDF5, ROOT and LIGO_LW."""

import gzip
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import Any, ClassVar

import h5py
import numpy as np
import pandas as pd

from glitchclust.base.errors import GlitchclustError
from glitchclust.base.files import listing
from glitchclust.inputs.tables.text_table import MAX_BYTES, MAX_ROWS, check_size
from glitchclust.inputs.tables.time_column import gps_column

LIGOLW_SUFFIXES = (".xml", ".xml.gz", ".xml.gz.gz")  # pyomicron packs some files twice
_GZIP_MAGIC = b"\x1f\x8b"

_Generated = tuple[pd.DataFrame, np.ndarray | None]  # the triggers, and the (n, 2) segments that were searched


def read_hdf5_triggers(path: Path) -> _Generated:
    """Omicron's `triggers`, or else the file's only table."""
    with h5py.File(path) as file:
        tables = {name: node for name, node in file.items() if isinstance(node, h5py.Dataset) and node.dtype.names}
        if "triggers" not in tables and len(tables) != 1:
            raise GlitchclustError(f"it has no table named 'triggers'; it holds {listing(file) or 'nothing'}")

        def columns(dataset: h5py.Dataset) -> dict[str, np.ndarray]:
            check_size(dataset.size, MAX_ROWS, "rows")
            check_size(dataset.nbytes, MAX_BYTES, "bytes")
            records = dataset[()]
            return {name: records[name] for name in records.dtype.names}

        triggers = columns(tables.get("triggers", next(iter(tables.values()))))
        return _generated(from_columns(triggers), columns(tables["segments"]) if "segments" in tables else {})


def read_root_triggers(path: Path) -> _Generated:
    import uproot

    with path.open("rb") as stream, uproot.open(stream) as file:
        if "triggers" not in file:
            raise GlitchclustError(f"it has no tree named 'triggers'; it holds {listing(file.keys()) or 'nothing'}")

        def columns(name: str) -> dict[str, np.ndarray]:
            check_size(file[name].num_entries, MAX_ROWS, "rows")
            arrays = file[name].arrays(library="np")
            return {branch: arrays[branch] for branch in file[name].keys()}  # noqa: SIM118 - a tree is not a dict

        return _generated(from_columns(columns("triggers")), columns("segments") if "segments" in file else {})


def read_ligolw_triggers(path: Path) -> _Generated:
    triggers, segments = read_ligolw_tables(path, "sngl_burst", optional=("segment",))
    bounds = {edge: gps_column(segments, f"{edge}_time") for edge in ("start", "end") if f"{edge}_time" in segments}
    return _generated(triggers, bounds)


def _generated(triggers: pd.DataFrame, segments: dict[str, np.ndarray]) -> _Generated:
    triggers.attrs["by_generator"] = True
    stated = {"start", "end"} <= segments.keys()
    return triggers, np.column_stack([segments["start"], segments["end"]]) if stated else None


def from_columns(columns: dict[str, np.ndarray]) -> pd.DataFrame:
    """A table of the columns that have one value in each row, with rows counted from 1."""

    def native(values: np.ndarray) -> np.ndarray:
        if values.dtype.kind in "SUOT":
            return np.array([cell.decode() if isinstance(cell, bytes) else cell for cell in values.tolist()], object)
        return values.astype(values.dtype.newbyteorder("="), copy=False)

    table = pd.DataFrame({name: native(values) for name, values in columns.items() if values.ndim == 1})
    table.index += 1
    return table


def read_ligolw_tables(path: Path, *names: str, optional: tuple[str, ...] = ()) -> list[pd.DataFrame]:
    """The named tables, and then the optional ones, which are empty if the file lacks them."""
    from igwn_ligolw import ligolw

    # The library would hold known tables to today's columns, and so refuse old files, whose ids are `ilwd:char`.
    class AnyTable(ligolw.Table):
        TableByName: ClassVar[dict[str, type]] = {}

    class Handler(ligolw.LIGOLWContentHandler):
        def startTable(self, parent: Any, attrs: Any) -> Any:
            return AnyTable(attrs)

    with ExitStack() as stack:
        file: Any = stack.enter_context(path.open("rb"))
        while file.peek(2).startswith(_GZIP_MAGIC):
            file = stack.enter_context(gzip.open(file))
        check_size(
            sum(map(len, islice(iter(lambda: file.read(2**20), b""), (MAX_BYTES >> 20) + 1))), MAX_BYTES, "bytes"
        )
        file.seek(0)
        document = ligolw.Document()
        ligolw.make_parser(Handler(document)).parse(file)
    tables: dict[str, list[Any]] = {}
    for table in document.getElementsByTagName(ligolw.Table.tagName):
        tables.setdefault(table.Name, []).append(table)
    if absent := [name for name in names if name not in tables]:
        raise GlitchclustError(f"it has no {absent[0]} table; it holds {listing(tables) or 'none'}")
    return [pd.concat([*map(_from_ligolw, tables.get(name, []))] or [pd.DataFrame()]) for name in names + optional]


def _from_ligolw(table: Any) -> pd.DataFrame:
    check_size(len(table), MAX_ROWS, "rows")
    return from_columns(
        {name: pd.Series([getattr(row, name) for row in table]).to_numpy() for name in table.columnnames}
    )
