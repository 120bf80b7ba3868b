"""Tables as CSV that a spreadsheet opens safely."""

import re
from pathlib import Path

import pandas as pd

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """GPS times go to the microsecond, and other numbers to six figures. Text never becomes a formula.

    The columns after `trigger_time` are the user's own, and keep every digit.
    """
    names = [str(name) for name in table]
    last_own = names.index("trigger_time") if "trigger_time" in names else len(names)
    columns = {at: _formatted(column, at <= last_own) for at, (_, column) in enumerate(table.items())}
    pd.DataFrame(columns).to_csv(path, index=False, header=[as_text(name) for name in names])


def as_text(text: str) -> str:
    """With an apostrophe in front, if a spreadsheet would run it."""
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def _formatted(column: pd.Series, rounded: bool) -> pd.Series:
    if column.dtype.kind == "O":
        return column.map({text: as_text(str(text)) for text in column.dropna().unique()})
    if column.dtype.kind == "f" and rounded:
        is_time = str(column.name).endswith("_time") or column.abs().max() >= 1e6
        return column.map(("{:.6f}" if is_time else "{:.6g}").format, na_action="ignore")
    return column
