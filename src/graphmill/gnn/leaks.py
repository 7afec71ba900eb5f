"""Whether a model would find its label among its features."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..errors import InputError
from ..graph.graph import Graph
from ..graph.lineage import UNNAMED, BuildRecord, Part, entries_for
from ..runtime.arrays import Array
from ..wording import first_few, option
from .feature_rows import gathered
from .features import Features
from .labels import UNLABELLED, has_labels, labels_of
from .parts import parts_of, spans_of

_BY_CHANCE = 1e-3  # a match that is likelier than this among unrelated columns proves nothing
_FIRST_ROWS, _BLOCK_FLOATS = 64, 1 << 22


def _table_columns(part: Part, record: BuildRecord | None) -> set[tuple[str, str]]:
    """Each with its vertex type."""
    return {
        (kind, str(column).casefold())
        for group in ("features", "labels")
        for kind, entry in entries_for(record if part.is_built else None, part.name, group).items()
        for column in entry.get("columns", ())
    }


def _made_from_label(graph: Graph, features: Features, label: str) -> str | None:
    own = parts_of(graph, label)[0]
    if label in (features._columns or ()) or own in features._parts:
        return f"the label {own.name!r} is also a feature"
    sources = _table_columns(own, graph._lineage.record)
    for part in features._parts:
        if sources & _table_columns(part, features._record):
            return f"the feature {part.name!r} is made from the column of the label {own.name!r}"
    return None


def _may_be_chance(sizes: Array, width: int) -> bool:
    """Whether one of `width` shuffled columns could well put the vertices in classes of these sizes."""
    groupings = math.lgamma(sizes.sum() + 1) - sum(math.lgamma(size + 1) for size in (*sizes, len(sizes)))
    return groupings < math.log(max(width, 1) / _BY_CHANCE)


def _blocks(count: int, width: int) -> Iterator[slice]:
    """Small ones first, since a few rows rule out nearly every column."""
    first, size = 0, _FIRST_ROWS
    while first < count:
        yield slice(first, first + size)
        first, size = first + size, min(4 * size, max(_BLOCK_FLOATS // width, _FIRST_ROWS))


def _differ(one: Any, other: Any) -> Array:
    """For each column of two arrays, or of two SciPy matrices."""
    return np.ravel((one != other).sum(axis=0)) > 0


def _without_categories(features: Features, columns: Array, unsteady: Array) -> Array:
    """A one-hot category is one column of a table, so it follows the label only if all of it does."""
    for part, span in zip(features._parts, spans_of(features._parts), strict=True):
        entries = entries_for(features._record if part.is_built else None, part.name).values()
        is_category = any(entry.get("transformation") == "categorical" for entry in entries)
        if is_category and unsteady[span.start : span.stop].any():
            columns = columns[(columns < span.start) | (columns >= span.stop)]
    return columns


def _copies_of_label(graph: Graph, features: Features, labels: Array) -> list[int]:
    """Columns that each have one value in each class, and that together tell all classes apart."""
    rows, width = np.flatnonzero(labels != UNLABELLED), features.shape[1]
    _, firsts, classes, sizes = np.unique(labels[rows], True, True, True)
    if _may_be_chance(sizes, width):
        return []
    examples = gathered(features, graph, rows[firsts])
    varies, unsteady = _differ(examples[1:], examples[:-1]), np.zeros(width, np.bool_)
    for block in _blocks(len(rows), width):
        unsteady |= _differ(gathered(features, graph, rows[block]), examples[classes[block]])
        if not (varies & ~unsteady).any():
            return []
    columns = _without_categories(features, np.flatnonzero(varies & ~unsteady), unsteady)
    values = examples[:, columns]
    values = values if isinstance(values, np.ndarray) else values.toarray()
    return columns.tolist() if len(columns) and len(np.unique(values, axis=0)) == len(sizes) else []


def _column_name(features: Features, column: int) -> str:
    spans = zip(features._parts, spans_of(features._parts), strict=True)
    part, span = next(pair for pair in spans if column in pair[1])
    if part.name == UNNAMED:
        return f"column {column}"
    return repr(part.name) if part.width == 1 else f"column {column - span.start} of {part.name!r}"


def refuse_leak(graph: Graph, features: Features, label: str | None, permission: str | None = None) -> None:
    """`permission` is how the caller allows it, if not by the usual option."""
    if label is None or label not in graph.vertex_columns:
        return
    features._require_rows(graph)
    cause = _made_from_label(graph, features, label)
    if not cause and has_labels(graph, label):
        copies = _copies_of_label(graph, features, labels_of(graph, label))
        if names := first_few([_column_name(features, column) for column in copies], 4):
            cause = (
                f"the label {parts_of(graph, label)[0].name!r} is one-to-one with {names} among the features"
            )
    if cause:
        raise InputError(
            f"{cause}, so a model would see the test vertices' answers; leave it out of "
            f"{option('features')}, or give {permission or option('allow_label_feature', True)}"
        )
