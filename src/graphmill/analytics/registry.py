"""The algorithms that `graphmill run` offers."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import VerificationError
from ..graph.graph import Graph, require_graph
from ..runtime.arrays import Array
from ..runtime.checks import one_of
from .bfs import UNREACHED, bfs, verify_bfs
from .components import components, verify_components
from .pagerank import pagerank, verify_pagerank

Columns = dict[str, Array]


@dataclass(frozen=True)
class Algorithm:
    run: Callable[..., Any]
    verify: Callable[..., None]
    columns: Callable[[Any], Columns]  # a result as table columns; masked values are null
    summary: Callable[[Graph, Columns], dict[str, Any]]

    @property
    def options(self) -> list[str]:
        return list(inspect.signature(self.run).parameters)[1:]


def _bfs_columns(result: Any) -> Columns:
    depths, *parents = result if isinstance(result, tuple) else [result]
    return dict(zip(["depth", "parent"], [np.ma.masked_equal(depths, UNREACHED), *parents], strict=False))


def _bfs_summary(_graph: Graph, columns: Columns) -> dict[str, Any]:
    reached = np.ma.compressed(columns["depth"])
    return {"reached": len(reached), "max_depth": int(reached.max(initial=0))}


def _pagerank_summary(graph: Graph, columns: Columns) -> dict[str, Any]:
    ranks = columns["pagerank"]
    top = np.argsort(-ranks, kind="stable")[:5]
    return {"top_ids": graph.ids[top].tolist(), "top_ranks": ranks[top].tolist()}


def _components_summary(_graph: Graph, columns: Columns) -> dict[str, Any]:
    sizes = np.unique(columns["component"], return_counts=True)[1]
    return {"components": len(sizes), "largest": int(sizes.max(initial=0))}


ALGORITHMS = {
    "bfs": Algorithm(bfs, verify_bfs, _bfs_columns, _bfs_summary),
    "components": Algorithm(
        components, verify_components, lambda labels: {"component": labels}, _components_summary
    ),
    "pagerank": Algorithm(pagerank, verify_pagerank, lambda ranks: {"pagerank": ranks}, _pagerank_summary),
}


def find_algorithm(name: str) -> Algorithm:
    return ALGORITHMS[one_of("algorithm", name.lower().replace("_", "-"), ALGORITHMS)]


def verify(algorithm: str, graph: Graph, result: Any, **options: Any) -> None:
    """Check a result by an independent method; raise VerificationError if it is wrong.

    `options` are the arguments that the algorithm was called with, by name.
    """
    check, size = find_algorithm(algorithm).verify, require_graph(graph).num_vertices
    if any(np.shape(part) != (size,) for part in (result if isinstance(result, tuple) else [result])):
        raise VerificationError(f"verification failed: the result must have {size} values, one a vertex")
    check(graph, result, **options)
