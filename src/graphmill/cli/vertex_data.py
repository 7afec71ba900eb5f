"""`--features` and `--labels`: each is a file, or names vertex columns."""

from collections import ChainMap
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from ..gnn import Features, Model
    from ..graph.graph import Graph
    from ..graph.hetero import HeteroGraph

_SUFFIXES = (".npy", ".npz", ".parquet", ".pq")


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


def _class_column(graph: "HeteroGraph") -> str | None:
    columns = graph._vertex_columns
    found = columns.named("classes")
    has_own_y = "y" in columns and "y" not in (*columns.named("features"), *columns.named("labels"))
    return found[0] if len(found) == 1 and not has_own_y else None


def _feature_columns(graph: "HeteroGraph", label: str) -> list[str] | str | None:
    """Where a config lists the features, `x` and `y` are names like any other."""
    from ..gnn.features import feature_column
    from ..runtime.phases import notice

    columns = graph._vertex_columns
    listed, names = columns.named("features"), columns.features()
    if not listed and (usual := feature_column(graph)):
        return usual
    if "y" in listed and "y" not in (label, *columns.named("labels")):
        if all("y" in table for table in columns.tables.values()):
            names.append("y")
        else:  # across types it is filled as a label is
            notice("the feature 'y' is not used, since only some types have it; give it another name")
    return [name for name in names if name != label] or None


def _for_label(graph: "HeteroGraph", label: str) -> "Graph":
    from ..graph.typed_roles import for_label, types_with_classes
    from ..runtime.phases import notice

    if len(owners := types_with_classes(graph._vertex_columns, label)) > 1:
        notice(f"{' and '.join(owners)} each number the classes of {label!r} in their own way")
    return graph._with(vertex_columns=for_label(graph._vertex_columns, label)) if owners else graph


def _with_added(graph: "Graph", columns: dict[str, Any]) -> "Graph":
    """Without reading the columns that a store left on disk."""
    from ..graph.hetero import HeteroGraph

    own: Any = graph._vertex_columns
    return graph._with(
        vertex_columns=own | columns if isinstance(graph, HeteroGraph) else ChainMap(columns, own)
    )


def read_vertex_flags(
    graph: "Graph", features: str | None, labels: str | None, model: "Model | None"
) -> VertexData:
    """What the flags leave open is taken as the model was trained."""
    from ..gnn.features import Features, feature_column, features_of
    from ..graph.hetero import HeteroGraph
    from ..io.features import read_labels, read_vertex_data
    from ..runtime.phases import notice, phase

    feature_file, label_file = (
        None if flag in graph.vertex_columns else file_named(flag) for flag in (features, labels)
    )
    trained_on = model.origin.get("labels") if model else None
    column = "y" if label_file else labels or (trained_on if isinstance(trained_on, str) else None)
    columns: dict[str, Any] = {}
    given: Any = features or (model and model._trained_columns(graph))
    labelled = graph
    if isinstance(graph, HeteroGraph):  # a built graph's columns have its user's names, and known roles
        column = column or _class_column(graph)
        given = given or _feature_columns(graph, column or "y")
        labelled = graph if label_file else _for_label(graph, column or "y")
    else:
        given = given or feature_column(graph)
    if feature_file:
        with phase("read features"):
            values, columns = read_vertex_data(feature_file, graph, column)
        given = Features(values)
    elif features and features not in graph.vertex_columns:
        given = [name.strip() for name in features.split(",")]
    if label_file:
        with phase("read labels"):
            columns |= read_labels(label_file, graph)
    labelled = _with_added(labelled, columns) if columns else labelled
    if not labels and column and column not in labelled.vertex_columns:
        if "y" in labelled.vertex_columns:
            notice(f"the model was trained on the labels in {column!r}; --labels y scores it on this graph's")
        labelled, column = labelled._with(vertex_columns={}), None
    return VertexData(labelled, None if given is None else features_of(graph, given), column)
