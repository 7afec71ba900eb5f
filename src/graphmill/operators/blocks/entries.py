"""What each row of a graph's adjacency holds, found by one pass over its blocks."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ...errors import InputError
from ...graph.block_table import Table, ends_at
from ...graph.blocks import Blocks
from ...graph.graph import Graph
from ...graph.grouping import Grouping
from ...graph.streamed import require_room
from ...graph.views import weight_range
from ...runtime.arrays import Array
from ...runtime.intrinsics import stack_array
from ...runtime.parallel import parallel
from ..matrix.operands import constant
from ..matrix.sparse import SparseMatrix
from .reading import CHUNK, Source, fetch, source_of


@dataclass
class Entries:
    """With `self_loops`, the arcs that are loops are left out, and `loops` weighs each vertex's one loop."""

    blocks: Blocks
    self_loops: bool
    weights: Any  # in the order of the blocks' arcs, or None
    counts: Array
    sums: Array | None
    loops: Array | None

    def row_sums(self) -> Array:
        return (self.counts if self.sums is None else self.sums).astype(np.float64)

    @cached_property
    def narrow_weights(self) -> Array | None:
        return None if self.weights is None else constant(self.weights.astype(np.float32))

    @cached_property
    def matrix(self) -> SparseMatrix:
        """The same entries as compressed rows, for a device that cannot use the blocks."""
        sources, targets = self.blocks.ends()
        values = self.narrow_weights
        if self.loops is not None:
            kept, vertices = sources != targets, np.arange(len(self.counts), dtype=sources.dtype)
            sources, targets = (np.append(ends[kept], vertices) for ends in (sources, targets))
            values = None if values is None else np.append(values[kept], self.loops)
        rows = Grouping(targets, len(self.counts))
        values = None if values is None else rows.arrange(values)
        return SparseMatrix.unchecked(len(self.counts), rows.offsets, rows.arrange(sources), values)


@parallel
def _count(start: int, stop: int, table: Table, arcs: Source, weights: Source, out: Any) -> None:
    counts, sums, loops = out
    word_buffer, weight_buffer = stack_array(CHUNK, arcs.values.dtype), stack_array(CHUNK, np.float64)
    for column in range(start, stop):
        block, end = table.columns[column], table.offsets[table.columns[column + 1]]
        for first in range(table.offsets[block], end, CHUNK):
            last = min(first + CHUNK, end)
            words, shift = fetch(arcs, first, last, word_buffer)
            values, weight_shift = fetch(weights, first, last, weight_buffer)
            for arc in range(first, last):
                block += arc == table.offsets[block + 1]
                source, target = ends_at(words, arc + shift)
                source, target = table.bounds[table.rows[block]] + source, table.bounds[column] + target
                weight = np.float32(values[arc + weight_shift] if weights.length else 1)
                if source != target or len(loops) == 0:
                    counts[target] += 1
                    if len(sums):
                        sums[target] += weight
                else:
                    loops[target] = weight


def _float32_weights(graph: Graph, blocks: Blocks) -> Any:
    if graph.weights is None:
        raise InputError("edge weights were asked for, but the graph has none")
    for weight in weight_range(graph):
        if not abs(weight) <= float(np.finfo(np.float32).max):
            raise InputError(f"an edge weighs {weight}, which is no finite float32")
    return blocks.weights_of(graph)


def count_entries(
    graph: Graph, blocks: Blocks, self_loops: bool, weighted: bool, loop_weight: float
) -> Entries:
    size, weights = graph.num_vertices, _float32_weights(graph, blocks) if weighted else None
    require_room(graph, 20 * size, f"the degrees of {size:,} vertices")
    counts, sums = np.full(size, self_loops, np.int64), np.zeros(size * weighted)
    loops = np.full(size * self_loops, loop_weight if weighted else 1, np.float32)
    arcs = source_of(blocks.arcs), source_of(weights)
    _count(len(blocks.table.bounds) - 1, blocks.table, *arcs, (counts, sums, loops), grain=1)
    if weighted and self_loops:
        sums += loops
    optional = sums if weighted else None, constant(loops) if self_loops else None
    return Entries(blocks, bool(self_loops), weights, constant(counts), *optional)
