"""A graph as partitioners read it: in batches, from memory or from disk, and in the order of its ids.

No reordering shows here, which is why a method's result is the same after one.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from ....graph.csr import Csr, make_csr
from ....graph.graph import Graph
from ....graph.grouping import Grouping, count_keys
from ....graph.stored import Budget, StoredArray
from ....graph.streamed import StreamedGraph
from ....graph.views import both_ways
from ....io.external.rows import both_directions, stored_ends, stored_listing
from ....io.external.sorting import Batches, Records, Sorted, runs, written
from ....runtime.arrays import Array, frozen
from ....runtime.phases import progress

Column = Any  # a value for each edge: an array, or under a memory limit a StoredArray
UNPLACED = -1
_BATCH = 1 << 20
_STATE_BYTES = 48  # for each vertex: a part, degrees, a key, a word of replicas, and temporaries
_RECORD_BYTES = 24


class Source:
    def __init__(self, graph: Graph) -> None:
        self.graph, self.vertices, self.edges = graph, graph.num_vertices, graph.num_edges
        self.budget: Budget | None = None
        self.batch = _BATCH
        if isinstance(graph, StreamedGraph):
            what = f"the parts of {self.vertices:,} vertices"
            self.budget = graph.budget.holding(_STATE_BYTES * self.vertices, what)
            self.batch = min(self.budget.batch(_RECORD_BYTES), _BATCH)

    def require(self, size: int, what: str) -> None:
        if self.budget:
            self.budget.require(size, what)

    @cached_property
    def ends(self) -> Sequence[Column]:
        """The position of each edge's source, and of its target."""
        topology: Any = self.graph.topology
        if self.budget:
            return stored_ends(topology, self.batch)
        return topology.edge_positions()

    def batches(self, columns: Sequence[Column], doing: str, size: int = _BATCH) -> Iterator[list[Array]]:
        length, size = len(columns[0]), min(size, self.batch)
        for first in range(0, length, size):
            progress(f"{doing}, {first / length:.0%}")
            yield [frozen(column[first : first + size]) for column in columns]

    def edge_ranges(self, doing: str) -> Iterator[range]:
        for first in range(0, self.edges, self.batch):
            progress(f"{doing}, {first / self.edges:.0%}")
            yield range(first, min(first + self.batch, self.edges))

    def column(self, batches: Iterable[Array], length: int, dtype: Any = np.int32) -> Column:
        if self.budget:
            return written(([batch] for batch in batches), [dtype])[0]
        column, first = np.empty(length, dtype), 0
        for batch in batches:
            column[first : first + len(batch)] = batch
            first += len(batch)
        return column

    def grouped(self, batches: Batches, dtypes: Sequence[Any], groups: int) -> tuple[Array, list[Column]]:
        """Records in a stable order of their first column: where each group starts, and the other columns."""
        if self.budget:
            on_disk = Sorted(batches, dtypes, groups, self.batch)
            return on_disk.offsets, written((records[1:] for records in on_disk.batches()), dtypes[1:])
        empty: Records = [np.empty(0, dtype) for dtype in dtypes]
        keys, *columns = map(np.concatenate, zip(empty, *batches(), strict=True))
        grouping = Grouping(keys, groups, consume=True)
        return grouping.offsets, [grouping.arrange(columns.pop(0)) for _ in dtypes[1:]]

    def counts(self, column: Column, groups: int) -> Array:
        """How often each value from 0 to `groups` - 1 occurs."""
        if not isinstance(column, StoredArray):
            return count_keys(column, groups)
        counts = np.zeros(groups, np.int64)
        for (values,) in self.batches([column], "counting"):
            np.add.at(counts, values, 1)
        return counts

    def degrees(self) -> Array:
        """Edges that enter or leave each vertex. A loop does both."""
        degrees = self.counts(self.ends[0], self.vertices)
        degrees += self.counts(self.ends[1], self.vertices)
        return degrees

    @cached_property
    def rows(self) -> Csr:
        """Each vertex's neighbours by edges in either direction, with repeats and loops."""
        topology: Any = self.graph.topology
        if not self.budget:
            plain = Graph(topology.in_id_order(), self.graph.id_index, None, {}, {}, ())
            return both_ways(plain, weighted=False)[0]
        if topology.order is None and not topology.directed:
            return Csr(topology.offsets, topology.neighbors)
        listing = self.ends if topology.edge_order is None else stored_listing(topology, self.batch)
        offsets, (neighbors,) = self.grouped(
            lambda: both_directions(lambda: self.batches(listing, "listing neighbours")),
            [topology.vertex_dtype] * 2,
            self.vertices,
        )
        return Csr(offsets, neighbors)

    def row_batches(self, doing: str) -> Iterator[tuple[int, Csr]]:
        """Runs of whole `rows`, each after the position of its first."""
        offsets, neighbors = self.rows
        for low, high in pairwise(runs(offsets, self.batch).tolist()):
            first, last = offsets[[low, high]].tolist()
            if last - first > self.batch:
                self.require((last - first) * neighbors.itemsize, f"the {last - first:,} edges of one vertex")
            progress(f"{doing}, {low / self.vertices:.0%}")
            yield low, make_csr(offsets[low : high + 1] - first, neighbors[first:last])
