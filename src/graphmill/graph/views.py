"""Simpler forms of a graph that algorithms need, built on first use and kept.

Each has the graph's own ids and internal order, so vertex arrays pass between them unchanged.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..runtime.arrays import Array
from ..runtime.phases import notice, phase
from .build import topology_of
from .columns import USUAL_FEATURES
from .csr import Csr, copy_runs, count_loops, make_csr, offsets_of
from .derive import in_order, listed_by_source, merged_weights, without_repeats
from .graph import Graph
from .streamed import StreamedGraph


def kept(graph: Graph, name: str, make: Callable[[], Any]) -> Any:
    if name not in graph.views:
        graph.views[name] = make()
    return graph.views[name]


def notice_once(graph: Graph, topic: str, message: str) -> None:
    """For what would otherwise be said in every run on this graph."""
    kept(graph, f"told {topic}", lambda: notice(message))


def feature_column(graph: Graph) -> str | None:
    return next((name for name in USUAL_FEATURES if name in graph.vertex_columns), None)


def weight_range(graph: Graph) -> tuple[float, float]:
    weights = graph.weights
    if weights is None or len(weights) == 0:
        return 1.0, 1.0
    return kept(graph, "weight range", lambda: (float(weights.min()), float(weights.max())))


def weighted_out_degrees(graph: Graph) -> Array:
    """In internal order, for a graph with weights."""
    topology, size = graph.topology, graph.num_vertices
    if not isinstance(graph, StreamedGraph):
        return np.bincount(topology.outgoing.sources(), graph.outgoing_weights, size).astype(
            np.float64, copy=False
        )
    graph.budget.require(24 * size, f"the weighted degrees of {size:,} vertices")
    sums, first = np.zeros(size), 0
    for weights in graph.row_weights.batches() if graph.row_weights else ():
        rows = np.searchsorted(topology.offsets, np.arange(first, first + len(weights)), side="right") - 1
        np.add.at(sums, rows, weights)
        first += len(weights)
    return sums


def _simplified(graph: Graph, undirected: bool) -> Graph | None:
    """None if there is nothing to do, since a graph that kept itself would never be freed."""
    with phase("simplify"):
        plain = listed_by_source(graph.with_parts(vertex_columns={}, edge_columns={}))
        plain = plain.to_undirected(merge="min") if undirected else plain
        listing = plain.topology.listing
        distinct, kept_as, is_first = without_repeats(listing)
        if is_first.all() and not count_loops(listing):
            return plain if undirected else None
        sources = distinct.sources()
        proper = sources != distinct.neighbors
        degrees = np.bincount(sources[proper], minlength=graph.num_vertices)
        topology = topology_of(make_csr(offsets_of(degrees), distinct.neighbors[proper]), plain.directed)
        weights = plain.weights
        if weights is not None:
            weights = merged_weights(weights, kept_as, is_first, "min")[proper]
        return in_order(plain.with_parts(topology=topology, weights=weights), graph.topology.order)


def simple(graph: Graph, *, undirected: bool = False) -> Graph:
    """With no loops, and the lightest of parallel edges; and with no direction, if `undirected`."""
    undirected = undirected and graph.directed
    return kept(graph, f"simple {undirected}", lambda: _simplified(graph, undirected)) or graph


def both_ways(graph: Graph, weighted: bool) -> tuple[Csr, Any]:
    """Each vertex's out-arcs and then its in-arcs, loops and repeats included, and their weights or None."""

    def join(outward: Any, inward: Any) -> Any:
        out = np.empty(len(outward) + len(inward), outward.dtype)
        copy_runs(outward, topology.outgoing.offsets, topology.out_degrees, out, offsets)
        copy_runs(
            inward, topology.incoming.offsets, topology.in_degrees, out, offsets[:-1] + topology.out_degrees
        )
        out.flags.writeable = False
        return out

    topology = graph.topology
    if not graph.directed:
        return topology.outgoing, graph.outgoing_weights if weighted else None
    offsets = topology.outgoing.offsets + topology.incoming.offsets
    arcs = kept(
        graph, "both ways", lambda: make_csr(offsets, join(topology.outgoing[1], topology.incoming[1]))
    )
    return arcs, join(graph.outgoing_weights, graph.incoming_weights) if weighted else None
