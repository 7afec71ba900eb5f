"""A text file as UTF-8, in blocks of whole lines. Lines may end in LF, CRLF or CR."""

import codecs
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ...errors import InputError, LimitError, file_error
from ..compression import open_source

BLOCK_BYTES = 1 << 19
LONGEST_LINE = 1 << 28

_MARKS = [
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
]


class Line(NamedTuple):
    number: int
    offset: int  # of its first byte
    raw: bytes

    @property
    def text(self) -> str:
        return self.raw.decode(errors="replace").strip()

    @property
    def following(self) -> "Line":
        return Line(self.number + 1, self.offset + len(self.raw), b"")


START = Line(1, 0, b"")


def last_line_end(data: bytes) -> int:
    """How many bytes of `data` are whole lines. A final CR may be half of a CRLF, so it waits."""
    return max(data.rfind(b"\n"), data.rfind(b"\r", 0, len(data) - 1)) + 1


@dataclass(frozen=True)
class TextFile:
    path: Path
    encoding: str | None = None

    def error(self, cause: str, line: int | None = None) -> InputError:
        return file_error(self.path, cause, line)

    def _utf8(self) -> Iterator[bytes]:
        with open_source(self.path) as source:
            data = source.read(max(BLOCK_BYTES, 4))
            encoding = next((name for mark, name in _MARKS if data.startswith(mark)), self.encoding)
            if encoding is None or data.startswith(codecs.BOM_UTF8):
                yield data.removeprefix(codecs.BOM_UTF8)
                yield from iter(lambda: source.read(BLOCK_BYTES), b"")
                return
            decoder = codecs.getincrementaldecoder(encoding)()
            try:
                while data:
                    yield decoder.decode(data).encode()
                    data = source.read(BLOCK_BYTES)
                yield decoder.decode(b"", final=True).encode()
            except UnicodeError as error:
                raise self.error(f"it is not valid {encoding} ({error})") from None

    def blocks(self, offset: int = 0, whole: Callable[[bytes], int] = last_line_end) -> Iterator[bytes]:
        """From byte `offset` on. Each block ends in a line break, where `whole` says it may."""
        waiting: list[bytes] = []
        size = retry_at = 0
        for data in self._utf8():
            waiting.append(data[offset:])
            size, offset = size + len(waiting[-1]), max(offset - len(data), 0)
            if size > retry_at:
                joined = b"".join(waiting)
                end = whole(joined)
                if end:
                    yield joined[:end]
                waiting, size = [joined[end:]], size - end
                retry_at = min(2 * size, LONGEST_LINE)  # doubling keeps a very long line linear
                if size > LONGEST_LINE:
                    limit = f"{LONGEST_LINE >> 20} MiB"
                    raise LimitError(f"{self.path}: a line, or a field with an open quote, is over {limit}")
        if rest := b"".join(waiting):
            yield rest if rest.endswith((b"\n", b"\r")) else rest + b"\n"

    def lines(self) -> Iterator[Line]:
        """One at a time, for the few lines before a format's bulk."""
        number, offset = START.number, START.offset
        for block in self.blocks():
            for raw in block.splitlines(keepends=True):
                yield Line(number, offset, raw)
                number, offset = number + 1, offset + len(raw)
