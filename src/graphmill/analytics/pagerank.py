"""PageRank.

Result: the stationary distribution of a walk that follows an edge with probability `damping`, and
otherwise, or at a vertex with no way out, jumps to any vertex.

Method: Jacobi power iteration, pulling. Only each vertex's *share* is stored: its rank divided by its
out-degree. Nobody pulls from a sink, so a sink's share holds its whole rank.

Paper: Page, Brin, Motwani and Winograd, "The PageRank Citation Ranking", Stanford InfoLab, 1999.
"""

import math
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError, VerificationError
from ..graph.graph import Graph, require_graph
from ..operators.elementwise import for_each, reduce
from ..operators.frontier import Frontier
from ..operators.neighbor_sum import sum_neighbors
from ..runtime.arrays import NO_FLOATS, Array, frozen
from ..runtime.checks import whole_number
from ..runtime.phases import progress
from .verification import require

_ROUNDING = 1e-9


class _Ranks(NamedTuple):
    shares: Array
    next_shares: Array
    offsets: Array
    out_weights: Array  # the weight that leaves each vertex; empty if weights are ignored
    base: float
    damping: float


def _outflow(vertex: int, state: _Ranks) -> float:
    if len(state.out_weights):
        return state.out_weights[vertex]
    return float(state.offsets[vertex + 1] - state.offsets[vertex])


def _start(vertex: int, state: _Ranks) -> bool:
    outflow = _outflow(vertex, state)
    state.shares[vertex] = state.base / (outflow if outflow > 0 else 1)
    return outflow == 0


def _update(vertex: int, pulled: float, state: _Ranks) -> tuple[float, float]:
    outflow = _outflow(vertex, state)
    is_sink = 1.0 * (outflow == 0)
    divisor = outflow + is_sink
    rank = state.base + state.damping * pulled
    state.next_shares[vertex] = rank / divisor
    return abs(rank - state.shares[vertex] * divisor), rank * is_sink


def _share_to_rank(vertex: int, state: _Ranks) -> None:
    outflow = _outflow(vertex, state)
    state.shares[vertex] *= outflow if outflow > 0 else 1


def _iteration_limit(damping: Any, tol: Any, iterations: Any) -> int:
    if not (isinstance(damping, Real) and 0 <= float(damping) <= 1):
        raise InputError(f"damping must be a number from 0 to 1, not {damping!r}")
    if not (isinstance(tol, Real) and float(tol) > 0):
        raise InputError(f"tol must be a number above 0, not {tol!r}")
    if iterations is not None:
        return whole_number("iterations", iterations, 0)
    if damping == 1:
        raise InputError("with damping 1 the ranks need not converge; give a number of iterations")
    # The change shrinks by `damping` each time, from at most 2. Past this count only rounding is left.
    return 2 + (math.ceil(math.log(min(max(float(tol), 1e-18), 2) / 2, damping)) if damping else 0)


def _out_weights(graph: Graph) -> Array:
    topology, weights = graph._topology, graph.weights
    if weights is None:
        raise InputError("weighted PageRank needs a graph with weights")
    unusable = (weights < 0) | np.isinf(weights)
    if unusable.any():
        source, target, weight = (part[unusable][:1].tolist()[0] for part in (*graph.edges(), weights))
        raise InputError(
            f"PageRank needs finite weights of at least 0; {source!r} -> {target!r} has {weight}"
        )
    outflow = np.bincount(topology.outgoing.sources(), graph._outgoing_weights, graph.num_vertices)
    if np.isinf(outflow).any() or (outflow[outflow > 0] < 1e-290).any():
        raise InputError("the weights are too large or too small to divide by; rescale them")
    return frozen(outflow.astype(np.float64, copy=False))


def pagerank(
    graph: Graph,
    *,
    damping: float = 0.85,
    tol: float = 1e-6,
    iterations: int | None = None,
    weighted: bool = False,
) -> Array:
    """Each vertex's PageRank, as float64 summing to 1.

    It stops once an iteration changes the ranks by less than `tol` in total (L1), or after exactly
    `iterations` if given. The rank of sinks is spread over all vertices. Each loop and each parallel edge
    counts; an undirected edge counts in both directions. Weights are ignored unless `weighted`.
    """
    topology, limit = require_graph(graph), _iteration_limit(damping, tol, iterations)
    size, damping = graph.num_vertices, float(damping)
    if size == 0:
        return np.empty(0)
    vertices = Frontier.all_vertices(graph)
    out_weights = _out_weights(graph) if weighted else NO_FLOATS
    state = _Ranks(np.empty(size), np.empty(size), topology.outgoing.offsets, out_weights, 1 / size, damping)
    sink_rank = (reduce(graph, vertices, _start, state) or 0) / size
    for iteration in range(limit):
        state = state._replace(base=(1 - damping + damping * sink_rank) / size)
        change, sink_rank = sum_neighbors(graph, state.shares, _update, state, weighted=weighted)
        state = state._replace(shares=state.next_shares, next_shares=state.shares)
        if iterations is None and change < tol:
            break
        progress(f"iteration {iteration + 1}, change {change:.1e}")
    for_each(graph, vertices, _share_to_rank, state)
    return topology.from_internal(state.shares)


def verify_pagerank(
    graph: Graph,
    ranks: Array,
    *,
    damping: float = 0.85,
    tol: float = 1e-6,
    iterations: int | None = None,
    weighted: bool = False,
) -> None:
    """With SciPy: one more iteration must change less than `tol`; a fixed count is simply repeated."""
    size, ranks = graph.num_vertices, np.asarray(ranks)
    if size == 0:
        return
    matrix = (graph if weighted else graph.with_weights(None)).to_scipy()
    outflow = matrix.sum(axis=1)

    def iterate(before: Array) -> Array:
        shares = np.divide(before, outflow, out=np.zeros(size), where=outflow > 0)
        return damping * (shares @ matrix + before[outflow == 0].sum() / size) + (1 - damping) / size

    if iterations is not None:
        expected = np.full(size, 1 / size)
        for _ in range(iterations):
            expected = iterate(expected)
        require(graph, np.isclose(ranks, expected, rtol=_ROUNDING, atol=0), "SciPy gives another rank")
    elif not (change := np.abs(iterate(ranks) - ranks).sum()) <= tol + _ROUNDING / 1000:
        raise VerificationError(f"verification failed: one more iteration changes the ranks by {change:.2g}")
