"""A batch as a PyG `Data` or `HeteroData`."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..graph.batch import Batch
from ..graph.hetero import HeteroGraph
from ..runtime.arrays import Array
from ..runtime.extras import require
from .pyg_loader_sources import AttributeSource

_EMPTY_HOPS = 8  # after a subgraph's one, for `trim_to_layer` to cut: every layer needs all of it
VISITS = "visits"  # the relation of edges that a sampler made up
Rows = Array | slice


class _Hops(NamedTuple):
    """The edges to keep; and where each hop's vertices and edges start, and then the ends."""

    kept: Rows
    vertex_bounds: Array
    edge_bounds: Array


def _hops(batch: Batch) -> _Hops:
    vertex_counts, edge_counts = list(batch.vertex_counts), list(batch.edge_counts)
    kept: Rows = slice(None)
    if batch.kind == "subgraph":
        vertex_counts, edge_counts = (counts + [0] * _EMPTY_HOPS for counts in (vertex_counts, edge_counts))
    vertex_bounds = np.cumsum([0, *vertex_counts])
    if batch.kind == "layer-wise":
        # PyG gives all layers one list of edges, so a target keeps only the first estimate made for it.
        hops = np.repeat(np.arange(batch.num_hops), edge_counts)
        kept = np.flatnonzero(batch.targets >= vertex_bounds[hops])
        edge_counts = np.bincount(hops[kept], minlength=batch.num_hops).tolist()
    return _Hops(kept, vertex_bounds, np.cumsum([0, *edge_counts]))


def _counts(bounds: Array, chosen: Rows) -> list[int]:
    return np.diff(bounds if isinstance(chosen, slice) else np.searchsorted(chosen, bounds)).tolist()


def _fill(store: Any, own: Mapping[str, Array | None], attributes: dict[str, Any]) -> None:
    """As in PyG, an attribute that the data has already, such as `n_id`, is not replaced."""
    from_numpy = require("torch", "pyg").from_numpy
    tensors = {
        name: from_numpy(np.require(one, None, ["C", "W"])) for name, one in own.items() if one is not None
    }
    for name, value in (tensors | attributes).items():
        store[name] = value  # None removes it


class _Builder:
    def __init__(self, source: AttributeSource, batch: Batch) -> None:
        self.source, self.batch, self.hops = source, batch, _hops(batch)
        kept = self.hops.kept
        self.ends, self.weights = (batch.sources[kept], batch.targets[kept]), batch.weights[kept]
        self.edge_rows = None if batch.edges is None else source.edge_rows(batch.edges[kept]).astype(np.int64)
        self.losses = np.zeros(batch.num_vertices, np.float32)
        self.losses[: batch.num_seeds] = batch.loss_weights

    def vertices(self, store: Any, key: Any, chosen: Rows, first: int = 0) -> None:
        rows, degrees = self.batch.positions[chosen] - first, self.batch.degrees[chosen].astype(np.int64)
        own = {"n_id": rows, "node_norm": self.losses[chosen], "node_degree": degrees}
        _fill(store, own, self.source.vertex_attributes(key, rows))
        store.num_nodes, store.num_sampled_nodes = len(rows), _counts(self.hops.vertex_bounds, chosen)

    def edges(self, store: Any, key: Any, chosen: Rows, local: Array | None = None) -> None:
        rows = None if self.edge_rows is None else self.edge_rows[chosen]
        ends = np.stack([end[chosen] if local is None else local[end[chosen]] for end in self.ends])
        _fill(
            store, {"e_id": rows, "edge_norm": self.weights[chosen]}, self.source.edge_attributes(key, rows)
        )
        _fill(store, {"edge_index": ends}, {})
        store.num_sampled_edges = _counts(self.hops.edge_bounds, chosen)

    def by_type(self, data: Any, graph: HeteroGraph) -> None:
        batch, names = self.batch, graph.vertex_types
        assert batch.vertex_types is not None
        local = np.empty(batch.num_vertices, np.int64)
        for number, name in enumerate(names):
            chosen = np.flatnonzero(batch.vertex_types == number)
            local[chosen] = np.arange(len(chosen))
            self.vertices(data.get_node_store(name), name, chosen, graph.span(name).start)
        relations = graph.edge_types
        if batch.edge_types is None:
            sources, targets = (batch.vertex_types[end].astype(np.int64) for end in self.ends)
            types = len(relations) + sources * len(names) + targets
            relations += tuple((source, VISITS, target) for source in names for target in names)
        else:
            types = batch.edge_types[self.hops.kept]
        for number, relation in enumerate(relations):
            self.edges(data.get_edge_store(*relation), relation, np.flatnonzero(types == number), local)


def to_data(source: AttributeSource, batch: Batch, input_type: str | None, input_ids: Array) -> Any:
    data, builder = source.blank(), _Builder(source, batch)
    if isinstance(source.graph, HeteroGraph):
        builder.by_type(data, source.graph)
        seeds = data.get_node_store(input_type)
    else:
        seeds = data._store
        builder.vertices(seeds, None, slice(None))
        builder.edges(seeds, None, slice(None))
    _fill(seeds, {"input_id": input_ids.astype(np.int64)}, {"batch_size": batch.num_seeds})
    return data
