"""The search for a text table's header and delimiter, among the titles and comments above its rows."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice, takewhile

from glitchclust.base.errors import GlitchclustError

BRACKETS = r"\[.*?\]|\(.*?\)"
TIME = re.compile(r"\d{9}|\d:\d\d")

_MAX_PREAMBLE_LINES = 200
# #N/A, #REF!, #NAME? and their translations
_SPREADSHEET_ERROR = re.compile(r"\s*#(N/?[ABDV]|[¡¿]?[A-ZÀ-Ý/0]+[!?])\s*([,;|\t]|\s\d|$)")
_OTHER_CLOCK = re.compile(
    r"(?<![a-z])([CEMP][DS]T|CES?T|[BJK]ST|local|unix|mjd|(UTC|GMT) ?[-+] ?0?[1-9]\d*)(?![a-z])", re.IGNORECASE
)
_DELIMITERS = (";", "\t", ",", "|", " ")

_Line = tuple[int, str]
HeaderTest = Callable[[set[str]], bool]  # knows a header by its columns' keys


@dataclass(frozen=True)
class Layout:
    lines_above: int  # the first row
    names: list[str]  # none if there is no header
    delimiter: str  # a space stands for any run of blanks
    width: int


@lru_cache(maxsize=4096)
def column_key(name: object) -> str:
    """A column's name without case, punctuation or unit: `GPS Time [s]` and `gps_time` are both `gpstime`."""
    return re.sub(BRACKETS + "|[^a-z0-9]", "", str(name).lower())


def find_layout(texts: Iterable[str], is_header: HeaderTest) -> Layout | None:
    """From a file's lines. None if it has no rows, nor a header."""
    lines = ((number, text.removesuffix("\n")) for number, text in enumerate(texts, 1) if text.strip(' \t\n,;"\x1a'))
    top = list(islice(lines, _MAX_PREAMBLE_LINES))
    return _listed_header(top, is_header) or _header_line(top, is_header) or _bare_layout(chain(top, lines))


def is_comment(text: str) -> bool:
    return text.lstrip().startswith(("#", "%")) and not _SPREADSHEET_ERROR.match(text)


def split_line(text: str, delimiter: str) -> list[str]:
    text = _without_remark(text.replace("\t", " ")) if delimiter == " " else text + "\n"
    return [cell.strip() for cell in next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))]


def _listed_header(lines: list[_Line], is_header: HeaderTest) -> Layout | None:
    """A header with one comment for each column, such as `# peak time [GPS]`, as omicron-print writes it."""
    comments = list(takewhile(lambda line: is_comment(line[1]), lines))
    width = len(split_line(lines[len(comments)][1], " ")) if len(lines) > len(comments) else len(comments)
    names = [text.lstrip("#% ").strip() for _, text in comments[-width:]]
    with_units = sum(name.endswith("]") for name in names)
    if len(names) == width and with_units > max(width / 2, 1) and is_header(set(map(column_key, names))):
        return Layout(comments[-1][0], names, " ", width)
    return None


def _header_line(lines: list[_Line], is_header: HeaderTest) -> Layout | None:
    for at, (number, text) in enumerate(lines):
        below = next((text for _, text in lines[at + 1 :] if not is_comment(text)), None)
        for names, delimiter in _readings(text, is_header):
            # A title or a comment may mention "time" too; it is the header only if it fits the row below.
            may_be_prose = is_comment(text) or delimiter == " "
            if below is None or (
                (not may_be_prose or len(names) == len(split_line(below, delimiter)))
                and not any(_readings(below, is_header))
            ):
                return Layout(number, names, delimiter, len(names))
    return None


def _readings(text: str, is_header: HeaderTest) -> Iterator[tuple[list[str], str]]:
    """Each way to split a line so that it is a header."""
    if TIME.search(text):  # a row that holds a time is data, whatever its other cells say
        return
    for delimiter in _DELIMITERS:
        names = split_line(re.sub(r"^\s*[#%]+ *", "", text), delimiter)
        if is_header({column_key(name) for name in names}):
            yield names, delimiter


def _bare_layout(lines: Iterable[_Line]) -> Layout | None:
    """Of a table that has no header. Titles are passed over, unless they change what times mean."""
    title = ""
    for number, text in lines:
        if re.match(r"[\s\"]*[-+]?\d", text) or _SPREADSHEET_ERROR.match(text):
            delimiter = _bare_delimiter(text)
            return Layout(number - 1, [], delimiter, len(split_line(text, delimiter)))
        if not is_comment(text):
            title = title or text
            if zone := _OTHER_CLOCK.search(text):
                raise GlitchclustError(
                    f"line {number} says {zone[0]!r}, but times must be GPS seconds or UTC, or carry their offset, "
                    "under a header such as gps_time, or start and end"
                )
    if title:
        raise GlitchclustError(f"found no column of times; the file begins {title.strip()[:80]!r}")
    return None


def _bare_delimiter(text: str) -> str:
    """The delimiter of a row of numbers or dates. Commas yield to the others, as they may be decimal commas."""
    text = _without_remark(text)
    spaced = re.search(r"\d +\d", text) and ":" not in text
    return next((mark for mark in ";\t|" if mark in text), " " if spaced else ",")


def _without_remark(text: str) -> str:
    return text.partition(" #")[0].strip()
