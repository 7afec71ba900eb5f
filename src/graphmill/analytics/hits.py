"""HITS: hubs and authorities.

Result: the leading left and right singular vectors of the adjacency matrix, each summing to 1.

Method: power iteration from equal hubs. An authority is the sum of the hubs that point to it, and a hub
the sum of the authorities that it points to.

Paper: Kleinberg, "Authoritative Sources in a Hyperlinked Environment", JACM 1999.
"""

from typing import NamedTuple

import numpy as np

from ..graph.graph import Graph, require_graph
from ..operators.elementwise import for_each, reduce
from ..operators.frontier import Frontier
from ..operators.placement import Placed, empty, full, to_host
from ..runtime.arrays import Array
from ..runtime.checks import whole_number
from ..runtime.gpu.choice import current_device, on_device
from ..runtime.phases import notice, progress
from .arguments import positive_number, require_weights, wants_weights
from .spmv import multiply
from .verification import insist

_MOST_ITERATIONS = 10_000


class _Scores(NamedTuple):
    scores: Placed
    before: Placed
    total: float


def _divide_one(vertex: int, state: _Scores) -> None:
    state.scores[vertex] /= state.total


def _change_of_one(vertex: int, state: _Scores) -> float:
    return abs(state.scores[vertex] - state.before[vertex])


def _divide(graph: Graph, scores: Placed, total: float) -> None:
    if current_device():
        for_each(graph, Frontier.all_vertices(graph), _divide_one, _Scores(scores, scores, total or 1.0))
    else:
        scores /= total or 1


def _change(graph: Graph, scores: Placed, before: Placed) -> float:
    """It may overwrite `before`."""
    if current_device():
        return (
            reduce(graph, Frontier.all_vertices(graph), _change_of_one, _Scores(scores, before, 1.0)) or 0.0
        )
    return np.abs(np.subtract(scores, before, out=before), out=before).sum()


def hits(
    graph: Graph,
    *,
    tol: float = 1e-8,
    iterations: int | None = None,
    weighted: bool = False,
    device: str | None = None,
) -> tuple[Array, Array]:
    """Each vertex's hub and authority scores; all 0 if there are no edges.

    It stops once the hubs change by less than `tol` in total (L1), or after exactly `iterations`. Loops and
    repeats count. Weights are ignored unless `weighted`.
    """
    topology, size, tol = require_graph(graph), graph.num_vertices, positive_number("tol", tol)
    limit = _MOST_ITERATIONS if iterations is None else whole_number("iterations", iterations, 1)
    if weighted := wants_weights(weighted):
        require_weights(graph, "weighted HITS", at_least=0)
    with on_device(device):
        hubs, before, authorities = full(size, 1 / max(size, 1)), empty(size), empty(size)
        for iteration in range(limit):
            hubs, before = before, hubs
            _divide(
                graph, authorities, multiply(graph, before, authorities, weighted=weighted, transpose=True)
            )
            _divide(graph, hubs, multiply(graph, authorities, hubs, weighted=weighted, transpose=False))
            change = _change(graph, hubs, before)
            if iterations is None and change < tol:
                break
            progress(f"iteration {iteration + 1}, change {change:.1e}")
    if iterations is None and change >= tol:
        notice(f"HITS still changed by {change:.1e} after {limit:,} iterations")
    return topology.from_internal(to_host(hubs)), topology.from_internal(to_host(authorities))


def verify_hits(
    graph: Graph,
    result: tuple[Array, Array],
    *,
    tol: float = 1e-8,
    iterations: int | None = None,
    weighted: bool = False,
) -> None:
    """With SciPy: the same iteration, from the start."""
    matrix = (graph if weighted else graph.with_weights(None)).to_scipy()
    hubs = authorities = np.full(graph.num_vertices, 1 / max(graph.num_vertices, 1))
    for _ in range(iterations or _MOST_ITERATIONS):
        before, authorities = hubs, hubs @ matrix
        authorities /= authorities.sum() or 1
        hubs = matrix @ authorities
        hubs /= hubs.sum() or 1
        if iterations is None and np.abs(hubs - before).sum() < tol:
            break
    error = np.abs(result[0] - hubs).sum() + np.abs(result[1] - authorities).sum()
    insist(
        error <= (1e-10 if iterations else 1e-10 + 10 * tol), f"SciPy's scores differ by {error:.2g} in total"
    )
