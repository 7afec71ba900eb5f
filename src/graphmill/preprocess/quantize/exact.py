"""EXACT.

Result: codes whose expected value is the matrix itself. In training, the activations that are kept for the
backward pass get the same codes, and the forward pass does not see that.

Method: perhaps project each row to fewer columns, by a random matrix R of +1 and -1 over the root of their
number, which R's transpose undoes on average. Then round up or down at random, over each row's own range.

Paper: Liu, Zhou, Yang, Li, Chen and Hu, "EXACT: Scalable Graph Neural Networks Training via Extreme
Activation Compression", ICLR 2022.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...errors import InputError
from ...graph.graph import Graph
from ...graph.packed import PackedMatrix
from ...graph.packed_codes import Levels
from ...graph.packed_parts import Projected
from ...operators.matrix.gemm import gemm
from ...operators.matrix.packing import affine_block, levels
from ...runtime.arrays import Array
from ...runtime.checks import valid_seed, whole_number
from ...runtime.random import stream
from ..checks import check_flag
from .common.base import Quantization, check_bits
from .common.source import Source


def _random_signs(rows: int, width: int, key: int) -> Levels:
    halves = np.full((rows, width), 0.5, np.float32)
    codes, _ = affine_block(halves, 1, key, scales=np.array([[0.0, 1.0]]))
    return levels((codes, np.array([[-1.0, 2.0]]) / rows**0.5), width, 1)


@dataclass(frozen=True, kw_only=True)
class Exact(Quantization):
    """Round without bias, perhaps after a random projection; in training, compress saved activations too.

    `bits` is 1, 2, 4 or 8. `projection` is the number of columns to keep, or 0 for all. Beside the codes it
    keeps 8 bytes for each row, and a bit for each entry of the projection.

    In training, each Linear keeps its input for the backward pass as these codes, and each ReLU keeps a bit
    for each value. With `features=false` it does only that, so the forward pass is exact. This saves memory
    in deep models; with two or three layers, the rows that one layer works on set the peak. Unlike in the
    paper, attention's values for each edge stay in float32.

    Projecting the features costs much more accuracy than projecting only the saved activations, which is what
    the paper measures. It also loses the rows' sums, so a model that normalises its features refuses it.
    """

    method = "exact"
    cost = None  # it depends on the settings
    bits: int = 2
    projection: int = 0
    features: bool = True
    seed: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        check_bits(self.bits)
        whole_number("projection", self.projection, 0, 2**31 - 1)
        valid_seed(self.seed)
        check_flag("features", self.features)

    def transform(self, graph: Graph) -> tuple[Graph, dict[str, int]]:
        graph = graph.with_attachments(activation_packing=self.settings)
        return super().transform(graph) if self.features else (graph, {})

    def encode(self, source: Source) -> PackedMatrix:
        if self.projection >= source.width:
            raise InputError(
                f"{self.name}: projection must be less than the features' width, {source.width:,}"
            )
        return self._noted(self.compress(source, stream(self.seed, "exact")), source.identity())

    def compress(self, source: Source, key: int) -> PackedMatrix:
        """Rows that are too narrow for the projection are left as wide as they are."""
        if not 0 < self.projection < source.width:
            return source.levels(self.bits, lambda first, x: affine_block(x, self.bits, key, first))
        source.require_room(16 * self.projection * source.width, "the projection")
        basis = _random_signs(self.projection, source.width, stream(key, "projection"))
        narrowing = np.ascontiguousarray(np.asarray(basis).T)

        def encode(first: int, x: Array) -> Any:
            if not np.isfinite(x := np.asarray(gemm(x, narrowing))).all():
                raise InputError(f"{self.name}: the projected features overflow float32; scale them down")
            return affine_block(x, self.bits, key, first)

        inner = source.levels(self.bits, encode, width=self.projection)
        return Projected({"width": source.width}, {"inner": inner, "basis": basis})
