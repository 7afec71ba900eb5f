"""What a layer declares. Nothing else in graphmill knows one kind of layer from another."""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from ...runtime.arrays import Array
from ..block_matrices import Pooling
from ..model import Shapes
from ..weights import fixed
from .operations import Operations, Rows
from .parameters import LayerWeights, Linear

Settings = Mapping[str, Any]


class Layer(ABC):
    """One round of messages along the edges of one relation, for inference and for training alike."""

    name: ClassVar[str]  # of the model that stacks such layers
    defaults: ClassVar[Settings]  # its settings: what the weights do not say

    # PyG's keys, after the layer's prefix.
    own_keys: ClassVar[str]  # a pattern for all that it may have
    needed_keys: ClassVar[Mapping[str, str]]  # the usual name of each, and a pattern for all its names
    optional_keys: ClassVar[Sequence[str]]
    untrained_keys: ClassVar[Sequence[str]] = ()

    # A layer that attends has heads, and weights each edge by itself: no stored or shared sum can serve it.
    attends: ClassVar[bool] = False
    weights_first: ClassVar[bool] = False  # whether an edge carries x W rather than x

    inputs: int
    outputs: int
    pooling: Pooling
    heads = 1
    # The attributes that hold the Linears which read its input, if nothing else does. The input may then be
    # sparse, or multiplied ahead.
    input_linears: tuple[str, ...] = ()
    activates_inside = False  # whether it uses the setting `activation` by itself
    is_as_in_pyg_models = True  # rather than only in a hand-written module

    @abstractmethod
    def __init__(self, weights: LayerWeights, inputs: int | None, settings: Settings) -> None:
        """Take the parameters, and set `inputs`, `outputs` and `pooling`. A first layer gets None."""

    @classmethod
    @abstractmethod
    def shapes(cls, inputs: int, outputs: int) -> Shapes:
        """The keys and shapes of new parameters. A layer that attends also gets `heads` and `averages`."""

    @classmethod
    def first_values(cls, key: str, shape: tuple[int, ...], random: np.random.Generator) -> Array:
        """What training starts a parameter from: 0 for a vector, and otherwise Glorot's uniform values."""
        if len(shape) == 1:
            return np.zeros(shape)
        return random.uniform(-1, 1, shape) * math.sqrt(6 / sum(shape[-2:]))

    @abstractmethod
    def forward(self, ops: Operations[Rows], x: Rows, activation: str) -> Rows:
        """The layer's mathematics, and then the activation."""

    @classmethod
    def check_stack(cls, layers: Sequence[Self]) -> None:
        """Refuse weights whose fault no single layer shows."""
        return

    @property
    def product_width(self) -> int:
        """The columns of x W."""
        return self.outputs

    @property
    def message_width(self) -> int:
        return self.product_width if self.weights_first else self.inputs

    def split_off(self) -> tuple[Array, Self] | None:
        """A matrix, and a layer that gives the same for the input times that matrix; if there are such."""
        linears: dict[str, Linear] = {
            name: one for name in self.input_linears if (one := getattr(self, name))
        }
        if not linears:
            return None
        joined, rest = np.hstack([linear.weight for linear in linears.values()]), copy.copy(self)
        first = 0
        for name, linear in linears.items():
            picks_columns = np.eye(joined.shape[1], linear.outputs, -first)
            setattr(rest, name, Linear(fixed(picks_columns), linear.bias))
            first += linear.outputs
        return fixed(joined), rest
