"""Which keys of a `state_dict` belong to which layer."""

import re
from collections.abc import Sequence
from itertools import pairwise

from ...errors import InputError
from ..layers.base import Layer
from ..weights import Weights, listed

_NUMBER = re.compile(r"[0-9]{1,9}")


class UnknownOrder(InputError):
    """The keys do not say in which order the layers of these `names` run."""

    def __init__(self, cause: str, prefixes: Sequence[str] = ()) -> None:
        super().__init__(cause)
        self.names = [prefix.removesuffix(".") for prefix in prefixes]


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


def layer_prefixes(weights: Weights, layer: type[Layer]) -> list[str]:
    """The layers' prefixes in order, such as "convs.0." and "convs.1.", or "conv1." and "conv2."."""
    own, needed, optional = layer.own_keys, layer.needed_keys, layer.optional_keys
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
        weights.refuse(missing, [key for key, match in split.items() if match[1] in layers])
    if rivals:
        every = [*prefixes, *rivals]
        raise UnknownOrder(
            f"layers' names give their order if they differ only in a number, unlike {listed(every)}",
            every,
        )
    _refuse_gaps(prefixes)
    return prefixes
