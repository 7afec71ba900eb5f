"""Whether an operator runs over a graph's blocks, and what it takes of a memory limit."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NoReturn

import numpy as np

from ...errors import LimitError
from ...graph.blocks import Blocks
from ...graph.graph import Graph
from ...graph.layout import Layout
from ...graph.parts import Parts
from ...graph.streamed import StreamedGraph
from ...runtime.arrays import Array
from ...runtime.gpu.choice import current_device
from ...runtime.phases import notice
from ...wording import by_interface
from ..advice import on_cpu
from ..caches import core_cache_bytes, shared_cache_bytes

SHARED_VERTICES = 4096  # the widest interval whose sums fit a GPU's shared memory
_LEAST_BLOCK = 256  # arcs on average; smaller blocks cost more to begin than they save
_uses: ContextVar[list[Layout] | None] = ContextVar("uses of layouts", default=None)


def _mention_once(blocks: Blocks, message: str) -> None:
    if message not in blocks.derived:
        blocks.derived[message] = True
        notice(message)


def refuse_unblocked() -> NoReturn:
    step = "reorganize:nxgraph"
    cure = by_interface(python=f"call graphmill.prepare(graph, {step!r})", command_line=f"add --prep {step}")
    raise LimitError(
        "under a memory limit the edges are streamed in blocks, and this graph has none; "
        f"{cure}, or make a store with that step"
    )


def refuse_device() -> NoReturn:
    raise LimitError(f"a graph under a memory limit is streamed through the CPU; use {on_cpu()}")


def _count_use(layout: Layout) -> None:
    if (uses := _uses.get()) is not None and layout not in uses:
        uses.append(layout)


def parts_for(graph: Graph) -> Parts | None:
    """The parts that an operator is to give to threads, if the graph has any."""
    parts = graph.topology.layouts.get(Parts.kind)
    if not isinstance(parts, Parts):
        return None
    _count_use(parts)
    return parts


def required_blocks(graph: Graph) -> Blocks:
    blocks = graph.topology.layouts.get("blocks")
    if not isinstance(blocks, Blocks):
        refuse_unblocked()
    _count_use(blocks)
    return blocks


def sums_gain(blocks: Blocks) -> bool:
    """Whether the CPU sums over these blocks about as fast as over rows in memory, or faster."""
    bounds, arcs = blocks.table.bounds, blocks.arcs
    values, shared = 8 * int(bounds[-1]), shared_cache_bytes()
    if values <= core_cache_bytes() or len(arcs) < _LEAST_BLOCK * len(blocks.table.rows):
        return False
    if arcs.itemsize > 4:  # twice the bytes of the rows, so only keeping reads out of memory makes up for it
        return values >= shared >= 16 * blocks.widest
    return len(bounds) > 3  # two intervals are hardly narrower than the graph


def blocks_for(graph: Graph, work: str, *, has_gpu_kernel: bool = False) -> Blocks | None:
    """The blocks that `work` is to run over on the current device; None if it is to use the rows."""
    device, is_streamed = current_device(), isinstance(graph, StreamedGraph)
    if is_streamed and device:
        refuse_device()
    if not is_streamed and "blocks" not in graph.topology.layouts:
        return None
    blocks = required_blocks(graph)
    method = blocks.settings["method"]
    if device and not (has_gpu_kernel and method == "gshards" and blocks.widest <= SHARED_VERTICES):
        hint = "; reorganize:gshards makes those that it can" * has_gpu_kernel
        _mention_once(blocks, f"on a GPU, {work} does not use the blocks of reorganize:{method}{hint}")
        return None
    return blocks


@contextmanager
def mentioning_unused(graph: Graph, workload: str) -> Iterator[None]:
    """Give a notice if the graph has a layout and no operator inside the block turned to it."""
    uses: list[Layout] = []
    token = _uses.set(uses)
    try:
        yield
    finally:
        _uses.reset(token)
    for layout in graph.topology.layouts.values():
        if isinstance(layout, Parts):
            if not uses:
                notice(
                    f"{workload} runs in the partition step's order, but does not give its parts to threads"
                )
        elif layout not in uses:
            notice(f"{workload} does not use the layout of the {layout.family} step")


def _arrays(state: Any) -> Iterator[Array]:
    for part in state:
        if isinstance(part, tuple):
            yield from _arrays(part)
        elif isinstance(part, np.ndarray):
            yield part


def state_bytes(state: Any) -> int:
    """Of the arrays that the state's owner made; the read-only ones are the graph's."""
    arrays = {id(array): array for array in _arrays(state) if array.flags.writeable}
    return sum(array.nbytes for array in arrays.values())
