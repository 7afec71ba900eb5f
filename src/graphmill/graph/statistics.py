"""Cheap facts about a graph: its size, degrees, skew and locality."""

import math
from typing import Any

import numpy as np

from ..runtime.arrays import Array
from ..runtime.parallel import parallel
from .csr import Csr, count_loops
from .derive import without_repeats
from .graph import Graph, require_graph

_ROWS_PER_CHUNK = 1 << 12


@parallel
def _measure_spans(start: int, stop: int, csr: Csr, longest: Array, log_sums: Array) -> None:
    widest, total = 0, 0.0
    for row in range(start, stop):
        for arc in range(csr.offsets[row], csr.offsets[row + 1]):
            span = abs(csr.neighbors[arc] - row)
            widest = span if span > widest else widest
            total += math.log2(1.0 + span)
    longest[start // _ROWS_PER_CHUNK] = widest
    log_sums[start // _ROWS_PER_CHUNK] = total


def _locality(csr: Csr) -> dict[str, float]:
    chunks = csr.num_rows // _ROWS_PER_CHUNK + 1
    longest, log_sums = np.zeros(chunks, np.int64), np.zeros(chunks)
    _measure_spans(csr.num_rows, csr, longest, log_sums, grain=_ROWS_PER_CHUNK)
    return {"bandwidth": int(longest.max()), "mean_log_span": log_sums.sum() / max(len(csr.neighbors), 1)}


def _summary(values: Array) -> dict[str, float]:
    if len(values) == 0:
        return dict.fromkeys(("min", "median", "mean", "max"), 0)
    with np.errstate(invalid="ignore", over="ignore"):  # weights may be infinite
        middle = {"median": float(np.median(values)), "mean": float(values.mean())}
    return {"min": values.min().item(), **middle, "max": values.max().item()}


def describe(graph: Graph) -> dict[str, Any]:
    """What `graphmill info` prints, as a dictionary.

    Hubs are vertices of more than the mean out-degree. An arc's span is the distance between its ends
    in the internal order: `bandwidth` is the longest, `mean_log_span` the mean of log2(1 + span).
    """
    topology = require_graph(graph)
    outward, inward = topology.out_degrees, topology.in_degrees
    distinct = without_repeats(topology.outgoing)[0]
    distinct_edges = len(distinct.neighbors)
    if not graph.directed:
        distinct_edges = (distinct_edges + count_loops(distinct)) // 2
    hubs = outward[outward * graph.num_vertices > graph.num_arcs]
    return {
        "vertices": graph.num_vertices,
        "edges": graph.num_edges,
        "directed": graph.directed,
        "id_type": "text" if graph._ids.is_text else "integer",
        "loops": count_loops(topology.outgoing),
        "parallel_edges": graph.num_edges - distinct_edges,
        "isolated_vertices": int(np.count_nonzero(outward + inward == 0)),
        "out_degree": _summary(outward),
        "in_degree": _summary(inward),
        "weights": None if graph.weights is None else _summary(graph.weights),
        "skew": {
            "hub_fraction": len(hubs) / max(graph.num_vertices, 1),
            "hub_arc_fraction": int(hubs.sum()) / max(graph.num_arcs, 1),
        },
        "locality": _locality(topology.outgoing),
        "vertex_columns": list(graph.vertex_columns),
        "edge_columns": list(graph.edge_columns),
    }
