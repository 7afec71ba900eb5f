"""The layers' operations in PyTorch, which gives them gradients."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import torch
from torch.nn import functional

from ..gnn.layers.base import Layer
from ..gnn.layers.operations import EndScores, PairScores
from ..gnn.layers.parameters import Linear, Parameter
from .attention import ScoredPairs, WeightedSum
from .dropout import Dropout
from .packed_input import PackedInput
from .products import SparseInput
from .pytorch import activation as plain_activation
from .quantized import QuantizedTraining
from .wiring import Wiring


class DroppedInput(NamedTuple):
    """The first `rows` of sparse or packed features. Their dropout happens as they are multiplied."""

    features: SparseInput | PackedInput
    mask: Dropout
    rows: int | None = None


class TorchOperations(NamedTuple):
    """`Operations` for one pass through one layer."""

    layer: Layer
    tensors: Mapping[str, torch.Tensor]  # its parameters, by their keys
    wiring: Wiring
    dropout: Dropout
    quantized: QuantizedTraining
    correction: torch.Tensor | None  # to add to the sum or mean of the neighbours' inputs

    def _activated(self, x: torch.Tensor, name: str) -> torch.Tensor:
        return self.quantized.activation(name, plain_activation(name))(x)

    def _times(self, x: Any, linear: Linear) -> torch.Tensor:
        weight = self.tensors[linear.weight_key]
        if isinstance(x, DroppedInput):
            return x.features.times(weight.T, x.mask, x.rows)
        return self.quantized.linear(x, weight)

    def _biased(self, x: torch.Tensor, linear: Linear) -> torch.Tensor:
        return x + self.tensors[linear.bias_key] if linear.bias_key else x

    def targets(self, x: Any) -> Any:
        if isinstance(x, DroppedInput):
            return x._replace(rows=self.wiring.num_targets)
        return self.wiring.targets_of(x)

    def linear(self, x: Any, linear: Linear, activation: str = "none") -> torch.Tensor:
        if isinstance(x, DroppedInput):
            out = self._biased(self._times(x, linear), linear)
        else:
            out = self.quantized.linear(x, self.tensors[linear.weight_key], self.tensors.get(linear.bias_key))
        return self._activated(out, activation)

    def unit_rows(self, x: torch.Tensor, activation: str) -> torch.Tensor:
        return self._activated(functional.normalize(x), activation)

    def pool(
        self,
        x: Any,
        linear: Linear,
        activation: str,
        *,
        own_share: float | None = None,
        root: tuple[Any, Linear] | None = None,
    ) -> torch.Tensor:
        weight = self.tensors[linear.weight_key]
        weights_first = self.layer.weights_first or self.layer.pooling.reduce != "max"
        sent = self._times(x, linear) if weights_first else x
        own = None if own_share is None else own_share * self.targets(sent)
        out = self.wiring.pool(sent)
        if self.correction is not None:
            out = out + functional.linear(self.correction, weight)
        if own is not None:
            out = own + out
        if not weights_first:
            out = functional.linear(out, weight)
        out = self._biased(out, linear)
        return self._activated(out + self.linear(*root) if root else out, activation)

    def attend(
        self,
        x: Any,
        linear: Linear,
        scores: EndScores | PairScores[Any],
        activation: str,
        *,
        averages: bool,
        bias: Parameter | None,
        root: tuple[Any, Linear] | None,
    ) -> torch.Tensor:
        edges, messages = self.wiring.edges, self.linear(x, linear).unflatten(1, (self.layer.heads, -1))
        shares = self.dropout.at("attention")(edges.softmax(self._scored(messages, scores)), edges.names)
        out = WeightedSum.apply(messages, shares, edges)
        out = out.mean(1) if averages else out.flatten(1)
        if root:
            out = out + self.linear(*root)
        return self._activated(out + self.tensors[bias.key] if bias else out, activation)

    def _scored(self, messages: torch.Tensor, scores: EndScores | PairScores[Any]) -> torch.Tensor:
        """For each edge and head."""
        edges = self.wiring.edges
        if isinstance(scores, PairScores):
            received = scores.received.unflatten(1, messages.shape[1:])
            return ScoredPairs.apply(
                messages, received, self.tensors[scores.vectors.key], scores.slope, edges
            )
        sent, received = ((messages * self.tensors[end.key]).sum(2) for end in (scores.source, scores.target))
        sums = sent.index_select(0, edges.sources) + received.index_select(0, edges.targets)
        return functional.leaky_relu(sums, scores.slope)
