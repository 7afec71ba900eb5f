"""Vertices put aside for later rounds: a visit adds them, and a `Refill` goes through them.

The refill's `begin` returns `turn_over(pile)`. Its `take` reads `vertex_at(index, pile)`, and calls
`put_back` for a vertex that is to wait longer. One thread does that in place; many threads do it from one
half of an array into the other.
"""

from typing import NamedTuple

import numpy as np

from ..graph.graph import Graph
from ..runtime import atomic
from .engine import Placed, current_engine

_COUNT, _START = 0, 1  # of `cells`: how many are in the half that is being filled, and where that starts


class Pile(NamedTuple):
    vertices: Placed  # empty if it always holds all vertices
    cells: Placed
    half: int  # where the second half starts; 0 if there is only one


def empty_pile(graph: Graph) -> Pile:
    """It has room for each vertex once."""
    engine, size, dtype = current_engine(), graph.num_vertices, graph.topology.vertex_dtype
    half = 0 if engine.refills_in_order else size
    return Pile(engine.empty(size + half, dtype), engine.full(2, 0, dtype), half)


def pile_of_all(graph: Graph) -> Pile:
    """It may give a vertex again that was not put back: many threads read all sooner than they list a few."""
    engine, size, dtype = current_engine(), graph.num_vertices, graph.topology.vertex_dtype
    vertices = engine.counting(size, dtype) if engine.refills_in_order else engine.empty(0, dtype)
    return Pile(vertices, engine.placed(np.array([size, 0], dtype)), 0)


def add(vertex: int, pile: Pile) -> None:
    pile.vertices[pile.cells[_START] + atomic.add(pile.cells, _COUNT, 1)] = vertex


def turn_over(pile: Pile) -> int:
    """Start to go through the pile. Returns how many vertices it has."""
    count = pile.cells[_COUNT]
    if len(pile.vertices):
        pile.cells[_COUNT], pile.cells[_START] = 0, pile.half - pile.cells[_START]
    return count


def vertex_at(index: int, pile: Pile) -> int:
    if len(pile.vertices) == 0:
        return index
    return pile.vertices[pile.half - pile.cells[_START] + index] if pile.half else pile.vertices[index]


def put_back(vertex: int, pile: Pile) -> None:
    if pile.half:
        add(vertex, pile)
    elif len(pile.vertices):
        count = pile.cells[_COUNT]
        pile.vertices[count], pile.cells[_COUNT] = vertex, count + 1
