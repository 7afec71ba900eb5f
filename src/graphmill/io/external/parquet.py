"""A Parquet table of edges, spilled to disk a few columns at a time."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ...errors import InputError, LimitError, file_error
from ...graph.columns import NUMERIC_KINDS, checked_weights, from_arrow_column
from ...graph.ids import id_column
from ...graph.roles import NO_WEIGHT, Roles, choose_roles, distinct_names
from ...graph.stored import Budget, StoredArray
from ...graph.tables import _DIRECTED, _WEIGHTED
from ...runtime.phases import progress
from ..compression import open_source
from ..formats.parquet import explaining_damage, parts_in
from ..options import ReadOptions
from ..tables.parquet import parquet_file, row_batches
from .edges import SpilledEdges, mention_dropped
from .spill import Spill, distinct_ids

_ROWS = 1 << 16


def _parts(path: Path) -> Iterator[tuple[Path, Any]]:
    for part in parts_in(path) if path.is_dir() else [path]:
        with open_source(part) as source:
            if source.compression:
                raise LimitError(f"{part}: decompress it, so that it can be read under a memory limit")
        yield part, parquet_file(part, buffer_size=1 << 18, pre_buffer=False)


def _schema(path: Path) -> Any:
    schema = None
    with explaining_damage(path):
        for part, table in _parts(path):
            schema = table.schema_arrow if schema is None else schema
            if not table.schema_arrow.equals(schema):
                raise file_error(part, "its columns differ from those of the first part")
    if schema is None:
        raise file_error(path, "this folder holds no Parquet parts")
    return schema


def _batches(path: Path, names: list[str], wanted: Sequence[int]) -> Iterator[list[Any]]:
    """Only the wanted columns are read, since each holds a page and a dictionary in memory."""
    by_name = len(set(names)) == len(names) and not any("." in name for name in names)
    chosen = [names[at] for at in dict.fromkeys(wanted)] if by_name else None
    with explaining_damage(path):
        for _, table in _parts(path):
            for group in range(table.num_row_groups):
                for batch in row_batches(table, _ROWS, [group], chosen):
                    batch.validate(full=True)
                    yield [batch.column(names[at] if by_name else at) for at in wanted]


def _roles(schema: Any, options: ReadOptions) -> Roles:
    import pyarrow as pa

    numeric = [pa.types.is_integer(type_) or pa.types.is_floating(type_) for type_ in schema.types]
    source, target, weight = options.columns
    if weight is None and (schema.metadata or {}).get(_WEIGHTED) == b"false":
        weight = NO_WEIGHT
    return choose_roles(schema.names, numeric, True, (source, target, weight))


def _numbers(path: Path, schema: Any, index: int) -> StoredArray | None:
    """A further column; None unless it is one number for each row."""
    empty = from_arrow_column(schema.empty_table().column(index))
    if empty.ndim > 1 or empty.dtype.kind not in NUMERIC_KINDS:
        return None
    column = StoredArray.scratch(empty.dtype)
    for (batch,) in _batches(path, schema.names, [index]):
        values = from_arrow_column(batch)
        if values.dtype != column.dtype:
            return None
        column.append(values)
    return column


def spill_parquet(path: Path, options: ReadOptions, budget: Budget) -> SpilledEdges:
    schema = _schema(path)
    try:
        roles, names = _roles(schema, options), schema.names
    except InputError as error:
        raise file_error(path, str(error)) from None
    edges = SpilledEdges([Spill(), Spill()], None, None if roles.weight is None else Spill(), is_table=True)
    for columns in _batches(path, names, [index for index in roles if index is not None]):
        before = edges.ends[0].rows
        try:
            for end, column, index in zip(edges.ends, columns[:2], roles[:2], strict=True):
                end.append(id_column(column, f"column {names[index]!r}"))
            if edges.weights:
                edges.weights.append(checked_weights(columns[2], len(columns[2])))
        except InputError as error:
            raise file_error(path, f"{error}" + f", counting after row {before:,}" * bool(before)) from None
        progress(f"{before:,} rows")
    others = {
        name: _numbers(path, schema, at) for at, name in enumerate(distinct_names(names)) if at not in roles
    }
    edges.columns = {name: column for name, column in others.items() if column is not None}
    mention_dropped(path, [name for name in others if name not in edges.columns])
    edges.ids, edges.directed = (
        distinct_ids(edges.ends, budget),
        (schema.metadata or {}).get(_DIRECTED) != b"false",
    )
    return edges
