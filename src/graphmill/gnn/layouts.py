"""What a layer aggregates with: the graph's matrix, or the layout that a step left on the graph."""

from typing import Any, NoReturn, Protocol

from ..errors import InputError
from ..graph.graph import Graph, require_graph
from ..graph.streamed import StreamedGraph
from ..graph.views import notice_once
from ..operators.blocks.choice import refuse_unblocked
from ..operators.matrix.operands import Dense
from ..operators.matrix.sparse import SparseMatrix
from ..runtime.arrays import Array
from ..runtime.gpu.choice import current_device
from .graph_matrices import Form, kept_form, matrix_of
from .passing import FUSED


class Aggregation(Protocol):
    """A layout's stand-in for a SparseMatrix, which `passing.aggregate` takes too."""

    def row_sums(self) -> Array: ...

    def aggregate(self, x: Dense, reduce: str, **finish: Any) -> Dense: ...


def _mention_unused_blocks(graph: Graph, user: str) -> None:
    if "blocks" in graph.topology.layouts:
        notice_once(graph, user, f"{user} does not use the graph's blocks")


def is_sampled(graph: Graph) -> bool:
    require_graph(graph)
    return graph.attachments.sampling is not None


def refuse_sampled(graph: Graph, user: str) -> None:
    if is_sampled(graph):
        raise InputError(f"{user} runs on the whole graph, not on mini-batches; leave out the sample step")


def refuse_merged(user: str) -> NoReturn:
    raise InputError(
        f"{user} cannot run after a reconstruct step: it weights each edge by itself, "
        "so two vertices cannot share the sum of their common neighbours"
    )


def require_edges(graph: Graph, user: str) -> None:
    """For a layer that weights each edge by itself."""
    if "merged" in graph.topology.layouts:
        refuse_merged(user)


def edge_matrix(graph: Graph, form: Form, user: str) -> SparseMatrix:
    require_edges(graph, user)
    _mention_unused_blocks(graph, user)
    return matrix_of(graph, form)


def summing(graph: Graph, form: Form, mode: str = FUSED) -> SparseMatrix | Aggregation:
    """A layout serves only where it is faster than the rows, or the rows are on disk."""
    is_streamed, device = isinstance(graph, StreamedGraph), current_device()
    if "merged" in graph.topology.layouts:
        from . import merged

        if form.weighted:
            require_edges(graph, "a model that uses edge weights")
        if device or merged.pays(graph, mode):
            return kept_form(
                graph, f"merged {mode}", form, lambda: merged.MergedAggregation(graph, form, mode)
            )
        told = f"the merged neighbours save too little to speed up mode {mode}, so it runs on the plain edges"
        notice_once(graph, f"merged {mode}", told)
    if is_streamed and not graph.topology.layouts:
        refuse_unblocked()
    if "blocks" in graph.topology.layouts and mode == FUSED and (is_streamed or device):
        from ..operators.blocks.aggregation import BlockAggregation

        return kept_form(graph, "blocks", form, lambda: BlockAggregation(graph, *form))
    _mention_unused_blocks(graph, "in memory, a model on the CPU" if mode == FUSED else f"mode {mode}")
    return matrix_of(graph, form)
