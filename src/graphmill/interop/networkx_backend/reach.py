"""Which nodes a node leads to."""

from typing import Any

import networkx as nx
import numpy as np

from ...analytics.paths.bfs import bfs
from .converted import Converted
from .paths import distances
from .weights import is_number


def has_path(G: Converted, source: Any, target: Any) -> bool:
    if source is None or target is None:
        raise NotImplementedError("an end is None")
    start, end = G.number(source), G.number(target, role="Target")
    return bool(bfs(G.graph, start)[end] >= 0)


def _reached(G: Converted, source: Any, reverse: bool) -> set[Any]:
    depths = bfs(G.lengths(None, reverse=reverse).graph, G.number(source, nx.NetworkXError))
    return set(G.named(np.flatnonzero(depths > 0)))


def descendants(G: Converted, source: Any) -> set[Any]:
    return _reached(G, source, reverse=False)


def ancestors(G: Converted, source: Any) -> set[Any]:
    return _reached(G, source, reverse=True)


def descendants_at_distance(G: Converted, source: Any, distance: Any) -> set[Any]:
    start = G.number(source, nx.NetworkXError)
    if not is_number(distance):
        raise NotImplementedError("the distance is not an int or a float")
    if not 0 <= distance < len(G):
        return set()
    return set(G.named(np.flatnonzero(distances(G.lengths(None), start, distance) == distance)))
