"""What the transformations ask of a table (`transforms.interface.Rows`), in terms of any engine."""

import functools
import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from .bad_data import Findings, first_rows, shown
from .edges import GIVEN_ENDS
from .engine import Engine, Result, Table
from .keys import OneColumn, distinct, with_items
from .nodes import NODE, Nodes
from .plan import EdgeTable
from .plan import Table as PlannedTable
from .sources import Sources, value_columns
from .tables.files import ORIGIN
from .transforms.interface import ROW, BatchFunction, Problem

_ROW = "position"
_COUNTS = pa.schema([("kind", pa.int64()), ("item", pa.string()), ("total", pa.int64())])
_PUBLIC_COUNTS = pa.schema([("group", pa.int32()), ("key", pa.string()), ("count", pa.int64())])


@dataclass(frozen=True)
class Surroundings:
    engine: Engine
    sources: Sources
    nodes: Mapping[str, Nodes]
    findings: Findings


@dataclass(frozen=True)
class Renaming:
    """Calls `function` on batches whose columns have the names that it knows."""

    function: BatchFunction
    names: Mapping[str, str]  # {its name: the engine's}

    def __call__(self, batch: pa.RecordBatch) -> Any:
        return self.function(pa.record_batch({theirs: batch[ours] for theirs, ours in self.names.items()}))


class EngineRows:
    def __init__(self, planned: PlannedTable, table: Table, forward: int, around: Surroundings) -> None:
        self.table, self.forward = table.number(_ROW), forward
        self._planned, self._around = planned, around
        self._names = {**value_columns(planned), ROW: _ROW}
        self._fresh = (f"added{number}" for number in itertools.count())

    @property
    def schema(self) -> pa.Schema:
        return pa.schema([self.table.schema.field(ours).with_name(one) for one, ours in self._names.items()])

    @property
    def count(self) -> int:
        return self.table.rows

    def bound(self, columns: Iterable[str], function: BatchFunction) -> tuple[list[str], Renaming]:
        """The engine's columns that `function` needs, and the function for batches of those."""
        names = {name: self._names[name] for name in (*columns, ROW)}
        return list(names.values()), Renaming(function, names)

    def fold(
        self,
        columns: Sequence[str],
        summarise: Callable[[pa.RecordBatch], Result],
        merge: Callable[[Result, Result], Result],
    ) -> Result | None:
        return self.table.fold(*self.bound(columns, summarise), merge)

    def most_common(self, columns: Sequence[str], counts: BatchFunction, limit: int) -> pa.Table:
        totals = self.table.sum_by(*self.bound(columns, functools.partial(_counts, counts)), _COUNTS)
        first = functools.partial(_commonest, limit)
        top = totals.fold(_COUNTS.names, first, first) or _COUNTS.empty_table()
        return top.rename_columns(_PUBLIC_COUNTS.names).cast(_PUBLIC_COUNTS)

    def add_rank(self, name: str, columns: Sequence[str], key: BatchFunction) -> None:
        keyed = self._derived(columns, key, "sort_key", pa.int64())
        ranked = keyed.select({"sort_key": "sort_key", _ROW: _ROW}).sort("sort_key").number("rank")
        self.table = self.table.lookup(ranked, {_ROW: _ROW}, {self._new(name): "rank"})

    def add_node_ids(self, name: str, columns: Sequence[str], raw_ids: BatchFunction, node_type: str) -> None:
        table = self._derived(columns, raw_ids, "named", pa.list_(pa.string()))
        table = self._around.nodes[node_type].find(table, "named", "found", self._planned.where)
        self._keep(table, name, "found", _without_unknown, pa.list_(pa.int64()))

    def add_listed(self, name: str, files: Sequence[str], columns: Sequence[str]) -> None:
        planned, around = self._planned, self._around
        is_edge = isinstance(planned, EdgeTable)
        types = (planned.src_type, planned.dst_type) if isinstance(planned, EdgeTable) else (planned.type,)
        keys = list(GIVEN_ENDS) if is_edge else [NODE]
        opened = around.sources.splits[tuple(files), tuple(columns)]
        listed = opened.scan(around.engine)
        for raw, key, node_type in zip(opened.ids, keys, types, strict=True):
            listed = around.nodes[node_type].find(listed, raw, key, opened.describe(raw))
        causes = [(key, "rows of a split file name no node") for key in keys]
        listed = distinct(
            around.findings.drop(planned.type, listed, causes, opened.ids, of_graph=False), keys
        )
        table = self.table.lookup(listed, {key: key for key in keys}, {"found": "count"})
        self._keep(table, name, "found", _is_found, pa.bool_())

    def report(self, problem: Problem) -> None:
        rows = first_rows(self.table, _ROW, [row for row, _ in problem.samples])
        origins = {row[_ROW]: row[ORIGIN] for row in rows}
        samples = [
            (origins[row], f"{problem.column} = {shown(value)}")
            for row, value in problem.samples
            if origins.get(row) is not None  # a node that a further table lacks comes from no line
        ]
        self._around.findings.add(self._planned.type, problem.cause, problem.count, samples, dropped=False)

    def _new(self, name: str) -> str:
        self._names[name] = next(self._fresh)
        return self._names[name]

    def _derived(
        self, columns: Sequence[str], function: BatchFunction, name: str, kind: pa.DataType
    ) -> Table:
        needed, renaming = self.bound(columns, function)
        return self.table.derive(needed, OneColumn(name, renaming, kind), pa.schema([(name, kind)]))

    def _keep(self, table: Table, name: str, column: str, function: BatchFunction, kind: pa.DataType) -> None:
        """Adds what `function` makes of `column`, and forgets the columns that led to it."""
        ours = self._new(name)
        table = table.derive([column], OneColumn(ours, function, kind), pa.schema([(ours, kind)]))
        self.table = table.select({one: one for one in (*self.table.schema.names, ours)})


def _counts(counts: BatchFunction, batch: pa.RecordBatch) -> pa.RecordBatch:
    table = pa.table(counts(batch)).select(_PUBLIC_COUNTS.names)
    columns = [column.combine_chunks() for column in table.columns]
    return pa.record_batch(columns, _COUNTS.names).cast(_COUNTS)


def _commonest(limit: int, *totals: Any) -> pa.Table:
    table = pa.concat_tables(map(pa.table, totals))
    table = table.sort_by([("kind", "ascending"), ("total", "descending"), ("item", "ascending")])
    kinds = table["kind"].to_numpy()
    return table.filter(np.arange(len(kinds)) - np.searchsorted(kinds, kinds) < limit)


def _without_unknown(batch: pa.RecordBatch) -> pa.Array:
    lists = with_items(batch[0], batch[0].flatten())
    known_before = np.append(0, np.cumsum(lists.values.is_valid().to_numpy(zero_copy_only=False)))
    return pa.ListArray.from_arrays(known_before[lists.offsets].astype(np.int32), lists.values.drop_null())


def _is_found(batch: pa.RecordBatch) -> pa.Array:
    return batch[0].is_valid()
