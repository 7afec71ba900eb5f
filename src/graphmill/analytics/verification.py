"""What the verifiers share. They use NumPy and SciPy, and none of the operators that they check."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..errors import VerificationError
from ..graph.graph import Graph
from ..runtime.arrays import Array, index_dtype
from ..runtime.jit import kernel
from ..runtime.phases import notice
from .weights import chosen_weights

_BATCH = 1 << 22


def require(graph: Graph, holds: Array, fault: str) -> None:
    """`holds` has a truth value for each vertex."""
    if not holds.all():
        vertex = graph.ids[~holds][:1].tolist()[0]
        others = np.count_nonzero(~holds) - 1
        where = f"vertex {vertex!r}" + f" and {others:,} more" * bool(others)
        raise VerificationError(f"verification failed at {where}: {fault}")


def insist(holds: Any, fault: str) -> None:
    if not holds:
        raise VerificationError(f"verification failed: {fault}")


def require_close(graph: Graph, found: Array, expected: Array, fault: str) -> None:
    require(graph, np.isclose(found, expected, rtol=1e-9, atol=1e-300), fault)


def adjacency(graph: Graph, weighted: bool | str) -> Any:
    """A SciPy matrix of float64, in which loops count and parallel edges add up."""
    graph, weighted = chosen_weights(graph, weighted)
    return (graph if weighted else graph.with_weights(None)).to_scipy().astype(np.float64, copy=False)


def spectral_radius(matrix: Any) -> float:
    """The largest eigenvalue of a matrix with no negative entry, to about four digits."""
    from scipy import sparse
    from scipy.sparse.csgraph import connected_components
    from scipy.sparse.linalg import eigs

    # Entries outside cycles change no eigenvalue, but would mislead ARPACK, which also needs three rows.
    groups, entries = connected_components(matrix > 0, connection="strong")[1], matrix.tocoo()
    values, size = entries.data * (groups[entries.row] == groups[entries.col]), len(groups) + 2
    if not values.any():
        return 0.0
    cycles = sparse.csr_array((values / values.max(), entries.coords), shape=(size, size))
    return float(eigs(cycles, 1, which="LR", v0=np.ones(size), tol=1e-4)[0][0].real * values.max())


def matrix_of(sources: Array, targets: Array, size: int, values: Array | None = None) -> Any:
    """With sorted rows, and parallel entries added up."""
    from scipy import sparse

    values = np.ones(len(sources)) if values is None else values
    return sparse.csr_array(
        (values, (sources.astype(np.int32), targets.astype(np.int32))), shape=(size, size)
    )


def lightest_matrix(sources: Array, targets: Array, weights: Array, size: int) -> Any:
    """A SciPy matrix with no loops, and the least weight of parallel arcs."""
    from scipy import sparse

    # Two counting sorts, by target and then by source: one call of a general sort would keep Ctrl-C waiting.
    proper = np.flatnonzero(sources != targets).astype(index_dtype(len(sources)))
    arcs = sparse.csr_array((weights[proper], (targets[proper], proper)), shape=(size, len(sources)))
    arcs = sparse.csc_array((arcs.data, sources[arcs.indices], arcs.indptr), shape=(size, size)).tocsr()
    is_first = np.diff(arcs.indices, prepend=-1, append=-1) != 0
    is_first[arcs.indptr] = True
    firsts = np.flatnonzero(is_first[:-1])
    offsets = np.searchsorted(firsts, arcs.indptr).astype(arcs.indptr.dtype)
    return sparse.csr_array(
        (np.minimum.reduceat(arcs.data, firsts), arcs.indices[firsts], offsets), arcs.shape
    )


def simple_matrix(graph: Graph, *, undirected: bool = False, weighted: bool = False) -> Any:
    """With no loops, and one entry for parallel edges: their least weight, or 1."""
    sources, targets, weights = graph.to_coo()
    weights = weights if weighted and weights is not None else np.ones(len(sources))
    if undirected and graph.directed:
        sources, targets, weights = np.r_[sources, targets], np.r_[targets, sources], np.r_[weights, weights]
    return lightest_matrix(sources, targets, weights, graph.num_vertices)


@kernel
def _peel(offsets: Array, neighbors: Array, supports: Array, queue: Array, count: int) -> None:
    index = 0
    while index < count:
        for arc in range(offsets[queue[index]], offsets[queue[index] + 1]):
            supports[neighbors[arc]] -= 1
            if supports[neighbors[arc]] == 0:
                queue[count] = neighbors[arc]
                count += 1
        index += 1


def survivors(matrix: Any, supports: Array) -> Array:
    """The vertices left once all with no support are gone. One that goes takes 1 from each in its row."""
    supports, first = supports.astype(np.int64), np.flatnonzero(supports <= 0)
    rows = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64)
    _peel(*rows, supports, np.resize(first, len(supports)), len(first))
    return supports > 0


def spot_check(graph: Graph, budget: float, cost: float | None = None) -> Array:
    """All positions if `budget` arc visits allow `cost` (by default, a pass) for each; else a sample."""
    count = max(8, int(budget / (cost or graph.num_arcs + graph.num_vertices + 1)))
    if count < graph.num_vertices:
        notice(f"verifying a sample of {count:,} vertices, since all would take too long")
    return np.sort(np.random.default_rng(0).permutation(graph.num_vertices)[:count])


def named_by_smallest(graph: Graph, groups: Array) -> Array:
    """For each vertex, the smallest id in its group."""
    ascending = np.argsort(graph.ids)
    names, first = np.unique(groups[ascending], return_index=True)
    return graph.ids[ascending[first]][np.searchsorted(names, groups)]


def arc_batches(graph: Graph) -> Iterator[tuple[Array, Array]]:
    """Sources and targets of all arcs, as positions, a few million at a time."""
    sources, targets, _ = graph.with_weights(None).to_coo()
    for start in range(0, len(sources), _BATCH):
        yield sources[start : start + _BATCH], targets[start : start + _BATCH]
