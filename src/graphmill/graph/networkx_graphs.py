"""Graphs to and from NetworkX, whose own structures force a Python loop."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError
from ..runtime.arrays import Array
from ..runtime.extras import require
from .columns import differing
from .derive import without_repeats
from .graph import Graph
from .headings import distinct_names
from .ids import Ids, id_column
from .origin import Origin

Attributes = dict[Any, Any]


class _GivenAttributes(NamedTuple):
    """Attributes as they were given, and the columns made of them.

    A column cannot tell 1 from 1.0, a tuple from a list, or NaN from a missing attribute.
    """

    rows: list[Attributes]
    keys: dict[str, Any]  # of each column, in `rows`
    columns: Mapping[str, Array]


class _Original(NamedTuple):
    """What `to_networkx` needs to give the same graph back."""

    kind: type
    attributes: Attributes
    ids: Ids
    nodes: _GivenAttributes
    edges: _GivenAttributes
    edge_keys: list[Any] | None
    weight: str | None


def _keys(rows: list[Attributes]) -> dict[str, Any]:
    keys = list(dict.fromkeys(key for row in rows for key in row))
    return dict(zip(distinct_names([*map(str, keys)]), keys, strict=True))


def _columns(rows: list[Attributes], keys: Mapping[str, Any]) -> dict[str, list[Any]]:
    return {name: [row.get(key) for row in rows] for name, key in keys.items()}


def _edges_of(graph: Any) -> tuple[list[Any], list[Any], list[Any] | None, list[Attributes]]:
    """As columns, since a tuple kept for each edge would set off the garbage collector again and again."""
    sources, targets, rows, nothing = [], [], [], dict[Any, Any]()
    for source, target, attributes in graph.edges(data=True):
        sources.append(source)
        targets.append(target)
        rows.append(dict(attributes) if attributes else nothing)
    keys = [key for _, _, key in graph.edges(keys=True)] if graph.is_multigraph() else None
    return sources, targets, keys, rows


def from_networkx(graph: Any, weight: Any) -> Graph:
    if not isinstance(graph, require("networkx", "networkx").Graph):
        raise InputError(f"expected a NetworkX graph, not {type(graph).__name__}")
    try:
        ids = id_column(list(graph), "the list of nodes")
    except InputError as error:
        raise InputError(
            f"{error}; use networkx.convert_node_labels_to_integers, "
            'or backend="graphmill", which takes any node'
        ) from None
    sources, targets, multi_keys, edge_rows = _edges_of(graph)
    node_rows = [*map(dict, graph.nodes.values())]
    node_keys, edge_keys = _keys(node_rows), _keys(edge_rows)
    name = next((name for name, key in edge_keys.items() if weight is not None and key == weight), None)
    if sources and name is None and weight not in ("weight", None):
        raise InputError(
            f"no edge has the attribute {weight!r}; they have {', '.join(map(repr, edge_keys)) or 'none'}. "
            "For a graph without weights, pass weight=None"
        )
    result = Graph.from_edges(
        sources,
        targets,
        None if name is None else [row.get(weight, 1) for row in edge_rows],
        ids,
        graph.is_directed(),
        vertex_columns=_columns(node_rows, node_keys),
        edge_columns=_columns(edge_rows, {one: key for one, key in edge_keys.items() if one != name}),
    )
    original = _Original(
        type(graph),
        dict(graph.graph),
        result.id_index,
        _GivenAttributes(node_rows, node_keys, result.held_vertex_columns),
        _GivenAttributes(edge_rows, edge_keys, _with_weights(result, name)),
        multi_keys,
        name,
    )

    return result.with_parts(origin=Origin(name, declines_weights=weight is None, networkx=original))


def _with_weights(graph: Graph, name: str | None) -> dict[str, Array]:
    """The edge columns and the weights. Another column of the weights' name gets a number after it."""
    columns = dict(graph.edge_columns)
    if graph.weights is None or name is None:
        return columns
    if name in columns and not np.array_equal(columns[name], graph.weights):
        columns[distinct_names([*columns, name])[-1]] = columns[name]
    return columns | {name: graph.weights}


def _attributes(
    columns: Mapping[str, Array], count: int, given: _GivenAttributes | None, rows: Any
) -> list[Attributes]:
    """A column that is still as `from_networkx` made it gives the values that it was made of."""
    result: list[Attributes] = [{} for _ in range(count)]
    for name, column in columns.items():
        made = given.columns[name][rows] if given and name in given.columns else None
        if given and made is not None and made.shape == column.shape and not differing(made, column).any():
            key = given.keys[name]
            for attributes, row in zip(result, rows.tolist(), strict=True):
                if key in given.rows[row]:
                    attributes[key] = given.rows[row][key]
        else:
            for attributes, value in zip(result, column.tolist(), strict=True):
                if value is not None:
                    attributes[name] = value
    return result


def _empty(graph: Graph, original: _Original | None) -> Any:
    if original and (result := original.kind()).is_directed() == graph.directed:
        return result
    networkx = require("networkx", "networkx")
    if len(without_repeats(graph.topology.outgoing)[0].neighbors) < graph.num_arcs:
        return networkx.MultiDiGraph() if graph.directed else networkx.MultiGraph()
    return networkx.DiGraph() if graph.directed else networkx.Graph()


def to_networkx(graph: Graph) -> Any:
    original: _Original | None = graph.origin.networkx
    result, order, weight = _empty(graph, original), graph.topology.edge_order, "weight"
    nodes = edges = node_rows = edge_rows = None
    ends = [end.tolist() for end in graph.edges()]
    if original:
        result.graph.update(original.attributes)
        if original.weight is not None and original.weight == graph.origin.weight_name:
            weight = original.weight
        if (node_rows := original.ids.find(graph.id_index.column)).min(initial=0) >= 0:
            nodes = original.nodes
        if order and order.rows.labels is not None:
            edges = original.edges
            edge_rows = np.arange(graph.num_edges) if order.rows.kept is None else order.rows.kept
            if original.edge_keys and result.is_multigraph():
                ends.append([original.edge_keys[row] for row in edge_rows.tolist()])
    attributes = _attributes(graph.vertex_columns, graph.num_vertices, nodes, node_rows)
    result.add_nodes_from(zip(graph.ids.tolist(), attributes, strict=True))
    if (columns := _with_weights(graph, weight)) or result.is_multigraph():
        ends.append(_attributes(columns, graph.num_edges, edges, edge_rows))
    result.add_edges_from(zip(*ends, strict=True))
    return result
