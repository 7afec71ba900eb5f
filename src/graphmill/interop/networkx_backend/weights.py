"""An edge attribute as float64, where that loses nothing."""

from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from ...graph.columns import EXACT_INTEGERS
from ...runtime.arrays import Array

# Narrower NumPy types round or overflow in NetworkX's sums, so float64 would give other answers.
_INTEGERS = {int, bool, np.int64}
_NUMBERS = _INTEGERS | {float, np.float64}


class Weights(NamedTuple):
    values: Array
    integral: bool  # whether NetworkX's sums of them would be ints


def is_number(value: Any) -> bool:
    return type(value) in _NUMBERS


def read_weights(rows: list[Any], multigraph: bool, name: Any, default: float, merge: np.ufunc) -> Weights:
    """A value for each entry of the adjacency `rows`; `merge` makes one of those of parallel edges."""
    if callable(name):
        raise NotImplementedError("the weight is a function")
    attributes = list(chain.from_iterable(row.values() for row in rows))
    if multigraph:
        copies = np.fromiter(map(len, attributes), np.int64, len(attributes))
        attributes = list(chain.from_iterable(edges.values() for edges in attributes))
    found = [edge.get(name, default) for edge in attributes]
    types = set(map(type, found))
    if not types <= _NUMBERS:
        raise NotImplementedError(f"a value of {name!r} is a {(types - _NUMBERS).pop().__name__}")
    try:
        values = np.array(found, np.float64)
    except OverflowError:
        raise NotImplementedError(f"a value of {name!r} is too large") from None
    if np.isnan(values).any():
        raise NotImplementedError(f"a value of {name!r} is NaN")
    finite = np.isfinite(values)
    with np.errstate(over="ignore"):
        total = np.abs(values[finite]).sum()
    if total >= (EXACT_INTEGERS if types & _INTEGERS else np.finfo(np.float64).max / 2):
        raise NotImplementedError(f"the values of {name!r} are too large to add exactly")
    integral = types <= _INTEGERS or (
        not finite.all() and all(type(found[at]) in _INTEGERS for at in np.flatnonzero(finite).tolist())
    )
    if multigraph and len(values):
        values = merge.reduceat(values, np.cumsum(copies) - copies)
    return Weights(values, integral)
