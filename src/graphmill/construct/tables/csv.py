"""CSV files. Every value is text, untrimmed; an empty one is null. Each file has its own header."""

import functools
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ..engine import Block
from ..plan import Source
from .files import BOOKKEEPING, TableFile, find_column, matching
from .records import Records, Splitter, Stretch, excerpt, line_ends
from .text import read_text

BLOCK_BYTES = 1 << 22
_HEADER_BYTES = 1 << 16
_MOST_DESCRIBED = 1000  # malformed rows of a block; only the first few are ever shown
_SEPARATORS = ",;\t|"


@dataclass(frozen=True)
class _Header:
    text: bytes  # without its line end
    names: list[str]
    positions: list[int]  # of the wanted columns


@dataclass(frozen=True)
class CsvFile:
    """A piece. `columns` is {the name in batches: the name in the file}."""

    file: TableFile
    source: Source
    columns: Mapping[str, str]

    @property
    def schema(self) -> pa.Schema:
        return pa.schema([*((name, pa.string()) for name in self.columns), *BOOKKEEPING])

    @property
    def _separator(self) -> str:
        return self.source.separator or ","

    @property
    def _blanks(self) -> bytes:
        """A row of nothing else is no row. Spreadsheets save one as separators, and DOS ends with 0x1a."""
        return b" \t\r\n\x1a" + self._separator.encode()

    def has_header(self) -> bool:
        """Reads it, so that a missing column is reported before any long work."""
        return next(self._blocks(_HEADER_BYTES), None) is not None or bool(self.source.column_names)

    def __call__(self) -> Iterator[Block]:
        return self._blocks(BLOCK_BYTES)

    def _blocks(self, size: int) -> Iterator[Block]:
        splitter = Splitter(self.file, self._separator.encode(), self.source.quote.encode())
        header = None
        if names := self.source.column_names:
            positions = [find_column(self.file, name, names) for name in self.columns.values()]
            header = _Header(self._separator.join(names).encode(), list(names), positions)
        text = read_text(self.file, self.source.encoding, size)
        for stretch in splitter.stretches(text, self.source.skip_rows):
            if header is None:
                header, stretch = self._take_header(stretch)
            if header:
                yield functools.partial(self._parse, header, stretch)

    def _take_header(self, stretch: Stretch) -> tuple[_Header | None, Stretch]:
        blank = len(stretch.data) - len(stretch.data.lstrip(self._blanks))
        if blank == len(stretch.data):
            return None, stretch
        records = stretch.records()
        index = int(np.searchsorted(records.stops, blank, "right"))
        text = stretch.data[records.starts[index] : records.stops[index]]
        self._require_utf8(text, int(records.lines[index]))
        width = int(stretch.fields(records, self._separator.encode())[index])
        names = [column[0].as_py() for column in self._split(text, width, list(range(width)), []).columns]
        rest = stretch.after(int(records.stops[index]))
        positions = [
            find_column(
                self.file, name, names, "" if matching(name, names) else self._hint(name, names, rest)
            )
            for name in self.columns.values()
        ]
        return _Header(text.rstrip(b"\r\n"), names, positions), rest

    def _hint(self, name: str, names: list[str], rest: Stretch) -> str:
        """Why the header may lack the column."""

        def is_in(line: str, separator: str) -> bool:
            return bool(matching(name, [cell.strip(' "') for cell in line.split(separator)]))

        if matching(name, [other.strip() for other in names]):
            return "spaces around names and values are kept, so remove them from the file"
        for separator in _SEPARATORS.replace(self._separator, ""):
            if is_in(self._separator.join(names), separator):
                return f"the separator seems to be {separator!r}, not {self._separator!r}"
        for offset, line in enumerate(rest.data[:_HEADER_BYTES].splitlines()[:20]):
            if any(is_in(line.decode(errors="replace"), one) for one in _SEPARATORS + self._separator):
                number = rest.first_line + offset
                return f'if line {number} is the header, set "skip_rows" to {number - 1}'
        if any(other.strip("+-").replace(".", "").isdigit() for other in names):
            return 'if the file has no header row, set "column_names"'
        return ""

    def _split(self, data: bytes, width: int, positions: list[int], nulls: list[str]) -> pa.Table:
        names = [str(position) for position in range(width)]
        wanted = [names[position] for position in dict.fromkeys(positions)]
        if not data:
            return pa.schema([(name, pa.string()) for name in wanted]).empty_table()
        return pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names),
            pyarrow.csv.ParseOptions(
                delimiter=self._separator, quote_char=self.source.quote or False, newlines_in_values=True
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(wanted, pa.string()),
                include_columns=wanted,
                null_values=nulls,
                strings_can_be_null=bool(nulls),
            ),
        )

    def _values(self, header: _Header, data: bytes) -> list[pa.Array]:
        table = self._split(data, len(header.names), header.positions, ["", *self.source.null_values])
        return [_one_array(table[str(position)]) for position in header.positions]

    def _parse(self, header: _Header, stretch: Stretch) -> pa.RecordBatch:
        try:
            values = self._values(header, stretch.data)
        except pa.ArrowInvalid:
            return self._parse_with_care(header, stretch)
        if len(values[0]) != stretch.lines or self._needs_care(values[0], header):
            return self._parse_with_care(header, stretch)
        origins = np.arange(stretch.lines) + (self.file.origin + stretch.first_line)
        return pa.record_batch([*values, origins, pa.nulls(stretch.lines, pa.string())], schema=self.schema)

    def _needs_care(self, column: pa.Array, header: _Header) -> bool:
        """Whether the first wanted column shows signs of a blank row, or of the header again."""
        name = header.names[header.positions[0]].encode().lower()
        if column.null_count or pc.any(pc.equal(pc.ascii_lower(column), name.decode())).as_py():
            return True
        return pc.min(pc.binary_length(pc.ascii_ltrim(column, self._blanks.decode()))).as_py() == 0

    def _are_headers(self, texts: pa.Array, header: _Header) -> Any:
        """However they are quoted, and in any letter case."""
        lines = pa.concat_arrays([pa.array([header.text]), texts]).view(pa.string())
        lines = pc.ascii_lower(pc.ascii_rtrim(lines, "\r\n"))
        quote, separator = self.source.quote, self._separator
        bare = pc.replace_substring(lines, quote, "") if quote else lines
        same = pc.equal(bare[1:], bare[0]).to_numpy(zero_copy_only=False)
        if quote and same.any():  # the slower test, by which a quote inside a field counts
            field = "(^|{1}){0}([^{0}]*){0}".format(re.escape(quote), re.escape(separator))
            bare = pc.replace_substring_regex(lines.filter(np.append(True, same)), field, r"\1\2")
            same[same] = pc.equal(bare[1:], bare[0]).to_numpy(zero_copy_only=False)
        return same

    def _parse_with_care(self, header: _Header, stretch: Stretch) -> pa.RecordBatch:
        """For blank lines, quoted line breaks, repeated headers and rows of the wrong length."""
        records, width = stretch.records(), len(header.names)
        texts = _texts(stretch, records)
        fields = stretch.fields(records, self._separator.encode())
        is_content = ~np.isin(np.arange(256), list(self._blanks))
        filled = np.logical_or.reduceat(is_content[np.frombuffer(stretch.data, np.uint8)], records.starts)
        is_header = self._are_headers(texts, header) & (width > 1)
        is_good = filled & (fields == width) & ~is_header
        try:
            values = self._values(header, _joined(texts.filter(is_good)))
        except pa.ArrowInvalid as error:
            self._require_utf8(stretch.data, stretch.first_line)
            raise self.file.error(
                f"cannot be read as CSV from here on ({error})", stretch.first_line
            ) from None
        faults: Any = np.full(len(fields), None, object)
        faults[filled & ~is_good] = "malformed"
        for row in np.flatnonzero(filled & ~is_good)[:_MOST_DESCRIBED]:
            length = f"{fields[row]} field{'s' * int(fields[row] != 1)}, not {width}"
            cause = "the header again" if is_header[row] else length
            faults[row] = f"{cause}: {excerpt(texts[row].as_py())!r}"
        spread = pa.array(np.cumsum(is_good) - 1, mask=~is_good)
        columns = [column.take(spread) for column in values]
        columns += [records.lines + self.file.origin, pa.array(faults, pa.string())]
        return pa.record_batch(columns, schema=self.schema).filter(filled)

    def _require_utf8(self, data: bytes, first_line: int) -> None:
        try:
            data.decode()
        except UnicodeDecodeError as error:
            line = first_line + int(np.count_nonzero(line_ends(data[: error.start])))
            raise self.file.error('the text is not UTF-8; set "encoding", such as "cp1252"', line) from None


def _one_array(column: pa.ChunkedArray) -> pa.Array:
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def _texts(stretch: Stretch, records: Records) -> pa.Array:
    offsets = np.append(0, records.stops).astype(np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(stretch.data)]
    return pa.Array.from_buffers(pa.binary(), len(records.stops), buffers)


def _joined(texts: pa.Array) -> bytes:
    return pc.binary_join(pa.ListArray.from_arrays([0, len(texts)], texts), b"")[0].as_py()
