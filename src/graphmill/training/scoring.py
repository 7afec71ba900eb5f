"""A model's accuracy on a graph, on vertices that it was not trained on. Nothing here needs PyTorch."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from ..gnn.column_roles import class_names
from ..gnn.labels import LABELS, accuracy, has_labels, labels_of, renumbered, split_of
from ..gnn.model import Model
from ..graph.attachments import SplitDraw
from ..graph.graph import Graph
from ..runtime.arrays import Array
from ..runtime.phases import notice
from .splits import SHARES, fingerprint, with_drawn


class _Unfair(Exception):
    """Why no accuracy can be given."""


def _split_record(model: Model) -> Mapping[str, Any]:
    record = model.origin.get("split")
    return record if isinstance(record, dict) else {}


def _draw_of(record: Mapping[str, Any]) -> SplitDraw:
    return SplitDraw(record.get("seed", 0), record.get("by") == "id")


def _redrawn(graph: Graph, labels: Array, record: Mapping[str, Any], split: str) -> Array | None:
    listed, draw = record.get("drawn"), _draw_of(record)
    drawn = [name for name in SHARES if isinstance(listed, list) and name in listed]
    if not draw.by_id and record.get("labels") != fingerprint(labels):
        raise _Unfair("the model drew its split by position, and the vertices or labels have changed since")
    splits = with_drawn(graph, labels, drawn, *draw)
    if not draw.by_id and ("train" not in splits or fingerprint(splits["train"]) != record.get("train")):
        raise _Unfair("the model drew its own split, and the masks have changed since")
    return splits.get(split)


def _held_out(model: Model, graph: Graph, labels: Array, as_trained: Array, split: str) -> Array | None:
    """The graph's mask, unless training saw some of it; or else the split that training drew.

    `as_trained` is `labels`, numbered as the model's classes.
    """
    record, trained = _split_record(model), model.input_record.trained_vertices
    own, drawn = split_of(graph, split, labels), record.get("drawn")
    was_drawn = isinstance(drawn, list) and split in drawn
    if trained and own is not None and not trained.are_among(graph, as_trained, own, split):
        return own
    chosen = _redrawn(graph, labels, record, split) if was_drawn or (drawn and not trained) else own
    if chosen is None:
        return None
    if trained and trained.are_among(graph, as_trained, chosen, split):
        raise _Unfair(f"the model was trained on vertices of this graph's {split} split")
    if not trained and record and graph.lineage.record and not drawn:
        masks = with_drawn(graph, labels, [], 0, True)
        if record.get("sizes") != {name: int(np.sum(mask)) for name, mask in masks.items()}:
            raise _Unfair("the model was trained on another build, whose training vertices are not known")
    if was_drawn:
        notice(f"the accuracy is on the {split} split that training drew with seed {record.get('seed')!r}")
    return chosen


def _require_unseen_by_edges(model: Model, prepared: Graph) -> None:
    record, learned = _split_record(model), prepared.attachments.learned_split
    is_drawn = "seed" in record and "test_mask" not in prepared.vertex_columns
    if is_drawn and learned and learned != _draw_of(record) and not model.edge_selections:
        raise _Unfair(
            f"the edges were learned on a split drawn with seed {learned.seed}, "
            "which is not the model's, so they have seen its test labels"
        )


def _as_trained(model: Model, labels: Array, names: list[str]) -> Array:
    if names and (trained := model.recorded_class_names()):
        if model.input_record.build is None and names[: len(trained)] != trained:
            notice(
                "this graph numbers its classes otherwise than the model's did, so they are matched by name; "
                "the weights have no build record, so its features match only if it was built like that one"
            )
        return renumbered(labels, names, trained)
    if (classes := int(labels.max(initial=-1)) + 1) > max(model.outputs, 2):
        raise _Unfair(f"the labels have {classes} classes, and the model {model.outputs} outputs")
    return labels


def scorer(
    model: Model, graph: Graph, label: str | None, split: str, prepared: Graph | None = None
) -> Callable[[Array], float | None] | None:
    """Gives an output's accuracy on that split; None if there can be none. The model runs on `prepared`."""
    if model.origin.get("random") or not (label or has_labels(graph)):
        return None
    labels = labels_of(graph, label or LABELS)
    try:
        _require_unseen_by_edges(model, prepared or graph)
        as_trained = _as_trained(model, labels, class_names(graph, label or LABELS))
        chosen = _held_out(model, graph, labels, as_trained, split)
    except _Unfair as cause:
        notice(f"no accuracy is given: {cause}")
        return None
    return None if chosen is None or not chosen.any() else partial(accuracy, labels=as_trained, chosen=chosen)
