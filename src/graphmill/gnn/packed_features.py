"""Features that are packed, or that must be because the graph has been through a quantize step."""

import importlib
from typing import Any

import numpy as np

from ..graph.graph import Graph
from ..graph.packed import PackedMatrix
from ..graph.record import Record
from ..graph.views import kept
from ..runtime.arrays import Array
from ..runtime.phases import notice, phase, progress


def quantizations(graph: Graph) -> list[Record]:
    """The steps that packed the graph's features."""
    records = (record for record in graph.history if record.step.startswith("quantize:"))
    return [record for record in records if "bytes_after" in record.counts]


def step_of(name: str, parameters: dict[str, Any]) -> Any:
    return importlib.import_module("..preprocess.registry", __package__).step(name, **parameters)


def packed_alike(graph: Graph, values: Any) -> PackedMatrix:
    """Other features, put through the steps that the graph's own went through."""
    records = quantizations(graph)
    message = (
        f"these features are not packed yet, so they go through {', '.join(one.step for one in records)}"
    )
    kept(graph, "told packing", lambda: notice(message))
    for record in records:
        with phase(record.step):
            values = step_of(record.step, record.parameters).pack(values, graph)
    return values


def is_marked(x: Any, mark: str) -> bool:
    """Whether the step that made it, or any part of it, set this."""
    if not isinstance(x, PackedMatrix):
        return False
    return bool(x._settings.get(mark)) or any(is_marked(part, mark) for part in x._parts.values())


def in_order(x: PackedMatrix, order: Array | None) -> PackedMatrix:
    return x if order is None else x._rows(order)


def normalized(x: PackedMatrix) -> PackedMatrix:
    """Less its least value, and each row over its sum if that is above 1. Only the scales change."""
    least, sums = np.float32(min((block.min() for _, block in x._blocks()), default=0)), np.empty(len(x))
    for first, block in x._blocks():
        sums[first : first + len(block)] = np.subtract(block, least, out=block).sum(axis=1)
        progress(f"{first / len(x):.0%}")
    return x._adjusted(-float(least), (1 / np.maximum(sums, 1)).astype(np.float32))
