"""Tables as people and spreadsheets write them. Cells stay text, and each row knows its line."""

import csv
import re
from collections.abc import Callable, Iterator
from pathlib import Path

import pandas as pd

from glitchclust.base.errors import GlitchclustError

MAX_BYTES = 1_000_000_000
MAX_ROWS = 10_000_000

_MAX_PREAMBLE_LINES = 200
_DELIMITERS = (";", "\t", ",", "|", " ")

_Line = tuple[int, str]
_HeaderTest = Callable[[set[str]], bool]


def column_key(name: object) -> str:
    """A column's name without case, punctuation or unit: `GPS Time [s]` and `gps_time` are both `gpstime`."""
    return re.sub(r"\[.*?\]|\(.*?\)|[^a-z0-9]", "", str(name).lower())


def find_column(table: pd.DataFrame, keys: tuple[str, ...]) -> str | None:
    """The column that has the earliest of `keys`."""
    return next((name for key in keys for name in table.columns if column_key(name) == key), None)


def check_size(amount: int, limit: int, unit: str) -> None:
    if amount > limit:
        raise GlitchclustError(f"the table is past the limit of {limit:,} {unit}")


def read_text_table(path: Path, is_header: _HeaderTest) -> pd.DataFrame:
    """The rows below the header, which `is_header` knows by its column keys; without one, columns are 0, 1, ..."""
    lines = _read_lines(path)
    content = [line for line in lines if not _is_comment(line[1])]
    if header := _find_header(lines[:_MAX_PREAMBLE_LINES], is_header):
        number, names, delimiter = header
        rows = dict(_rows([line for line in content if line[0] > number], delimiter, len(names)))
        # Files that were joined with cat repeat their header.
        return _named({number: row for number, row in rows.items() if row != names}, names)
    first = next((at for at, (_, text) in enumerate(content) if re.match(r"[\s\"]*[-+]?\d", text)), None)
    if first is not None:
        delimiter = _bare_delimiter(content[first][1])
        rows = dict(_rows(content[first:], delimiter, len(_split(content[first][1], delimiter))))
        return _frame(rows, None)
    if content:
        raise GlitchclustError(f"found no column of times; the file begins {content[0][1].strip()[:80]!r}")
    return pd.DataFrame()


def _read_lines(path: Path) -> list[_Line]:
    check_size(path.stat().st_size, MAX_BYTES, "bytes")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise GlitchclustError("it is not UTF-8 text: save it as CSV in UTF-8") from error
    check_size(text.count("\n"), MAX_ROWS, "rows")
    return [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip(' \t,;"\x1a')]


def _is_comment(text: str) -> bool:
    return text.lstrip().startswith(("#", "%"))


def _find_header(lines: list[_Line], is_header: _HeaderTest) -> tuple[int, list[str], str] | None:
    """The header's line number, names and delimiter."""
    for at, (number, text) in enumerate(lines):
        below = next((text for _, text in lines[at + 1 :] if not _is_comment(text)), None)
        for names, delimiter in _readings(text, is_header):
            if below is None:
                return number, names, delimiter
            # A title or a comment may mention "time" too; it is the header only if it fits the row below.
            may_be_prose = _is_comment(text) or delimiter == " "
            fits = not may_be_prose or len(names) == len(_split(below, delimiter))
            if fits and not any(_readings(below, is_header)):
                return number, names, delimiter
    return None


def _readings(text: str, is_header: _HeaderTest) -> Iterator[tuple[list[str], str]]:
    """Each way to split a line so that it is a header."""
    if re.search(r"\d{9}|\d:\d\d", text):  # a row that holds a time is data, whatever its other cells say
        return
    for delimiter in _DELIMITERS:
        names = _split(re.sub(r"^\s*[#%]+ *", "", text), delimiter)
        if is_header({column_key(name) for name in names}):
            yield names, delimiter


def _bare_delimiter(text: str) -> str:
    """The delimiter of a row of numbers or dates. Commas yield to the others, as they may be decimal commas."""
    text = _without_remark(text)
    spaced = re.search(r"\d +\d", text) and ":" not in text
    return next((mark for mark in ";\t|" if mark in text), " " if spaced else ",")


def _without_remark(text: str) -> str:
    return text.partition(" #")[0].strip()


def _prepared(text: str, delimiter: str) -> str:
    return _without_remark(text.replace("\t", " ")) if delimiter == " " else text + "\n"


def _split(text: str, delimiter: str) -> list[str]:
    cells = next(csv.reader([_prepared(text, delimiter)], delimiter=delimiter, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def _rows(lines: list[_Line], delimiter: str, width: int) -> Iterator[tuple[int, list[str]]]:
    texts = (_prepared(_without_remark(text) if width == 1 else text, delimiter) for _, text in lines)
    reader = csv.reader(texts, delimiter=delimiter, skipinitialspace=True, strict=True)
    done = 0
    try:
        for cells in reader:
            number, done = lines[done][0], reader.line_num
            row = [cell.strip() for cell in cells]
            # Spaces cannot mark an empty cell, so there a short row would shift its columns.
            if any(row[width:]) or (delimiter == " " and len(row) < width):
                raise GlitchclustError(f"line {number} has {len(row)} cells, but the table has {width} columns")
            yield number, row[:width] + [""] * (width - len(row))
    except csv.Error as error:
        raise GlitchclustError(f"line {lines[done][0]} has a broken quotation: {error}") from error


def _frame(rows: dict[int, list[str]], columns: list[str] | None) -> pd.DataFrame:
    table = pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="line"), columns, dtype=object)
    return table if columns else table.loc[:, table.ne("").any()]


def _named(rows: dict[int, list[str]], names: list[str]) -> pd.DataFrame:
    unique = [
        name if name and name not in names[:at] else f"{name or 'column'}_{at + 1}" for at, name in enumerate(names)
    ]
    table = _frame(rows, unique)
    return table.loc[:, [bool(name) or table.iloc[:, at].ne("").any() for at, name in enumerate(names)]]
