"""GAT.

Result: with h = x W split by head, edge j to i scores LeakyReLU(a_src . h_j + a_dst . h_i). A softmax over
i's in-edges, with exactly one loop among them, weights the h_j. Heads are joined or averaged.

Method: "mp" and "spmm" store the scores and take their edge softmax. "fused" takes it while it sums, and
with one head it sums x itself where that is narrower than h.

Paper: Veličković et al., "Graph Attention Networks", ICLR 2018.
"""

import copy
from collections.abc import Mapping
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np

from ...errors import InputError
from ...graph.graph import Graph
from ...graph.packed import PackedMatrix
from ...operators.matrix.gemm import gemm
from ...operators.matrix.operands import Dense
from ...operators.matrix.rows import elementwise, index_select
from ...operators.matrix.softmax import edge_softmax
from ...operators.matrix.sparse import SparseMatrix
from ...operators.matrix.spmm import attend, spmm
from ...runtime.arrays import Array
from ...runtime.checks import one_of
from ..block_matrices import ATTENTION, Pooling, logarithms
from ..graph_matrices import Form
from ..layouts import edge_matrix
from ..model import Shapes
from ..passing import FUSED, MP, pass_messages
from ..weights import Weights, fixed, listed
from .keys import optional_bias
from .stack import Stack, joined_weights, leading_rows, stacked_shapes, transforms_first

# Today's names; those of PyG 2.0 to 2.4; and those of 1.7.
_LINEAR_NAMES = (("lin",), ("lin_src", "lin_dst"), ("lin_l", "lin_r"))


def _linear_keys(weights: Weights, prefix: str) -> list[str]:
    spellings = ([f"{prefix}{name}.weight" for name in names] for names in _LINEAR_NAMES)
    # Tools that drop shared tensors keep one of an old pair.
    return next(found for keys in spellings if (found := [key for key in keys if key in weights]))


def _by_head(attention: Array) -> Array:
    """[heads * channels, heads], so that one GEMM gives each head's score."""
    heads, channels = attention.shape
    return fixed(
        (attention[:, :, None] * np.eye(heads, dtype=np.float32)[:, None, :]).reshape(heads * channels, heads)
    )


class GatLayer:
    def __init__(
        self,
        weights: Weights,
        prefix: str,
        inputs: int | None,
        following: str | None,
        settings: Mapping[str, Any],
    ) -> None:
        ends = ("src", "dst") if f"{prefix}att_src" in weights else ("l", "r")
        source = weights.take(f"{prefix}att_{ends[0]}", 1, None, None)[0]
        self.attention = source, weights.take(f"{prefix}att_{ends[1]}", 1, *source.shape)[0]
        (self.heads, channels), keys = source.shape, _linear_keys(weights, prefix)
        self.weight, *twin = (weights.linear(key, inputs, source.size) for key in keys)
        if twin and not np.array_equal(self.weight, twin[0]):
            raise InputError(f"{listed(keys)} differ: that is a layer for a bipartite graph")
        self.inputs = len(self.weight)
        self.outputs = channels if self._averages(weights, prefix, following, settings) else source.size
        self.bias = optional_bias(weights, prefix, self.outputs)
        has_residual = f"{prefix}res.weight" in weights
        self.residual = (
            weights.linear(f"{prefix}res.weight", self.inputs, self.outputs) if has_residual else None
        )
        self.slope, self.form = settings["negative_slope"], Form(self_loops=settings["add_self_loops"])
        self.pooling = Pooling(self.form, ATTENTION)
        self._scorers = [_by_head(part) for part in self.attention]
        self._both_scorers = fixed(np.hstack(self._scorers))
        self._input_scorers = fixed(self.weight @ self._both_scorers)
        self._mean = (
            fixed(np.tile(np.eye(channels), (self.heads, 1)) / self.heads)
            if self.outputs < source.size
            else None
        )

    def _averages(
        self, weights: Weights, prefix: str, following: str | None, settings: Mapping[str, Any]
    ) -> bool:
        """PyG does not save `concat`, but a bias, a residual or the next layer shows the width."""
        hints = [(f"{prefix}bias", 0), (f"{prefix}res.weight", 0)]
        hints += [(_linear_keys(weights, following)[0], -1)] if following else []
        shapes = [(weights._tensors[key].shape or (0,))[axis] for key, axis in hints if key in weights]
        if settings["last_heads"] != "auto" and not following:
            return bool(settings["last_heads"] == "mean")
        if not shapes and self.heads > 1:
            raise InputError(
                'the last layer has no bias to tell its width: set last_heads to "concat" or "mean"'
            )
        return shapes[:1] == [self.attention[0].shape[1]]

    def _attend(self, matrix: SparseMatrix, h: Dense, mode: str, **finish: Any) -> Dense:
        if mode == FUSED and matrix._values is None:
            return attend(matrix, h, gemm(h, self._both_scorers), self.slope, **finish)
        sources, targets = (gemm(h, scorer) for scorer in self._scorers)

        def shares(part: SparseMatrix, rows: Array) -> Dense:
            scores = elementwise(
                index_select(sources, part.columns), add=index_select(targets, rows), activation=self.slope
            )
            if part.values is not None:  # a sampled edge stands for that many
                scores = elementwise(scores, add=np.repeat(logarithms(part.values), self.heads, axis=1))
            return edge_softmax(part, scores)

        if mode != MP:
            return spmm(matrix._holding(shares(matrix, matrix.rows)), h, **finish)
        return pass_messages(matrix, h, "sum", lambda block: shares(block.matrix, block.rows), **finish)

    def __call__(self, graph: Graph, x: Any, mode: str, activation: str) -> Dense:
        return self.on_block(edge_matrix(graph, self.form, "gat"), x, mode, activation)

    def split_off(self) -> "tuple[Array, GatLayer] | None":
        rest = copy.copy(self)
        joined, (rest.weight, rest.residual) = joined_weights(self.weight, self.residual)
        rest._input_scorers = fixed(rest.weight @ self._both_scorers)
        return joined, rest

    def on_block(self, matrix: SparseMatrix, x: Any, mode: str, activation: str) -> Dense:
        residual = None if self.residual is None else gemm(leading_rows(x, matrix.shape[0]), self.residual)
        last = {"add": residual, "bias": self.bias, "activation": activation}
        is_plain = self.heads == 1 and matrix._values is None and not isinstance(x, PackedMatrix)
        if is_plain and not transforms_first(x, self.outputs, "sum", mode, usually=True):
            return gemm(attend(matrix, x, gemm(x, self._input_scorers), self.slope), self.weight, **last)
        if self._mean is None:
            return self._attend(matrix, gemm(x, self.weight), mode, **last)
        return gemm(self._attend(matrix, gemm(x, self.weight), mode), self._mean, **last)


class GAT(Stack):
    name = "gat"
    defaults: ClassVar = {
        **Stack.defaults,
        "negative_slope": 0.2,
        "add_self_loops": True,
        "last_heads": "auto",
    }
    own_keys = r"(?:lin(?:_src|_dst|_l|_r)?|res)\.weight|att_(?:src|dst|l|r)|bias"
    needed_keys: ClassVar = {
        "lin.weight": r"lin(_src|_dst|_l|_r)?\.weight",
        "att_src": "att_(src|l)",
        "att_dst": "att_(dst|r)",
    }
    optional_keys = ("bias", "res.weight")

    @staticmethod
    def layer_shapes(inputs: int, outputs: int, heads: int = 1, joined: bool = True) -> Shapes:
        if joined and outputs % heads:
            raise InputError(f"{heads} joined heads cannot share a layer's {outputs} outputs")
        attention = (1, heads, outputs // heads if joined else outputs)
        return {
            "lin.weight": (heads * attention[2], inputs),
            "att_src": attention,
            "att_dst": attention,
            "bias": (outputs,),
        }

    @classmethod
    def shapes(cls, widths: list[int], heads: int = 1, joins_last: bool = False) -> Shapes:
        pairs = list(pairwise(widths))
        return stacked_shapes(
            [
                cls.layer_shapes(*pair, heads, joins_last or at < len(pairs) - 1)
                for at, pair in enumerate(pairs)
            ]
        )

    @property
    def _has_pyg_keys(self) -> bool:
        return super()._has_pyg_keys and len({layer.heads for layer in self.layers}) == 1

    def layer(self, weights: Weights, prefix: str, inputs: int | None, following: str | None) -> GatLayer:
        one_of("value of last_heads", self.settings["last_heads"], ("auto", "concat", "mean"))
        return GatLayer(weights, prefix, inputs, following, self.settings)
