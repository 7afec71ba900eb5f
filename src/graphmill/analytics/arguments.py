"""Checks and conversions that the algorithms share."""

import math
from numbers import Real
from typing import Any

import numpy as np

from ..errors import DeviceError, InputError
from ..graph.foreign import lined_up
from ..graph.graph import Graph
from ..graph.typed_ids import TypedIds
from ..operators.advice import on_cpu
from ..runtime.arrays import Array
from ..runtime.gpu.choice import current_device

# The command line reads a parameter of these types as ids of the graph.
VertexId = int | str
VertexIds = Any  # one id, or several


def require_cpu(algorithm: str) -> None:
    if device := current_device():
        raise DeviceError(f"{algorithm} is CPU-only, not for {device.target}; use {on_cpu()}")


def _is_one_id(graph: Graph, value: Any) -> bool:
    if type(value) in (int, list):
        return type(value) is int
    if isinstance(value, tuple) and isinstance(graph.id_index, TypedIds):
        return len(value) == 2 and isinstance(value[0], str) and value[0] in graph.id_index.by_type
    return isinstance(value, str | Real)


def source_position(graph: Graph, source: Any, what: str = "source") -> Array:
    """An array of the one position."""
    if source is None and graph.num_vertices == 0:  # the command line's default, where there is no vertex
        return np.empty(0, np.int32)
    if not _is_one_id(graph, source):
        raise InputError(f"{what} must be one vertex id, not {source!r}")
    return np.array([graph.id_index.position(source, what)], graph.topology.vertex_dtype)


def source_positions(graph: Graph, sources: Any) -> Array:
    """The distinct positions of one id or several."""
    if sources is None or _is_one_id(graph, sources):
        return source_position(graph, sources)
    if type(sources) is list and len(sources) == 1 and type(sources[0]) is int:
        return source_position(graph, sources[0], "sources")
    positions = np.unique(graph.id_index.positions(sources, "sources"))
    if graph.num_vertices and len(positions) == 0:
        raise InputError("sources is empty")
    return positions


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
    array = real_numbers(lined_up(graph.id_index, values))
    if array.shape != (graph.num_vertices,):
        raise InputError(
            f"{what} needs a number for each of {graph.num_vertices} vertices, not {array.shape}"
        )
    return array


def masked_ids(graph: Graph, internal: Array, missing: Array) -> Array:
    """An internal array of internal positions, as ids lined up with the ids."""
    topology = graph.topology
    ids = graph.ids[topology.positions(topology.from_internal(internal))]
    if ids.dtype != np.uint64:
        ids[missing] = None if graph.id_index.is_text else -1
    return np.ma.masked_array(ids, missing)
