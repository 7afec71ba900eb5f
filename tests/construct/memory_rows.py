"""Rows held in memory and served in shuffled batches, so that transformations run with no engine."""

import functools
import pickle
import random
from collections import Counter
from types import SimpleNamespace

import pyarrow as pa

from graphmill.construct.config.loading import plan_from
from graphmill.construct.config.saved import SavedStatistics
from graphmill.construct.tables.reading import common_type
from graphmill.construct.tables.typed import plain_type
from graphmill.construct.transforms.fitting import fit
from graphmill.construct.transforms.interface import ROW
from graphmill.graph.id_draws import id_hashes

DATA = {"format": "parquet", "files": ["rows.parquet"]}


def shipped(value):
    return pickle.loads(pickle.dumps(value))


class MemoryRows:
    """`nodes` lists raw ids by integer id; `listed` has the row positions in each split file."""

    def __init__(self, columns, batch=3, forward=None, nodes=(), listed=None):
        table = pa.table(columns)
        carried = [(one.name, common_type([plain_type(one.type)])) for one in table.schema]
        table = table.cast(pa.schema(carried))  # as a build's reader does
        self.table = table.append_column(ROW, pa.array(range(len(table)), pa.int64()))
        self.count, self.forward = len(table), len(table) if forward is None else forward
        self._batch, self._nodes, self._listed = batch, list(nodes), listed

    @property
    def schema(self):
        return self.table.schema

    def batches(self, columns):
        batches = self.table.select([*columns, ROW]).to_batches(self._batch)
        return batches + [batch.slice(0, 0) for batch in batches[:1]]

    def applied(self, columns, function):
        return [shipped(function)(batch) for batch in self.batches(columns)]

    def values(self, columns, function):
        return [value for array in self.applied(columns, function) for value in array.to_pylist()]

    def fold(self, columns, summarise, merge):
        summaries = shipped(self.applied(columns, summarise))
        random.Random(self._batch).shuffle(summaries)
        return functools.reduce(shipped(merge), summaries) if summaries else None

    def most_common(self, columns, counts, limit):
        totals, taken, best = Counter(), Counter(), []
        for table in self.applied(columns, counts):
            for row in table.to_pylist():
                totals[row["group"], row["key"]] += row["count"]
        for (group, key), count in sorted(totals.items(), key=lambda item: (-item[1], item[0][1])):
            taken[group] += 1
            if taken[group] <= limit:
                best.append({"group": group, "key": key, "count": count})
        return pa.Table.from_pylist(
            best[::-1], pa.schema({"group": "int32", "key": "string", "count": "int64"})
        )

    def _add(self, name, values, kind):
        self.table = self.table.append_column(name, pa.array(values, kind)).combine_chunks()

    def distinct(self, columns, pairs):
        found = {
            (row["group"], row["key"]) for one in self.applied(columns, pairs) for row in one.to_pylist()
        }
        return MemoryRows(dict(zip(("group", "key"), zip(*found, strict=True), strict=True)), self._batch)

    @functools.cached_property
    def id_hashes(self):
        """A row's id is its position, and a flipped copy has its original's."""
        ids = [str(row % self.forward).encode() for row in range(self.count)]
        self._add("hash", id_hashes(ids).view("int64"), pa.int64())
        return "hash"

    def places(self, rows):
        return [f"  row {row}" for row in rows]

    def add_column(self, name, kind, columns, function):
        self._add(name, self.values(columns, function), kind)

    def add_rank(self, name, columns, key):
        order = sorted(range(self.count), key=self.values(columns, key).__getitem__)
        self._add(name, sorted(range(self.count), key=order.__getitem__), pa.int64())

    def add_node_ids(self, name, columns, raw_ids, node_type):
        rows = self.values(columns, raw_ids)
        found = [[self._nodes.index(raw) for raw in row if raw in self._nodes] or None for row in rows]
        self._add(name, found, pa.list_(pa.int64()))

    def add_listed(self, name, label, files, either_way):
        listed = {row for file in files for row in self._listed[file]}
        self._add(
            name, [1 if row % self.forward in listed else None for row in range(self.count)], pa.int64()
        )


def edge_plan(saved=None, **entry):
    ends = {"source": {"column": "s", "type": "a"}, "dest": {"column": "d", "type": "b"}}
    graph = {"edges": [{"data": DATA, **ends, "relation": {"type": "r"}, **entry}]}
    return plan_from(
        {"version": "gsprocessing-v1.0", "graph": graph}, "config.json", saved and SavedStatistics(saved)
    )


def run(columns, features=(), labels=(), seed=0, saved=None, gs=False, **options):
    """The fitted table, and each output's values and type by its name."""
    rows = MemoryRows(columns, **options)
    fitted = fit(
        edge_plan(saved, features=list(features), labels=list(labels)).edges[0],
        rows,
        seed,
        as_gs_processing=gs,
    )
    for output in fitted.outputs:
        assert {array.type for array in rows.applied(output.inputs, output.apply)} <= {output.type}
    values = {output.name: rows.values(output.inputs, output.apply) for output in fitted.outputs}
    return SimpleNamespace(
        **vars(fitted), values=values, types={out.name: out.type for out in fitted.outputs}
    )


def transform(column, name, *, batch=3, saved=None, forward=None, nodes=(), gs=False, **kwargs):
    """One feature, "x". Its values are `.x` and its type `.type`."""
    feature = {"column": "x", "transformation": {"name": name, "kwargs": kwargs}}
    result = run({"x": column}, [feature], batch=batch, saved=saved, forward=forward, nodes=nodes, gs=gs)
    result.x, result.type = result.values.get("x"), result.types.get("x")
    return result
