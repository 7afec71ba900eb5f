"""A model's inputs among what it is given: found by name, and checked against what they meant in training."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from ..graph.graph import Graph
from ..graph.lineage import UNNAMED, Part, entries_for
from ..graph.views import feature_column
from ..wording import first_few, option
from .column_roles import class_column, default_features, lists_features
from .differences import (
    Refit,
    built_differences,
    edge_differences,
    has_users_values,
    mismatch,
    part_differences,
    rebuild_command,
)
from .features import Features, features_of
from .parts import columns_holding, parts_of, spans_of

if TYPE_CHECKING:
    from .model import Model


def _recorded_columns(model: "Model") -> list[str]:
    names = model.origin.get("features")
    return names if isinstance(names, list) and all(isinstance(name, str) for name in names) else []


def label_for(model: "Model", graph: Graph) -> str | None:
    """The column of the label that the model predicts. The graph may lack it."""
    if name := model.input_record.label:
        return next(iter(columns_holding(graph, [name])), name)
    trained = model.origin.get("labels")
    was_renamed = _recorded_columns(model) == ["x"] and model.recorded_class_names()  # by `with_xy`
    if not isinstance(trained, str) or (was_renamed and trained not in graph.vertex_columns):
        return class_column(graph)
    return trained


def _picked(graph: Graph, offered: Features, names: Sequence[str]) -> Features:
    """The parts of these names, which it has, in this order."""
    counts = Counter(part.name for part in offered.column_parts)
    if [part.name for part in offered.column_parts] == list(names):
        return offered
    if repeated := [name for name in names if counts[name] > 1]:
        raise InputError(f"several of the features are called {repeated[0]!r}, so they cannot be matched")
    if (
        set(names)
        <= set(offered.column_names or ()) - graph.lineage.parts.keys()
        <= graph.vertex_columns.keys()
    ):
        return features_of(graph, list(names))
    places = {
        part.name: (part, span)
        for part, span in zip(offered.column_parts, spans_of(offered.column_parts), strict=True)
    }
    return offered._of_parts(graph, [places[name] for name in names])


def _without_record(model: "Model", graph: Graph, given: Any) -> Features:
    """For weights that name their columns at most."""
    names = _recorded_columns(model)
    if given is not None:
        offered = features_of(graph, given)
        is_whole = sorted(names) == sorted(part.name for part in offered.column_parts)
        return _picked(graph, offered, names) if is_whole else offered
    if names and all(name in graph.vertex_columns for name in names):
        named = features_of(graph, names)
        if named.shape[1] == model.inputs or not (names == ["x"] and lists_features(graph)):
            return named
    if names in ([], ["x"]):  # a built graph's features, as `with_xy` joins them
        usual = feature_column(graph)
        if not (usual and sum(part.width for part in parts_of(graph, usual)) == model.inputs):
            usual = None
        return features_of(graph, usual or default_features(graph, label_for(model, graph)))
    if lacking := [f"{name!r} is missing" for name in names if not columns_holding(graph, [name])]:
        raise mismatch(lacking, f"Give what the model was trained on, with {option('features')}")
    return _picked(graph, features_of(graph, columns_holding(graph, names)), names)


def _in_old_order(model: "Model", features: Features) -> Features:
    """When `train` wrote no record, every build ordered its categories by count."""
    for part in features.column_parts if "recipe" in model.origin else ():
        if part.is_built and any(
            one.get("reordered") for one in entries_for(features._record, part.name).values()
        ):
            difference = (
                f"{part.name!r} has its categories in order of name, and had them by count in training"
            )
            raise mismatch(
                [difference], f"Build the graph with the folder that it was trained on as {option('like')}"
            )
    return features


def _is_matrix(parts: Sequence[Part]) -> bool:
    """Whether these are one matrix of the user's, whose columns have no names to match."""
    return len(parts) == 1 and not parts[0].is_built and (parts[0].name == UNNAMED or parts[0].width > 1)


def _goes_by_position(wanted: Sequence[Part], offered: Features) -> bool:
    """For features that the user chose, if either side is a bare matrix."""
    sides = (wanted, offered.column_parts)
    if all(parts[0].types for parts in sides):
        return False
    if any(_is_matrix(parts) and parts[0].name == UNNAMED for parts in sides):
        return True
    return any(map(_is_matrix, sides)) and offered.shape[1] == sum(part.width for part in wanted)


def _own_columns(graph: Graph, wanted: Sequence[Part]) -> tuple[Features | None, bool]:
    """The graph's columns that hold any of these, and whether that is one matrix under its own name."""
    name = wanted[0].name
    if _is_matrix(wanted) and name in graph.lineage.parts and name in graph.vertex_columns:
        whole = features_of(graph, name)
        is_plain = all(has_users_values(part, whole._record) for part in whole.column_parts)
        if is_plain and _goes_by_position(wanted, whole):
            return whole, True
    holders = columns_holding(graph, [part.name for part in wanted])
    return features_of(graph, holders) if holders else None, False


def _cure(model: "Model", graph: Graph, differences: Sequence[str], has_all: bool) -> str:
    """`has_all` if every input is among the features that were given."""
    record, wanted = graph.lineage.record, model.input_record.inputs or ()
    command = rebuild_command(record, model.weights_path)
    if all(isinstance(one, Refit) for one in differences):
        return f"Build the graph as the model's was built:\n  {command}"
    names = first_few([repr(part.name) for part in wanted], 8)
    usual = feature_column(graph)
    parts = parts_of(graph, usual) if usual else ()
    fits = _is_matrix(parts) and parts[0].width == model.inputs
    is_left_out = all(columns_holding(graph, [part.name]) for part in wanted) and not has_all
    if is_left_out:
        return f"The graph has {names}; leave out {option('features')} to use them"
    if any(part.is_built for part in wanted) and (record or not fits):
        return f"Change the config to make the edges and {names} as the model's did, and then:\n  {command}"
    return (
        f"Give {names} as in training, or the whole matrix with {option('features', usual if fits else None)}"
    )


def features_for(model: "Model", graph: Graph, given: Any) -> Features:
    """`given` is as for calling the model. Given the result, it returns that again."""
    meaning, record = model.input_record, graph.lineage.record
    if (wanted := meaning.inputs) is None:
        return _in_old_order(model, _without_record(model, graph, given))
    offered: Features | None
    if given is None:
        offered, by_position = _own_columns(graph, wanted)
    else:
        offered = features_of(graph, given)
        by_position = _goes_by_position(wanted, offered)
    if offered is None and wanted[0].name == UNNAMED:
        usual = f", such as {option('features', name)}" if (name := feature_column(graph)) else ""
        raise InputError(f"give features: the model was trained on a matrix that was no vertex column{usual}")
    differences = list(edge_differences(meaning, graph, model.origin.get("directed", True)))
    found = {part.name: part for part in offered.column_parts} if offered else {}
    for part in wanted:
        if not by_position:
            differences += part_differences(
                meaning, part, found.get(part.name), offered._record if offered else None
            )
        elif part.is_built and record and columns_holding(graph, [part.name]):
            differences += built_differences(meaning, part, record)  # the matrix is likely made of these
    if differences or offered is None:
        has_all = by_position or all(part.name in found for part in wanted)
        raise mismatch(differences, _cure(model, graph, differences, has_all))
    return offered if by_position else _picked(graph, offered, [part.name for part in wanted])
