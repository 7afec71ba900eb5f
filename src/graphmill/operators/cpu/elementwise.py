"""`for_each`, `filter`, `reduce`, `scan` and `uniquify` as compiled loops."""

import functools
from typing import Any, NamedTuple

import numpy as np

from ...errors import KernelError
from ...graph.graph import Graph
from ...runtime.arrays import NO_FLOATS, Array, frozen
from ...runtime.intrinsics import kind_and_bits, widen
from ...runtime.jit import helper, kernel
from ...runtime.parallel import parallel
from ...runtime.portable import portable_state, short_errors
from ..frontier import EDGES, Frontier, item_function
from ..functions import Function
from ..meter import timed

_SMALLEST_CHUNK, _MOST_CHUNKS = 1 << 10, 1 << 8


def _grain(frontier: Frontier) -> int:
    return max(_SMALLEST_CHUNK, len(frontier) // _MOST_CHUNKS)


class _EdgeData(NamedTuple):
    sources: Array
    targets: Array
    weights: Array


@functools.cache
def _applier(function: Any, on_edges: bool, on_all: bool) -> Any:
    """`function` of the frontier's item at an index."""

    @helper
    def to_vertex(index: int, items: Array, _edges: None, state: Any) -> Any:
        return function(index if on_all else np.int64(items[index]), state)

    @helper
    def to_edge(index: int, items: Array, edges: _EdgeData, state: Any) -> Any:
        edge = index if on_all else np.int64(items[index])
        weight = edges.weights[edge] if len(edges.weights) else 1.0
        return function(np.int64(edges.sources[edge]), np.int64(edges.targets[edge]), edge, weight, state)

    return to_edge if on_edges else to_vertex


def _bind(graph: Graph, frontier: Frontier, function: Function, state: Any) -> tuple[Any, tuple[Any, ...]]:
    """The compiled applier, and the arguments that it takes after the index."""
    on_edges, on_all = frontier.kind == EDGES, frontier._is_all
    compiled = item_function(frontier, function)
    edges = None
    if on_edges:
        edges = _EdgeData(*graph.topology.edge_ends, NO_FLOATS if graph.weights is None else graph.weights)
    items = frozen(np.empty(0, frontier._dtype)) if on_all else frontier.items
    return _applier(compiled, on_edges, on_all), (items, edges, portable_state(state))


@functools.cache
def _for_each_loop(apply: Any) -> Function:
    @parallel
    def each(start: int, stop: int, items: Array, edges: Any, state: Any) -> None:
        for index in range(start, stop):
            apply(index, items, edges, state)

    return each


def for_each(graph: Graph, frontier: Frontier, action: Function, state: Any) -> None:
    apply, args = _bind(graph, frontier, action, state)
    with short_errors(action), timed("for_each", action):
        _for_each_loop(apply)(len(frontier), *args, grain=_grain(frontier))


@functools.cache
def _filter_loop(apply: Any) -> Function:
    @parallel
    def select(start: int, stop: int, items: Array, edges: Any, state: Any, kept: Array) -> None:
        for index in range(start, stop):
            kept[index] = bool(apply(index, items, edges, state))

    return select


def filter(graph: Graph, frontier: Frontier, keep: Function, state: Any) -> Frontier:
    apply, args = _bind(graph, frontier, keep, state)
    kept = np.empty(len(frontier), np.bool_)
    with short_errors(keep), timed("filter", keep):
        _filter_loop(apply)(len(frontier), *args, kept, grain=_grain(frontier))
    items = np.flatnonzero(kept) if frontier._is_all else frontier.items.compress(kept)
    return Frontier(graph, frontier.kind, items, frontier._distinct, frontier._momentum)


@kernel
def _first_occurrences(items: Array, seen: Array, out: Array) -> int:
    count = 0
    for index in range(len(items)):
        item = items[index]
        bit = 1 << (item & 63)
        out[count] = item
        count += not seen[item >> 6] & bit
        seen[item >> 6] |= bit
    return count


def uniquify(graph: Graph, frontier: Frontier) -> Frontier:
    out = np.empty_like(frontier.items)
    count = _first_occurrences(frontier.items, np.zeros(frontier._universe // 64 + 1, np.int64), out)
    return Frontier(graph, frontier.kind, out[:count], True, frontier._momentum)


@helper
def _add(a: Any, b: Any) -> Any:
    return a + b


@helper
def _least(a: Any, b: Any) -> Any:
    return b if b < a or b != b else a  # NaN wins, as in NumPy


@helper
def _greatest(a: Any, b: Any) -> Any:
    return b if b > a or b != b else a


_COMBINERS = {"sum": _add, "min": _least, "max": _greatest}


@functools.cache
def _reduce_loop(apply: Any, combine: Any) -> Function:
    @parallel
    def fold(start: int, stop: int, args: Any, grain: int, kind: Array, bits: Array) -> None:
        total = widen(apply(start, *args))
        for index in range(start + 1, stop):
            total = combine(total, widen(apply(index, *args)))
        kind[0], bits[start // grain] = kind_and_bits(total)

    return fold


def partial_results(graph: Graph, frontier: Frontier, value: Function, state: Any, op: str) -> Array:
    apply, args = _bind(graph, frontier, value, state)
    grain = _grain(frontier)
    kind, bits = np.empty(1, np.int64), np.empty(-(-len(frontier) // grain), np.int64)
    with short_errors(value), timed("reduce", value):
        _reduce_loop(apply, _COMBINERS[op])(len(frontier), args, grain, kind, bits, grain=grain)
    return bits.view(f"{chr(kind[0])}8") if len(bits) else bits


@functools.cache
def _values_loop(apply: Any) -> Function:
    @parallel
    def store(start: int, stop: int, args: Any, kind: Array, bits: Array) -> None:
        last = 0
        for index in range(start, stop):
            last, bits[index + 1] = kind_and_bits(widen(apply(index, *args)))
        kind[0] = last

    return store


def scan(graph: Graph, frontier: Frontier, value: Function, state: Any) -> Array:
    apply, args = _bind(graph, frontier, value, state)
    kind, offsets = np.zeros(1, np.int64), np.zeros(len(frontier) + 1, np.int64)
    with short_errors(value), timed("scan", value):
        _values_loop(apply)(len(frontier), args, kind, offsets, grain=_grain(frontier))
    if kind[0] == ord("f"):
        raise KernelError(f"scan adds up whole numbers, and {value.__name__} gives floats")
    return np.cumsum(offsets, out=offsets)
