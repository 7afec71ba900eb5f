"""The neighbourhood of some vertices.

Result: each vertex's depth from the nearest source, up to a limit. Method: `bfs`, stopped early.
"""

import numpy as np

from ...graph.graph import Graph
from ...runtime.arrays import Array
from ...runtime.checks import whole_number
from ..arguments import VertexIds, source_positions
from ..declaration import algorithm, verifier
from ..results import PerVertex, reach
from ..verification import require
from .bfs import UNREACHED, depths_from


@algorithm(PerVertex("depth", missing=UNREACHED), reach("max_depth"), access="traversal", out_of_core=True)
def k_hop(
    graph: Graph,
    sources: VertexIds,
    hops: int = 1,
    *,
    direction: str = "auto",
    balance: str = "edges",
    device: str | None = None,
) -> Array:
    """Find the vertices within a few edges of some sources.

    Edges are followed in their direction. Weights, loops and repeats make no difference.

    Args:
        graph: The graph.
        sources: One id, or several.
        hops: How far to go.
        direction: Whether rounds "push" or "pull", or "auto" to choose for each. See `advance`.
        balance: Share work among threads by "edges" ("merge-path") or by "vertices" ("thread-mapped",
            "block-mapped").
        device: "cpu", "cuda", "hip" or "opencl". By default it is the current one; see `on_device`.

    Returns:
        Each vertex's depth from the nearest source, or -1 beyond `hops`.
        `graph.subgraph(graph.ids[depths >= 0])` is the neighbourhood as a graph.

    Example:
        >>> path = gm.Graph.from_edges([0, 1, 2], [1, 2, 3])
        >>> gm.k_hop(path, 0, hops=2).tolist()
        [0, 1, 2, -1]
    """
    limit = whole_number("hops", hops, 0)
    return depths_from(
        graph, source_positions(graph, sources), max_rounds=limit, direction=direction, balance=balance
    )


@verifier(k_hop)
def _verify(graph: Graph, depths: Array, sources: VertexIds, hops: int) -> None:
    """SciPy finds the same depths."""
    from scipy.sparse.csgraph import dijkstra

    matrix, starts = graph.with_weights(None).to_scipy(), source_positions(graph, sources)
    expected = dijkstra(matrix, indices=starts, unweighted=True, min_only=True, limit=hops + 0.5)
    require(graph, depths == np.nan_to_num(expected, posinf=UNREACHED), "SciPy gives another depth")
