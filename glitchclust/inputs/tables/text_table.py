"""Tables as people and spreadsheets write them. Cells stay text, and each row knows its line."""

import csv
import gzip
import re
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from itertools import islice, takewhile
from pathlib import Path

import pandas as pd

from glitchclust.base.errors import GlitchclustError

MAX_BYTES = 1_000_000_000
MAX_ROWS = 10_000_000
BRACKETS = r"\[.*?\]|\(.*?\)"

_MAX_LINE = 10_000_000
_BLOCK_CELLS = 100_000
_MAX_PREAMBLE_LINES = 200
_TIME = re.compile(r"\d{9}|\d:\d\d")
# #N/A, #REF!, #NAME? and their translations
_SPREADSHEET_ERROR = re.compile(r"\s*#(N/?[ABDV]|[¡¿]?[A-ZÀ-Ý/0]+[!?])\s*([,;|\t]|\s\d|$)")
_OTHER_CLOCK = re.compile(
    r"(?<![a-z])([CEMP][DS]T|CES?T|[BJK]ST|local|unix|mjd|(UTC|GMT) ?[-+] ?0?[1-9]\d*)(?![a-z])", re.IGNORECASE
)
_DELIMITERS = (";", "\t", ",", "|", " ")

_Line = tuple[int, str]
_HeaderTest = Callable[[set[str]], bool]


def column_key(name: object) -> str:
    """A column's name without case, punctuation or unit: `GPS Time [s]` and `gps_time` are both `gpstime`."""
    return re.sub(BRACKETS + "|[^a-z0-9]", "", str(name).lower())


def find_column(table: pd.DataFrame, keys: tuple[str, ...]) -> str | None:
    """The column that has the earliest of `keys`."""
    return next((name for key in keys for name in table.columns if column_key(name) == key), None)


def check_size(amount: int, limit: int, unit: str) -> None:
    if amount > limit:
        raise GlitchclustError(f"the table is past the limit of {limit:,} {unit}")


def read_text_table(path: Path, is_header: _HeaderTest) -> pd.DataFrame:
    """The rows below the header, which `is_header` knows by its column keys; without one, columns are 0, 1, ..."""
    return pd.concat([*read_text_blocks(path, is_header)] or [pd.DataFrame()]).fillna("")


def read_text_blocks(path: Path, is_header: _HeaderTest) -> Iterator[pd.DataFrame]:
    """The same table, some rows at a time."""
    with closing(_read_lines(path)) as lines:
        top = list(islice((line for line in lines if not _is_blank(line[1])), _MAX_PREAMBLE_LINES))
    above, names, delimiter = _listed_header(top, is_header) or _find_header(top, is_header) or (0, [], "")
    width = len(names)
    if not names:
        if not (first := _first_bare_row(path)):
            return
        above, delimiter = first[0] - 1, _bare_delimiter(first[1])
        width = len(_split(first[1], delimiter))
    with closing(_read_lines(path)) as lines:
        # Files that were joined with cat repeat their header.
        rows = (row for row in _rows(islice(lines, above, None), delimiter, width) if row[1] != names)
        while block := dict(islice(rows, max(_BLOCK_CELLS // width, 1))):
            yield _named(block, names) if names else _frame(block, None)


def _read_lines(path: Path) -> Generator[_Line, None, None]:
    check_size(path.stat().st_size, MAX_BYTES, "bytes")
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    size = 0
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            for number, line in enumerate(iter(lambda: file.readline(_MAX_LINE), ""), 1):
                size += len(line)
                if size > MAX_BYTES or number > MAX_ROWS or len(line) == _MAX_LINE:
                    check_size(size, MAX_BYTES, "bytes")
                    check_size(number, MAX_ROWS, "rows")
                    raise GlitchclustError(f"line {number} is past the limit of {_MAX_LINE:,} characters")
                yield number, line.removesuffix("\n")
    except UnicodeDecodeError as error:
        raise GlitchclustError("it is not UTF-8 text: save it as CSV in UTF-8") from error


def _is_blank(text: str) -> bool:
    return not text.strip(' \t,;"\x1a')


def _is_comment(text: str) -> bool:
    return text.lstrip().startswith(("#", "%")) and not _SPREADSHEET_ERROR.match(text)


def _first_bare_row(path: Path) -> _Line | None:
    """The first row of a table that has no header. Titles are passed over, unless they change what times mean."""
    title = ""
    with closing(_read_lines(path)) as lines:
        for number, text in lines:
            if re.match(r"[\s\"]*[-+]?\d", text) or _SPREADSHEET_ERROR.match(text):
                return number, text
            if not _is_blank(text) and not _is_comment(text):
                title = title or text
                if zone := _OTHER_CLOCK.search(text):
                    raise GlitchclustError(
                        f"line {number} says {zone[0]!r}, but times must be GPS seconds or UTC, or carry their offset, "
                        "under a header such as gps_time, or start and end"
                    )
    if title:
        raise GlitchclustError(f"found no column of times; the file begins {title.strip()[:80]!r}")
    return None


def _listed_header(lines: list[_Line], is_header: _HeaderTest) -> tuple[int, list[str], str] | None:
    """A header with one comment for each column, such as `# peak time [GPS]`, as omicron-print writes it."""
    comments = list(takewhile(lambda line: _is_comment(line[1]), lines))
    width = len(_split(lines[len(comments)][1], " ")) if len(lines) > len(comments) else len(comments)
    names = [text.lstrip("#% ").strip() for _, text in comments[-width:]]
    with_units = sum(name.endswith("]") for name in names)
    if len(names) == width and with_units > max(width / 2, 1) and is_header(set(map(column_key, names))):
        return comments[-1][0], names, " "
    return None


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
    if _TIME.search(text):  # a row that holds a time is data, whatever its other cells say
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


def _rows(lines: Iterator[_Line], delimiter: str, width: int) -> Iterator[tuple[int, list[str]]]:
    """Each row, with the number of its first line. Within a quotation, no line is blank or a comment."""
    number = 0  # of the line on which the current row began; 0 between rows

    def texts() -> Iterator[str]:
        nonlocal number
        for at, text in lines:
            if not number and _is_comment(text):
                _check_comment(at, text, delimiter, width)
            elif number or not _is_blank(text):
                number = number or at
                yield _prepared(_without_remark(text) if width == 1 else text, delimiter)

    try:
        for cells in csv.reader(texts(), delimiter=delimiter, skipinitialspace=True, strict=True):
            row = [cell.strip() for cell in cells]
            if len(row) != width:
                # Spaces cannot mark an empty cell, so there a short row would shift its columns.
                if any(row[width:]) or (delimiter == " " and len(row) < width):
                    raise GlitchclustError(f"line {number} has {len(row)} cells, but the table has {width} columns")
                row = row[:width] + [""] * (width - len(row))
            yield number, row
            number = 0
    except csv.Error as error:
        raise GlitchclustError(f"line {number} has a broken quotation: {error}") from error


def _check_comment(number: int, text: str, delimiter: str, width: int) -> None:
    """Refuse a comment that may as well be a row whose first cell is, say, #2."""
    first, *others = _split(text, delimiter)
    marked_off = delimiter == " " or re.match(r"[#%]+\s", first) or _TIME.search(first)
    if not marked_off and 0 < len(others) < width and any(map(_TIME.search, others)):
        raise GlitchclustError(
            f"line {number} begins with {first[:40]!r}, and may be a row or a comment: "
            f"put that cell in quotes to keep the row, or a space after {first[0]} to leave it out"
        )


def _frame(rows: dict[int, list[str]], columns: list[str] | None) -> pd.DataFrame:
    table = pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="line"), columns, dtype=object)
    return table if columns else table.loc[:, table.ne("").any()]


def _named(rows: dict[int, list[str]], names: list[str]) -> pd.DataFrame:
    unique = [
        name if name and name not in names[:at] else f"{name or 'column'}_{at + 1}" for at, name in enumerate(names)
    ]
    table = _frame(rows, unique)
    return table.loc[:, [bool(name) or table.iloc[:, at].ne("").any() for at, name in enumerate(names)]]
