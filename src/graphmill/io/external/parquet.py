"""A Parquet table of edges, spilled to disk a few columns at a time."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from ...errors import InputError, LimitError, file_error, in_file
from ...graph.columns import checked_weights, from_arrow_column
from ...graph.ids import id_column
from ...graph.samples import SAMPLE_ROWS
from ...graph.stored import Budget
from ...graph.tables import Table
from ...runtime.phases import progress
from ..compression import open_source
from ..formats.parquet import marks_of, named_as_marked
from ..options import ReadOptions
from ..tables.folders import parts_in
from ..tables.parquet import explaining_damage, parquet_file, row_batches, with_folder_columns
from .edges import SpilledEdges, numbers_in
from .spill import Spill, distinct_ids

_ROWS = 1 << 16


def _files(path: Path) -> Iterator[tuple[Path, Any]]:
    for part in parts_in(path):
        with open_source(part) as source:
            if source.compression:
                raise LimitError(f"{part}: decompress it, so that it can be read under a memory limit")
        with explaining_damage(part):
            file = parquet_file(part, buffer_size=1 << 18, pre_buffer=False)
        yield part, file


def _first_rows(path: Path) -> Any:
    first = None
    for part, file in _files(path):
        with explaining_damage(part):
            has_rows = file.metadata.num_rows and not (first is not None and len(first))
            batches = [next(row_batches(file, SAMPLE_ROWS))] if has_rows else []
            table = with_folder_columns(pa.Table.from_batches(batches, file.schema_arrow), path, part)
            table.validate(full=True)
        if first is not None and sorted(table.column_names) != sorted(first.column_names):
            raise file_error(part, "its columns differ from those of the folder's first part")
        first = table if first is None or has_rows else first
    return first


def _batches(path: Path, names: list[str], wanted: Sequence[int]) -> Iterator[list[Any]]:
    """Only the wanted columns are read, since each holds a page and a dictionary in memory."""
    by_name = len(set(names)) == len(names)
    for part, file in _files(path):
        own = [names[at] for at in dict.fromkeys(wanted) if names[at] in file.schema_arrow.names]
        chosen = own if own and by_name and not any("." in name for name in names) else None
        with explaining_damage(part):
            for group in range(file.num_row_groups):
                for batch in row_batches(file, _ROWS, [group], chosen):
                    batch.validate(full=True)
                    batch = with_folder_columns(batch, path, part)
                    yield [batch.column(names[at] if by_name else at) for at in wanted]


def spill_parquet(path: Path, options: ReadOptions, budget: Budget) -> SpilledEdges:
    first = _first_rows(path)
    table, ends = Table(named_as_marked(first), "edges"), [Spill(), Spill()]

    def column(at: int) -> Iterator[Any]:
        return (own for (own,) in _batches(path, first.column_names, [at]))

    with in_file(path):
        reading = table.reading(options.columns)
        directed = options.merges or table.is_directed(reading, column)
    roles = reading.roles
    weights = None if roles.weight is None else Spill()
    for columns in _batches(path, first.column_names, [at for at in roles if at is not None]):
        before = ends[0].rows
        try:
            for end, own, at in zip(ends, columns[:2], roles[:2], strict=True):
                end.append(id_column(own, f"column {table.names[at]!r}"))
            if weights:
                weights.append(checked_weights(columns[2], len(columns[2])))
        except InputError as error:
            raise file_error(
                path, f"{error}, counting after row {before:,}" if before else str(error)
            ) from None
        progress(f"{before:,} rows")
    others = {
        name: numbers_in(lambda at=at: map(from_arrow_column, column(at)))  # type: ignore[misc]
        for name, at in table.others(roles).items()
    }
    ids, marks = distinct_ids(ends, budget), marks_of(table.facts)
    return SpilledEdges(ends, ids, weights, others, directed, marks, reading, not (directed or table.is_ours))
