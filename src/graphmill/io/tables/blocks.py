"""A text file as UTF-8, in blocks of whole lines. Lines may end in LF, CRLF or CR."""

import codecs
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from ...errors import InputError, LimitError, file_error
from ...wording import option
from ..compression import open_source

BLOCK_BYTES = 1 << 19
LONGEST_LINE = 1 << 28
BLANKS = " \t\f\v\x1a"  # left out around every field. DOS ends a file with the last

_BOM = codecs.BOM_UTF8
# Files that were joined end to end each bring their own.
_JOINED_MARKS = re.compile(rb"%s(?<![^\r\n]%s)(?:%s)*(\n?)" % (_BOM, _BOM, _BOM))
_NOT_TEXT = {b"PAR1\x15": "a Parquet file", b"PK\x03\x04": "a zip archive or a workbook"}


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


def shown(text: str) -> str:
    return repr(text if len(text) <= 60 else text[:57] + "...")


def _last_line_end(data: bytes) -> int:
    """How many bytes of `data` are whole lines. A final CR may be half of a CRLF, so it waits."""
    end = data.rfind(b"\n") + 1
    return max(end, data.rfind(b"\r", end, len(data) - 1) + 1)


@dataclass(frozen=True)
class TextFile:
    """`path` is anything with `open("rb")`. `cure` is for callers whose users have no encoding option."""

    path: Any
    encoding: str | None = None
    cure: str | None = None

    def error(self, cause: str, line: int | None = None) -> InputError:
        return file_error(self.path, cause, line)

    def undecodable(self, what: str, line: int | None = None, likely: str = "cp1252") -> InputError:
        cure = self.cure or f"name its encoding, as in {option('encoding', likely)}"
        return self.error(f"{what} is not {self.encoding or 'UTF-8'} text; {cure}", line)

    def require_decoded(self, cells: list[str], line: int) -> None:
        for cell in cells:
            if not cell.isascii() and re.search("[\udc80-\udcff]", cell):
                raise self.undecodable(shown(cell.encode(errors="replace").decode()), line)

    def utf8(self, size: int) -> Iterator[bytes]:
        """Bytes that do not decode are passed on, to be refused with their line if a field holds them."""
        import webencodings

        codec = codecs.lookup(self.encoding or "utf-8")
        with open_source(self.path) as source:
            chunks = iter(lambda: source.read(size), b"")
            try:
                texts, _ = webencodings.iter_decode(
                    chunks, webencodings.Encoding(codec.name, codec), "surrogateescape"
                )
                yield from (text.encode(errors="surrogateescape") for text in texts)
            except UnicodeError:
                raise self.undecodable("this") from None

    def regrouped(self, chunks: Iterable[bytes], whole: Callable[[bytes], int]) -> Iterator[bytes]:
        """Blocks that each end in a line break, where `whole` says that one may."""
        rest, waiting, size = b"", [], 0
        for data in chunks:
            waiting.append(data)
            size += len(data)
            if size >= len(rest) or size + len(rest) > LONGEST_LINE:  # doubling keeps a long line linear
                joined = b"".join(filter(None, [rest, *waiting]))
                if end := whole(joined):
                    yield joined[:end]
                rest, waiting, size = joined[end:], [], 0
                if len(rest) > LONGEST_LINE:
                    limit = f"{LONGEST_LINE >> 20} MiB"
                    raise LimitError(f"{self.path}: a line, or a field with an open quote, is over {limit}")
        if rest := b"".join([rest, *waiting]):
            yield rest if rest.endswith((b"\n", b"\r")) else rest + b"\n"

    def whole_lines(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        for block in self.regrouped(chunks, _last_line_end):
            if _BOM[:1] in block and _BOM in block:  # a line left empty gets CRLF: LF could pair with a CR
                block = _JOINED_MARKS.sub(lambda found: b"\r\n" if found[1] else b"", block)
            yield block

    def blocks(self, offset: int = 0, size: int | None = None) -> Iterator[bytes]:
        """From byte `offset` on."""
        for number, block in enumerate(self.whole_lines(self.utf8(size or BLOCK_BYTES))):
            if number == 0:
                self._require_text(block)
            if offset < len(block):
                yield block[offset:]
            offset = max(offset - len(block), 0)

    def _require_text(self, start: bytes) -> None:
        for magic, kind in _NOT_TEXT.items():
            if start.startswith(magic):
                raise self.error(f"this is {kind}, not text")
        line = start[:64].splitlines()[0]
        if 4 * line.count(0) > len(line):
            raise self.undecodable("this", 1, likely="utf-16-le")

    def lines(self) -> Iterator[Line]:
        """One at a time, for the few lines before a format's bulk."""
        number, offset = START.number, START.offset
        for block in self.blocks(size=min(BLOCK_BYTES, 1 << 16)):
            for raw in block.splitlines(keepends=True):
                yield Line(number, offset, raw)
                number, offset = number + 1, offset + len(raw)
