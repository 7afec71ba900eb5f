"""Measures over the distances between all pairs of nodes."""

import math
from typing import Any

import networkx as nx
import numpy as np

from ...analytics.centrality.closeness import Totals, distance_totals
from ...analytics.paths.diameter import diameter as diameter_bounds
from ...graph.columns import EXACT_INTEGERS
from ...runtime.arrays import Array
from .connectivity import is_connected, is_strongly_connected
from .converted import Converted, Lengths, RefusedError

_METHODS = ("unweighted", "dijkstra", "bellman-ford")
_MATRIX_METHODS = ("floyd-warshall", "floyd-warshall-numpy")


def _totals(lengths: Lengths, vertices: Array | None = None) -> Totals:
    return distance_totals(lengths.graph, weighted=lengths.weighted, inward=False, vertices=vertices)


def _all_reach_all(G: Converted) -> bool:
    return is_strongly_connected(G) if G.is_directed() else is_connected(G)


def _disconnected(G: Converted) -> Exception:
    return nx.NetworkXError(f"Graph is not {'strongly ' * G.is_directed()}connected.")


def _eccentricities(G: Converted, lengths: Lengths, chosen: Array | None = None) -> list[float]:
    if chosen is None and not _all_reach_all(G):  # known after one pass rather than n
        raise _disconnected(G)
    totals = _totals(lengths, chosen)
    if (totals.reached != len(G)).any():
        raise _disconnected(G)
    return [int(value) if lengths.integral else value or 0 for value in totals.farthest.tolist()]


def eccentricity(G: Converted, v: Any = None, sp: Any = None, weight: Any = None) -> Any:
    if sp is not None:
        raise NotImplementedError("the distances are given")
    lengths = G.lengths(weight)
    chosen = None if v is None else G.select(v)
    values = _eccentricities(G, lengths, chosen)
    return values[0] if v in G.original else G.keyed(values, chosen)


def _lengths_for_extremes(G: Converted, e: Any, usebounds: bool, weight: Any) -> Lengths:
    if e is not None:
        raise NotImplementedError("the eccentricities are given")
    lengths = G.lengths(weight)
    if usebounds and not lengths.integral:
        raise NotImplementedError("bounds on floats round in their own way")
    return lengths


def diameter(G: Converted, e: Any = None, usebounds: bool = False, weight: Any = None) -> float:
    lengths = _lengths_for_extremes(G, e, usebounds, weight)
    if lengths.weighted or G.is_directed():
        return max(_eccentricities(G, lengths))
    if not is_connected(G):
        raise _disconnected(G)
    return int(diameter_bounds(lengths.graph, sweeps=None).lower)


def radius(G: Converted, e: Any = None, usebounds: bool = False, weight: Any = None) -> float:
    return min(_eccentricities(G, _lengths_for_extremes(G, e, usebounds, weight)))


def _nodes_with(G: Converted, values: list[float], extreme: float) -> list[Any]:
    return [node for node, value in zip(G.nodes, values, strict=True) if value == extreme]


def periphery(G: Converted, e: Any = None, usebounds: bool = False, weight: Any = None) -> list[Any]:
    values = _eccentricities(G, _lengths_for_extremes(G, e, usebounds, weight))
    return _nodes_with(G, values, max(values))


def center(G: Converted, e: Any = None, usebounds: bool = False, weight: Any = None) -> list[Any]:
    values = _eccentricities(G, _lengths_for_extremes(G, e, usebounds, weight))
    return _nodes_with(G, values, min(values))


def _total_length(lengths: Lengths) -> float:
    totals = _totals(lengths).total
    if not lengths.integral:
        return float(totals.sum())
    if totals.max() >= EXACT_INTEGERS:
        raise NotImplementedError("the lengths are too large to add exactly")
    return sum(totals.astype(np.int64).tolist())


def wiener_index(G: Converted, weight: Any = None) -> float:
    if not _all_reach_all(G):
        return math.inf
    total = _total_length(G.lengths(weight))
    return (total or 0) if G.is_directed() else total / 2


def average_shortest_path_length(G: Converted, weight: Any = None, method: str | None = None) -> float:
    if method in _MATRIX_METHODS:
        raise NotImplementedError(f"the method is {method}")
    if method is not None and method not in _METHODS:
        raise RefusedError
    if not _all_reach_all(G):
        raise _disconnected(G)
    if len(G) == 1:
        return 0
    return _total_length(G.lengths(None if method == "unweighted" else weight)) / (len(G) * (len(G) - 1))


def global_efficiency(G: Converted) -> float:
    if len(G) < 2:
        return 0
    return float(_totals(G.lengths(None)).harmonic.sum()) / (len(G) * (len(G) - 1))


def harmonic_diameter(G: Converted, sp: Any = None, *, weight: Any = None) -> float:
    if sp is not None:
        raise NotImplementedError("the distances are given")
    total = float(_totals(G.lengths(weight)).harmonic.sum())
    if len(G) < 2:
        return math.nan
    return len(G) * (len(G) - 1) / total if total else math.inf
