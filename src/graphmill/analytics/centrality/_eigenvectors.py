"""The adjacency matrix as a product, and the leading eigenvector of a symmetric product.

Result: where power iteration from all ones would end, after about the square root of its number of steps.

Method: Lanczos. One pass finds how to combine the basis. If the basis was too large to keep, a second builds
it again to combine it, so that only a few vectors are ever held.

The error is the residual over the gap to the next eigenvalue: a small residual alone says nothing. SciPy's
`eigsh` will not do, because among equal eigenvalues it drifts to a random vector, and a symmetric graph would
get uneven scores.

Paper: Paige, "Accuracy and Effectiveness of the Lanczos Algorithm for the Symmetric Eigenproblem", 1980.
"""

import math
from collections.abc import Callable, Iterator

import numpy as np

from ...graph.graph import Graph
from ...graph.streamed import StreamedGraph
from ...graph.views import kept, weight_range
from ...operators.placement import empty, placed, to_host
from ...runtime.arrays import Array
from ...runtime.gpu.choice import current_device
from ...runtime.phases import progress
from ..algebra.spmv import multiply

_ROUNDING = 1e-13
_VECTORS = 10  # that an iteration holds at once, with NumPy's temporaries
_KEPT_BYTES = 1 << 25  # of the basis
_CHECKS = 64  # each time that the number of steps doubles, or so

Product = Callable[[Array], Array]


def matrix_product(graph: Graph, weighted: bool, *, there_and_back: bool = False) -> Product:
    """Sums a NumPy array in internal order over in-edges; `there_and_back`, then over out-edges too.

    The sums run on the current device. Weights are scaled so that the heaviest is 1.
    """
    size, heaviest = graph.num_vertices, weight_range(graph)[1] if weighted else 1
    if current_device():  # its sums over shards meet in no fixed order
        graph = kept(graph, "in rows", lambda: graph.with_parts(topology=graph.topology.without_layouts()))
    elif isinstance(graph, StreamedGraph):
        budget = graph.budget.holding(8 * _VECTORS * size, f"the scores of {size:,} vertices")
        graph = graph.with_parts(budget=budget)
    there, back = empty(size), empty(size if there_and_back else 0)

    def product(values: Array) -> Array:
        multiply(graph, placed(values), there, weighted=weighted, transpose=True)
        if not there_and_back:
            return to_host(there) / (heaviest or 1)
        multiply(graph, there, back, weighted=weighted, transpose=False)
        return to_host(back) / (heaviest or 1) ** 2

    return product


def _dot(one: Array, other: Array) -> float:
    return float((one * other).sum())  # NumPy adds pairwise; a running sum is too coarse to reach _ROUNDING


def norm(vector: Array) -> float:
    return math.sqrt(_dot(vector, vector))  # not by the BLAS, whose idle threads would spin beside ours


def _basis(product: Product, start: Array) -> Iterator[tuple[Array, float, float]]:
    """Each vector, with its entries on and beside the diagonal of the tridiagonal matrix."""
    before, vector, beside = np.zeros(len(start)), start / norm(start), 0.0
    while True:
        following = product(vector) - beside * before
        diagonal = _dot(following, vector)
        following -= diagonal * vector
        beside = norm(following)
        yield vector, diagonal, beside
        before, vector = vector, following / beside


def _combination(basis: Iterator[tuple[Array, float, float]], tol: float, most_steps: int) -> Array | None:
    from scipy.linalg import eigh_tridiagonal

    diagonals, besides = np.empty(most_steps), np.empty(most_steps)
    for step, (_, diagonal, beside) in zip(range(most_steps), basis, strict=False):
        diagonals[step], besides[step] = diagonal, beside
        if step % (step // _CHECKS + 1) and beside > _ROUNDING * diagonal:
            continue
        values, vectors = eigh_tridiagonal(
            diagonals[: step + 1], besides[:step], select="i", select_range=(max(step - 1, 0), step)
        )
        residual, gap = beside * abs(vectors[-1, -1]), values[-1] - values[0]
        if residual <= max(tol * gap, _ROUNDING * values[-1]):
            return vectors[:, -1] * np.sign(vectors[0, -1])
        progress(f"step {step + 1}, residual {residual / values[-1]:.1e}")
    return None


def leading_eigenvector(graph: Graph, product: Product, tol: float, most_steps: int) -> Array | None:
    """Of length 1, within `tol` (L2) or as near as rounding allows; None if `most_steps` do not suffice.

    `product` must give the same bits each time.
    """
    start, held = np.ones(graph.num_vertices), list[Array]()
    room = 0 if isinstance(graph, StreamedGraph) else _KEPT_BYTES // start.nbytes

    def first_pass() -> Iterator[tuple[Array, float, float]]:
        for step in _basis(product, start):
            if len(held) < room:
                held.append(step[0])
            yield step

    if (shares := _combination(first_pass(), tol, most_steps)) is None:
        return None
    vectors = held if len(held) == len(shares) else (vector for vector, _, _ in _basis(product, start))
    total = np.zeros(len(start))
    for share, vector in zip(shares, vectors, strict=False):
        total += share * vector
    return total
