"""How a text table is written: its separator, title lines, header row and null markers."""

import csv
import io
import itertools
import re
from collections import Counter
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from ...errors import InputError
from ...graph.roles import named_ends
from ..tables.files import TableFile
from ..tables.text import read_text
from ..transforms import values
from .names import is_plain_id, is_usual_heading

_HEAD_BYTES = 1 << 20
_HEAD_ROWS = 500
_OFTEN = 3
_SEPARATORS = ",\t;| "
_MARKERS = ("NULL", "null", "NA", "N/A", "n/a", "#N/A", "None", "none", "?", "-")
_SURE_MARKER = "\\N"
_NUMBER = re.compile(r"\s*[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?\s*")


class NotATable(InputError):
    pass


class Dialect(NamedTuple):
    keys: dict[str, Any]  # as a config has them
    names: list[str]


def sniff(file: TableFile) -> Dialect:
    text, encoding = _head(file)
    if text.lstrip().startswith(("{", "[")):
        raise NotATable("it is JSON, and only CSV and Parquet are read")
    separator = max(_SEPARATORS, key=lambda one: _fit(text, one))
    rows = _rows(text, separator)
    if not _regularity(rows) > 0.5:
        separator, rows = ",", _rows(text, ",")
        if sum(len(row) > 1 for _, row in rows) > len(rows) / 10:
            raise NotATable("no separator splits its lines evenly")
    if not rows:
        raise NotATable("it is empty")
    width = _usual_width(rows)
    first = next((index for index, (_, row) in enumerate(rows) if not _is_title(row, width, separator)), 0)
    if first + 1 < len(rows) and _groups_headings(rows[first][1], rows[first + 1][1]):
        first += 1
    skipped, top = rows[first]
    keys: dict[str, Any] = {"separator": separator}
    if encoding:
        keys["encoding"] = encoding
    if separator == "\t" and re.search(r'(?m)(^|\t)"[^"\t\n]*"[^"\t\r\n]', text):
        keys["quote"] = ""  # free text that begins with a quotation
    if first:
        keys["skip_rows"] = skipped
    if not _is_header(top, [row for _, row in rows[first + 1 :] if len(row) == len(top)]):
        top = keys["column_names"] = [f"column_{number}" for number in range(1, width + 1)]
    return Dialect(keys, top)


def _head(file: TableFile) -> tuple[str, str | None]:
    data = next(read_text(file, None, _HEAD_BYTES))
    if len(data) > _HEAD_BYTES // 8:
        data = data[: data.rfind(b"\n") + 1] or data
    try:
        return data.decode(), None
    except UnicodeDecodeError:
        return data.decode("cp1252", "replace"), "cp1252"


def _rows(text: str, separator: str) -> list[tuple[int, list[str]]]:
    """The first rows that are not blank, each with the number of lines before it."""
    reader, rows, before = csv.reader(io.StringIO(text, newline=""), delimiter=separator), [], 0
    try:
        for row in itertools.islice(reader, _HEAD_ROWS):
            if any(cell.strip() for cell in row):
                rows.append((before, row))
            before = reader.line_num
    except csv.Error:
        pass  # a field that runs on: the rows before it are enough to judge by
    return rows


def _usual_width(rows: list[tuple[int, list[str]]]) -> int:
    widths = Counter(len(row) for _, row in rows)
    return max(widths, key=lambda width: (widths[width], width))


def _regularity(rows: list[tuple[int, list[str]]]) -> float:
    """The share of rows with the usual number of fields, from the first such on, if that is over one."""
    if not rows or (width := _usual_width(rows)) == 1:
        return 0
    usual = list(itertools.dropwhile(lambda fits: not fits, (len(row) == width for _, row in rows)))
    return sum(usual) / len(usual)


def _fit(text: str, separator: str) -> tuple[float, bool]:
    """Decimal commas split every row evenly too, but not the header."""
    rows = _rows(text, separator)
    splits_top = bool(rows) and len(rows[0][1]) == _usual_width(rows)
    return _regularity(rows) * (0.9 if separator == " " else 1), splits_top


def _groups_headings(row: list[str], below: list[str]) -> bool:
    """Whether `row` is a spreadsheet's merged cells, above the header."""
    are_names = len(below) == len(row) and all(below) and not any(map(_NUMBER.fullmatch, below))
    return are_names and not all(row[1:]) and bool(named_ends(below) or is_plain_id(below[0]))


def _is_title(row: list[str], width: int, separator: str) -> bool:
    heads_row_numbers = row[0] == "#" and separator != " " and all(map(str.isidentifier, row[1:]))
    is_comment = re.match(r"[#%](\s|$)", row[0]) and not heads_row_numbers
    return len(row) != width or bool(is_comment) or (width > 2 and not any(row[1:]))


def _shape(cell: str) -> str:
    return re.sub(r"[a-z]+", "a", re.sub(r"[A-Z]+", "A", re.sub(r"\d+", "0", cell)))


def _is_header(top: list[str], rows: list[list[str]]) -> bool:
    blank = {"", _SURE_MARKER, *_MARKERS}
    columns = [[row[index] for row in rows if row[index] not in blank] for index in range(len(top))]
    pairs = list(zip(top, columns, strict=True))
    if not top[0] and len(rows) > 1 and len(set(columns[0])) == len(rows):
        return True  # a data frame, saved with its index
    is_new = set(top).isdisjoint(itertools.chain(*columns))
    if is_new and named_ends(top):
        return True
    for cell, column in pairs:
        if cell in blank or cell in column or _NUMBER.fullmatch(cell):
            continue
        if is_usual_heading(cell) or (column and all(map(_NUMBER.fullmatch, column))):
            return True
    if any(cell in blank or cell in column or _NUMBER.fullmatch(cell) for cell, column in pairs):
        return False
    if is_new and all(len(column) >= _OFTEN * len(set(column)) > 0 for column in columns):
        return True  # other values come again and again, and these never
    unlike = sum(_shape(cell) not in set(map(_shape, column)) for cell, column in pairs)
    return 2 * unlike >= len(top)


def null_markers(columns: list[pa.Array]) -> list[str]:
    """A word counts only if it stands among numbers and nowhere else: NA is also Namibia."""
    words = pa.array([_SURE_MARKER, *_MARKERS])
    among_numbers: set[str] = set()
    elsewhere: set[str] = set()
    for column in columns:
        marked = pc.is_in(column, words)
        if found := column.filter(marked).unique().to_pylist():
            is_numeric = values.numbers(column.filter(pc.invert(marked)))[1] is None
            (among_numbers if is_numeric else elsewhere).update(found)
    return sorted((among_numbers - elsewhere) | ({_SURE_MARKER} & elsewhere))
