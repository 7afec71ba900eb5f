"""Cheap facts about a graph: its size, degrees, skew and locality."""

from typing import Any

import numpy as np

from ..runtime.arrays import Array
from .csr import count_loops
from .derive import without_repeats
from .graph import Graph, require_graph
from .hetero import HeteroGraph
from .locality import locality


def _summary(values: Array) -> dict[str, float]:
    if len(values) == 0:
        return dict.fromkeys(("min", "median", "mean", "max"), 0)
    with np.errstate(invalid="ignore", over="ignore"):  # weights may be infinite
        middle = {"median": float(np.median(values)), "mean": float(values.mean())}
    return {"min": values.min().item(), **middle, "max": values.max().item()}


def _types(graph: HeteroGraph) -> dict[str, dict[str, int]]:
    return {
        "vertex_types": dict(graph.held_vertex_columns.counts),
        "edge_types": {
            ":".join(relation): count for relation, count in graph.held_edge_columns.counts.items()
        },
    }


def describe(graph: Graph) -> dict[str, Any]:
    """Summarise a graph, as `graphmill info` does.

    A hub is a vertex of more than the mean out-degree. The manual's page on reordering explains the measures
    under `locality`.

    Args:
        graph: The graph.

    Returns:
        A dictionary of its size, loops, parallel edges, degrees, weights, skew and locality.

    Example:
        >>> facts = gm.describe(gm.grid(3))
        >>> facts["edges"], facts["locality"]["bandwidth"]
        (12, 3)
    """
    topology = require_graph(graph)
    outward, inward = topology.out_degrees, topology.in_degrees
    distinct = without_repeats(topology.outgoing)[0]
    distinct_edges = len(distinct.neighbors)
    if not graph.directed:
        distinct_edges = (distinct_edges + count_loops(distinct)) // 2
    hubs = outward[outward * graph.num_vertices > graph.num_arcs]
    return {
        "vertices": graph.num_vertices,
        "edges": graph.num_edges,
        "directed": graph.directed,
        "id_type": "text" if graph.id_index.is_text else "integer",
        "loops": count_loops(topology.outgoing),
        "parallel_edges": graph.num_edges - distinct_edges,
        "isolated_vertices": int(np.count_nonzero(outward + inward == 0)),
        "out_degree": _summary(outward),
        "in_degree": _summary(inward),
        "weights": None if graph.weights is None else _summary(graph.weights),
        "skew": {
            "hub_fraction": len(hubs) / max(graph.num_vertices, 1),
            "hub_arc_fraction": int(hubs.sum()) / max(graph.num_arcs, 1),
        },
        "locality": locality(topology.outgoing),
        "vertex_columns": list(graph.vertex_columns),
        "edge_columns": list(graph.edge_columns),
        **(_types(graph) if isinstance(graph, HeteroGraph) else {}),
    }
