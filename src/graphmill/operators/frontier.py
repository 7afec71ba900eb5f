"""The vertices or edges that an operator works on."""

from typing import Any

import numpy as np

from ..errors import InputError
from ..graph.graph import Graph, require_graph
from ..graph.ids import id_column, is_text
from ..runtime.arrays import Array, frozen, index_dtype
from ..runtime.gpu.device import DeviceArray
from .functions import EDGE_PARAMETERS, compiled

VERTICES, EDGES = "vertices", "edges"


class Frontier:
    """Vertices or edges of one graph. Make one with `of`, `of_edges`, `all_vertices` or `all_edges`.

    Wherever an operator takes a frontier, a sequence of vertex ids will do. One that a GPU made stays
    there until its `items` or `ids` are asked for.
    """

    def __init__(
        self,
        graph: Graph,
        kind: str,
        items: Array | DeviceArray | None,
        distinct: bool,
        momentum: Array | int = 0,
    ) -> None:
        self._graph = graph
        self._kind = kind
        self._universe = graph.num_vertices if kind == VERTICES else graph.num_edges
        self._dtype = index_dtype(self._universe)
        self._is_all = items is None
        self._size = self._universe if items is None else len(items)
        self._on_device = items if isinstance(items, DeviceArray) else None
        self._items = frozen(items.astype(self._dtype, copy=False)) if isinstance(items, np.ndarray) else None
        self._distinct = distinct or len(self) < 2
        self._momentum = momentum  # what earlier rounds tell the choice between push and pull

    @classmethod
    def of(cls, graph: Graph, ids: Any) -> "Frontier":
        """The vertices with these ids, in this order, repeats included."""
        internal = require_graph(graph).internal_positions(graph.id_index.positions(ids, "frontier"))
        return cls(graph, VERTICES, internal, distinct=False)

    @classmethod
    def of_edges(cls, graph: Graph, edges: Any) -> "Frontier":
        """The edges with these indices into `graph.edges()`."""
        count, items = require_graph(graph).num_edges, id_column(edges, "edges")
        if is_text(items) or ((items < 0) | (items >= count)).any():
            raise InputError(f"edges must be indices into edges(), which has {count} of them")
        return cls(graph, EDGES, items.copy(), distinct=False)

    @classmethod
    def all_vertices(cls, graph: Graph) -> "Frontier":
        """Every vertex of the graph."""
        require_graph(graph)
        return cls(graph, VERTICES, None, distinct=True)

    @classmethod
    def all_edges(cls, graph: Graph) -> "Frontier":
        """Every edge of the graph."""
        require_graph(graph)
        return cls(graph, EDGES, None, distinct=True)

    def __len__(self) -> int:
        return self._size

    def __repr__(self) -> str:
        return f"<Frontier: {len(self):,} {self._kind}>"

    @property
    def kind(self) -> str:
        """ "vertices" or "edges"."""
        return self._kind

    @property
    def items(self) -> Array:
        """Internal positions of vertices, or indices into `edges()`."""
        if self._items is None and self._on_device is not None:
            self._items = frozen(np.asarray(self._on_device))
        return frozen(np.arange(len(self), dtype=self._dtype)) if self._items is None else self._items

    @property
    def ids(self) -> Array:
        """The ids of a frontier of vertices."""
        if self._kind != VERTICES:
            raise InputError("a frontier of edges has no ids; its `items` index graph.edges()")
        return self._graph.ids[self._graph.topology.positions(self.items)]


def as_frontier(graph: Graph, frontier: Any) -> Frontier:
    topology = require_graph(graph)
    if not isinstance(frontier, Frontier):
        return Frontier.of(graph, frontier)
    if frontier._graph.topology is not topology:
        raise InputError("this frontier belongs to another graph; make one with Frontier.of(graph, ids)")
    return frontier


def item_function(frontier: Frontier, function: Any) -> Any:
    """Compiled, once it is seen to take the frontier's kind of item."""
    return compiled(function, EDGE_PARAMETERS if frontier.kind == EDGES else "vertex, state")
