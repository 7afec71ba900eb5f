"""Whether a model would find its label among its features."""

import itertools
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
_MOST_GAPS = 0.1
_ROUNDS, _GOLDEN = 3, (math.sqrt(5) - 1) / 2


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
    if label in (features.column_names or ()) or own in features.column_parts:
        return f"the label {own.name!r} is also a feature"
    sources = _table_columns(own, graph.lineage.record)
    for part in features.column_parts:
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


def _majority(votes: Iterator[Any], rounds: int) -> Any:
    """Of 3**rounds arrays or SciPy matrices, by threes: cell by cell, the value that nearly all have."""
    if not rounds:
        return next(votes)
    first, second, third = (_majority(votes, rounds - 1) for _ in range(3))
    differ = first != second
    return first - first * differ + third * differ


def _usual_rows(graph: Graph, features: Features, rows: Array, classes: Array, sizes: Array) -> Any:
    """One for each class. The voters are spread over it, since gaps come in runs."""
    members, starts = rows[np.argsort(classes, kind="stable")], np.cumsum(sizes) - sizes
    places = (starts + (vote * _GOLDEN % 1 * sizes).astype(np.int64) for vote in itertools.count())
    return _majority((gathered(features, graph, members[at]) for at in places), _ROUNDS)


def _categories(features: Features) -> Iterator[slice]:
    for part, span in zip(features.column_parts, spans_of(features.column_parts), strict=True):
        entries = entries_for(features._record if part.is_built else None, part.name).values()
        if any(entry.get("transformation") == "categorical" for entry in entries):
            yield slice(span.start, span.stop)


class _Gaps:
    """For each column, the cells that are not as usual in their class. True gaps all hold one value."""

    def __init__(self, width: int) -> None:
        self.count, self.fill = np.zeros(width, np.int64), np.zeros(width, np.float32)
        self.are_alike = np.ones(width, np.bool_)

    def add(self, found: Any, usual: Any, columns: Array) -> None:
        found = found[:, columns]
        row, at = (found != usual[:, columns]).nonzero()
        if len(row):
            values, at = found[row, at], columns[at]
            is_first = self.count[at] == 0
            self.fill[at[is_first]] = values[is_first]
            self.are_alike[at[values != self.fill[at]]] = False
            np.add.at(self.count, at, 1)

    def are_few(self, column: int, usual: Array, sizes: Array) -> bool:
        """Where a gap looks like a class, a mere hint of a rare class must not count as a copy."""
        rows = sizes[usual != self.fill[column]].sum()
        if rows < sizes.sum():
            rows = min(rows, sizes.sum() - np.bincount(np.unique(usual, return_inverse=True)[1], sizes).max())
        return bool(self.count[column] <= _MOST_GAPS * rows)


def _copies_of_label(graph: Graph, features: Features, labels: Array) -> tuple[list[int], bool]:
    """Columns that each have one value in each class, and together tell all apart; and if they have gaps."""
    rows, width = np.flatnonzero(labels != UNLABELLED), features.shape[1]
    _, classes, sizes = np.unique(labels[rows], return_inverse=True, return_counts=True)
    if _may_be_chance(sizes, width):
        return [], False
    usual, gaps = _usual_rows(graph, features, rows, classes, sizes), _Gaps(width)
    varies = np.ravel((usual[1:] != usual[:-1]).sum(axis=0)) > 0
    is_watched = varies.copy()
    for span in _categories(features):
        is_watched[span] |= varies[span].any()
    for block in _blocks(len(rows), width):
        columns = np.flatnonzero(is_watched & gaps.are_alike)
        gaps.add(gathered(features, graph, rows[block]), usual[classes[block]], columns)
        if not (varies & gaps.are_alike).any():
            return [], False
    for span in _categories(
        features
    ):  # one column of a table, so it follows the label only if all of it does
        varies[span] &= gaps.are_alike[span].all() and np.count_nonzero(gaps.fill[span]) <= 1
    if _may_be_chance(sizes // 2, width):  # chance fits more easily with gaps
        varies &= gaps.count == 0
    columns = np.flatnonzero(varies & gaps.are_alike)
    values = usual[:, columns] if isinstance(usual, np.ndarray) else usual[:, columns].toarray()
    follows = [
        gaps.are_few(column, own, sizes) for column, own in zip(columns.tolist(), values.T, strict=True)
    ]
    if not any(follows) or len(np.unique(values[:, follows], axis=0)) < len(sizes):
        return [], False
    return columns[follows].tolist(), bool(gaps.count[columns[follows]].any())


def _column_name(features: Features, column: int) -> str:
    spans = zip(features.column_parts, spans_of(features.column_parts), strict=True)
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
        copies, have_gaps = _copies_of_label(graph, features, labels_of(graph, label))
        if names := first_few([_column_name(features, column) for column in copies], 4):
            cause = (
                f"the label {parts_of(graph, label)[0].name!r} is one-to-one with {names} among the features"
            )
            if have_gaps:
                cause += ", apart from a few gaps"
    if cause:
        raise InputError(
            f"{cause}, so a model would see the test vertices' answers; leave it out of "
            f"{option('features')}, or give {permission or option('allow_label_feature', True)}"
        )
