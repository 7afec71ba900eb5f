"""Graphs to and from NetworkX, whose own structures force a Python loop."""

from collections.abc import Mapping
from typing import Any

from ..errors import InputError
from ..graph.derive import without_repeats
from ..graph.graph import Graph
from ..graph.ids import id_column
from ..runtime.arrays import Array
from ..runtime.extras import require
from ..runtime.phases import notice


def _columns(rows: list[dict[Any, Any]], skip: str | None = None) -> dict[str, list[Any]]:
    names = dict.fromkeys(name for row in rows for name in row if name != skip)
    return {str(name): [row.get(name) for row in rows] for name in names}


def from_networkx(graph: Any, weight: str | None) -> Graph:
    if not isinstance(graph, require("networkx", "networkx").Graph):
        raise InputError(f"expected a NetworkX graph, not {type(graph).__name__}")
    try:
        ids = id_column(list(graph), "the list of nodes")
    except InputError as error:
        raise InputError(
            f"{error}; use networkx.convert_node_labels_to_integers, "
            'or backend="graphmill", which takes any node'
        ) from None
    edges = list(graph.edges(data=True))
    attributes = [edge[2] for edge in edges]
    weighted = any(weight in row for row in attributes)
    if edges and not weighted and weight not in ("weight", None):
        notice(f"no edge has the attribute {weight!r}, so the graph has no weights")
    return Graph.from_edges(
        [edge[0] for edge in edges],
        [edge[1] for edge in edges],
        [row.get(weight, 1) for row in attributes] if weighted else None,
        ids,
        graph.is_directed(),
        vertex_columns=_columns(list(graph.nodes.values())),
        edge_columns=_columns(attributes, weight),
    )


def _rows(columns: Mapping[str, Array], count: int) -> list[dict[str, Any]]:
    lists = {name: column.tolist() for name, column in columns.items()}
    return [
        {name: values[row] for name, values in lists.items() if values[row] is not None}
        for row in range(count)
    ]


def to_networkx(graph: Graph) -> Any:
    networkx = require("networkx", "networkx")
    has_repeats = len(without_repeats(graph._topology.outgoing)[0].neighbors) < graph.num_arcs
    result = getattr(networkx, "Multi" * has_repeats + "Di" * graph.directed + "Graph")()
    vertices = _rows(graph.vertex_columns, graph.num_vertices)
    result.add_nodes_from(zip(graph.ids.tolist(), vertices, strict=True))
    columns = dict(graph.edge_columns) | ({} if graph.weights is None else {"weight": graph.weights})
    sources, targets = graph.edges()
    result.add_edges_from(
        zip(sources.tolist(), targets.tolist(), _rows(columns, graph.num_edges), strict=True)
    )
    return result
