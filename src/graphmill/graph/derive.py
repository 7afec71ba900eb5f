"""Graphs made from other graphs: undirected, induced, relabelled."""

import numpy as np

from ..errors import InputError
from ..runtime.arrays import Array, index_dtype
from ..runtime.checks import one_of
from ..runtime.intrinsics import prefetch
from ..runtime.jit import kernel
from ..runtime.phases import notice, stopwatch
from .build import EdgeList, topology_of
from .columns import rows_of_each
from .csr import Csr, make_csr
from .graph import Graph
from .grouping import Grouping, take
from .ids import Ids
from .record import Record
from .streamed import require_whole

MERGES = ("min", "max", "sum", "mean", "first")


@kernel
def _find_repeats(csr: Csr, last_kept: Array, kept_as: Array, is_first: Array, offsets: Array) -> None:
    kept = 0
    for row in range(len(offsets) - 1):
        offsets[row] = row_start = kept
        for arc in range(csr.offsets[row], csr.offsets[row + 1]):
            if arc + 32 < len(kept_as):
                prefetch(last_kept, csr.neighbors[arc + 32])
            target = csr.neighbors[arc]
            is_first[arc] = last_kept[target] < row_start
            if is_first[arc]:
                last_kept[target] = kept
                kept += 1
            kept_as[arc] = last_kept[target]
    offsets[len(offsets) - 1] = kept


def without_repeats(csr: Csr, vertices: int | None = None) -> tuple[Csr, Array, Array]:
    """The first of each set of parallel arcs; for each arc, which of those it became, and if it was first.

    `vertices` is needed if `csr` has only some of the rows.
    """
    arcs = len(csr.neighbors)
    kept_as, is_first = np.empty(arcs, index_dtype(arcs)), np.empty(arcs, np.bool_)
    offsets = np.empty(csr.num_rows + 1, np.int64)
    _find_repeats(csr, np.full(vertices or csr.num_rows, -1, kept_as.dtype), kept_as, is_first, offsets)
    return make_csr(offsets, csr.neighbors[is_first]), kept_as, is_first


def merged_weights(weights: Array, kept_as: Array, is_first: Array, merge: str) -> Array:
    merged = weights[is_first]
    if merge != "first":
        combine = {"min": np.minimum, "max": np.maximum}.get(merge, np.add)
        with np.errstate(invalid="ignore", over="ignore"):
            combine.at(merged, kept_as[~is_first], weights[~is_first])
    if np.isnan(merged).any():
        raise InputError(f"merging by {merge} would add a weight of inf to one of -inf")
    return merged / np.bincount(kept_as) if merge == "mean" else merged


def merge_edges(edges: EdgeList, merge: str, *history: Record) -> Graph:
    """Build `edges` as an undirected graph with no parallel edges."""
    one_of("merge", merge, MERGES)
    with stopwatch() as watch:
        given = len(edges.sources)
        by_source = Grouping(np.minimum(edges.sources, edges.targets), len(edges.ids), consume=True)
        targets = np.maximum(edges.sources, edges.targets).astype(index_dtype(len(edges.ids)), copy=False)
        del edges.sources, edges.targets
        listing, kept_as, is_first = without_repeats(make_csr(by_source.offsets, by_source.arrange(targets)))
        weights = edges.weights
        if weights is not None:
            weights = merged_weights(by_source.arrange(weights), kept_as, is_first, merge)
        columns = {name: by_source.arrange(column)[is_first] for name, column in edges.edge_columns.items()}
        del by_source, targets, kept_as, is_first
        topology = topology_of(listing, directed=False)
    counts = {"merged_edges": given - topology.num_edges}
    record = Record("undirected", {"merge": merge}, watch.seconds, counts)
    return Graph(topology, edges.ids, weights, edges.vertex_columns, columns, (*history, record))


def _edge_list(graph: Graph) -> EdgeList:
    listing = graph._topology.listing
    columns = dict(graph.edge_columns), dict(graph.vertex_columns)
    ends = listing.sources(), listing.neighbors
    return EdgeList(graph._ids, *ends, graph.weights, *columns, directed=graph.directed)


def in_order(graph: Graph, order: Array | None) -> Graph:
    return graph if order is None else graph._with(topology=graph._topology.reordered(order))


def _drop_layouts(graph: Graph, change: str) -> None:
    require_whole(graph)
    for layout in graph._topology.layouts.values():
        notice(f"{change} changes the edges, so the layout of the {layout.family} step is dropped")


def to_undirected(graph: Graph, merge: str) -> Graph:
    _drop_layouts(graph, "making the graph undirected")
    return in_order(merge_edges(_edge_list(graph), merge, *graph.history), graph._topology.order)


def _on_vertices(graph: Graph, positions: Array) -> tuple[EdgeList, Array]:
    """The edges among `positions`, which become the vertices in that order, and the old-to-new map."""
    edges = _edge_list(graph)
    new_of_old = np.full(graph.num_vertices, -1, index_dtype(graph.num_vertices))
    new_of_old[positions] = np.arange(len(positions))
    edges.ids = Ids(graph._ids.take(positions))
    edges.vertex_columns = rows_of_each(graph.vertex_columns, positions)
    edges.sources, edges.targets = take(new_of_old, edges.sources), take(new_of_old, edges.targets)
    if len(positions) < graph.num_vertices:
        inside = (edges.sources >= 0) & (edges.targets >= 0)
        edges.sources, edges.targets = edges.sources[inside], edges.targets[inside]
        edges.weights = None if graph.weights is None else graph.weights[inside]
        edges.edge_columns = rows_of_each(graph.edge_columns, inside)
    return edges, new_of_old


def subgraph(graph: Graph, positions: Array, name: str) -> Graph:
    _drop_layouts(graph, name)
    edges, new_of_old = _on_vertices(graph, np.unique(positions))
    counts = {
        "dropped_vertices": graph.num_vertices - len(edges.ids),
        "dropped_edges": graph.num_edges - len(edges.sources),
    }
    order = graph._topology.order
    if order is not None:
        order = new_of_old[order]
        order = order[order >= 0]
    return in_order(edges.build(*graph.history, Record(name, counts=counts)), order)


def relabel(graph: Graph) -> Graph:
    if graph._topology.order is None:
        return graph
    _drop_layouts(graph, "relabel")
    return _on_vertices(graph, graph._topology.order)[0].build(*graph.history, Record("relabel"))
