"""Vertex colouring on a GPU.

Result: the same colours as `coloring`.

Method: its order of work, but a vertex picks its colour only once the round that freed it is over,
because a GPU's atomics do not order the writes around them. Each vertex has a bit for every colour that
it could need, so no thread reads a hub's whole row.

Paper: Jones and Plassmann, "A Parallel Graph Coloring Heuristic", SIAM J. Scientific Computing 1993.
"""

from typing import NamedTuple

import numpy as np

from ...graph.graph import Graph
from ...operators.advance import advance, traverse
from ...operators.elementwise import filter
from ...operators.frontier import Frontier
from ...operators.placement import Placed, empty, full, placed, resident, to_host
from ...runtime import atomic
from ...runtime.arrays import Array

_BITS = 4  # a word holds 2**_BITS colours, well clear of its sign


class _Coloring(NamedTuple):
    offsets: Placed
    ranks: Placed
    waiting: Placed
    taken: Placed
    colors: Placed


def _first_word(vertex: int, state: _Coloring) -> int:
    return (state.offsets[vertex] >> _BITS) + vertex


def _make_wait(src: int, dst: int, edge: int, weight: float, state: _Coloring) -> bool:
    if state.ranks[src] < state.ranks[dst]:
        atomic.add(state.waiting, dst, 1)
    return False


def _is_free(vertex: int, state: _Coloring) -> bool:
    return state.waiting[vertex] == 0


def _tell_color(src: int, dst: int, edge: int, weight: float, state: _Coloring) -> bool:
    if state.ranks[src] > state.ranks[dst]:
        return False
    color = state.colors[src]
    if color < state.offsets[dst + 1] - state.offsets[dst]:  # a higher one cannot be in the way
        atomic.bit_or(
            state.taken, _first_word(dst, state) + (color >> _BITS), 1 << (color & (1 << _BITS) - 1)
        )
    return atomic.add(state.waiting, dst, -1) == 1


def _pick_color(vertex: int, index: int, count: int, state: _Coloring) -> None:
    first, color = _first_word(vertex, state), 0
    while state.taken[first + (color >> _BITS)] == (1 << (1 << _BITS)) - 1:
        color += 1 << _BITS
    word = state.taken[first + (color >> _BITS)]
    while word >> (color & (1 << _BITS) - 1) & 1:
        color += 1
    state.colors[vertex] = color


def color_in_order(plain: Graph, ranks: Array) -> Array:
    size, everything = plain.num_vertices, Frontier.all_vertices(plain)
    state = _Coloring(
        resident(plain.topology.outgoing.offsets),
        placed(ranks),
        full(size, 0, np.int32),
        full((plain.num_arcs >> _BITS) + size, 0, np.int32),
        empty(size, np.int32),
    )
    advance(plain, everything, _make_wait, state, direction="push")
    first = filter(plain, everything, _is_free, state)
    traverse(plain, first, _tell_color, state, settle=_pick_color, direction="push")
    return to_host(state.colors)
