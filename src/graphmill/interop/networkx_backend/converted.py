"""A NetworkX graph as graphmill sees it: nodes numbered in their order, and an arc for each neighbour."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple

import networkx as nx
import numpy as np

from ...graph.csr import Csr
from ...graph.graph import Graph
from ...runtime.arrays import Array
from .structure import Structure, structure_of
from .weights import Weights

_CLASSES = (nx.MultiDiGraph, nx.MultiGraph, nx.DiGraph, nx.Graph)
_ACCESSORS = ("__iter__", "__getitem__", "adj", "adjacency", "degree", "edges", "neighbors")


class RefusedError(Exception):
    """NetworkX has no answer to such a call today, so it gets the call: to raise its own error, or not."""


class Lengths(NamedTuple):
    """A graph to find shortest paths in. It has no weights if every edge has length 1."""

    graph: Graph
    integral: bool
    shortest: float

    @property
    def weighted(self) -> bool:
        return self.graph.weights is not None


class Converted:
    """The graph during one call."""

    __networkx_backend__ = "graphmill"

    def __init__(self, original: Any) -> None:
        base = next((kind for kind in _CLASSES if isinstance(original, kind)), None)
        if base is None or any(
            getattr(type(original), name) is not getattr(base, name) for name in _ACCESSORS
        ):
            raise NotImplementedError(f"a {type(original).__name__} has its own idea of its edges")
        self.original = original

    @cached_property
    def _structure(self) -> Structure:
        return structure_of(self.original)

    def is_directed(self) -> bool:
        return self.original.is_directed()

    def is_multigraph(self) -> bool:
        return self.original.is_multigraph()

    # Nodes

    def __len__(self) -> int:
        return len(self.nodes)

    @property
    def nodes(self) -> list[Any]:
        return self._structure.nodes

    def find(self, node: Any) -> int | None:
        try:
            return self._structure.numbers.get(node)
        except TypeError:  # NetworkX's functions differ in what they raise for it
            raise NotImplementedError(f"{node!r} is not hashable") from None

    def number(self, node: Any, error: type[Exception] = nx.NodeNotFound, role: str = "Source") -> int:
        found = self.find(node)
        if found is None:
            raise error(f"{role} {node} is not in G")
        return found

    def numbers(self, nodes: Iterable[Any]) -> Array:
        return np.fromiter(map(self._structure.numbers.__getitem__, nodes), np.int64)

    def select(self, nbunch: Any) -> Array:
        """The numbers of one node, of several without repeats, or of all for None."""
        if nbunch is None:
            return np.arange(len(self))
        return self.numbers(dict.fromkeys(self.original.nbunch_iter(nbunch)))

    def named(self, numbers: Array) -> list[Any]:
        return list(map(self.nodes.__getitem__, numbers.tolist()))

    def keyed(self, values: Iterable[Any], numbers: Array | None = None) -> dict[Any, Any]:
        return dict(zip(self.nodes if numbers is None else self.named(numbers), values, strict=True))

    # Edges

    @property
    def arcs(self) -> Csr:
        """In NetworkX's order. Parallel edges are one arc; an undirected edge is two, unless a loop."""
        return self._structure.arcs

    @property
    def loops(self) -> Array:
        """The nodes that have a loop."""
        return self._structure.loops

    def weights(self, name: Any, merge: np.ufunc = np.minimum, default: float = 1) -> Weights:
        """One for each of `arcs`, as they are now."""
        return self._structure.attributes().weights(name, merge, default)

    def build(self, weights: Array | None = None, reverse: bool = False) -> Graph:
        ends = self.arcs.sources(), self.arcs.neighbors
        # A view's filter can hide one direction of an undirected edge. `from_coo` checks the rest.
        if not self.is_directed() and (ends[0] < ends[1]).any() != (ends[0] > ends[1]).any():
            raise NotImplementedError("the graph is undirected, but its adjacency is not symmetric")
        rows, columns = reversed(ends) if reverse else ends
        return Graph.from_coo(rows, columns, weights, num_vertices=len(self), directed=self.is_directed())

    def _built(self, weights: Weights | None, reverse: bool = False) -> Graph:
        """Built once for as long as the weights stay the same."""
        graphs, values = (weights.graphs, weights.values) if weights else (self._structure.graphs, None)
        reverse = reverse and self.is_directed()
        if reverse not in graphs:
            graphs[reverse] = self.build(values, reverse)
        return graphs[reverse]

    @property
    def graph(self) -> Graph:
        """Without weights."""
        return self._built(None)

    def summed(self, weight: Any) -> Graph:
        """The adjacency matrix's graph: parallel edges add up, each counting 1 if `weight` is None."""
        if weight is None and not self.is_multigraph():
            return self.graph
        weights = self.weights(weight, np.add)
        return self.graph if weights.all_one else self._built(weights)

    def lengths(self, weight: Any, *, reverse: bool = False, negative: bool = False) -> Lengths:
        """Of parallel edges the shortest counts. Dijkstra's answers mean nothing with `negative` ones."""
        weights = None if weight is None else self.weights(weight)
        if weights is None or (weights.integral and weights.all_one):
            return Lengths(self._built(None, reverse), True, 1)
        if np.isinf(weights.values).any():
            raise NotImplementedError("a weight is infinite")
        if weights.smallest < 0 and not negative:
            raise NotImplementedError("a weight is negative")
        if weights.smallest < 0 and (weights.values != np.rint(weights.values)).any():
            # Rounding, and so the order of the search, would decide whether a cycle is negative.
            raise NotImplementedError("some weights are negative and some are not whole")
        return Lengths(self._built(weights, reverse), weights.integral, weights.smallest)
