"""Checks and conversions that the algorithms share."""

import math
from numbers import Real
from typing import Any

import numpy as np

from ..errors import DeviceError, InputError
from ..graph.foreign import lined_up
from ..graph.graph import Graph
from ..graph.typed_ids import TypedIds
from ..graph.views import weight_range
from ..runtime.arrays import Array
from ..runtime.gpu.choice import current_device
from ..runtime.phases import notice


def require_cpu(algorithm: str) -> None:
    if device := current_device():
        raise DeviceError(
            f'{algorithm} is CPU-only, not for {device.target}; use --device cpu, or on_device("cpu")'
        )


def _is_one_id(graph: Graph, value: Any) -> bool:
    if isinstance(value, tuple) and isinstance(graph._ids, TypedIds):
        return len(value) == 2 and isinstance(value[0], str) and value[0] in graph._ids.by_type
    return isinstance(value, str | Real)


def source_position(graph: Graph, source: Any, what: str = "source") -> Array:
    """An array of the one position."""
    if source is None and graph.num_vertices == 0:  # the command line's default, where there is no vertex
        return np.empty(0, np.int32)
    if not _is_one_id(graph, source):
        raise InputError(f"{what} must be one vertex id, not {source!r}")
    return graph._ids.positions([source], what)


def source_positions(graph: Graph, sources: Any) -> Array:
    """The distinct positions of one id or several."""
    if sources is None or _is_one_id(graph, sources):
        return source_position(graph, sources)
    positions = np.unique(graph._ids.positions(sources, "sources"))
    if graph.num_vertices and len(positions) == 0:
        raise InputError("sources is empty")
    return positions


def refuse_edge(graph: Graph, wrong: Array, need: str) -> None:
    if graph.weights is not None and wrong.any():
        source, target, weight = (part[wrong][:1].tolist()[0] for part in (*graph.edges(), graph.weights))
        raise InputError(f"{need}; {source!r} -> {target!r} has {weight}")


def wants_weights(weighted: Any) -> bool:
    """NetworkX names a column here, so its users may too."""
    if weighted and isinstance(weighted, str):
        notice(
            f"weighted={weighted!r} counts as True: it uses the graph's weights, and names no column. To "
            f"choose one, read the graph with weight_column={weighted!r}, or use graph.with_weights"
        )
    return bool(weighted)


def require_weights(graph: Graph, what: str, *, at_least: float = -math.inf, positive: bool = False) -> None:
    """Finite weights within the bound, or an error that names an edge."""
    if graph.weights is None:
        raise InputError(f"{what} needs a graph with weights")
    lowest, highest = weight_range(graph)
    if lowest < at_least or (positive and lowest <= 0) or math.isinf(lowest) or math.isinf(highest):
        bound = " above 0" if positive else f" of at least {at_least:g}" if at_least > -math.inf else ""
        wrong = np.isinf(graph.weights) | (graph.weights <= 0 if positive else graph.weights < at_least)
        refuse_edge(graph, wrong, f"{what} needs finite weights{bound}")
    if highest and not 1e-150 < highest < 1e150:
        raise InputError(f"{what} cannot add up and divide weights as far from 1 as {highest}; rescale them")


def positive_number(name: str, value: Any) -> float:
    if not (isinstance(value, Real) and 0 < float(value) < math.inf):
        raise InputError(f"{name} must be a number above 0, not {value!r}")
    return float(value)


def real_numbers(values: Any) -> Array:
    array = np.asarray(values)
    if array.dtype.kind not in "biuf":
        raise InputError(f"expected real numbers, not {array.dtype}")
    return np.ascontiguousarray(array, np.float64)


def vertex_numbers(graph: Graph, values: Any, what: str) -> Array:
    array = real_numbers(lined_up(graph._ids, values))
    if array.shape != (graph.num_vertices,):
        raise InputError(
            f"{what} needs a number for each of {graph.num_vertices} vertices, not {array.shape}"
        )
    return array


def masked_ids(graph: Graph, internal: Array, missing: Array) -> Array:
    """An internal array of internal positions, as ids lined up with the ids."""
    topology = graph._topology
    ids = graph.ids[topology.positions(topology.from_internal(internal))]
    if ids.dtype != np.uint64:
        ids[missing] = None if graph._ids.is_text else -1
    return np.ma.masked_array(ids, missing)
