"""A NetworkX graph as graphmill sees it: nodes numbered in their order, and an arc for each neighbour."""

from collections.abc import Iterable
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import networkx as nx
import numpy as np

from ...graph.csr import Csr, make_csr, offsets_of
from ...graph.graph import Graph
from ...runtime.arrays import Array, index_dtype
from .weights import Weights, read_weights

_CLASSES = (nx.MultiDiGraph, nx.MultiGraph, nx.DiGraph, nx.Graph)
_ACCESSORS = ("__iter__", "__getitem__", "adj", "adjacency", "degree", "edges", "neighbors")


class Lengths(NamedTuple):
    """A graph to find shortest paths in. It has no weights if every edge has length 1."""

    graph: Graph
    integral: bool
    shortest: float

    @property
    def weighted(self) -> bool:
        return self.graph.weights is not None


class Converted:
    """Each part is built on first use, and lasts as long as NetworkX keeps this object in its cache."""

    __networkx_backend__ = "graphmill"

    def __init__(self, original: Any) -> None:
        base = next((kind for kind in _CLASSES if isinstance(original, kind)), None)
        if base is None or any(
            getattr(type(original), name) is not getattr(base, name) for name in _ACCESSORS
        ):
            raise NotImplementedError(f"a {type(original).__name__} has its own idea of its edges")
        self.original = original
        self._weights: dict[tuple[Any, ...], Weights] = {}
        self._compared: set[tuple[Any, ...]] = set()  # the weights that this call has found up to date
        self._lengths: dict[tuple[Any, ...], Lengths] = {}
        self._summed: dict[Any, Graph] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        # The cache is pickled with its graph. None is an empty entry, and loads without graphmill.
        return type(None), ()

    def current(self) -> "Converted":
        """A view's cache is not cleared when the graph under it changes, so a view is read each time."""
        if hasattr(self.original, "_graph"):
            return Converted(self.original)
        self._compared.clear()
        return self

    def is_directed(self) -> bool:
        return self.original.is_directed()

    def is_multigraph(self) -> bool:
        return self.original.is_multigraph()

    # Nodes

    def __len__(self) -> int:
        return len(self.nodes)

    @cached_property
    def nodes(self) -> list[Any]:
        return list(self.original)

    @cached_property
    def _numbers(self) -> dict[Any, int]:
        return dict(zip(self.nodes, range(len(self)), strict=True))

    def find(self, node: Any) -> int | None:
        try:
            return self._numbers.get(node)
        except TypeError:  # NetworkX's functions differ in what they raise for it
            raise NotImplementedError(f"{node!r} is not hashable") from None

    def number(self, node: Any, error: type[Exception] = nx.NodeNotFound, role: str = "Source") -> int:
        found = self.find(node)
        if found is None:
            raise error(f"{role} {node} is not in G")
        return found

    def numbers(self, nodes: Iterable[Any]) -> Array:
        return np.fromiter(map(self._numbers.__getitem__, nodes), np.int64)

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

    def _rows(self) -> list[Any]:
        rows = map(self.original._adj.__getitem__, self.nodes)
        # The `len` of a multigraph view's row counts neighbours whose edges are all hidden.
        return [row if type(row) is dict else {node: row[node] for node in row} for row in rows]

    @cached_property
    def arcs(self) -> Csr:
        """In NetworkX's order. Parallel edges are one arc; an undirected edge is two, unless a loop."""
        rows = self._rows()
        offsets = offsets_of(np.fromiter(map(len, rows), np.int64, len(rows)))
        targets = map(self._numbers.__getitem__, chain.from_iterable(rows))
        return make_csr(offsets, np.fromiter(targets, index_dtype(len(self)), offsets[-1]))

    @cached_property
    def loops(self) -> Array:
        """The nodes that have a loop."""
        return self.arcs.neighbors[self.arcs.sources() == self.arcs.neighbors]

    def weights(self, name: Any, merge: np.ufunc = np.minimum, default: float = 1) -> Weights:
        """One for each of `arcs`. Each call reads them again, since NetworkX does not see an edit of one."""
        key = name, merge, default
        if key not in self._compared:
            found = read_weights(self._rows(), self.is_multigraph(), name, default, merge)
            before, self._weights[key] = self._weights.get(key, found), found
            if before.integral != found.integral or not np.array_equal(before.values, found.values):
                self._lengths = {one: kept for one, kept in self._lengths.items() if one[0] is None}
                self._summed.clear()
            self._compared.add(key)
        return self._weights[key]

    def build(self, weights: Array | None = None, reverse: bool = False) -> Graph:
        ends = self.arcs.sources(), self.arcs.neighbors
        # A view's filter can hide one direction of an undirected edge. `from_coo` checks the rest.
        if not self.is_directed() and (ends[0] < ends[1]).any() != (ends[0] > ends[1]).any():
            raise NotImplementedError("the graph is undirected, but its adjacency is not symmetric")
        rows, columns = reversed(ends) if reverse else ends
        return Graph.from_coo(rows, columns, weights, num_vertices=len(self), directed=self.is_directed())

    @property
    def graph(self) -> Graph:
        """Without weights."""
        return self.lengths(None).graph

    def summed(self, weight: Any) -> Graph:
        """The adjacency matrix's graph: parallel edges add up, each counting 1 if `weight` is None."""
        if weight is None and not self.is_multigraph():
            return self.graph
        values = self.weights(weight, np.add).values
        if weight not in self._summed:
            self._summed[weight] = self.graph if (values == 1).all() else self.build(values)
        return self._summed[weight]

    def lengths(self, weight: Any, *, reverse: bool = False, negative: bool = False) -> Lengths:
        """Of parallel edges the shortest counts. Dijkstra's answers mean nothing with `negative` ones."""
        key = weight, reverse and self.is_directed()
        if weight is not None:
            self.weights(weight)  # which drops the lengths if they are stale
        if key not in self._lengths:
            self._lengths[key] = self._measure(*key)
        if self._lengths[key].shortest < 0 and not negative:
            raise NotImplementedError("a weight is negative")
        return self._lengths[key]

    def _measure(self, weight: Any, reverse: bool) -> Lengths:
        if weight is None:
            return Lengths(self.build(None, reverse), True, 1)
        values, integral = self.weights(weight)
        if integral and (values == 1).all():
            return self.lengths(None, reverse=reverse)
        if np.isinf(values).any():
            raise NotImplementedError("a weight is infinite")
        if values.min() < 0 and (values != np.rint(values)).any():
            # Rounding, and so the order of the search, would decide whether a cycle is negative.
            raise NotImplementedError("some weights are negative and some are not whole")
        return Lengths(self.build(values, reverse), integral, float(values.min()))
