"""A model's outputs, a batch at a time. `gnn.Model` loads this by name, since it lies above `gnn`."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np

from ...errors import InputError
from ...gnn.block_matrices import Links, links_of
from ...gnn.feature_rows import FeatureRows
from ...gnn.features import Features
from ...gnn.layer_edges import layer_matrices, layer_matrix
from ...gnn.model import Model
from ...gnn.models.stack import Stack, leading_rows
from ...gnn.passing import FUSED
from ...graph.graph import Graph
from ...graph.views import kept
from ...operators.matrix.sparse import SparseMatrix
from ...runtime.arrays import Array
from ...runtime.memory import require_memory
from ...runtime.phases import notice, phase, progress, stopwatch
from ...runtime.threads import get_threads
from . import sampler_of
from ._base import Sampler
from ._prefetch import Waiting, prefetched
from .sage import Sage

SET_UP = "set up sampler"
_SECONDS = "seconds to set up samplers"
_KEEP_EMBEDDINGS = ("vrgcn", "sse")
_BLOCK_BYTES = 1 << 25  # of the rows that one block of an exact pass reads, unless one vertex needs more


def _twin(graph: Graph) -> Graph:
    """For samplers to hold, since a graph that kept itself would not be freed."""
    return kept(graph, "twin for samplers", graph._with)


def sampler_for(graph: Graph, layers: int) -> Sampler[Any]:
    """The sampler in the graph's history, with its one-off work done."""

    def make() -> Sampler[Any] | None:
        if layouts := graph._topology.layouts.keys() - {"parts"}:
            notice(f"mini-batches use the plain edges, not the layout {next(iter(layouts))!r}")
        with phase(SET_UP), stopwatch() as watch:
            if sampler := sampler_of(_twin(graph), layers=layers):
                sampler.epoch_at(0, None, shuffle=False)
        graph._views[_SECONDS] = watch.seconds
        return sampler

    return kept(graph, f"sampler for {layers} layers", make)


def set_up_seconds(graph: Graph) -> float:
    """What a sample step left to its first use, such as finding clusters."""
    return graph._views.get(_SECONDS, 0.0)


def renormalizes(sampler: Sampler[Any]) -> bool:
    return sampler.step.method in ("cluster", "ripple", "hgsampling")


def background_workers(batches: int) -> int:
    return int(get_threads() > 1 and batches > 1)


def whole_links(graph: Graph, targets: Array) -> Links:
    """Every arc into these distinct vertices."""
    sampler = kept(graph, "sampler of all neighbours", lambda: Sage(fanouts=[-1]).sampler(_twin(graph)))
    return links_of(sampler._around(targets, 0), 1)[0]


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
    topology = graph._topology
    rows = np.cumsum(topology.in_degrees[topology.internal_positions(targets)] + 1)
    cuts = np.flatnonzero(np.diff(rows // max(most_rows, 1))) + 1
    if most_targets:
        cuts = np.union1d(cuts, np.arange(most_targets, len(targets), most_targets))
    return np.split(targets, cuts)


def feature_rows(model: Stack, graph: Graph, features: Features, mode: str = FUSED) -> FeatureRows:
    may_be_sparse = model.takes_sparse_features and mode == FUSED
    return FeatureRows(features, graph, may_be_sparse, model.settings["normalize_features"])


class _Block(NamedTuple):
    matrix: SparseMatrix
    inputs: Any  # the first layer's features; for a later one, indices into the outputs of the one before


class ExactPass:
    """The outputs of some vertices with all their neighbours, for any weights of one architecture.

    It goes layer by layer, so no row is computed twice, and none that those vertices do not depend on.
    """

    def __init__(
        self, model: Stack, graph: Graph, rows: FeatureRows, vertices: Array, batch_size: int | None = None
    ) -> None:
        """`vertices` are ascending positions."""
        self._graph, self._rows, self._pooling = graph, rows, model.layers[0].pooling
        self._targets = within_reach(graph, vertices, len(model.layers) - 1)[::-1]
        widest = 4 * max(model.widths[1:])
        require_memory(2 * widest * len(self._targets[0]), f"the layers of {model.name}")
        most_rows = _BLOCK_BYTES // (rows.row_bytes + 2 * widest)
        self._chunks = [_chunks(graph, targets, most_rows, batch_size) for targets in self._targets]
        self._kept: dict[int, _Block] = {}  # of the layers that have only one

    def _block(self, number: int, targets: Array) -> _Block:
        links = whole_links(self._graph, targets)
        matrix = layer_matrix(self._graph, number, links, self._pooling)
        if number == 0:
            return _Block(matrix, self._rows(links.vertices))
        return _Block(matrix, np.searchsorted(self._targets[number - 1], links.vertices))

    def _blocks(self, number: int) -> Iterator[_Block]:
        chunks = self._chunks[number]
        if len(chunks) == 1 and number not in self._kept:
            self._kept[number] = self._block(number, chunks[0])
        for done, targets in enumerate(chunks):
            if len(chunks) > 1:
                progress(f"layer {number + 1}, batch {done + 1:,} of {len(chunks):,}")
            yield self._kept.get(number) or self._block(number, targets)

    def __call__(self, model: Stack, mode: str = FUSED) -> Array:
        x, out = np.empty(0), None
        for number, (layer, targets) in enumerate(zip(model.layers, self._targets, strict=True)):
            h, first = np.empty((len(targets), layer.outputs), np.float32), 0
            for matrix, inputs in self._blocks(number):
                rows = model._on_block(number, matrix, x.take(inputs, axis=0) if number else inputs, mode)
                h[first : (first := first + matrix.shape[0])] = np.asarray(rows)
            x = h
            if number in model.head:
                out = model._read(number, x[np.searchsorted(targets, self._targets[-1])], out)
        return x if out is None else np.asarray(out)


def _on_batches(model: Stack, graph: Graph, sampler: Sampler[Any], rows: FeatureRows, mode: str) -> Array:
    def make(number: int) -> tuple[Array, list[SparseMatrix], Any]:
        batch = epoch[number]
        links = links_of(batch, len(model.layers), renormalizes(sampler))
        matrices = layer_matrices(graph, links, model.layers[0].pooling)
        return batch.positions[: batch.num_seeds], matrices, rows(links[0].vertices)

    require_memory(4 * graph.num_vertices * model.outputs, f"the outputs of {model.name}")
    epoch = sampler.epoch_at(0, None, shuffle=False, cover=True)
    result = np.empty((graph.num_vertices, model.outputs), np.float32)
    with closing(prefetched(make, range(len(epoch)), background_workers(len(epoch)), 1, Waiting())) as made:
        for done, (seeds, matrices, x) in enumerate(made):
            progress(f"batch {done + 1:,} of {len(epoch):,}")
            out = None
            for number, matrix in enumerate(matrices):
                x = model._on_block(number, matrix, x, mode)
                out = model._read(number, leading_rows(x, len(seeds)), out)
            result[seeds] = np.asarray(out)
    return result


def check_pair(method: str, model: str, settings: Mapping[str, Any]) -> None:
    """Refuse a sampler that makes no sense for a model."""
    if method == "vrgcn" and (model == "gat" or settings.get("aggregation") == "max"):
        raise InputError(
            "sample:vrgcn corrects a weighted sum of neighbours by their history, so it cannot serve "
            f"{'attention' if model == 'gat' else 'a maximum'}; use sample:sage"
        )
    if method == "pinsage" and settings.get("use_weights"):
        raise InputError(
            "sample:pinsage links vertices that may share no edge, so there are no edge weights to use; "
            "leave out either it or use_weights"
        )


def infer(model: Model, graph: Graph, features: Features, mode: str) -> Array:
    """A row for each of `graph.ids`, from the sampler in the graph's history."""
    if not isinstance(model, Stack):
        raise InputError(
            f"only gcn, gin, sage and gat run on mini-batches, not {model.name}; leave out the sample step"
        )
    sampler, rows = sampler_for(graph, len(model.layers)), feature_rows(model, graph, features, mode)
    check_pair(sampler.step.method, model.name, model.settings)
    if not graph.num_vertices:
        return np.empty((0, model.outputs), np.float32)
    if sampler.step.method not in _KEEP_EMBEDDINGS:
        return _on_batches(model, graph, sampler, rows, mode)
    told = f"{sampler.step.name} keeps each layer's embeddings; inference fills them in turn, so it is exact"
    kept(graph, "told exact", lambda: notice(told))
    return ExactPass(model, graph, rows, np.arange(graph.num_vertices), sampler.batch_size)(model, mode)
