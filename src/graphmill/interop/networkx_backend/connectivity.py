"""Components. NetworkX has already refused the wrong kind of graph when these run."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from ...analytics.groups.components import components
from ...analytics.groups.strong_components import strong_components
from ...graph.csr import Csr
from ...runtime.arrays import Array
from ...runtime.jit import kernel
from .converted import Converted


def _groups(G: Converted, labels: Array) -> Iterator[set[Any]]:
    """The nodes of each label, by ascending label."""
    order = np.argsort(labels, kind="stable")
    starts = np.flatnonzero(np.diff(labels[order], prepend=-1)).tolist()
    nodes = G.named(order)
    return (set(nodes[start:stop]) for start, stop in pairwise([*starts, len(nodes)]))


def _count(labels: Array) -> int:
    """A label is the smallest vertex of its component."""
    return int(np.count_nonzero(labels == np.arange(len(labels))))


def connected_components(G: Converted) -> Iterator[set[Any]]:
    return _groups(G, components(G.graph))


def number_connected_components(G: Converted) -> int:
    return _count(components(G.graph))


def is_connected(G: Converted) -> bool:
    return not components(G.graph).any()


def node_connected_component(G: Converted, n: Any) -> set[Any]:
    vertex = G.find(n)
    if vertex is None:
        raise KeyError(n)
    labels = components(G.graph)
    return set(G.named(np.flatnonzero(labels == labels[vertex])))


weakly_connected_components = connected_components
number_weakly_connected_components = number_connected_components
is_weakly_connected = is_connected


@kernel
def _time_exits(arcs: Csr, labels: Array, next_arc: Array, path: Array, left_at: Array) -> None:
    """When a depth-first search last leaves each label. `next_arc` is -1 until a vertex is entered."""
    clock = 0
    for root in range(len(labels)):
        if next_arc[root] >= 0:
            continue
        depth, path[0], next_arc[root] = 0, root, arcs.offsets[root]
        while depth >= 0:
            vertex = path[depth]
            if next_arc[vertex] == arcs.offsets[vertex + 1]:
                left_at[labels[vertex]] = clock
                clock += 1
                depth -= 1
                continue
            target = arcs.neighbors[next_arc[vertex]]
            next_arc[vertex] += 1
            if next_arc[target] < 0:
                depth += 1
                path[depth], next_arc[target] = target, arcs.offsets[target]


def strongly_connected_components(G: Converted) -> Iterator[set[Any]]:
    """In the order of Tarjan's search, which is reverse topological: `nx.condensation` numbers by it."""
    labels = strong_components(G.graph).astype(np.int64)
    next_arc, path, left_at = np.full((3, len(G)), -1, np.int64)
    _time_exits(G.arcs, labels, next_arc, path, left_at)
    return _groups(G, left_at[labels])


def number_strongly_connected_components(G: Converted) -> int:
    return _count(strong_components(G.graph))


def is_strongly_connected(G: Converted) -> bool:
    return not strong_components(G.graph).any()
