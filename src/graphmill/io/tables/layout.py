"""How an edge list is laid out: its separator, title, header and comments, found from its first lines.

A guess that the file does not settle is announced, with the flag that overrides it.
"""

import itertools
import re
from dataclasses import dataclass, replace

from ...runtime.phases import notice
from ..options import WHITESPACE, ReadOptions
from .blocks import START, Line, TextFile
from .fields import NUMBER, shown
from .headers import commented_header, count_titles, heads_numbers, is_header
from .rows import Row, choose_separator, split
from .scanner import SPREADSHEET_ERROR, Dialect

_SAMPLE_LINES = 200
_MOST_COMMENTS = 100_000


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
        rows = split(body, dialect.separator)
        width = rows[0].width if rows else 0
        return cls(dialect, comments, None, START, _padded(rows, width), width)


def _padded(rows: list[Row], width: int) -> list[list[str]]:
    return [(row.cells + [""] * width)[:width] for row in rows]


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

    is_guessed = separator is None
    separator = separator or choose_separator(file, body, options.decimal)
    rows = split(body, separator) or [Row(body[0], [body[0].text])]
    titles = 0 if options.skip_rows else count_titles(rows)
    if titles:
        lines = f"{titles} lines" if titles > 1 else "a line"
        notice(f"{file.path}: skipping {lines} above the table, from {shown(rows[0].line.text)}")
    first, *rest = rows = rows[titles:]
    names = None if options.header is False else commented_header(comments, separator, first)
    has_header, start = options.header, first.line
    if has_header is None and names:
        has_header = first.cells == names or (not first.starts_with_numbers and heads_numbers(first, rest))
    elif has_header is None:
        has_header = is_header(file, first, rest, separator)
    if has_header:
        names, rows = first.cells[: first.width], rest
        is_one_line = not any("\n" in cell or "\r" in cell for cell in first.cells)
        start = first.line.following if is_one_line else rest[0].line if rest else body[-1].following
    width = (
        len(names)
        if names
        else max(row.width for row in [first, *rows] if len(row.cells) == len(first.cells))
    )

    if is_guessed:
        _doubt_separator(file, rows, separator)
        are_numbers = all(all(map(NUMBER.fullmatch, row.cells)) for row in rows)
        if separator == "\t" and rows and are_numbers and not (names and width > 2):
            separator = WHITESPACE  # a later line with spaces for tabs means the same
    dialect = Dialect(separator, markers, quoted=True)
    if options.comment is None and not (rows and all(row.starts_with_numbers for row in rows)):
        dialect = replace(dialect, comments_need_gap=True)  # text ids may begin with a marker
        for row in [] if names else split(list(filter(_is_glued, comments)), separator):
            if len(row.cells) == len(first.cells):
                advice = "pass --comment '#%' or --comment none"
                raise file.error(
                    f"{shown(row.line.text)} may be a comment or an edge; {advice}", row.line.number
                )
    return Layout(dialect, comments, names, start, _padded(rows, width), width)


def _doubt_separator(file: TextFile, rows: list[Row], separator: str) -> None:
    """Ids such as `1:` or `(1` suggest a layout that no separator explains."""
    if rows and all(re.fullmatch(r"[(\[].*[^)\]]|.*[,;:]", row.cells[0], re.DOTALL) for row in rows):
        at = "blanks" if separator == WHITESPACE else repr(separator)
        notice(f"{file.path}: split at {at}, ids such as {shown(rows[0].cells[0])} keep their punctuation")
