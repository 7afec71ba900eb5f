"""`--features` and `--labels`: each is a file, or names vertex columns."""

from collections import ChainMap
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from ..errors import InputError

if TYPE_CHECKING:
    from ..gnn import Features, Model
    from ..graph.graph import Graph

_SUFFIXES = (".npy", ".npz", ".parquet", ".pq")
_TABLES = (".csv", ".tsv", ".xlsx")

by_position = click.option(
    "--by-position", is_flag=True, help="A file's rows that have no ids are in the order of the graph's ids."
)


class VertexData(NamedTuple):
    labelled: "Graph"  # the graph, with any labels and masks that came from a file
    features: "Features | None"
    label_column: str | None  # None if nobody named one

    def read_labels(self) -> Any:
        """None if there are none, and none were asked for."""
        from ..gnn.labels import LABELS, has_labels, labels_of

        is_wanted = self.label_column or has_labels(self.labelled)
        return labels_of(self.labelled, self.label_column or LABELS) if is_wanted else None


def file_named(flag: str | None) -> Path | None:
    suffixes = {suffix.lower() for suffix in Path(flag or "").suffixes}
    return Path(flag) if flag and ("/" in flag or suffixes.intersection(_SUFFIXES)) else None


def _with_added(graph: "Graph", columns: dict[str, Any]) -> "Graph":
    """Without reading the columns that a store left on disk."""
    from ..graph.hetero import HeteroGraph

    own: Any = graph._vertex_columns
    return graph._with(
        vertex_columns=own | columns if isinstance(graph, HeteroGraph) else ChainMap(columns, own)
    )


def _has_lost_roles(graph: "Graph") -> bool:
    was_built = any(record.parameters.get("format") == "chunked" for record in graph.history)
    return was_built and not graph.directed and bool(graph.vertex_columns)


def read_vertex_flags(
    graph: "Graph", features: str | None, labels: str | None, model: "Model | None", in_order: bool = False
) -> VertexData:
    """What the flags leave open is taken as the model was trained."""
    from ..gnn.column_roles import class_column, feature_columns, with_label
    from ..gnn.features import Features, feature_column, features_of
    from ..graph.hetero import HeteroGraph
    from ..io.features import read_labels, read_vertex_data
    from ..runtime.phases import notice, phase

    for flag, value in (("--features", features), ("--labels", labels)):
        is_table = value and value.lower().endswith(_TABLES) and not file_named(value)
        if is_table and value not in graph.vertex_columns:
            raise InputError(
                f"{flag} does not read {value}: save it as Parquet with a column `id`, or make a graph from "
                "your tables with `graphmill build --init`"
            )
    feature_file, label_file = (
        None if flag in graph.vertex_columns else file_named(flag) for flag in (features, labels)
    )
    trained_on = model.origin.get("labels") if model else None
    column = "y" if label_file else labels or (trained_on if isinstance(trained_on, str) else None)
    columns: dict[str, Any] = {}
    given: Any = features or (model and model._trained_columns(graph))
    labelled = graph
    if isinstance(graph, HeteroGraph):  # a built graph's columns have its user's names, and known roles
        if model and model.origin.get("features") == ["x"]:  # as after `with_xy`, which renames both
            if not features and given and features_of(graph, given).shape[1] != model.inputs:
                given = None
            if not (labels or label_file) and model._class_names() and column not in graph.vertex_columns:
                column = None
        column = column or class_column(graph)
        given = given or feature_columns(graph, column or "y")
        labelled = graph if label_file else with_label(graph, column or "y")
    else:
        is_open = not features or (not labels and "y" in graph.vertex_columns)
        if not model and is_open and _has_lost_roles(graph):
            raise InputError(
                "made undirected, a built graph no longer says which columns are its features and label; "
                "give --features and --labels, or build it with --reverse-edges instead"
            )
        given = given or feature_column(graph)
    if feature_file:
        with phase("read features"):
            values, columns = read_vertex_data(feature_file, graph, column, in_order)
        given = Features(values)
    elif features and features not in graph.vertex_columns:
        given = [name.strip() for name in features.split(",")]
    if label_file:
        with phase("read labels"):
            columns |= read_labels(label_file, graph, in_order)
    labelled = _with_added(labelled, columns) if columns else labelled
    if not labels and column and column not in labelled.vertex_columns:
        if "y" in labelled.vertex_columns:
            notice(f"the model was trained on the labels in {column!r}; --labels y scores it on this graph's")
        labelled, column = labelled._with(vertex_columns={}), None
    return VertexData(labelled, None if given is None else features_of(graph, given), column)
