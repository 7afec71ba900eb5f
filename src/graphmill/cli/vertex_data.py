"""`--features` and `--labels`: each is a file, or names vertex columns."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from ..errors import InputError
from ..io.streams import STDIN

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
    if flag == "-":
        return STDIN
    suffixes = {suffix.lower() for suffix in Path(flag or "").suffixes}
    return Path(flag) if flag and ("/" in flag or suffixes.intersection(_SUFFIXES)) else None


def _has_lost_roles(graph: "Graph") -> bool:
    """As in a store from a release that did not keep them."""
    was_built = graph.attachments.read_from.format == "chunked"
    return was_built and not graph.directed and not graph.lineage.record and bool(graph.vertex_columns)


def read_vertex_flags(
    graph: "Graph", features: str | None, labels: str | None, model: "Model | None", in_order: bool = False
) -> VertexData:
    """What the flags leave open is taken as the model was trained."""
    from ..gnn.column_roles import class_column, default_features, with_added, with_label
    from ..gnn.features import Features, features_of
    from ..gnn.matching import label_for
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
    is_open = not features or (not labels and "y" in graph.vertex_columns)
    if not model and is_open and _has_lost_roles(graph):
        raise InputError(
            "made undirected, this built graph no longer says which columns are its features and label; "
            "give --features and --labels, or give the built folder"
        )
    column = "y" if label_file else labels or (label_for(model, graph) if model else class_column(graph))
    columns: dict[str, Any] = {}
    given: Any = features
    labelled = graph if label_file else with_label(graph, column or "y")
    if feature_file:
        with phase("read features"):
            values, columns, parts = read_vertex_data(feature_file, graph, column, in_order)
        given = Features(values).named_as(parts)
    elif features and features not in graph.vertex_columns:
        given = [name.strip() for name in features.split(",")]
    if label_file:
        with phase("read labels"):
            columns |= read_labels(label_file, graph, in_order)
    labelled = with_added(labelled, columns) if columns else labelled
    if not labels and column and column not in labelled.vertex_columns:
        if "y" in labelled.vertex_columns:
            notice(f"the model was trained on the labels in {column!r}; --labels y scores it on this graph's")
        labelled, column = labelled.with_parts(vertex_columns={}), None
    if model and not model.origin.get("random"):
        return VertexData(labelled, model.matched_features(graph, given), column)
    given = given or default_features(graph, column)
    return VertexData(labelled, None if given is None else features_of(graph, given), column)
