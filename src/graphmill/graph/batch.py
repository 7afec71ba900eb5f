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
    """Some of a graph's vertices, the seeds first and then hop by hop, with edges among them."""

    kind: Kind
    _ids: Ids | Array  # the graph's, to look up when asked, since text ids are dear; or the batch's own

    # For each row
    positions: Array  # in `graph.ids`
    degrees: Array  # the in-degrees to normalise by: the graph's, unless the method renormalises
    loops: Array  # how much of each degree is loops
    vertex_types: Array | None = None
    times: Array | None = None

    # For each edge, in hop order
    sources: Array
    targets: Array
    edges: Array | None  # in `graph.edges()`; None if the edges are not the graph's
    weights: Array
    edge_types: Array | None = None

    vertex_counts: tuple[int, ...]  # the seeds, then what each hop added
    edge_counts: tuple[int, ...]

    # For each seed
    loss_weights: Array
    seed_indices: Array  # in the vertices that the epoch or the call was given

    # For each hop
    draws: tuple[Draws, ...] = ()
    loop_weights: tuple[Array, ...] = ()  # of each target's own row, where the method normalises rows

    def __repr__(self) -> str:
        return f"<Batch: {self.num_seeds:,} seeds, {self.num_vertices:,} vertices, {self.num_edges:,} edges>"

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_ids": self.ids}

    @cached_property
    def ids(self) -> Array:
        return self._ids.values[self.positions] if isinstance(self._ids, Ids) else self._ids

    @property
    def num_seeds(self) -> int:
        return self.vertex_counts[0]

    @property
    def num_vertices(self) -> int:
        return len(self.positions)

    @property
    def num_edges(self) -> int:
        return len(self.sources)

    @property
    def num_hops(self) -> int:
        return len(self.edge_counts)

    def layers(self, count: int | None = None, aggregation: str | None = None) -> list[Layer]:
        """What each of a model's `count` layers uses, the first layer first; by default one for each hop.

        With an `aggregation` the weights are the entries of its matrix, ready to multiply by. For "gcn" each
        target's loop comes last, as edge -1, in place of any loops that the graph has.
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
