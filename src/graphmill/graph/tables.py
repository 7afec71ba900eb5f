"""A Graph as Arrow tables, and back."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from ..errors import InputError
from ..runtime.arrays import Array
from .columns import to_arrow_column
from .graph import Graph
from .ids import id_column
from .roles import NO_WEIGHT, Choice, choose_roles, distinct_names

_DIRECTED, _WEIGHTED = b"graphmill.directed", b"graphmill.weighted"


def _table(value: Any, what: str) -> Any:
    try:
        return value if isinstance(value, pa.Table) else pa.table(value)
    except (pa.ArrowException, TypeError, ValueError) as error:
        cause = "; ".join(map(str, error.args))
        if hasattr(value, "columns"):
            raise InputError(f"each column of {what} must hold values of one type ({cause})") from None
        raise InputError(f"{what} must be an Arrow table or a data frame ({cause})") from None


def _other_columns(table: Any, used: Any) -> dict[str, Any]:
    names = distinct_names(table.column_names)
    return {name: table.column(index) for index, name in enumerate(names) if index not in used}


def from_arrow(edges: Any, vertices: Any, directed: bool | None, *choices: Choice) -> Graph:
    edges = _table(edges, "edges")
    metadata = edges.schema.metadata or {}
    names = edges.column_names
    numeric = [pa.types.is_integer(type_) or pa.types.is_floating(type_) for type_ in edges.schema.types]
    source, target, weight = choices
    if weight is None and metadata.get(_WEIGHTED) == b"false":
        weight = NO_WEIGHT
    roles = choose_roles(names, numeric, True, (source, target, weight))
    ids, vertex_columns = None, {}
    if vertices is not None:
        vertices = _table(vertices, "vertices")
        lowered = [name.lower() for name in vertices.column_names]
        if "id" not in lowered:
            raise InputError(f"the vertex table needs a column 'id'; it has: {', '.join(lowered)}")
        ids = vertices.column(lowered.index("id"))
        vertex_columns = _other_columns(vertices, [lowered.index("id")])
    src, dst = (id_column(edges.column(end), f"column {names[end]!r}") for end in roles[:2])
    return Graph.from_edges(
        src,
        dst,
        None if roles.weight is None else edges.column(roles.weight),
        ids,
        metadata.get(_DIRECTED) != b"false" if directed is None else directed,
        vertex_columns=vertex_columns,
        edge_columns=_other_columns(edges, roles),
    )


def _with_columns(leading: dict[str, Any], columns: Mapping[str, Array]) -> Any:
    arrays = [pa.array(values) for values in leading.values()]
    arrays += map(to_arrow_column, columns.values())
    return pa.table(arrays, names=distinct_names([*leading, *columns]))


def edge_table(graph: Graph) -> Any:
    sources, targets = graph._topology.edge_positions()
    leading = {"src": graph._ids.take(sources), "dst": graph._ids.take(targets)}
    if graph.weights is not None:
        leading["weight"] = graph.weights
    facts = {_DIRECTED: graph.directed, _WEIGHTED: graph.weights is not None}
    metadata = {key: str(value).lower() for key, value in facts.items()}
    return _with_columns(leading, graph.edge_columns).replace_schema_metadata(metadata)


def vertex_table(graph: Graph) -> Any:
    return _with_columns({"id": graph._ids.column}, graph.vertex_columns)
