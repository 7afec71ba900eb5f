"""Scatter: messages reduced into the rows that an index names.

The CPU sorts the index by counting, then reduces each row's messages in their order: no atomics, and
the same result at any thread count. A GPU uses atomics, as gSuite does, so its rounding varies.
"""

from typing import Any

import numpy as np

from ...graph.grouping import Grouping
from ...runtime.arrays import Array, frozen
from ...runtime.checks import one_of, whole_number
from ...runtime.gpu.choice import current_device
from ...runtime.gpu.device import Device, DeviceArray
from .finish import finish_of
from .gather_loops import MAX, SUM, Gather, gather_rows
from .operands import Dense, dense, flat, indices, narrow, new_matrix, placed, timed
from .rows import launch_rows
from .spmm import REDUCTIONS, head_count

SCATTER = "scatter"


def _on_cpu(
    messages: Array, index: Array, reduce: str, weights: Array | None, heads: int, out: Array
) -> None:
    groups = Grouping(index, len(out))
    values = flat(None if weights is None else groups.arrange(weights))
    entries = frozen(groups.offsets), frozen(groups.order()), values
    job = Gather(*entries, flat(messages), out.shape[1], heads, reduce == "mean")
    gather_rows(MAX if reduce == "max" else SUM, job, out, finish_of(*out.shape).for_cpu())


def _on_gpu(
    device: Device,
    messages: Dense,
    index: Array,
    reduce: str,
    weights: Dense | None,
    heads: int,
    out: DeviceArray,
) -> None:
    narrow(len(out))
    device.fill(out, -np.inf if reduce == "max" else 0)
    counts = placed(device, None) if reduce == "sum" else device.full(len(out), 0, np.int32)
    how = np.int32(REDUCTIONS.index(reduce))
    args = (placed(device, array) for array in (messages, index, weights))
    settings = how, np.int32(0 if weights is None else heads)
    launch_rows(device, "scatter", "scatter", SCATTER, *messages.shape, *settings, *args, counts, out)
    if reduce != "sum":
        launch_rows(device, "scatter", "scatter_finish", SCATTER, *out.shape, how, counts, out)


def scatter(messages: Any, index: Any, size: int, reduce: str = "sum", *, weights: Any = None) -> Dense:
    """Combine the messages that have the same index.

    Args:
        messages: A row for each message.
        index: The row of the result that each message goes to.
        size: The number of rows of the result.
        reduce: "sum", "mean" or "max".
        weights: Factors that multiply the messages first: one for each message, or one for each message and
            head, as in `spmm`.

    Returns:
        `size` rows. A row that gets no message is 0.

    Example:
        >>> gm.gnn.scatter([[1], [5], [2]], [0, 0, 2], 3, "max").tolist()
        [[5.0], [0.0], [2.0]]
    """
    index = indices(index, "index", whole_number("size", size, 0))
    messages, reduce = (
        dense(messages, "messages", (len(index), None)),
        one_of("reduction", reduce, REDUCTIONS),
    )
    weights = None if weights is None else dense(weights, "weights", (len(index),), (len(index), None))
    heads, out = head_count(weights, messages.shape[1]), new_matrix(size, messages.shape[1])
    floats = messages.size + out.size + len(index) * (1 + heads * (weights is not None))
    with timed(SCATTER, floats, messages.size * (1 + (weights is not None))):
        if device := current_device():
            _on_gpu(device, messages, index, reduce, weights, heads, out)
        else:
            _on_cpu(messages, index, reduce, weights, heads, out)
    return out
