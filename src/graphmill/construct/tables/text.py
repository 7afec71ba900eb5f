"""A file's text as UTF-8, whatever its compression and encoding."""

import codecs
import contextlib
import lzma
import zlib
from collections.abc import Iterator

from ...io.compression import compression_of, wrap
from .files import TableFile

_MARKS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_NOT_TEXT = {
    b"PAR1\x15": 'this is a Parquet file; set the format to "parquet"',
    b"PK\x03\x04": "this is a zip archive or a workbook; unpack it, or save it as CSV",
}
_START = 16  # bytes that tell all of these apart


def _stored(file: TableFile, size: int) -> Iterator[bytes]:
    with contextlib.ExitStack() as stack:
        stream = stack.enter_context(file.prefix.open(file.name))
        compression = ""
        try:
            compression = compression_of(stream.read(_START))
            stream.seek(0)
            if compression:
                stream = stack.enter_context(wrap(stream, compression, "rb"))
            yield stream.read(max(size, _START))
            yield from iter(lambda: stream.read(size), b"")
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            cause = "the compressed data is cut short or damaged" if compression else "cannot be read"
            raise file.error(f"{cause} ({error})") from None


def read_text(file: TableFile, encoding: str | None, size: int) -> Iterator[bytes]:
    """Chunks of about `size` bytes. A byte-order mark overrules `encoding`, and is left out."""
    chunks = _stored(file, size)
    chunk = next(chunks)
    for magic, cause in _NOT_TEXT.items():
        if chunk.startswith(magic):
            raise file.error(cause)
    encoding = next((name for mark, name in _MARKS.items() if chunk.startswith(mark)), encoding)
    if encoding is None or codecs.lookup(encoding).name in ("utf-8", "utf-8-sig"):
        if b"\0" in chunk[:_START]:
            raise file.error('this is not UTF-8 text; if it is text, set "encoding", such as "utf-16-le"')
        yield chunk.removeprefix(codecs.BOM_UTF8)
        yield from chunks
        return
    decoder = codecs.getincrementaldecoder(encoding)()
    try:
        yield decoder.decode(chunk).encode()
        for chunk in chunks:
            yield decoder.decode(chunk).encode()
        yield decoder.decode(b"", final=True).encode()
    except UnicodeError as error:
        raise file.error(f'the text is not {encoding} ({error}); correct "encoding"') from None
