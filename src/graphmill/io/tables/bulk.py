"""The bulk of a text file: blocks parsed on several threads, and joined in order."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ...errors import in_file
from ...graph.build import require_room
from ...graph.ids import as_text, is_text
from ...runtime.arrays import Array
from ...runtime.memory import require_memory
from ...runtime.threads import MAX_THREADS, get_threads
from .blocks import Line, TextFile
from .fields import BadLine, Block, Undecodable
from .scanner import Buffers, Dialect

Parsed = TypeVar("Parsed")


class Extent(NamedTuple):
    """Where a block lay."""

    file: TextFile
    first_line: int
    line_count: int
    row_lines: Array  # counted from `first_line`


def parse_blocks(
    file: TextFile,
    start: Line,
    dialect: Dialect,
    width: int,
    parse: Callable[[Block], Parsed],
    most_threads: int = MAX_THREADS,
) -> Iterator[tuple[Parsed, Extent]]:
    """`parse` of each block from `start` on. It may raise BadLine, and must copy what it keeps."""
    own, threads = threading.local(), max(min(get_threads(), most_threads), 1)

    def work(data: bytes) -> tuple[Parsed, int, Array]:
        if not hasattr(own, "buffers") or len(own.buffers.values) <= len(data):
            own.buffers = Buffers.for_bytes(2 * len(data))
        block = Block(data, dialect, width, own.buffers)
        parsed = parse(block)  # first, since a fault in the rows that were scanned comes earlier
        if block.fault:
            raise block.fault
        return parsed, block.line_count, block.row_lines.copy()

    def results() -> Iterator[tuple[Parsed, int, Array]]:
        blocks = file.regrouped(file.blocks(start.offset), dialect.last_row_end)
        if first := next(blocks, None):
            yield work(first)  # on this thread, where compiling is timed and can be interrupted
        if threads == 1:
            yield from map(work, blocks)
        with ThreadPoolExecutor(threads) as pool:
            pending: deque[Future[tuple[Parsed, int, Array]]] = deque()
            for data in blocks:
                pending.append(pool.submit(work, data))
                if len(pending) > 2 * threads:
                    yield pending.popleft().result()
            yield from (future.result() for future in pending)

    line = start.number
    try:
        for parsed, line_count, row_lines in results():
            yield parsed, Extent(file, line, line_count, row_lines)
            line += line_count
    except Undecodable as bad:
        raise file.undecodable(bad.cause, line + bad.line) from None
    except BadLine as bad:
        raise file.error(bad.cause, line + bad.line) from None


class Column:
    """A column that grows by blocks. Integers widen, or turn into text, when a later block needs it."""

    def __init__(self, dtype: type = np.int32) -> None:
        self._numbers: Array = np.empty(0, dtype)
        self._text: list[Any] = []
        self._size = 0

    def append(self, part: Any) -> None:
        if self._text or is_text(part):
            if not self._text:
                self._text.append(as_text(self.take()))
            self._text.append(as_text(part))
            return
        size, dtype = self._size + len(part), np.promote_types(self._numbers.dtype, part.dtype)
        if size > len(self._numbers) or dtype != self._numbers.dtype:
            require_memory(4 * size * dtype.itemsize, f"a file of more than {size:,} rows")
            grown = np.empty(3 * size, dtype)  # pages that are never written cost nothing
            grown[: self._size] = self._numbers[: self._size]
            self._numbers = grown
        self._numbers[self._size : size] = part
        self._size = size

    def parts(self) -> list[Any]:
        return self._text or [self._numbers[: self._size]]

    def take(self, in_chunks: bool = False) -> Any:
        """The whole column, which this object then forgets. Text `in_chunks` needs no copy."""
        if self._text:
            import pyarrow as pa

            whole, self._text = (pa.chunked_array if in_chunks else pa.concat_arrays)(self._text), []
            return whole
        numbers = self._numbers[: self._size]
        self._numbers, self._size = np.empty(0, numbers.dtype), 0
        return numbers


def read_declared(
    file: TextFile,
    header: Line,
    dialect: Dialect,
    width: int,
    declared: int,
    what: str,
    parse: Callable[[Block], list[Array]],
) -> list[Array]:
    """The columns that `parse` makes of the rows after `header`, which declares how many there are."""
    columns = [Column(part.dtype.type) for part in parse(Block(b"\n", dialect, width))]
    rows, last_line = 0, header.number
    for parts, extent in parse_blocks(file, header.following, dialect, width, parse):
        if rows + len(extent.row_lines) > declared:
            cause = f"there are more than the {declared:,} {what} that line {header.number} declares"
            raise file.error(cause, extent.first_line + int(extent.row_lines[declared - rows]))
        for column, part in zip(columns, parts, strict=True):
            column.append(part)
        rows, last_line = rows + len(extent.row_lines), extent.first_line + extent.line_count - 1
    if rows < declared:
        cause = f"the file ends after {rows:,} of the {declared:,} {what} that line {header.number} declares"
        raise file.error(cause, last_line)
    return [column.take() for column in columns]


def header_numbers(file: TextFile, line: Line, words: list[str], counts: list[int], form: str) -> list[int]:
    """The whole numbers of a header line of the given `form`."""
    if len(words) not in counts or not all(
        word.isascii() and word.isdigit() and len(word) < 99 for word in words
    ):
        raise file.error(f"expected a header `{form}`, not {line.text[:60]!r}", line.number)
    return [int(word) for word in words]


def require_declared_room(file: TextFile, line: Line, vertices: int, edges: int) -> None:
    with in_file(f"{file.path}, line {line.number}"):
        require_room(vertices, edges, "the declared graph")
