"""Features that are packed, or that must be because the graph has been through a quantize step."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..errors import InputError
from ..graph.attachments import StepSettings
from ..graph.graph import Graph
from ..graph.hetero import HeteroGraph
from ..graph.packed import PackedMatrix, Statistics
from ..graph.packed_parts import Joined, adjusted
from ..graph.views import notice_once
from ..preprocess.catalog import step_of
from ..runtime.arrays import Array
from ..runtime.phases import phase, progress
from ..wording import by_interface


def packed_by(steps: Sequence[Any], graph: Graph, values: Any) -> PackedMatrix:
    """A matrix, or the vertex column of that name, as `prepare` would pack it: each type by itself."""

    def pack(_name: str, own: Any, span: slice = slice(None)) -> Any:
        for step in steps:
            with phase(step.name):
                own = step.pack_column(own, graph, what, span, name)
        return own

    name = values if isinstance(values, str) else ""
    what = f"the vertex column {name!r}" if name else "the features"
    if not isinstance(graph, HeteroGraph):
        return pack(name, graph.vertex_columns[name] if name else values)
    columns: Any = graph.held_vertex_columns
    if not isinstance(values, str):
        columns = columns.emptied() | {name: Joined.of([values]) if hasattr(values, "tocsr") else values}
    return columns.changed([name], pack)[name]


def packed_alike(graph: Graph, values: Any, packing: Sequence[StepSettings]) -> PackedMatrix:
    """Other features, put through steps that the graph's own went through."""
    names = ", ".join(one.name for one in packing)
    notice_once(graph, "packing", f"these features are not packed yet, so they go through {names}")
    return packed_by([step_of(*one) for one in packing], graph, values)


def spares_others(settings: StepSettings) -> bool:
    """Whether the step named its columns, and a model may read float32 ones beside them."""
    return bool(settings.parameters.get("column")) and not step_of(*settings).rounds_all_inputs


def is_marked(x: Any, mark: str) -> bool:
    """Whether the step that made it, or any part of it, set this."""
    if not isinstance(x, PackedMatrix):
        return False
    return bool(x.settings.get(mark)) or any(is_marked(part, mark) for part in x.parts.values())


def statistics_of(x: Any, key: str = "statistics") -> Statistics:
    """Those that it, or any part of it, was packed by. A step that only rounds has its name as the `key`."""
    if not isinstance(x, PackedMatrix):
        return {}
    found: Statistics = {}
    for own in (x.settings.get(key, {}), *(statistics_of(part, key) for part in x.parts.values())):
        for column, by_type in own.items():
            found.setdefault(column, {}).update(by_type)
    return found


def agree(found: Statistics, trained: Statistics) -> bool:
    """But for the rounding of sums over rows in another order."""

    def is_close(one: Any, other: Any) -> bool:
        return np.shape(one) == np.shape(other) and np.allclose(one, other, rtol=1e-9, atol=1e-12)

    return len(found) == len(trained) and all(
        is_close(values, before.get(kind, before.get("", ())))
        for now, before in zip(found.values(), trained.values(), strict=True)
        for kind, values in now.items()
    )


def other_statistics() -> InputError:
    cure = by_interface(
        python="prepare the graph with model.quantizer in place of that step",
        command_line="give the graph as it was before that step",
    )
    return InputError(
        "a quantize step packed these features by this graph's statistics, which are not those that "
        f"the model was trained with; {cure}"
    )


def in_order(x: PackedMatrix, order: Array | None) -> PackedMatrix:
    return x if order is None else x.packed_rows(order)


def normalized(x: PackedMatrix, shift: Callable[[float], float] = float) -> PackedMatrix:
    """Less `shift` of its least value, and each row over its sum if that is above 1. Only scales change."""
    least = np.float32(shift(min((float(block.min()) for _, block in x.decoded_blocks()), default=0)))
    sums = np.empty(len(x))
    for first, block in x.decoded_blocks():
        sums[first : first + len(block)] = np.subtract(block, least, out=block).sum(axis=1)
        progress(f"{first / len(x):.0%}")
    return adjusted(x, -float(least), (1 / np.maximum(sums, 1)).astype(np.float32))
