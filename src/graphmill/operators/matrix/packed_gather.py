"""SpMM's sums and means straight from packed rows: codes become floats in registers, never in memory.

A row is low + step * code, so a weighted sum of rows is the sum of (weight * step) * code, plus one number.
Otherwise the loop is that of gather_loops.py.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ...graph.packed_codes import Levels
from ...graph.packed_loops import load_shuffled, unshuffled
from ...runtime.arrays import Array
from ...runtime.intrinsics import prefetch_far
from ...runtime.jit import helper
from ...runtime.parallel import parallel
from ...runtime.vectors import HAS_WIDE_REGISTERS, add_scaled, filled
from ..balance import row_at
from .finish import store_row
from .gather_loops import Gather
from .operands import flat

_PANELS = (16, 64, 128) if HAS_WIDE_REGISTERS else (16, 64)
_LINE_BYTES, _LINES_AHEAD, _CACHED_BYTES = 64, 144, 1 << 19
_VALUES_PER_CHUNK = 1 << 17
_RUN = 64  # entries that are summed apart: the two sums may nearly cancel, so neither may grow large
_ZERO, _ONE = np.float32(0), np.float32(1)


@functools.cache
def _loop(panel: int, bits: int, whole: bool) -> Callable[..., None]:
    lines = -(-panel * bits // (8 * _LINE_BYTES))

    @helper
    def add_up(first: int, end: int, arrays: Any, place: Any) -> Any:
        (columns, values, codes, scales), (stride, skipped, count, ahead) = arrays, place
        total, lows, each = filled(panel, 0.0), _ZERO, 2 if len(scales) > 2 else 0
        last = (count * bits - 1) >> 3
        for entry in range(first, end):
            if ahead:
                later = columns[entry + ahead]
                for line in range(lines):
                    if line * _LINE_BYTES < last:
                        prefetch_far(codes, later * stride + skipped + line * _LINE_BYTES)
                prefetch_far(codes, later * stride + skipped + last)
                prefetch_far(scales, later * each)
            source, weight = columns[entry], values[entry] if len(values) else _ONE
            row = load_shuffled(total, bits, codes, source * stride + skipped, count)
            total = add_scaled(total, row, weight * scales[source * each + 1])
            lows += weight * scales[source * each]
        return add_scaled(unshuffled(total, bits), filled(panel, lows), 1.0)

    @parallel
    def gather(
        start: int, stop: int, offsets: Array, arrays: Any, form: Any, out: Array, finish: Any
    ) -> None:
        width, stride, averages, ahead, bounds = form
        if len(bounds):
            first_row, last_row = bounds[start], bounds[stop]
        else:
            first_row, last_row = row_at(offsets, start), row_at(offsets, stop)
        safe_end = offsets[len(offsets) - 1] - ahead
        for row in range(first_row, last_row):
            for column in range(0, width, panel):  # inside, so that a source's scales and page are found once
                count = panel if whole or width - column > panel else width - column
                first, end, total = offsets[row], offsets[row + 1], filled(panel, 0.0)
                place = stride, column * bits >> 3, count, ahead if end <= safe_end else 0
                for run in range(first, end, _RUN):
                    part = add_up(run, min(run + _RUN, end), arrays, place)
                    total = add_scaled(total, part, 1 / (end - first) if averages else 1.0)
                store_row(total, out, width, row, column, count, finish)

    return gather


def gather_packed(job: Gather, x: Levels, out: Array, finish: tuple[Any, ...], bounds: Array) -> None:
    width, stride = job.width, x.codes.shape[1]
    panel = next((size for size in _PANELS if size >= width), _PANELS[-1])
    lines = min(panel * x.bits // 8, stride) // _LINE_BYTES + 2
    ahead = _LINES_AHEAD // lines if x.codes.nbytes > _CACHED_BYTES else 0
    units = len(job.offsets) - 1 + int(job.offsets[-1])
    grain = max(_VALUES_PER_CHUNK // max(width, _PANELS[0]), 64, units >> 12)
    if len(bounds):
        units, grain = len(bounds) - 1, 1
    arrays = job.columns, flat(job.values), flat(x.codes), flat(x.scales)
    form, loop = (width, stride, int(job.averages), ahead, bounds), _loop(panel, x.bits, width % panel == 0)
    loop(units, job.offsets, arrays, form, out.reshape(-1), finish, grain=grain)
