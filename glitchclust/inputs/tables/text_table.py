"""Tables as people and spreadsheets write them. Cells stay text, and each row knows its line."""

import csv
import gzip
import io
import re
from collections.abc import Collection, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from glitchclust.base.errors import GlitchclustError
from glitchclust.inputs.tables.text_header import (
    TIME,
    HeaderTest,
    Layout,
    column_key,
    find_layout,
    is_comment,
    split_line,
)

MAX_BYTES = 1_000_000_000
MAX_ROWS = 10_000_000

_MAX_LINE = 10_000_000
_BLOCK_CHARACTERS = 2**21
_COMMENT = r"^[ \t]*[#%].*"


def find_column(table: Any, keys: tuple[str, ...]) -> str | None:
    """The one of the table's `columns` that has the earliest of `keys`."""
    names = list(table.columns)
    return next((name for key in keys for name in names if column_key(name) == key), None)


def check_size(amount: int, limit: int, unit: str) -> None:
    if amount > limit:
        raise GlitchclustError(f"the table is past the limit of {limit:,} {unit}")


def read_text_table(path: Path, is_header: HeaderTest) -> pd.DataFrame:
    """The rows below the header; without one, the columns are 0, 1, ..."""
    tables = [table for block in text_blocks(path, is_header) if len(table := block.read())]
    return pd.concat(tables or [pd.DataFrame()]).fillna("")


def text_blocks(path: Path, is_header: HeaderTest) -> Iterator["TextBlock"]:
    """The same table, some rows at a time."""
    with closing(_texts(path)) as texts:
        layout = find_layout(chain.from_iterable(map(_lines, texts)), is_header)
    if layout is None:
        return
    lines_above = 0
    for text in _texts(path):
        count = text.count("\n")
        skipped = min(max(layout.lines_above - lines_above, 0), count)
        if skipped < count:
            yield TextBlock(
                text.split("\n", skipped)[-1], range(lines_above + skipped + 1, lines_above + count + 1), layout
            )
        lines_above += count


@dataclass(frozen=True)
class TextBlock:
    """Whole rows, kept as text: as Python's strings, their cells would take several times the memory."""

    text: str
    lines: range
    layout: Layout

    @cached_property
    def columns(self) -> list[Any]:
        names = self.layout.names
        first = {name: at for at, name in reversed(list(enumerate(names)))}
        unique = [
            name if name and first[name] == at else f"{name or 'column'}_{at + 1}" for at, name in enumerate(names)
        ]
        return unique or list(range(self.layout.width))

    def read(self, only: Collection[Any] | None = None) -> pd.DataFrame:
        """All the columns, or `only` some, which is far quicker. Those with neither a name nor cells are left out."""
        wanted = [at for at, name in enumerate(self.columns) if only is None or name in only]
        cells, lines = self._cells(set(wanted))
        names = self.layout.names or [""] * len(cells)
        known = [cells[at] for at in wanted]
        # Files that were joined with cat repeat their header.
        is_row = ~(_rows_like(known, [""] * len(known)) | _rows_like(known, [names[at] for at in wanted]))
        if len(wanted) < len(cells) and not is_row.all():  # only all of a row's cells can tell
            return self.read()
        if self.layout.delimiter == " ":  # blanks cannot mark an empty cell, so a short row would shift its columns
            self._check_full(lines[is_row & (cells[-1] == ("" if len(cells) - 1 in wanted else b""))])
        columns = {self.columns[at]: cells[at][is_row] for at in wanted if names[at] or cells[at].any()}
        return pd.DataFrame(columns, pd.Index(lines[is_row], name="line"), dtype=object, copy=False)

    def _cells(self, wanted: set[int]) -> tuple[list[np.ndarray], np.ndarray]:
        """Each column's cells, of which those not `wanted` keep only their first byte; and each row's first line."""
        text = self.text
        if "#" in text and (self.layout.delimiter == " " or self.layout.width == 1):
            text = re.sub(r"(?<=\S)[ \t]+#.*", "", text)
        if self.layout.width == 1:  # its delimiter is not known, so a spreadsheet's empty rows may have any
            text = re.sub(r"(?m)^[ \t,;]+$", "", text)
        has_comments = ("#" in text or "%" in text) and re.search(_COMMENT, text, re.MULTILINE)
        table = None if has_comments else self._parsed(text, wanted)
        if table is None:
            text = self._tidied(text)
            table = self._parsed(text, wanted)
        is_plain = table is not None and len(table) - 1 == len(self.lines)
        lines = np.arange(self.lines.start, self.lines.stop) if is_plain else self._first_lines(text)
        if table is None or len(table) - 1 != len(lines):
            raise GlitchclustError(f"its lines {self.lines[0]} to {self.lines[-1]} are not rows of one table")
        cells = [column.to_numpy()[1:] for _, column in table.items()]
        for at in wanted:
            cells[at] = np.fromiter(map(str.strip, cells[at].tolist()), object, len(lines))
        return cells, lines

    def _parsed(self, text: str, wanted: set[int]) -> pd.DataFrame | None:
        """Below a row that sets the width. None if a row is wider, or a quotation is left open."""
        delimiter = self.layout.delimiter
        try:
            return pd.read_csv(
                io.BytesIO(f"{delimiter.join('x' * self.layout.width)}\n{text}".encode()),
                sep=r"\s+" if delimiter == " " else delimiter,
                header=None,
                dtype={at: object if at in wanted else "S1" for at in range(self.layout.width)},
                na_filter=False,
                skipinitialspace=True,
                skip_blank_lines=False,
                low_memory=False,
            )
        except pd.errors.ParserError:
            return None

    def _tidied(self, text: str) -> str:
        """Without comments, and without the empty cells that end a line. Quotations stay as they are."""
        mark = re.escape(self.layout.delimiter)
        quotation = rf'(?:^|(?<={mark})) *"(?:[^"]++|"")*+"?'
        ending = rf"(?<![{mark} ])[{mark} ]++$"

        def tidy(match: re.Match[str]) -> str:
            if match["quotation"]:
                return match[0]
            if match["comment"] and not is_comment(match[0]):
                return match[0].rstrip(f"{self.layout.delimiter} ")
            if match["comment"] and _may_be_row(match[0], self.layout):
                first = split_line(match[0], self.layout.delimiter)[0]
                line = self.lines[text.count("\n", 0, match.start())]
                raise GlitchclustError(
                    f"line {line} begins with {first[:40]!r}, and may be a row or a comment: "
                    f"put that cell in quotes to keep the row, or a space after {first[0]} to leave it out"
                )
            return ""

        return re.sub(f"(?P<comment>{_COMMENT})|(?P<quotation>{quotation})|{ending}", tidy, text, flags=re.MULTILINE)

    def _first_lines(self, text: str) -> np.ndarray:
        """Where each row begins, when cells span lines. pandas cannot tell that, nor does it notice a stray quote."""
        delimiter = self.layout.delimiter
        if delimiter == " ":
            text = re.sub(r" +$", "", text.replace("\t", " "), flags=re.MULTILINE)
        reader = csv.reader(_lines(text), delimiter=delimiter, skipinitialspace=True, strict=True)
        firsts = [self.lines.start]
        try:
            for cells in reader:
                if len(cells) > self.layout.width:
                    raise self._misfit(firsts[-1], len(cells))
                firsts.append(self.lines.start + reader.line_num)
        except csv.Error as error:
            raise GlitchclustError(f"line {firsts[-1]} has a broken quotation: {error}") from error
        return np.array(firsts[:-1])

    def _check_full(self, lines: np.ndarray) -> None:
        texts = self.text.split("\n") if len(lines) else []
        for line in lines.tolist():
            if (count := len(split_line(texts[line - self.lines.start], " "))) < self.layout.width:
                raise self._misfit(line, count)

    def _misfit(self, line: int, count: int) -> GlitchclustError:
        return GlitchclustError(f"line {line} has {count} cells, but the table has {self.layout.width} columns")


def _rows_like(cells: list[np.ndarray], texts: list[str]) -> np.ndarray:
    """Which rows hold just these texts."""
    alike = cells[0] == texts[0]
    for column, text in zip(cells[1:], texts[1:], strict=True):
        alike[alike] = column[alike] == text
    return alike


def _may_be_row(comment: str, layout: Layout) -> bool:
    """Whether it may as well be a row whose first cell is, say, #2."""
    first, *others = split_line(comment, layout.delimiter)
    marked_off = layout.delimiter == " " or re.match(r"[#%]+\s", first) or TIME.search(first)
    return not marked_off and 0 < len(others) < layout.width and any(map(TIME.search, others))


def _lines(text: str) -> Iterator[str]:
    return (match[0] for match in re.finditer(r".*\n", text))


def _texts(path: Path) -> Generator[str, None, None]:
    """The file in parts that end with a line, and outside quotations."""
    check_size(path.stat().st_size, MAX_BYTES, "bytes")
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    size = 0
    line_count = 0
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            while text := file.read(_BLOCK_CHARACTERS):
                text += (end := file.readline(_MAX_LINE))
                if '"' in text and text.count('"') % 2:
                    text += "".join(_rest_of_quotation(file))
                size += len(text)
                line_count += text.count("\n")
                check_size(size, MAX_BYTES, "bytes")
                check_size(line_count, MAX_ROWS, "rows")
                if len(end) == _MAX_LINE:
                    raise GlitchclustError(f"line {line_count + 1} is past the limit of {_MAX_LINE:,} characters")
                if "\0" in text:
                    raise GlitchclustError("it holds bytes of zero, so it is damaged or is not UTF-8 text")
                text = text.replace("\x1a", "")
                yield text if text.endswith("\n") else text + "\n"
    except UnicodeDecodeError as error:
        raise GlitchclustError("it is not UTF-8 text: save it as CSV in UTF-8") from error


def _rest_of_quotation(file: Any) -> Iterator[str]:
    """The lines up to the one that closes it. A stray quote has none, so only as many as a cell may hold."""
    room = csv.field_size_limit()
    while room > 0 and (line := file.readline(_MAX_LINE)):
        yield line
        room = 0 if line.count('"') % 2 else room - len(line)
