"""Partitioning a graph that is known only by its counts and by batches of its edges."""

from collections.abc import Iterable, Mapping

import numpy as np

from ....graph.hetero import assemble
from ....graph.ids import Ids
from ....graph.stored import Budget
from ....graph.streamed import StreamedGraph, StreamedTopology, vertex_budget
from ....graph.typed_ids import TypedIds
from ....io.external.rows import listing_of
from ....io.external.sorting import written
from ....runtime.arrays import Array, index_dtype
from .base import EdgeCut
from .running import assign, refuse_limit


def assign_batches(
    counts: Mapping[str, int], batches: Iterable[tuple[Array, Array]], step: EdgeCut, memory_limit: int | str
) -> Array:
    """The part of each vertex, type after type. Ends count through all the types, and are in range.

    The edges go to temporary files, unless the method has no use for them.
    """
    ids = {name: Ids.numbered(count, 0) for name, count in counts.items()}
    if not step.reads_edges:
        return np.asarray(assign(assemble(ids, {}, {}, {}), step))
    refuse_limit(step)
    size = sum(counts.values())
    budget = vertex_budget(Budget.of(memory_limit), size, 8 * size)
    offsets, (targets,) = listing_of(written(batches, [index_dtype(size)] * 2), size, budget, True, None)
    topology = StreamedTopology(offsets, targets, True, len(targets), None)
    return np.asarray(assign(StreamedGraph(topology, TypedIds(ids), None, {}, {}, (), budget), step))
