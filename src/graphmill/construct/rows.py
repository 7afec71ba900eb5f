"""What the transformations ask of a table, in terms of any engine."""

import functools
import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from .bad_data import SAMPLES_SHOWN, Findings, first_rows, shown, spelled
from .edges import ends_of, with_hashes
from .engine import BatchFunction, Engine, Measure, Merge, Result, Table
from .keys import distinct, with_column, with_copies, with_only
from .nodes import HASH, Nodes
from .plan import RESERVED, Label, PlannedTable
from .sources import Sources, value_columns
from .tables.files import ORIGIN
from .transforms import values
from .transforms.interface import ROW, Problem

_ROW, _HASH = "position", f"{RESERVED}hash"
_COUNTS = pa.schema([("group", pa.int64()), ("key", pa.string()), ("count", pa.int64())])
_PAIRS = _COUNTS.set(1, pa.field("key", pa.int64()))


@dataclass(frozen=True)
class Surroundings:
    engine: Engine
    sources: Sources
    nodes: Mapping[str, Nodes]
    findings: Findings


class Rows:
    """The rows that will be written for one planned table, with its `columns` as they were read.

    Functions given to these methods are picklable. They get batches of any size, in any order, that
    hold `columns` and ROW. A column added here can be named in later calls and by an `Output`.
    `forward` counts the rows before the flipped copies of a homogeneous graph; otherwise it is `count`.
    """

    def __init__(self, planned: PlannedTable, table: Table, forward: int, around: Surroundings) -> None:
        self.table, self.count, self.forward = table.number(_ROW), table.rows, forward
        self._planned, self._around = planned, around
        self._names = {**value_columns(planned), ROW: _ROW}
        self._fresh = (f"added{number}" for number in itertools.count())

    @property
    def schema(self) -> pa.Schema:
        return pa.schema([self.table.schema.field(ours).with_name(one) for one, ours in self._names.items()])

    def bound(self, columns: Iterable[str], function: BatchFunction) -> tuple[list[str], BatchFunction]:
        """The engine's columns that `function` needs, and the function for batches of those."""
        names = {name: self._names[name] for name in (*columns, ROW)}
        return list(names.values()), functools.partial(_renaming, names, function)

    def fold(self, columns: Sequence[str], summarize: Measure[Result], merge: Merge[Result]) -> Result | None:
        return self.table.fold(*self.bound(columns, summarize), merge)

    def most_common(self, columns: Sequence[str], counts: BatchFunction, limit: int) -> pa.Table:
        """`counts` gives a table of `group` (an integer), `key` (string) and `count`, with no nulls.

        Sums the counts by group and key, and returns the first `limit` of each group by falling count and
        then by key in code point order, in the same three columns.
        """
        totals = self.table.sum_by(*self.bound(columns, functools.partial(_counts, counts)), _COUNTS)
        first = functools.partial(_commonest, limit)
        return totals.fold(_COUNTS.names, first, first) or _COUNTS.empty_table()

    def distinct(self, columns: Sequence[str], pairs: BatchFunction) -> Table:
        """Each pair of the int64 `group` and `key` that `pairs` gives, once, in no particular order."""
        return self.table.sum_by(*self.bound(columns, functools.partial(_once_each, pairs)), _PAIRS)

    @functools.cached_property
    def id_hashes(self) -> str:
        """Names the int64 column with the hash of each node's id, or the sum of those of an edge's ends."""
        if HASH not in self.table.schema.names:
            self.table = with_hashes(self.table, self._planned, self._around.nodes)
        self._names[_HASH] = HASH
        return _HASH

    def add_column(
        self, name: str, kind: pa.DataType, columns: Sequence[str], function: BatchFunction
    ) -> None:
        self.table = with_column(self.table, self._new(name), kind, *self.bound(columns, function))

    def add_rank(self, name: str, columns: Sequence[str], key: BatchFunction) -> None:
        """Adds each row's int64 rank from 0, by `key` (an int64 array with no nulls) and then by ROW."""
        keyed = with_column(self.table, "sort_key", pa.int64(), *self.bound(columns, key))
        ranked = with_only(keyed, "sort_key", _ROW).sort("sort_key").number("rank")
        self.table = self.table.lookup(ranked, {_ROW: _ROW}, {self._new(name): "rank"})

    def add_node_ids(self, name: str, columns: Sequence[str], raw_ids: BatchFunction, node_type: str) -> None:
        """`raw_ids` gives a list of strings for each row. Adds their numbers, in order, less unknown ones."""
        table = with_column(self.table, "named", pa.list_(pa.string()), *self.bound(columns, raw_ids))
        table = self._around.nodes[node_type].find(table, "named", "found", self._planned.where)
        ours = self._new(name)
        table = with_column(table, ours, pa.list_(pa.int64()), ["found"], _without_unknown)
        self.table = with_only(table, *self.table.schema.names, ours)

    def add_listed(self, name: str, label: Label, files: tuple[str, ...], *, either_way: bool) -> None:
        """Adds how often these split files list the row's raw id, or its two ends; null if never.

        A flipped copy has the value of its original. Where there are such copies, `either_way` also marks
        an edge that is listed the other way round, since it is the same as that one's copy.
        """
        around, ends = self._around, ends_of(self._planned)
        opened, keys = around.sources.split(label, files), [key for _, key in ends]
        listed = opened.scan(around.engine)
        for raw, (node_type, key) in zip(opened.ids, ends, strict=True):
            listed = around.nodes[node_type].find(listed, raw, key, opened.describe(raw))
        causes = [(key, "in a split file: the id is no node") for key in keys]
        listed = around.findings.drop(self._planned.type, listed, causes, opened.ids, of_graph=False)

        def both_ways(table: Table) -> Table:
            flipped = with_copies(table, dict(zip(keys, reversed(keys), strict=True)))
            return table.followed_by(flipped) if either_way and self.forward < self.count else table

        on, ours = {key: key for key in keys}, self._new(name)
        self.table = self.table.lookup(distinct(both_ways(listed), keys), on, {ours: "count"})
        if len(keys) == 2:
            edges = distinct(both_ways(self.table.select({**on, ours: ours}).drop_nulls([ours])), keys)
            causes = [("edges", "in a split file: the pair is no edge")]
            listed = listed.lookup(edges, on, {"edges": "count"})
            around.findings.drop(self._planned.type, listed, causes, opened.ids, of_graph=False)

    def report(self, problem: Problem) -> None:
        origins = self._origins([row for row, _ in problem.samples])
        samples = [
            (origins[row], f"{problem.column} = {shown(value)}")
            for row, value in problem.samples
            if row in origins
        ]
        self._around.findings.add_values(self._planned.type, problem, samples)

    def places(self, rows: list[int]) -> list[str]:
        """Lines for a message, which say where the first few of these rows came from."""
        origins = list(self._origins(rows).values())[:SAMPLES_SHOWN]
        return [f"  {spelled(self._around.findings.inputs.place(origin))}" for origin in origins]

    def _origins(self, rows: list[int]) -> dict[int, int]:
        """A node that a further table lacks comes from no line."""
        return {
            row[_ROW]: row[ORIGIN] for row in first_rows(self.table, _ROW, rows) if row[ORIGIN] is not None
        }

    def _new(self, name: str) -> str:
        self._names[name] = next(self._fresh)
        return self._names[name]


def _renaming(names: Mapping[str, str], function: BatchFunction, batch: pa.RecordBatch) -> Any:
    """Calls `function` with the column names that it knows: `names` is {its name: the engine's}."""
    return function(pa.record_batch({theirs: batch[ours] for theirs, ours in names.items()}))


def _counts(counts: BatchFunction, batch: pa.RecordBatch) -> pa.RecordBatch:
    columns = [column.combine_chunks() for column in counts(batch).select(_COUNTS.names).columns]
    return pa.record_batch(columns, _COUNTS.names).cast(_COUNTS)


def _once_each(pairs: BatchFunction, batch: pa.RecordBatch) -> pa.RecordBatch:
    found = pairs(batch)
    return found.append_column("count", pa.repeat(1, found.num_rows))


def _commonest(limit: int, *totals: Any) -> pa.Table:
    table = pa.concat_tables(map(pa.table, totals))
    table = table.sort_by([("group", "ascending"), ("count", "descending"), ("key", "ascending")])
    groups = table["group"].to_numpy()
    return table.filter(np.arange(len(groups)) - np.searchsorted(groups, groups) < limit)


def _without_unknown(batch: pa.RecordBatch) -> pa.Array:
    numbers = batch[0].flatten()
    return values.kept_items(batch[0], numbers, values.flags(numbers.is_valid()))
