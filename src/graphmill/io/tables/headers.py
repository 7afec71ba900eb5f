"""Telling titles and a header from the first edges."""

import itertools
import re
from collections import Counter

from ...graph.roles import named_ends
from ...runtime.phases import notice
from ..options import WHITESPACE
from .blocks import Line, TextFile
from .fields import shown
from .rows import TITLE_ROWS, Row, is_number, split


def _recurs(row: Row, rest: list[Row]) -> bool:
    ends = named_ends(row.cells) or (0, 1)
    later = {cell for other in rest if other.cells != row.cells for cell in other.cells}
    return any(row.cells[end] in later for end in ends if end < len(row.cells))


def heads_numbers(row: Row, rest: list[Row]) -> bool:
    """Whether `row` has a name, or a gap, above a column of numbers."""
    if rest and not row.cells[0] and row.filled == [str(number) for number in range(len(row.filled))]:
        return all(other.cells[0] for other in rest)  # a data frame saved with its default names
    if not rest or any(map(is_number, row.cells)):
        return False
    columns = (
        [other.cells[index] for other in rest if index < len(other.cells)] for index in range(row.width)
    )
    return any(2 * sum(map(is_number, column)) > len(rest) for column in columns) and not _recurs(row, rest)


def _looks_like_names(row: Row, rest: list[Row]) -> bool:
    """Such as `user_id,item_id` or `gene1,gene2`, above ids that are spelled otherwise."""
    names = " ".join(row.filled[:2]).lower()
    others = [cell.lower() for other in rest for cell in other.cells]
    if stem := re.fullmatch(r"(.{3,})[1a] \1[2b]", names) or re.fullmatch(r"(.{3,})er \1(ee|ed|ing)", names):
        return bool(others) and not any(cell.startswith(stem[1]) for cell in others)
    return bool(re.fullmatch(r"(.*[_ ](id|name) ?){2}", names[:200])) and not _recurs(row, rest)


def count_titles(rows: list[Row]) -> int:
    """How many leading rows are words above the table."""
    width = Counter(len(row.filled) for row in rows[len(rows) // 2 :]).most_common(1)[0][0]
    wordy = list(itertools.takewhile(lambda row: not all(map(is_number, row.filled[:2])), rows[:TITLE_ROWS]))
    for index, row in enumerate(wordy):
        rest = rows[index + 1 :]
        if named_ends(row.cells) and len(row.filled) >= width and not _recurs(row, rest):
            differ = all(len(title.filled) != len(row.filled) for title in wordy[:index])
            if differ or (rest and all(other.starts_with_numbers for other in rest)):
                return index
    odd = list(itertools.takewhile(lambda row: len(row.filled) != width and all(row.cells[:1]), wordy))
    odd = list(itertools.takewhile(lambda row: not named_ends(row.cells), odd))  # a header, though too short
    rest = rows[len(odd) :]
    if rest and named_ends(rest[0].cells):
        return len(odd)
    if rest and (rest[0].starts_with_numbers or heads_numbers(rest[0], rest[1:])):
        return len(odd)
    return len(list(itertools.takewhile(lambda row: len(row.filled) == 1, odd)))


def is_header(file: TextFile, row: Row, rest: list[Row], separator: str) -> bool:
    ends, recurs = named_ends(row.cells), _recurs(row, rest)
    has_words = ends is not None and len(row.cells[ends[0]]) > 1  # `u` and `v` could well be vertices
    if has_words and not recurs:
        return True
    is_above_numbers = heads_numbers(row, rest)
    names_hold_digits = any(re.search(r"\d", cell) for cell in row.filled[:2])
    if is_above_numbers and rest[0].starts_with_numbers and (ends or not names_hold_digits):
        return True
    if not is_above_numbers and (any(map(is_number, row.cells)) or len(row.cells) < 2):
        return False
    where = f"{file.path}, line {row.line.number}: {shown(row.line.text)}"
    is_likely = (
        (has_words and separator != WHITESPACE) or (ends and not recurs) or _looks_like_names(row, rest)
    )
    if is_above_numbers or is_likely:
        notice(f"{where} is taken as a header; pass --no-header if it is an edge")
        return True
    if ends or not recurs:
        notice(f"{where} is taken as an edge; pass --header if it names the columns")
    return False


def commented_header(comments: list[Line], separator: str, first: Row) -> list[str] | None:
    """The last comment above the table, if it names the columns."""
    for line in comments[-1:]:
        bare = line._replace(raw=line.raw.lstrip()[1:].lstrip(b"#% "))
        for splitter in (separator, WHITESPACE):
            for row in split([bare], splitter):
                are_words = all(re.fullmatch(r"([^\W\d]\w*( \w+)?)?", cell) for cell in row.cells)
                is_plain = are_words and splitter != WHITESPACE and first.starts_with_numbers
                if first.width <= row.width <= len(first.cells) and (named_ends(row.cells) or is_plain):
                    return row.cells[: row.width]
    return None
