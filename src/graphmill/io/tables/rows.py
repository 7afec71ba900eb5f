"""A sample of a table's lines as rows of cells, and the separator that splits them best."""

import re
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

from ...graph.headings import pairs
from ...graph.spellings import NUMBER
from ...wording import option
from ..options import WHITESPACE
from .blocks import Line, TextFile, shown
from .fields import Block
from .scanner import Dialect

TITLE_ROWS = 20
SEPARATORS = ("\t", ";", ",", "|", WHITESPACE)  # in order of preference
_JUDGED_LINES = 60
_QUOTED_FIELD = re.compile(rb'(?m)(?:^|\t)"(?:[^"]++|"")*+"(?=\t|\r?$)')
_QUOTATION = re.compile(rb'(?m)(?:^|\t)"[^"\t\n]*" *[^"\s]')
_PYTHON = re.compile(
    r"\([^()]*,[^()]*\)\W\(.*|[^{]*[^\w\"]\{('.*)?\}"
)  # two tuples, or a dictionary at the end


class Row(NamedTuple):
    line: Line
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @property
    def width(self) -> int:
        width = len(self.cells)
        while width and not self.cells[width - 1]:
            width -= 1
        return width

    @property
    def starts_with_numbers(self) -> bool:
        first = self.cells[:2] if all(self.cells) else self.filled[:2]
        return len(first) == 2 and bool(NUMBER.fullmatch(first[0]) and NUMBER.fullmatch(first[1]))

    @property
    def names_ends(self) -> bool:
        """In words, which ids seldom are."""
        return not self.starts_with_numbers and not all(pair.may_be_ids for pair in pairs(self.cells))


def split(lines: list[Line], dialect: Dialect) -> list[Row]:
    """The rows of `lines`. A line with a broken quote is left whole, for the real scan to report."""
    rows: list[Row] = []
    dialect = replace(dialect, comments="") if dialect.comments else dialect
    while lines:
        block = Block(b"".join(line.raw for line in lines), dialect)
        rows += map(Row, [lines[line] for line in block.row_lines.tolist()], block.rows())
        if not block.fault:
            break
        rows.append(Row(lines[block.fault.line], [lines[block.fault.line].text]))
        lines = lines[block.fault.line + 1 :]
    return rows


def dialect_for(separator: str, lines: list[Line]) -> Dialect:
    """Text between tabs is often not quoted at all, and may then begin with a quotation."""
    text = b"".join(line.raw for line in lines)
    is_free = separator == "\t" and b'"' in text and _QUOTATION.search(_QUOTED_FIELD.sub(b"", text))
    is_python = any(_PYTHON.fullmatch(line.text[:1000]) for line in lines[1:3] + lines[-1:])
    return Dialect(separator, quoted=not is_free, brackets=is_python)


def _usual_width(rows: list[Row]) -> tuple[int, int]:
    """The commonest number of fields above one, and how many rows have it."""
    return (Counter(len(row.cells) for row in rows if len(row.cells) > 1).most_common(1) or [(1, 0)])[0]


def is_prose(lines: list[Line]) -> bool:
    """Whether lines have several fields, but no separator gives most of them equally many."""
    rows = [split(lines[:_JUDGED_LINES], dialect_for(one, lines)) for one in SEPARATORS]
    return 0 < max(2 * _usual_width(own)[1] / max(len(own), 1) for own in rows) <= 1


def choose_separator(file: TextFile, lines: list[Line], decimal: str | None) -> str:
    lines = lines[:_JUDGED_LINES]
    present = re.sub(rb"\{'[^\r\n]*", b"", b"".join(line.raw for line in lines))  # not NetworkX's attributes
    choices = [one for one in SEPARATORS if one == WHITESPACE or one.encode() in present]
    if len(choices) == 1:  # MovieLens has `::`, which leaves empty columns that take no role
        return (
            ":"
            if present and all(b"::" in line.raw and b" " not in line.raw for line in lines)
            else WHITESPACE
        )
    rows = {one: split(lines, dialect_for(one, lines)) for one in choices}

    def score(separator: str) -> tuple[bool, bool, int, bool, int]:
        own, (width, regular) = rows[separator], _usual_width(rows[separator])
        numeric = sum(row.starts_with_numbers for row in own)
        splits_most = 2 * sum(len(row.cells) > 1 for row in own) >= len(own)
        are_decimal = separator == "," and (decimal == "," or all(map(_ends_in_decimal_comma, lines[-5:])))
        return (
            any(len(row.cells) == width and row.names_ends for row in own[:TITLE_ROWS]),
            splits_most and not (are_decimal and b'"' not in present),
            numeric if 2 * numeric >= len(own) else 0,
            separator != WHITESPACE,  # ids often hold spaces, and seldom the others
            regular,
        )

    scores = {one: score(one) for one in rows}
    tied = [one for one in scores if scores[one] == max(scores.values())]
    if len(tied) == 1 or tied[0] == "\t" or not _usual_width(rows[tied[0]])[1]:
        return tied[0]
    clean = [one for one in tied if not set(tied) & set("".join(rows[one][-1].cells[:2]))]
    if len(clean) != 1:
        choices = [option("separator", one) for one in tied]
        raise file.error(f"{shown(lines[-1].text)} splits in several ways; pass {' or '.join(choices)}")
    return clean[0]


def _ends_in_decimal_comma(line: Line) -> bool:
    return bool(re.fullmatch(r"[^,\s;]+[\s;]+[^,\s;]+([\s;]+-?\d+(,\d+)?)+", line.text[:1000]))
