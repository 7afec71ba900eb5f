"""A union-find that threads can share. Links point to smaller vertices, so a root is the smallest."""

from typing import Any

from ..runtime import atomic
from ..runtime.arrays import Array


def root_of(vertex: int, parents: Array) -> int:
    """Halving the path needs no atomic: it only ever swaps one ancestor for another."""
    parent = parents[vertex]
    while parent != parents[parent]:
        grandparent = parents[parent]
        parents[vertex] = grandparent
        vertex = grandparent
        parent = parents[vertex]
    return parent


def link(one: int, other: int, parents: Array) -> None:
    while True:
        one, other = root_of(one, parents), root_of(other, parents)
        if one == other:
            return
        high = one if one > other else other
        other = one + other - high
        # A GPU may go on reading a stale parent, so a retry starts from what the atomic saw.
        one = atomic.compare_and_swap(parents, high, high, other)
        if one == high:
            return


def flatten(vertex: int, state: Any) -> None:
    root = state.parents[
        state.parents[state.parents[vertex]]
    ]  # then the loop seldom runs, which is predictable
    while root != state.parents[root]:
        root = state.parents[root]
    state.parents[vertex] = root
