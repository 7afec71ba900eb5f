"""Moves as much as can be moved from the vertices that hold an excess to one target.

Method: a vertex's height is at most its distance to the target along unused capacity. Vertices with an excess
take turns to push it one step down, and rise if they cannot. After each pass's worth of work, a search from
the target makes the heights exact, and Python can see Ctrl-C.

By itself that takes quadratic time beside a hub, whose narrow edges make all distances short. So now and then
a sweep moves every excess along the widest ways instead, however long they are, joining small amounts up as
it goes. Sweeps that achieve little become ever rarer.

Paper: Goldberg and Tarjan, "A New Approach to the Maximum-Flow Problem", JACM 1988. It has no sweeps.
"""

import math
from typing import NamedTuple

import numpy as np

from ...graph.grouping import Grouping
from ...runtime.arrays import Array
from ...runtime.intrinsics import prefetch, stack_array
from ...runtime.jit import helper, kernel
from ...runtime.phases import progress

_NONE = -1
_AHEAD = 8
_WIDTHS = 64  # a width is the logarithm of an unused capacity, rounded down
_PASSES_PER_SWEEP = 4  # about what a sweep costs


class Network(NamedTuple):
    """Each link is two arcs, which are each other's mates."""

    offsets: Array
    heads: Array
    mates: Array
    unused: Array  # each arc's capacity, less its flow, plus its mate's flow


def new_network(size: int, tails: Array, heads: Array, forth: Array, back: Array) -> tuple[Network, Array]:
    """Of links with a capacity each way. Also gives each link's arc from tail to head."""
    by_tail = Grouping(np.concatenate([tails, heads]), size)
    arcs = by_tail.order() if by_tail.slots is None else by_tail.slots
    columns = (heads, tails), (arcs[len(tails) :], arcs[: len(tails)]), (forth, back)
    arranged = (by_tail.arrange(np.concatenate(halves)) for halves in columns)
    return Network(by_tail.offsets, *arranged), arcs[: len(tails)].copy()


class _Search(NamedTuple):
    """What a search backwards from the target leaves."""

    order: Array
    heights: Array  # the number of vertices, for those that cannot reach the target
    next_arcs: Array  # where each vertex first tries to push


def _new_search(network: Network) -> _Search:
    size, dtype = len(network.offsets) - 1, network.heads.dtype
    return _Search(np.empty(size, dtype), np.empty(size, dtype), np.empty(size, np.int64))


@helper
def _prefetch_arcs(network: Network, vertex: int) -> None:
    prefetch(network.heads, network.offsets[vertex])
    prefetch(network.mates, network.offsets[vertex])


@kernel
def _search_by_distance(network: Network, target: int, search: _Search, outwards: bool) -> int:
    """Returns the number of vertices found. `outwards` follows unused capacity from the target instead."""
    size = len(search.heights)
    for vertex in range(size):
        search.heights[vertex], search.next_arcs[vertex] = size, network.offsets[vertex]
    search.heights[target], search.order[0] = 0, target
    index, found = 0, 1
    while index < found:
        _prefetch_arcs(network, search.order[min(index + _AHEAD, found - 1)])
        vertex = search.order[index]
        for arc in range(network.offsets[vertex], network.offsets[vertex + 1]):
            other = network.heads[arc]
            if search.heights[other] == size and network.unused[arc if outwards else network.mates[arc]]:
                search.heights[other], search.order[found] = search.heights[vertex] + 1, other
                found += 1
        index += 1
    return found


@kernel
def _search_by_width(
    network: Network, excess: Array, target: int, search: _Search, widths: Array, following: Array
) -> int:
    """Prim's search, with a queue of arcs for each width, until it has found every excess.

    A vertex's height is its place in the order.
    """
    size, wanted = len(search.heights), 0
    firsts, lasts = stack_array(_WIDTHS, np.int64), stack_array(_WIDTHS, np.int64)
    for width in range(_WIDTHS):
        firsts[width] = _NONE
    for vertex in range(size):
        search.heights[vertex], widths[vertex] = size, _NONE
        wanted += excess[vertex] > 0
    vertex, found, widest = target, 0, 0
    while True:
        search.heights[vertex], search.order[found] = found, vertex
        found, wanted = found + 1, wanted - (excess[vertex] > 0)
        if not wanted:
            return found
        for arc in range(network.offsets[vertex], network.offsets[vertex + 1]):
            other = network.heads[arc]
            if search.heights[other] == size and network.unused[network.mates[arc]] >> (widths[other] + 1):
                width = widths[other] = int(math.log2(network.unused[network.mates[arc]]))
                _prefetch_arcs(network, other)
                if firsts[width] == _NONE:
                    firsts[width] = arc
                else:
                    following[lasts[width]] = arc
                lasts[width], following[arc], widest = arc, _NONE, max(widest, width)
        while search.heights[vertex] < size:
            while firsts[widest] == _NONE:
                if widest == 0:
                    return found
                widest -= 1
            arc = firsts[widest]
            vertex, firsts[widest] = network.heads[arc], following[arc]
            if search.heights[vertex] == size:
                search.next_arcs[vertex] = network.mates[arc]


@helper
def _push(vertex: int, arc: int, network: Network, excess: Array) -> None:
    amount = min(excess[vertex], network.unused[arc])
    network.unused[arc] -= amount
    network.unused[network.mates[arc]] += amount
    excess[network.heads[arc]] += amount
    excess[vertex] -= amount


@helper
def _push_below(vertex: int, height: int, network: Network, excess: Array, search: _Search) -> None:
    for arc in range(network.offsets[vertex], network.offsets[vertex + 1]):
        if search.heights[network.heads[arc]] < height:
            _push(vertex, arc, network, excess)


@kernel
def _sweep(network: Network, excess: Array, search: _Search, found: int) -> None:
    """From the last vertex found to the first, each pushes along its widest way, and then along any other.

    Before that it fills the arcs that get further than the widest does, which its excess would else pass by.
    """
    for place in range(found - 1, 0, -1):
        vertex = search.order[place]
        if excess[vertex]:
            widest = search.next_arcs[vertex]
            _push_below(vertex, search.heights[network.heads[widest]], network, excess, search)
            _push(vertex, widest, network, excess)
        if excess[vertex]:
            _push_below(vertex, place, network, excess, search)


@helper
def _rise(vertex: int, network: Network, search: _Search) -> None:
    lowest = len(search.heights) - 1
    for arc in range(network.offsets[vertex], network.offsets[vertex + 1]):
        if search.heights[network.heads[arc]] < lowest and network.unused[arc]:
            lowest, search.next_arcs[vertex] = search.heights[network.heads[arc]], arc
    search.heights[vertex] = lowest + 1


@kernel
def _take_turns(network: Network, excess: Array, search: _Search, found: int, ring: Array) -> bool:
    """Whether there is more to do after one pass's worth of work."""
    size, turn, end = len(excess), 0, 0
    budget = size + len(network.heads)
    for place in range(found - 1, 0, -1):
        ring[end] = search.order[place]
        end += excess[search.order[place]] > 0
    while turn < end and budget > 0:
        vertex = ring[turn % size]
        turn += 1
        for arc in range(search.next_arcs[vertex], network.offsets[vertex + 1]):
            other, search.next_arcs[vertex] = network.heads[arc], arc
            budget -= 1
            if network.unused[arc] and search.heights[other] < search.heights[vertex]:
                ring[end % size] = other
                end += excess[other] == 0 and search.heights[other] > 0
                _push(vertex, arc, network, excess)
                if not excess[vertex]:
                    break
        if excess[vertex]:
            _rise(vertex, network, search)
            budget -= network.offsets[vertex + 1] - network.offsets[vertex]
            ring[end % size] = vertex
            end += search.heights[vertex] < size
    return turn < end


def drain(network: Network, excess: Array, target: int) -> None:
    """Changes `excess` and `network.unused`. What cannot reach the target is left along the way."""
    search, ring = _new_search(network), np.empty(len(excess), network.heads.dtype)
    scratch = np.empty(len(excess), np.int8), np.empty_like(network.mates)
    passes, gain = 1, 0
    while True:
        before = excess[target]
        _sweep(network, excess, search, _search_by_width(network, excess, target, search, *scratch))
        if excess.sum() == excess[target]:
            return
        passes = 1 if excess[target] - before >= _PASSES_PER_SWEEP * gain else _PASSES_PER_SWEEP * passes
        before = excess[target]
        for _ in range(passes):
            found = _search_by_distance(network, target, search, False)
            if not _take_turns(network, excess, search, found, ring):
                return
            progress(f"a flow of {excess[target]:,}")
        gain = (excess[target] - before) // passes + 1


def reached_from(network: Network, source: int) -> Array:
    """For each vertex, whether unused capacity leads there."""
    search = _new_search(network)
    _search_by_distance(network, source, search, True)
    return search.heights < len(search.heights)
