"""Sharing a large CSV file among tasks, though a quoted field may hold line breaks.

The file is cut after line feeds. A first pass reads each range twice over, as if it began outside a quoted
field and as if it began inside one. Following those from the top tells which cuts lie between records.
"""

import codecs
import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, cast

import numpy as np

from ...errors import InputError
from ...io.tables.records import Splitter, line_ends
from ..engine import LazyBatch, Piece
from ..tables import csv
from ..tables.files import TableFile

RANGE_BYTES = 1 << 25
_PEEK = 1 << 16

RunAll = Callable[[Callable[[Any], Any], list[Any]], list[Any]]  # like `map`, on the executors


class _Survey(NamedTuple):
    start: int
    stop: int
    lines: int
    ends_quoted: tuple[bool | None, ...]  # if it begins outside, and inside; None where that is bad CSV


@dataclasses.dataclass(frozen=True)
class _Range:
    """A piece of whole records."""

    whole: csv.CsvFile
    start: int
    stop: int
    lines_before: int

    def __call__(self) -> Iterator[LazyBatch]:
        first = _first_batch(self.whole)
        header, body = first.args
        skipped = max(0, body.first_line - 1 - self.lines_before)
        splitter = self.whole.splitter
        text = splitter.file.whole_lines(_bytes(self.whole.file, self.start, self.stop))
        for stretch in splitter.stretches(text, skipped):
            line = stretch.first_line + self.lines_before
            yield functools.partial(first.func, header, dataclasses.replace(stretch, first_line=line))


def split_large(pieces: Sequence[Piece], run_all: RunAll) -> list[Piece]:
    cuts = {
        index: [(piece, start, min(start + RANGE_BYTES, size)) for start in range(0, size, RANGE_BYTES)]
        for index, piece in enumerate(pieces)
        if isinstance(piece, csv.CsvFile) and (size := _plain_size(piece)) > 2 * RANGE_BYTES
    }
    if not cuts:
        return list(pieces)
    surveys = iter(run_all(_survey, [cut for its_cuts in cuts.values() for cut in its_cuts]))
    ranges = {
        index: _ranges(its[0][0], list(itertools.islice(surveys, len(its)))) for index, its in cuts.items()
    }
    return [one for index, piece in enumerate(pieces) for one in ranges.get(index) or [piece]]


def _plain_size(piece: csv.CsvFile) -> int:
    """0 for a file that can only be read from its start: a compressed one, or one that is not UTF-8."""
    with piece.file.prefix.open(piece.file.name) as stream:
        size = stream.size()
        if size <= 2 * RANGE_BYTES or codecs.lookup(piece.source.encoding or "utf-8").name != "utf-8":
            return 0
        start = stream.read(_PEEK).removeprefix(codecs.BOM_UTF8)
    is_plain = start.startswith(next(piece.splitter.file.utf8(_PEEK), b"\n"))
    return size if is_plain and _first_batch(piece) else 0


def _first_batch(piece: csv.CsvFile) -> "functools.partial[Any]":
    """The file's parser, bound to its header and to the first records below that."""
    return cast("functools.partial[Any]", next(piece.batches(_PEEK), None))


def _bytes(file: TableFile, start: int, stop: int) -> Iterator[bytes]:
    with file.prefix.open(file.name) as stream, (file.prefix / file.name).explained():
        for offset in range(start, stop, csv.BLOCK_BYTES):
            yield stream.read_at(min(csv.BLOCK_BYTES, stop - offset), offset)


def _line_start(file: TableFile, offset: int) -> int:
    """The first at or after `offset` that follows a line feed, or else the file's end."""
    with file.prefix.open(file.name) as stream, (file.prefix / file.name).explained():
        for at in range(offset - 1, stream.size(), _PEEK) if offset else ():
            if (found := stream.read_at(_PEEK, at).find(b"\n")) >= 0:
                return at + found + 1
        return stream.size() if offset else 0


def _survey(cut: tuple[csv.CsvFile, int, int]) -> _Survey:
    piece = cut[0]
    start, stop = (_line_start(piece.file, offset) for offset in cut[1:])
    splitter = piece.splitter
    text = b"".join(splitter.file.whole_lines(_bytes(piece.file, start, stop)))
    skipped = 0 if start else piece.source.skip_rows
    states: tuple[bool | None, ...] = (False, True)
    if splitter.quote and splitter.quote in text:
        states = tuple(_ends_quoted(splitter, opening + text, skipped) for opening in (b"", splitter.quote))
    return _Survey(start, stop, int(np.count_nonzero(line_ends(text))), states)


def _ends_quoted(splitter: Splitter, text: bytes, skipped: int) -> bool | None:
    reached_end = False

    def blocks() -> Iterator[bytes]:
        nonlocal reached_end
        yield text
        reached_end = True

    try:
        for _ in splitter.stretches(blocks(), skipped):
            pass
    except InputError:
        return reached_end or None
    return False


def _ranges(piece: csv.CsvFile, surveys: list[_Survey]) -> list[Piece]:
    """None if the quoting is wrong: read whole, the file then fails with the right line."""
    if surveys[0].lines < piece.source.skip_rows:
        return []
    ranges: list[Piece] = []
    start = lines_before = lines = 0
    is_quoted: bool | None = False
    for survey in surveys:
        is_quoted, lines = survey.ends_quoted[bool(is_quoted)], lines + survey.lines
        if is_quoted is None:
            return []
        if not is_quoted and survey.stop > start:
            ranges.append(_Range(piece, start, survey.stop, lines_before))
            start, lines_before = survey.stop, lines
    return [] if is_quoted else ranges
