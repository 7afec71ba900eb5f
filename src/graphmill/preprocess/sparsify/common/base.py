"""What sparsifiers share."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from ....runtime.arrays import Array
from ....runtime.checks import valid_seed
from ....runtime.parallel import parallel
from ....runtime.random import random_bits
from ...checks import make_plain
from ...step import Step


def remaining(count: int, rate: float) -> int:
    """floor((1 - rate) * count), with the rate as it is written: in floats, 1 - 0.9 is below a tenth."""
    return math.floor((1 - Fraction(str(float(rate)))) * count)


@parallel
def _fill_uniform(start: int, stop: int, key: int, first: int, out: Array) -> None:
    for index in range(start, stop):
        out[index] = ((random_bits(key, first + index) >> 11) + 0.5) / 2.0**52


def uniforms(count: int, key: int, first: int = 0) -> Array:
    """A stream's draws from `first` on, each above 0 and below 1."""
    out = np.empty(count)
    _fill_uniform(count, key, first, out)
    return out


@dataclass(frozen=True, kw_only=True)
class _Sparsifying(Step):
    family = "sparsify"
    shrinks = "edges"
    lossless = False
    moves_arcs = True


@dataclass(frozen=True, kw_only=True)
class Sparsification(_Sparsifying):
    def __post_init__(self) -> None:
        make_plain(self)
        valid_seed(getattr(self, "seed", 0))

    def for_training(self, task: dict[str, Any]) -> Step:
        """The step as training runs it. `task` has the arguments of `train`, but for the graph."""
        return self


@dataclass(frozen=True, kw_only=True)
class Proxy(_Sparsifying):
    """Runs under the name and the settings of `step`."""

    step: Step

    @property
    def name(self) -> str:
        return self.step.name

    @property
    def parameters(self) -> dict[str, Any]:
        return self.step.parameters

    def __str__(self) -> str:
        return str(self.step)
