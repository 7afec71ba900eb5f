"""Where the records of CSV text begin and end, by RFC 4180. Arrow splits them into values.

A quote counts only at the start of a field, and is doubled inside one. Blanks may stand around it.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .blocks import BLANKS, TextFile, shown

LONGEST_RECORD = 1 << 26
_LF, _CR = 10, 13
_NOWHERE = np.zeros(0, np.int64)
_QUOTE_ADVICE = 'double each quote inside a quoted field, or set "quote" to "" if no field is quoted'

Positions = NDArray[Any]


def line_ends(data: bytes) -> NDArray[np.bool_]:
    """Whether each byte is the last of a line."""
    codes = np.frombuffer(data, np.uint8)
    ends: NDArray[np.bool_] = codes == _LF
    if b"\r" in data:
        alone = codes == _CR
        alone[:-1] &= ~ends[1:]
        ends |= alone
    return ends


class Records(NamedTuple):
    """Each runs from its start to its stop, line end included."""

    starts: Positions
    stops: Positions
    lines: Positions


@dataclass(frozen=True)
class Stretch:
    """Whole records, the last with its line end."""

    data: bytes
    first_line: int
    lines: int
    quotes: Positions  # those that open and close fields, in turn

    def unquoted(self, positions: Positions) -> NDArray[np.bool_]:
        return np.searchsorted(self.quotes, positions) % 2 == 0

    def records(self) -> Records:
        ends = np.flatnonzero(line_ends(self.data))
        last_lines = np.flatnonzero(self.unquoted(ends))
        stops = ends[last_lines] + 1
        return Records(np.append(0, stops)[:-1], stops, np.append(0, last_lines + 1)[:-1] + self.first_line)

    def fields(self, records: Records, separator: bytes) -> Positions:
        """How many each record has."""
        separators = np.flatnonzero(np.frombuffer(self.data, np.uint8) == separator[0])
        before = np.searchsorted(separators[self.unquoted(separators)], records.stops)
        return np.diff(before, prepend=0) + 1

    def after(self, stop: int) -> "Stretch":
        passed = int(np.count_nonzero(line_ends(self.data[:stop])))
        quotes = self.quotes[self.quotes >= stop] - stop
        return Stretch(self.data[stop:], self.first_line + passed, self.lines - passed, quotes)


@dataclass(frozen=True)
class Splitter:
    file: TextFile
    separator: bytes
    quote: bytes

    @property
    def blanks(self) -> str:
        return BLANKS.replace(self.separator.decode(), "")

    def stretches(self, blocks: Iterable[bytes], skipped_lines: int) -> Iterator[Stretch]:
        """`blocks` are whole lines."""
        line, rest = 1, b""
        for block in blocks:
            data, rest = rest + block, b""
            if line <= skipped_lines:
                ends = np.flatnonzero(line_ends(data))[: skipped_lines + 1 - line]
                data, line = data[int(ends.max(initial=-1)) + 1 :], line + len(ends)
            data, quotes = self._quotes(data, line)
            if len(quotes) % 2:
                ends = np.flatnonzero(line_ends(data))
                stop = int(ends[np.searchsorted(quotes, ends) % 2 == 0].max(initial=-1)) + 1
                data, rest, quotes = data[:stop], data[stop:], quotes[quotes < stop]
            if data:
                lines = int(np.count_nonzero(line_ends(data)))
                yield Stretch(data, line, lines, quotes)
                line += lines
            if len(rest) > LONGEST_RECORD:
                raise self.file.error(
                    f"a row is over {LONGEST_RECORD >> 20} MiB; is a quote left open?", line
                )
        if rest:
            raise self.file.error(f"a quote is never closed; {_QUOTE_ADVICE}", line)

    def _quotes(self, data: bytes, line: int) -> tuple[bytes, Positions]:
        """`data` ends with a line end, which also stands before its first byte as `codes[-1]`."""
        if not self.quote or self.quote not in data:
            return data, _NOWHERE
        codes = np.frombuffer(data, np.uint8)
        borders = np.zeros(256, bool)
        borders[[_LF, _CR, self.separator[0], self.quote[0]]] = True
        quotes = np.flatnonzero(codes == self.quote[0])
        if borders[codes[quotes[::2] - 1]].all() and borders[codes[quotes[1::2] + 1]].all():
            return data, quotes  # a doubled quote closes and opens again, which comes to the same
        data, quotes = self._quotes_one_by_one(data)
        codes = np.frombuffer(data, np.uint8)
        if len(wrong := np.flatnonzero(~borders[codes[quotes[1::2] + 1]])):
            opening = int(quotes[2 * wrong[0]])
            line += int(np.count_nonzero(line_ends(data)[:opening]))
            raise self.file.error(
                f"a quoted field is not followed by the separator {self.separator.decode()!r}: "
                f'{excerpt(data[opening : opening + 400])}; correct "separator", {_QUOTE_ADVICE}',
                line,
            )
        return data, quotes

    def _quotes_one_by_one(self, data: bytes) -> tuple[bytes, Positions]:
        """For quotes inside unquoted fields, as in `5" disk`; and beside blanks, which are left out."""
        field = rb"(?<![^%(s)s\r\n])[%(b)s]*+(%(q)s[^%(q)s]*+(?:%(q)s%(q)s[^%(q)s]*+)*+(?:%(q)s|\Z))[%(b)s]*"
        escaped = {b"q": self.quote, b"s": self.separator, b"b": self.blanks.encode()}
        pattern = re.compile(field % {key: re.escape(text) for key, text in escaped.items()})
        data = pattern.sub(rb"\1", data)
        spans = np.array([match.span() for match in pattern.finditer(data)], np.int64)
        quotes = (spans.reshape(-1, 2) - (0, 1)).ravel()
        return data, quotes[quotes < len(data) - 1]  # one that is still open has run to the end


def excerpt(text: bytes) -> str:
    return shown(text[:400].decode(errors="replace").rstrip("\r\n"))
