"""HITS: hubs and authorities.

Result: the leading left and right singular vectors of the adjacency matrix, each summing to 1.

Method: power iteration from equal hubs. An authority is the sum of the hubs that point to it, and a hub
the sum of the authorities that it points to.

Paper: Kleinberg, "Authoritative Sources in a Hyperlinked Environment", JACM 1999.
"""

import numpy as np

from ..graph.graph import Graph, require_graph
from ..runtime.arrays import Array
from ..runtime.checks import whole_number
from ..runtime.phases import notice, progress
from .arguments import positive_number, require_weights
from .spmv import multiply
from .verification import insist

_MOST_ITERATIONS = 10_000


def hits(
    graph: Graph, *, tol: float = 1e-8, iterations: int | None = None, weighted: bool = False
) -> tuple[Array, Array]:
    """Each vertex's hub and authority scores; all 0 if there are no edges.

    It stops once the hubs change by less than `tol` in total (L1), or after exactly `iterations`. Loops and
    repeats count. Weights are ignored unless `weighted`.
    """
    topology, size, tol = require_graph(graph), graph.num_vertices, positive_number("tol", tol)
    limit = _MOST_ITERATIONS if iterations is None else whole_number("iterations", iterations, 1)
    if weighted:
        require_weights(graph, "weighted HITS", at_least=0)
    hubs, before, authorities = np.full(size, 1 / max(size, 1)), np.empty(size), np.empty(size)
    for iteration in range(limit):
        hubs, before = before, hubs
        authorities /= multiply(graph, before, authorities, weighted=weighted, transpose=True) or 1
        hubs /= multiply(graph, authorities, hubs, weighted=weighted, transpose=False) or 1
        change = np.abs(np.subtract(hubs, before, out=before), out=before).sum()
        if iterations is None and change < tol:
            break
        progress(f"iteration {iteration + 1}, change {change:.1e}")
    if iterations is None and change >= tol:
        notice(f"HITS still changed by {change:.1e} after {limit:,} iterations")
    return topology.from_internal(hubs), topology.from_internal(authorities)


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
