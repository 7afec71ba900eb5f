"""A graph's arcs as samplers read them: by target, between positions, each row in ascending order.

They do not depend on the internal order, so a reordering changes no sample.
"""

from typing import NamedTuple

import numpy as np

from ....graph.csr import Csr, offsets_of, transpose
from ....graph.graph import Graph
from ....graph.hetero import HeteroGraph
from ....graph.views import kept
from ....runtime.arrays import Array, frozen
from ....runtime.intrinsics import prefetch_far
from ....runtime.parallel import parallel
from ....runtime.phases import phase
from ...traits import INDEXING

_ROWS_PER_CHUNK, _LOOKUPS_PER_CHUNK, _AHEAD = 1 << 10, 1 << 12, 32


@parallel
def _look_up(start: int, stop: int, offsets: Array, rows: Array, starts: Array, lengths: Array) -> None:
    for index in range(start, stop):
        if index + _AHEAD < stop:
            prefetch_far(offsets, rows[index + _AHEAD])
        starts[index] = offsets[rows[index]]
        lengths[index] = offsets[rows[index] + 1] - starts[index]


class Arcs(NamedTuple):
    """Row v holds the sources of the arcs into v. `edges` is for each arc, and `loops` for each row."""

    offsets: Array
    neighbors: Array
    edges: Array
    loops: Array  # empty if there are none

    def ranges(self, rows: Array) -> tuple[Array, Array]:
        """The first arc and the length of each row."""
        starts, lengths = np.empty(len(rows), np.int64), np.empty(len(rows), np.int64)
        _look_up(len(rows), self.offsets, frozen(rows), starts, lengths, grain=_LOOKUPS_PER_CHUNK)
        return starts, lengths

    def degrees(self, rows: Array) -> Array:
        return self.ranges(rows)[1]

    def loops_at(self, rows: Array) -> Array:
        return self.loops[rows] if len(self.loops) else np.zeros(len(rows), self.loops.dtype)

    def gcn_degrees(self, rows: Array) -> Array:
        """With exactly one loop at each vertex."""
        return self.degrees(rows) - self.loops_at(rows) + 1.0


class Runs(NamedTuple):
    """The rows split by relation. Vertex v has runs `first[v]` to `first[v + 1]`, which index `starts`."""

    first: Array
    starts: Array
    relations: Array
    arcs: Arcs  # rows in order of relation instead

    def of_rows(self, rows: Array) -> tuple[Array, Array, Array, Array]:
        """The runs of `rows`; and each one's first arc, its length, and the index in `rows` of its target."""
        runs, owners = spans(self.first[rows], self.first[rows + 1] - self.first[rows])
        return runs, self.starts[runs], self.starts[runs + 1] - self.starts[runs], owners


def spans(starts: Array, lengths: Array) -> tuple[Array, Array]:
    """The numbers in each range, one range after another, and the range of each."""
    owners = np.repeat(np.arange(len(starts)), lengths)
    return np.arange(len(owners)) + (starts - offsets_of(lengths)[:-1])[owners], owners


@parallel
def _survey(start: int, stop: int, csr: Csr, loops: Array, unsorted: Array) -> None:
    for row in range(start, stop):
        count = previous = descents = 0
        for arc in range(csr.offsets[row], csr.offsets[row + 1]):
            count += csr.neighbors[arc] == row
            descents += csr.neighbors[arc] < previous
            previous = csr.neighbors[arc]
        loops[row] = count
        if descents:
            unsorted[0] = True


def arcs_of(graph: Graph) -> Arcs:
    def make() -> Arcs:
        with phase(INDEXING):
            topology = graph.topology.in_id_order()
            rows, edges = Csr(*map(frozen, topology.incoming)), topology.incoming_edges
            loops, unsorted = np.empty(rows.num_rows, edges.dtype), np.zeros(1, np.bool_)
            _survey(rows.num_rows, rows, loops, unsorted, grain=_ROWS_PER_CHUNK)
            if unsorted[0]:  # only an undirected graph's rows can be, and it is its own transpose
                rows, edges = transpose(rows), transpose(rows, edges).neighbors
            return Arcs(*map(frozen, (*rows, edges, loops if loops.any() else loops[:0].copy())))

    return kept(graph, "arcs for sampling", make)


def types_of(graph: Graph) -> tuple[Array, Array] | None:
    """The type of each vertex and of each edge, if the graph has types."""
    return (graph.type_of_vertex, graph.type_of_edge) if isinstance(graph, HeteroGraph) else None


def runs_of(graph: Graph) -> Runs:
    """A graph without types has one relation."""

    def make() -> Runs:
        arcs, types = arcs_of(graph), types_of(graph)
        with phase(INDEXING):
            relations = np.zeros(len(arcs.edges), np.int8) if types is None else types[1][arcs.edges]
            width = int(relations.max(initial=0)) + 1
            keys = np.repeat(np.arange(graph.num_vertices) * width, np.diff(arcs.offsets)) + relations
            if (keys[1:] < keys[:-1]).any():
                order = np.argsort(keys, kind="stable")
                arcs = arcs._replace(neighbors=frozen(arcs.neighbors[order]), edges=frozen(arcs.edges[order]))
                keys = keys[order]
            starts = np.flatnonzero(np.diff(keys, prepend=-1))
            first = np.searchsorted(starts, arcs.offsets)
            return Runs(first, np.append(starts, len(keys)), keys[starts] % width, arcs)

    return kept(graph, "runs for sampling", make)
