"""A sample of an edge list's lines as rows of cells, and the separator that splits them best."""

import re
from collections import Counter
from typing import NamedTuple

from ...graph.roles import named_ends
from ...runtime.phases import notice
from ..options import WHITESPACE
from .blocks import Line, TextFile
from .fields import GROUPED_NUMBER, NUMBER, Block
from .scanner import Dialect

TITLE_ROWS = 20
_SEPARATORS = ("\t", ";", ",", "|", WHITESPACE)  # in order of preference
_SAMPLE_FIELDS = 4096


class Row(NamedTuple):
    line: Line
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @property
    def width(self) -> int:
        return max((index + 1 for index, cell in enumerate(self.cells) if cell), default=0)

    @property
    def starts_with_numbers(self) -> bool:
        return len(self.filled) >= 2 and all(map(NUMBER.fullmatch, self.filled[:2]))


def is_number(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell) or GROUPED_NUMBER.fullmatch(cell))


def split(lines: list[Line], separator: str) -> list[Row]:
    """The rows of `lines`. A line with a broken quote is left whole, for the real scan to report."""
    rows: list[Row] = []
    while lines:
        block = Block(b"".join(line.raw for line in lines), Dialect(separator, comments="", quoted=True))
        fields = block.fields()
        for end, length, line in zip(block.row_ends, block.row_lengths(), block.row_lines, strict=True):
            cells = range(end - length, end)[:_SAMPLE_FIELDS]
            rows.append(Row(lines[line], [fields.spelling(cell).replace('""', '"') for cell in cells]))
        if not block.fault:
            break
        rows.append(Row(lines[block.fault.line], [lines[block.fault.line].text]))
        lines = lines[block.fault.line + 1 :]
    return rows


def _usual_width(rows: list[Row]) -> tuple[int, int]:
    """The commonest number of fields above one, and how many rows have it."""
    return (Counter(len(row.cells) for row in rows if len(row.cells) > 1).most_common(1) or [(1, 0)])[0]


def choose_separator(file: TextFile, lines: list[Line], decimal: str) -> str:
    def score(separator: str) -> tuple[bool, int, bool, int]:
        rows = split(lines, separator)
        numeric = sum(row.starts_with_numbers for row in rows)
        named = [row for row in rows[:TITLE_ROWS] if named_ends(row.cells)]
        splits_most = 2 * sum(len(row.cells) > 1 for row in rows) >= len(rows)
        return (
            any(len(row.cells) == _usual_width(rows)[0] for row in named),
            numeric if 2 * numeric >= len(rows) else 0,
            splits_most and separator != WHITESPACE,  # ids often hold spaces, and seldom the others
            _usual_width(rows)[1],
        )

    present = b"".join(line.raw for line in lines)
    scores = {one: score(one) for one in _SEPARATORS if one == WHITESPACE or one.encode() in present}
    commas_are_decimal = decimal == "," or (
        _usual_width(split(lines, WHITESPACE))[0] > 2
        and all(re.fullmatch(r"[^,]*\s\d+,\d+|[^,]*", line.text) for line in lines)
    )
    if commas_are_decimal and "," in scores and not scores[","][0] and b'"' not in present:
        del scores[","]
    best, *tied = (one for one in scores if scores[one] == max(scores.values()))
    if best != "\t" and tied and scores[best][-1] and not scores[best][1]:
        notice(f"{file.path}: splitting at {best!r}, though {tied[0]!r} also fits; see --separator")
    return best
