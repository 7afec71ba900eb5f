"""The compiled scanner that splits a block of lines into fields, and parses integers on the way.

Arrow's CSV reader does not serve here: it cannot split on runs of blanks, skip comments, read ragged
lines or tell `007` from `7`, and its errors lose the line number.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ...graph.text_words import put_word, word_at
from ...runtime.arrays import Array, frozen
from ...runtime.intrinsics import trailing_zeros
from ...runtime.jit import helper, kernel
from ..options import WHITESPACE
from .blocks import BLANKS

# What a field holds. PADDED is an integer spelled as no integer id would be: 007, +7, -0.
INTEGER, PADDED, EMPTY, TEXT, QUOTED_TEXT, TEXT_WITH_QUOTES = range(6)
# Why the scan stopped.
FINISHED, WRONG_WIDTH, OPEN_QUOTE, TEXT_AFTER_QUOTE = range(4)
# Bits that classify a byte.
_BLANK, _ENDS_FIELD, _BREAK, _QUOTE, _COMMENT, _BRACKET = 1, 2, 4, 8, 16, 32

_LF, _CR, _PLUS, _MINUS, _ZERO = b"\n\r+-0"
_OPENING, _CLOSING = b"()"
_LARGEST_TENTH = (2**63 - 1) // 10
_EACH_BYTE, _HIGH_BITS = 0x0101010101010101, 0x8080808080808080 - 2**64


@dataclass(frozen=True)
class Dialect:
    separator: str = WHITESPACE  # which stands for any run of blanks
    comments: str = "%"
    comments_need_gap: bool = False  # `# note` is a comment, but `#tag` is an id
    quoted: bool = False
    keeps_blank_lines: bool = False
    keeps_quoted_blanks: bool = False
    is_escaped: bool = False  # an apostrophe stands before each formula
    brackets: bool = False  # as NetworkX writes them: `(0, 1)` is one field, and `{` begins the last

    @cached_property
    def rules(self) -> "Rules":
        classes = np.zeros(256, np.uint8)
        classes[list(BLANKS.encode())] = _BLANK | (_ENDS_FIELD if self.separator == WHITESPACE else 0)
        classes[list(self.comments.encode())] = _COMMENT
        classes[[_LF, _CR]] = _BREAK | _ENDS_FIELD
        classes[ord('"')] = _QUOTE if self.quoted else 0
        classes[list(b"({")] |= _BRACKET if self.brackets else 0
        if self.separator != WHITESPACE:
            classes[ord(self.separator)] = _ENDS_FIELD
        flags = self.comments_need_gap, self.keeps_blank_lines, self.keeps_quoted_blanks
        return Rules(frozen(classes), ord(self.separator[0]), self.separator == WHITESPACE, *flags)

    def last_row_end(self, lines: bytes) -> int:
        """How many bytes of whole lines are whole rows: a quoted field may go on."""
        if self.quoted and b'"' in lines:
            return _last_unquoted_break(np.frombuffer(lines, np.uint8), self.rules)
        return len(lines)


class Rules(NamedTuple):
    classes: Array
    separator: int
    blanks_separate: bool
    comments_need_gap: bool
    keeps_blank_lines: bool
    keeps_quoted_blanks: bool


class Buffers(NamedTuple):
    """A slot for each field, then for each row. The lines of comments fill `row_lines` from its end."""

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
def _end_of_text(data: Array, at: int, rules: Rules) -> int:
    """Passes eight bytes at a time, up to the separator or any byte that may be a blank or a break."""
    while True:
        word = word_at(data, at)
        other = word ^ rules.separator * _EACH_BYTE
        stops = ((word - 0x21 * _EACH_BYTE) & ~word | (other - _EACH_BYTE) & ~other) & _HIGH_BITS
        if stops:
            at += trailing_zeros(stops) >> 3
            if rules.classes[data[at]] & _ENDS_FIELD:
                return at
            at += 1
        else:
            at += 8


@helper
def _past_brackets(data: Array, at: int, classes: Array) -> int:
    is_last, depth = data[at] != _OPENING, 0
    while not classes[data[at]] & _BREAK and (is_last or depth > 0 or not classes[data[at]] & _ENDS_FIELD):
        depth += 1 if data[at] == _OPENING else -1 if data[at] == _CLOSING else 0
        at += 1
    return at


@helper
def _is_comment(data: Array, at: int, rules: Rules) -> bool:
    if not rules.classes[data[at]] & _COMMENT:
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
        elif classes[data[at]] & _BRACKET:
            at = _past_brackets(data, at, classes)
        at = _seek(data, at, classes, _ENDS_FIELD) + 1
        if classes[data[at - 1]] & _BREAK:
            whole = at
    return whole


@kernel
def scan(data: Array, rules: Rules, width: int, out: Buffers) -> tuple[int, ...]:
    """Split `data`, which ends in a line break. Rows must have `width` fields, unless that is 0.

    Returns why it stopped, and how many fields, rows, lines and comments it had passed by then; and the
    bits that are set in any value, so that most blocks need no search for their largest.
    """
    classes = rules.classes
    at = field = row = line = comments = bits = 0
    while at < len(data):
        at = _skip(data, at, classes, _BLANK)
        first_field, first_line, filled = field, line, 0
        is_comment = _is_comment(data, at, rules)
        if is_comment:
            at, comments = _seek(data, at, classes, _BREAK), comments + 1
            out.row_lines[len(out.row_lines) - comments] = line
        more = not classes[data[at]] & _BREAK
        while more:
            start, kind = at, INTEGER
            at, value = _leading_digits(data, start)
            end = at
            is_short = 0 < at - start < 19 and (data[start] != _ZERO or at - start == 1)
            if not (is_short and classes[data[at]] & _ENDS_FIELD):
                is_quoted, has_quotes = classes[data[start]] & _QUOTE != 0, False
                if is_quoted:
                    start += 1
                    end, breaks, has_quotes = _closing_quote(data, start, classes)
                    if end < 0:
                        return OPEN_QUOTE, field, row, line, comments, bits
                    at = end + 1 if rules.blanks_separate else _skip(data, end + 1, classes, _BLANK)
                    if not classes[data[at]] & _ENDS_FIELD:
                        return TEXT_AFTER_QUOTE, field, row, line, comments, bits
                    line += breaks
                elif classes[data[start]] & _BRACKET:
                    at = end = _past_brackets(data, start, classes)
                else:
                    at = end = _end_of_text(data, at, rules)
                is_exact = is_quoted and rules.keeps_quoted_blanks
                while not is_exact and end > start and classes[data[end - 1]] & _BLANK:
                    end -= 1
                while not is_exact and end > start and classes[data[start]] & _BLANK:
                    start += 1
                kind, value = _classify(data, start, end)
                if is_exact or (is_quoted and kind == TEXT):
                    kind = TEXT_WITH_QUOTES if has_quotes else QUOTED_TEXT
            out.values[field], out.kinds[field], out.starts[field], out.ends[field] = value, kind, start, end
            field, bits = field + 1, bits | value
            filled = filled if kind == EMPTY else field - first_field
            more = not classes[data[at]] & _BREAK
            if more:
                at = _skip(data, at + 1, classes, _BLANK)
                more = not (rules.blanks_separate and classes[data[at]] & _BREAK)
        if filled or (rules.keeps_blank_lines and not is_comment):
            if width:
                if not filled <= width <= field - first_field:  # spare separators at the end are harmless
                    return WRONG_WIDTH, field, row, first_line, comments, bits
                field = first_field + width
            out.row_ends[row], out.row_lines[row] = field, first_line
            row += 1
        else:
            field = first_field
        at += 1 + (data[at] == _CR and at + 1 < len(data) and data[at + 1] == _LF)
        line += 1
    return FINISHED, field, row, line, comments, bits


@kernel
def add_up_spans(starts: Array, ends: Array, offsets: Array) -> None:
    total = offsets[0] = 0
    for field in range(len(starts)):
        total += ends[field] - starts[field]
        offsets[field + 1] = total


@kernel
def copy_spans(data: Array, starts: Array, offsets: Array, out: Array) -> None:
    """`out` needs 16 spare bytes, since whole words are copied. Most fields then take no loop."""
    for field in range(len(starts)):
        at, shift = offsets[field], starts[field] - offsets[field]
        while True:
            put_word(out, at, word_at(data, at + shift))
            put_word(out, at + 8, word_at(data, at + shift + 8))
            at += 16
            if at >= offsets[field + 1]:
                break


@kernel
def look_up_first_bytes(data: Array, starts: Array, table: Array, out: Array) -> None:
    for field in range(len(starts)):
        out[field] = table[data[starts[field]]]
