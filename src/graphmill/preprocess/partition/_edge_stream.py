"""Edges placed one at a time, each where its ends have copies already unless that part is heavy.

Among parts that hold the same ends of an edge, the lightest scores best. So there are four candidates: the
lightest with both ends, with the one, with the other, and of all.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from ...graph.grouping import count_keys
from ...runtime.arrays import Array, index_dtype
from ...runtime.intrinsics import prefetch, trailing_zeros
from ...runtime.jit import helper, kernel
from ...runtime.random import stream
from ._base import VertexCut
from ._groups import capacity
from ._keys import draws
from ._sets import AHEAD, Sets, add, add_all, empty_sets, has, list_members
from ._source import UNPLACED, Column, Source

_ROUNDS = 256
_STEPS_PER_BATCH = 1 << 27
_NONE = 2**63 - 1


class State(NamedTuple):
    """A part's rank is its load, shifted left, plus its number: the least rank is the lightest part's."""

    ranks: Array
    shift: int
    cap: int
    degrees: Array  # so far; empty where both ends count alike
    balance_weight: float
    listed: Array


@helper
def _least_ranks(sets: Sets, vertex: int, other: int, state: State) -> tuple[int, int]:
    """Among the vertex's parts, and among those that it shares with the other."""
    own = shared = _NONE
    if sets.words == 1:
        bits, others = sets.bits[vertex], sets.bits[other]
        while bits:
            part, bits = trailing_zeros(bits), bits & (bits - 1)
            rank = state.ranks[part]
            own, shared = min(own, rank), min(shared, rank if (others >> part) & 1 else _NONE)
    else:
        for part in state.listed[: list_members(sets, vertex, state.listed)]:
            rank = state.ranks[part]
            own, shared = min(own, rank), rank if rank < shared and has(sets, other, part) else shared
    return own, shared


@kernel
def _place(sources: Array, targets: Array, sets: Sets, state: State, out: Array) -> None:
    ranks, shift, degrees = state.ranks, state.shift, state.degrees
    least, most, lightest = _NONE, 0, 0
    for rank in ranks:
        least, most = min(least, rank >> shift), max(most, rank >> shift)
    for edge in range(len(out)):
        if edge + AHEAD < len(out):
            for later in (sources[edge + AHEAD], targets[edge + AHEAD]):
                prefetch(sets.bits, later * sets.words)
                prefetch(degrees, later)
        while ranks[lightest] >> shift > least:  # loads only rise, so this goes round once for each level
            lightest += 1
            if lightest == len(ranks):
                least, lightest = least + 1, 0
        source, target = sources[edge], targets[edge]
        source_gain = target_gain = 1.0
        if len(degrees):
            degrees[source] += 1
            degrees[target] += 1
            share = degrees[source] / (degrees[source] + degrees[target])
            source_gain, target_gain = 2 - share, 1 + share
        with_source, with_both = _least_ranks(sets, source, target, state)
        with_target = _least_ranks(sets, target, source, state)[0]
        weight, best, highest = state.balance_weight / (1 + most - least), _NONE, -1.0
        for rank, gain in (
            (with_both, source_gain + target_gain),
            (with_source, source_gain),
            (with_target, target_gain),
            (ranks[lightest], 0.0),
        ):
            score = gain + weight * (most - (rank >> shift))
            wins = (rank >> shift < state.cap) & ((score > highest) | ((score == highest) & (rank < best)))
            best, highest = rank if wins else best, score if wins else highest
        out[edge] = part = best & ((1 << shift) - 1)
        ranks[part] += 1 << shift
        most = max(most, ranks[part] >> shift)
        add(sets, source, part)
        add(sets, target, part)


@dataclass(frozen=True, kw_only=True)
class EdgeStream(VertexCut):
    """Both the cap and the shuffle guard against a stream in breadth-first order, which fills one part."""

    favours_low_degrees: ClassVar[bool]

    imbalance: float = 1.05
    shuffle: bool = True

    def _start(self, source: Source) -> tuple[Sets, State]:
        state = State(
            np.arange(self.parts),
            self.parts.bit_length(),
            capacity(source.edges, self.parts, self.imbalance),
            np.zeros(source.vertices * self.favours_low_degrees, index_dtype(2 * source.edges)),
            getattr(self, "balance_weight", 1.0),
            np.empty(self.parts, np.int32),
        )
        return empty_sets(source, self.parts), state

    def _placed(self, source: Source, ends: Sequence[Column], sets: Sets, state: State) -> Column:
        def placed(ends: Sequence[Column]) -> Iterator[Array]:
            size = max(_STEPS_PER_BATCH // self.parts, 1 << 12)
            for sources, targets in source.batches(ends, "placing edges", size):
                _place(sources, targets, sets, state, out := np.empty(len(sources), np.int32))
                yield out

        def by_round() -> Iterator[list[Array]]:
            first = 0
            for batch in source.batches(ends, "shuffling"):
                edges = range(first, first := first + len(batch[0]))
                yield [draws(key, edges, _ROUNDS), np.arange(edges.start, edges.stop, dtype=dtype), *batch]

        if not self.shuffle:
            return source.column(placed(ends))
        # Each edge draws one of a few rounds: a shuffle that a counting sort can do, on disk too.
        key, dtype = stream(self.seed, "edge stream"), index_dtype(source.edges)
        dtypes = [np.int32, dtype, ends[0].dtype, ends[1].dtype]
        edges, *shuffled = source.grouped(by_round, dtypes, _ROUNDS)[1]
        return source.scattered(source.column(placed(shuffled)), edges)

    def assign(self, source: Source) -> Column:
        return self._placed(source, source.ends, *self._start(source))

    def extend(self, source: Source, kept: Array) -> Array:
        (sets, state), is_new = self._start(source), kept == UNPLACED
        state.ranks[:] += count_keys(kept[~is_new], self.parts) << state.shift
        for ends in source.ends:
            add_all(sets, ends[~is_new], kept[~is_new])
            if self.favours_low_degrees:
                state.degrees[:] += count_keys(ends[~is_new], source.vertices)
        assignment = kept.copy()
        assignment[is_new] = self._placed(source, [ends[is_new] for ends in source.ends], sets, state)
        return assignment
