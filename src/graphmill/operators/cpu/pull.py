"""A round in which each wanted vertex looks for the frontier among its in-neighbours."""

from typing import Any

import numpy as np

from ...runtime import atomic
from ...runtime.intrinsics import count_ones, prefetch, stack_array
from ...runtime.jit import helper
from ..arcs import Arcs
from ..balance import row_at
from .plan import Plan, arc_readers
from .workspace import BUFFER, BY_VERTEX, FOUND, SCANNED, SIDE, Workspace, list_bits


def pull_body(plan: Plan) -> Any:
    visit, wanted, first_only = plan.visit, plan.wanted, plan.first_only
    edge_of, weight_of = arc_readers(plan)

    @helper
    def pull(start: int, stop: int, arcs: Arcs, state: Any, work: Workspace) -> None:
        side = work.cells[SIDE]
        bitmap, next_bitmap = work.bitmaps[side], work.bitmaps[1 - side]
        offsets, neighbors = arcs.offsets, arcs.neighbors
        if work.cells[BY_VERTEX]:
            start, stop = offsets[start] + start, offsets[stop] + stop
        row, last_row = row_at(offsets, start), row_at(offsets, stop)
        first_arc, last_arc = start - row, stop - last_row
        end_row = last_row + (last_row < len(offsets) - 1)
        candidates = stack_array(BUFFER, np.int64)
        found = scanned = word = 0
        word_index = row >> 6
        while row < end_row:
            # Candidates are gathered first, so that their rows can be fetched ahead of the scan.
            count, batch_end = 0, min(row + BUFFER, end_row)
            for first in range(row, batch_end, 64):
                bits = 0
                for step in range(min(batch_end - first, 64)):
                    dst = first + step
                    bits |= int(bool(wanted(dst, state)) & (offsets[dst + 1] > offsets[dst])) << step
                count = list_bits(bits, first, candidates, count)
            row = batch_end
            for index in range(count):
                if index + 16 < count:
                    prefetch(neighbors, offsets[candidates[index + 16]])
                dst = candidates[index]
                if dst >> 6 != word_index:
                    if word:
                        found += count_ones(word & ~atomic.bit_or(next_bitmap, word_index, word))
                    word_index, word = dst >> 6, 0
                begin = arc = offsets[dst] if offsets[dst] > first_arc else first_arc
                end = offsets[dst + 1] if offsets[dst + 1] < last_arc else last_arc
                while arc < end:
                    src = np.int64(neighbors[arc])
                    arc += 1
                    if bitmap[src >> 6] >> (src & 63) & 1 and visit(
                        src, dst, edge_of(arcs, arc - 1), weight_of(arcs, arc - 1), state
                    ):
                        word |= 1 << (dst & 63)
                        if first_only or not wanted(dst, state):
                            break
                scanned += arc - begin
        if word:
            found += count_ones(word & ~atomic.bit_or(next_bitmap, word_index, word))
        atomic.add(work.cells, FOUND, found)
        atomic.add(work.cells, SCANNED, scanned)

    return pull
