"""The algorithms that `graphmill run` offers, and how each one's result becomes a table."""

import importlib
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import InputError, VerificationError
from ..graph.graph import Graph, require_graph
from ..io.results import edge_keys, vertex_keys
from ..runtime.arrays import Array
from ..runtime.checks import one_of
from ..runtime.gpu.choice import CPU, on_device

Columns = dict[str, Any]
Summary = Callable[[Graph, Any, dict[str, Any]], dict[str, Any]]
VERTEX, EDGE, GRAPH = "vertex", "edge", "graph"
_TOP_BATCH = 1 << 16
STREAMED = ("bfs", "k-hop", "sssp", "pagerank", "personalized-pagerank", "components")  # keep a memory limit


@dataclass(frozen=True)
class Algorithm:
    """`function` and its verifier are loaded from `module` on first use."""

    module: str
    function: str
    names: tuple[str, ...]  # of the result's columns
    summary: Summary
    rows: str = VERTEX  # what a row of its table describes
    missing: float | None = None  # the value that stands for unreachable
    verifier: str = ""

    def _load(self, name: str) -> Callable[..., Any]:
        return getattr(importlib.import_module(f"{__package__}.{self.module}"), name)

    @property
    def run(self) -> Callable[..., Any]:
        return self._load(self.function)

    @property
    def verify(self) -> Callable[..., None]:
        return self._load(self.verifier or f"verify_{self.function}")

    @property
    def parameters(self) -> dict[str, inspect.Parameter]:
        return dict(list(inspect.signature(self.run).parameters.items())[1:])

    @property
    def is_cpu_only(self) -> bool:
        return "device" not in self.parameters

    def values(self, result: Any) -> Columns:
        """A vertex result's columns; masked values are null."""
        first, *rest = result if isinstance(result, tuple) else [result]
        first = first if self.missing is None else np.ma.masked_array(first, first == self.missing)
        return dict(zip(self.names, [first, *rest], strict=False))

    def table(self, graph: Graph, result: Any) -> Columns:
        if self.rows == VERTEX:
            return vertex_keys(graph) | self.values(result)
        if self.rows == GRAPH:
            return {name: np.array([getattr(result, name)]) for name in self.names}
        (sources, targets), columns = graph.topology.edge_positions(), {"weight": graph.weights}
        rows = slice(None) if self.names else result
        if self.names:
            one, other = result.source_side[sources], result.source_side[targets]
            columns = dict(
                zip(self.names, [result.flows, one & ~other if graph.directed else one != other], strict=True)
            )
        values = {name: column[rows] for name, column in columns.items() if column is not None}
        return edge_keys(graph, rows) | values


def _first(result: Any) -> Array:
    return result[0] if isinstance(result, tuple) else result


def _reach(farthest: str) -> Summary:
    def summarize(_graph: Graph, result: Any, _options: Any) -> dict[str, Any]:
        values = _first(result)
        reached = values[np.isfinite(values) if values.dtype.kind == "f" else values >= 0]
        return {"reached": len(reached), farthest: reached.max(initial=0).item()}

    return summarize


def _top(graph: Graph, result: Any, _options: Any) -> dict[str, Any]:
    values, top = _first(result), np.empty(0, np.int64)
    for first in range(0, len(values), _TOP_BATCH):  # a memory limit leaves no room to sort them all
        top = np.append(top, np.arange(first, min(first + _TOP_BATCH, len(values))))
        top = top[np.argsort(-values[top], kind="stable")[:5]]
    return {"top_ids": graph.ids[top].tolist(), "top_values": _first(result)[top].tolist()}


def _groups(name: str) -> Summary:
    def summarize(graph: Graph, labels: Array, options: dict[str, Any]) -> dict[str, Any]:
        sizes = np.unique(labels, return_counts=True)[1]
        facts: dict[str, Any] = {name: len(sizes), "largest": int(sizes.max(initial=0))}
        if name == "communities":
            from .louvain import modularity

            settings = {key: options[key] for key in ("resolution", "weighted") if key in options}
            facts["modularity"] = modularity(graph, labels, **settings)
        return facts

    return summarize


def _chosen_edges(graph: Graph, chosen: Array, _options: Any) -> dict[str, Any]:
    weight = {} if graph.weights is None else {"weight": float(graph.weights[chosen].sum())}
    return {"edges": int(chosen.sum()), **weight}


def _one(name: str, measure: Callable[[Any], Any]) -> Summary:
    return lambda _graph, result, _options: {name: measure(result)}


_ALL = [
    Algorithm("bfs", "bfs", ("depth", "parent"), _reach("max_depth"), missing=-1),
    Algorithm("bfs", "k_hop", ("depth",), _reach("max_depth"), missing=-1),
    Algorithm("sssp", "sssp", ("distance", "parent"), _reach("max_distance"), missing=np.inf),
    Algorithm("dfs", "dfs_order", ("order",), _reach("last"), missing=-1),
    Algorithm("pagerank", "pagerank", ("pagerank",), _top),
    Algorithm("pagerank", "personalized_pagerank", ("pagerank",), _top, verifier="verify_pagerank"),
    Algorithm("hits", "hits", ("hub", "authority"), _top),
    Algorithm("betweenness", "betweenness", ("betweenness",), _top),
    Algorithm("closeness", "closeness", ("closeness",), _top),
    Algorithm("components", "components", ("component",), _groups("components")),
    Algorithm("strong_components", "strong_components", ("component",), _groups("components")),
    Algorithm(
        "triangles", "triangles", ("triangles",), _one("triangles", lambda counts: int(counts.sum()) // 3)
    ),
    Algorithm(
        "triangles",
        "clustering",
        ("clustering",),
        _one("mean", lambda scores: float(scores.sum()) / max(len(scores), 1)),
    ),
    Algorithm("cores", "core_numbers", ("core",), _one("max_core", lambda cores: int(cores.max(initial=0)))),
    Algorithm("coloring", "coloring", ("color",), _groups("colors")),
    Algorithm("label_propagation", "label_propagation", ("community",), _groups("communities")),
    Algorithm("louvain", "louvain", ("community",), _groups("communities")),
    Algorithm("spmv", "spmv", ("value",), _top),
    Algorithm("spanning_forest", "spanning_forest", (), _chosen_edges, EDGE),
    Algorithm("matching", "bipartite_matching", (), _chosen_edges, EDGE),
    Algorithm("max_flow", "max_flow", ("flow", "cut"), _one("value", lambda flow: flow.value), EDGE),
    Algorithm(
        "diameter", "diameter", ("lower", "upper"), lambda _graph, bounds, _options: bounds._asdict(), GRAPH
    ),
]
ALGORITHMS = {algorithm.function.replace("_", "-"): algorithm for algorithm in _ALL}
_OTHER_SPELLINGS = {
    "colouring": "coloring",
    "personalised-pagerank": "personalized-pagerank",
    "connected-components": "components",
    "weakly-connected-components": "components",
    "strongly-connected-components": "strong-components",
}


def algorithm_name(typed: str | Callable[..., Any]) -> str:
    name = str(getattr(typed, "__name__", typed)).lower().replace("_", "-")
    return one_of("algorithm", _OTHER_SPELLINGS.get(name, name), ALGORITHMS)


def verify(algorithm: str | Callable[..., Any], graph: Graph, result: Any, **options: Any) -> None:
    """Check a result by an independent method; raise VerificationError if it is wrong.

    `algorithm` is a name or the function. `options` are the arguments that it was called with, by name.
    """
    size, chosen = require_graph(graph).num_vertices, ALGORITHMS[algorithm_name(algorithm)]
    parts = result if isinstance(result, tuple) else [result]
    if chosen.rows == VERTEX and any(np.shape(part) != (size,) for part in parts):
        raise VerificationError(f"verification failed: the result must have {size} values, one a vertex")
    if not chosen.names and np.shape(result) != (graph.num_edges,):
        raise VerificationError(
            f"verification failed: the result must have {graph.num_edges} values, one an edge"
        )
    options.pop("device", None)
    try:
        inspect.signature(chosen.verify).bind(graph, result, **options)
    except TypeError as error:
        raise InputError(
            f"verify needs the options that {chosen.function} was called with: {error}"
        ) from None
    with on_device(CPU):
        chosen.verify(graph, result, **options)
