"""The diameter, estimated or exact.

Result: bounds on the longest shortest path in the largest component, and the ends of one that long.

Method: each search bounds every vertex's eccentricity from both sides. Searches alternate between the
vertex that may be the most remote and the one that may be the most central, until the bounds meet.

Paper: Takes and Kosters, "Determining the Diameter of Small World Networks", CIKM 2011.
"""

import itertools
from typing import Any, NamedTuple

import numpy as np

from ...graph.graph import Graph
from ...graph.views import simple
from ...runtime.checks import whole_number
from ...runtime.phases import progress
from ..declaration import algorithm, verifier
from ..groups.components import components
from ..results import Facts, WholeGraph
from ..verification import insist, simple_matrix, spot_check
from .bfs import depths_from


class Diameter(NamedTuple):
    """The diameter is from `lower` to `upper`. `ends` are two ids that are `lower` edges apart."""

    lower: int
    upper: int
    ends: tuple[Any, ...]


def _bounds(_graph: Graph, result: Diameter, _options: Any) -> Facts:
    return result._asdict()


@algorithm(WholeGraph("lower", "upper"), _bounds, access="traversal", passes=16)
def diameter(graph: Graph, *, sweeps: int | None = 16) -> Diameter:
    """Bound the number of edges on the longest shortest path in the largest component.

    Direction, weights, loops and repeats are ignored. An exact answer may need a search from every vertex.
    So does the verifier, which on a large graph takes a seeded sample instead.

    Args:
        graph: The graph.
        sweeps: The most searches to make. With None, or `all` on the command line, it makes as many as give
            the exact answer.

    Returns:
        A `Diameter`: the bounds `lower` and `upper`, and two ids, `ends`, that are `lower` edges apart.

    Example:
        >>> gm.diameter(gm.grid(4), sweeps=None).lower
        6
    """
    numbers = itertools.count() if sweeps is None else range(whole_number("sweeps", sweeps, 1))
    if graph.num_vertices == 0:
        return Diameter(0, 0, ())
    plain = simple(graph, undirected=True) if graph.directed else graph
    _, component, sizes = np.unique(components(plain), return_inverse=True, return_counts=True)
    members = np.flatnonzero(component == sizes.argmax())
    at_least, at_most = np.zeros(len(members), np.int64), np.full(len(members), len(members) - 1)
    lower, upper, ends, start = -1, len(members), members[:0], int(plain.degrees()[members].argmax())
    for number in numbers:
        depths = depths_from(plain, members[start : start + 1])[members]
        eccentricity = int(depths.max())
        if eccentricity > lower:
            lower, ends = eccentricity, members[[start, int(depths.argmax())]]
        at_least = np.maximum(at_least, np.maximum(depths, eccentricity - depths))
        at_most = np.minimum(at_most, eccentricity + depths)
        if (upper := int(at_most.max())) == lower:
            break
        progress(f"from {lower} to {upper}")
        start = int(
            np.where(at_least < at_most, at_least, len(members)).argmin() if number % 2 else at_most.argmax()
        )
    return Diameter(lower, upper, tuple(graph.ids[ends].tolist()))


@verifier(diameter)
def _verify(graph: Graph, result: Diameter, sweeps: int | None) -> None:
    """In SciPy, the ends are `lower` apart, and no path is longer than `upper`."""
    from scipy.sparse.csgraph import connected_components, dijkstra

    insist(sweeps is not None or result.lower == result.upper, "the bounds of an exact diameter must meet")
    matrix, (one, other) = simple_matrix(graph, undirected=True), graph.positions(result.ends)
    component = connected_components(matrix)[1]
    insist(
        np.bincount(component)[component[one]] == np.bincount(component).max(), "a larger component exists"
    )
    insist(
        dijkstra(matrix, indices=one)[other] == result.lower <= result.upper,
        "the ends are not that far apart",
    )
    chosen = spot_check(graph, 1e8)
    for start in chosen[component[chosen] == component[one]]:
        farthest = dijkstra(matrix, indices=start)[component == component[one]].max()
        insist(farthest <= result.upper, "a shortest path is longer than the upper bound")
