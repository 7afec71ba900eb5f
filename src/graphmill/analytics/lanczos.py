"""The leading eigenvector of a symmetric matrix with no negative eigenvalue, given as a product.

Result: where power iteration from `start` would end, after about the square root of its number of steps.

Method: Lanczos, twice. The first pass finds how to combine the basis, and the second builds the basis again
to combine it, so only a few vectors are ever held. The error is the residual over the gap to the next
eigenvalue: a small residual alone says nothing. SciPy's `eigsh` will not do, because among equal
eigenvalues it drifts to a random vector, and a symmetric graph would get uneven scores.

Paper: Paige, "Accuracy and Effectiveness of the Lanczos Algorithm for the Symmetric Eigenproblem", 1980.
"""

import math
from collections.abc import Callable, Iterator

import numpy as np

from ..runtime.arrays import Array
from ..runtime.phases import progress

_ROUNDING = 1e-13
_CHECKS = 64  # each time that the number of steps doubles, or so

Product = Callable[[Array], Array]


def _dot(one: Array, other: Array) -> float:
    return float((one * other).sum())  # NumPy adds pairwise; a running sum is too coarse to reach _ROUNDING


def _basis(product: Product, start: Array) -> Iterator[tuple[Array, float, float]]:
    """Each vector, with its entries on and beside the diagonal of the tridiagonal matrix."""
    before, vector, beside = np.zeros(len(start)), start / math.sqrt(_dot(start, start)), 0.0
    while True:
        following = product(vector) - beside * before
        diagonal = _dot(following, vector)
        following -= diagonal * vector
        beside = math.sqrt(_dot(following, following))
        yield vector, diagonal, beside
        before, vector = vector, following / beside


def _combination(product: Product, start: Array, tol: float, most_steps: int) -> Array | None:
    from scipy.linalg import eigh_tridiagonal

    diagonals, besides = np.empty(most_steps), np.empty(most_steps)
    for step, (_, diagonal, beside) in zip(range(most_steps), _basis(product, start), strict=False):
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


def leading_eigenvector(product: Product, start: Array, tol: float, most_steps: int) -> Array | None:
    """Of length 1, within `tol` (L2) or as near as rounding allows; None if `most_steps` do not suffice.

    `product` must give the same bits each time.
    """
    if (shares := _combination(product, start, tol, most_steps)) is None:
        return None
    total = np.zeros(len(start))
    for share, (vector, _, _) in zip(shares, _basis(product, start), strict=False):
        total += share * vector
    return total
