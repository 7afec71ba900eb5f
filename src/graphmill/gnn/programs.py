"""A model's recorded programs, kept for as long as the model, the graph and its features all live."""

from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ..graph.graph import Graph
from ..graph.packed import PackedMatrix
from ..graph.streamed import StreamedGraph
from ..graph.views import kept
from ..operators.matrix.fused.program import Program
from ..operators.matrix.fused.recorder import recorded
from ..runtime.gpu.choice import current_device


class _Key:
    pass


def program_for(model: Any, graph: Graph, x: Any, work: Callable[[Any, Any], Any]) -> Program | None:
    """`work` takes the kernels to call, and `x`. None if it must call them one by one."""
    if current_device() or isinstance(graph, StreamedGraph):
        return None
    by_model = kept(graph, "programs", WeakKeyDictionary)
    if (programs := by_model.get(model)) is None:
        programs = by_model[model] = WeakKeyDictionary()
    if isinstance(x, PackedMatrix):  # which compares by value, so it cannot be a key
        key = x.derived_forms.setdefault("key", _Key())
    else:
        key = model if isinstance(x, np.ndarray) else x  # one program serves all dense features
    if key not in programs:
        programs[key] = recorded(x, work)
    return programs[key]
