"""An approximate Cholesky factor of a Laplacian, to precondition solves.

Method: eliminating a vertex joins its neighbours by a clique. In its place goes a random tree whose expected
Laplacian is the clique's, so the edges never grow in number. Vertices go in the order of their numbers.

Paper: Gao, Kyng and Spielman, "Robust and Practical Solution of Laplacian Equations by Approximate
Elimination", 2023.
"""

from typing import NamedTuple

import numpy as np

from ....runtime.arrays import Array
from ....runtime.jit import helper, kernel
from ....runtime.phases import progress
from ....runtime.random import random_bits

_ENTRIES_PER_CALL = 1 << 21


class Factor(NamedTuple):
    """Row v has the later vertices that v was joined to, and their shares of its weighted degree."""

    offsets: Array
    neighbors: Array
    shares: Array
    inverse_degrees: Array  # 0 for the last vertex of a component, which is thereby grounded


class _Edges(NamedTuple):
    """Each is in a linked list at its lower end."""

    first: Array
    following: Array
    higher: Array
    weights: Array


@helper
def _link(edges: _Edges, edge: int, one: int, other: int) -> None:
    lower = min(one, other)
    edges.higher[edge], edges.following[edge] = max(one, other), edges.first[lower]
    edges.first[lower] = edge


@kernel
def _link_all(edges: _Edges, sources: Array, targets: Array) -> None:
    for edge in range(len(sources)):
        _link(edges, edge, sources[edge], targets[edge])


@helper
def _gather(edges: _Edges, vertex: int, star: Array, edge_to: Array) -> int:
    """One edge to each neighbour, with the weight of all."""
    size, edge = 0, edges.first[vertex]
    while edge >= 0:
        other = edges.higher[edge]
        if edge_to[other] < 0:
            edge_to[other] = star[size] = edge
            size += 1
        else:
            edges.weights[edge_to[other]] += edges.weights[edge]
        edge = edges.following[edge]
    for at in range(size):
        edge_to[edges.higher[star[at]]] = -1
    return size


@helper
def _sort_by_weight(star: Array, size: int, weights: Array) -> None:
    """Shell sort, since a kernel cannot allocate."""
    gap = size
    while gap > 1:
        gap = max(gap * 5 // 11, 1)
        for last in range(gap, size):
            edge, at = star[last], last
            while at >= gap and weights[star[at - gap]] > weights[edge]:
                star[at] = star[at - gap]
                at -= gap
            star[at] = edge


@kernel
def _eliminate(
    vertex: int, edges: _Edges, factor: Factor, star: Array, edge_to: Array, sums: Array, key: int
) -> int:
    """From `vertex` on, while any row is sure to fit. Gives the next vertex."""
    vertices, end = len(edges.first), factor.offsets[vertex] + _ENTRIES_PER_CALL
    while vertex < vertices and factor.offsets[vertex] < min(end, len(factor.shares) - vertices):
        size, first, total = _gather(edges, vertex, star, edge_to), factor.offsets[vertex], 0.0
        _sort_by_weight(star, size, edges.weights)
        for at in range(size):
            total += edges.weights[star[at]]
            sums[at] = total
        for at in range(size):
            factor.neighbors[first + at] = edges.higher[star[at]]
            factor.shares[first + at] = edges.weights[star[at]] / total
        for at in range(size - 1):
            rest, low, high = total - sums[at], at + 1, size - 1
            point = sums[at] + rest * (random_bits(key, first + at) / 2.0**63)
            while low < high:
                middle = (low + high) // 2
                low, high = (middle + 1, high) if sums[middle] <= point else (low, middle)
            edges.weights[star[at]] *= rest / total
            _link(edges, star[at], factor.neighbors[first + at], factor.neighbors[first + low])
        factor.inverse_degrees[vertex] = 1 / total if size else 0.0
        factor.offsets[vertex + 1] = first + size
        vertex += 1
    return vertex


def approximate_factor(vertices: int, sources: Array, targets: Array, weights: Array, key: int) -> Factor:
    """Of edges with positive weights, and no loops."""
    count, kind = len(weights), sources.dtype
    edges = _Edges(np.full(vertices, -1), np.empty(count, np.int64), np.empty(count, kind), weights.copy())
    _link_all(edges, sources, targets)
    scratch = np.empty(vertices, np.int64), np.full(vertices, -1), np.empty(vertices)
    room = 2 * (count + vertices)
    factor = Factor(
        np.zeros(vertices + 1, np.int64), np.empty(room, kind), np.empty(room), np.empty(vertices)
    )
    done = 0
    while (done := _eliminate(done, edges, factor, *scratch, key)) < vertices:
        progress(f"factor, vertex {done:,} of {vertices:,}")
        if factor.offsets[done] >= room - vertices:
            room += room // 2
            factor = factor._replace(
                neighbors=np.resize(factor.neighbors, room), shares=np.resize(factor.shares, room)
            )
    return factor
