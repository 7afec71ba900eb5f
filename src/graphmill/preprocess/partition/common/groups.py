"""Groups of vertices that are each to be spread evenly: the types, and the training vertices."""

import math
from typing import Any

import numpy as np

from ....errors import InputError
from ....graph.columns import holds_flags
from ....graph.graph import Graph
from ....graph.grouping import Grouping
from ....graph.typed_ids import TypedIds
from ....runtime.arrays import Array


def type_spans(graph: Graph) -> dict[str, slice]:
    """Where each type's vertices stand in `ids`; empty if the graph has no types."""
    ids = graph.id_index
    return {name: ids.span(name) for name in ids.by_type} if isinstance(ids, TypedIds) else {}


def training_mask(graph: Any, column: str) -> Array:
    """A type that lacks the column has no training vertices."""
    spans, mask, found = type_spans(graph), np.zeros(graph.num_vertices, np.bool_), False
    tables = [(span, graph.columns_of(name)) for name, span in spans.items()]
    for span, columns in tables or [(slice(None), graph.vertex_columns)]:
        if column in columns:
            values, found = columns[column], True
            if values.shape[1:] not in ((), (1,)) or not holds_flags(values):
                raise InputError(f"{column} must hold one true or false for each vertex")
            mask[span] = values.reshape(-1)
    if not found:
        raise InputError(
            f"the graph has no vertex column {column!r} to mark its training vertices; "
            "name one with the parameter train_column"
        )
    return mask


def vertex_groups(graph: Graph, by_type: bool, train_column: str | None) -> Array:
    """A number for each vertex: the same for those of one type that are all, or all not, for training."""
    groups = np.zeros(graph.num_vertices, np.int32)
    if by_type:
        for number, span in enumerate(type_spans(graph).values()):
            groups[span] = number
    if train_column is not None:
        groups *= 2
        groups += training_mask(graph, train_column)
    return groups


def capacity(items: int, parts: int, imbalance: float) -> int:
    """The most that a part may hold: `imbalance` times the mean, if the items can fit in that."""
    return max(-(-items // parts), math.floor(min(imbalance, parts) * items / parts))


def capacities(groups: Array, parts: int, imbalance: float) -> Array:
    sizes = np.bincount(groups, minlength=1).tolist()
    return np.array([capacity(size, parts, imbalance) for size in sizes], np.int64)


def group_loads(groups: Array, assignment: Array, parts: int) -> Array:
    """For each group, the vertices of it that each part has so far."""
    placed, count = assignment >= 0, int(groups.max(initial=0)) + 1
    cells = groups[placed] * np.int64(parts)
    cells += assignment[placed]
    return np.bincount(cells, minlength=count * parts).reshape(count, parts)


def _levelling(loads: Array, items: int, totals: Array) -> Array:
    """How many of `items` each part takes, if each goes to the lightest."""
    ascending = np.sort(loads)
    level = int(((np.cumsum(ascending) + items) // np.arange(1, len(loads) + 1)).min())
    shares = np.maximum(level - loads, 0)
    shares[np.lexsort((totals + shares, loads + shares))[: items - shares.sum()]] += 1
    return shares


def deal(vertices: Array, groups: Array, assignment: Array, parts: int) -> None:
    """Share out `vertices` in runs, in their order, so that every group is spread as evenly as can be."""
    loads = group_loads(groups, assignment, parts)
    by_group, totals = Grouping(groups[vertices], len(loads)), loads.sum(axis=0)
    vertices = by_group.arrange(vertices)
    for group, own in enumerate(loads):
        members = vertices[by_group.offsets[group] : by_group.offsets[group + 1]]
        shares = _levelling(own, len(members), totals)
        assignment[members] = np.repeat(np.arange(parts, dtype=np.int32), shares)
        totals += shares
