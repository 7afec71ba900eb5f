"""Maximum flow and minimum cut.

Result: the greatest flow from a source to a sink, each edge's part in it, and a cut of that capacity.

Method: fill the source's edges, and move as much of that as possible to the sink (`_push_relabel.py`). The
rest goes back the way it came. The cut is what the source still reaches along unused capacity.
"""

from typing import NamedTuple

import numpy as np

from ...errors import InputError
from ...graph.csr import make_csr
from ...graph.derive import without_repeats
from ...graph.graph import Graph
from ...graph.grouping import Grouping, place, take
from ...graph.views import kept
from ...runtime.arrays import Array
from ...runtime.jit import kernel
from ..arguments import VertexId, source_position
from ..declaration import algorithm, verifier
from ..results import PerEdge, one_fact
from ..verification import insist, require
from ..weights import default_weights, refuse_edge
from ._push_relabel import Network, drain, new_network, reached_from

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


def _links(size: int, lows: Array, highs: Array) -> tuple[Array, Array, Array]:
    """The ends of each pair of vertices that has an edge, and each edge's pair."""
    by_low = Grouping(lows, size)
    pairs, kept_as, _ = without_repeats(make_csr(by_low.offsets, by_low.arrange(highs)))
    return pairs.sources(), pairs.neighbors, place(kept_as, by_low.order())


class _Pipes(NamedTuple):
    """A graph's edges as an empty network, with each edge's capacity and its arc from source to target."""

    network: Network
    capacities: Array
    arcs: Array


def _pipes(graph: Graph) -> _Pipes:
    size, (sources, targets) = graph.num_vertices, graph.topology.edge_positions()
    capacities, rises = _capacities(graph) * (sources != targets), sources < targets
    lows, highs, links = _links(size, np.minimum(sources, targets), np.maximum(sources, targets))
    forth = back = np.zeros(len(lows), np.int64)
    np.add.at(forth, links, capacities * rises if graph.directed else capacities)
    if graph.directed:
        back = np.zeros_like(forth)
        np.add.at(back, links, capacities * ~rises)
    network, arcs = new_network(size, lows, highs, forth, back)
    arcs = take(arcs, links)
    return _Pipes(network, capacities.astype(np.int32), np.where(rises, arcs, take(network.mates, arcs)))


@kernel
def _share_out(pipes: _Pipes, unused: Array, directed: bool, flows: Array) -> None:
    """Each link's flow over its parallel edges, filling the earlier ones first. It uses `unused` up."""
    for edge in range(len(flows)):
        arc, capacity = pipes.arcs[edge], pipes.capacities[edge]
        flow = flows[edge] = max(
            min(pipes.network.unused[arc] - unused[arc], capacity), 0 if directed else -capacity
        )
        if flow:
            unused[arc] += flow
            unused[pipes.network.mates[arc]] -= flow


def _fill(network: Network, capacities: Array, source: int, sink: int) -> int:
    """Put a greatest flow into the network, and give its value."""
    excess = np.zeros(len(network.offsets) - 1, np.int64)
    own = slice(network.offsets[source], network.offsets[source + 1])
    excess[network.heads[own]] = capacities[own]
    network.unused[own] = network.unused[network.mates[own]] = 0
    drain(network, excess, sink)
    value, excess[sink] = int(excess[sink]), 0
    network.unused[network.mates[own]] = capacities[network.mates[own]] + capacities[own]
    if excess.any():
        spare = np.minimum(network.unused, capacities)  # set aside, so that flow is only ever taken back
        network.unused[:] -= spare
        drain(network, excess, source)
        network.unused[:] += spare
    return value


def _crosses_cut(graph: Graph, source_side: Array) -> Array:
    one, other = (source_side[ends] for ends in graph.topology.edge_positions())
    return one & ~other if graph.directed else one != other


def _columns(graph: Graph, result: MaxFlow) -> tuple[Array, Array]:
    return result.flows, _crosses_cut(graph, result.source_side)


@algorithm(PerEdge("flow", "cut", columns=_columns), one_fact("value", lambda flow: flow.value))
def max_flow(
    graph: Graph, source: VertexId, sink: VertexId, *, weighted: bool | str | None = None
) -> MaxFlow:
    """Find the greatest flow from a source to a sink, and a minimum cut.

    Capacities must be whole numbers below 2^31, and those of parallel edges add up. There may be many
    greatest flows, and you get one of them. It runs on one thread. The graph keeps the network that
    the first call builds, about 40 bytes for each edge, so further sources and sinks cost less.

    Args:
        graph: The graph.
        source: The id of the vertex to start from.
        sink: The id of the vertex where the flow ends.
        weighted: The name of an edge column to use as capacities, or False for capacities of 1. By default
            they are the graph's weights.

    Returns:
        A `MaxFlow`: its `value`, the `flows` along `graph.edges()`, and `source_side`, a mask of the
        vertices in the smallest source side of a minimum cut.

    Example:
        >>> pipes = gm.Graph.from_edges([0, 1, 0], [1, 2, 2], [3, 4, 9])
        >>> gm.max_flow(pipes, 0, 2).value
        12
    """
    graph = default_weights(graph, weighted, "maximum flow")
    start, end = source_position(graph, source), source_position(graph, sink, "sink")
    if len(start) == 0 or start == end:
        raise InputError("maximum flow needs a source and a sink that differ")
    pipes = kept(graph, "pipes", lambda: _pipes(graph))
    network = pipes.network._replace(unused=pipes.network.unused.copy())
    value = _fill(network, pipes.network.unused, int(start[0]), int(end[0]))
    source_side, flows = reached_from(network, int(start[0])), np.empty(graph.num_edges, np.int64)
    _share_out(pipes, network.unused, graph.directed, flows)
    return MaxFlow(value, flows, source_side)


@verifier(max_flow)
def _verify(
    graph: Graph, result: MaxFlow, source: VertexId, sink: VertexId, weighted: bool | str | None
) -> None:
    """The flow fits and is conserved, and the cut has exactly its value."""
    graph = default_weights(graph, weighted, "maximum flow")
    (start,), (end,) = source_position(graph, source), source_position(graph, sink, "sink")
    (sources, targets), capacities = graph.topology.edge_positions(), _capacities(graph)
    value, flows, side = result
    insist(
        (abs(flows) <= capacities).all() and not (graph.directed and (flows < 0).any()), "a flow does not fit"
    )
    surplus = np.bincount(targets, flows, graph.num_vertices) - np.bincount(
        sources, flows, graph.num_vertices
    )
    surplus[[start, end]] += [value, -value]
    require(graph, surplus == 0, "flow is not conserved")
    crossing = _crosses_cut(graph, side)
    insist(
        side[start] and not side[end] and capacities[crossing].sum() == value, "the cut has another capacity"
    )
