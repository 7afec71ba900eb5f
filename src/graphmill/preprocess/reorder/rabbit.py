"""Rabbit Order.

Result: an order in which each community, and each community inside it, is one range. Method: visit the
vertices once, by rising degree. Merge each, with all that has merged into it, into the neighbouring
community that raises modularity most, if any does. A community's arcs are combined only when its turn comes.
Then number the forest of merges depth first. Each arc weighs 1 whichever way it points. The paper
merges on many threads, which makes its order vary; this is its sequential algorithm.

On a long strip one community rolls from vertex to vertex, and combining its arcs each time is quadratic. So,
unlike in the paper, the arcs handed on are rationed, which makes the cost O(m). Arcs that are not handed on
make a later gain look smaller than it is, so every merge still raises modularity.

Paper: Arai, Shiokawa, Yamamuro, Onizuka and Iwamura, "Rabbit Order: Just-in-time Parallel Reordering for
Fast Graph Analysis", IPDPS 2016.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...graph.csr import Csr
from ...graph.grouping import rising_order
from ...graph.topology import Topology
from ...runtime.arrays import Array, index_dtype
from ...runtime.intrinsics import prefetch
from ...runtime.jit import helper, kernel
from ..traits import Cost
from .common.base import Reordering
from .common.slices import in_slices

_AHEAD = 8
_RATION = 8  # pairs handed on for each arc: as many to start with, and as many again as arcs are visited
_NO_LIST, _VISITED = -1, -2
_OWNER, _NEXT, _LENGTH, _HEADER = 0, 1, 2, 3


class _State(NamedTuple):
    """A merged community leaves a list in `pool`: a header, then pairs of a neighbour and a weight."""

    outgoing: Csr
    incoming: Csr
    sides: int  # 1 if `incoming` would only repeat `outgoing`
    total: float
    visits: Array
    parents: Array  # the forest of merges; a root is its own parent
    leaders: Array  # the same, with paths shortened
    strengths: Array  # each community's sum of degrees
    weights: Array  # from the visited community to each other one; 0 between visits
    touched: Array  # where `weights` is not 0
    lists: Array  # the first list left for each vertex that is yet to be visited
    pool: Array
    used: Array
    allowance: Array


@helper
def _add(state: _State, neighbor: int, weight: int, count: int) -> int:
    leaders = state.leaders
    leader = leaders[leaders[neighbor]]
    while leaders[leader] != leader:
        leaders[leader] = leaders[leaders[leader]]
        leader = leaders[leader]
    leaders[neighbor] = state.touched[count] = leader
    before = state.weights[leader]
    state.weights[leader] = before + weight
    return count + (before == 0)


@helper
def _combine(state: _State, vertex: int) -> tuple[int, int]:
    """Fill `weights` and `touched`. Returns how many communities were touched, and the work done."""
    pool, count, work = state.pool, 0, 1
    state.weights[vertex] = 1  # keeps it out of `touched`
    for side in range(state.sides):
        offsets, neighbors = state.incoming if side else state.outgoing
        for arc in range(offsets[vertex], offsets[vertex + 1]):
            count = _add(state, neighbors[arc], 1, count)
        work += offsets[vertex + 1] - offsets[vertex]
    state.allowance[0] += _RATION * work
    at = state.lists[vertex]
    while at >= 0:
        for pair in range(pool[at + _LENGTH]):
            count = _add(state, pool[at + _HEADER + 2 * pair], pool[at + _HEADER + 2 * pair + 1], count)
        work += pool[at + _LENGTH]
        at = pool[at + _NEXT]
    state.weights[vertex], state.lists[vertex] = 0, _VISITED
    return count, work


@helper
def _compact(state: _State) -> None:
    """Close the gaps left by the lists that have been read."""
    pool, lists, at, kept = state.pool, state.lists, 0, 0
    for vertex in range(len(lists)):
        if lists[vertex] != _VISITED:
            lists[vertex] = _NO_LIST
    while at < state.used[0]:
        owner, size = pool[at + _OWNER], _HEADER + 2 * pool[at + _LENGTH]
        if lists[owner] != _VISITED:
            for step in range(size):
                pool[kept + step] = pool[at + step]
            pool[kept + _NEXT], lists[owner] = lists[owner], kept
            kept += size
        at += size
    state.used[0] = kept


@helper
def _visit(state: _State, vertex: int) -> int:
    count, work = _combine(state, vertex)
    if state.used[0] + _HEADER + 2 * count > len(state.pool):
        _compact(state)
    pool, at = state.pool, state.used[0]
    best, best_gain, strength = vertex, 0.0, float(state.strengths[vertex])
    for pair in range(count):
        other = state.touched[pair]
        weight, state.weights[other] = state.weights[other], 0
        pool[at + _HEADER + 2 * pair], pool[at + _HEADER + 2 * pair + 1] = other, weight
        gain = weight * state.total - strength * state.strengths[other]
        is_better = (gain > best_gain) | ((gain == best_gain) & (other < best))
        best, best_gain = other if is_better else best, gain if gain > best_gain else best_gain
    if best_gain > 0:
        state.parents[vertex] = state.leaders[vertex] = best
        state.strengths[best] += state.strengths[vertex]
        if 1 < count <= state.allowance[0] and state.lists[best] != _VISITED:
            state.allowance[0] -= count
            pool[at + _OWNER], pool[at + _NEXT], pool[at + _LENGTH] = best, state.lists[best], count
            state.lists[best], state.used[0] = at, at + _HEADER + 2 * count
    return work


@kernel
def _merge(done: int, budget: int, state: _State) -> int:
    visits = state.visits
    while done < len(visits) and budget > 0:
        if done + 2 * _AHEAD < len(visits):
            far, near = visits[done + 2 * _AHEAD], visits[done + _AHEAD]
            prefetch(state.outgoing.offsets, far)
            prefetch(state.incoming.offsets, far)
            prefetch(state.lists, far)
            prefetch(state.outgoing.neighbors, state.outgoing.offsets[near])
            prefetch(state.incoming.neighbors, state.incoming.offsets[near])
            prefetch(state.pool, state.lists[near])
        budget -= _visit(state, visits[done])
        done += 1
    return done


def merge_forest(topology: Topology) -> tuple[Array, Array]:
    """The vertices in the order visited, and the vertex that each merged into (itself, for a root)."""
    size, sides = topology.num_vertices, 1 + topology.directed
    degrees = topology.outgoing.degrees()
    if topology.directed:
        degrees += topology.incoming.degrees()
    total = sides * topology.num_arcs
    # Unread lists hold at most a pair for each arc and a header for each vertex; the rest is slack.
    room = 3 * total + (_HEADER + 1) * (size + 1)
    dtype = index_dtype(room)
    visits = rising_order(degrees)
    forest = np.arange(size, dtype=visits.dtype), np.arange(size, dtype=visits.dtype), degrees.astype(dtype)
    scratch = np.zeros(size, dtype), np.empty(size + 1, visits.dtype)
    lists = np.full(size, _NO_LIST, dtype), np.empty(room, dtype), np.zeros(1, np.int64)
    arcs = topology.outgoing, topology.incoming, sides, float(total)
    state = _State(*arcs, visits, *forest, *scratch, *lists, np.array([_RATION * total], np.int64))
    in_slices(_merge, size, state, "vertices visited")
    return visits, state.parents


@kernel
def _number(visits: Array, parents: Array, sizes: Array, places: Array, order: Array) -> None:
    """Preorder without a stack: a vertex merges after its children do, and follows its elder siblings."""
    for vertex in visits:
        if parents[vertex] != vertex:
            places[vertex] = sizes[parents[vertex]]
            sizes[parents[vertex]] += sizes[vertex]
    placed = 0
    for vertex in range(len(parents)):
        if parents[vertex] == vertex:
            places[vertex] = placed
            placed += sizes[vertex]
    for turn in range(len(visits) - 1, -1, -1):
        vertex = visits[turn]
        if parents[vertex] != vertex:
            places[vertex] += places[parents[vertex]]
        order[places[vertex]] = vertex


@dataclass(frozen=True, kw_only=True)
class RabbitOrder(Reordering):
    """Communities, and those inside them, each in one range.

    It runs on one thread, so that the order is repeatable. In all, merged communities may hand on 16
    neighbours for each arc of the graph. A large grid that is numbered row by row reaches that limit, and
    gets a looser order.
    """

    method = "rabbit"
    cost = Cost(vertex=170, arc=14)
    gathers = "communities"

    def order(self, topology: Topology) -> Array:
        visits, parents = merge_forest(topology)
        order = np.empty_like(visits)
        _number(visits, parents, np.ones_like(visits), np.empty_like(visits), order)
        return order
