"""What a lossy step costs in results, and what it saves in memory."""

import tracemalloc
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from logging import LogRecord
from typing import Any

import numpy as np

from ..graph.graph import Graph
from ..graph.mapped import stays_in_file
from ..graph.typed_columns import TypedColumns
from ..runtime.arrays import Array
from ..runtime.phases import LOG

ROUNDING = 1e-4  # of the largest value


def has_lost_more(baseline: Graph, prepared: Graph) -> bool:
    """Whether a lossy step made `prepared` that did not make `baseline`."""
    before, after = baseline.attachments.lossy_steps, prepared.attachments.lossy_steps
    return any(after.count(step) > before.count(step) for step in after)


def _numbers(result: Any) -> Iterator[Array]:
    """The numbers in a result, which may be made of lists, dicts and dataclasses."""
    if is_dataclass(result):
        result = [getattr(result, field.name) for field in fields(result)]
    if isinstance(result, Mapping | list | tuple):
        for part in result.values() if isinstance(result, Mapping) else result:
            yield from _numbers(part)
    elif (values := np.asarray(result.detach().cpu() if hasattr(result, "detach") else result)).size:
        yield from [values] if values.dtype.kind in "biuf" else []


def output_loss(expected: Any, found: Any) -> dict[str, Any]:
    """Empty unless both results hold numbers in the same shapes."""
    sides = list(_numbers(expected)), list(_numbers(found))
    if not sides[0] or [part.shape for part in sides[0]] != [part.shape for part in sides[1]]:
        return {}
    before, after = (np.concatenate([part.ravel() for part in side], dtype=np.float64) for side in sides)
    finite = np.isfinite(before) & np.isfinite(after)
    unequal = (before != after) & ~(np.isnan(before) & np.isnan(after))
    before, gaps = before[finite], np.abs(after[finite] - before[finite])
    are_whole = all(part.dtype.kind != "f" for part in sides[0])
    changed = (gaps > (0 if are_whole else ROUNDING * np.abs(before).max(initial=0))).sum()
    return {
        "output_error": float(np.linalg.norm(gaps) / (np.linalg.norm(before) or 1)),
        "outputs_changed": float((changed + unequal[~finite].sum()) / len(finite)),
    }


def accuracy_loss(before: float | None, after: float | None) -> dict[str, Any]:
    if before is None or after is None:
        return {}
    return {"baseline_accuracy": before, "prepared_accuracy": after, "accuracy_change": after - before}


def accuracy_on(graph: Graph, result: Any) -> float | None:
    """If the result has a score for each vertex and class: on `test_mask`, or else on all labels.

    A trained model knows its own.
    """
    from ..gnn.labels import UNLABELLED, accuracy, has_labels, labels_of, split_of
    from ..gnn.model import Model

    if isinstance(result, Model):
        return result.origin.get("accuracy", {}).get("test")
    if not (isinstance(result, np.ndarray) and result.dtype.kind == "f" and has_labels(graph)):
        return None
    labels = labels_of(graph)
    if result.shape != (graph.num_vertices, max(labels.max(initial=0) + 1, 2)):
        return None
    tested = split_of(graph, "test", labels)
    return accuracy(result, labels, labels != UNLABELLED if tested is None else tested)


def graph_bytes(graph: Graph) -> int:
    """Its arcs, weights, columns and layouts, less any that stay in a file."""
    topology = graph.topology
    arrays = [*topology.outgoing, topology.order, graph.weights]
    groups: list[Any] = [layout.arrays for layout in topology.layouts.values()]
    for columns in (graph.held_vertex_columns, graph.held_edge_columns):
        groups += columns.tables.values() if isinstance(columns, TypedColumns) else [columns]
    arrays += [array for group in groups for array in group.values()]
    return sum(array.nbytes for array in arrays if array is not None and not stays_in_file(array))


@contextmanager
def no_notices() -> Iterator[None]:
    def drop(_record: LogRecord) -> bool:
        return False

    LOG.addFilter(drop)
    try:
        yield
    finally:
        LOG.removeFilter(drop)


def peak_bytes(work: Callable[[], object]) -> int:
    """The most that Python and NumPy hold at once beyond what they held before. Kernels allocate nothing."""
    was_tracing = tracemalloc.is_tracing()
    if not was_tracing:
        tracemalloc.start()
    try:
        tracemalloc.reset_peak()
        before = tracemalloc.get_traced_memory()[0]
        with no_notices():  # the timed runs gave them
            work()
        return tracemalloc.get_traced_memory()[1] - before
    finally:
        if not was_tracing:
            tracemalloc.stop()


def memory_saving(before: int, after: int, basis: str) -> dict[str, Any]:
    return {
        "baseline_bytes": before,
        "prepared_bytes": after,
        "memory_saved_bytes": before - after,
        "memory_basis": basis,
    }
