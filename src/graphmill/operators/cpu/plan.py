"""The compiled functions of a traversal, and what they read of an arc."""

from typing import Any, NamedTuple

import numpy as np

from ...runtime.jit import helper
from ..arcs import Arcs


@helper
def always(_vertex: int, _state: Any) -> bool:
    return True


@helper
def nothing(_state: Any) -> None:
    return


class Plan(NamedTuple):
    """What a kernel is specialised on."""

    first_only: bool
    reads_edge: bool
    reads_weight: bool
    emits_edges: bool
    visit: Any
    wanted: Any = always
    screen: Any = None
    after_round: Any = nothing
    refill: Any = None
    begin_refill: Any = None
    take: Any = None
    settle: Any = None


def arc_readers(plan: Plan) -> tuple[Any, Any]:
    reads_edge, reads_weight = plan.reads_edge, plan.reads_weight

    @helper
    def edge_of(arcs: Arcs, arc: int) -> int:
        return arcs.edges[arc] if reads_edge and len(arcs.edges) else arc

    @helper
    def weight_of(arcs: Arcs, arc: int) -> float:
        return np.float64(arcs.weights[arc]) if reads_weight and len(arcs.weights) else 1.0

    return edge_of, weight_of
