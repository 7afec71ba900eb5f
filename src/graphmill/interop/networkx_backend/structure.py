"""What is kept of a NetworkX graph between calls: its nodes, numbered in their order, and its arcs."""

import operator
from collections.abc import Iterator
from functools import cached_property
from itertools import chain
from typing import Any

import networkx as nx
import numpy as np

from ...graph.csr import Csr, make_csr, offsets_of
from ...graph.graph import Graph
from ...runtime.arrays import Array, index_dtype
from .weights import EdgeAttributes


class Structure:
    """Each part is built on first use. None refers to the NetworkX graph, which is thus freed promptly."""

    def __init__(self, original: Any) -> None:
        self.nodes = list(original)
        self.graphs: dict[bool, Graph] = {}  # without weights, by whether the arcs are reversed
        self._multigraph = original.is_multigraph()
        rows = map(original._adj.__getitem__, self.nodes)
        # The `len` of a multigraph view's row counts neighbours whose edges are all hidden.
        self._rows = [row if type(row) is dict else {node: row[node] for node in row} for row in rows]
        self._degrees = list(map(len, self._rows))
        self._attributes: EdgeAttributes | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        # The cache is pickled with its graph. None is an empty entry, and loads without graphmill.
        return type(None), ()

    @cached_property
    def numbers(self) -> dict[Any, int]:
        return dict(zip(self.nodes, range(len(self.nodes)), strict=True))

    @cached_property
    def arcs(self) -> Csr:
        offsets = offsets_of(np.array(self._degrees, np.int64))
        targets = map(self.numbers.__getitem__, chain.from_iterable(self._rows))
        return make_csr(offsets, np.fromiter(targets, index_dtype(len(self.nodes)), offsets[-1]))

    @cached_property
    def loops(self) -> Array:
        return self.arcs.neighbors[self.arcs.sources() == self.arcs.neighbors]

    def _dictionaries(self) -> Iterator[Any]:
        return chain.from_iterable(map(dict.values, self._rows))

    def attributes(self) -> EdgeAttributes:
        # `G.adjacency()` hands out the rows themselves, so an edge may have been given another dictionary.
        if self._attributes is None or not all(
            map(operator.is_, self._dictionaries(), self._attributes.of_arcs)
        ):
            self._attributes = EdgeAttributes(list(self._dictionaries()), self._multigraph)
        return self._attributes

    def fits(self, original: Any) -> bool:
        """`add_edges_from` and its like do not empty the cache if an error or Ctrl-C stops them midway."""
        return (
            len(original) == len(self.nodes)
            and all(map(operator.is_, original._adj.values(), self._rows))
            and list(map(len, self._rows)) == self._degrees
        )


def structure_of(original: Any) -> Structure:
    """From the graph's cache, which NetworkX empties when a node or an edge is added or removed."""
    cache = getattr(original, "__networkx_cache__", None)
    is_view = hasattr(original, "_graph")  # its cache is not emptied when the graph under it changes
    if cache is None or is_view or not nx.config.cache_converted_graphs:
        return Structure(original)
    kept = cache.get("graphmill")
    if kept is None or not kept.fits(original):
        kept = cache["graphmill"] = Structure(original)
    return kept
