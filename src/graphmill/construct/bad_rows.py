"""bad_rows.jsonl: a line for each row that was left out, with its cause, its place and its values."""

import functools
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from .engine import Part, Table
from .keys import chained, with_column
from .storage import Prefix
from .tables.files import FAULT, ORIGIN
from .tables.reading import Inputs

FILE_NAME = "bad_rows.jsonl"
_LINE = "line"


@dataclass(frozen=True)
class Lines:
    """`causes` are (a column, what a null in it means), and `names` the user's names of the columns read."""

    type: str
    causes: Sequence[tuple[str, str]]
    names: Mapping[str, str]
    inputs: Inputs

    def of(self, table: Table) -> Table:
        needed = list(dict.fromkeys([*(column for column, _ in self.causes), *self.names, ORIGIN, FAULT]))
        return with_column(table, _LINE, pa.string(), needed, self).select({_LINE: _LINE}).drop_nulls([_LINE])

    def __call__(self, batch: pa.RecordBatch) -> pa.Array:
        is_bad = functools.reduce(pc.or_, (batch[column].is_null() for column, _ in self.causes))
        lines = pa.array(map(self._line, batch.filter(is_bad).to_pylist()), pa.string())
        return pc.replace_with_mask(pa.nulls(batch.num_rows, pa.string()), is_bad, lines)

    def _line(self, row: dict[str, Any]) -> str:
        cause = row[FAULT] or next(cause for column, cause in self.causes if row[column] is None)
        line = {"type": self.type, "cause": cause, **self.inputs.place(row[ORIGIN])}
        values = {} if row[FAULT] else {name: _plain(row[column]) for column, name in self.names.items()}
        return json.dumps({**line, "values": values}, ensure_ascii=False)


def _plain(value: Any) -> Any:
    """JSON has no NaN or infinity."""
    if isinstance(value, list):
        return list(map(_plain, value))
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def write(tables: Sequence[Table], prefix: Prefix) -> None:
    chained(tables).each_part(1, [_LINE], functools.partial(_write, prefix))


def _write(prefix: Prefix, _part: Part, batches: Iterator[pa.RecordBatch]) -> None:
    with prefix.create(FILE_NAME) as file:
        for batch in batches:
            file.write("".join(f"{line}\n" for line in batch[_LINE].to_pylist()).encode())
