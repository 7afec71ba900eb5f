"""What the operators charge to the meter of kernels' work, on any device.

Bytes and operations are estimated where the graph's arcs dominate them. What the function of an
element-wise operator or of a lane touches is unknown, so those are charged only their time.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from ..graph.graph import Graph
from ..runtime.arrays import Array
from ..runtime.phases import stopwatch
from ..runtime.work import charge, is_metering
from .request import Request

_OFFSET = _FLOAT = 8
_STATE_PER_VISIT = 4  # the least that a visit or `wanted` can read of a vertex


def label(operator: str, function: Any) -> str:
    return f"{operator}: {function.__name__.lstrip('_')}"


@contextmanager
def _charging_time(name: str) -> Iterator[None]:
    with stopwatch() as watch:
        yield
    charge(name, seconds=watch.seconds)


def timed(operator: str, function: Any) -> AbstractContextManager[None]:
    """Charge the block as one call of a kernel on the CPU."""
    return _charging_time(label(operator, function)) if is_metering() else nullcontext()


def charge_rounds(graph: Graph, request: Request, log: Array) -> None:
    """`log` has a row for each round: frontier size, arcs scanned, whether it pulled."""
    if is_metering():
        (vertices, arcs, pulls), index = log.sum(axis=0), graph.topology.vertex_dtype.itemsize
        each = (
            index * (1 + request.reads_edge)
            + _STATE_PER_VISIT
            + _FLOAT * (request.reads_weight and graph.weights is not None)
        )
        rows = vertices * 2 * (index + _OFFSET) + pulls * graph.num_vertices * _STATE_PER_VISIT
        charge(label("advance", request.visit), calls=0, bytes=arcs * each + rows, operations=arcs)


def charge_sums(graph: Graph, finish: Any, weighted: bool) -> None:
    if is_metering():
        each = graph.topology.vertex_dtype.itemsize + _FLOAT * (1 + weighted)
        size = graph.num_arcs * each + graph.num_vertices * (_OFFSET + _FLOAT)
        charge(
            label("sum_neighbors", finish), calls=0, bytes=size, operations=graph.num_arcs * (1 + weighted)
        )
