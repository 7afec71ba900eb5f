"""A layer's parameters. Each has its values, for inference, and its key, by which training finds its own."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...errors import InputError
from ...runtime.arrays import Array
from ..weights import Weights, fixed, listed

_BATCH_NORM_EPSILON = 1e-5


@dataclass(frozen=True, eq=False)
class Parameter:
    values: Array
    key: str

    @cached_property
    def by_head(self) -> Array:
        """Of [1, heads, channels], the [heads * channels, heads] whose GEMM gives each head's dot product."""
        _, heads, channels = self.values.shape
        spread = self.values[0, :, :, None] * np.eye(heads, dtype=np.float32)[:, None, :]
        return fixed(spread.reshape(heads * channels, heads))


@dataclass(frozen=True, eq=False)
class Linear:
    """`x @ weight + bias`. One that was worked out from others has no keys, and cannot be trained."""

    weight: Array  # [inputs, outputs]
    bias: Array | None = None
    weight_key: str = ""
    bias_key: str = ""

    @property
    def inputs(self) -> int:
        return self.weight.shape[0]

    @property
    def outputs(self) -> int:
        return self.weight.shape[1]

    def then(self, other: "Linear") -> "Linear":
        """One Linear for two with nothing between them."""
        weight, bias = other.weight.astype(float), other.bias
        if self.bias is not None:
            bias = fixed(self.bias @ weight + (0 if bias is None else bias))
        return Linear(fixed(self.weight @ weight), bias)


@dataclass(frozen=True, eq=False)
class BatchNorm:
    """As it acts at inference: a factor and a shift for each column."""

    factor: Array
    shift: Array

    @cached_property
    def as_linear(self) -> Linear:
        return Linear(fixed(np.diag(self.factor)), fixed(self.shift))

    def after(self, linear: Linear) -> Linear:
        """One Linear for that one and this."""
        bias = self.shift if linear.bias is None else linear.bias * self.factor + self.shift
        return Linear(fixed(linear.weight * self.factor), fixed(bias))


@dataclass(frozen=True)
class LayerWeights:
    """The part of a model's weights whose keys start with `prefix`. Keys here go without it."""

    whole: Weights
    prefix: str
    following: "LayerWeights | None" = None  # the next layer's

    def __contains__(self, key: str) -> bool:
        return self.prefix + key in self.whole

    def __iter__(self) -> Iterator[str]:
        return (key.removeprefix(self.prefix) for key in self.whole if key.startswith(self.prefix))

    def shape(self, key: str) -> tuple[int, ...]:
        return self.whole.shape(self.prefix + key)

    def take(self, key: str, *shape: int | None) -> Array:
        return self.whole.take(self.prefix + key, *shape)

    def parameter(self, key: str, *shape: int | None) -> Parameter:
        return Parameter(self.take(key, *shape), key)

    def matrix(self, key: str, inputs: int | None, outputs: int | None = None) -> Linear:
        """A Linear with no bias."""
        return Linear(self.whole.linear(self.prefix + key, inputs, outputs), weight_key=key)

    def with_bias(self, linear: Linear, key: str) -> Linear:
        """If there is such a key."""
        return replace(linear, bias=self.take(key, linear.outputs), bias_key=key) if key in self else linear

    def linear(self, module: str, inputs: int | None, outputs: int | None = None) -> Linear:
        """PyTorch's module of that name, such as "lin."."""
        return self.with_bias(self.matrix(f"{module}weight", inputs, outputs), f"{module}bias")

    def batch_norm(self, module: str, width: int) -> BatchNorm | None:
        if f"{module}running_mean" not in self:
            return None
        mean = self.take(f"{module}running_mean", width).astype(float)
        variance = self.take(f"{module}running_var", width).astype(float)
        if (variance < 0).any():
            raise InputError(f"{listed([self.prefix + module])}running_var holds a negative variance")
        factor, shift = 1 / np.sqrt(variance + _BATCH_NORM_EPSILON), np.zeros(width)
        if f"{module}weight" in self or f"{module}bias" in self:
            factor, shift = factor * self.take(f"{module}weight", width), self.take(f"{module}bias", width)
        self.whole.ignore(f"{self.prefix}{module}num_batches_tracked")
        return BatchNorm(factor, shift - mean * factor)
