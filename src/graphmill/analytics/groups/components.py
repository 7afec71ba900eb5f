"""Connected components; weak ones if the graph is directed.

Result: for each vertex, the smallest id in its component.

Method: a concurrent union-find whose links point to smaller vertices. The first two edges of most
vertices are linked first, which usually joins most of the largest component. A sample finds that
component, and its vertices then skip their other edges: any edge that leaves it is seen from its
other end. Where the operators sweep all arcs anyway, as out of core, each is simply linked.

Paper: Sutton, Ben-Nun and Barak, "Optimizing Parallel Graph Connectivity Computation via Subgraph
Sampling" (Afforest), IPDPS 2018.
"""

from typing import NamedTuple

import numpy as np

from ...graph.graph import Graph
from ...graph.views import kept
from ...operators.advance import advance
from ...operators.elementwise import filter, for_each
from ...operators.engine import current_engine
from ...operators.frontier import Frontier
from ...operators.placement import counting, empty, resident, to_host
from ...runtime.arrays import NO_INTEGERS, Array
from ...runtime.gpu.choice import current_device
from ...runtime.intrinsics import prefetch
from ..declaration import algorithm, verifier
from ..results import PerVertex, group_sizes
from ..union_find import flatten, link
from ..verification import named_by_smallest, require
from ._labels import smallest_ids

_SAMPLES, _WORTH_A_SAMPLE = 1024, 1 << 14  # vertices, and arcs
_AHEAD = 16
_NO_COMPONENT = -1


class _Forest(NamedTuple):
    parents: Array
    seconds: Array
    offsets: Array
    neighbors: Array
    in_offsets: Array  # empty unless incoming arcs need a pass of their own
    in_neighbors: Array
    skipped: int


class _Sweep(NamedTuple):
    parents: Array


def _hook(vertex: int, state: _Forest) -> None:
    """A link to a smaller neighbour needs no search and no atomic, while only its own vertex is linked."""
    if vertex + _AHEAD < len(state.parents):
        prefetch(state.neighbors, state.offsets[vertex + _AHEAD])
    first, last = state.offsets[vertex], state.offsets[vertex + 1]
    one = other = vertex
    if first < last:
        one, other = state.neighbors[first], state.neighbors[min(first + 1, last - 1)]
    state.parents[vertex] = min(vertex, one)
    state.seconds[vertex] = other


def _link_second(vertex: int, state: _Forest) -> None:
    one, other = state.parents[vertex], state.parents[state.seconds[vertex]]
    if state.parents[one] != state.parents[other]:
        link(one, other, state.parents)


def _link_other_edges(vertex: int, state: _Forest) -> None:
    is_alone = state.offsets[vertex] == state.offsets[vertex + 1] and len(state.in_offsets) == 0
    if (state.parents[vertex] == state.skipped) | is_alone:
        return
    for arc in range(state.offsets[vertex], state.offsets[vertex + 1]):
        if state.parents[vertex] != state.parents[state.neighbors[arc]]:
            link(vertex, state.neighbors[arc], state.parents)
    if len(state.in_offsets):
        for arc in range(state.in_offsets[vertex], state.in_offsets[vertex + 1]):
            link(vertex, state.in_neighbors[arc], state.parents)


def _link_ends(src: int, dst: int, edge: int, weight: float, state: _Forest) -> bool:
    link(src, dst, state.parents)
    return False


def _is_apart(vertex: int, state: _Forest) -> bool:
    return state.parents[vertex] != state.parents[state.skipped]


def _link_rest_on_gpu(graph: Graph, vertices: Frontier, state: _Forest) -> None:
    """`advance` shares a hub's edges among threads. The largest hub stands in for the sample."""
    if not graph.directed:
        hub = kept(graph, "hub", lambda: int(graph.topology.out_degrees.argmax()))
        vertices = filter(graph, vertices, _is_apart, state._replace(skipped=hub))
    advance(graph, vertices, _link_ends, state, direction="push")


def _link_rest(graph: Graph, vertices: Frontier, state: _Forest) -> None:
    topology, parents = graph.topology, state.parents
    if topology.has_incoming:  # building a transpose would cost more than skipping saves
        roots, counts = np.unique(parents[:: len(parents) // _SAMPLES | 1], return_counts=True)
        state = state._replace(skipped=int(roots[counts.argmax()]))
        if graph.directed:
            state = state._replace(in_offsets=topology.incoming[0], in_neighbors=topology.incoming[1])
    for_each(graph, vertices, _link_other_edges, state)


def _link_by_rows(graph: Graph, vertices: Frontier, parents: Array, on_gpu: bool) -> None:
    offsets, neighbors = map(resident, graph.topology.outgoing)
    state = _Forest(
        parents, empty(len(parents), parents.dtype), offsets, neighbors, NO_INTEGERS, neighbors, _NO_COMPONENT
    )
    if graph.num_arcs < _WORTH_A_SAMPLE:
        for_each(graph, vertices, _link_other_edges, state)
    else:
        for action in (_hook, flatten, _link_second, flatten):
            for_each(graph, vertices, action, state)
        (_link_rest_on_gpu if on_gpu else _link_rest)(graph, vertices, state)
    for_each(graph, vertices, flatten, state)


def _link_if_apart(src: int, dst: int, edge: int, weight: float, state: _Sweep) -> bool:
    if state.parents[src] != state.parents[dst]:
        link(src, dst, state.parents)
    return False


def _link_by_sweep(graph: Graph, vertices: Frontier, parents: Array) -> None:
    advance(graph, vertices, _link_if_apart, _Sweep(parents), direction="pull")
    for_each(graph, vertices, flatten, _Sweep(parents))


@algorithm(
    PerVertex("component"),
    group_sizes("components"),
    access="traversal",
    out_of_core=True,
    aliases=("connected-components", "weakly-connected-components"),
)
def components(graph: Graph, *, device: str | None = None) -> Array:
    """Find the connected components.

    Direction and weights are ignored, so a directed graph gives its weak components.

    Args:
        graph: The graph.
        device: "cpu", "cuda", "hip" or "opencl". By default it is the current one; see `on_device`.

    Returns:
        For each vertex, the smallest id in its component.

    Example:
        >>> triangles = gm.Graph.from_edges([0, 1, 2, 3, 4, 5], [1, 2, 0, 4, 5, 3])
        >>> gm.components(triangles).tolist()
        [0, 0, 0, 3, 3, 3]
    """
    topology = graph.topology
    if graph.num_vertices == 0:
        return graph.ids.copy()
    vertices, parents = Frontier.all_vertices(graph), counting(graph.num_vertices, topology.vertex_dtype)
    if current_engine(graph).streams_arcs:
        _link_by_sweep(graph, vertices, parents)
    else:
        _link_by_rows(graph, vertices, parents, current_device() is not None)
    return smallest_ids(graph, to_host(parents), roots_are_least=True)


@verifier(components)
def _verify(graph: Graph, labels: Array) -> None:
    """SciPy finds the same components."""
    from scipy.sparse.csgraph import connected_components

    _, component = connected_components(graph.with_weights(None).to_scipy(), directed=False)
    require(graph, labels == named_by_smallest(graph, component), "SciPy gives another component")
