"""Telling titles and a header from the first rows of data."""

import itertools
import re
from collections import Counter

from ...graph import headings
from ...graph.spellings import MISSING, is_number
from ...wording import option
from ..options import WHITESPACE
from .blocks import Line, TextFile, shown
from .rows import TITLE_ROWS, Row, split
from .scanner import Dialect

_HEADING = re.compile(r"[^\d@/\\]{0,80}(\d[^\d@/\\]{0,80})?")  # ids tend to have more digits, or be addresses


def _recurs(row: Row, rest: list[Row]) -> bool:
    """Whether a word of `row` is a value further down, as the ends of most edges are."""
    words = {cell for cell in row.filled if not is_number(cell)}
    return any(other.cells != row.cells for other in rest if not words.isdisjoint(other.cells))


def _recurs_in_file(file: TextFile, row: Row, dialect: Dialect) -> bool:
    words = [cell.encode(errors="surrogateescape") for cell in row.filled]
    for block in file.blocks(row.line.following.offset):
        found = [word for word in words if word in block]
        lines = block.splitlines(keepends=True) if found else []
        if _recurs(row, split([Line(0, 0, one) for word in found for one in lines if word in one], dialect)):
            return True
    return False


def _columns(row: Row, rest: list[Row]) -> list[tuple[str, list[str]]]:
    """Each cell of `row`, with the values below it."""
    below = zip(*(other.cells for other in rest[:100] if len(other.cells) >= row.width), strict=False)
    columns = ([cell for cell in column if cell and cell not in MISSING] for column in below)
    return list(zip(row.cells, columns, strict=False))


def heads_numbers(row: Row, rest: list[Row]) -> list[str]:
    """The words of `row` that stand above columns of numbers."""
    return [
        cell
        for cell, column in _columns(row, rest)
        if cell
        and cell not in MISSING
        and not is_number(cell)
        and 2 * sum(map(is_number, column)) > len(column)
    ]


def count_titles(rows: list[Row]) -> int:
    """How many leading rows are words above the table. One that names a vertex of it is no title."""
    width = Counter(len(row.filled) for row in rows[len(rows) // 2 :][:100]).most_common(1)[0][0]
    wordy = list(itertools.takewhile(lambda row: not all(map(is_number, row.filled[:2])), rows[:TITLE_ROWS]))
    for index, row in enumerate(wordy):
        rest = rows[index + 1 :]
        if len(row.filled) >= width and row.names_ends and not _recurs(row, rest):
            differ = all(len(title.filled) != len(row.filled) for title in wordy[:index])
            if differ or (rest and all(other.starts_with_numbers for other in rest)):
                return index
    full = (width, len(rows[-1].cells))  # a header fills even the columns that most rows leave empty
    odd = list(itertools.takewhile(lambda row: len(row.filled) not in full and row.cells[0], wordy))
    odd = list(itertools.takewhile(lambda row: not (row.names_ends or _recurs(row, rows)), odd))
    rest = rows[len(odd) :]
    if (
        odd
        and rest
        and (rest[0].starts_with_numbers or rest[0].names_ends or heads_numbers(rest[0], rest[1:]))
    ):
        return len(odd)
    return len(list(itertools.takewhile(lambda row: len(row.filled) == 1, odd)))


def _judge(row: Row, rest: list[Row]) -> bool | None:
    """Whether the sample shows `row` to be a header; None if it shows neither."""
    columns, recurs = _columns(row, rest), _recurs(row, rest)
    numbering = [str(number) for number in range(len(row.filled))]
    if not row.cells[0] and rest and len({other.cells[0] for other in rest} - {""}) == len(rest):
        return True  # a data frame, saved with its index
    are_words = bool(rest) and not any(is_number(cell) for _, own in columns[:2] for cell in own)
    if row.cells == numbering and (are_words or len(row.cells) > 4):
        return True  # and one whose columns have no names
    if row.names_ends and not recurs:
        return True
    above_numbers = [word for word in heads_numbers(row, rest) if _HEADING.fullmatch(word)]
    if any(map(is_number, row.cells)):
        return False
    if above_numbers:
        heads_a_matrix = {other.cells[0] for other in rest} <= {*row.cells[1:]}
        return True if heads_a_matrix or not recurs or any(map(headings.is_usual, above_numbers)) else None
    if recurs:
        return None if row.names_ends else False
    if not all(_HEADING.fullmatch(cell) and cell not in MISSING for cell in row.cells):
        return False
    if not rest:
        usual = [headings.is_usual(cell) and not re.search(r"\d", cell) for cell in row.filled]
        return all(usual) or (None if any(usual) else False)
    forms = {_form(cell) for _, own in columns for cell in own}
    if _form(row.cells[0]) in forms and row.cells[:2] not in (["u", "v"], ["s", "p"], ["h", "r"]):
        return False
    is_unlike = any(own and not any(map(_HEADING.fullmatch, own)) for _, own in columns)
    return True if is_unlike or headings.pairs(row.cells) else None


def _form(cell: str) -> str:
    """`n1` is like `n23`, `teamA` like `teamB`, and `a` like `b`."""
    return re.sub(r"\d+|(?<![^\W_])[^\W\d_]$|(?<=[a-z])[A-Z]$", "0", cell)


def is_header(file: TextFile, row: Row, rest: list[Row], dialect: Dialect, unless_clear: bool | None) -> bool:
    verdict = _judge(row, rest)
    if verdict is None and rest and not _recurs(row, rest):
        if _recurs_in_file(file, row, dialect):
            return False
        verdict = any(map(headings.is_usual, row.filled)) or None
    if verdict is None and unless_clear is None:
        choices = f"pass {option('header', True)} if it names the columns, or else {option('header', False)}"
        raise file.error(f"{shown(row.line.text)} may be a header or data; {choices}", row.line.number)
    return bool(unless_clear if verdict is None else verdict)


def commented_header(comments: list[Line], dialect: Dialect, rows: list[Row]) -> list[str] | None:
    """The last comment above the table, if it names the columns."""
    for line in comments[-1:]:
        bare = line._replace(raw=line.raw.lstrip()[1:].lstrip(b"#% "))
        for splitter in (dialect, Dialect(quoted=True)):
            for row in split([bare], splitter):
                if not rows[0].width <= row.width <= len(rows[0].cells) or _recurs(row, rows):
                    continue
                are_short = all(len(headings.words(cell)) <= 3 for cell in row.cells)
                is_plain = are_short and splitter.separator != WHITESPACE and bool(_judge(row, rows))
                if headings.pairs(row.cells) or is_plain or all(map(headings.is_usual, row.filled)):
                    return row.cells[: row.width]
    return None
