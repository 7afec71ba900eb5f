"""Which of a built graph's columns are a model's features and its label."""

from collections import ChainMap
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import InputError
from ..graph.columns import USUAL_MASKS
from ..graph.graph import Graph, require_graph
from ..graph.hetero import HeteroGraph
from ..graph.lineage import entries_for
from ..graph.typed_columns import TypedColumns
from ..graph.typed_roles import MIXED, for_label, joined_roles, masks_role, names_role, types_with_classes
from ..graph.views import feature_column
from ..runtime.arrays import Array
from ..runtime.checks import one_of
from ..runtime.memory import require_memory
from ..wording import option
from .feature_rows import gathered
from .features import features_of
from .labels import LABELS
from .leaks import refuse_leak
from .parts import parts_of


def _named(graph: Graph, role: str) -> list[str]:
    if isinstance(graph, HeteroGraph):
        return graph.held_vertex_columns.named(role)
    return graph.lineage.roles.get(role, [])


def _typed(graph: Graph) -> TypedColumns:
    """A plain graph's columns as those of one type."""
    if isinstance(graph, HeteroGraph):
        return graph.held_vertex_columns
    return TypedColumns({"": graph.num_vertices}, {"": graph.vertex_columns}, {"": graph.lineage.roles})


def lists_features(graph: Graph) -> bool:
    return bool(_named(graph, "features"))


def class_column(graph: Graph) -> str | None:
    found = _named(graph, "classes")
    has_own_y = "y" in graph.vertex_columns and "y" not in (
        *_named(graph, "features"),
        *_named(graph, "labels"),
    )
    return found[0] if len(found) == 1 and not has_own_y else None


def default_features(graph: Graph, label: str | None) -> list[str] | str | None:
    """Where a config lists the features, `x` and `y` are names like any other."""
    listed, usual, label = _named(graph, "features"), feature_column(graph), label or LABELS
    if not listed and (usual or not isinstance(graph, HeteroGraph)):
        return usual
    columns = _typed(graph)
    names = columns.features()
    if "y" in listed and "y" not in (label, *columns.named("labels")):
        if "y" in _named(graph, MIXED) or not all("y" in table for table in columns.tables.values()):
            raise InputError(  # it would be filled as a label is
                f"only some types have the feature 'y'; rename it, or choose with {option('features')}"
            )
        names.append("y")
    return [name for name in names if name != label and not _is_also_scaled(graph, name)] or None


def _is_also_scaled(graph: Graph, name: str) -> bool:
    """Whether the build also made NAME_scaled of the column, as a drafted config does for a model."""
    own, scaled = (entries_for(graph.lineage.record, one) for one in (name, f"{name}_scaled"))
    return bool(own) and all(
        kind in scaled and scaled[kind]["columns"] == entry["columns"] and entry["transformation"] == "no-op"
        for kind, entry in own.items()
    )


def _require_one_owner(graph: Graph, label: str | None) -> None:
    if isinstance(graph, HeteroGraph):
        owners = types_with_classes(graph.held_vertex_columns, label or "")
        cause = f"{' and '.join(owners)} each number the classes of {label!r} in their own way"
        is_shared = len(owners) > 1
    else:
        cause = f"the column {label!r} has the values of several vertex types"
        is_shared = label in _named(graph, MIXED)
    if is_shared:
        raise InputError(
            f"{cause}; build the graph with that label on one type, or with another column's name on each"
        )


def with_added(graph: Graph, columns: dict[str, Any]) -> Graph:
    """Without checks, and without reading the columns that a store left on disk."""
    own: Any = graph.held_vertex_columns
    joined = own | columns if isinstance(graph, HeteroGraph) else ChainMap(columns, own)
    return graph.with_lineage(graph.lineage.without(columns), vertex_columns=joined)


def with_label(graph: Graph, label: str) -> Graph:
    """With this label's own masks under the usual names."""
    _require_one_owner(graph, label)
    masks = _named(graph, masks_role(label))
    if isinstance(graph, HeteroGraph):
        columns = for_label(graph.held_vertex_columns, label)
        return graph if columns is graph.held_vertex_columns else graph.with_parts(vertex_columns=columns)
    if len(masks) != len(USUAL_MASKS) or tuple(masks) == USUAL_MASKS:
        return graph
    return with_added(
        graph, {usual: graph.vertex_columns[own] for usual, own in zip(USUAL_MASKS, masks, strict=True)}
    )


def class_names(graph: Graph, label: str) -> list[str]:
    """What the tables called the classes 0, 1, ...; empty if that is not known."""
    return _named(graph, names_role(label))


def default_label(graph: Graph) -> str | None:
    if found := class_column(graph):
        return found
    if LABELS in graph.vertex_columns and LABELS not in _named(graph, "features"):
        return LABELS
    if len(labels := _named(graph, "labels")) > 1:
        raise InputError(f"give labels: the graph has {', '.join(map(repr, labels))}")
    return labels[0] if labels else None


def _typed_xy(columns: TypedColumns, x: Array, joined: Sequence[str], label: str | None) -> TypedColumns:
    tables, roles = {}, {}
    for kind, table in columns.tables.items():
        tables[kind] = {name: one for name, one in table.items() if name not in (*joined, label, "x")}
        tables[kind]["x"] = x[columns.items_of(kind)]
        own = roles[kind] = dict(columns.roles.get(kind, {}))
        own.pop("features", None)
        if label is None:
            continue
        tables[kind].pop(LABELS, None)
        is_owner = label in own.get("labels", ()) or label not in columns.named("labels")
        if label in table and is_owner:
            tables[kind][LABELS] = table[label]
            if len(masks := own.get(masks_role(label), ())) == len(USUAL_MASKS):
                tables[kind] |= {usual: table[name] for usual, name in zip(USUAL_MASKS, masks, strict=True)}
        for role in ("labels", "classes"):
            others = [name for name in own.get(role, ()) if name not in (label, LABELS)]
            own[role] = [*others, LABELS] if label in own.get(role, ()) else others
        for role_of in (masks_role, names_role):
            moved = own.pop(role_of(label), None)
            own.pop(role_of(LABELS), None)
            own |= {role_of(LABELS): moved} if moved else {}
    return TypedColumns(columns.counts, tables, roles)


def with_xy(
    graph: Graph,
    features: str | Sequence[str] | None = None,
    labels: str | None = None,
    *,
    allow_label_feature: bool = False,
) -> Graph:
    """Join a graph's feature columns into the float32 matrix `x`, and rename its label `y`.

    Those are the names that PyG and the loaders look for. Every type gets all of `x`, with 0 for what it
    lacks.

    Args:
        graph: The graph.
        features: The names of vertex columns. By default they are those that the commands `train` and `infer`
            take, in the same order.
        labels: The name of the label's column. By default it is the one that those commands take.
        allow_label_feature: Accept a label that is among the features, which is otherwise an error.

    Returns:
        The graph with the columns `x` and `y`.

    Example:
        >>> graph = gm.grid(2).with_columns(vertex={"age": [1, 2, 3, 4], "height": [5, 6, 7, 8]})
        >>> gm.gnn.with_xy(graph, ["age", "height"]).vertex_columns["x"].shape
        (4, 2)
    """
    require_graph(graph)
    names = [features] if isinstance(features, str) else features
    if not (names is None or (isinstance(names, list | tuple) and all(isinstance(n, str) for n in names))):
        raise InputError("features must name vertex columns; add an array with graph.with_columns")
    if not isinstance(labels, str | None):
        raise InputError("labels must name a vertex column; add an array with graph.with_columns")
    label = (
        one_of("vertex column for labels", labels, graph.vertex_columns) if labels else default_label(graph)
    )
    given = names or default_features(graph, label)
    if given is None:
        known = ", ".join(map(repr, graph.vertex_columns)) or "none"
        raise InputError(f"give features, as names of vertex columns; the graph has {known}")
    chosen = features_of(graph, given)
    if label and not allow_label_feature:
        refuse_leak(with_label(graph, label), chosen, label)
    require_memory(4 * chosen.shape[0] * chosen.shape[1], "joining the features")
    x, joined = gathered(chosen, graph, np.arange(graph.num_vertices)), chosen.column_names or []
    _require_one_owner(graph, label)
    columns = _typed_xy(_typed(graph), x, joined, label)
    renamed = {"x": chosen.column_parts} | ({LABELS: parts_of(graph, label)} if label else {})
    lineage = graph.lineage.having(renamed)
    if isinstance(graph, HeteroGraph):
        return graph.with_lineage(lineage, vertex_columns=columns)
    roles = {role: names for role, names in joined_roles(columns).items() if names}
    return graph.with_lineage(replace(lineage, roles=roles), vertex_columns=columns.tables[""])
