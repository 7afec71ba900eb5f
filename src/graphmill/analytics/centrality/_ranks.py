"""The state of PageRank's iteration.

Only each vertex's *share* is stored: its rank divided by its outflow. Nobody pulls from a sink, so a sink's
share holds its whole rank.
"""

from typing import NamedTuple

from ...runtime.arrays import Array


class Ranks(NamedTuple):
    shares: Array
    next_shares: Array
    offsets: Array
    out_weights: Array  # the weight that leaves each vertex; empty if weights are ignored
    restart: Array  # where the walk jumps to; empty if anywhere alike
    base: float  # the rank that jumps; divided by the number of vertices if `restart` is empty
    damping: float


def outflow_of(vertex: int, state: Ranks) -> float:
    if len(state.out_weights):
        return state.out_weights[vertex]
    return float(state.offsets[vertex + 1] - state.offsets[vertex])
