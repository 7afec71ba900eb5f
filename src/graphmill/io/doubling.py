"""Undirected files that list each edge from both of its ends."""

from pathlib import Path

import numpy as np

from ..errors import InputError, file_error
from ..graph.build import EdgeList
from ..graph.symmetry import find_unmatched
from ..runtime.arrays import Array
from ..wording import option

_SAMPLE_EDGES = 10_000


def unclear(path: Path, how: str) -> InputError:
    return file_error(
        path, f"it is undirected, but {how}; {option('undirected', True)} makes one edge of each such pair"
    )


def _codes(column: Array) -> Array:
    """Equal values get equal numbers."""
    codes: dict[str, int] = {}
    return np.array([codes.setdefault(repr(value), len(codes)) for value in column.tolist()], np.float64)


def _are_often_mirrored(edges: EdgeList) -> bool:
    """Parallel edges are repeated as often in one direction as in both. Judged at some of the vertices."""
    size = len(edges.ids)
    few = max(size * _SAMPLE_EDGES // len(edges.sources), 1)
    chosen = np.flatnonzero((edges.sources < few) | (edges.targets < few))
    one, other = edges.sources[chosen].astype(np.int64), edges.targets[chosen].astype(np.int64)
    arcs = len(np.unique(one * size + other))
    mirrored = arcs - len(np.unique(np.minimum(one, other) * size + np.maximum(one, other)))
    return mirrored > max(len(chosen) / 50, 2 * (len(chosen) - arcs))


def each_once(path: Path, edges: EdgeList) -> EdgeList:
    """Where only some are listed both ways, edges with columns of their own are parallel."""
    if edges.directed or not (upward := np.count_nonzero(edges.sources < edges.targets)):
        return edges
    ends, size = (edges.sources, edges.targets), len(edges.ids)
    if upward == np.count_nonzero(edges.sources > edges.targets) and not find_unmatched(*ends, None, size):
        values = [edges.weights, *map(_codes, edges.edge_columns.values())]
        if any(own is not None and find_unmatched(*ends, own, size) for own in values):
            raise unclear(path, "lists every edge both ways, with values that differ")
        edges.keep_one_direction()
    elif not edges.edge_columns and _are_often_mirrored(edges):
        raise unclear(path, "lists some of its edges both ways")
    return edges
