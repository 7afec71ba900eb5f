"""Which of a built graph's columns are a model's features and its label."""

from collections.abc import Sequence

import numpy as np

from ..errors import InputError
from ..graph.columns import USUAL_MASKS
from ..graph.graph import Graph, require_graph
from ..graph.hetero import HeteroGraph
from ..graph.typed_columns import TypedColumns
from ..graph.typed_roles import for_label, masks_role, names_role, types_with_classes
from ..runtime.arrays import Array
from ..runtime.checks import one_of
from ..runtime.memory import require_memory
from ..wording import option
from .feature_rows import gathered
from .features import Features, feature_column, features_of
from .labels import LABELS


def class_column(graph: HeteroGraph) -> str | None:
    columns = graph._vertex_columns
    found = columns.named("classes")
    has_own_y = "y" in columns and "y" not in (*columns.named("features"), *columns.named("labels"))
    return found[0] if len(found) == 1 and not has_own_y else None


def feature_columns(graph: HeteroGraph, label: str) -> list[str] | str | None:
    """Where a config lists the features, `x` and `y` are names like any other."""
    columns = graph._vertex_columns
    listed, names = columns.named("features"), columns.features()
    if not listed and (usual := feature_column(graph)):
        return usual
    if "y" in listed and "y" not in (label, *columns.named("labels")):
        if not all("y" in table for table in columns.tables.values()):  # it would be filled as a label is
            raise InputError(
                f"only some types have the feature 'y'; rename it, or choose with {option('features')}"
            )
        names.append("y")
    return [name for name in names if name != label] or None


def _require_one_owner(graph: HeteroGraph, label: str | None) -> None:
    if label and len(owners := types_with_classes(graph._vertex_columns, label)) > 1:
        raise InputError(
            f"{' and '.join(owners)} each number the classes of {label!r} in their own way; "
            "build the graph with that label on one type, or with another column's name on each"
        )


def with_label(graph: HeteroGraph, label: str) -> Graph:
    """With this label's own masks under the usual names."""
    _require_one_owner(graph, label)
    columns = graph._vertex_columns
    return (
        graph._with(vertex_columns=for_label(columns, label)) if types_with_classes(columns, label) else graph
    )


def class_names(graph: Graph, label: str) -> list[str]:
    """What the tables called the classes 0, 1, ...; empty if that is not known."""
    return graph._vertex_columns.named(names_role(label)) if isinstance(graph, HeteroGraph) else []


def refuse_leak(features: Features, label: str | None) -> None:
    if label in (features._columns or ()):
        raise InputError(
            f"the label {label!r} is also a feature, so a model would see the test vertices' answers; "
            f"leave it out of {option('features')}"
        )


def _default_label(graph: Graph) -> str | None:
    if not isinstance(graph, HeteroGraph):
        return LABELS if LABELS in graph.vertex_columns else None
    columns = graph._vertex_columns
    if found := class_column(graph):
        return found
    if LABELS in columns and LABELS not in columns.named("features"):
        return LABELS
    if len(labels := columns.named("labels")) > 1:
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
            own[role] = others + [LABELS] * (label in own.get(role, ()))
        for role_of in (masks_role, names_role):
            moved = own.pop(role_of(label), None)
            own.pop(role_of(LABELS), None)
            own |= {role_of(LABELS): moved} if moved else {}
    return TypedColumns(columns.counts, tables, roles)


def with_xy(graph: Graph, features: str | Sequence[str] | None = None, labels: str | None = None) -> Graph:
    """The graph with its feature columns joined into the float32 matrix `x`, and its label renamed `y`.

    Those are the names that PyG and the loaders look for. By default the columns are those that the commands
    `train` and `infer` take, in the same order. Every type gets all of `x`, with 0 for what it lacks.
    """
    require_graph(graph)
    names = [features] if isinstance(features, str) else features
    if not (names is None or (isinstance(names, list | tuple) and all(isinstance(n, str) for n in names))):
        raise InputError("features must name vertex columns; add an array with graph.with_columns")
    if not isinstance(labels, str | None):
        raise InputError("labels must name a vertex column; add an array with graph.with_columns")
    label = (
        one_of("vertex column for labels", labels, graph.vertex_columns) if labels else _default_label(graph)
    )
    given = names or (feature_columns(graph, label or LABELS) if isinstance(graph, HeteroGraph) else None)
    if given is None and feature_column(graph) is None:
        known = ", ".join(map(repr, graph.vertex_columns)) or "none"
        raise InputError(f"give features, as names of vertex columns; the graph has {known}")
    chosen = features_of(graph, given)
    refuse_leak(chosen, label)
    require_memory(4 * chosen.shape[0] * chosen.shape[1], "joining the features")
    x, joined = gathered(chosen, graph, np.arange(graph.num_vertices)), chosen._columns or []
    if isinstance(graph, HeteroGraph):
        _require_one_owner(graph, label)
        return graph._with(vertex_columns=_typed_xy(graph._vertex_columns, x, joined, label))
    columns = graph.vertex_columns
    others = {name: columns[name] for name in columns if name not in (*joined, label)}
    added = {"x": x} | ({LABELS: columns[label]} if label else {})
    return graph._with(vertex_columns=others).with_columns(vertex=added)
