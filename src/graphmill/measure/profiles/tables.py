"""The CSV tables in a profiler's output, among its messages and whatever the program printed."""

import functools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ...errors import InputError
from ...io.tables.blocks import Line, TextFile
from ...io.tables.rows import split
from ...io.tables.scanner import Dialect
from .launches import Launch

_SEPARATORS = ",;\t|"
_MESSAGE = re.compile(r"==+\w*==+ ?(.*)")
_MISSING = {
    "",
    "n/a",
    "na",
    "#n/a",
    "nan",
    "-nan",
    "inf",
    "-",
    "<overflow>",
    "<invalid>",
    "(!) n/a",
    "(!) nan",
}
_SPACERS = re.compile("(?<=\\d)[ '\u00a0\u202f\u2019](?=\\d{3})")
_NUMBER_WITH = {
    mark: re.compile(
        rf"([1-9]\d{{0,2}}(\{group}\d{{3}})+|\d+|(?=\{mark}\d))(\{mark}\d*)?([eE][-+]?\d{{1,2}})?"
    )
    for mark, group in (".,", ",.")
}
_SECONDS_IN = {
    name: scale
    for names, scale in [
        ("ns nsecond", 1e-9),
        ("us usecond µs", 1e-6),
        ("ms msecond", 1e-3),
        ("s second", 1.0),
    ]
    for name in names.split()
}
_LARGEST = 1e30
_LARGEST_PERCENTAGE = 1e4  # counters from different passes can pass 100, but not by this much


class Row(NamedTuple):
    line: int
    cells: list[str]


class TableKind(NamedTuple):
    """A kind of table, known by its columns. Rows may end after the column `last`, if one is named."""

    tool: str
    columns: tuple[str, ...]
    read: Callable[["CsvTable"], list[Launch]]
    last: str = ""


@dataclass
class CsvTable:
    """Column names are in lower case. `heading` is the profiler's last message that ended in a colon."""

    file: TextFile
    kind: TableKind
    separator: str
    heading: str
    header: Row
    rows: list[Row] = field(default_factory=list)

    @functools.cached_property
    def columns(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.header.cells) if name}

    def cell(self, row: Row, *names: str) -> str:
        """From the first of these columns that the table has; empty if it has none."""
        return next((row.cells[self.columns[name]] for name in names if name in self.columns), "")

    def error(self, row: Row, cause: str) -> InputError:
        return self.file.error(cause, row.line)

    def kernel(self, row: Row, *names: str) -> str:
        if not (symbol := self.cell(row, *names)):
            raise self.error(row, "the row names no kernel")
        return " ".join(symbol.split())  # a no-break space would hide it from its match

    def split_units(self, name_column: str) -> tuple[Row, list[Row]]:
        """The row of units under the header, which a spreadsheet drops if it is empty, and the other rows."""
        if self.rows and not self.cell(self.rows[0], name_column):
            return self.rows[0], self.rows[1:]
        return Row(self.header.line, [""] * len(self.header.cells)), self.rows

    @functools.cached_property
    def _decimal_mark(self) -> str | None:
        version = self.columns.get("cc")  # such as 8.6, in any locale
        cells = {cell for row in self.rows for place, cell in enumerate(row.cells) if place != version}
        shown = {marks[0] for cell in cells if len(marks := _possible_marks(cell.rstrip("% "))) == 1}
        if not shown and self.separator == ",":
            return "."
        return shown.pop() if len(shown) == 1 else None

    def number(self, row: Row, text: str) -> float | None:
        if text.lower() in _MISSING:
            return None
        digits = _SPACERS.sub("", text)
        marks = ["."] if digits.isascii() and digits.isdigit() else _possible_marks(digits)
        if not marks:
            raise self.error(row, f"expected a counter's value, not {text[:40]!r}")
        mark = marks[0] if len(marks) == 1 or not {".", ","} & set(digits) else self._decimal_mark
        if mark is None:
            cause = (
                f"in {text!r} the mark may part thousands or decimals; use the file as the profiler wrote it"
            )
            raise self.error(row, cause)
        value = float(digits.replace("," if mark == "." else ".", "").replace(",", "."))
        if value > _LARGEST:
            raise self.error(row, f"{text[:40]!r} is too large for a counter")
        return value

    def calls(self, row: Row, column: str) -> int:
        calls = self.number(row, self.cell(row, column))
        if not calls or calls % 1:
            raise self.error(row, f"{column} must be a whole number above 0, not {self.cell(row, column)!r}")
        return int(calls)

    def fraction(self, row: Row, percentage: str) -> float | None:
        value = self.number(row, percentage.rstrip("% "))
        if value is not None and value > _LARGEST_PERCENTAGE:
            raise self.error(
                row, f"{percentage!r} is no percentage; a spreadsheet may have lost its decimal mark"
            )
        return None if value is None else value / 100

    def seconds(self, row: Row, text: str, unit: str) -> float | None:
        if (value := self.number(row, text)) is None:
            return None
        if unit.lower() not in _SECONDS_IN:
            raise self.error(row, f"a time needs a unit such as ns or ms, not {unit!r}")
        return value * _SECONDS_IN[unit.lower()]


def _possible_marks(digits: str) -> list[str]:
    return [mark for mark, pattern in _NUMBER_WITH.items() if pattern.fullmatch(digits)]


def _split(text: str, separator: str) -> list[str]:
    """Line by line, so that a stray quote in the program's output cannot swallow the table."""
    line = Line(0, 0, text.encode() + (b"" if text.count('"') % 2 == 0 else b'"') + b"\n")
    return next((row.cells for row in split([line], _dialect(separator))), [])


@functools.cache
def _dialect(separator: str) -> Dialect:
    return Dialect(separator, comments="", quoted=True)


def _header(text: str, kinds: Sequence[TableKind]) -> tuple[TableKind, str, list[str]] | None:
    lowered = text.lower()
    for kind in (kind for kind in kinds if kind.columns[0] in lowered):
        for separator in _SEPARATORS:
            if set(kind.columns) <= set(names := _split(lowered, separator)):
                return kind, separator, names
    return None


def _add_row(table: CsvTable, line: int, text: str) -> None:
    row = Row(line, _split(text, table.separator))
    width = max(table.columns.values()) + 1
    needed = table.columns[table.kind.last] + 1 if table.kind.last else width
    is_whole = len(row.cells) >= needed and text.count('"') % 2 == 0
    if is_whole and (any(row.cells[1:]) or not any(row.cells)):
        if any(row.cells[width:]):
            raise table.error(row, f"the row has more than the header's {width} fields")
        if any(row.cells):
            table.rows.append(Row(line, row.cells + [""] * (width - len(row.cells))))
    elif not is_whole and len(row.cells) > 1 and _starts_like_a_row(table, row.cells):
        raise table.error(row, f"the row is cut short, at field {len(row.cells)} of {needed}")


def _starts_like_a_row(table: CsvTable, cells: list[str]) -> bool:
    previous = table.rows[-1].cells if table.rows else ["", ""]
    if table.kind.last and not previous[1].startswith(cells[1]):
        return False  # Nsight Compute puts small tables, such as a list of GPUs, among a page's rows
    return bool(_possible_marks(cells[0])) or cells[0] == previous[0]


def find_tables(file: TextFile, kinds: Sequence[TableKind]) -> Iterator[CsvTable]:
    table, heading = None, ""
    for line in file.lines():
        text = line.raw.decode(errors="replace").strip("\r\n")
        if message := _MESSAGE.match(text.lstrip('" ')):
            if (said := message[1].rstrip(_SEPARATORS + '" ')).endswith(":"):
                table, heading = None, said.lower()
        elif found := _header(text, kinds):
            kind, separator, names = found
            yield (table := CsvTable(file, kind, separator, heading, Row(line.number, names)))
        elif table:
            _add_row(table, line.number, text)
