"""Katz centrality: a sum over the walks that end at each vertex, one length at a time."""

from collections import namedtuple

import numpy as np

from ...errors import InputError
from ...graph.graph import Graph
from ...operators.neighbor_sum import sum_neighbors
from ...operators.placement import empty, full, to_host
from ...runtime.arrays import Array
from ...wording import option
from ..arguments import positive_number
from ..declaration import algorithm, verifier
from ..results import PerVertex, top_five
from ..verification import adjacency, require
from ..weights import strengths

_LONGEST_WALK, _LARGEST_SUM = 20_000, 1e100
_Walks = namedtuple("_Walks", "last longer scores alpha tol")


def _extend(vertex: int, total: float, state: _Walks) -> tuple[float, float]:
    state.longer[vertex] = walks = state.alpha * total
    state.scores[vertex] += walks
    return walks, 1.0 if walks > state.tol else 0.0


@algorithm(PerVertex("katz"), top_five, access="sweep", passes=30, out_of_core=True)
def katz(
    graph: Graph,
    *,
    alpha: float = 0.1,
    tol: float = 1e-9,
    weighted: bool | str = False,
    device: str | None = None,
) -> Array:
    """Count the walks that end at each vertex, giving less weight to the longer ones.

    Args:
        graph: The graph. Each loop and each parallel edge counts.
        alpha: The factor for each edge of a walk, below 1 over the largest eigenvalue.
        tol: The most that a score may be off, as a share of itself.
        weighted: Use the weights, or the edge column of this name, as further factors of at least 0.
        device: "cpu", "cuda", "hip" or "opencl". By default it is the current one; see `on_device`.

    Returns:
        The solution of x = alpha A^T x + 1, scaled to length 1 as in NetworkX.

    Example:
        >>> gm.katz(gm.Graph.from_edges([0, 1], [1, 2]), alpha=0.5).round(2).tolist()
        [0.4, 0.6, 0.7]
    """
    graph, weighted = strengths(graph, weighted, "katz")
    size, alpha, tol = graph.num_vertices, positive_number("alpha", alpha), positive_number("tol", tol)
    state = _Walks(full(size, 1.0), empty(size), full(size, 1.0), alpha, min(tol, 0.5))
    for length in range(1, _LONGEST_WALK):
        total, unsettled = sum_neighbors(graph, state.last, _extend, state, weighted=weighted)
        if unsettled == 0:  # then all longer walks add at most `tol` times each score
            scores = graph.topology.from_internal(to_host(state.scores))
            return np.divide(scores, np.sqrt(np.einsum("i,i", scores, scores)), out=scores)
        growth = (total / size) ** (1 / length)
        if total > _LARGEST_SUM:
            break
        state = state._replace(last=state.longer, longer=state.last)
    smaller = option("alpha", float(f"{alpha / growth / 2:.1g}"))
    raise InputError(f"with alpha {alpha:g}, longer walks go on adding to the scores; try {smaller}")


@verifier(katz)
def _verify(graph: Graph, scores: Array, alpha: float, tol: float, weighted: bool | str) -> None:
    """In SciPy, each score is alpha times its in-neighbours' plus one positive constant."""
    constants = scores - alpha * (scores @ adjacency(graph, weighted))
    least = constants[scores.argmin()]  # which has the least error
    is_scaled = least > 0 and scores.min() > 0 and np.isclose(np.linalg.norm(scores), 1)
    require(graph, is_scaled & (abs(constants - least) <= (2 * tol + 1e-10) * scores), "its sum is off")
