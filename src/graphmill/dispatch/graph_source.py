"""A graph in memory, as tables to dispatch. A plain one has the types `_N` and `_N:_E:_N`."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ..errors import InputError
from ..graph.graph import Graph
from ..graph.headings import distinct_names
from ..graph.hetero import HeteroGraph
from ..graph.ids import Ids
from ..graph.streamed import require_whole
from ..io.chunked.chunks import is_number
from ..io.chunked.columns import MISSING, Column
from ..io.chunked.names import CONFIG_SUFFIX, EDGE, NODE, Kind, Relation, kind_name
from ..io.distdgl.book import CONFIG
from ..io.write import inputs_of
from ..preprocess.partition.common.base import GroupedEdgeCut
from ..preprocess.partition.common.running import assign
from ..runtime.arrays import Array
from ..runtime.phases import notice
from .sources import DispatchSource
from .tables import ArrayColumn, TypeTable

_PLAIN_LABELS = ("y",)


def _from_objects(values: Array, is_label: bool) -> Array | None:
    """Integers with gaps, and lists of numbers of one length."""
    try:
        column, shape = pa.array(values.ravel(), from_pandas=True), values.shape
        if pa.types.is_list(column.type) and not column.null_count:
            if len(widths := pc.unique(pc.list_value_length(column))) != 1:
                return None
            column, shape = column.flatten(), (*shape, widths[0].as_py())
        is_whole = pa.types.is_integer(column.type) or pa.types.is_boolean(column.type)
        if not (is_whole or pa.types.is_floating(column.type)):
            return None
        if column.null_count:
            if is_whole and is_label and pc.min(column.cast(pa.int64())).as_py() >= 0:
                column = column.cast(pa.int64()).fill_null(MISSING)
            column = column.cast(pa.float64()) if column.null_count else column  # which refuses to round
        return column.to_numpy(zero_copy_only=False).reshape(shape)
    except (pa.ArrowException, OverflowError, TypeError):
        return None


def _is_column(weights: Array, column: Array | None) -> bool:
    """A built graph's weights are its feature `weight` too."""
    return column is not None and np.array_equal(np.ravel(column), weights)


def _negatives_in(config: Path) -> list[str]:
    from ..io.chunked.roles import find_roles  # which loads Pydantic

    return find_roles([NODE, EDGE], config, None)[EDGE].negatives


class GraphSource(DispatchSource):
    def __init__(self, graph: Graph) -> None:
        require_whole(graph)
        self.losses = [f"{name!r}, whose values were not merged" for name in graph.lacking_columns]
        self._graph, self.files = graph, [Path(file) for file in inputs_of(graph)]
        stem = graph.attachments.read_from.file.partition(".")[0]
        self.name = re.sub(r"\W", "_", stem, flags=re.ASCII) or "graph"
        configs = (file for file in self.files if file.name == CONFIG or file.name.endswith(CONFIG_SUFFIX))
        self.config = next(filter(Path.is_file, configs), None)
        if isinstance(graph, HeteroGraph):
            self._ids, relations = dict(graph.id_index.by_type), graph.edge_types
        else:
            self._ids, relations = {NODE: graph.id_index}, (EDGE,)
        self.vertices = {name: self._vertex_table(name) for name in self._ids}
        self.edges = {relation: self._edge_table(relation) for relation in relations}

    def _features(
        self, kind: Kind, columns: Mapping[str, Array], labels: Collection[str]
    ) -> dict[str, Array]:
        features = {}
        for name, values in columns.items():
            what = f"{name!r} of {kind_name(kind)!r}"
            numbers = _from_objects(values, name in labels) if values.dtype == object else values
            if numbers is None or not is_number(numbers.dtype):
                self.losses.append(f"{what}, which is not rows of numbers")
                continue
            if values.dtype == object and np.equal(values, np.array(None)).any():
                filled = "NaN, among floats" if numbers.dtype.kind == "f" else "-1"
                notice(f"{what} has missing values, which DistDGL holds as {filled}")
            features[name] = numbers
        return features

    def _vertex_table(self, name: str) -> TypeTable:
        graph = self._graph
        if isinstance(graph, HeteroGraph):
            labels = graph.held_vertex_columns.roles.get(name, {}).get("labels", _PLAIN_LABELS)
            features = self._features(name, graph.columns_of(name), labels)
        else:
            features = self._features(name, graph.vertex_columns, _PLAIN_LABELS)
        return TypeTable(name, len(self._ids[name]), _as_columns(features))

    def _edge_table(self, relation: Relation) -> TypeTable:
        graph, weights = self._graph, self._graph.weights
        if isinstance(graph, HeteroGraph):
            ends, columns = graph.relation_ends(relation), dict(graph.columns_of(relation))
            weights = None if weights is None else weights[graph.relation_edges(relation)]
            named = graph.held_edge_columns.roles.get(relation, {}).get("negatives", [])
        else:
            ends, columns = graph.topology.edge_positions(), dict(graph.edge_columns)
            named = []
            for name in _negatives_in(self.config) if self.config else ():
                if columns.pop(name, None) is not None:
                    self.losses.append(f"the hard negatives {name!r}, which are rows of a type that is gone")
        if weights is not None and not _is_column(weights, columns.get("weight")):
            columns[distinct_names([*columns, "weight"])[-1]] = weights
        features, pairs = self._features(relation, columns, _PLAIN_LABELS), np.stack(ends)
        if not graph.directed:
            back = pairs[0] != pairs[1]
            pairs = np.concatenate([pairs, pairs[::-1, back]], axis=1)
            features = {name: np.concatenate([values, values[back]]) for name, values in features.items()}
        negatives = tuple(name for name in named if name in features)
        for name in negatives:
            if features[name].dtype.kind not in "iu":
                raise InputError(f"the hard negatives {name!r} must be integers, not {features[name].dtype}")
        return TypeTable(relation, pairs.shape[1], _as_columns(features), ArrayColumn(pairs.T), negatives)

    def graph(self) -> Graph:
        return self._graph

    def ids(self) -> Ids:
        return self._graph.id_index

    def assign(self, step: GroupedEdgeCut) -> Array:
        return np.asarray(assign(self._graph, step))

    def write_mappings(self, folder: Path) -> None:
        for name, ids in self._ids.items():
            (folder / name / "parquet").mkdir(parents=True)
            table = pa.table({"orig": ids.column, "new": np.arange(len(ids))})
            with (folder / name / "parquet" / "part-00000.parquet").open("wb") as file:
                pq.write_table(table, file, use_dictionary=False)


def _as_columns(features: Mapping[str, Array]) -> dict[str, Column]:
    return {name: ArrayColumn(values) for name, values in features.items()}
