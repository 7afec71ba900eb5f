"""The named parts that a graph's vertex columns hold."""

from collections.abc import Iterable, Sequence

from ..graph.graph import Graph
from ..graph.hetero import HeteroGraph
from ..graph.lineage import Part
from ..runtime.arrays import Array


def _width(column: Array) -> int:
    return column.shape[1] if column.ndim > 1 else 1


def parts_of(graph: Graph, column: str) -> tuple[Part, ...]:
    lineage = graph.lineage
    if column in lineage.parts:
        return lineage.parts[column]
    part = Part(column, _width(graph.vertex_columns[column]), column in lineage.built)
    if part.is_built or not isinstance(graph, HeteroGraph) or len(graph.vertex_types) == 1:
        return (part,)
    tables = graph.held_vertex_columns.tables
    widths = ((kind, _width(table[column])) for kind, table in tables.items() if column in table)
    return (part._replace(types=tuple(sorted(widths))),)


def columns_holding(graph: Graph, names: Iterable[str]) -> list[str]:
    """The vertex columns in which parts of these names are found. A name that is nowhere is passed over."""
    joined, columns = graph.lineage.parts, graph.vertex_columns
    holders = {part.name: column for column, parts in joined.items() if column in columns for part in parts}
    holders |= {column: column for column in columns if column not in joined}
    return list(dict.fromkeys(holders[name] for name in names if name in holders))


def spans_of(parts: Sequence[Part]) -> list[range]:
    """Where each stands in the matrix that they make."""
    spans = [range(0)]
    for part in parts:
        spans.append(range(spans[-1].stop, spans[-1].stop + part.width))
    return spans[1:]
