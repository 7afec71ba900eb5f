"""The CPU loop behind SpMM, scatter and fused attention: each row gathers rows of a dense matrix.

A panel of up to 128 columns is summed in registers and stored once. Rows that will be needed are
prefetched across the ends of rows. Chunks hold equal numbers of entries, but never split a row, so the
result is the same at any thread count. After a partition step, the chunks are the parts.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ...runtime.arrays import NO_INTEGERS, Array
from ...runtime.intrinsics import prefetch_far
from ...runtime.jit import helper
from ...runtime.parallel import parallel
from ...runtime.vectors import HAS_WIDE_REGISTERS, add_scaled, decay, filled, greater, load, scaled
from ..balance import row_at
from .finish import store_row
from .operands import LINE

SUM, MAX, ATTENTION = range(3)
_PANELS = (1, 16, 32, 64, 128) if HAS_WIDE_REGISTERS else (1, 16, 32, 64)
WIDEST_PANEL = _PANELS[-1]
_LINES_AHEAD, _FEWEST_AHEAD = 96, 12
_CACHED_FLOATS = 1 << 17  # a dense matrix this small needs no prefetching
_LINES_PER_CHUNK = 1 << 13
_RUN = 1 << 10  # entries that are summed apart, or a hub's float32 sum would drift
_ONE, _HEADROOM = np.float32(1), np.float32(8)


class Gather(NamedTuple):
    """`values` has `heads` numbers for each entry, or none. With attention it has the scores.

    A vertex's scores are one for each head as a source, and then one for each head as a target.
    """

    offsets: Array
    columns: Array
    values: Any  # these two may be on a device, until the CPU's loop gets them
    x: Any
    width: int
    heads: int
    averages: bool
    slope: float = 1.0


def row_reducer(panel: int, kind: int) -> Any:
    lines = -(-panel // LINE)

    @helper
    def fetch(like: Any, entry: int, job: Any, place: Any) -> Any:
        column, count, head, ahead, prefetches = place
        if prefetches:
            later = job.columns[entry + ahead]
            for line in range(lines):
                if line * LINE < count:
                    prefetch_far(job.x, later * job.width + column + line * LINE)
            if panel > 1 and job.width % min(panel, LINE):
                prefetch_far(job.x, later * job.width + column + count - 1)
            if kind == ATTENTION:
                prefetch_far(job.values, job.columns[entry + 2 * ahead] * 2 * job.heads + head)
        return load(like, job.x, job.columns[entry] * job.width + column, count)

    @helper
    def weight(entry: int, job: Any, head: int) -> Any:
        return job.values[entry * job.heads + head] if len(job.values) else _ONE

    @helper
    def add_run(entry: int, end: int, job: Any, place: Any) -> Any:
        total = other = filled(panel, 0.0)
        if panel > LINE:
            for at in range(entry, end):
                total = add_scaled(total, fetch(total, at, job, place), weight(at, job, place[2]))
            return total
        while entry + 1 < end:  # one narrow sum would wait on its own latency
            total = add_scaled(total, fetch(total, entry, job, place), weight(entry, job, place[2]))
            other = add_scaled(other, fetch(total, entry + 1, job, place), weight(entry + 1, job, place[2]))
            entry += 2
        if entry < end:
            total = add_scaled(total, fetch(total, entry, job, place), weight(entry, job, place[2]))
        return add_scaled(total, other, 1.0)

    @helper
    def add_up(row: int, first: int, end: int, job: Any, place: Any) -> Any:
        if end - first <= _RUN:
            total = add_run(first, end, job, place)
        else:
            total = filled(panel, 0.0)
            for entry in range(first, end, _RUN):
                total = add_scaled(total, add_run(entry, min(entry + _RUN, end), job, place), 1.0)
        return scaled(total, _ONE / np.float32(end - first)) if job.averages else total

    @helper
    def take_greatest(row: int, first: int, end: int, job: Any, place: Any) -> Any:
        most = filled(panel, -math.inf)
        for entry in range(first, end):
            most = greater(most, scaled(fetch(most, entry, job, place), weight(entry, job, place[2])))
        return most

    @helper
    def attend(row: int, first: int, end: int, job: Any, place: Any) -> Any:
        head, slope = place[2], np.float32(job.slope)
        own, base = job.values[(2 * row + 1) * job.heads + head], np.float32(-math.inf)
        runs, shares = filled(panel, 0.0), 0.0
        for start in range(first, end, _RUN):
            total = filled(panel, 0.0)
            for entry in range(start, start + _RUN if start + _RUN < end else end):
                score = job.values[job.columns[entry] * 2 * job.heads + head] + own
                score *= slope if score < 0 else _ONE
                if score > base:  # an online softmax, whose headroom makes this branch rare
                    kept, base = decay(base - (score + _HEADROOM)), score + _HEADROOM
                    runs, total, shares = scaled(runs, kept), scaled(total, kept), shares * kept
                share = decay(score - base)
                total = add_scaled(total, fetch(total, entry, job, place), share)
                shares += share
            runs = add_scaled(runs, total, 1.0)
        return scaled(runs, _ONE / np.float32(shares))

    return (add_up, take_greatest, attend)[kind]


@functools.cache
def _loop(panel: int, kind: int, whole: bool) -> Callable[..., None]:
    reduce_row = row_reducer(panel, kind)

    @parallel
    def gather(start: int, stop: int, parts: Any, ahead: int, out: Array, finish: Any, bounds: Array) -> None:
        job = Gather(*parts)
        offsets, channels = job.offsets, job.width // job.heads
        if len(bounds):
            first_row, last_row = bounds[start], bounds[stop]
        else:
            first_row, last_row = row_at(offsets, start), row_at(offsets, stop)
        safe_end = offsets[len(offsets) - 1] - 2 * ahead
        for head in range(job.heads):
            for channel in range(0, channels, panel):
                count = panel if whole or channels - channel > panel else channels - channel
                column = head * channels + channel
                for row in range(first_row, last_row):
                    first, end, total = offsets[row], offsets[row + 1], filled(panel, 0.0)
                    if first < end:
                        place = column, count, head, ahead if end <= safe_end else 0, ahead > 0
                        total = reduce_row(row, first, end, job, place)
                    store_row(total, out, job.width, row, column, count, finish)

    return gather


def entries_ahead(width: int, floats: int) -> int:
    """How far to prefetch, when rows of this width are gathered from a matrix of this size."""
    return max(_LINES_AHEAD // (-(-width // LINE) or 1), _FEWEST_AHEAD) if floats > _CACHED_FLOATS else 0


def gather_rows(
    kind: int, job: Gather, out: Array, finish: tuple[Any, ...], bounds: Array = NO_INTEGERS
) -> None:
    """`bounds`, if any, are those of the runs of rows that a thread is to take whole."""
    channels = job.width // job.heads
    panel = next((size for size in _PANELS if size >= channels), _PANELS[-1])
    ahead = entries_ahead(min(panel, channels), len(job.x))
    units = len(job.offsets) - 1 + int(job.offsets[-1])
    grain = max(_LINES_PER_CHUNK // max(job.width // LINE, 1), 64, units >> 12)
    if len(bounds):
        units, grain = len(bounds) - 1, 1
    loop = _loop(panel, kind, channels % panel == 0)
    loop(units, tuple(job), ahead, out.reshape(-1), finish, bounds, grain=grain)
