"""Maximum flow and minimum cut.

Result: the greatest flow from a source to a sink, each edge's part in it, and a cut of that capacity.

Method: SciPy's, which is Dinic's. The cut is what the source still reaches along unused capacity.
"""

from typing import NamedTuple

import numpy as np

from ..errors import InputError, LimitError
from ..graph.graph import Graph
from ..runtime.arrays import Array
from .arguments import require_cpu, source_position
from .csgraph import matrix_of, require_scipy_size
from .verification import edge_positions, insist, require
from .weights import default_weights, refuse_edge

_LARGEST_CAPACITY = 2**31 - 1


class MaxFlow(NamedTuple):
    """`flows` is an edge array, negative where an undirected edge carries flow from target to source."""

    value: int
    flows: Array
    source_side: Array


def _capacities(graph: Graph) -> Array:
    if graph.weights is None:
        return np.ones(graph.num_edges, np.int64)
    wrong = (
        (graph.weights < 0) | (graph.weights > _LARGEST_CAPACITY) | (graph.weights != np.floor(graph.weights))
    )
    refuse_edge(graph, wrong, f"capacities must be whole numbers from 0 to {_LARGEST_CAPACITY:,}; scale them")
    return graph.weights.astype(np.int64)


def _share_out(keys: Array, totals: Array, capacities: Array) -> Array:
    """Each pair's flow over its parallel edges, filling the earlier ones first."""
    order = np.argsort(keys, kind="stable")
    before = np.cumsum(capacities[order]) - capacities[order]
    before -= np.maximum.accumulate(np.where(np.diff(keys[order], prepend=-1) != 0, before, 0))
    shares = np.empty_like(capacities)
    shares[order] = np.clip(totals[order] - before, 0, capacities[order])
    return shares


def max_flow(
    graph: Graph, source: int | str, sink: int | str, *, weighted: bool | str | None = None
) -> MaxFlow:
    """Weights are capacities: whole numbers, or 1 if there are none. Parallel edges add up.

    `weighted` names an edge column to use instead, or is False for capacities of 1.
    """
    require_cpu("max_flow")
    from scipy.sparse.csgraph import breadth_first_order, maximum_flow

    graph = default_weights(graph, weighted, "maximum flow")
    require_scipy_size(graph, "maximum flow")
    start, end = source_position(graph, source), source_position(graph, sink, "sink")
    if len(start) == 0 or start == end:
        raise InputError("maximum flow needs a source and a sink that differ")
    size, (sources, targets) = graph.num_vertices, edge_positions(graph)
    capacities = _capacities(graph) * (sources != targets)
    network = matrix_of(sources, targets, size, capacities)
    network = network if graph.directed else network + network.T
    both_ways = (network + network.T).tocoo()
    if both_ways.data.max(initial=0) > _LARGEST_CAPACITY:
        one, other = graph.ids[[end[both_ways.data.argmax()] for end in both_ways.coords]].tolist()
        raise LimitError(
            f"the capacities between {one!r} and {other!r}, both ways together, pass {_LARGEST_CAPACITY:,}; "
            "an undirected edge counts twice"
        )
    flow = maximum_flow(network.astype(np.int32), int(start[0]), int(end[0])).flow.astype(np.int64)
    source_side = np.zeros(size, np.bool_)
    source_side[breadth_first_order((network - flow) > 0, start[0], return_predecessors=False)] = True
    flow.sort_indices()
    net = flow[sources, targets] if len(sources) else np.zeros(0, np.int64)
    net = np.maximum(net, 0) if graph.directed else net
    if not graph.directed:  # parallel edges may be listed either way round
        sources, targets = np.minimum(sources, targets), np.maximum(sources, targets)
    flows = np.sign(net) * _share_out(sources.astype(np.int64) * size + targets, np.abs(net), capacities)
    return MaxFlow(int(flow[start].sum()), flows, source_side)


def verify_max_flow(
    graph: Graph, result: MaxFlow, source: int | str, sink: int | str, *, weighted: bool | str | None = None
) -> None:
    """A flow that fits and is conserved is greatest if some cut has exactly its value."""
    graph = default_weights(graph, weighted, "maximum flow")
    (start,), (end,) = source_position(graph, source), source_position(graph, sink, "sink")
    (sources, targets), capacities, (value, flows, side) = edge_positions(graph), _capacities(graph), result
    insist(
        (abs(flows) <= capacities).all() and not (graph.directed and (flows < 0).any()), "a flow does not fit"
    )
    surplus = np.bincount(targets, flows, graph.num_vertices) - np.bincount(
        sources, flows, graph.num_vertices
    )
    surplus[[start, end]] += [value, -value]
    require(graph, surplus == 0, "flow is not conserved")
    crossing = side[sources] & ~side[targets] if graph.directed else side[sources] != side[targets]
    insist(
        side[start] and not side[end] and capacities[crossing].sum() == value, "the cut has another capacity"
    )
