"""JSON files with one row on each line: an object, or with `column_names` a bare value or an array.

JSON declares no types, so the files are read twice: once to learn what each column holds. Arrow parses a
block that fits the types known so far, and Python's parser, which keeps numbers as written, the others.
"""

import enum
import functools
import io
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from ...io.tables.blocks import TextFile
from ...io.tables.records import excerpt, line_ends
from ...wording import counted
from ..engine import LazyBatch
from ..plan import InputTable
from .files import BOOKKEEPING, TableFile, find_column

BLOCK_BYTES = 1 << 22
_EXACT_IN_FLOATS = 2**53
_MOST_KEYS = 1000  # kept to name in a message
_ONE_ON_EACH_LINE = "write one row on each line"


class Kind(enum.Flag):
    """What the values of a column have been."""

    BOOLEAN = enum.auto()
    INTEGER = enum.auto()
    LONG = enum.auto()  # an integer that a float would round
    FLOAT = enum.auto()
    TEXT = enum.auto()
    SINGLE = enum.auto()
    LIST = enum.auto()


_SHAPES = Kind.SINGLE | Kind.LIST
# Any other mixture is text, as it would be in a CSV file.
_TYPES = {
    Kind.BOOLEAN: pa.bool_(),
    Kind.INTEGER: pa.int64(),
    Kind.INTEGER | Kind.LONG: pa.int64(),
    Kind.FLOAT: pa.float64(),
    Kind.INTEGER | Kind.FLOAT: pa.float64(),
}


def _type_of(kind: Kind) -> pa.DataType:
    item = _TYPES.get(kind & ~_SHAPES, pa.string())
    return pa.list_(item) if Kind.LIST in kind else item


class _Integer(str):
    """As it was written."""


class _Float(str):
    """As it was written."""


# An object becomes a tuple of pairs, in which a repeated key still shows.
_DECODER = json.JSONDecoder(
    object_pairs_hook=tuple, parse_int=_Integer, parse_float=_Float, parse_constant=_Float
)


def _is_missing(item: Any) -> bool:
    """Python writes a missing value as NaN, even among integers or text."""
    return item is None or (isinstance(item, _Float) and item == "NaN")


def _kind_of(item: Any) -> Kind | None:
    """None for an object or a list."""
    if _is_missing(item):
        return Kind(0)
    if isinstance(item, _Integer):
        if len(item) > 20 or not -(2**63) <= int(item) < 2**63:
            return Kind.TEXT
        return Kind.INTEGER | Kind.LONG if abs(int(item)) >= _EXACT_IN_FLOATS else Kind.INTEGER
    return {_Float: Kind.FLOAT, str: Kind.TEXT, bool: Kind.BOOLEAN}.get(type(item))


def _as_text(value: Any, keeps_nan: bool) -> Any:
    if isinstance(value, list):
        return [_as_text(item, keeps_nan) for item in value]
    if isinstance(value, bool):
        return json.dumps(value)
    return None if _is_missing(value) and not keeps_nan else value


def _items(column: Any) -> Any:
    return pc.list_flatten(column) if pa.types.is_list(column.type) else column


def _has_long_numbers(column: Any) -> bool:
    items = _items(column)
    if items.type not in (pa.int64(), pa.float64()):
        return False
    return (pc.max(pc.abs(items.cast(pa.float64(), safe=False))).as_py() or 0) >= _EXACT_IN_FLOATS


@dataclass(frozen=True)
class _Lines:
    """Some whole lines of a file."""

    text: TextFile
    bare_names: tuple[str, ...] | None
    data: bytes
    first: int
    count: int

    def by_arrow(self, types: Mapping[str, pa.DataType]) -> pa.Table | None:
        """None unless each line is an object with values of just these types."""
        # Older releases of Arrow take a line that is `null` for a row, or crash on it.
        objects = self.data.count(b"\n{") + self.data.startswith(b"{")
        if self.bare_names or not types or objects < self.count:
            return None
        try:
            table = pyarrow.json.read_json(
                io.BytesIO(self.data),
                pyarrow.json.ReadOptions(use_threads=False, block_size=len(self.data) + 1),
                pyarrow.json.ParseOptions(pa.schema(types), unexpected_field_behavior="ignore"),
            )
            table.validate(full=True)
        except pa.ArrowException:
            return None
        return table if table.num_rows == self.count else None

    def rows(self) -> Iterator[tuple[int, dict[str, Any]]]:
        for line, text in enumerate(self.data.splitlines(), self.first):
            if text.strip(b" \t\x1a"):
                yield line, self._row(text, line)

    def _row(self, text: bytes, line: int) -> dict[str, Any]:
        try:
            parsed = _DECODER.decode(text.decode())
        except UnicodeDecodeError:
            raise self.text.undecodable("this", line) from None
        except RecursionError:
            raise self.text.error("this is nested too deeply", line) from None
        except json.JSONDecodeError as error:
            cause = f"{excerpt(text)} is not JSON ({error.msg}: character {error.colno})"
            is_start = text.rstrip().endswith((b"[", b"{", b","))
            raise self.text.error(f"{cause}; {_ONE_ON_EACH_LINE}" if is_start else cause, line) from None
        if self.bare_names:
            values = parsed if isinstance(parsed, list) else [parsed]
            if len(values) != len(self.bare_names):
                found = f"{counted(len(values), 'value')}, not {len(self.bare_names)}"
                raise self.text.error(f"{excerpt(text)} has {found}; {_ONE_ON_EACH_LINE}", line)
            return dict(zip(self.bare_names, values, strict=True))
        if not isinstance(parsed, tuple):
            found = "an array" if isinstance(parsed, list) else "a bare value"
            raise self.text.error(f"{excerpt(text)} is {found}, not an object; {_ONE_ON_EACH_LINE}", line)
        if len(row := dict(parsed)) < len(parsed):
            raise self.text.error(f"{excerpt(text)} has a key twice", line)
        return row


def _lines_of(file: TableFile, source: InputTable) -> Iterator[_Lines]:
    text, first = TextFile(file, source.encoding, "save the file as UTF-8"), 1
    for data in text.blocks(size=BLOCK_BYTES):
        count = int(np.count_nonzero(line_ends(data)))
        yield _Lines(text, source.column_names, data, first, count)
        first += count


class _Survey:
    """The kinds of the wanted columns, and the keys that were seen on the way."""

    def __init__(self, files: Sequence[TableFile], source: InputTable, wanted: Sequence[str]) -> None:
        self.kinds = dict.fromkeys(wanted, Kind(0))
        self.keys = dict.fromkeys(source.column_names or ())
        for file in files:
            for lines in _lines_of(file, source):
                if not self._already_covers(lines):
                    self._add(lines)

    def _already_covers(self, lines: _Lines) -> bool:
        if not all(kind & ~_SHAPES for kind in self.kinds.values()):
            return False
        table = lines.by_arrow({name: _type_of(kind) for name, kind in self.kinds.items()})
        return table is not None and not any(
            Kind.LONG not in kind and _has_long_numbers(table[name]) for name, kind in self.kinds.items()
        )

    def _add(self, lines: _Lines) -> None:
        for line, row in lines.rows():
            if len(self.keys) < _MOST_KEYS:
                self.keys.update(dict.fromkeys(row))
            for name in self.kinds.keys() & row.keys():
                self.keys[name] = None
                if not _is_missing(row[name]) and (cause := self._add_value(name, row[name])):
                    raise lines.text.error(f"column {name!r} {cause}", line)

    def _add_value(self, name: str, value: Any) -> str | None:
        """Says what is wrong with it, if anything is."""
        items, shape = (value, Kind.LIST) if isinstance(value, list) else ([value], Kind.SINGLE)
        for kind in {shape, *map(_kind_of, items)}:
            if kind is None:
                return "holds an object or a list of lists; use numbers, text or lists of them"
            self.kinds[name] |= kind
        return "is a list in some rows and a single value in others" if _SHAPES in self.kinds[name] else None


@dataclass(frozen=True)
class JsonFile:
    """A piece. `keys` are the names in the file of the columns of `schema`."""

    file: TableFile
    source: InputTable
    keys: tuple[str, ...]
    schema: pa.Schema

    def __call__(self) -> Iterator[LazyBatch]:
        for lines in _lines_of(self.file, self.source):
            yield functools.partial(self._parse, lines)

    def _parse(self, lines: _Lines) -> pa.RecordBatch:
        types = dict(zip(self.keys, self.schema.types, strict=False))
        if (table := lines.by_arrow(types)) is not None:
            numbers = np.arange(lines.count) + lines.first
            columns = {key: table[key].combine_chunks() for key in types}
        else:
            rows = dict(lines.rows())
            numbers = np.array(list(rows), np.int64)
            columns = {key: self._column(rows, key, kind) for key, kind in types.items()}
        bookkeeping = [numbers + self.file.origin, pa.nulls(len(numbers), pa.string())]
        return pa.record_batch([*(columns[key] for key in self.keys), *bookkeeping], schema=self.schema)

    def _column(self, rows: Mapping[int, Mapping[str, Any]], key: str, kind: pa.DataType) -> pa.Array:
        is_list = pa.types.is_list(kind)
        keeps_nan = (kind.value_type if is_list else kind) == pa.float64()
        values = (row.get(key) for row in rows.values())
        texts = [None if is_list and _is_missing(one) else _as_text(one, keeps_nan) for one in values]
        try:
            return pa.array(texts, pa.list_(pa.string()) if is_list else pa.string()).cast(kind)
        except UnicodeEncodeError as error:
            raise self.file.error(f"column {key!r} holds {error.object[:60]!a}, which is not text") from None


def json_pieces(files: Sequence[TableFile], source: InputTable, columns: Mapping[str, str]) -> list[JsonFile]:
    """`columns` is {the name in batches: the name in the files}."""
    survey = _Survey(files, source, list(columns.values()))
    if not (seen := list(survey.keys)):
        raise files[0].error("the file is empty")
    keys = tuple(seen[find_column(files[0], name, seen)] for name in columns.values())
    if keys != tuple(columns.values()):  # they differ in letter case
        survey = _Survey(files, source, keys)
    fields = [(name, _type_of(survey.kinds[key])) for name, key in zip(columns, keys, strict=True)]
    return [JsonFile(file, source, keys, pa.schema([*fields, *BOOKKEEPING])) for file in files]
