"""Edges placed one at a time, each where its ends have copies already unless that part is heavy.

Among parts that hold the same ends of an edge, the lightest scores best. So there are four candidates: the
lightest with both ends, with the one, with the other, and of all.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from ....graph.grouping import count_keys
from ....runtime.arrays import Array, index_dtype
from ....runtime.intrinsics import prefetch, trailing_zeros
from ....runtime.jit import helper, kernel
from ....runtime.random import stream
from ...traits import Cost
from .base import VertexCut
from .groups import capacity
from .sets import AHEAD, Sets, add, add_all, empty_sets, has, list_members
from .shuffle import Shuffle
from .source import UNPLACED, Column, Source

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
def _least_rank(sets: Sets, vertex: int, other: int, state: State) -> int:
    """Among the parts that hold both vertices, which may be the same one."""
    least = _NONE
    for word in range(sets.words):
        bits = sets.bits[vertex * sets.words + word] & sets.bits[other * sets.words + word]
        while bits:
            least, bits = min(least, state.ranks[64 * word + trailing_zeros(bits)]), bits & (bits - 1)
    if not sets.words:
        if sets.offsets[vertex + 1] - sets.offsets[vertex] > sets.offsets[other + 1] - sets.offsets[other]:
            vertex, other = other, vertex
        for part in state.listed[: list_members(sets, vertex, state.listed)]:
            if state.ranks[part] < least and has(sets, other, part):
                least = state.ranks[part]
    return least


@helper
def _best_rank(
    sets: Sets, source: int, target: int, state: State, with_both: int, lightest: int, most: int
) -> int:
    source_gain = target_gain = 1.0
    if len(state.degrees):
        share = state.degrees[source] / (state.degrees[source] + state.degrees[target])
        source_gain, target_gain = 2 - share, 1 + share
    weight, best, highest = state.balance_weight / (1 + most - (lightest >> state.shift)), _NONE, -1.0
    for rank, gain in (
        (with_both, source_gain + target_gain),
        (_least_rank(sets, source, source, state), source_gain),
        (_least_rank(sets, target, target, state), target_gain),
        (lightest, 0.0),
    ):
        score = gain + weight * (most - (rank >> state.shift))
        if rank >> state.shift < state.cap and (-score, rank) < (-highest, best):
            best, highest = rank, score
    return best


@kernel
def _place(sources: Array, targets: Array, sets: Sets, state: State, out: Array) -> None:
    ranks, shift, degrees, part_bits = state.ranks, state.shift, state.degrees, (1 << state.shift) - 1
    least, most, lightest = _NONE, 0, 0
    for rank in ranks:
        least, most = min(least, rank >> shift), max(most, rank >> shift)
    for edge in range(len(out)):
        if edge + AHEAD < len(out):
            prefetch(sets.bits, targets[edge + AHEAD] * sets.words)
            prefetch(sets.bits, sources[edge + AHEAD] * sets.words)
            prefetch(degrees, targets[edge + AHEAD])
            prefetch(degrees, sources[edge + AHEAD])
        source, target = sources[edge], targets[edge]
        if len(degrees):
            degrees[source] += 1
            degrees[target] += 1
        best = _least_rank(sets, source, target, state)
        # Most edges find a part with both ends, and only a weight above 1 could make another one win.
        if best >> shift >= state.cap or state.balance_weight > 1:
            while ranks[lightest] >> shift > least:  # loads only rise, so this goes round once for each level
                lightest += 1
                if lightest == len(ranks):
                    least, lightest = least + 1, 0
            best = _best_rank(sets, source, target, state, best, ranks[lightest], most)
            add(sets, source, best & part_bits)
            add(sets, target, best & part_bits)
        out[edge] = best & part_bits
        ranks[best & part_bits] = best + (1 << shift)
        most = max(most, (best >> shift) + 1)


@dataclass(frozen=True, kw_only=True)
class EdgeStream(VertexCut):
    """Both the cap and the shuffle guard against a stream in breadth-first order, which fills one part."""

    favours_low_degrees: ClassVar[bool]
    cost = Cost(vertex=110, arc=20)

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

        if not self.shuffle:
            return source.column(placed(ends), len(ends[0]))
        shuffle = Shuffle(source, ends, stream(self.seed, "edge stream"))
        return shuffle.restored(source.column(placed(shuffle.take_ends()), len(ends[0])))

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
