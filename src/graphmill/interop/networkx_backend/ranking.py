"""PageRank."""

from typing import Any

import networkx as nx
import numpy as np

from ...analytics.centrality.pagerank import power_iteration
from ...runtime.arrays import Array
from .converted import Converted
from .weights import is_number


def _distribution(G: Converted, shares: Any, if_all_zero: type[Exception]) -> Array | None:
    if shares is None:
        return None
    values = np.array([shares.get(node, 0) for node in G.nodes], np.float64)
    if not (np.isfinite(values) & (values >= 0)).all():
        raise NotImplementedError("a node's share is negative or not finite")
    if not values.any():
        raise if_all_zero("every node's share is zero")
    return values / values.sum()


def pagerank(
    G: Converted,
    alpha: float = 0.85,
    personalization: Any = None,
    max_iter: int = 100,
    tol: float = 1e-6,
    nstart: Any = None,
    weight: Any = "weight",
    dangling: Any = None,
) -> dict[Any, float]:
    if dangling is not None:
        raise NotImplementedError("sinks can only follow the personalization")
    if not (is_number(alpha) and is_number(tol) and type(max_iter) is int and 0 <= alpha <= 1 and tol > 0):
        raise NotImplementedError("expected 0 <= alpha <= 1, tol > 0 and an int for max_iter")
    graph = G.summed(weight)
    start = _distribution(G, nstart, NotImplementedError)
    restart = _distribution(G, personalization, ZeroDivisionError)
    ranks, converged = power_iteration(
        graph,
        damping=float(alpha),
        tol=len(G) * float(tol),
        limit=max(max_iter, 0),
        weighted=graph.weights is not None,
        restart=restart,
        start=start,
    )
    if not converged:
        raise nx.PowerIterationFailedConvergence(max_iter)
    return G.keyed(ranks.tolist())
