"""The compiled scanner that splits a block of lines into fields, and parses integers on the way.

Arrow's CSV reader does not serve here: it cannot split on runs of blanks, skip comments, read ragged
lines or tell `007` from `7`, and its errors lose the line number.
"""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ...runtime.arrays import Array, frozen
from ...runtime.jit import helper, kernel
from ..options import WHITESPACE
from .blocks import last_line_end

# What a field holds. PADDED is an integer spelled as no integer id would be: 007, +7, -0.
INTEGER, PADDED, EMPTY, TEXT, TEXT_WITH_QUOTES = range(5)
# Why the scan stopped.
FINISHED, WRONG_WIDTH, OPEN_QUOTE, TEXT_AFTER_QUOTE = range(4)
# Bits that classify a byte.
_BLANK, _ENDS_FIELD, _BREAK, _QUOTE, _COMMENT = 1, 2, 4, 8, 16

_LF, _CR, _PLUS, _MINUS, _ZERO = b"\n\r+-0"
_HASH, _SLASH, _BANG, _QUERY, _A, _Z = b"#/!?AZ"
SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]{3,}[!?])")
_LARGEST_TENTH = (2**63 - 1) // 10


@dataclass(frozen=True)
class Dialect:
    separator: str = WHITESPACE  # which stands for any run of blanks
    comments: str = "%"
    comments_need_gap: bool = False  # `# note` is a comment, but `#tag` is an id
    quoted: bool = False
    keeps_blank_lines: bool = False

    @cached_property
    def rules(self) -> "Rules":
        classes = np.zeros(256, np.uint8)
        classes[list(b" \t\f\v\x1a")] = _BLANK | (_ENDS_FIELD if self.separator == WHITESPACE else 0)
        classes[list(self.comments.encode())] = _COMMENT
        classes[[_LF, _CR]] = _BREAK | _ENDS_FIELD
        classes[ord('"')] = _QUOTE * self.quoted
        if self.separator != WHITESPACE:
            classes[ord(self.separator)] = _ENDS_FIELD
        return Rules(
            frozen(classes), self.separator == WHITESPACE, self.comments_need_gap, self.keeps_blank_lines
        )

    def last_row_end(self, data: bytes) -> int:
        """As `last_line_end`, but never inside a quoted field."""
        end = last_line_end(data)
        if self.quoted and b'"' in data:
            return _last_unquoted_break(np.frombuffer(data, np.uint8, end), self.rules)
        return end


class Rules(NamedTuple):
    classes: Array
    blanks_separate: bool
    comments_need_gap: bool
    keeps_blank_lines: bool


class Buffers(NamedTuple):
    """A slot for each field, then for each row."""

    values: Array
    kinds: Array
    starts: Array
    ends: Array
    row_ends: Array
    row_lines: Array

    @classmethod
    def for_bytes(cls, size: int) -> "Buffers":
        return cls(*(np.empty(size + 1, dtype) for dtype in ("i8", "u1", "i4", "i4", "i4", "i4")))


@helper
def _skip(data: Array, at: int, classes: Array, mask: int) -> int:
    while classes[data[at]] & mask:
        at += 1
    return at


@helper
def _seek(data: Array, at: int, classes: Array, mask: int) -> int:
    while not classes[data[at]] & mask:
        at += 1
    return at


@helper
def _is_spreadsheet_error(data: Array, at: int) -> bool:
    """As SPREADSHEET_ERROR: a row that starts with one must not pass for a comment."""
    end = at + 1
    while _SLASH <= data[end] <= _ZERO or _A <= data[end] <= _Z:
        end += 1
    is_missing = end - at == 4 and data[at + 2] == _SLASH
    return data[at] == _HASH and end - at > 3 and (is_missing or data[end] == _BANG or data[end] == _QUERY)


@helper
def _is_comment(data: Array, at: int, rules: Rules) -> bool:
    if not rules.classes[data[at]] & _COMMENT or _is_spreadsheet_error(data, at):
        return False
    return not rules.comments_need_gap or rules.classes[data[at + 1]] & (_BLANK | _BREAK | _COMMENT) != 0


@helper
def digit_at(data: Array, at: int) -> Any:
    """From 0 to 9 if the byte is a digit."""
    return np.int64(data[at]) - _ZERO


@helper
def _leading_digits(data: Array, at: int) -> tuple[int, int]:
    value = 0
    while True:
        digit = digit_at(data, at)
        if digit < 0 or digit > 9:
            return at, value
        value = value * 10 + digit
        at += 1


@helper
def _classify(data: Array, start: int, end: int) -> tuple[int, int]:
    """The kind and value of any field; the scan itself handles only short, plain integers."""
    if start == end:
        return EMPTY, 0
    first = start + (data[start] == _MINUS or data[start] == _PLUS)
    value = 0  # negated, because -2^63 has no positive
    for at in range(first, end):
        digit = digit_at(data, at)
        if digit < 0 or digit > 9 or value < -_LARGEST_TENTH or (value == -_LARGEST_TENTH and digit > 8):
            return TEXT, 0
        value = value * 10 - digit
    if data[start] != _MINUS:
        value = -value
    if first == end or (value < 0 and data[start] != _MINUS):
        return TEXT, 0
    is_padded = data[start] == _PLUS or (data[first] == _ZERO and end - start > 1)
    return PADDED if is_padded else INTEGER, value


@helper
def _closing_quote(data: Array, at: int, classes: Array) -> tuple[int, int, bool]:
    """Where the quote that opened before `at` closes (or -1), the breaks passed, and if it holds quotes."""
    breaks, has_quotes = 0, False
    while at < len(data) - 1:
        if classes[data[at]] & _QUOTE:
            if not classes[data[at + 1]] & _QUOTE:
                return at, breaks, has_quotes
            at, has_quotes = at + 1, True
        breaks += data[at] == _LF or (data[at] == _CR and data[at + 1] != _LF)
        at += 1
    return -1, breaks, has_quotes


@kernel
def _last_unquoted_break(data: Array, rules: Rules) -> int:
    classes = rules.classes
    at = whole = 0
    while at < len(data):
        is_first = at == whole
        at = _skip(data, at, classes, _BLANK)
        if is_first and _is_comment(data, at, rules):
            at = _seek(data, at, classes, _BREAK)
        elif classes[data[at]] & _QUOTE:
            at = _closing_quote(data, at + 1, classes)[0]
            if at < 0:
                break
        at = _seek(data, at, classes, _ENDS_FIELD) + 1
        if classes[data[at - 1]] & _BREAK:
            whole = at
    return whole


@kernel
def scan(data: Array, rules: Rules, width: int, out: Buffers) -> tuple[int, int, int, int, int]:
    """Split `data`, which ends in a line break. Rows must have `width` fields, unless that is 0.

    Returns why it stopped, and how many fields, rows, lines and comments it had passed by then.
    """
    classes = rules.classes
    at = field = row = line = comments = 0
    while at < len(data):
        at = _skip(data, at, classes, _BLANK)
        first_field, first_line, filled = field, line, 0
        is_comment = _is_comment(data, at, rules)
        if is_comment:
            at, comments = _seek(data, at, classes, _BREAK), comments + 1
        more = not classes[data[at]] & _BREAK
        while more:
            start, kind = at, INTEGER
            at, value = _leading_digits(data, start)
            end = at
            is_short = 0 < at - start < 19 and (data[start] != _ZERO or at - start == 1)
            if not (is_short and classes[data[at]] & _ENDS_FIELD):
                has_quotes = False
                if classes[data[start]] & _QUOTE:
                    start += 1
                    end, breaks, has_quotes = _closing_quote(data, start, classes)
                    if end < 0:
                        return OPEN_QUOTE, field, row, line, comments
                    at = end + 1 if rules.blanks_separate else _skip(data, end + 1, classes, _BLANK)
                    if not classes[data[at]] & _ENDS_FIELD:
                        return TEXT_AFTER_QUOTE, field, row, line, comments
                    line += breaks
                else:
                    at = end = _seek(data, at, classes, _ENDS_FIELD)
                    while end > start and classes[data[end - 1]] & _BLANK:
                        end -= 1
                kind, value = _classify(data, start, end)
                kind = TEXT_WITH_QUOTES if has_quotes else kind
            out.values[field], out.kinds[field], out.starts[field], out.ends[field] = value, kind, start, end
            field += 1
            filled = filled if kind == EMPTY else field - first_field
            more = not classes[data[at]] & _BREAK
            if more:
                at = _skip(data, at + 1, classes, _BLANK)
                more = not (rules.blanks_separate and classes[data[at]] & _BREAK)
        if filled or (rules.keeps_blank_lines and not is_comment):
            if width:
                if not filled <= width <= field - first_field:  # spare separators at the end are harmless
                    return WRONG_WIDTH, field, row, first_line, comments
                field = first_field + width
            out.row_ends[row], out.row_lines[row] = field, first_line
            row += 1
        else:
            field = first_field
        at += 1 + (data[at] == _CR and at + 1 < len(data) and data[at + 1] == _LF)
        line += 1
    return FINISHED, field, row, line, comments


@kernel
def copy_spans(data: Array, starts: Array, offsets: Array, out: Array) -> None:
    for field in range(len(starts)):
        shift = starts[field] - offsets[field]
        for at in range(offsets[field], offsets[field + 1]):
            out[at] = data[at + shift]
