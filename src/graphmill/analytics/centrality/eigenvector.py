"""Eigenvector centrality, by Lanczos's method; in a directed graph, by power iteration."""

import numpy as np

from ...errors import InputError, LimitError
from ...graph.graph import Graph
from ...runtime.arrays import Array
from ...wording import option
from ..arguments import positive_number
from ..declaration import algorithm, verifier
from ..results import PerVertex, top_five
from ..verification import adjacency, insist, spectral_radius
from ..weights import strengths
from ._eigenvectors import Product, leading_eigenvector, matrix_product, norm

_MOST_STEPS = 20_000


def _power_iteration(graph: Graph, product: Product, tol: float, most_steps: int) -> Array | None:
    scores = ends = np.ones(graph.num_vertices)  # of ever longer walks, which only a cycle keeps going
    for _ in range(most_steps):
        ends, before = np.sign(product(ends)), ends
        if np.array_equal(ends, before):
            break
    else:
        raise LimitError(f"a path of {most_steps:,} edges comes before any cycle; use katz or pagerank")
    if not ends.any():
        raise InputError("the graph has no cycle, so no vertex keeps a score; use katz or pagerank")
    for _ in range(most_steps):
        scores, pulled = scores / norm(scores), product(scores)
        pulled /= norm(pulled)
        if norm(pulled - scores) <= tol:
            return scores
        scores += pulled  # keeping half, or a bipartite graph would oscillate
    return None


@algorithm(PerVertex("eigenvector"), top_five, access="sweep", passes=60, out_of_core=True)
def eigenvector(
    graph: Graph, *, tol: float = 1e-8, weighted: bool | str = False, device: str | None = None
) -> Array:
    """Score each vertex in proportion to the sum of the scores that point to it.

    As in NetworkX, only the components with the largest eigenvalue score above 0. Loops and repeats count.

    Args:
        graph: The graph. If it is directed and has edges, it needs a cycle.
        tol: Stop once one more step would move the scores by less than this (L2).
        weighted: Use the weights, or the edge column of this name, as strengths of at least 0.
        device: "cpu", "cuda", "hip" or "opencl". By default it is the current one; see `on_device`.

    Returns:
        The leading left eigenvector of the adjacency matrix, of length 1.

    Example:
        >>> gm.eigenvector(gm.Graph.from_edges([0, 1], [1, 2], directed=False)).round(2).tolist()
        [0.5, 0.71, 0.5]
    """
    graph, weighted = strengths(graph, weighted, "eigenvector")
    tol = positive_number("tol", tol)
    if graph.num_edges == 0:
        return np.ones(graph.num_vertices) / np.sqrt(graph.num_vertices)
    method = _power_iteration if graph.directed else leading_eigenvector
    scores = method(graph, matrix_product(graph, weighted), tol, _MOST_STEPS)
    if scores is None:
        cure = option("tol", float(f"{100 * tol:.1g}")) + " lets more of them count as equal"
        raise LimitError(f"the largest eigenvalues are too close for {_MOST_STEPS:,} steps; {cure}")
    return graph.topology.from_internal(np.maximum(scores, 0) / norm(scores))


@verifier(eigenvector)
def _verify(graph: Graph, scores: Array, tol: float, weighted: bool | str) -> None:
    """In SciPy, it is an eigenvector of length 1, and no eigenvalue is larger."""
    matrix = adjacency(graph, weighted)
    value = norm(pulled := scores @ matrix)
    has_length_1 = np.isclose(norm(scores), 1)
    insist(has_length_1 and (scores >= 0).all(), "the scores must be at least 0, and have length 1")
    insist(norm(pulled - value * scores) <= (4 * tol + 1e-10) * value, "one more step moves the scores")
    insist(value >= (0.999 - tol**0.5) * spectral_radius(matrix), "there is a larger eigenvalue")
