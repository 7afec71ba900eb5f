"""What quantize steps change in a network. Unlike a plugin's, these changes are there in validation too.

Rounding has no useful gradient, so the gradient goes straight through it. The weights that are saved are the
rounded ones, with the keys that make inference round the same rows (gnn/quantized.py).
"""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from ..errors import InputError
from ..gnn.features import Features
from ..gnn.packed_features import is_marked
from ..gnn.quantized import FEATURES_KEY, ROWS_KEY, SIGNS, STEADY, packed_rows
from ..graph.graph import Graph
from ..graph.packed import PackedMatrix
from ..operators.matrix.packing import chances, scales_through_zero
from ..preprocess.catalog import step_of
from ..preprocess.quantize.common.source import Source
from ..runtime.arrays import Array
from ..runtime.phases import phase
from ..runtime.random import stream
from .compressed import CompressedLinear, CompressedRelu
from .dropout import NO_DROPOUT, Dropout

_READS_INPUT = re.compile(r"convs\.\d+\.(lin|lin_l|lin_r|nn\.lins\.0)\.weight")
_MOMENTUM = 0.1  # the share of a range that each step renews
_SAMPLED_ROWS, _LOPSIDED = 1024, 0.5  # the second is a mean of signs


class _Straight(torch.autograd.Function):
    @staticmethod
    def forward(_context: Any, _x: torch.Tensor, rounded: Array) -> torch.Tensor:
        return torch.from_numpy(rounded)

    @staticmethod
    def backward(_context: Any, gradient: torch.Tensor) -> tuple[Any, ...]:
        return gradient, None


def binary(x: torch.Tensor) -> torch.Tensor:
    """Each row's signs times its mean magnitude. No gradient passes a sign where |x| > 1."""
    signs = _Straight.apply(x.clamp(-1, 1), np.where(x.detach().numpy() >= 0, np.float32(1), np.float32(-1)))
    return signs * x.abs().mean(1, keepdim=True)


class Rounding:
    """None at all. `training` is the step's dropout, or NO_DROPOUT in validation."""

    def weight(self, key: str, value: torch.Tensor) -> torch.Tensor:
        return value

    def rows(self, number: int, x: torch.Tensor, positions: Array, training: Dropout) -> torch.Tensor:
        return x

    def dropout(self, number: int, mask: Dropout) -> Dropout:
        """For that layer's input."""
        return mask

    def keys(self, layers: int) -> dict[str, Any]:
        return {}


class SignCodes(Rounding):
    """The signs of sparse features are nearly all -1. What all rows share then drowns what tells them apart,
    unless each output's first weights add up to 0, and no dropout turns that shared part into noise.
    """

    def __init__(self, chosen: Any, _graph: Graph, features: Features) -> None:
        self._k, packed = getattr(chosen, "k", 0), features.packed
        assert packed is not None
        self._is_lopsided = abs(np.sign(packed[:: len(packed) // _SAMPLED_ROWS + 1]).mean()) > _LOPSIDED

    def _balances(self, key: str) -> bool:
        return self._is_lopsided and key.startswith("convs.0.") and bool(_READS_INPUT.fullmatch(key))

    def weight(self, key: str, value: torch.Tensor) -> torch.Tensor:
        return value - value.mean(1, keepdim=True) if self._balances(key) else value

    def dropout(self, number: int, mask: Dropout) -> Dropout:
        return NO_DROPOUT if self._is_lopsided and number == 0 else mask

    def keys(self, layers: int) -> dict[str, Any]:
        return {FEATURES_KEY: (SIGNS, self._k)}


class Binary(SignCodes):
    def weight(self, key: str, value: torch.Tensor) -> torch.Tensor:
        value = super().weight(key, value)
        if self._balances(key):  # as many signs of each kind
            value = value - value.detach().median(1, keepdim=True).values
        return binary(value) if _READS_INPUT.fullmatch(key) else value

    def rows(self, number: int, x: torch.Tensor, positions: Array, training: Dropout) -> torch.Tensor:
        centred = x - x.mean(1, keepdim=True)
        deviations = (centred.square().mean(1, keepdim=True) + 1e-30).sqrt()  # a root has no slope at 0
        return binary(centred / (deviations + STEADY))

    def keys(self, layers: int) -> dict[str, Any]:
        return super().keys(layers) | {ROWS_KEY.format(at): (SIGNS, 0, 0) for at in range(1, layers)}


class ByDegree(Rounding):
    """A layer's range is a moving average, over the steps, of its input's range without the tails."""

    def __init__(self, chosen: Any, graph: Graph, _features: Features) -> None:
        self._step, self._probabilities = chosen, chosen.probabilities(graph.degrees("in"))
        self._ranges: dict[int, Array] = {}

    def _grid(self, ends: Any) -> tuple[int, float, float]:
        low, size = scales_through_zero(float(ends[0]), float(ends[1]), self._step.bits)[0]
        return self._step.bits, low, size

    def weight(self, key: str, value: torch.Tensor) -> torch.Tensor:
        values = value.detach().numpy()
        if not (key.endswith(".weight") and np.isfinite(values).all()):
            return value
        return _Straight.apply(
            value, np.asarray(packed_rows(values, *self._grid((values.min(), values.max()))))
        )

    def spared(self, positions: Array, training: Dropout) -> Array:
        """One draw for each vertex and step, whatever the layer."""
        return chances(positions, stream(training.key, "spared")) < self._probabilities[positions]

    def rows(self, number: int, x: torch.Tensor, positions: Array, training: Dropout) -> torch.Tensor:
        values = np.ascontiguousarray(x.detach().numpy())
        if not (values.size and np.isfinite(values).all()):  # the loss will say that training diverged
            return x
        if training is not NO_DROPOUT or number not in self._ranges:
            cut = int(self._step.tail * (values.size - 1))
            now = np.sort(values, axis=None)[[cut, -1 - cut]].astype(np.float64)
            self._ranges[number] = now + (1 - _MOMENTUM) * (self._ranges.get(number, now) - now)
        rounded = np.asarray(packed_rows(values, *self._grid(self._ranges[number])))
        if training is not NO_DROPOUT:
            spared = self.spared(positions[: len(values)], training)
            rounded[spared] = values[spared]
        return _Straight.apply(x, rounded)

    def keys(self, layers: int) -> dict[str, Any]:
        grids = {ROWS_KEY.format(number): self._grid(ends) for number, ends in self._ranges.items()}
        return {FEATURES_KEY: (self._step.bits, 0), **grids}


_ROUNDINGS = {"quantize:bigcn": Binary, "quantize:binary-dgcnn": SignCodes, "quantize:degree-quant": ByDegree}


class QuantizedTraining:
    """If no such step prepared the graph, it changes nothing."""

    def __init__(self, graph: Graph, features: Features) -> None:
        packing, exact = graph.attachments.packing, graph.attachments.activation_packing
        steps = {one.name: step_of(*one) for one in packing if one.name in _ROUNDINGS}
        self._exact: Any = exact and step_of(*exact)
        if len(steps) > 1:
            raise InputError(f"training can follow {' or '.join(steps)}, but only one of them")
        if steps.keys() - {"quantize:degree-quant"} and not is_marked(features.packed, "standardized"):
            raise InputError(
                f"training after {next(iter(steps))} needs its signs, but these features are others"
            )
        self.rounding = next(
            (_ROUNDINGS[name](one, graph, features) for name, one in steps.items()), Rounding()
        )
        self._compressions = 0

    def weights(self, parameters: dict[str, torch.Tensor], prefix: str = "") -> dict[str, torch.Tensor]:
        """Those under `prefix`, without it, as the forward pass is to use them."""
        return {
            key.removeprefix(prefix): self.rounding.weight(key, value)
            for key, value in parameters.items()
            if key.startswith(prefix)
        }

    def saved(self, parameters: dict[str, torch.Tensor], layers: int) -> dict[str, Array]:
        weights = {key: value.detach().numpy().copy() for key, value in self.weights(parameters).items()}
        return weights | {
            key: np.array(value, np.float32) for key, value in self.rounding.keys(layers).items()
        }

    def _compress(self, rows: Array) -> PackedMatrix:
        self._compressions += 1
        with phase("compress activations"):
            source = Source(rows, None, "training diverged: a layer's input")
            return self._exact.compress(source, stream(self._exact.seed, f"activations {self._compressions}"))

    def linear(self, rows: torch.Tensor, weight: torch.Tensor, bias: Any = None) -> torch.Tensor:
        if self._exact is None or not torch.is_grad_enabled():
            return functional.linear(rows, weight, bias)
        out = CompressedLinear.apply(rows, weight, self._compress)
        return out if bias is None else out + bias

    def activation(self, name: str, plain: Callable[[torch.Tensor], torch.Tensor]) -> Any:
        return CompressedRelu.apply if self._exact is not None and name == "relu" else plain
