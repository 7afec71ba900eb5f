"""A graph's arcs in either direction, with only as much beside them as a visit reads."""

from typing import NamedTuple

import numpy as np

from ..graph.csr import Csr
from ..graph.graph import Graph
from ..runtime.arrays import NO_FLOATS, Array, frozen, index_dtype
from .request import Request

_NO_EDGES = {size: frozen(np.empty(0, f"i{size}")) for size in (4, 8)}


class Arcs(NamedTuple):
    """`edges` and `weights` are empty unless the visit reads them."""

    offsets: Array
    neighbors: Array
    edges: Array
    weights: Array


def _no_edges(graph: Graph) -> Array:
    return _NO_EDGES[index_dtype(graph.num_edges).itemsize]


def outgoing_arcs(graph: Graph, request: Request) -> Arcs:
    topology = graph.topology
    edges = (
        topology.outgoing_edges if request.reads_edge and not topology.arcs_are_edges else _no_edges(graph)
    )
    weights = graph.outgoing_weights if request.reads_weight else None
    return Arcs(*topology.outgoing, edges, NO_FLOATS if weights is None else weights)


def incoming_arcs(graph: Graph, request: Request) -> Arcs:
    topology = graph.topology
    edges = topology.incoming_edges if request.reads_edge else _no_edges(graph)
    weights = graph.incoming_weights if request.reads_weight else None
    return Arcs(*topology.incoming, edges, NO_FLOATS if weights is None else weights)


def summed_rows(graph: Graph, weighted: bool, outward: bool) -> tuple[Csr, Array | None]:
    """The rows and weights that `sum_neighbors` reads."""
    if outward:
        return graph.topology.outgoing, graph.outgoing_weights if weighted else None
    return graph.topology.incoming, graph.incoming_weights if weighted else None
