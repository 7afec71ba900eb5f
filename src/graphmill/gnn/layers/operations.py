"""What a layer may say. `native.py` runs it on graphmill's kernels, and `training/operations.py` in PyTorch.

An operation is as large as what one kernel can fuse: it takes the bias and the activation that follow it, and
may apply weights before or after a sum where both give the same.
"""

from typing import Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from ...runtime.arrays import Array
from ..weights import fixed
from .parameters import Linear, Parameter

Rows = TypeVar("Rows")  # an implementation's own kind of matrix, with a row for each vertex


class EndScores:
    """With h the messages split by head, edge j to i scores LeakyReLU(source . h_j + target . h_i).

    Each vertex's two dot products serve all of its edges. Both vectors are [1, heads, channels].
    """

    def __init__(self, source: Parameter, target: Parameter, slope: float) -> None:
        self.source, self.target, self.slope = source, target, slope
        self.weights = fixed(np.hstack([source.by_head, target.by_head]))  # h times these gives both
        self._before: dict[Linear, Array] = {}

    def weights_before(self, linear: Linear) -> Array:
        """Those that give the same from the rows of which `linear` makes h."""
        if linear not in self._before:
            self._before[linear] = fixed(linear.weight @ self.weights)
        return self._before[linear]


class PairScores(NamedTuple, Generic[Rows]):
    """With h the messages split by head, edge j to i scores vectors . LeakyReLU(h_j + received_i)."""

    received: Rows  # for each target
    vectors: Parameter  # [1, heads, channels]
    slope: float


class Operations(Protocol[Rows]):
    """On the edges of one relation. A layer gets a row for each source, and gives one for each target.

    `root` is the targets' rows and a Linear with no bias. Their product is added before the activation.
    """

    def targets(self, x: Rows) -> Rows:
        """Of the layer's input, the rows of the targets."""

    def linear(self, x: Rows, linear: Linear, activation: str = "none") -> Rows:
        """`activation(x W + b)`"""

    def unit_rows(self, x: Rows, activation: str) -> Rows:
        """The activation of each row over its Euclidean length."""

    def pool(
        self,
        x: Rows,
        linear: Linear,
        activation: str,
        *,
        own_share: float | None = None,
        root: tuple[Rows, Linear] | None = None,
    ) -> Rows:
        """`activation((pooled x + own_share * the target's x) W + b + root)`

        The layer's `pooling` says how sources are pooled; with its `weights_first`, x W is pooled instead.
        A layer has `own_share` or `root`, not both.
        """

    def attend(
        self,
        x: Rows,
        linear: Linear,
        scores: EndScores | PairScores[Rows],
        activation: str,
        *,
        averages: bool,
        bias: Parameter | None,
        root: tuple[Rows, Linear] | None,
    ) -> Rows:
        """Each head sums its part of the messages x W + b, weighted by the softmax of its scores.

        The heads are joined or averaged; then come `root`, `bias` and the activation.
        """
