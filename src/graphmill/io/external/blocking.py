"""From rows on disk to blocks on disk: the same arcs in the same order as `blocks_building.arrange` gives."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from ...graph.block_table import Table, intervals_of, word_dtype
from ...graph.blocks_building import Pieces, by_column, column_sizes, sort_by_target, table_of
from ...graph.csr import offsets_of
from ...graph.stored import StoredArray
from ...graph.streamed import StreamedGraph, table_budget
from ...runtime.arrays import Array
from ...runtime.phases import progress
from .rows import row_weights
from .sorting import Records, Sorted, batch_size, distribute, runs

_PIECE_BYTES = 80  # while the table is put together


def _fill_columns(graph: StreamedGraph, bounds: Array, out: list[StoredArray], size: int) -> Table:
    offsets, neighbors, weights = graph.topology.offsets, graph.topology.neighbors, graph.row_weights
    intervals, firsts = intervals_of(bounds), range(0, len(neighbors), size)
    sizes = np.zeros(len(bounds) - 1, np.int64)
    for first in firsts:
        sizes += column_sizes(offsets, neighbors[first : first + size], first, intervals)
    cursors, count = offsets_of(sizes)[:-1], 0
    parts = [Pieces(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0, np.int64))]
    for first in firsts:
        values = None if weights is None else weights[first : first + size]
        words, values, pieces = by_column(offsets, neighbors[first : first + size], first, intervals, values)
        starts = offsets_of(np.bincount(pieces.columns, pieces.sizes, len(sizes)).astype(np.int64))
        distribute([words, values.view(np.float64)][: len(out)], starts, cursors, out)
        parts.append(pieces)
        count += len(pieces.sizes)
        if _PIECE_BYTES * count > graph.budget.spare:  # the advice is for the whole table, extrapolated
            whole = _PIECE_BYTES * count * len(neighbors) // min(first + size, len(neighbors))
            graph.budget.require(whole, "the table of so many blocks (try fewer `intervals`)")
        progress(f"{first / len(neighbors):.0%}")
    pieces = Pieces(*map(np.concatenate, zip(*parts, strict=True)))
    order = np.argsort(pieces.columns, kind="stable")
    return table_of(bounds, Pieces(*(part[order] for part in pieces)))


def _sort_large_block(columns: list[StoredArray], first: int, last: int, width: int, size: int) -> None:
    def batches() -> Iterator[Records]:
        for start in range(first, last, size):
            words, *weights = (column[start : min(start + size, last)] for column in columns)
            yield [(words >> 4 * words.itemsize).astype(np.int32), words.view(signed), *weights]

    signed, at = np.dtype(f"i{columns[0].itemsize}"), first
    for _, *records in Sorted(
        batches, [np.int32, signed, np.float64][: len(columns) + 1], width, size
    ).batches():
        for column, values in zip(columns, records, strict=True):
            column.write(at, values.view(column.dtype))
        at += len(records[0])


def _sort_blocks(table: Table, columns: list[StoredArray], size: int) -> None:
    for low, high in pairwise(runs(table.offsets, size).tolist()):
        first, last = table.offsets[[low, high]].tolist()
        if last - first > size:
            _sort_large_block(columns, first, last, int(np.diff(table.bounds).max()), size)
            continue
        words, *weights = records = [column[first:last] for column in columns]
        values = weights[0].view(np.int64) if weights else np.empty(0, np.int64)
        sort_by_target(table.offsets[low : high + 1] - first, words, values)
        for column, values in zip(columns, records, strict=True):
            column.write(first, values)
        progress(f"sorting blocks, {first / table.offsets[-1]:.0%}")


def arrange_on_disk(
    graph: StreamedGraph, bounds: Array, by_target: bool
) -> tuple[StreamedGraph, dict[str, Any], Any]:
    """The graph, ready for its blocks; the arrays of those; and their weights."""
    if graph.weights is not None and graph.row_weights is None:
        graph = graph.with_parts(row_weights=row_weights(graph))
    dtypes = [word_dtype(bounds)] if graph.weights is None else [word_dtype(bounds), np.float64]
    columns, size = [*map(StoredArray.scratch, dtypes)], batch_size(graph.budget, dtypes)
    table = _fill_columns(graph, bounds, columns, size)
    if by_target:
        _sort_blocks(table, columns, size)
    graph = graph.with_parts(budget=table_budget(graph.budget, sum(part.nbytes for part in table)))
    return graph, {**table._asdict(), "arcs": columns[0]}, columns[-1]
