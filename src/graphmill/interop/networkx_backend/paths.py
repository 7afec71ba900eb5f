"""The lengths of shortest paths."""

import math
from collections.abc import Iterator
from typing import Any

import networkx as nx
import numpy as np

from ...analytics.paths.bfs import bfs
from ...analytics.paths.k_hop import k_hop
from ...analytics.paths.sssp import sssp
from ...errors import NegativeCycleError
from ...runtime.arrays import Array
from .converted import Converted, Lengths, RefusedError
from .weights import is_number

Table = dict[Any, float]
Tables = Iterator[tuple[Any, Table]]


def distances(lengths: Lengths, source: int, limit: float = math.inf) -> Array:
    """As float64; infinite where there is no path, or none within `limit`."""
    if lengths.weighted:
        try:
            found = sssp(lengths.graph, source)
        except NegativeCycleError:
            raise nx.NetworkXUnbounded("Negative cycle detected.") from None
        return np.where(found > limit, np.inf, found)
    if limit < lengths.graph.num_vertices:
        depths = k_hop(lengths.graph, [source], int(max(limit, 0)))
    else:
        depths = bfs(lengths.graph, source)
    return np.where(depths < 0, np.inf, depths)


def _limit(cutoff: Any) -> float:
    if cutoff is None:
        return math.inf
    if not is_number(cutoff) or cutoff != cutoff:
        raise NotImplementedError("the cutoff is not an int or a float")
    return cutoff


def _hops(cutoff: Any) -> float:
    """NetworkX's search takes another step while it is short of the cutoff, so 1.5 allows two."""
    limit = max(_limit(cutoff), 0)
    return limit if limit == math.inf else math.ceil(limit)


def _table(G: Converted, lengths: Lengths, source: int, limit: float = math.inf) -> Table:
    """The source first, then by distance."""
    found = distances(lengths, source, limit)
    found[source] = np.inf
    reached = np.flatnonzero(found < np.inf)
    reached = reached[np.argsort(found[reached], kind="stable")]
    values = found[reached].astype(np.int64 if lengths.integral else np.float64)
    return G.keyed([0, *values.tolist()], np.append(source, reached))


def _tables(G: Converted, lengths: Lengths, limit: float = math.inf) -> Tables:
    return ((node, _table(G, lengths, source, limit)) for source, node in enumerate(G.nodes))


def _length(G: Converted, lengths: Lengths, source: Any, target: Any) -> float:
    start, end = G.number(source), G.find(target)
    if start == end:
        return 0
    found = distances(lengths, start)  # even for an unknown target: a negative cycle is reported first
    if end is None or found[end] == np.inf:
        raise nx.NetworkXNoPath(f"Node {target} is not reachable from {source}.")
    return int(found[end]) if lengths.integral else float(found[end])


def single_source_shortest_path_length(G: Converted, source: Any, cutoff: Any = None) -> Table:
    return _table(G, G.lengths(None), G.number(source), _hops(cutoff))


def single_target_shortest_path_length(G: Converted, target: Any, cutoff: Any = None) -> Table:
    return _table(G, G.lengths(None, reverse=True), G.number(target, role="Target"), _hops(cutoff))


def all_pairs_shortest_path_length(G: Converted, cutoff: Any = None) -> Tables:
    return _tables(G, G.lengths(None), _hops(cutoff))


def dijkstra_path_length(G: Converted, source: Any, target: Any, weight: Any = "weight") -> float:
    return _length(G, G.lengths(weight), source, target)


def single_source_dijkstra_path_length(
    G: Converted, source: Any, cutoff: Any = None, weight: Any = "weight"
) -> Table:
    return _table(G, G.lengths(weight), G.number(source), _limit(cutoff))


def all_pairs_dijkstra_path_length(G: Converted, cutoff: Any = None, weight: Any = "weight") -> Tables:
    return _tables(G, G.lengths(weight), _limit(cutoff))


def bellman_ford_path_length(G: Converted, source: Any, target: Any, weight: Any = "weight") -> float:
    return _length(G, G.lengths(weight, negative=True), source, target)


def single_source_bellman_ford_path_length(G: Converted, source: Any, weight: Any = "weight") -> Table:
    return _table(G, G.lengths(weight, negative=True), G.number(source))


def all_pairs_bellman_ford_path_length(G: Converted, weight: Any = "weight") -> Tables:
    return _tables(G, G.lengths(weight, negative=True))


def shortest_path_length(
    G: Converted, source: Any = None, target: Any = None, weight: Any = None, method: str = "dijkstra"
) -> Any:
    if method not in ("dijkstra", "bellman-ford"):
        raise RefusedError
    inward = source is None and target is not None
    lengths = G.lengths(weight, reverse=inward, negative=method == "bellman-ford")
    if source is None and target is None:
        return _tables(G, lengths)
    if source is None or target is None:
        return _table(G, lengths, G.number(target, role="Target") if inward else G.number(source))
    if weight is None:
        G.number(target, role="Target")  # with weights, an unknown target is merely unreachable
    return _length(G, lengths, source, target)
