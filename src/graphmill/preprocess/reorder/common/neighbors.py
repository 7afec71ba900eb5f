"""Rows as sets: the reorderings that follow a graph's shape count each neighbour once."""

import numpy as np

from ....graph.csr import Csr, make_csr, offsets_of
from ....graph.topology import Topology
from ....runtime.arrays import Array
from ....runtime.parallel import parallel
from ....runtime.threads import get_threads

_SMALLEST_SLICE = 1 << 12


@parallel
def _collect(
    start: int, stop: int, parts: tuple[Csr, ...], loops: bool, size: int, marks: Array, at: Array, out: Array
) -> None:
    """Write each row's distinct neighbours from `at[row]`; if `out` is empty, count them into `at`."""
    last_row, writing = marks[start // size], len(out) > 0
    for row in range(start, stop):
        count = 0
        if not loops:
            last_row[row] = row + 1
        for csr in parts:
            for arc in range(csr.offsets[row], csr.offsets[row + 1]):
                neighbor = csr.neighbors[arc]
                is_new = last_row[neighbor] != row + 1
                last_row[neighbor] = row + 1
                if writing and is_new:
                    out[at[row] + count] = neighbor
                count += is_new
        if not writing:
            at[row] = count


def neighbor_sets(*parts: Csr, loops: bool = False) -> Csr:
    """Each row's distinct neighbours in any of `parts`, in their order; itself only with `loops`."""
    rows, dtype = parts[0].num_rows, parts[0].neighbors.dtype
    arcs = sum(len(csr.neighbors) for csr in parts)
    # More slices would spend more memory on marks than on the arcs.
    slices = max(1, min(get_threads(), rows // _SMALLEST_SLICE, arcs // max(rows, 1)))
    size = max(1, -(-rows // slices))
    counts = np.empty(rows, np.int64)
    _collect(
        rows, parts, loops, size, np.zeros((slices, rows), dtype), counts, np.empty(0, dtype), grain=size
    )
    if len(parts) == 1 and counts.sum() == arcs:
        return parts[0]
    offsets = offsets_of(counts)
    out = np.empty(offsets[-1], dtype)
    if len(out):
        _collect(rows, parts, loops, size, np.zeros((slices, rows), dtype), offsets, out, grain=size)
    return make_csr(offsets, out)


def symmetrized(topology: Topology) -> Csr:
    """With no direction, loops or repeats."""
    if topology.directed:
        return neighbor_sets(topology.outgoing, topology.incoming)
    return neighbor_sets(topology.outgoing)
