"""The neighbour sum and aggregation over G-Shards on a device.

Shared memory is updated by atomics, so the last digits of a sum may differ from run to run.
"""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from ...graph.blocks import Blocks
from ...runtime.arrays import Array
from ...runtime.gpu.device import Device, DeviceArray
from ...runtime.gpu.sources import Source, source_file
from ..gpu.lists import require_narrow, resident_or_unused
from ..gpu.neighbor_sum import bind_finish
from ..gpu.programs import defines, full_grid
from ..matrix import finish as finishing
from ..matrix.operands import lane_bits, narrow, placed
from ..matrix.spmm import SPMM
from ..meter import label
from .choice import SHARED_VERTICES

if TYPE_CHECKING:
    from .entries import Entries

_SHARED_FLOATS = 2 * SHARED_VERTICES


@functools.cache
def _program(name: str, head: str) -> Source:
    shared, own = (source_file(__file__, file) for file in ("shards.cuh", name))
    return Source(own.name, "\n".join([head, shared.body, own.body]))


def _shards(device: Device, blocks: Blocks) -> tuple[int, tuple[Any, ...]]:
    """A number of blocks of threads, and the arguments of SHARD_PARAMETERS."""
    table = blocks.table
    require_narrow(int(table.bounds[-1]), "vertices")
    if "shards" not in blocks.derived:
        entries = blocks.ends()[0], (blocks.arcs >> 16).astype(np.uint16)
        blocks.derived["shards"] = table.bounds, table.offsets[table.columns], *entries
    arrays, count = (
        (resident_or_unused(device, part) for part in blocks.derived["shards"]),
        len(table.bounds) - 1,
    )
    return max(min(count, full_grid(device)), 1), (*arrays, np.int32(count))


def sum_shards(
    device: Device,
    blocks: Blocks,
    weights: Array | None,
    values: DeviceArray,
    finish: Callable[..., Any],
    state: Any,
) -> tuple[float, float]:
    binding = bind_finish(device, finish, state)
    head = binding.source + defines(WEIGHTED=weights is not None, INTERVAL=SHARED_VERTICES)
    count, shards = _shards(device, blocks)
    sums = device.empty((count, 2), "f8")
    args = *shards, resident_or_unused(device, weights), values, sums, *binding.arguments
    device.launch(
        _program("shard_sum.cu", head), "sum_shards", count, *args, label=label("sum_neighbors", finish)
    )
    first, second = device.download(sums).sum(axis=0).tolist()
    binding.finish()
    return first, second


def aggregate_shards(
    device: Device,
    blocks: Blocks,
    entries: "Entries",
    x: Any,
    reduce: str,
    out: Any,
    finish: finishing.Finish,
) -> None:
    head = source_file(finishing.__file__, "finish.cuh").body + defines(FLOATS=_SHARED_FLOATS)
    (count, shards), width = _shards(device, blocks), x.shape[1]
    bits = min(lane_bits(width), (_SHARED_FLOATS // blocks.widest).bit_length() - 1)
    arrays = entries.narrow_weights, entries.loops, entries.counts, x, out
    flags: tuple[int, ...] = (
        entries.weights is not None,
        entries.self_loops,
        reduce == "mean",
        reduce == "max",
    )
    args = (
        *shards,
        *(placed(device, array) for array in arrays),
        narrow(width),
        *map(np.int32, (bits, *flags)),
    )
    device.launch(
        _program("shard_rows.cu", head), "aggregate_shards", count, *args, *finish.for_gpu(device), label=SPMM
    )
