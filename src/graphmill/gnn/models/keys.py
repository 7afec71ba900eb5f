"""Which keys of a `state_dict` belong to which layer."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...errors import InputError
from ...runtime.arrays import Array
from ..weights import Weights, fixed, listed

_NUMBER = re.compile(r"[0-9]{1,9}")
_BATCH_NORM_EPSILON = 1e-5


class UnknownOrder(InputError):
    """The keys do not say in which order the layers of these `names` run."""

    def __init__(self, cause: str, prefixes: Sequence[str] = ()) -> None:
        super().__init__(cause)
        self.names = [prefix.removesuffix(".") for prefix in prefixes]


class Linear(NamedTuple):
    weight: Array  # [inputs, outputs]
    bias: Array | None


def linear(weights: Weights, prefix: str, inputs: int | None, outputs: int | None = None) -> Linear:
    weight = weights.linear(f"{prefix}weight", inputs, outputs)
    return Linear(weight, optional_bias(weights, prefix, weight.shape[1]))


def optional_bias(weights: Weights, prefix: str, width: int) -> Array | None:
    return weights.take(f"{prefix}bias", width) if f"{prefix}bias" in weights else None


def batch_norm(weights: Weights, prefix: str, width: int) -> tuple[Array, Array] | None:
    """As it acts at inference: a factor and a shift for each column."""
    if f"{prefix}running_mean" not in weights:
        return None
    mean, variance = (
        weights.take(f"{prefix}running_{name}", width).astype(float) for name in ("mean", "var")
    )
    if (variance < 0).any():
        raise InputError(f"{listed([prefix])}running_var holds a negative variance")
    factor, shift = 1 / np.sqrt(variance + _BATCH_NORM_EPSILON), np.zeros(width)
    if f"{prefix}weight" in weights or f"{prefix}bias" in weights:
        factor, shift = factor * weights.take(f"{prefix}weight", width), weights.take(f"{prefix}bias", width)
    weights._taken |= {f"{prefix}num_batches_tracked"} & set(weights)
    return factor, shift - mean * factor


def folded(layer: Linear, norm: tuple[Array, Array] | None) -> Linear:
    """One Linear for a Linear and the batch norm after it."""
    if norm is None:
        return layer
    factor, shift = norm
    return Linear(
        fixed(layer.weight * factor), fixed(shift if layer.bias is None else layer.bias * factor + shift)
    )


def chained(first: Linear, second: Linear) -> Linear:
    """One Linear for two with nothing between them."""
    weight = second.weight.astype(float)
    biases = [
        bias
        for bias in (None if first.bias is None else first.bias @ weight, second.bias)
        if bias is not None
    ]
    return Linear(fixed(first.weight @ weight), fixed(sum(biases)) if biases else None)


def _numbers(prefix: str) -> list[int]:
    return [int(digits) for digits in _NUMBER.findall(prefix)]


def _refuse_gaps(prefixes: Sequence[str]) -> None:
    """A gap in the layers' numbers may be a lost layer, or one that has no weights."""
    steps = [sum(_numbers(later)) - sum(_numbers(earlier)) for earlier, later in pairwise(prefixes)]
    is_sequential = re.fullmatch(r"(.*\.)?(module_)?[0-9]+\.", prefixes[0])  # which numbers its activations
    if max(steps, default=1) > 1 and not is_sequential:
        raise UnknownOrder(
            f"the layers' numbers have a gap, where more than an activation may lie: {listed(prefixes)}",
            prefixes,
        )


def layer_prefixes(
    weights: Weights, own: str, needed: Mapping[str, str], optional: Sequence[str]
) -> list[str]:
    """The layers' prefixes in order, such as "convs.0." and "convs.1.", or "conv1." and "conv2.".

    `own` is a pattern for a layer's keys after the prefix. `needed` maps the usual name of each key that
    a layer must have to a pattern for all its names.
    """
    split = {key: match for key in weights if (match := re.fullmatch(rf"(|.*?\.)({own})", key))}
    families: dict[str, dict[str, list[str]]] = {}
    for match in split.values():
        pattern = _NUMBER.sub("#", match[1].replace("#", "\0"))  # a key's own # stands for no number
        families.setdefault(pattern, {}).setdefault(match[1], []).append(match[2])

    def has(names: list[str], pattern: str) -> bool:
        return any(re.fullmatch(pattern, name) for name in names)

    def likeness(family: dict[str, list[str]]) -> int:
        return sum(
            has(names, pattern) + (name in names)
            for names in family.values()
            for name, pattern in needed.items()
        )

    stem = max(families, key=lambda stem: (stem.endswith("convs.#."), likeness(families[stem])), default="")
    layers = families.get(stem) or {"convs.0.": []}
    wanted = dict(needed)
    if stem.endswith("convs.#."):  # PyG's own models: numbered from 0, and every layer alike
        base, count = (
            next(iter(layers)).rpartition("convs.")[0],
            max(_numbers(prefix)[-1] for prefix in layers) + 1,
        )
        layers = {f"{base}convs.{number}.": [] for number in range(min(count, len(layers) + 1))} | layers
        wanted |= {
            name: re.escape(name) for name in optional if any(name in names for names in layers.values())
        }
    prefixes = sorted(layers, key=_numbers)
    if sum(len(set(place)) > 1 for place in zip(*map(_numbers, prefixes), strict=True)) > 1:
        raise UnknownOrder(
            f"these layers are not one stack, since two numbers vary in their names: {listed(prefixes)}",
            prefixes,
        )
    missing = [
        prefix + name for prefix in prefixes for name in wanted if not has(layers[prefix], wanted[name])
    ]
    rivals = [
        prefix
        for other, family in families.items()
        for prefix, names in family.items()
        if other != stem
        and all(has(names, pattern) for pattern in needed.values())
        and not stem.endswith("convs.#.")
        and ("#" not in stem or set(names) == set(layers[prefixes[0]]))
    ]
    foreign = [key for key in weights if key not in split and key.startswith(tuple(filter(None, prefixes)))]
    if missing or foreign:
        weights._refuse(missing, [key for key, match in split.items() if match[1] in layers])
    if rivals:
        every = [*prefixes, *rivals]
        raise UnknownOrder(
            f"layers' names give their order if they differ only in a number, unlike {listed(every)}",
            every,
        )
    _refuse_gaps(prefixes)
    return prefixes
