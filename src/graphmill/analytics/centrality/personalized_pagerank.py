"""Personalised PageRank: a random walk with restart.

Result: PageRank whose walk jumps only to chosen vertices. Method: that of `pagerank`.
"""

import numpy as np

from ...graph.graph import Graph
from ...runtime.arrays import Array
from ..arguments import VertexIds, source_positions
from ..declaration import algorithm, verifier
from ..results import PerVertex, top_five
from .pagerank import pagerank, verify_pagerank


def _indicator(graph: Graph, sources: VertexIds) -> Array:
    chosen = np.zeros(graph.num_vertices)
    chosen[source_positions(graph, sources)] = 1
    return chosen


@algorithm(
    PerVertex("pagerank"),
    top_five,
    access="sweep",
    passes=20,
    out_of_core=True,
    aliases=("personalised-pagerank",),
)
def personalized_pagerank(
    graph: Graph,
    sources: VertexIds,
    *,
    damping: float = 0.85,
    tol: float = 1e-6,
    iterations: int | None = None,
    weighted: bool | str = False,
    device: str | None = None,
) -> Array:
    """Rank the vertices by a random walk that restarts at some sources.

    Edges count as in `pagerank`.

    Args:
        graph: The graph.
        sources: One id, or several.
        damping: The chance of following an edge, which NetworkX calls alpha.
        tol: Stop once an iteration changes the ranks by less than this in total (L1). They are then within
            ten times `tol` of their limit, at any damping and on a graph of any size.
        iterations: Do exactly this many iterations.
        weighted: Use the weights, or the edge column of this name, as strengths of at least 0.
        device: "cpu", "cuda", "hip" or "opencl". By default it is the current one; see `on_device`.

    Returns:
        Each vertex's rank, which is 0 if the sources cannot reach it. They sum to 1.

    Example:
        >>> path = gm.Graph.from_edges([0, 1, 2], [1, 2, 3])
        >>> gm.personalized_pagerank(path, 2).round(2).tolist()
        [0.0, 0.0, 0.54, 0.46]
    """
    chosen = _indicator(graph, sources)
    return pagerank(
        graph, damping=damping, tol=tol, iterations=iterations, weighted=weighted, personalization=chosen
    )


@verifier(personalized_pagerank)
def _verify(
    graph: Graph,
    ranks: Array,
    sources: VertexIds,
    damping: float,
    tol: float,
    iterations: int | None,
    weighted: bool | str,
) -> None:
    """One more iteration in SciPy changes less than `tol`."""
    verify_pagerank(graph, ranks, damping, tol, iterations, weighted, _indicator(graph, sources))
