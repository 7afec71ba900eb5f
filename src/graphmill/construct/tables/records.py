"""Where the records of CSV text begin and end, by RFC 4180. Arrow splits them into values.

A quote counts only at the start of a field, and is doubled inside one. Lines end in LF, CRLF or CR.
"""

import codecs
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .files import TableFile

LONGEST_RECORD = 1 << 26
_LF, _CR = 10, 13
_BOM = codecs.BOM_UTF8
_NOWHERE = np.zeros(0, np.int64)
_QUOTE_ADVICE = 'double each quote inside a quoted field, or set "quote" to "" if no field is quoted'

Positions = NDArray[Any]


def _without_marks(data: bytes) -> bytes:
    """Drop byte-order marks that begin a line. One left empty gets CRLF: LF could pair with a CR."""
    marks = rb"%s(?<![^\r\n]%s)(?:%s)*(\n?)" % (_BOM, _BOM, _BOM)
    return re.sub(marks, lambda found: b"\r\n" * len(found[1]), data)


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
    file: TableFile
    separator: bytes
    quote: bytes

    def stretches(self, chunks: Iterable[bytes], skipped_lines: int) -> Iterator[Stretch]:
        line, rest = 1, b""
        for chunk in _ended(chunks):
            stop = chunk.rfind(b"\n") + 1
            stop = max(
                stop, chunk.rfind(b"\r", stop, -1) + 1
            )  # a final CR may be half of a CRLF, so it waits
            data, rest = (rest + memoryview(chunk)[:stop], chunk[stop:]) if stop else (b"", rest + chunk)
            if _BOM[:1] in data and _BOM in data:  # files that were joined end to end each bring their own
                data = _without_marks(data)
            if line <= skipped_lines:
                ends = np.flatnonzero(line_ends(data))[: skipped_lines + 1 - line]
                data, line = data[int(ends.max(initial=-1)) + 1 :], line + len(ends)
            quotes = self._quotes(data, line)
            if len(quotes) % 2:
                ends = np.flatnonzero(line_ends(data))
                stop = int(ends[np.searchsorted(quotes, ends) % 2 == 0].max(initial=-1)) + 1
                data, rest, quotes = data[:stop], data[stop:] + rest, quotes[quotes < stop]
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

    def _quotes(self, data: bytes, line: int) -> Positions:
        """`data` ends with a line end, which also stands before its first byte as `codes[-1]`."""
        if not self.quote or self.quote not in data:
            return _NOWHERE
        codes = np.frombuffer(data, np.uint8)
        borders = np.zeros(256, bool)
        borders[[_LF, _CR, self.separator[0], self.quote[0]]] = True
        quotes = np.flatnonzero(codes == self.quote[0])
        if borders[codes[quotes[::2] - 1]].all() and borders[codes[quotes[1::2] + 1]].all():
            return quotes  # a doubled quote closes and opens again, which comes to the same
        quotes = self._quotes_one_by_one(data)
        if len(wrong := np.flatnonzero(~borders[codes[quotes[1::2] + 1]])):
            opening = int(quotes[2 * wrong[0]])
            line += int(np.count_nonzero(line_ends(data)[:opening]))
            raise self.file.error(
                f"a quoted field is not followed by the separator {self.separator.decode()!r}: "
                f'{excerpt(data[opening : opening + 400])!r}; correct "separator", {_QUOTE_ADVICE}',
                line,
            )
        return quotes

    def _quotes_one_by_one(self, data: bytes) -> Positions:
        """For text with quotes in the middle of unquoted fields, as in `5" disk`."""
        field = rb"%(q)s(?<![^%(s)s\r\n]%(q)s)[^%(q)s]*+(?:%(q)s%(q)s[^%(q)s]*+)*+(?:%(q)s|\Z)"
        escaped = {b"q": re.escape(self.quote), b"s": re.escape(self.separator)}
        spans = np.array([match.span() for match in re.finditer(field % escaped, data)], np.int64)
        quotes = (spans.reshape(-1, 2) - (0, 1)).ravel()
        return quotes[quotes < len(data) - 1]  # one that is still open has run to the end


def _ended(chunks: Iterable[bytes]) -> Iterator[bytes]:
    last = b"\n"
    for last in filter(None, chunks):
        yield last
    if not last.endswith(b"\n"):
        yield b"\n"


def excerpt(text: bytes, longest: int = 100) -> str:
    shown = text[: 4 * longest].decode(errors="replace").rstrip("\r\n")
    return shown if len(shown) <= longest else f"{shown[:longest]}..."
