"""The batch that every sampler gives.

A *row* indexes `Batch.ids`. Messages go from `sources` to `targets`. For any matrix M on the graph's edges,
the sum of `weight * M[edge] * x[source]` over a layer's edges into v estimates (M x)[v].
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from ..errors import InputError
from ..runtime.arrays import Array
from ..runtime.checks import one_of, whole_number
from .ids import Ids

AGGREGATIONS = ("gcn", "mean", "sum")
Kind = Literal["node-wise", "layer-wise", "subgraph"]


class Layer(NamedTuple):
    """What one layer reads: the first `num_sources` rows, to compute the first `num_targets`."""

    num_sources: int
    num_targets: int
    sources: Array
    targets: Array
    edges: Array | None
    weights: Array


class Draws(NamedTuple):
    """One hop of a layer-wise sampler: each candidate's position, chance in one draw, and times drawn."""

    positions: Array
    probabilities: Array
    counts: Array
    scores: Array | None = None  # those that AS-GCN drew by


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Batch:
    """Some of a graph's vertices, with edges among them.

    A batch numbers its vertices from 0: first the seeds, then what each hop added. A repeated seed has a row
    for each time that it was given. Edges are in the order of their hops.

    Attributes:
        kind: `"node-wise"`, `"layer-wise"` or `"subgraph"`.
        positions: Where each vertex stands in `graph.ids`.
        degrees: Each vertex's in-degree in the whole graph, or in the batch if the method treats that as a
            graph of its own.
        loops: How much of each degree is loops.
        vertex_types: Each vertex's type, on a typed graph.
        times: Each vertex's time, for `hgsampling`.
        sources: Each edge's source, as a row of the batch.
        targets: Each edge's target, as a row of the batch.
        edges: Where each edge stands in `graph.edges()`. It is None if the edges are not the graph's.
        weights: How many edges each edge stands for.
        edge_types: Each edge's type, on a typed graph.
        vertex_counts: The number of seeds, then the number of vertices that each hop added.
        edge_counts: The number of edges in each hop.
        loss_weights: Each seed's share of an estimate of the mean loss.
        seed_indices: Where each seed stands in the `seed_ids` that were given.
        draws: For each hop of a layer-wise method, the candidates' `positions`, `probabilities` and `counts`.
        loop_weights: For each hop, the weight of each target's own row, where the method normalises rows.
    """

    kind: Kind
    _ids: Ids | Array  # the graph's, to look up when asked, since text ids are dear; or the batch's own

    # For each row
    positions: Array
    degrees: Array
    loops: Array
    vertex_types: Array | None = None
    times: Array | None = None

    # For each edge, in hop order
    sources: Array
    targets: Array
    edges: Array | None
    weights: Array
    edge_types: Array | None = None

    vertex_counts: tuple[int, ...]
    edge_counts: tuple[int, ...]

    # For each seed
    loss_weights: Array
    seed_indices: Array

    # For each hop
    draws: tuple[Draws, ...] = ()
    loop_weights: tuple[Array, ...] = ()

    def __repr__(self) -> str:
        return f"<Batch: {self.num_seeds:,} seeds, {self.num_vertices:,} vertices, {self.num_edges:,} edges>"

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_ids": self.ids}

    @cached_property
    def ids(self) -> Array:
        """Each vertex's id."""
        return self._ids.values[self.positions] if isinstance(self._ids, Ids) else self._ids

    @property
    def num_seeds(self) -> int:
        """The number of seeds, which are the first rows."""
        return self.vertex_counts[0]

    @property
    def num_vertices(self) -> int:
        """The number of rows."""
        return len(self.positions)

    @property
    def num_edges(self) -> int:
        """The number of edges, over all hops."""
        return len(self.sources)

    @property
    def num_hops(self) -> int:
        """The number of hops."""
        return len(self.edge_counts)

    def layers(self, count: int | None = None, aggregation: str | None = None) -> list[Layer]:
        """List what each layer of a model uses, the first layer first.

        A node-wise layer uses the hops up to its own, a layer-wise one only its own, and a subgraph's layers
        use every edge.

        Args:
            count: The number of layers. By default there is one for each hop.
            aggregation: `"sum"`, `"mean"` or `"gcn"`. The weights are then the entries of that matrix, ready
                to multiply by. For `"gcn"` each target's loop comes last, as edge -1, in place of any loops
                that the graph has.

        Returns:
            For each layer, its `sources`, `targets`, `edges` and `weights`. They compute the first
            `num_targets` rows from the first `num_sources`.

        Example:
            >>> batch = gm.sampler(gm.grid(10), "sage", fanouts=[2]).sample([55])
            >>> batch.layers(aggregation="mean")[0].weights.tolist()
            [0.5, 0.5]
        """
        count = self.num_hops if count is None else whole_number("layers", count, 1)
        if self.kind != "subgraph" and count > self.num_hops:
            raise InputError(f"a model of {count} layers needs {count} hops; this batch has {self.num_hops}")
        if aggregation is None:
            return [self._layer(hop) for hop in reversed(range(count))]
        one_of("aggregation", aggregation, AGGREGATIONS)
        return [self._entries(hop, aggregation) for hop in reversed(range(count))]

    def _layer(self, hop: int) -> Layer:
        if self.kind == "subgraph":
            span, sizes = slice(None), (self.num_vertices, self.num_vertices)
        else:
            first = sum(self.edge_counts[:hop]) if self.kind == "layer-wise" else 0
            span = slice(first, sum(self.edge_counts[: hop + 1]))
            sizes = sum(self.vertex_counts[: hop + 2]), sum(self.vertex_counts[: hop + 1])
        edges = None if self.edges is None else self.edges[span]
        return Layer(*sizes, self.sources[span], self.targets[span], edges, self.weights[span])

    def _entries(self, hop: int, aggregation: str) -> Layer:
        layer = self._layer(hop)
        if aggregation == "gcn":
            return self._gcn_entries(layer, self.loop_weights[hop] if self.loop_weights else None)
        weights, degrees = layer.weights, self.degrees[layer.targets]
        if self.loop_weights:  # the rows were normalised with a loop that these aggregations lack
            weights = weights * degrees / np.bincount(layer.targets, weights)[layer.targets]
        return layer._replace(weights=(weights / degrees if aggregation == "mean" else weights).astype("f4"))

    def _gcn_entries(self, layer: Layer, loop_weights: Array | None) -> Layer:
        scale = 1 / np.sqrt(self.degrees[: layer.num_sources] - self.loops[: layer.num_sources] + 1.0)
        own, edges = np.arange(layer.num_targets), layer.edges
        kept: slice | Array = slice(None)
        if edges is not None:
            kept = self.positions[layer.sources] != self.positions[layer.targets]
            edges = np.concatenate([edges[kept], np.full(len(own), -1)])
        sources, targets = (np.concatenate([ends[kept], own]) for ends in (layer.sources, layer.targets))
        loops = np.ones(len(own)) if loop_weights is None else loop_weights
        weights = np.concatenate([layer.weights[kept], loops]) * scale[sources] * scale[targets]
        return layer._replace(sources=sources, targets=targets, edges=edges, weights=weights.astype("f4"))
