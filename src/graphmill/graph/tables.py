"""A Graph as Arrow tables, and back."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from ..errors import InputError
from ..runtime.arrays import Array
from ..wording import first_few, option
from . import headings
from .build import from_edges
from .columns import checked_weights, to_arrow_column
from .graph import Graph
from .headings import Choice, distinct_names
from .ids import IdColumn, id_column
from .labels import is_pandas
from .roles import (
    NO_WEIGHT,
    Reading,
    Roles,
    declines_weights,
    other_names,
)
from .samples import SAMPLE_ROWS, Sample

_DIRECTED, _WEIGHTED = b"graphmill.directed", b"graphmill.weighted"


class Table:
    """The columns of an Arrow table or a data frame. `index` has the places of those that were its index."""

    def __init__(self, value: Any, what: str) -> None:
        self.labels: Any = None
        self.facts: dict[bytes, bytes] = {}
        self.index: list[int] = []
        if is_pandas(value):
            self._take_frame(value if value.ndim == 2 else value.to_frame(value.name or "weight"))
            return
        try:
            table = value if isinstance(value, pa.Table) else pa.table(value)
        except (pa.ArrowException, TypeError, ValueError) as error:
            raise InputError(f"{what} must be an Arrow table or a data frame ({error})") from None
        self.names, self.columns, self.facts = table.column_names, table.columns, table.schema.metadata or {}
        if b"pandas" in self.facts:
            self._take_stored_index(table.schema)

    def _take_frame(self, frame: Any) -> None:
        self.labels, names = frame.index, frame.index.names
        is_numbering = names == [None] and frame.index.dtype.kind in "iu"
        levels = [at for at, name in enumerate(names) if not (is_numbering or name in frame)]
        self.names = [str(names[at] or "") for at in levels] + list(map(str, frame.columns))
        own = [*map(frame.index.get_level_values, levels), *(column for _, column in frame.items())]
        self.columns, self.index = list(map(_from_pandas, own)), list(range(len(levels)))

    def _take_stored_index(self, schema: Any) -> None:
        try:
            stored = [name for name in schema.pandas_metadata["index_columns"] if name in self.names]
        except (ValueError, TypeError, KeyError):
            return
        self.index = [self.names.index(name) for name in stored]
        self.names = ["" if name.startswith("__index_level_") else name for name in self.names]

    @property
    def is_ours(self) -> bool:
        return _WEIGHTED in self.facts and self.names[:2] == ["src", "dst"]

    def reading(self, choices: Sequence[Choice]) -> Reading:
        source, target, weight = choices if self.labels is None else map(self._labelled, choices)
        if self.is_ours:
            source, target = (1, 2) if source is target is None else (source, target)
            has_weights = self.facts[_WEIGHTED] == b"true" and self.names[2:3] == ["weight"]
            weight = weight or (3 if has_weights else NO_WEIGHT)
        return Reading.of(Sample(self.names, map(_cells, self.columns)), (source, target, weight), self.index)

    def _labelled(self, choice: Choice) -> Choice:
        """A frame's labels come before positions, which count from 1 and leave out its index."""
        labels = self.names[len(self.index) :]
        if not isinstance(choice, int | np.integer) or str(choice) in labels:
            return None if choice is None else str(choice)
        if all(map(str.isdecimal, labels)) or not 1 <= choice <= len(labels):
            raise InputError(f"there is no column {choice}; the frame has {first_few(labels, 30)}")
        return int(choice) + len(self.index)

    def others(self, roles: Sequence[int | None]) -> dict[str, int]:
        """The other columns' names and places. An index of row numbers is no column."""
        names = self.names if self.is_ours else list(map(headings.bare, self.names))
        unnamed = [at for at in self.index if not names[at] and _is_plain(self.columns[at])]
        numbering = [at for at in unnamed if pa.types.is_integer(self.columns[at].type)]
        return {name: at for at, name in other_names(names, [*roles, *numbering]).items()}

    def edges(self, roles: Roles) -> tuple[list[IdColumn], Array | None, dict[str, Any]]:
        """The two id columns, the weights and the other columns."""
        ends = [id_column(self.columns[end], f"column {self.names[end]!r}") for end in roles[:2]]
        weights = None if roles.weight is None else checked_weights(self.columns[roles.weight], len(ends[0]))
        return ends, weights, {name: self.columns[at] for name, at in self.others(roles).items()}

    def is_directed(self, reading: Reading, parts_of: Callable[[int], Iterable[Any]] | None = None) -> bool:
        """`parts_of` gives a whole column, if this table is only the first rows."""
        if _DIRECTED in self.facts:
            return self.facts[_DIRECTED] != b"false"
        cure = option("undirected", True) if self.labels is None else "directed=False"
        return all(
            reading.says_directed(self.names[at], parts_of(at) if parts_of else [column], cure)
            for at, column in enumerate(self.columns)
            if _is_plain(column)
        )


def _from_pandas(values: Any) -> Any:
    """Values of several types stay as they are."""
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, TypeError, ValueError, OverflowError):
        return np.asarray(values)


def _is_plain(column: Any) -> bool:
    if isinstance(column, np.ndarray):
        return False
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    return not (pa.types.is_nested(kind) or pa.types.is_temporal(kind))


def _cells(column: Any) -> list[str] | None:
    values = column[:SAMPLE_ROWS].to_pylist() if _is_plain(column) else None
    return None if values is None else ["" if value is None else str(value) for value in values]


def from_arrow(edges: Any, vertices: Any, directed: bool | None, bipartite: bool, *choices: Choice) -> Graph:
    table = Table(edges, "edges")
    reading = table.reading(choices)
    directed = table.is_directed(reading) if directed is None else directed
    ends, weights, columns = table.edges(reading.roles)
    if bipartite and vertices is not None:
        raise InputError("for two types with vertex tables of their own, use HeteroGraph.from_types")
    if bipartite:
        graph = reading.of_two_types(ends, weights, columns, directed, table.labels)
    else:
        ids, vertex_columns = (None, None) if vertices is None else _vertices(Table(vertices, "vertices"))
        named: Any = {"row_labels": table.labels, "weight_name": reading.weight_name}
        graph = from_edges(ends[0], ends[1], weights, ids, directed, columns, vertex_columns, **named)
        if vertices is None:  # a table of vertices says that each id is one
            reading.require_one_kind(_once(graph.topology.edge_positions), graph.id_index)
    return graph.with_weights(None) if declines_weights(choices[2]) else graph


def _once(ends: Callable[[], Sequence[Array]]) -> Iterator[Sequence[Array]]:
    """Most tables never ask for them."""
    yield ends()


def _vertices(table: Table) -> tuple[Any, dict[str, Any]]:
    lowered = [headings.bare(name).lower() for name in table.names]
    if "id" not in lowered:
        raise InputError(f"the vertex table needs a column 'id'; it has: {', '.join(lowered)}")
    at = table.names.index("id") if "id" in table.names else lowered.index("id")
    return table.columns[at], {name: table.columns[other] for name, other in table.others([at]).items()}


def _with_columns(leading: dict[str, Any], columns: Mapping[str, Array]) -> Any:
    arrays = [pa.array(values) for values in leading.values()]
    arrays += (to_arrow_column(column, name) for name, column in columns.items())
    return pa.table(arrays, names=distinct_names([*leading, *columns]))


def edge_table(graph: Graph) -> Any:
    sources, targets = graph.topology.edge_positions()
    leading = {"src": graph.id_index.take(sources), "dst": graph.id_index.take(targets)}
    if graph.weights is not None:
        leading["weight"] = graph.weights
    facts = {_DIRECTED: graph.directed, _WEIGHTED: graph.weights is not None}
    metadata = {key: str(value).lower() for key, value in facts.items()}
    return _with_columns(leading, graph.edge_columns).replace_schema_metadata(metadata)


def vertex_table(graph: Graph) -> Any:
    return _with_columns({"id": graph.id_index.column}, graph.vertex_columns)
