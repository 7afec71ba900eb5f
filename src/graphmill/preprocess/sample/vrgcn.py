"""Variance-reduced sampling: very few neighbours, and a history of activations as a control variate.

Result: the estimate  sum over all neighbours of M h_old  +  d/s * sum over s sampled ones of M (h - h_old),
which is unbiased whatever the history, and exact if it is up to date. O(sum of the targets' degrees * width).

Paper: Chen, Zhu and Song, "Stochastic Training of Graph Convolutional Networks with Variance Reduction", ICML
2018. Its two neighbours count the vertex itself, so the fan-out here is 1.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...errors import InputError
from ...graph.batch import AGGREGATIONS, Batch, Layer
from ...graph.graph import Graph
from ...runtime.arrays import Array
from ...runtime.checks import one_of
from .common.drawing import all_neighbors
from .common.nodewise import ByFanout, WithFanouts
from .common.numbering import distinct
from .common.stores import fresh_rows, require_store


@dataclass(frozen=True, kw_only=True)
class VarianceReduced(WithFanouts):
    """One neighbour at each hop, and stored activations for the rest.

    The history is your array, with a row for each of `graph.ids`. For one of `batch.layers()`, the sampler's
    `estimate(batch, layer, aggregation, history, fresh)` gives the aggregate, and
    `correction(batch, layer, aggregation, history)` the part of it that needs no gradient.
    `remember(history, batch, fresh)` updates the history. `train` does all this by itself.

    It cannot serve attention or a maximum.
    """

    method = "vrgcn"
    keeps_embeddings = True
    fanouts: Any = "1/1"

    def check_model(self, reduce: str, uses_weights: bool) -> None:
        if unserved := {"attention": "attention", "max": "a maximum"}.get(reduce):
            raise InputError(
                f"{self.name} corrects a weighted sum of neighbours by their history, so it cannot serve "
                f"{unserved}; use sample:sage"
            )

    def sampler(self, graph: Graph) -> "VarianceReducedSampler":
        return VarianceReducedSampler(graph, self)


def _product(rows: int, targets: Array, sources: Array, weights: Array, x: Array) -> Array:
    from scipy.sparse import coo_array

    matrix = coo_array((weights.astype(np.float32), (targets, sources)), shape=(rows, len(x)))
    return np.asarray(matrix.tocsr() @ x)


class VarianceReducedSampler(ByFanout[VarianceReduced]):
    """`layer` is one of `batch.layers(count, aggregation)`, and `history` has rows as `graph.ids`."""

    def correction(self, batch: Batch, layer: Layer, aggregation: str, history: Array) -> Array:
        """What to add to the layer's aggregation of fresh activations. It does not depend on them."""
        one_of("aggregation", aggregation, AGGREGATIONS)
        require_store("history", history, self.graph, writable=False)
        targets = batch.positions[: layer.num_targets]
        whole, sampled = all_neighbors(self.arcs, targets), np.ones(len(layer.sources), np.bool_)
        if aggregation == "gcn":  # a vertex's own term is fresh, and so needs no correction
            whole = whole.only(whole.sources != targets[whole.owners])
            sampled = batch.positions[layer.sources] != targets[layer.targets]
            degrees = self.arcs.gcn_degrees(targets)[whole.owners] * self.arcs.gcn_degrees(whole.sources)
            entries = 1 / np.sqrt(degrees)
        else:
            entries = 1 / self.arcs.degrees(targets)[whole.owners] if aggregation == "mean" else whole.weights
        read, sources = distinct(np.concatenate([whole.sources, batch.positions[layer.sources[sampled]]]))
        owners = np.concatenate([whole.owners, layer.targets[sampled]])
        entries = np.concatenate([entries, -layer.weights[sampled]])
        return _product(len(targets), owners, sources, entries, history[read])

    def estimate(self, batch: Batch, layer: Layer, aggregation: str, history: Array, fresh: Any) -> Array:
        """The layer's aggregation, given `fresh` activations for its sources."""
        correction = self.correction(batch, layer, aggregation, history)
        rows = fresh_rows(fresh, layer.num_sources, batch.num_vertices, history)
        return correction + _product(layer.num_targets, layer.targets, layer.sources, layer.weights, rows)

    def remember(self, history: Array, batch: Batch, fresh: Any) -> None:
        """Write `fresh`, the activations of the batch's first rows, into `history`."""
        require_store("history", history, self.graph, writable=True)
        rows = fresh_rows(fresh, 0, batch.num_vertices, history)
        history[batch.positions[: len(rows)]] = rows
