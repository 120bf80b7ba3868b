"""Tables as CSV that a spreadsheet opens safely."""

import re
from pathlib import Path

import pandas as pd

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """GPS times go to the microsecond, and other numbers to six figures. Text never becomes a formula."""
    columns = {as_text(str(name)): _formatted(column) for name, column in table.items()}
    pd.DataFrame(columns).to_csv(path, index=False, float_format="%.6g")


def as_text(text: str) -> str:
    """With an apostrophe in front, if a spreadsheet would run it."""
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def _formatted(column: pd.Series) -> pd.Series:
    if column.dtype.kind == "O":
        return column.map({text: as_text(str(text)) for text in column.dropna().unique()})
    if column.dtype.kind == "f" and (str(column.name).endswith("_time") or column.abs().max() >= 1e6):
        return column.map("{:.6f}".format, na_action="ignore")
    return column
