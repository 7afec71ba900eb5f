"""A graph under a memory limit: what it has for each vertex is in memory, and its edges stay on disk.

Operators stream its blocks. Anything that asks for `outgoing`, or for a changed graph, is refused.
"""

from collections.abc import Mapping
from typing import Any, NoReturn

import numpy as np

from ..runtime.arrays import Array, frozen
from .edge_order import EdgeOrder
from .graph import Graph
from .ids import IdColumn, Ids, is_text
from .origin import NO_ORIGIN, Origin
from .record import Record
from .stored import Budget, StoredArray, refuse_whole_graph
from .topology import Topology

_LEAST_STATE = 16  # bytes for each vertex: what PageRank needs, and what sorting edges does
_STRING_BYTES = 64  # of a Python string and the pointer to it, beside its characters


def id_bytes(ids: IdColumn) -> int:
    return 2 * ids.nbytes + _STRING_BYTES * len(ids) if is_text(ids) else ids.nbytes


def table_budget(budget: Budget, table_bytes: int) -> Budget:
    """What is left beside a table of blocks, and the indices that operators derive from it."""
    return budget.holding(2 * table_bytes, "the table of so many blocks (try fewer `intervals`)")


def vertex_budget(budget: Budget, vertices: int, id_bytes: int, is_reordered: bool = False) -> Budget:
    """What is left beside the ids, the offsets and the order."""
    held, what = id_bytes + vertices * (8 + 16 * is_reordered), f"the arrays of {vertices:,} vertices"
    budget.require(held + vertices * _LEAST_STATE, what)
    return budget.holding(held, what)


class StreamedTopology(Topology):
    def __init__(
        self,
        offsets: Array,
        neighbors: StoredArray,
        directed: bool,
        num_edges: int,
        order: Array | None,
        edge_order: EdgeOrder | None = None,
    ) -> None:
        self.edge_order = edge_order
        self._offsets, self.neighbors = frozen(offsets), neighbors
        self.directed, self.num_edges = directed, num_edges
        self.order = None if order is None else frozen(order)

    @property
    def outgoing(self) -> NoReturn:  # type: ignore[override]
        refuse_whole_graph()

    @property
    def offsets(self) -> Array:
        return self._offsets

    @property
    def num_arcs(self) -> int:
        return len(self.neighbors)

    @property
    def in_degrees(self) -> Array:  # not kept, since no budget has room for it
        degrees = np.zeros(self.num_vertices, np.int64)
        for targets in self.neighbors.batches():
            np.add.at(degrees, targets, 1)
        return degrees


class StreamedGraph(Graph):
    """`row_weights` line up with the topology's `neighbors`; a store has them only if it has blocks."""

    topology: StreamedTopology

    def __init__(
        self,
        topology: StreamedTopology,
        ids: Ids,
        weights: Any,
        vertex_columns: Mapping[str, Array],
        edge_columns: Mapping[str, Any],
        history: tuple[Record, ...],
        budget: Budget,
        row_weights: StoredArray | None = None,
        origin: Origin = NO_ORIGIN,
    ) -> None:
        super().__init__(topology, ids, None, {}, {}, history, origin)
        self._weights = self.weights_in_file = weights
        self.held_edge_columns = dict(edge_columns)
        self.held_vertex_columns = vertex_columns  # type: ignore[assignment]  # read when asked for
        self.budget = budget
        self.row_weights = weights if weights is None or topology.arcs_are_edges else row_weights

    def _parts(self) -> dict[str, Any]:
        return super()._parts() | {"budget": self.budget, "row_weights": self.row_weights}

    def with_parts(self, record: Record | None = None, **changes: Any) -> "StreamedGraph":
        if not isinstance(changes.get("weights"), StoredArray | None):
            refuse_whole_graph()
        return StreamedGraph(**self._changed_parts(record, changes))

    def __reduce__(self) -> NoReturn:
        refuse_whole_graph()


def require_room(graph: Graph, size: int, what: str) -> None:
    """Under a memory limit, refuse `size` more bytes that would pass it."""
    if isinstance(graph, StreamedGraph):
        graph.budget.require(size, what)


def require_whole(graph: Graph) -> None:
    if isinstance(graph, StreamedGraph):
        refuse_whole_graph()
