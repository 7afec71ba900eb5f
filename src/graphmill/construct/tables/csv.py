"""CSV files, each with its own header. A value is text without the blanks around it; an empty one is null."""

import contextlib
import functools
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ...errors import InputError
from ...io.options import ReadOptions
from ...io.tables.blocks import TextFile
from ...io.tables.records import Records, Splitter, Stretch, excerpt, line_ends
from ...wording import counted
from ..engine import LazyBatch
from ..plan import InputTable
from .files import BOOKKEEPING, TableFile, find_column, matching

BLOCK_BYTES = 1 << 22
_HEADER_BYTES = 1 << 16
_ENCODING_CURE = 'set "encoding", such as "cp1252" or "utf-16-le"'
_MOST_DESCRIBED = 1000  # malformed rows of a batch; only the first few are ever shown


@dataclass(frozen=True)
class _Header:
    text: bytes  # without its line end
    names: list[str]
    positions: list[int]  # of the wanted columns


@dataclass(frozen=True)
class CsvFile:
    """A piece. `columns` is {the name in batches: the name in the file}."""

    file: TableFile
    source: InputTable
    columns: Mapping[str, str]

    @property
    def schema(self) -> pa.Schema:
        return pa.schema([*((name, pa.string()) for name in self.columns), *BOOKKEEPING])

    @property
    def _separator(self) -> str:
        return self.source.separator or ","

    @property
    def splitter(self) -> Splitter:
        text = TextFile(self.file, self.source.encoding, _ENCODING_CURE)
        return Splitter(text, self._separator.encode(), self.source.quote.encode())

    @property
    def _blanks(self) -> bytes:
        """A row of nothing else is no row. Spreadsheets save one as separators."""
        return f"{self.splitter.blanks}{self._separator}{self.source.quote}\r\n".encode()

    def has_header(self) -> bool:
        """Reads it, so that a missing column is reported before any long work."""
        return next(self.batches(_HEADER_BYTES), None) is not None or bool(self.source.column_names)

    def __call__(self) -> Iterator[LazyBatch]:
        return self.batches(BLOCK_BYTES)

    def batches(self, size: int) -> Iterator[LazyBatch]:
        splitter, header = self.splitter, None
        if names := self.source.column_names:
            positions = [find_column(self.file, name, names) for name in self.columns.values()]
            header = _Header(self._separator.join(names).encode(), list(names), positions)
        for stretch in splitter.stretches(splitter.file.blocks(size=size), self.source.skip_rows):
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
        cells = self._split(text, width, list(range(width)), ())
        names = with_blanks_named([column[0].as_py() for column in cells])
        rest = stretch.after(int(records.stops[index]))
        positions = [
            find_column(self.file, name, names, "" if matching(name, names) else self._hint(name))
            for name in self.columns.values()
        ]
        return _Header(text.rstrip(b"\r\n"), names, positions), rest

    def _hint(self, name: str) -> str:
        """The settings under which the file has the column."""
        from ...io.tables.layout import find_layout

        with contextlib.suppress(InputError):
            layout = find_layout(self.splitter.file, ReadOptions(), unclear_header=True)
            if layout.names is None:
                return 'if the file has no header row, set "column_names"'
            if layout.header and matching(name, layout.names):
                separator, skipped = json.dumps(layout.dialect.separator), layout.header.number - 1
                return f'set "separator" to {separator} and "skip_rows" to {skipped}'
        return ""

    def _split(self, data: bytes, width: int, positions: list[int], nulls: tuple[str, ...]) -> list[pa.Array]:
        names = [str(position) for position in range(width)]
        wanted = [names[position] for position in dict.fromkeys(positions)]
        if not data:
            return [pa.nulls(0, pa.string()) for _ in positions]
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names),
            pyarrow.csv.ParseOptions(
                delimiter=self._separator, quote_char=self.source.quote or False, newlines_in_values=True
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(wanted, pa.string()),
                include_columns=wanted,
                null_values=["", *nulls],
                strings_can_be_null=True,
            ),
        )
        columns, blanks = [_one_array(table[str(position)]) for position in positions], self.splitter.blanks
        if any(blank.encode() in data for blank in blanks):
            trimmed, missing = [pc.ascii_trim(column, blanks) for column in columns], pa.array(["", *nulls])
            return [pc.if_else(pc.is_in(column, missing), None, column) for column in trimmed]
        return columns

    def _values(self, header: _Header, data: bytes) -> list[pa.Array]:
        columns = self._split(data, len(header.names), header.positions, self.source.null_values)
        marked = {at for name in self.source.decimal_commas for at in matching(name, header.names)}
        return [
            self._without_commas(column, header.names[at]) if at in marked else column
            for at, column in zip(header.positions, columns, strict=True)
        ]

    def _without_commas(self, column: pa.Array, name: str) -> pa.Array:
        if dotted := column.filter(pc.match_substring_regex(column, r"\.[0-9]"))[:1].to_pylist():
            cause = f'"decimal_commas" lists {name!r}, which has the value {dotted[0]!r:.60}'
            raise self.file.error(f"{cause}; write its numbers as 1234,5")
        return with_decimal_points(column)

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
        name = header.names[header.positions[0]].encode().lower().decode()
        return bool(column.null_count or pc.any(pc.equal(pc.ascii_lower(column), name)).as_py())

    def _are_headers(self, texts: pa.Array, header: _Header) -> Any:
        """However they are quoted, and in any letter case."""
        lines = pa.concat_arrays([pa.array([header.text]), texts]).view(pa.string())
        lines = pc.ascii_lower(pc.ascii_rtrim(lines, "\r\n"))
        bare = pc.replace_substring(lines, self.source.quote, "") if self.source.quote else lines
        same = pc.equal(bare[1:], bare[0]).to_numpy(zero_copy_only=False)
        if self.source.quote and same.any():  # the slower test, by which a quote inside a field counts
            field = "(^|{1}){0}([^{0}]*){0}".format(re.escape(self.source.quote), re.escape(self._separator))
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
            length = f"{counted(int(fields[row]), 'field')}, not {width}"
            cause = "the header again" if is_header[row] else length
            faults[row] = f"{cause}: {excerpt(texts[row].as_py())}"
        spread = pa.array(np.cumsum(is_good) - 1, mask=~is_good)
        columns = [column.take(spread) for column in values]
        columns += [records.lines + self.file.origin, pa.array(faults, pa.string())]
        return pa.record_batch(columns, schema=self.schema).filter(filled)

    def _require_utf8(self, data: bytes, first_line: int) -> None:
        try:
            data.decode()
        except UnicodeDecodeError as error:
            line = first_line + int(np.count_nonzero(line_ends(data[: error.start])))
            raise self.splitter.file.undecodable("this", line) from None


def with_blanks_named(names: Sequence[str | None]) -> list[str]:
    """pandas and R give their index no heading."""
    return [name or f"column{number}" for number, name in enumerate(names, 1)]


def with_decimal_points(column: pa.Array) -> pa.Array:
    """Text that is no number stays as it is."""
    return pc.replace_substring_regex(column, r"^([+-]?[0-9]+),([0-9]+([eE][+-]?[0-9]+)?)$", r"\1.\2")


def _one_array(column: pa.ChunkedArray) -> pa.Array:
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def _texts(stretch: Stretch, records: Records) -> pa.Array:
    offsets = np.append(0, records.stops).astype(np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(stretch.data)]
    return pa.Array.from_buffers(pa.binary(), len(records.stops), buffers)


def _joined(texts: pa.Array) -> bytes:
    return pc.binary_join(pa.ListArray.from_arrays([0, len(texts)], texts), b"")[0].as_py()
