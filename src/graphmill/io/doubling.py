"""Undirected files that list each edge from both of its ends."""

from pathlib import Path

import numpy as np

from ..errors import InputError, file_error
from ..graph.build import EdgeList
from ..graph.symmetry import find_unmatched
from ..runtime.arrays import Array
from ..wording import option


def unclear(path: Path, how: str) -> InputError:
    return file_error(
        path, f"it is undirected, but {how}; {option('undirected', True)} makes one edge of each such pair"
    )


def _codes(column: Array) -> Array:
    """Equal values get equal numbers."""
    codes: dict[str, int] = {}
    return np.array([codes.setdefault(repr(value), len(codes)) for value in column.tolist()], np.float64)


def each_once(path: Path, edges: EdgeList) -> EdgeList:
    """Where only some are listed both ways, edges with columns of their own are parallel."""
    if edges.directed:
        return edges
    up, down, size = edges.sources < edges.targets, edges.sources > edges.targets, len(edges.ids)
    if not (up.any() and down.any()):
        return edges
    if up.sum() == down.sum() and not find_unmatched(edges.sources, edges.targets, None, size):
        values = [
            *([] if edges.weights is None else [edges.weights]),
            *map(_codes, edges.edge_columns.values()),
        ]
        if any(find_unmatched(edges.sources, edges.targets, own, size) for own in values):
            raise unclear(path, "lists every edge both ways, with values that differ")
        edges.keep_one_direction()
    elif not edges.edge_columns:
        upward = edges.sources[up].astype(np.int64) * size + edges.targets[up]
        downward = edges.targets[down].astype(np.int64) * size + edges.sources[down]
        upward.sort()
        downward.sort()
        if (upward[np.searchsorted(upward, downward) % len(upward)] == downward).any():
            raise unclear(path, "lists some of its edges both ways")
    return edges
