"""An edge attribute as float64, where that loses nothing.

NetworkX does not notice an edit such as `G[u][v]["time"] = 2`, so every use of an attribute reads it again.
"""

import operator
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import numpy as np

from ...graph.columns import EXACT_INTEGERS
from ...graph.graph import Graph
from ...runtime.arrays import Array

# Narrower NumPy types round or overflow in NetworkX's sums, so float64 would give other answers.
_INTEGERS = {int, bool, np.int64}
_NUMBERS = _INTEGERS | {float, np.float64}


@dataclass
class Weights:
    values: Array  # one for each arc
    integral: bool  # whether NetworkX's sums of them would be ints
    smallest: float
    all_one: bool
    graphs: dict[bool, Graph] = field(default_factory=dict)  # with them, by whether the arcs are reversed


def is_number(value: Any) -> bool:
    return type(value) in _NUMBERS


class EdgeAttributes:
    """The dictionaries in which NetworkX itself holds the attributes of the edges."""

    def __init__(self, of_arcs: list[Any], multigraph: bool) -> None:
        self.of_arcs = of_arcs
        # Reading waits on memory. Each dictionary once, by address, is many times faster than arc by arc.
        addresses = np.fromiter(map(id, of_arcs), np.uintp, len(of_arcs))
        _, first, self._entry_of_arc = np.unique(addresses, return_index=True, return_inverse=True)
        self._entries = list(map(of_arcs.__getitem__, first.tolist()))
        self._multigraph = multigraph  # then an entry holds the dictionaries of parallel edges, by key
        self._last: dict[tuple[Any, ...], tuple[list[Any], list[int], Weights]] = {}

    def weights(self, name: Any, merge: np.ufunc, default: float) -> Weights:
        """The same object as last time if no value has changed. `merge` makes one of parallel edges."""
        if callable(name):
            raise NotImplementedError("the weight is a function")
        copies = list(map(len, self._entries)) if self._multigraph else []
        edges = chain.from_iterable(entry.values() for entry in self._entries) if copies else self._entries
        found = [edge.get(name, default) for edge in edges]
        key = name, merge if copies else None, default
        last = self._last.get(key)
        # By identity, since 1 == 1.0. Numbers are immutable, and nothing else is ever kept.
        if last is None or copies != last[1] or not all(map(operator.is_, found, last[0])):
            last = self._last[key] = found, copies, self._checked(name, found, copies, merge)
        return last[2]

    def _by_arc(self, values: Array, copies: list[int], merge: np.ufunc) -> Array:
        if copies:
            values = merge.reduceat(values, np.cumsum([0, *copies[:-1]]))
        return values[self._entry_of_arc]

    def _checked(self, name: Any, found: list[Any], copies: list[int], merge: np.ufunc) -> Weights:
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
            total = self._by_arc(np.where(finite, np.abs(values), 0), copies, np.add).sum()
        if total >= (EXACT_INTEGERS if types & _INTEGERS else np.finfo(np.float64).max / 2):
            raise NotImplementedError(f"the values of {name!r} are too large to add exactly")
        integral = types <= _INTEGERS or (
            not finite.all() and all(type(found[at]) in _INTEGERS for at in np.flatnonzero(finite).tolist())
        )
        values = self._by_arc(values, copies, merge)
        return Weights(values, integral, float(values.min(initial=np.inf)), bool((values == 1).all()))
