"""HITS: hubs and authorities.

Result: the leading left and right singular vectors of the adjacency matrix, each summing to 1.

Method: an authority is the sum of the hubs that point to it, and a hub the sum of the authorities that it
points to. The scores are the limit of repeating that from equal hubs. Lanczos's method finds the limit,
which on a mesh the plain iteration would need many thousands of steps to approach.

Paper: Kleinberg, "Authoritative Sources in a Hyperlinked Environment", JACM 1999.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ...errors import LimitError
from ...graph.graph import Graph
from ...operators.elementwise import for_each
from ...operators.frontier import Frontier
from ...operators.placement import Placed, empty, full, placed, to_host
from ...runtime.arrays import Array
from ...runtime.checks import whole_number
from ...runtime.phases import progress
from ...wording import option
from ..algebra.spmv import multiply
from ..arguments import positive_number
from ..declaration import algorithm, verifier
from ..results import PerVertex, top_five
from ..verification import adjacency, insist
from ..weights import strengths
from ._eigenvectors import leading_eigenvector, matrix_product

_MOST_STEPS = 20_000
_NARROWEST_GAP = 1e-6  # the verifier takes eigenvalues that are nearer than this for equal


class _Scores(NamedTuple):
    scores: Placed
    total: float


def _divide_one(vertex: int, state: _Scores) -> None:
    state.scores[vertex] /= state.total


def _divide(graph: Graph, scores: Placed, total: float) -> None:
    for_each(graph, Frontier.all_vertices(graph), _divide_one, _Scores(scores, total or 1.0))


def _converged_hubs(graph: Graph, weighted: bool, tol: float) -> Array:
    """In internal order, and of any scale."""
    size, product = graph.num_vertices, matrix_product(graph, weighted, there_and_back=True)
    hubs = leading_eigenvector(graph, product, tol / (2 * math.sqrt(size)), _MOST_STEPS)
    if hubs is None:
        raise LimitError(
            f"HITS has not converged in {_MOST_STEPS:,} steps, since the graph's two leading singular values "
            f"are nearly equal; {option('iterations', 100)} gives the scores after that many instead"
        )
    return np.maximum(hubs, 0)


@algorithm(PerVertex("hub", "authority"), top_five, access="sweep", passes=40)
def hits(
    graph: Graph,
    *,
    tol: float = 1e-8,
    iterations: int | None = None,
    weighted: bool | str = False,
    device: str | None = None,
) -> tuple[Array, Array]:
    """Score each vertex as a hub, which points to good authorities, and as an authority.

    The scores are the limit of Kleinberg's iteration from equal hubs. Each loop and each parallel edge
    counts.

    Args:
        graph: The graph.
        tol: The most that the scores may differ from their limit in total (L1). Singular values that agree
            within `tol` count as equal.
        iterations: Do exactly this many iterations.
        weighted: Use the weights, or the edge column of this name, as strengths of at least 0.
        device: "cpu", "cuda", "hip" or "opencl". By default it is the current one; see `on_device`.

    Returns:
        The hub scores and the authority scores. Each sums to 1, or is all 0 if there are no edges.

    Raises:
        LimitError: 20,000 steps of Lanczos's method did not reach the limit, as on a very long path.

    Example:
        >>> hubs, authorities = gm.hits(gm.Graph.from_edges([0, 0], [1, 2]))
        >>> authorities.round(2).tolist()
        [0.0, 0.5, 0.5]
    """
    graph, weighted = strengths(graph, weighted, "HITS")
    topology, size, tol = graph.topology, graph.num_vertices, positive_number("tol", tol)
    count = 1 if iterations is None else whole_number("iterations", iterations, 1)
    if iterations is None and size:
        hubs = placed(_converged_hubs(graph, weighted, tol))
    else:
        hubs = full(size, 1 / max(size, 1))
    authorities = empty(size)
    for iteration in range(count):
        _divide(graph, authorities, multiply(graph, hubs, authorities, weighted=weighted, transpose=True))
        _divide(graph, hubs, multiply(graph, authorities, hubs, weighted=weighted, transpose=False))
        progress(f"iteration {iteration + 1}")
    return topology.from_internal(to_host(hubs)), topology.from_internal(to_host(authorities))


def _leading_part(matrix: Any, hubs: Array, gap: float) -> Array:
    """The hubs' part along the eigenvectors of A A^T whose values are within `gap` of the largest."""
    from scipy.sparse.linalg import LinearOperator, cg

    insist(np.isfinite(hubs).all() and (hubs @ matrix).any(), "the hubs point to nothing")
    size, value = len(hubs), np.square(hubs @ matrix).sum() / (hubs @ hubs)
    above = LinearOperator((size, size), lambda x: (1 + gap) * x - matrix @ (x @ matrix) / value, dtype=float)
    # By Collatz and Wielandt, no eigenvalue is larger if the matrix maps a positive vector to a smaller one.
    witness = cg(above, np.ones(size), rtol=0, atol=0.5, maxiter=_MOST_STEPS)[0]
    insist((witness > 0).all() and (above @ witness > 0).all(), "there is a larger singular value")
    rest = hubs
    for _ in range(2):  # one solve magnifies rounding along the leading vectors; a second removes it
        rest = cg(above, above @ rest - gap * rest, rtol=1e-6, maxiter=_MOST_STEPS)[0]
    return hubs - rest


@verifier(hits)
def _verify(
    graph: Graph, result: tuple[Array, Array], tol: float, iterations: int | None, weighted: bool | str
) -> None:
    """Inverse iteration in SciPy leaves the scores in place.

    A fixed number of iterations is simply repeated.
    """
    matrix = adjacency(graph, weighted)
    hubs = authorities = np.ones(graph.num_vertices)
    if iterations is None and matrix.data.any():
        matrix = matrix / matrix.data.max()
        hubs = _leading_part(matrix, np.asarray(result[0], np.float64), max(tol, _NARROWEST_GAP))
    for _ in range(iterations or 1):
        authorities = hubs @ matrix
        authorities /= authorities.sum() or 1
        hubs = matrix @ authorities
        hubs /= hubs.sum() or 1
    error = np.abs(result[0] - hubs).sum() + np.abs(result[1] - authorities).sum()
    insist(
        error <= (1e-10 if iterations else 1e-8 + 2 * tol), f"SciPy's scores differ by {error:.2g} in total"
    )
