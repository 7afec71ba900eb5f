"""Every table that a plan names, found and checked before any of them is read."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa

from ..errors import InputError
from .engine import Engine, Table
from .keys import key_type
from .plan import CustomSplit, EdgeTable, Format, InputTable, Label, Plan, PlannedTable
from .tables.files import TableFile
from .tables.reading import Inputs, Reading

_TEXT_SUFFIX = re.compile(r"\.(?:(?P<json>jsonl?)|csv)(?:\.(?:gz|bz2|xz|zst))?$", re.IGNORECASE)


def value_columns(planned: PlannedTable) -> dict[str, str]:
    """{the user's name: the engine's}. An engine never sees a user's name, so none can be taken for code."""
    return {name: f"value{index}" for index, name in enumerate(planned.columns)}


@dataclass(frozen=True)
class Opened:
    """A source whose `ids` are {the engine's name: the user's}: raw0, and for edges also raw1.

    `ids` is empty for a table whose rows are matched by position.
    """

    source: InputTable
    ids: dict[str, str]
    reading: Reading
    files: Sequence[TableFile]

    def describe(self, raw: str) -> str:
        return f"{self.source.where}: column {self.ids[raw]!r}"

    def key_type(self, raw: str) -> pa.DataType:
        return key_type(self.reading.schema.field(raw).type, self.describe(raw))

    def scan(self, engine: Engine) -> Table:
        return engine.scan(self.reading.pieces, self.reading.schema)


def _split_format(pattern: str) -> Format:
    """Parquet unless the suffix says otherwise, since a folder of parts has none."""
    if suffix := _TEXT_SUFFIX.search(pattern):
        return "json" if suffix["json"] else "csv"
    return "parquet"


def _repeats(planned: EdgeTable, entries: Sequence[Opened]) -> Iterator[str]:
    seen: set[tuple[str, ...]] = set()
    for opened in entries:
        own = {(os.path.normpath(str(file)), *opened.ids.values()): file for file in opened.files}
        if again := next((file for key, file in own.items() if key in seen), None):
            found = f"an earlier entry also reads {again.name}, so these {planned.type} edges come twice"
            yield f"{opened.source.where}: {found}"
        seen.update(own)


class Sources:
    def __init__(self, plan: Plan, inputs: Inputs) -> None:
        self._inputs = inputs
        self.nodes = [self._open(one.source, one.id_columns, one) for one in plan.nodes]
        self.edges = [
            [self._open(entry.source, entry.id_columns, one) for entry in one.sources] for one in plan.edges
        ]
        self.doubts = [one for pair in zip(plan.edges, self.edges, strict=True) for one in _repeats(*pair)]
        self._splits: dict[tuple[str, object, tuple[str, ...]], Opened] = {
            (label.where, label.split, files): self._open_split(one, label.where, files, label.split.columns)
            for one in plan.tables
            for label in one.labels
            if isinstance(label.split, CustomSplit)
            for files in (label.split.train, label.split.val, label.split.test)
            if files
        }

    def split(self, label: Label, files: Sequence[str]) -> Opened:
        """`files` are those of one of the three parts of the label's custom split."""
        return self._splits[label.where, label.split, tuple(files)]

    def _open_split(
        self, planned: PlannedTable, where: str, files: tuple[str, ...], columns: tuple[str, ...]
    ) -> Opened:
        format_, *others = dict.fromkeys(map(_split_format, files))
        if others:
            raise InputError(f"{where}: the files of one split are {format_} and {others[0]}; use one format")
        if format_ == "json":
            names = ("source", "destination") if isinstance(planned, EdgeTable) else ("id",)
            return self._open(InputTable("json", files, column_names=names, where=where), names)
        if not columns:
            raise InputError(f'{where}: give "column", the names of the id columns of {files[0]!r}')
        return self._open(InputTable(format_, files, where=where), columns)

    def _open(
        self, source: InputTable, id_columns: Sequence[str], planned: PlannedTable | None = None
    ) -> Opened:
        ids = {f"raw{index}": name for index, name in enumerate(id_columns)}
        values = {ours: theirs for theirs, ours in value_columns(planned).items()} if planned else {}
        before = len(self._inputs.files)
        reading = self._inputs.open(source, {**ids, **values})
        opened = Opened(source, ids, reading, self._inputs.files[before:])
        for raw in ids:
            opened.key_type(raw)
        return opened
