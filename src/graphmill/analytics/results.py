"""The kinds of result that an algorithm can declare, and the summaries that several share."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from ..graph.graph import Graph
from ..io.results import edge_keys, vertex_keys
from ..runtime.arrays import Array
from .verification import insist

Columns = dict[str, Any]
Facts = dict[str, Any]
Summary = Callable[[Graph, Any, dict[str, Any]], Facts]  # of the graph, the result and the options
_TOP_BATCH = 1 << 16


class ResultKind(ABC):
    names: tuple[str, ...]  # of the table's own columns

    @abstractmethod
    def table(self, graph: Graph, result: Any) -> Columns: ...

    def require_shape(self, graph: Graph, result: Any) -> None:
        """Fail the verification of what a verifier could not even index."""
        return


def _arrays(result: Any) -> tuple[Array, ...]:
    return result if isinstance(result, tuple) else (result,)


class PerVertex(ResultKind):
    """An array that lines up with the ids, or a tuple of them. In the first, `missing` becomes null."""

    def __init__(self, *names: str, missing: float | None = None) -> None:
        self.names, self._missing = names, missing

    def table(self, graph: Graph, result: Any) -> Columns:
        first, *rest = _arrays(result)
        if self._missing is not None:
            first = np.ma.masked_array(first, first == self._missing)
        return vertex_keys(graph) | dict(zip(self.names, [first, *rest], strict=False))

    def require_shape(self, graph: Graph, result: Any) -> None:
        fits = all(np.shape(array) == (graph.num_vertices,) for array in _arrays(result))
        insist(fits, f"the result must have {graph.num_vertices} values, one a vertex")


class PerEdge(ResultKind):
    """`columns` turns the graph and the result into an array for each name, in the order of the edges."""

    def __init__(self, *names: str, columns: Callable[[Graph, Any], tuple[Array, ...]]) -> None:
        self.names, self._columns = names, columns

    def table(self, graph: Graph, result: Any) -> Columns:
        columns = dict(zip(self.names, self._columns(graph, result), strict=True))
        return edge_keys(graph, slice(None)) | columns


class ChosenEdges(ResultKind):
    """A mask over the edges. The table lists those chosen, with their weights."""

    names = ()

    def table(self, graph: Graph, result: Any) -> Columns:
        return edge_keys(graph, result) | ({} if graph.weights is None else {"weight": graph.weights[result]})

    def require_shape(self, graph: Graph, result: Any) -> None:
        fits = np.shape(result) == (graph.num_edges,)
        insist(fits, f"the result must have {graph.num_edges} values, one an edge")


class WholeGraph(ResultKind):
    """A named tuple, whose fields of these names make the table's one row."""

    def __init__(self, *names: str) -> None:
        self.names = names

    def table(self, graph: Graph, result: Any) -> Columns:
        return {name: np.array([getattr(result, name)]) for name in self.names}


def top_five(graph: Graph, result: Any, _options: Any) -> Facts:
    values, top = _arrays(result)[0], np.empty(0, np.int64)
    for first in range(0, len(values), _TOP_BATCH):  # a memory limit leaves no room to sort them all
        top = np.append(top, np.arange(first, min(first + _TOP_BATCH, len(values))))
        top = top[np.argsort(-values[top], kind="stable")[:5]]
    return {"top_ids": graph.ids[top].tolist(), "top_values": values[top].tolist()}


def reach(farthest: str) -> Summary:
    """How many vertices a search reached, and its largest value, under the name `farthest`."""

    def summarize(_graph: Graph, result: Any, _options: Any) -> Facts:
        values = _arrays(result)[0]
        reached = values[np.isfinite(values) if values.dtype.kind == "f" else values >= 0]
        return {"reached": len(reached), farthest: reached.max(initial=0).item()}

    return summarize


def group_sizes(plural: str) -> Summary:
    """How many labels there are, under the name `plural`, and how many vertices have the commonest."""

    def summarize(_graph: Graph, labels: Array, _options: Any) -> Facts:
        sizes = np.unique(labels, return_counts=True)[1]
        return {plural: len(sizes), "largest": int(sizes.max(initial=0))}

    return summarize


def edge_totals(graph: Graph, chosen: Array, _options: Any) -> Facts:
    weight = {} if graph.weights is None else {"weight": float(graph.weights[chosen].sum())}
    return {"edges": int(chosen.sum()), **weight}


def one_fact(name: str, measure: Callable[[Any], Any]) -> Summary:
    return lambda _graph, result, _options: {name: measure(result)}
