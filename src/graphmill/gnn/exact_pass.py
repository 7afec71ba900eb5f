"""A model's outputs with all neighbours, in blocks of bounded size."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..graph.graph import Graph
from ..graph.views import kept
from ..operators.matrix.gemm import gemm
from ..operators.matrix.sparse import SparseMatrix
from ..preprocess.sample.sage import Sage
from ..runtime.arrays import Array, index_dtype
from ..runtime.memory import require_memory
from ..runtime.phases import progress
from .block_matrices import Links, links_of
from .feature_rows import FeatureRows
from .layer_edges import layer_matrix
from .passing import FUSED

if TYPE_CHECKING:
    from .models.stack import Stack

_BLOCK_BYTES = 1 << 25  # of the rows that one block of an exact pass reads, unless one vertex needs more


def twin(graph: Graph) -> Graph:
    """For samplers to hold, since a graph that kept itself would not be freed."""
    return kept(graph, "twin for samplers", graph.with_parts)


def whole_links(graph: Graph, targets: Array) -> Links:
    """Every arc into these distinct vertices."""
    sampler = kept(graph, "sampler of all neighbours", lambda: Sage(fanouts=[-1]).sampler(twin(graph)))
    return links_of(sampler.batch_around(targets, 0), 1)[0]


def within_reach(graph: Graph, vertices: Array, hops: int) -> list[Array]:
    """For each number of hops from 0, the ascending positions of `vertices` and of those that near them."""
    reached, sets = np.zeros(graph.num_vertices, np.bool_), [vertices]
    reached[vertices] = True
    for _ in range(hops):
        if len(sets[-1]) < graph.num_vertices:
            for targets in _chunks(graph, sets[-1], _BLOCK_BYTES // 64):
                reached[whole_links(graph, targets).vertices] = True
        sets.append(np.flatnonzero(reached))
    return sets


def _chunks(graph: Graph, targets: Array, most_rows: int, most_targets: int | None = None) -> list[Array]:
    topology = graph.topology
    rows = np.cumsum(topology.in_degrees[topology.internal_positions(targets)] + 1)
    cuts = np.flatnonzero(np.diff(rows // max(most_rows, 1))) + 1
    if most_targets:
        cuts = np.union1d(cuts, np.arange(most_targets, len(targets), most_targets))
    return np.split(targets, cuts)


class _Block(NamedTuple):
    matrix: SparseMatrix
    inputs: Any  # rows of the features, or indices into the rows that the layer reads


class ExactPass:
    """The outputs of some vertices, for any weights of one architecture.

    It goes layer by layer, so no row is computed twice, and none that those vertices do not depend on.
    Features that several blocks would gather are narrowed by the first weights instead, and so read once.
    """

    def __init__(
        self, model: "Stack", graph: Graph, rows: FeatureRows, vertices: Array, batch_size: int | None = None
    ) -> None:
        """`vertices` are ascending positions."""
        self._graph, self._rows, self._pooling = graph, rows, model.layers[0].pooling
        self._targets = within_reach(graph, vertices, len(model.layers) - 1)[::-1]
        widest, split = 4 * max(model.widths[1:]), model.layers[0].split_off()
        require_memory(3 * widest * len(self._targets[0]), f"the layers of {model.name}")

        def chunks(targets: Array, row_bytes: int) -> list[Array]:
            return _chunks(graph, targets, _BLOCK_BYTES // (row_bytes + 2 * widest), batch_size)

        self._chunks = [chunks(targets, 0) for targets in self._targets]
        self._sources: list[Array | None] = [None, *self._targets[:-1]]  # what each layer's rows are of
        gathering = chunks(self._targets[0], rows.row_bytes)
        if len(gathering) > 1 and split and 4 * split[0].shape[1] < rows.row_bytes:
            self._sources[0] = within_reach(graph, self._targets[0], 1)[1]
        else:
            self._chunks[0] = gathering
        self._kept: dict[int, _Block] = {}  # of the layers that have only one

    def _narrowed(self, sources: Array, weights: Array) -> Array:
        require_memory(4 * len(sources) * weights.shape[1], "the first layer's products")
        out = np.empty((len(sources), weights.shape[1]), np.float32)
        size = max(_BLOCK_BYTES // 4 // self._rows.row_bytes, 1)
        for first in range(0, len(sources), size):
            progress(f"features, {first / len(sources):.0%}")
            out[first : first + size] = np.asarray(gemm(self._rows(sources[first : first + size]), weights))
        return out

    def _blocks(self, number: int) -> Iterator[_Block]:
        if number in self._kept:
            yield self._kept[number]
            return
        chunks, sources, size = self._chunks[number], self._sources[number], self._graph.num_vertices
        if sources is not None:
            slots = np.empty(size, index_dtype(size))
            slots[sources] = np.arange(len(sources))
        for done, targets in enumerate(chunks):
            links = whole_links(self._graph, targets)
            inputs = self._rows(links.vertices) if sources is None else slots[links.vertices]
            block = _Block(layer_matrix(self._graph, number, links, self._pooling), inputs)
            if len(chunks) == 1:
                self._kept[number] = block
            else:
                progress(f"layer {number + 1}, block {done + 1:,} of {len(chunks):,}")
            yield block

    def __call__(self, model: "Stack", mode: str = FUSED) -> Array:
        x: Any = None
        layers, out = list(model.layers), None
        if self._sources[0] is not None:
            weights, layers[0] = layers[0].split_off()
            x = self._narrowed(self._sources[0], weights)
        for number, (layer, targets) in enumerate(zip(layers, self._targets, strict=True)):
            h, first = np.empty((len(targets), layer.outputs), np.float32), 0
            for matrix, inputs in self._blocks(number):
                rows = model.on_block(number, matrix, inputs if x is None else x.take(inputs, 0), mode, layer)
                h[first : (first := first + matrix.shape[0])] = np.asarray(rows)
            x = h
            if number in model.head:
                out = model.output_after(number, x[np.searchsorted(targets, self._targets[-1])], out)
        return x if out is None else np.asarray(out)
