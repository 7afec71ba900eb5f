"""Sixty-four breadth-first searches at once, each in one bit of a word.

Searches that reach a vertex at the same depth read its row once, so this pays where depths are few.

Paper: Then et al., "The More the Merrier: Efficient Multi-Source Graph Traversal", VLDB 2014.
"""

from typing import NamedTuple

import numpy as np

from ..graph.csr import Csr
from ..runtime.arrays import Array

WIDTH = 64
BYTES_PER_VERTEX = 40


class BitSearches(NamedTuple):
    """All but the graph have a row for each lane."""

    offsets: Array
    neighbors: Array
    seen: Array  # for each vertex, the searches that have reached it
    offered: Array  # those that come to it in this round
    frontier: Array
    arrivals: Array  # for each vertex of the frontier, the searches that are there
    touched: Array  # the vertices with an offer
    reached: Array  # those that any search has seen; the first cell counts them
    tally: Array  # word k holds bit k of each search's count of new vertices


def new_bit_searches(arcs: Csr, lanes: int) -> BitSearches:
    shape, dtype = (lanes, arcs.num_rows + 1), arcs.neighbors.dtype
    seen, offered, arrivals = np.zeros((3, *shape), np.int64)
    frontier, touched, reached = np.zeros((3, *shape), dtype)
    tally = np.zeros((lanes, WIDTH), np.int64)
    return BitSearches(*arcs, seen, offered, frontier, arrivals, touched, reached, tally)


def offer(vertex: int, searches: int, touched: int, lane: int, search: BitSearches) -> int:
    """Returns the new number of vertices with an offer."""
    before = search.offered[lane, vertex]
    search.touched[lane, touched], search.offered[lane, vertex] = vertex, before | searches
    return touched + (before == 0)


def accept_offers(touched: int, lane: int, search: BitSearches) -> int:
    """Make the next frontier, tally what is new to each search, and return the frontier's size."""
    size = 0
    for index in range(touched):
        vertex = search.touched[lane, index]
        seen = search.seen[lane, vertex]
        new = search.offered[lane, vertex] & ~seen
        search.offered[lane, vertex], search.seen[lane, vertex] = 0, seen | new
        if seen == 0:
            search.reached[lane, 0] += 1
            search.reached[lane, search.reached[lane, 0]] = vertex
        search.frontier[lane, size], search.arrivals[lane, size] = vertex, new
        size += new != 0
        digit = 0
        while new:  # adds 1 to the count of each of these searches, with the carries side by side
            search.tally[lane, digit], new = search.tally[lane, digit] ^ new, search.tally[lane, digit] & new
            digit += 1
    return size


def spread(size: int, lane: int, search: BitSearches) -> int:
    """Offer the frontier's searches to its neighbours, and return how many of those there are."""
    touched = 0
    for index in range(size):
        vertex, searches = search.frontier[lane, index], search.arrivals[lane, index]
        for arc in range(search.offsets[vertex], search.offsets[vertex + 1]):
            touched = offer(search.neighbors[arc], searches, touched, lane, search)
    return touched


def take_count(bit: int, most: int, lane: int, search: BitSearches) -> int:
    """One search's tally, which is at most `most`, and is then cleared."""
    count = digit = 0
    while most >> digit:
        is_set = (search.tally[lane, digit] >> bit) & 1
        search.tally[lane, digit] ^= is_set << bit
        count, digit = count | (is_set << digit), digit + 1
    return count


def forget_all(lane: int, search: BitSearches) -> None:
    for index in range(search.reached[lane, 0]):
        search.seen[lane, search.reached[lane, index + 1]] = 0
    search.reached[lane, 0] = 0
