"""How an edge list is laid out: its separator, title, header and comments, found from its first lines.

A guess that the file does not settle is announced, with the flag that overrides it.
"""

import itertools
import re
from collections import Counter
from dataclasses import dataclass, replace
from typing import NamedTuple

from ...graph.roles import named_ends
from ...runtime.phases import notice
from ..options import WHITESPACE, ReadOptions
from .blocks import START, Line, TextFile
from .fields import GROUPED_NUMBER, NUMBER, Block, shown
from .scanner import SPREADSHEET_ERROR, Dialect

_SEPARATORS = ("\t", ";", ",", "|", WHITESPACE)  # in order of preference
_SAMPLE_LINES, _SAMPLE_FIELDS, _TITLE_ROWS = 200, 4096, 20
_MOST_COMMENTS = 100_000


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


@dataclass(frozen=True)
class Layout:
    dialect: Dialect
    comments: list[Line]  # those above the table
    names: list[str] | None
    start: Line  # of the data
    sample: list[list[str]]
    width: int

    @classmethod
    def without_header(cls, file: TextFile, dialect: Dialect) -> "Layout":
        """For formats that leave nothing to guess but the number of columns."""
        comments, body = _first_lines(file, 0, dialect.comments)
        rows = _split(body, dialect.separator)
        width = rows[0].width if rows else 0
        return cls(dialect, comments, None, START, _padded(rows, width), width)


def _padded(rows: list[Row], width: int) -> list[list[str]]:
    return [(row.cells + [""] * width)[:width] for row in rows]


def is_number(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell) or GROUPED_NUMBER.fullmatch(cell))


def _split(lines: list[Line], separator: str) -> list[Row]:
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


def _choose_separator(file: TextFile, lines: list[Line]) -> str:
    def score(separator: str) -> tuple[bool, int, bool, int]:
        rows = _split(lines, separator)
        numeric = sum(row.starts_with_numbers for row in rows)
        named = [row for row in rows[:_TITLE_ROWS] if named_ends(row.cells)]
        splits_most = 2 * sum(len(row.cells) > 1 for row in rows) >= len(rows)
        return (
            any(len(row.cells) == _usual_width(rows)[0] for row in named),
            numeric if 2 * numeric >= len(rows) else 0,
            splits_most and separator != WHITESPACE,  # ids often hold spaces, and seldom the others
            _usual_width(rows)[1],
        )

    present = b"".join(line.raw for line in lines)
    scores = {one: score(one) for one in _SEPARATORS if one == WHITESPACE or one.encode() in present}
    best, *tied = (one for one in scores if scores[one] == max(scores.values()))
    if best != "\t" and tied and scores[best][-1] and not scores[best][1]:
        notice(f"{file.path}: splitting at {best!r}, though {tied[0]!r} also fits; see --separator")
    rows = _split(lines, best)
    if best == "\t" and all(
        row.cells == row.filled and all(map(NUMBER.fullmatch, row.cells)) for row in rows
    ):
        return WHITESPACE  # a later line with spaces for tabs means the same
    return best


def _recurs(row: Row, rest: list[Row]) -> bool:
    ends = named_ends(row.cells) or (0, 1)
    later = {cell for other in rest if other.cells != row.cells for cell in other.cells}
    return any(row.cells[end] in later for end in ends if end < len(row.cells))


def _heads_numbers(row: Row, rest: list[Row]) -> bool:
    """Whether `row` has a name, or a gap, above a column of numbers."""
    if rest and not row.cells[0] and row.filled == [str(number) for number in range(len(row.filled))]:
        return all(other.cells[0] for other in rest)  # a data frame saved with its default names
    if not rest or any(NUMBER.fullmatch(cell) for cell in row.cells):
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


def _count_titles(rows: list[Row]) -> int:
    """How many leading rows are words above the table."""
    width = Counter(len(row.filled) for row in rows[len(rows) // 2 :]).most_common(1)[0][0]
    wordy = list(itertools.takewhile(lambda row: not all(map(is_number, row.filled[:2])), rows[:_TITLE_ROWS]))
    for index, row in enumerate(wordy):
        rest = rows[index + 1 :]
        if named_ends(row.cells) and len(row.filled) >= width and not _recurs(row, rest):
            differ = all(len(title.filled) != len(row.filled) for title in wordy[:index])
            if differ or (rest and all(other.starts_with_numbers for other in rest)):
                return index
    odd = list(itertools.takewhile(lambda row: len(row.filled) != width and all(row.cells[:1]), wordy))
    rest = rows[len(odd) :]
    if rest and (rest[0].starts_with_numbers or _heads_numbers(rest[0], rest[1:])):
        return len(odd)
    return len(list(itertools.takewhile(lambda row: len(row.filled) == 1, odd)))


def _is_header(file: TextFile, row: Row, rest: list[Row], separator: str) -> bool:
    if _heads_numbers(row, rest):
        return True
    if any(NUMBER.fullmatch(cell) for cell in row.cells) or len(row.cells) < 2:
        return False
    ends, recurs = named_ends(row.cells), _recurs(row, rest)
    has_words = ends is not None and len(row.cells[ends[0]]) > 1  # `u` and `v` could well be vertices
    if has_words and not recurs:
        return True
    where = f"{file.path}, line {row.line.number}: {shown(row.line.text)}"
    if (has_words and separator != WHITESPACE) or (ends and not recurs) or _looks_like_names(row, rest):
        notice(f"{where} is taken as a header; pass --no-header if it is an edge")
        return True
    if ends or not recurs:
        notice(f"{where} is taken as an edge; pass --header if it names the columns")
    return False


def _first_lines(file: TextFile, skip_rows: int, markers: str) -> tuple[list[Line], list[Line]]:
    """The comments at the top, and a sample of the lines after them."""
    comments: list[Line] = []
    body: list[Line] = []
    for line in itertools.islice(file.lines(), skip_rows, None):
        if b"\0" in line.raw:
            raise file.error("this is not text; if it is UTF-16, pass --encoding utf-16-le", line.number)
        is_comment = line.text.startswith(tuple(markers)) and not SPREADSHEET_ERROR.match(line.text)
        if is_comment and not body and len(comments) < _MOST_COMMENTS:
            comments.append(line)
        elif not is_comment and line.text.strip(",;\t \x1a"):
            body.append(line)
            if len(body) == _SAMPLE_LINES:
                break
    return comments, body


def _commented_header(comments: list[Line], separator: str, width: int) -> list[str] | None:
    for line in comments[-1:]:
        bare = line._replace(raw=line.raw.lstrip()[1:].lstrip(b"#% "))
        for row in _split([bare], separator) + _split([bare], WHITESPACE):
            if row.width == width and named_ends(row.cells):
                return row.cells
    return None


def _is_glued(line: Line) -> bool:
    return bool(re.match(r"[#%][^\s#%]", line.text))


def find_layout(file: TextFile, options: ReadOptions) -> Layout:
    markers = "#%" if options.comment is None else options.comment
    comments, body = _first_lines(file, options.skip_rows, markers)
    separator = options.separator
    if body and (hint := re.fullmatch(rb'"?sep=([\t;,|])"?[,;\s]*', body[0].raw, re.IGNORECASE)):
        separator, body = separator or hint[1].decode(), body[1:]  # a line that Excel understands
    if not body:
        if options.comment is None and sum(map(_is_glued, comments)) > 1:
            raise file.error("every line starts with # or %; if those begin ids, pass --comment none")
        return Layout(Dialect(comments=markers), comments, None, START, [], 0)

    separator = separator or _choose_separator(file, body)
    rows = _split(body, separator) or [Row(body[0], [body[0].text])]
    titles = 0 if options.skip_rows else _count_titles(rows)
    if titles:
        lines = f"{titles} lines" if titles > 1 else "a line"
        notice(f"{file.path}: skipping {lines} above the table, from {shown(rows[0].line.text)}")
    first, *rest = rows = rows[titles:]
    names = None if options.header is False else _commented_header(comments, separator, first.width)
    has_header = options.header
    if names:
        has_header = bool(named_ends(first.cells)) and len(first.cells[0]) > 1 and not _recurs(first, rest)
    elif has_header is None:
        has_header = _is_header(file, first, rest, separator)
    start = first.line
    if has_header:
        names, rows = first.cells, rest
        start = rest[0].line if rest else body[-1].following
    width = first.width if names else max(row.width for row in rows if len(row.cells) == len(first.cells))

    dialect = Dialect(separator, markers, quoted=True)
    if options.comment is None and not (rows and all(row.starts_with_numbers for row in rows)):
        dialect = replace(dialect, comments_need_gap=True)  # text ids may begin with a marker
        if has_header:
            start = first.line.following if b'"' not in first.line.raw else start
        elif not names:
            glued = _split(list(filter(_is_glued, comments)), separator)
            if edges := [row for row in glued if len(row.cells) == len(first.cells)]:
                line = edges[0].line
                cause = (
                    f"{shown(line.text)} may be a comment or an edge; pass --comment '#%' or --comment none"
                )
                raise file.error(cause, line.number)
    return Layout(dialect, comments, names and names[:width], start, _padded(rows, width), width)
