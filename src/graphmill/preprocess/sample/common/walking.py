"""One step of many random walks at once."""

import numpy as np

from ....graph.csr import Csr
from ....graph.graph import Graph
from ....runtime.arrays import Array
from .arcs import Arcs
from .drawing import uniforms


def reverse_of(graph: Graph) -> Csr | None:
    """The arcs out of each position, unless they are the same as those into it."""
    return graph.topology.listing if graph.directed else None


def step(arcs: Arcs, at: Array, key: int, outgoing: Csr | None = None) -> tuple[Array, Array]:
    """A uniform in-neighbour of each vertex, or with `outgoing` a neighbour either way; and which had one.

    A vertex that has none stays where it is.
    """
    starts, inward = arcs.ranges(at)
    degrees = inward
    if outgoing is not None:
        degrees = inward + outgoing.offsets[at + 1] - outgoing.offsets[at]
    picks = (uniforms(key, len(at)) * degrees).astype(np.int64)
    reached, back = at.copy(), picks < inward
    reached[back] = arcs.neighbors[starts[back] + picks[back]]
    if outgoing is not None:
        on = (picks < degrees) & ~back
        reached[on] = outgoing.neighbors[outgoing.offsets[at[on]] + picks[on] - inward[on]]
    return reached, degrees > 0
