"""A table as a list of segments on disk. Only keys and row numbers pass through DuckDB's joins."""

import bisect
import contextvars
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...runtime.phases import progress
from ..engine import BatchFunction, Measure, Merge, Part, Result, WritePart, cut
from ..transforms.values import with_items
from .database import Database, Stream
from .gathering import Gatherer
from .segments import Column, Scattered, Scratch, Segment
from .workers import Workers

_ROW, _MATCH = "_row", "_match"


@dataclass(frozen=True)
class Tools:
    workers: Workers
    scratch: Scratch
    database: Database


class EmbeddedTable:
    """See `engine.Table`."""

    def __init__(self, tools: Tools, schema: pa.Schema, segments: Iterable[Segment]) -> None:
        self._tools, self.schema = tools, schema
        self._segments = [segment for segment in segments if segment.rows]
        *self._starts, self.rows = itertools.accumulate((one.rows for one in self._segments), initial=0)

    def select(self, columns: Mapping[str, str]) -> "EmbeddedTable":
        schema = pa.schema([self.schema.field(old).with_name(new) for new, old in columns.items()])
        segments = (
            Segment(one.rows, {new: one.columns[old] for new, old in columns.items()})
            for one in self._segments
        )
        return EmbeddedTable(self._tools, schema, segments)

    def derive(self, columns: Sequence[str], function: BatchFunction, added: pa.Schema) -> "EmbeddedTable":
        store = self._tools.scratch.store
        stored = self._map(lambda segment: store(function(segment.load(columns)).cast(added)), self._segments)
        return self._plus(added, (one.columns for one in stored))

    def number(self, name: str) -> "EmbeddedTable":
        return self._plus_column(
            name, pa.int64(), lambda start, rows: pa.array(np.arange(start, start + rows))
        )

    def drop_nulls(self, columns: Sequence[str]) -> "EmbeddedTable":
        def filtered(column: Column, mask: Column) -> Column:
            return lambda: column().filter(mask())

        def without_nulls(segment: Segment) -> Segment:
            holed = [column.is_valid() for column in segment.load(columns).columns if column.null_count]
            if not holed:
                return segment
            keep = functools.reduce(pc.and_, holed)
            mask = self._tools.scratch.store(pa.record_batch({"keep": keep})).columns["keep"]
            return Segment(
                keep.true_count, {name: filtered(one, mask) for name, one in segment.columns.items()}
            )

        return EmbeddedTable(self._tools, self.schema, self._map(without_nulls, self._segments))

    def followed_by(self, other: Any) -> "EmbeddedTable":
        return EmbeddedTable(self._tools, self.schema, self._segments + other._segments)

    def sort(self, key: str) -> "EmbeddedTable":
        sql = f'SELECT {_listed(self.schema.names)} FROM ours ORDER BY "{key}", {_ROW}'
        return self._stored(sql, {"ours": self._numbered(self.schema.names)}, self.schema)

    def sum_by(self, columns: Sequence[str], function: BatchFunction, schema: pa.Schema) -> "EmbeddedTable":
        *keys, amount = schema.names
        rows = Stream(schema, (function(batch).cast(schema) for batch in self._stream(columns).batches))
        sql = f'SELECT {_listed(keys)}, sum("{amount}")::BIGINT AS "{amount}" FROM ours GROUP BY ALL'
        return self._stored(sql, {"ours": rows}, schema)

    def first_of_each(self, key: str, name: str) -> "EmbeddedTable":
        sql = f'SELECT min({_ROW}), 1::BIGINT FROM ours GROUP BY "{key}"'
        ones = self._scattered(sql, {"ours": self._numbered([key])})
        return self._plus_column(name, pa.bool_(), lambda start, rows: ones(start, rows).cast(pa.bool_()))

    def lookup(self, other: Any, on: Mapping[str, str], bring: Mapping[str, str]) -> "EmbeddedTable":
        if pa.types.is_list(self.schema.field(next(iter(on))).type):
            return self._lookup_items(other, on, bring)
        added = other.select(bring).schema
        if any(map(pa.types.is_list, added.types)):
            return self._beside(self._gathered(other, on, bring))
        streams = {"ours": self._numbered(on), "theirs": other._stream([*on.values(), *bring.values()])}
        match = " AND ".join(f'ours."{ours}" = theirs."{theirs}"' for ours, theirs in on.items())
        brought = ", ".join(f'theirs."{theirs}" AS "{new}"' for new, theirs in bring.items())
        if added.types == [pa.int64()]:
            sql = f"SELECT ours.{_ROW}, {brought} FROM ours JOIN theirs ON {match}"
            return self._plus_column(added.names[0], pa.int64(), self._scattered(sql, streams))
        sql = f"SELECT {brought} FROM ours LEFT JOIN theirs ON {match} ORDER BY ours.{_ROW}"
        return self._beside(self._stored(sql, streams, added))

    def gather(self, other: Any, position: str, name: str, column: str) -> "EmbeddedTable":
        def taken(positions: Column) -> pa.Array:
            return pa.array(values.take(positions().to_numpy()))

        values = Scattered(self._tools.scratch, other.rows, np.int64)
        for start, segment in zip(other._starts, other._segments, strict=True):
            values.put(np.arange(start, start + segment.rows), segment.columns[column]().to_numpy())
        columns = ({name: functools.partial(taken, one.columns[position])} for one in self._segments)
        return self._plus(pa.schema([(name, pa.int64())]), columns)

    def fold(self, columns: Sequence[str], summarize: Measure[Result], merge: Merge[Result]) -> Result | None:
        summaries = self._map(lambda segment: summarize(segment.load(columns)), self._segments)
        return functools.reduce(merge, summaries) if self.rows else None

    def each_part(self, parts: int, columns: Sequence[str], write: WritePart[Result]) -> list[Result]:
        def written(part: Part) -> Result:
            return write(part, self._batches(columns, part.first_row, part.rows))

        return list(self._map(written, cut(self.rows, parts)))

    def _lookup_items(self, other: Any, on: Mapping[str, str], bring: Mapping[str, str]) -> "EmbeddedTable":
        (key,), (name,) = on, bring

        def flat(segment: Segment) -> Segment:
            return self._tools.scratch.store(pa.record_batch({key: segment.columns[key]().flatten()}))

        def nested(lists: Column, start: int) -> pa.Array:
            keys = lists()
            return with_items(keys, found._slice(name, start, len(keys.flatten())))

        items = list(self._map(flat, self._segments))
        schema = pa.schema([(key, self.schema.field(key).type.value_type)])
        found = EmbeddedTable(self._tools, schema, items).lookup(other, on, bring)
        starts = itertools.accumulate((one.rows for one in items), initial=0)
        columns = (
            {name: functools.partial(nested, segment.columns[key], start)}
            for segment, start in zip(self._segments, starts, strict=False)
        )
        return self._plus(pa.schema([(name, pa.list_(pa.int64()))]), columns)

    def _gathered(self, other: Any, on: Mapping[str, str], bring: Mapping[str, str]) -> "EmbeddedTable":
        def gather(start: int) -> Segment:
            rows = matches._slice(_MATCH, start, min(gatherer.batch_rows, self.rows - start))
            return self._tools.scratch.store(gatherer.take(rows))

        matches, brought = self.lookup(other.number(_MATCH), on, {_MATCH: _MATCH}), other.select(bring)
        gatherer = Gatherer(brought._segments, brought.schema)
        starts = range(0, self.rows, gatherer.batch_rows)
        return EmbeddedTable(self._tools, brought.schema, self._map(gather, starts))

    def _beside(self, other: "EmbeddedTable") -> "EmbeddedTable":
        """Our columns and then those of a table as long, in its segments, since its rows may be wide."""
        names = [*self.schema.names, *other.schema.names]
        for field in self.schema:
            other = other._plus_column(field.name, field.type, functools.partial(self._slice, field.name))
        return other.select({name: name for name in names})

    def _map(self, function: Callable[[Any], Result], items: Sequence[Any]) -> Iterator[Result]:
        return _counted(self._tools.workers.in_order(function, items), len(items))

    def _plus(self, added: pa.Schema, columns: Iterable[Mapping[str, Column]]) -> "EmbeddedTable":
        pairs = zip(self._segments, columns, strict=True)
        segments = (Segment(one.rows, {**one.columns, **more}) for one, more in pairs)
        return EmbeddedTable(self._tools, pa.schema([*self.schema, *added]), segments)

    def _plus_column(
        self, name: str, kind: pa.DataType, values: Callable[[int, int], Any]
    ) -> "EmbeddedTable":
        """`values` takes a first row and a count."""
        columns = (
            {name: functools.partial(values, start, segment.rows)}
            for start, segment in zip(self._starts, self._segments, strict=True)
        )
        return self._plus(pa.schema([(name, kind)]), columns)

    def _batches(self, columns: Iterable[str], first: int, rows: int) -> Iterator[pa.RecordBatch]:
        stop = first + rows
        while first < stop:
            self._tools.workers.check()
            index = bisect.bisect_right(self._starts, first) - 1
            batch = self._segments[index].load(columns).slice(first - self._starts[index], stop - first)
            first += batch.num_rows
            yield batch

    def _slice(self, name: str, first: int, rows: int) -> pa.Array:
        arrays = [batch[name] for batch in self._batches([name], first, rows)]
        return pa.concat_arrays(arrays) if arrays else pa.nulls(0, self.schema.field(name).type)

    def _stream(self, columns: Iterable[str]) -> Stream:
        names = list(dict.fromkeys(columns))
        batches = _counted(self._batches(names, 0, self.rows), len(self._segments))
        return Stream(pa.schema([self.schema.field(name) for name in names]), batches)

    def _numbered(self, columns: Iterable[str]) -> Stream:
        return self.number(_ROW)._stream([*columns, _ROW])

    def _stored(self, sql: str, streams: Mapping[str, Stream], schema: pa.Schema) -> "EmbeddedTable":
        def store(batches: Iterator[pa.RecordBatch]) -> list[Segment]:
            return [self._tools.scratch.store(batch.cast(schema)) for batch in batches]

        return EmbeddedTable(self._tools, schema, self._tools.database.query(sql, streams, store))

    def _scattered(self, sql: str, streams: Mapping[str, Stream]) -> Callable[[int, int], pa.Array]:
        """An int64 column from a query's (row, value) pairs. Other rows are null."""
        values = Scattered(self._tools.scratch, self.rows, np.int64)
        present = Scattered(self._tools.scratch, self.rows, bool)

        def scatter(batches: Iterator[pa.RecordBatch]) -> int:
            count = 0
            for batch in batches:
                rows, found = (column.to_numpy() for column in batch.drop_null().columns)
                values.put(rows, found)
                present.put(rows, True)
                count += len(rows)
            values.finish()
            present.finish()
            return count

        def column(start: int, rows: int) -> pa.Array:
            if is_full or (mask := present.get(start, rows)).all():
                return pa.array(values.get(start, rows))
            return pa.array(values.get(start, rows), mask=~mask)

        is_full = self._tools.database.query(sql, streams, scatter) == self.rows
        return column


def _listed(names: Iterable[str]) -> str:
    return ", ".join(f'"{name}"' for name in names)


def _counted(items: Iterator[Result], total: int) -> Iterator[Result]:
    """Reports to the caller's timeline, whichever thread draws the items."""
    context = contextvars.copy_context()

    def counting() -> Iterator[Result]:
        for done, item in enumerate(items, 1):
            context.run(progress, f"{done / total:.0%}")
            yield item

    return counting()
