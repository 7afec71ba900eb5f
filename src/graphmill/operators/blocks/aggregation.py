"""GNN aggregation over blocks: what `spmm` gives with the graph's adjacency, which is never built.

A task owns a range of one column's targets, and takes that column's blocks in turn, so the rows of `x` that
it reads at one time lie in one interval. A run of arcs with one target is combined in registers. Each
target's arcs are always taken in the same order, so the result is the same at any thread count.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ...graph.block_table import Table, ends_at
from ...graph.blocks import Blocks
from ...graph.graph import Graph
from ...graph.streamed import require_room
from ...runtime.arrays import Array, frozen
from ...runtime.checks import one_of
from ...runtime.gpu.choice import current_device
from ...runtime.intrinsics import prefetch_far, stack_array
from ...runtime.jit import helper
from ...runtime.parallel import parallel
from ...runtime.threads import get_threads
from ...runtime.vectors import HAS_WIDE_REGISTERS, add_scaled, filled, greater, load, scaled, store
from ..matrix.finish import finish_of, store_row
from ..matrix.operands import LINE, Dense, dense, flat, new_matrix, timed
from ..matrix.spmm import REDUCTIONS, SPMM
from .choice import blocks_for
from .entries import Entries, count_entries
from .reading import CHUNK, fetch, source_of

_PANELS = (16, 64, 128) if HAS_WIDE_REGISTERS else (16, 64)
_BATCH = 2048
_LINES_AHEAD, _FEWEST_AHEAD = 96, 12
_TASKS_PER_THREAD = 4
_FLOATS_PER_CALL = 1 << 32  # then Python gets a turn, to see Ctrl-C
_MATRICES = 3  # alive at once in a layer: its input, a product, and this result


def _combiner(panel: int, takes_max: bool) -> Any:
    lines = panel // LINE
    ahead = max(_LINES_AHEAD // lines, _FEWEST_AHEAD)

    @helper
    def combined(total: Any, row: Any, factor: float) -> Any:
        return greater(total, scaled(row, factor)) if takes_max else add_scaled(total, row, factor)

    @helper
    def combine_batch(batch: Any, size: int, x: Array, out: Array, width: int) -> None:
        """`sources` and `targets` are where rows start in `x` and `out`."""
        sources, targets, factors = batch
        for column in range(0, width if size else 0, panel):
            count, target = min(panel, width - column), targets[0]
            total = load(filled(panel, 0.0), out, target + column, count)
            for item in range(size):
                later = min(item + ahead, size - 1)
                for line in range(lines):
                    if line * LINE < count:
                        prefetch_far(x, sources[later] + column + line * LINE)
                        prefetch_far(out, targets[later] + column + line * LINE)
                if targets[item] != target:
                    store(total, out, target + column, count)
                    target = targets[item]
                    total = load(total, out, target + column, count)
                total = combined(total, load(total, x, sources[item] + column, count), factors[item])
            store(total, out, target + column, count)

    return combined, combine_batch


@functools.cache
def _loop(panel: int, takes_max: bool) -> Callable[..., None]:
    combined, combine_batch = _combiner(panel, takes_max)
    nothing = -math.inf if takes_max else 0.0

    @helper
    def take_column(task: Array, table: Table, given: Any, x: Array, out: Array, width: int) -> None:
        (arcs, weights, by_target, skips_loops), (column, low, high) = given, (task[0], task[1], task[2])
        word_buffer, weight_buffer = stack_array(CHUNK, arcs.values.dtype), stack_array(CHUNK, np.float64)
        words, values, shift, weight_shift = arcs.values, weights.values, 0, 0
        batch = stack_array(_BATCH, np.int64), stack_array(_BATCH, np.int64), stack_array(_BATCH, np.float32)
        base, size, fetched = table.bounds[column], 0, 0
        for block in range(table.columns[column], table.columns[column + 1]):
            first, sources = table.offsets[block], table.bounds[table.rows[block]]
            while first < table.offsets[block + 1]:
                if first >= fetched:
                    fetched = min(first + CHUNK, table.offsets[table.columns[column + 1]])
                    words, shift = fetch(arcs, first, fetched, word_buffer)
                    if weights.length:
                        values, weight_shift = fetch(weights, first, fetched, weight_buffer)
                last = min(table.offsets[block + 1], fetched, first + _BATCH - size)
                if by_target and base + ends_at(words, first + shift)[1] >= high:
                    break
                if not by_target or base + ends_at(words, last - 1 + shift)[1] >= low:
                    for arc in range(first, last):
                        source, target = ends_at(words, arc + shift)
                        source, target = sources + source, base + target
                        batch[0][size], batch[1][size] = source * width, target * width
                        batch[2][size] = values[arc + weight_shift] if weights.length else 1.0
                        size += (low <= target) & (target < high) & ((source != target) | (not skips_loops))
                if size > _BATCH // 2:
                    combine_batch(batch, size, x, out, width)
                    size = 0
                first = last
        combine_batch(batch, size, x, out, width)

    @parallel
    def run_tasks(
        start: int, stop: int, tasks: Array, table: Table, given: Any, job: Any, finish: Any
    ) -> None:
        x, out, width, counts, loops, averages = job
        for task in range(start, stop):
            low, high = tasks[task, 1], tasks[task, 2]
            for index in range(low * width, high * width):
                out[index] = nothing
            take_column(tasks[task], table, given, x, out, width)
            for row in range(low, high):
                for column in range(0, width, panel):
                    count, at, total = min(panel, width - column), row * width + column, filled(panel, 0.0)
                    if counts[row]:
                        total = load(total, out, at, count)
                    if len(loops):
                        total = combined(total, load(total, x, at, count), loops[row])
                    if averages and counts[row]:
                        total = scaled(total, 1 / counts[row])
                    store_row(total, out, width, row, column, count, finish)

    return run_tasks


def _tasks(table: Table, counts: Array, wanted: int) -> Array:
    """Rows of a column and a range of its targets, the heaviest first."""
    work = np.cumsum(counts, dtype=np.int64)
    sizes, share = np.diff(table.offsets[table.columns]), int(work[-1]) // wanted + CHUNK
    cuts = [table.bounds]
    for column in np.flatnonzero(sizes >= 2 * share):  # a light column is not worth scanning twice
        before, last = table.bounds[column] - 1, table.bounds[column + 1] - 1
        marks = np.linspace(work[before] if before >= 0 else 0, work[last], sizes[column] // share + 1)
        cuts.append(np.searchsorted(work, marks[1:-1].astype(np.int64)) + 1)
    bounds = np.unique(np.concatenate(cuts))
    tasks = np.stack(
        [np.searchsorted(table.bounds, bounds[:-1], side="right") - 1, bounds[:-1], bounds[1:]], 1
    )
    return tasks[np.argsort(-np.diff(work[bounds[1:] - 1], prepend=0), kind="stable")]


class BlockAggregation:
    """Row i has an entry for each arc into i. With `self_loops` it has exactly one loop: the last that the
    graph has there, or else a new one that weighs `loop_weight`."""

    def __init__(self, graph: Graph, self_loops: bool, weighted: bool, loop_weight: float) -> None:
        blocks = graph.topology.layouts.get("blocks")
        assert isinstance(blocks, Blocks)
        # A copy, since a graph that keeps this object would otherwise keep itself.
        self._graph, self._blocks = graph.with_parts(), blocks
        self._entries: Entries = count_entries(graph, blocks, self_loops, weighted, loop_weight)
        self._tasks: dict[int, Array] = {}

    def row_sums(self) -> Array:
        """As float64: the weighted in-degrees."""
        return self._entries.row_sums()

    def aggregate(self, x: Any, reduce: str = "sum", **finish: Any) -> Dense:
        graph, blocks, entries = self._graph, self._blocks, self._entries
        reduce, rows = one_of("reduction", reduce, REDUCTIONS), graph.num_vertices
        x = dense(x, "x", (rows, None))
        width, uses_blocks = x.shape[1], blocks_for(graph, "aggregation", has_gpu_kernel=True) is not None
        if not uses_blocks:
            from ..matrix.spmm import spmm

            return spmm(entries.matrix, x, reduce, **finish)
        require_room(graph, (_MATRICES * 4 * width + 24) * rows, f"features of {rows:,} by {width:,}")
        out, steps = new_matrix(rows, width), finish_of(rows, width, **finish)
        if out.size == 0:
            return out
        with timed(SPMM, graph.num_arcs * (width + 1) + 3 * out.size, 2 * graph.num_arcs * width):
            if device := current_device():
                from .gpu import aggregate_shards

                aggregate_shards(device, blocks, entries, x, reduce, out, steps)
                return out
            self._on_cpu(x, reduce, out, steps.for_cpu())
            return steps.apply_curve(out)

    def _on_cpu(self, x: Array, reduce: str, out: Array, finish: tuple[Any, ...]) -> None:
        blocks, entries, width, threads = self._blocks, self._entries, x.shape[1], get_threads()
        if threads not in self._tasks:
            wanted = 1 if threads == 1 else _TASKS_PER_THREAD * threads
            self._tasks[threads] = _tasks(blocks.table, entries.counts, wanted)
        tasks, panel = self._tasks[threads], next((size for size in _PANELS if size >= width), _PANELS[-1])
        given = (
            source_of(blocks.arcs),
            source_of(entries.weights),
            blocks.settings["by_target"],
            entries.self_loops,
        )
        job = flat(x), out.reshape(-1), width, frozen(entries.counts), flat(entries.loops), reduce == "mean"
        calls = min(len(blocks.arcs) * width // _FLOATS_PER_CALL, len(tasks) // (2 * threads)) or 1
        for call in range(calls):
            some = np.ascontiguousarray(tasks[call::calls])
            _loop(panel, reduce == "max")(len(some), some, blocks.table, given, job, finish, grain=1)
