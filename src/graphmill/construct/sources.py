"""Every table that a plan names, found and checked before any of them is read."""

from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa

from .engine import Engine, Table
from .keys import key_type
from .plan import CustomSplit, Plan, Source
from .plan import Table as PlannedTable
from .tables.reading import Inputs, Reading


def value_columns(planned: PlannedTable) -> dict[str, str]:
    """{the user's name: the engine's}. An engine never sees a user's name, so none can be taken for code."""
    return {name: f"value{index}" for index, name in enumerate(planned.columns)}


@dataclass(frozen=True)
class Opened:
    """A source whose `ids` are {the engine's name: the user's}: raw0, and for edges also raw1."""

    source: Source
    ids: dict[str, str]
    reading: Reading

    def describe(self, raw: str) -> str:
        return f"{self.source.where}: column {self.ids[raw]!r}"

    def key_type(self, raw: str) -> pa.DataType:
        return key_type(self.reading.schema.field(raw).type, self.describe(raw))

    def scan(self, engine: Engine) -> Table:
        return engine.scan(self.reading.pieces, self.reading.schema)


class Sources:
    def __init__(self, plan: Plan, inputs: Inputs) -> None:
        self._inputs = inputs
        self.nodes = [self._open(one.source, [one.id_column], one) for one in plan.nodes]
        self.edges = [
            [self._open(entry.source, [entry.src_column, entry.dst_column], one) for entry in one.sources]
            for one in plan.edges
        ]
        self.splits = {
            (files, label.split.columns): self._open(
                Source("parquet", files, where=label.where), label.split.columns
            )
            for one in plan.tables
            for label in one.labels
            if isinstance(label.split, CustomSplit)
            for files in (label.split.train, label.split.val, label.split.test)
            if files
        }

    def _open(self, source: Source, id_columns: Sequence[str], planned: PlannedTable | None = None) -> Opened:
        ids = {f"raw{index}": name for index, name in enumerate(id_columns)}
        values = {ours: theirs for theirs, ours in value_columns(planned).items()} if planned else {}
        opened = Opened(source, ids, self._inputs.open(source, {**ids, **values}))
        for raw in ids:
            opened.key_type(raw)
        return opened
