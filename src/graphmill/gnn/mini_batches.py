"""A model's outputs, a batch at a time."""

from contextlib import closing
from typing import TYPE_CHECKING, Any

import numpy as np

from ..graph.graph import Graph
from ..graph.views import kept, notice_once
from ..operators.matrix.rows import leading_rows
from ..operators.matrix.sparse import SparseMatrix
from ..preprocess.sample import sampler_of
from ..preprocess.sample.common.base import Sampler, Sampling
from ..preprocess.traits import SET_UP
from ..runtime.arrays import Array
from ..runtime.memory import require_memory
from ..runtime.phases import notice, phase, progress, stopwatch
from ..runtime.threads import get_threads
from .block_matrices import links_of
from .exact_pass import ExactPass, twin
from .feature_rows import FeatureRows
from .features import Features
from .layer_edges import layer_matrices
from .passing import FUSED
from .prefetch import Waiting, prefetched

if TYPE_CHECKING:
    from .models.stack import Stack

_SECONDS = "seconds to set up samplers"
_TOO_MANY_CUT_OFF = 0.1


def sampler_for(graph: Graph, layers: int, *, cover: bool = False) -> Sampler[Any]:
    """The graph's sampler, with the one-off work done that such epochs need."""

    def make() -> Sampler[Any] | None:
        if layouts := graph.topology.layouts.keys() - {"parts"}:
            notice(f"mini-batches use the plain edges, not the layout {next(iter(layouts))!r}")
        with phase(SET_UP), stopwatch() as watch:
            if sampler := sampler_of(twin(graph), layers=layers):
                sampler.epoch_at(0, None, shuffle=False, cover=cover)
        graph.views[_SECONDS] = watch.seconds
        return sampler

    return kept(graph, f"sampler for {layers} layers {cover}", make)


def set_up_seconds(graph: Graph) -> float:
    """What a sample step left to its first use, such as finding clusters."""
    return graph.views.get(_SECONDS, 0.0)


def background_workers(batches: int) -> int:
    return int(get_threads() > 1 and batches > 1)


def feature_rows(model: "Stack", graph: Graph, features: Features, mode: str = FUSED) -> FeatureRows:
    may_be_sparse = model.takes_sparse_features and mode == FUSED
    return FeatureRows(features, graph, may_be_sparse, model.settings["normalize_features"])


def _on_batches(model: "Stack", graph: Graph, sampler: Sampler[Any], rows: FeatureRows, mode: str) -> Array:
    def make(number: int) -> tuple[Array, int, list[SparseMatrix], Any]:
        batch = epoch[number]
        links = links_of(batch, len(model.layers), sampler.step.renormalizes)
        seeds, matrices = (
            batch.positions[: batch.num_seeds],
            layer_matrices(graph, links, model.layers[0].pooling),
        )
        unheard = seeds[np.diff(links[-1].offsets[: len(seeds) + 1]) == 0]
        return seeds, int(np.count_nonzero(sampler.arcs.degrees(unheard))), matrices, rows(links[0].vertices)

    require_memory(4 * graph.num_vertices * model.outputs, f"the outputs of {model.name}")
    epoch = sampler.epoch_at(0, None, shuffle=False, cover=True)
    result, cut_off = np.empty((graph.num_vertices, model.outputs), np.float32), 0
    with closing(prefetched(make, range(len(epoch)), background_workers(len(epoch)), 1, Waiting())) as made:
        for done, (seeds, alone, matrices, x) in enumerate(made):
            progress(f"batch {done + 1:,} of {len(epoch):,}")
            out, cut_off = None, cut_off + alone
            for number, matrix in enumerate(matrices):
                x = model.on_block(number, matrix, x, mode)
                out = model.output_after(number, leading_rows(x, len(seeds)), out)
            result[seeds] = np.asarray(out)
    if cut_off > _TOO_MANY_CUT_OFF * graph.num_vertices:
        told = (
            f"{sampler.step.name} drew no neighbour for {cut_off / graph.num_vertices:.0%} of the vertices, "
            "though they have some, so their outputs are poor; draw more, or infer with sample:sage"
        )
        notice_once(graph, "cut off", told)
    return result


def check_pair(sampling: Sampling, model: "Stack") -> None:
    """Refuse a sampler that makes no sense for a model."""
    for layer in model.layers:
        sampling.check_model(layer.pooling.reduce, bool(model.settings.get("use_weights")))


def infer(model: "Stack", graph: Graph, features: Features, mode: str) -> Array:
    """A row for each of `graph.ids`, from the graph's sampler."""
    sampler = sampler_for(graph, len(model.layers), cover=True)
    check_pair(sampler.step, model)
    rows = feature_rows(model, graph, features, mode)
    if not graph.num_vertices:
        return np.empty((0, model.outputs), np.float32)
    if not sampler.step.keeps_embeddings:
        return _on_batches(model, graph, sampler, rows, mode)
    told = f"{sampler.step.name} keeps each layer's embeddings; inference fills them in turn, so it is exact"
    notice_once(graph, "exact", told)
    return ExactPass(model, graph, rows, np.arange(graph.num_vertices), sampler.batch_size)(model, mode)
