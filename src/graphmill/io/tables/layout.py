"""How a text table is laid out: its separator, title, header and comments, found from its first lines.

What the file does not settle is an error that names the option.
"""

import itertools
import re
from dataclasses import dataclass, replace

from ...graph.samples import SAMPLE_ROWS
from ...graph.spellings import NUMBER, is_number
from ...wording import option
from ..options import WHITESPACE, ReadOptions
from .blocks import START, Line, TextFile, shown
from .headers import commented_header, count_titles, heads_numbers, is_header
from .rows import Row, choose_separator, dialect_for, split
from .scanner import Dialect

_SAMPLE_BYTES = 1 << 20


@dataclass(frozen=True)
class Layout:
    dialect: Dialect
    comments: list[Line]  # those above the table
    names: list[str] | None
    start: Line  # of the data
    rows: list[Row]  # the first of the data
    width: int
    header: Line | None = None  # unless it is a comment
    types: tuple[str, ...] = ()  # in Arrow's names, if the file states them

    @classmethod
    def without_header(cls, file: TextFile, dialect: Dialect) -> "Layout":
        """For formats that leave nothing to guess but the number of columns."""
        comments, body = first_lines(file, 0, dialect.comments)
        rows = split(body, dialect)
        return cls(dialect, comments, None, START, rows, rows[0].width if rows else 0)

    def columns(self) -> list[tuple[str, ...]]:
        padding = [""] * self.width
        columns = zip(*(row.cells + padding[len(row.cells) :] for row in self.rows), strict=False)
        return list(columns)[: self.width] or [()] * self.width


def first_lines(file: TextFile, skip_rows: int, markers: str) -> tuple[list[Line], list[Line]]:
    """The comments at the top, and a sample of the lines after them."""
    comments: list[Line] = []
    body: list[Line] = []
    starts = tuple(marker.encode() for marker in markers)
    for line in itertools.islice(file.lines(), skip_rows, None):
        if line.raw.lstrip().startswith(starts):
            if not body:
                comments.append(line)
        elif line.raw.strip(b",;\t \x1a\r\n"):
            body.append(line)
            if len(body) == SAMPLE_ROWS or (line.offset - body[0].offset > _SAMPLE_BYTES and len(body) > 20):
                break
    return comments, body


def is_glued(text: str) -> bool:
    return bool(re.match(r"[#%][^\s#%]", text))


def find_layout(file: TextFile, options: ReadOptions, unclear_header: bool | None = None) -> Layout:
    """`unclear_header` stands in for the option `header` only where the file does not settle it."""
    markers, separator = "#%" if options.comment is None else options.comment, options.separator
    comments, body = first_lines(file, options.skip_rows, markers)
    if body and (hint := re.fullmatch(rb'"?sep=([\t;,|])"?[,;\s]*', body[0].raw, re.IGNORECASE)):
        separator, body = separator or hint[1].decode(), body[1:]  # a line that Excel understands
    if not body:
        if options.comment is None and (glued := [line for line in comments if is_glued(line.text)])[1:]:
            raise file.error(comment_or_row(glued[0].text), glued[0].number)
        return Layout(Dialect(comments=markers), comments, None, START, [], 0)
    dialect = dialect_for(separator or choose_separator(file, body, options.decimal), body)
    rows = split(body, dialect) or [Row(body[0], [body[0].text])]
    first, *rest = rows = rows[0 if options.skip_rows else count_titles(rows) :]
    names = None if options.header is False else commented_header(comments, dialect, rows)
    has_header, start = options.header, first.line
    if has_header is None:
        has_header = first.cells == names or is_header(
            file, first, rest, dialect, names is None and unclear_header
        )
        has_header &= not names or first.cells == names or bool(heads_numbers(first, rest))
    if has_header:
        names, rows = first.cells[: max(row.width for row in rows)], rest
        file.require_decoded(names, first.line.number)
        is_one_line = not any("\n" in cell or "\r" in cell for cell in first.cells)
        start = first.line.following if is_one_line else rest[0].line if rest else body[-1].following
        names = ["", *names] if first.line.raw.startswith(b'"') and _have_row_names(names, rest) else names
    alike = (row.width for row in [first, *rows[:200]] if len(row.cells) == len(first.cells))
    width = len(names) if names else max(alike)
    if options.comment is None and not names:
        _refuse_rows_among(file, comments, dialect, first)
    are_numbers = bool(rows) and all(row.starts_with_numbers for row in rows[:200])
    # Text ids may begin with a marker. Among numbers, a later line with spaces for tabs means the same.
    dialect = replace(
        dialect, comments=markers, comments_need_gap=options.comment is None and not are_numbers
    )
    if dialect.separator == "\t" and are_numbers and not separator and not (names and width > 2):
        is_bare = all(all(map(NUMBER.fullmatch, row.cells)) for row in rows[:200])
        dialect = replace(dialect, separator=WHITESPACE) if is_bare else dialect
    return Layout(dialect, comments, names, start, rows, width, first.line if has_header else None)


def _have_row_names(names: list[str], rows: list[Row]) -> bool:
    """R's `write.table` begins each row with a quoted name, for which the header has no place."""
    are_longer = all(len(row.cells) == len(names) + 1 and row.line.raw.startswith(b'"') for row in rows)
    return are_longer and len({row.cells[0] for row in rows}) == len(rows) > 0


def _refuse_rows_among(file: TextFile, comments: list[Line], dialect: Dialect, first: Row) -> None:
    for row in split([line for line in comments[-1000:] if is_glued(line.text)], dialect):
        if len(row.cells) == len(first.cells) > 1 and is_number(row.cells[1]) >= is_number(first.cells[1]):
            raise file.error(comment_or_row(row.line.text), row.line.number)


def comment_or_row(text: str) -> str:
    choices = f"{option('comment', '#%')} to skip such lines, or {option('comment', 'none')} to read them"
    return f"{shown(text)} may be a comment or data; pass {choices}"
