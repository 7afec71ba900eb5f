"""Class labels and splits among a graph's vertex columns."""

import numpy as np

from ..errors import InputError
from ..graph.columns import holds_flags
from ..graph.graph import Graph
from ..runtime.arrays import Array
from ..runtime.checks import one_of

LABELS, UNLABELLED = "y", -1


def has_labels(graph: Graph, column: str = LABELS) -> bool:
    labels = graph.vertex_columns.get(column)
    if labels is None or labels.shape[1:] not in ((), (1,)):
        return False
    if labels.dtype.kind == "f":  # as pandas keeps whole numbers with gaps
        return bool((np.isnan(labels) | ((labels == np.round(labels)) & (np.abs(labels) < 2**31))).all())
    return labels.dtype.kind in "biu"


def labels_of(graph: Graph, column: str = LABELS) -> Array:
    """Classes from 0 as int64, with -1 for none."""
    labels = graph.vertex_columns[one_of("vertex column for labels", column, graph.vertex_columns)]
    if not has_labels(graph, column):
        raise InputError(
            f"the labels in {column!r} must be one whole number for each vertex, negative for none; "
            f"not {labels.dtype} of shape {labels.shape}"
        )
    return np.maximum(np.nan_to_num(np.ravel(labels), nan=UNLABELLED).astype(np.int64), UNLABELLED)


def split_of(graph: Graph, split: str, labels: Array) -> Array | None:
    """The labelled vertices of the "train", "val" or "test" split; None if the graph has no such mask."""
    mask = graph.vertex_columns.get(f"{split}_mask")
    if mask is None:
        return None
    if mask.ndim != 1 or not holds_flags(mask):
        raise InputError(f"{split}_mask must hold one true or false for each vertex")
    return mask.astype(bool) & (labels != UNLABELLED)


def renumbered(labels: Array, names: list[str], wanted: list[str]) -> Array:
    """Each class by its place in `wanted`. One that is not there matches no prediction."""
    places = {name: place for place, name in enumerate(wanted)}
    numbers = np.array([*(places.get(name, UNLABELLED) for name in names), UNLABELLED])
    return numbers[np.minimum(labels, len(names))]


def class_scores(out: Array) -> Array:
    """A column for each class. One output is the logit of class 1."""
    return np.column_stack([np.zeros_like(out), out]) if out.shape[1] == 1 else out


def accuracy(out: Array, labels: Array, chosen: Array | None) -> float | None:
    return (
        float((class_scores(out[chosen]).argmax(axis=1) == labels[chosen]).mean())
        if chosen is not None and chosen.any()
        else None
    )
