"""Numbers as people and spreadsheets write them, with either decimal mark."""

import re
from contextlib import suppress
from decimal import Decimal

import numpy as np
import pandas as pd

from glitchclust.base.errors import GlitchclustError

_MISSING = re.compile(r"|[-–—?.]+|#?n[/.]?[av]\.?|[-+]?nan|nat|<na>|null|none|missing|#div/0!", re.IGNORECASE)
_WORDS = {"true": 1.0, "false": 0.0, "inf": np.inf, "+inf": np.inf, "-inf": -np.inf}
_GRAMMARS = {
    mark: re.compile(
        rf"(?P<whole>[-+]?(?:[1-9]\d{{0,2}}(?P<group>[{other}'’\s])(?:\d{{2,3}}(?P=group))*\d{{3}}|\d+|(?=[{mark}]\d)))"
        rf"(?:[{mark}](?P<fraction>\d*))?(?P<exponent>[eE][-+]?\d{{1,3}})?"
    )
    for mark, other in (".,", ",.")
}
_EVIDENCE = np.s_[:100, :20]  # the rows and columns that tell a table's decimal mark


def number_column(table: pd.DataFrame, name: str) -> np.ndarray:
    """NaN for a cell that is empty, or says `n/a` or the like. Any other that is not a number is an error.

    Whether 1,234 is about one or about a thousand is told by the rest of its column, or else of the table.
    """
    column = table[name]
    if column.dtype.kind in "fiub":
        return column.to_numpy(float, na_value=np.nan)
    mark = _decimal_mark(table)
    cells = column.to_numpy(object)
    if mark != ",":
        with suppress(TypeError, ValueError):
            return cells.astype(float)
    codes, texts = pd.factorize(np.array([str(cell).strip() for cell in cells], object))
    readings = [_cell_readings(text) for text in texts]
    own_marks = {next(iter(values)) for values in readings if len(values) == 1}
    mark = own_marks.pop() if len(own_marks) == 1 else "" if own_marks else mark
    numbers = np.empty(len(texts))
    for code, values in enumerate(readings):
        try:
            numbers[code] = _chosen(values, mark, texts[code])
        except GlitchclustError as error:
            where = name_row(table, np.argmax(codes == code))
            raise GlitchclustError(f"{where}: {texts[code][:60]!r} in the column {name!r} {error}") from None
    return numbers[codes]


def name_row(table: pd.DataFrame | pd.Series, position: int | np.integer) -> str:
    """For a message: its line in a text file, or else its number."""
    return f"{table.index.name or 'row'} {table.index[position]}"


def number_readings(text: str) -> dict[str, Decimal]:
    """What the text means under each decimal mark that fits it."""
    readings = {}
    for mark, grammar in _GRAMMARS.items():
        if match := grammar.fullmatch(text):
            whole = match["whole"].replace(match["group"] or " ", "")
            readings[mark] = Decimal(f"{whole}.{match['fraction'] or ''}{match['exponent'] or ''}")
    return readings


def _cell_readings(text: str) -> dict[str, float]:
    if _MISSING.fullmatch(text) or text.lower() in _WORDS:
        return dict.fromkeys(_GRAMMARS, _WORDS.get(text.lower(), np.nan))
    text = text.removeprefix("'").replace("−", "-")
    if text.startswith("(") and text.endswith(")"):  # an accountant's minus
        text = f"-{text[1:-1]}"
    divisor = 100 if text.endswith("%") else 1
    return {mark: float(value / divisor) for mark, value in number_readings(text.removesuffix("%").strip()).items()}


def _chosen(readings: dict[str, float], mark: str, text: str) -> float:
    if not readings:
        raise GlitchclustError("is not a number")
    if len(readings) == 2 and not mark and "," in text:
        raise GlitchclustError(f"may be {readings[',']:g} or {readings['.']:g}: write it with no comma")
    return readings[mark] if mark in readings else next(iter(readings.values()))


def _decimal_mark(table: pd.DataFrame) -> str:
    """That of the first cell that only one mark fits; "" if there is none."""
    for cell in table.iloc[_EVIDENCE].to_numpy(object).flat:
        if isinstance(cell, str) and not cell.isdecimal() and len(readings := number_readings(cell)) == 1:
            return next(iter(readings))
    return ""
