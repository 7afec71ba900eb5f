"""The layers' operations on graphmill's kernels, for inference on any device.

Mode "fused" keeps no message for each edge, and pools before or after the weights, whichever is narrower.
"spmm" multiplies by the edges' matrix, and "mp" selects and scatters messages; both keep PyG's order.
"""

import functools
from types import SimpleNamespace
from typing import Any

import numpy as np

from ...graph.graph import Graph
from ...graph.packed import PackedMatrix
from ...graph.packed_parts import adjusted
from ...operators.matrix.gemm import gemm, gemm_both, gemm_sum
from ...operators.matrix.operands import Dense
from ...operators.matrix.packed import is_direct
from ...operators.matrix.rows import elementwise, index_select, leading_rows, unit_rows
from ...operators.matrix.scores import pair_scores
from ...operators.matrix.softmax import edge_softmax
from ...operators.matrix.sparse import RowBlock, SparseMatrix
from ...operators.matrix.spmm import attend, spmm
from ...runtime.arrays import Array
from ..block_matrices import logarithms
from ..graph_matrices import degree_scale, normalized_entries, normalized_product
from ..layouts import edge_matrix, summing
from ..passing import FUSED, MP, SPMM, aggregate, pass_messages
from ..weights import fixed
from .base import Layer
from .operations import EndScores, PairScores
from .parameters import Linear, Parameter


@functools.cache
def _mean_of_heads(heads: int, channels: int) -> Array:
    return fixed(np.tile(np.eye(channels), (heads, 1)) / heads)


# Those that a `Recorder` can stand in for.
KERNELS = SimpleNamespace(
    gemm=gemm,
    gemm_both=gemm_both,
    gemm_sum=gemm_sum,
    elementwise=elementwise,
    aggregate=aggregate,
    attend=attend,
)


def _shares(matrix: SparseMatrix, scores: Dense) -> Dense:
    if matrix.values is not None:  # a sampled edge stands for that many
        scores = elementwise(scores, add=np.repeat(logarithms(matrix.values), scores.shape[1], axis=1))
    return edge_softmax(matrix, scores)


class NativeOperations:
    """`Operations` for one layer. `matrix` is a SparseMatrix, or a layout's stand-in for one.

    `scale` multiplies each row before it is sent, and again when it has been pooled.
    """

    def __init__(
        self,
        layer: Layer,
        matrix: Any,
        reduce: str,
        mode: str,
        scale: Array | None = None,
        kernels: Any = KERNELS,
    ) -> None:
        self._layer, self._matrix, self._reduce, self._mode, self._scale = layer, matrix, reduce, mode, scale
        self._kernels = kernels

    @classmethod
    def on_graph(cls, layer: Layer, graph: Graph, mode: str, kernels: Any = KERNELS) -> "NativeOperations":
        form, reduce, symmetric = layer.pooling
        matrix = edge_matrix(graph, form, layer.name) if layer.attends else summing(graph, form, mode)
        if not symmetric:
            return cls(layer, matrix, reduce, mode, None, kernels)
        if mode == FUSED or not isinstance(matrix, SparseMatrix):
            return cls(layer, matrix, reduce, mode, degree_scale(graph, form, matrix), kernels)
        # A product adds up parallel edges, which only a sum does not notice.
        normalized = normalized_product if mode == SPMM and reduce == "sum" else normalized_entries
        return cls(layer, normalized(graph, form), reduce, mode)

    @classmethod
    def on_block(cls, layer: Layer, matrix: SparseMatrix, mode: str) -> "NativeOperations":
        """A `block_matrix` has a mean and any scaling in its values."""
        reduce = layer.pooling.reduce
        return cls(layer, matrix, "sum" if reduce == "mean" else reduce, mode)

    def targets(self, x: Any) -> Any:
        return leading_rows(x, self._matrix.shape[0]) if isinstance(self._matrix, SparseMatrix) else x

    def linear(self, x: Any, linear: Linear, activation: str = "none") -> Dense:
        return self._kernels.gemm(x, linear.weight, bias=linear.bias, activation=activation)

    def unit_rows(self, x: Dense, activation: str) -> Dense:
        return elementwise(unit_rows(x), activation=activation)

    def _applies_weights_first(self, x: Any, outputs: int) -> bool:
        if self._reduce == "max":  # which does not commute with weights
            return self._layer.weights_first
        if isinstance(x, PackedMatrix):
            # Otherwise a sum would decode the rows, or lose their signs.
            is_summable = isinstance(self._matrix, SparseMatrix) and is_direct(x) and x.bits > 1
            if self._layer.attends or not is_summable:
                return True
        if self._mode != FUSED:
            return self._layer.weights_first
        return isinstance(x, SparseMatrix) or outputs <= x.shape[1]

    def pool(
        self,
        x: Any,
        linear: Linear,
        activation: str,
        *,
        own_share: float | None = None,
        root: tuple[Any, Linear] | None = None,
    ) -> Dense:
        finish: dict[str, Any] = {"bias": linear.bias, "activation": activation}
        if not self._applies_weights_first(x, linear.outputs):
            pooled = self._pooled(self._scaled(x), own_share)
            if root:
                return self._kernels.gemm_sum(pooled, linear.weight, root[0], root[1].weight, **finish)
            return self._kernels.gemm(pooled, linear.weight, **finish)
        if root and root[0] is x and self._scale is None:
            sent, finish["add"] = self._kernels.gemm_both(x, linear.weight, root[1].weight)
        else:
            sent = self._kernels.gemm(x, linear.weight, scale=self._scale)
            if root:
                finish["add"] = self.linear(*root)
        return self._pooled(sent, own_share, **finish)

    def _scaled(self, x: Any) -> Any:
        """Packed rows stay packed. The last result is kept, so that a device keeps its copy."""
        if (scale := self._scale) is None:
            return x
        if not isinstance(x, PackedMatrix):
            return self._kernels.elementwise(x, scale=scale)
        if x.derived_forms.get("scaled", [None])[0] is not scale:
            x.derived_forms["scaled"] = scale, adjusted(x, 0.0, scale)
        return x.derived_forms["scaled"][1]

    def _pooled(self, sent: Any, own_share: float | None, **finish: Any) -> Dense:
        if own_share is not None:
            finish |= {"add": self.targets(sent), "add_factor": own_share}
        return self._kernels.aggregate(
            self._matrix, sent, self._reduce, mode=self._mode, scale=self._scale, **finish
        )

    def attend(
        self,
        x: Any,
        linear: Linear,
        scores: EndScores | PairScores[Dense],
        activation: str,
        *,
        averages: bool,
        bias: Parameter | None,
        root: tuple[Any, Linear] | None,
    ) -> Dense:
        matrix, heads = self._matrix, self._layer.heads
        gemm, attend = self._kernels.gemm, self._kernels.attend
        finish = {"add": root and self.linear(*root), "bias": bias and bias.values, "activation": activation}
        sum_finish = {} if averages else finish
        if isinstance(scores, PairScores) or self._mode != FUSED or matrix.held_values is not None:
            out = self._by_stored_scores(self.linear(x, linear), scores, sum_finish)
        elif heads > 1 or linear.bias is not None or self._applies_weights_first(x, linear.outputs):
            messages = self.linear(x, linear)
            out = attend(matrix, messages, gemm(messages, scores.weights), scores.slope, **sum_finish)
        else:
            pooled = attend(matrix, x, gemm(x, scores.weights_before(linear)), scores.slope)
            return gemm(pooled, linear.weight, **finish)
        return gemm(out, _mean_of_heads(heads, linear.outputs // heads), **finish) if averages else out

    def _by_stored_scores(
        self, messages: Dense, scores: EndScores | PairScores[Dense], finish: dict[str, Any]
    ) -> Dense:
        if isinstance(scores, EndScores):
            sent, received = gemm(messages, scores.source.by_head), gemm(messages, scores.target.by_head)
        else:
            sent, received = messages, scores.received

        def selected(part: SparseMatrix, rows: Array) -> Dense:
            """The scores of a part of the matrix, whose entries lie in these `rows` of the whole."""
            ends = index_select(sent, part.columns), index_select(received, rows)
            bent = elementwise(ends[0], add=ends[1], activation=scores.slope)
            return bent if isinstance(scores, EndScores) else gemm(bent, scores.vectors.by_head)

        def block_shares(block: RowBlock) -> Dense:
            return _shares(block.matrix, selected(block.matrix, block.rows))

        matrix = self._matrix
        if self._mode == MP:
            return pass_messages(matrix, messages, "sum", block_shares, **finish)
        if isinstance(scores, EndScores):
            found = selected(matrix, matrix.rows)
        else:
            found = pair_scores(matrix, sent, received, scores.vectors.values, scores.slope)
        return spmm(matrix.holding(_shares(matrix, found)), messages, **finish)
