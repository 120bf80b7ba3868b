"""Tables that programs write: HDF5, ROOT and LIGO_LW."""

import csv
import gzip
from pathlib import Path
from xml.etree import ElementTree

import h5py
import numpy as np
import pandas as pd

from glitchclust.base.errors import GlitchclustError
from glitchclust.base.files import listing
from glitchclust.inputs.tables.text_table import MAX_BYTES, MAX_ROWS, check_size

LIGOLW_SUFFIXES = (".xml", ".xml.gz")


def read_hdf5_table(path: Path) -> pd.DataFrame:
    """Omicron's `triggers`, or else the file's only table."""
    with h5py.File(path) as file:
        tables = [name for name, node in file.items() if isinstance(node, h5py.Dataset) and node.dtype.names]
        if "triggers" not in tables and len(tables) != 1:
            raise GlitchclustError(f"it has no table named 'triggers'; it holds {listing(file) or 'nothing'}")
        dataset = file["triggers" if "triggers" in tables else tables[0]]
        check_size(dataset.size, MAX_ROWS, "rows")
        check_size(dataset.nbytes, MAX_BYTES, "bytes")
        records = dataset[()]
    return _from_columns({name: records[name] for name in records.dtype.names})


def read_root_table(path: Path) -> pd.DataFrame:
    import uproot

    with path.open("rb") as stream, uproot.open(stream) as file:
        if "triggers" not in file:
            raise GlitchclustError(f"it has no tree named 'triggers'; it holds {listing(file.keys()) or 'nothing'}")
        tree = file["triggers"]
        check_size(tree.num_entries, MAX_ROWS, "rows")
        columns = tree.arrays(library="np")
        return _from_columns({name: columns[name] for name in tree.keys()})  # noqa: SIM118 - a tree iterates over branches


def _from_columns(columns: dict[str, np.ndarray]) -> pd.DataFrame:
    def native(values: np.ndarray) -> np.ndarray:
        if values.dtype.kind in "SO":
            return np.array([cell.decode() if isinstance(cell, bytes) else cell for cell in values], object)
        return values.astype(values.dtype.newbyteorder("="))

    table = pd.DataFrame({name: native(values) for name, values in columns.items() if values.ndim == 1})
    return table.set_axis(table.index + 1)


def read_ligolw_tables(path: Path, *names: str) -> list[pd.DataFrame]:
    """The named tables, as text. Old files, whose ids are `ilwd:char`, read like new ones."""
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        document = file.read(MAX_BYTES + 1)
    check_size(len(document), MAX_BYTES, "bytes")
    tables: dict[str, list[ElementTree.Element]] = {}
    for table in ElementTree.fromstring(document).iter("Table"):
        tables.setdefault(_short_name(table), []).append(table)
    if absent := [name for name in names if name not in tables]:
        raise GlitchclustError(f"it has no {absent[0]} table; it holds {listing(tables) or 'none'}")
    return [pd.concat(map(_parse_table, tables[name])) for name in names]


def _short_name(element: ElementTree.Element) -> str:
    return element.attrib["Name"].removesuffix(":table").rpartition(":")[2]


def _parse_table(table: ElementTree.Element) -> pd.DataFrame:
    columns = [_short_name(column) for column in table.iter("Column")]
    cells: list[str] = []
    for stream in table.iter("Stream"):
        # Line breaks mean nothing in a stream: it is one run of cells.
        text = (stream.text or "").replace("\n", " ").replace("\t", " ").strip()
        delimiter = stream.get("Delimiter", ",")
        cells += next(csv.reader([text], delimiter=delimiter, escapechar="\\", skipinitialspace=True))
    count = len(cells) // len(columns)
    if any(cells[count * len(columns) :]):
        raise GlitchclustError(f"the last row of the {_short_name(table)} table is incomplete")
    check_size(count, MAX_ROWS, "rows")
    rows = np.array(cells[: count * len(columns)], object).reshape(count, len(columns))
    return pd.DataFrame(rows, pd.RangeIndex(1, count + 1), columns, dtype=object)
