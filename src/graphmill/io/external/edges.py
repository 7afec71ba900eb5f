"""An edge list as a graph whose edges never are in memory together."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError, LimitError, in_file
from ...graph.derive import merge_needed
from ...graph.ids import IdColumn
from ...graph.origin import Origin
from ...graph.record import Record
from ...graph.roles import Reading, declines_weights
from ...graph.stored import Budget, StoredArray
from ...graph.streamed import StreamedGraph, StreamedTopology, id_bytes, vertex_budget
from ...runtime.arrays import Array
from .. import marks as marking
from ..doubling import unclear
from ..formats import edge_list
from ..formats.edge_comments import sides_of
from ..options import ReadOptions
from .rows import Merging, listing_of, symmetrized
from .sorting import batches_of, written
from .spill import Spill, distinct_ids, in_order, numbered

_BYTES_PER_PARSER = 32 << 20
_EXACT_IN_FLOATS = 10**15
_BATCH = 1 << 14
_ODD = np.uint64(0x9E3779B97F4A7C15)


@dataclass
class SpilledEdges:
    ends: list[Spill]
    ids: IdColumn  # distinct, in any order
    weights: Spill | None
    columns: dict[str, StoredArray | None]  # None for one that is not a number for each edge
    directed: bool
    marks: marking.Marks
    reading: Reading
    may_be_doubled: bool
    last_on_left: int | None = None  # the greatest id of a bipartite graph's first side


def _stored(parts: Iterable[Array], dtype: Any) -> StoredArray:
    return written(([part] for part in parts), [dtype])[0]


def numbers_in(parts: Callable[[], Iterable[Array]]) -> StoredArray | None:
    """None unless they all fit one type of number."""
    dtypes, largest = set(), 0.0
    for part in parts():
        if part.ndim > 1 or part.dtype.kind not in "biufmM":
            return None
        dtypes.add(part.dtype)
        largest = (
            max(largest, np.abs(part.astype(float)).max(initial=0)) if part.dtype.kind == "i" else largest
        )
    if len(dtypes) > 1 and largest >= _EXACT_IN_FLOATS:
        return None
    return _stored(parts(), np.result_type(*dtypes or [np.int64]))


def spill_text(path: Path, options: ReadOptions, budget: Budget) -> SpilledEdges:
    scanned = edge_list.scan(path, options, Spill, budget.spare // _BYTES_PER_PARSER)
    rows, ends = scanned.rows, scanned.rows.ids.columns
    if rows.has_attributes:
        raise LimitError(f"{path}: NetworkX's dictionaries are read in memory, not under a limit")
    (ids,) = rows.ids.checked([distinct_ids(ends, budget)])
    columns = {
        name: numbers_in(lambda at=at: (rows.values(at, part) for part in rows.others[at].parts()))  # type: ignore[misc]
        for name, at in rows.kept().items()
    }
    weights, rows.weights, rows.others = rows.weights, None, {}
    facts = scanned.directed, scanned.marks, rows.reading, scanned.may_be_doubled, scanned.last_on_left
    return SpilledEdges(ends, ids, weights, columns, *facts)


def _is_doubled(columns: list[StoredArray]) -> bool:
    """Whether each row is there as often as its reverse, by sums of hashes that ignore the order."""
    sums, upward = np.zeros(2, np.uint64), 0
    for one, other, *values in batches_of(columns, _BATCH):
        upward += int(np.count_nonzero(one < other))
        for side, ends in enumerate([(one, other), (other, one)]):
            mixed = np.zeros(len(one), np.uint64)
            for part in (*ends, *values):
                mixed = (mixed ^ part.view(f"u{part.itemsize}")) * _ODD
                mixed ^= mixed >> 29
            sums[side : side + 1] += (mixed * _ODD).sum()
    return upward > 0 and bool(sums[0] == sums[1])


def _each_once(path: Path, columns: list[StoredArray]) -> list[StoredArray]:
    if not _is_doubled(columns[:2]):
        return columns
    if not _is_doubled(columns):
        raise unclear(path, "lists every edge both ways, with values that differ")
    upward = ([part[records[0] <= records[1]] for part in records] for records in batches_of(columns, _BATCH))
    return written(upward, [column.dtype for column in columns])


def build(
    path: Path, edges: SpilledEdges, options: ReadOptions, merge: str | None, budget: Budget
) -> StreamedGraph:
    """It takes the columns out of `edges`, so that each file is freed as soon as it has been sorted."""
    seen, edges.ids = in_order(edges.ids), None
    left, rows = vertex_budget(budget, len(seen), id_bytes(seen.column)), edges.ends[0].rows
    columns = numbered(edges.ends, seen, budget)
    with in_file(path):
        edges.reading.require_one_kind(batches_of(columns, _BATCH), seen)
    ids, moved = marking.restored_ids(seen, edges.marks, path)
    if moved is not None:
        columns = [_stored((moved[part] for part in end.batches()), end.dtype) for end in columns]
        left = vertex_budget(budget, len(ids), id_bytes(ids.column))
    weighted, names = (
        edges.weights is not None,
        [name for name, own in edges.columns.items() if own is not None],
    )
    reason = "is not one number for each edge, so it is not read under a memory limit"
    unread = {name: f"the column {name!r} {reason}" for name in edges.columns if name not in names}
    columns += [_stored(edges.weights.parts(), np.float64)] if edges.weights else []
    columns += [own for own in edges.columns.values() if own is not None]
    directed, edges.weights, edges.columns = edges.directed and not options.merges, None, {}
    columns = _each_once(path, columns) if edges.may_be_doubled else columns
    sorting, merging = left.holding(8 * len(ids), "sorting the edges"), Merging(merge, weighted)
    offsets, (targets, *values) = listing_of(
        columns, len(ids), sorting, directed, merging if options.merges else None
    )
    for place, (ends, differing) in sorted(merging.disagreements.items()):
        if place < weighted:
            raise InputError(merge_needed(ids.values[ends].tolist(), "weight", differing))
        name = names[place - weighted]
        unread[name] = merge_needed(ids.values[ends].tolist(), f"the column {name!r}", differing)
    weights, arcs = values[: len(values) - len(names)], [targets]
    if not directed:
        offsets, arcs = symmetrized(offsets, [targets, *weights], sorting)
    record = Record(
        "undirected", {"merge": merge} if merge else {}, 0.0, {"merged_edges": rows - len(targets)}
    )
    return StreamedGraph(
        StreamedTopology(offsets, arcs[0], directed, len(targets), None),
        ids,
        weights[0] if weights else None,
        sides_of(ids, edges.last_on_left),
        {name: own for name, own in zip(names, values[len(weights) :], strict=True) if name not in unread},
        (record,) if options.merges else (),
        left,
        arcs[-1] if weights else None,
        Origin(edges.reading.weight_name, declines_weights(options.weight_column), unread),
    )
