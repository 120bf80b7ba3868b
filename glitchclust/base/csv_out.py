"""Tables as CSV that a spreadsheet opens safely."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

_BLOCK_ROWS = 50_000
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """GPS times go to the microsecond, and other numbers to six figures. Text never becomes a formula.

    The columns after `trigger_time` are the user's own, and keep every digit.
    """
    names = [str(name) for name in table]
    last_own = names.index("trigger_time") if "trigger_time" in names else len(names)
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(",".join(map(_cell, names)) + "\n")
        # Joined here, since pandas takes three times as long, and a month's skipped triggers are a million rows.
        columns = [(column, _style(column, at <= last_own)) for at, (_, column) in enumerate(table.items())]
        for first in range(0, len(table), _BLOCK_ROWS):
            cells = [_cells(column.iloc[first : first + _BLOCK_ROWS], style) for column, style in columns]
            file.write("\n".join(map(",".join, zip(*cells, strict=True))) + "\n")


def as_text(text: str) -> str:
    """With an apostrophe in front, if a spreadsheet would run it."""
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def _style(column: pd.Series, rounded: bool) -> str:
    """The format of a column's numbers; "" for all their digits, and for text."""
    if column.dtype.kind != "f" or not rounded:
        return ""
    return "%.6f" if str(column.name).endswith("_time") or column.abs().max() >= 1e6 else "%.6g"


def _cells(column: pd.Series, style: str) -> list[str]:
    if style:
        numbers = tuple(column.to_numpy(float, na_value=np.nan).tolist())
        return (f"{style}\n" * len(numbers) % numbers).replace("nan", "").splitlines()
    if column.dtype.kind != "O":
        return column.astype(str).mask(column.isna(), "").tolist()
    codes, values = pd.factorize(column)
    return np.array([*(_cell(str(value)) for value in values), ""], object)[codes].tolist()


def _cell(text: str) -> str:
    text = as_text(text)
    return '"' + text.replace('"', '""') + '"' if re.search(r'[,"\r\n]', text) else text
