"""An ordered table on Spark: an RDD with one Arrow chunk in each partition, in the table's order.

The driver knows only how many rows each chunk has, which is enough to number them. Rows never move for a
join: see `joins.py`. Every step gives the same chunks when it is run again, so any task may be retried.
No function that goes to an executor may mention `self`, which holds the connection to Spark.
"""

import bisect
import dataclasses
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from ..engine import BatchFunction, Measure, Merge, Part, Result, WritePart, cut
from . import chunks, joins
from .chunks import ROW
from .cluster import Cluster, Distributed
from .exchange import Inbox, Letters, delivered, only, sent, starts
from .jobs import collect

_SAMPLES_PER_BUCKET = 64
_MOST_SUMMARIES = 64  # that reach the driver
# A task carries its lineage back to the last shuffle, and a long one overflows the JVM's stack.
_MOST_LOOKUPS = 12


@dataclasses.dataclass(frozen=True)
class SparkTable(Distributed):
    lookups: int = 0  # since its rows were last shuffled

    def with_chunks(self, rdd: Any, *added: pa.Field, **changes: Any) -> "SparkTable":
        return dataclasses.replace(
            self, **{"rdd": rdd, "schema": pa.schema([*self.schema, *added]), **changes}
        )

    def select(self, columns: Mapping[str, str]) -> "SparkTable":
        new, old = list(columns), list(columns.values())
        return self.with_chunks(
            self.rdd.map(lambda chunk: chunk.select(old).rename_columns(new)),
            schema=pa.schema([self.schema.field(was).with_name(name) for name, was in columns.items()]),
            widths={name: self.width([was]) for name, was in columns.items()},
        )

    def derive(self, columns: Sequence[str], function: BatchFunction, added: pa.Schema) -> "SparkTable":
        schema = pa.schema([*self.schema, *added])

        def extended(chunk: pa.Table) -> pa.Table:
            more = chunks.gathered(map(function, chunks.batches(chunk, columns)), added)
            return pa.table([*chunk.columns, *more.columns], schema=schema)

        return self.with_chunks(self.rdd.map(extended), *added)

    def number(self, name: str) -> "SparkTable":
        first = starts(self.sizes)
        rdd = self.rdd.mapPartitionsWithIndex(
            lambda index, own: (chunks.numbered(chunk, name, first[index]) for chunk in own)
        )
        return self.with_chunks(rdd, pa.field(name, pa.int64()))

    def drop_nulls(self, columns: Sequence[str]) -> "SparkTable":
        rdd = self.rdd.map(lambda chunk: chunks.without_nulls(chunk, columns))
        return self.with_chunks(rdd, sizes=collect(rdd.map(len)))

    def followed_by(self, other: Any) -> "SparkTable":
        if not self.rows or not other.rows:
            return self if self.rows else other
        widths = {name: max(self.width([name]), other.width([name])) for name in self.schema.names}
        return self.with_chunks(self.rdd.union(other.rdd), sizes=[*self.sizes, *other.sizes], widths=widths)

    def sort(self, key: str) -> "SparkTable":
        if len(self.sizes) == 1:
            return self.with_chunks(self.cluster.keep(self.rdd.map(lambda chunk: chunk.sort_by(key))))
        # The position is part of the key, so that a run of ties is shared among tasks too.
        table, buckets = self.number(ROW), self.cluster.tasks(self.load())
        bounds, schema = table._bounds([key, ROW], buckets), table.schema
        mail = sent(table.rdd, lambda _, own: chunks.by_range(only(own), bounds))
        ordered = delivered(
            [mail], buckets, lambda _, inbox: inbox.table(schema).sort_by(key).drop_columns(ROW)
        )
        return stored(self.cluster, ordered, self.schema)

    def _bounds(self, keys: list[str], buckets: int) -> pa.Table:
        if buckets == 1:
            return self.schema.empty_table().select(keys)
        picks = np.unique(np.random.default_rng(0).integers(self.rows, size=buckets * _SAMPLES_PER_BUCKET))
        first = starts(self.sizes)

        def sample(index: int, own: Iterator[pa.Table]) -> Iterator[pa.Table]:
            start, stop = np.searchsorted(picks, first[index : index + 2])
            yield only(own).select(keys).take(picks[start:stop] - first[index])

        samples = pa.concat_tables(collect(self.rdd.mapPartitionsWithIndex(sample)))
        samples = samples.sort_by([(name, "ascending") for name in keys])
        return samples.take(np.arange(1, buckets) * samples.num_rows // buckets)

    def sum_by(self, columns: Sequence[str], function: BatchFunction, schema: pa.Schema) -> "SparkTable":
        def sums(chunk: pa.Table) -> pa.Table:
            return chunks.reduced(
                chunks.gathered(map(function, chunks.batches(chunk, columns)), schema), "sum"
            )

        partial = stored(self.cluster, self.rdd.map(sums), schema)
        if len(partial.sizes) == 1:
            return partial
        buckets = self.cluster.tasks(partial.load())
        mail = sent(partial.rdd, lambda _, own: chunks.by_hash(only(own), schema.names[:-1], buckets))
        totals = delivered([mail], buckets, lambda _, inbox: chunks.reduced(inbox.table(schema), "sum"))
        return stored(self.cluster, totals, schema)

    def first_of_each(self, key: str, name: str) -> "SparkTable":
        rdd = joins.first_of_each(self, key, name)
        return self.with_chunks(self.cluster.keep(rdd), pa.field(name, pa.bool_()))

    def lookup(self, other: Any, on: Mapping[str, str], bring: Mapping[str, str]) -> "SparkTable":
        other = other.select({name: name for name in [*on.values(), *bring.values()]})
        added = [pa.field(name, other.schema.field(theirs).type) for name, theirs in bring.items()]
        if pa.types.is_list(self.schema.field(next(iter(on))).type):
            added = [field.with_type(pa.list_(field.type)) for field in added]
        widths = {**self.widths, **{name: other.width([theirs]) for name, theirs in bring.items()}}
        table, width = self, self.width() + other.width()
        would_not_fit = self.cluster.load(max(self.sizes), width) > 4
        if would_not_fit or self.lookups >= _MOST_LOOKUPS:
            table = self.recut(self.cluster.tasks(self.cluster.load(self.rows, width)))
        rdd = joins.lookup(table, other, dict(on), dict(bring))
        return table.with_chunks(self.cluster.keep(rdd), *added, widths=widths, lookups=table.lookups + 1)

    def gather(self, other: Any, position: str, name: str, column: str) -> "SparkTable":
        numbered = other.select({column: column}).number("_position")
        return self.lookup(numbered, {position: "_position"}, {name: column})

    def fold(self, columns: Sequence[str], summarize: Measure[Result], merge: Merge[Result]) -> Result | None:
        def merged(summaries: Iterator[Result]) -> Iterator[Result]:
            for first in summaries:
                yield functools.reduce(merge, summaries, first)

        if not self.rows:
            return None
        rdd = self.rdd.flatMap(lambda chunk: merged(map(summarize, chunks.batches(chunk, columns))))
        if len(self.sizes) > _MOST_SUMMARIES:
            keyed = rdd.mapPartitionsWithIndex(lambda index, own: ((index, one) for one in own))
            rdd = keyed.partitionBy(_MOST_SUMMARIES, int).values().mapPartitions(merged)
        return functools.reduce(merge, collect(rdd))

    def each_part(self, parts: int, columns: Sequence[str], write: WritePart[Result]) -> list[Result]:
        def written(part: Part, tables: Iterator[pa.Table]) -> Result:
            return write(part, (batch for table in tables for batch in chunks.batches(table, columns)))

        # A table without columns would forget how many rows it has.
        needed = self.select({name: name for name in columns or self.schema.names[:1]})
        cuts = cut(self.rows, parts)
        if [part.rows for part in cuts] == list(self.sizes):
            return collect(needed.rdd.mapPartitionsWithIndex(lambda index, own: [written(cuts[index], own)]))
        return collect(needed._shuffled(cuts, written))

    def recut(self, count: int) -> "SparkTable":
        """In even chunks. This alone also takes partitions that hold several."""
        parts, empty = cut(self.rows, count), self.schema.empty_table()
        rdd = self._shuffled(parts, lambda _, tables: pa.concat_tables([empty, *tables]).combine_chunks())
        return self.with_chunks(self.cluster.keep(rdd), sizes=[part.rows for part in parts], lookups=0)

    def _shuffled(self, parts: list[Part], use: Callable[[Part, Iterator[pa.Table]], Any]) -> Any:
        first, ends = starts(self.sizes), [part.first_row + part.rows for part in parts]

        def address(index: int, own: Iterator[pa.Table]) -> Letters:
            row = first[index]
            for chunk in own:
                while chunk.num_rows:
                    target = bisect.bisect_right(ends, row)
                    count = min(ends[target] - row, chunk.num_rows)
                    yield target, chunk.slice(0, count)
                    chunk, row = chunk.slice(count), row + count

        def receive(index: int, inbox: Inbox) -> Any:
            return use(parts[index], (table for _, table in inbox.letters()))

        return delivered([sent(self.rdd, address)], len(parts), receive)


def stored(cluster: Cluster, rdd: Any, schema: pa.Schema) -> SparkTable:
    """A table of chunks whose sizes are not yet known."""

    def measure(tables: Iterator[pa.Table]) -> Iterator[list[int]]:
        sizes = [[table.num_rows, *(column.nbytes for column in table.columns)] for table in tables]
        yield [sum(each) for each in zip(*sizes, strict=True)]

    rows, *columns = zip(*collect(cluster.keep(rdd).mapPartitions(measure)), strict=True)
    widths = {name: sum(one) / max(1, sum(rows)) for name, one in zip(schema.names, columns, strict=True)}
    return SparkTable(cluster, rdd, schema, rows, widths)
