"""PageRank.

Result: the stationary distribution of a walk that follows an edge with probability `damping`, and
otherwise, or at a vertex with no way out, jumps to any vertex. Personalised, it jumps only to chosen
vertices: a random walk with restart.

Method: Jacobi power iteration, pulling. On a large graph in the CPU's memory, `_extrapolation.py` leaps
ahead between iterations. An ordinary iteration always decides when to stop.

Paper: Page, Brin, Motwani and Winograd, "The PageRank Citation Ranking", Stanford InfoLab, 1999.
"""

import math
from numbers import Real
from typing import Any

import numpy as np

from ...errors import InputError
from ...graph.graph import Graph
from ...graph.labels import lined_up
from ...graph.views import kept, weighted_out_degrees
from ...operators.elementwise import for_each, reduce
from ...operators.frontier import Frontier
from ...operators.neighbor_sum import sum_neighbors
from ...operators.placement import empty, placed, resident, to_host
from ...runtime.arrays import NO_FLOATS, Array, frozen
from ...runtime.checks import whole_number
from ...runtime.phases import progress
from ...wording import option
from ..arguments import vertex_numbers
from ..declaration import algorithm, verifier
from ..results import PerVertex, top_five
from ..verification import adjacency, insist, require_close
from ..weights import chosen_weights, require_weights
from ._extrapolation import can_leap, leap
from ._ranks import Ranks, outflow_of

_ROUNDING = 1e-12
_ERROR_IN_TOLS = 10
_MOST_LEAPS = 3
_WORTH_A_LEAP = 4  # times the change at which to stop


def _start(vertex: int, state: Ranks) -> float:
    outflow = outflow_of(vertex, state)
    rank = state.next_shares[vertex] if state.base == 0 else state.base
    state.shares[vertex] = rank / (outflow if outflow > 0 else 1)
    return rank * (outflow == 0)


def _update(vertex: int, pulled: float, state: Ranks) -> tuple[float, float]:
    outflow = outflow_of(vertex, state)
    is_sink = 1.0 * (outflow == 0)
    divisor = outflow + is_sink
    rank = state.damping * pulled + (state.base * state.restart[vertex] if len(state.restart) else state.base)
    state.next_shares[vertex] = rank / divisor
    return abs(rank - state.shares[vertex] * divisor), rank * is_sink


def _share_to_rank(vertex: int, state: Ranks) -> None:
    outflow = outflow_of(vertex, state)
    state.shares[vertex] *= outflow if outflow > 0 else 1


def _final_change(damping: Any, tol: Any) -> float:
    """The ranks are within change / (1 - damping) of their limit, so a high damping needs a smaller one."""
    return float(tol) * min(1, _ERROR_IN_TOLS * (1 - float(damping)))


def _iteration_limit(damping: Any, tol: Any, iterations: Any) -> int:
    if not (isinstance(damping, Real) and 0 <= float(damping) <= 1):
        raise InputError(f"damping must be a number from 0 to 1, not {damping!r}")
    if not (isinstance(tol, Real) and float(tol) > 0):
        raise InputError(f"tol must be a number above 0, not {tol!r}")
    if iterations is not None:
        return whole_number("iterations", iterations, 0)
    if damping == 1:
        raise InputError(
            f"with damping 1 the ranks need not converge; give a number of iterations, "
            f"such as {option('iterations', 100)}"
        )
    # The change shrinks by `damping` each time, from at most 2. Past this count only rounding is left.
    return 2 + (
        math.ceil(math.log(min(max(_final_change(damping, tol), 1e-18), 2) / 2, damping)) if damping else 0
    )


def _out_weights(graph: Graph) -> Array:
    require_weights(graph, "weighted PageRank", at_least=0)
    outflow = weighted_out_degrees(graph)
    if (outflow[outflow > 0] < 1e-290).any():
        raise InputError("the weights are too small to divide by; rescale them")
    return frozen(outflow)


def _distribution(graph: Graph, given: Any) -> Array:
    values = vertex_numbers(
        graph, lined_up(graph.id_index, given, "personalization", missing=0), "personalization"
    )
    if not (values.min() >= 0 and 0 < values.sum() < math.inf):
        raise InputError("personalization must be finite, at least 0, and not all 0")
    return values / values.sum()


def power_iteration(
    graph: Graph,
    *,
    damping: float,
    tol: float,
    limit: int,
    weighted: bool,
    restart: Array | None = None,
    start: Array | None = None,
    leaps: bool = False,
) -> tuple[Array, bool]:
    """The ranks, and whether a change below `tol` was reached. `restart` and `start` each sum to 1."""
    topology, size, vertices = graph.topology, graph.num_vertices, Frontier.all_vertices(graph)
    state = Ranks(
        empty(size),
        empty(size) if start is None else placed(np.array(topology.to_internal(start))),
        resident(topology.offsets),
        resident(kept(graph, "out-weights", lambda: _out_weights(graph)) if weighted else NO_FLOATS),
        resident(NO_FLOATS if restart is None else frozen(topology.to_internal(restart))),
        1 / size if start is None else 0.0,
        float(damping),
    )
    sink_rank, change = reduce(graph, vertices, _start, state) or 0.0, math.inf
    leaps = leaps and can_leap(graph, state)
    for iteration in range(limit + _MOST_LEAPS * leaps):
        jumping = 1 - state.damping + state.damping * sink_rank
        state = state._replace(base=jumping / size if restart is None else jumping)
        change, sink_rank = sum_neighbors(graph, state.shares, _update, state, weighted=weighted)
        state = state._replace(shares=state.next_shares, next_shares=state.shares)
        if change < tol:
            break
        progress(f"iteration {iteration + 1}, change {change:.1e}")
        if leaps and iteration < _MOST_LEAPS and change > _WORTH_A_LEAP * tol:
            sink_rank, leaps = leap(graph, state, change, tol, limit)
    for_each(graph, vertices, _share_to_rank, state)
    return topology.from_internal(to_host(state.shares)), change < tol


@algorithm(PerVertex("pagerank"), top_five, access="sweep", passes=20, out_of_core=True)
def pagerank(
    graph: Graph,
    *,
    damping: float = 0.85,
    tol: float = 1e-6,
    iterations: int | None = None,
    weighted: bool | str = False,
    personalization: Any = None,
    device: str | None = None,
) -> Array:
    """Rank the vertices by how often a random walk visits them.

    The rank of a vertex with no way out is spread as the walk's jumps are. Each loop and each parallel edge
    counts, and an undirected edge counts in both directions.

    Args:
        graph: The graph.
        damping: The chance of following an edge, which NetworkX calls alpha.
        tol: Stop once an iteration changes the ranks by less than this in total (L1). They are then within
            ten times `tol` of their limit, at any damping and on a graph of any size.
        iterations: Do exactly this many steps of the power method. Without it or a personalization,
            a large graph takes a shorter way to the same limit.
        weighted: Use the weights, or the edge column of this name, as strengths of at least 0.
        personalization: Where the walk starts and jumps to: a vertex array, or a mapping from ids. By
            default it is all vertices alike.
        device: "cpu", "cuda", "hip" or "opencl". By default it is the current one; see `on_device`.

    Returns:
        Each vertex's PageRank as float64. They sum to 1.

    Example:
        >>> path = gm.Graph.from_edges([0, 1, 2], [1, 2, 3])
        >>> gm.pagerank(path).round(2).tolist()
        [0.12, 0.21, 0.3, 0.37]
    """
    graph, weighted = chosen_weights(graph, weighted)
    limit = _iteration_limit(damping, tol, iterations)
    if graph.num_vertices == 0:
        return np.empty(0)
    restart = None if personalization is None else _distribution(graph, personalization)
    enough = _final_change(damping, tol) if iterations is None else 0
    return power_iteration(
        graph,
        damping=damping,
        tol=enough,
        limit=limit,
        weighted=weighted,
        restart=restart,
        start=restart,
        leaps=iterations is None,
    )[0]


@verifier(pagerank)
def verify_pagerank(
    graph: Graph,
    ranks: Array,
    damping: float,
    tol: float,
    iterations: int | None,
    weighted: bool | str,
    personalization: Any,
) -> None:
    """One more iteration in SciPy changes less than `tol`.

    A fixed number of iterations is simply repeated.
    """
    size, ranks = graph.num_vertices, np.asarray(ranks)
    restart = _distribution(graph, np.ones(size) if personalization is None else personalization)
    matrix = adjacency(graph, weighted)
    outflow = matrix.sum(axis=1)

    def iterate(before: Array) -> Array:
        shares = np.divide(before, outflow, out=np.zeros(size), where=outflow > 0)
        return damping * (shares @ matrix) + (damping * before[outflow == 0].sum() + 1 - damping) * restart

    if iterations is not None:
        expected = restart
        for _ in range(iterations):
            expected = iterate(expected)
        require_close(graph, ranks, expected, "SciPy gives another rank")
    else:
        change = np.abs(iterate(ranks) - ranks).sum()
        insist(
            change <= _final_change(damping, tol) + _ROUNDING,
            f"one more iteration changes the ranks by {change:.2g}",
        )
