"""Copies of a graph that share its arrays, and have none of what was derived from them."""

import copy
from functools import cached_property

from ...graph.graph import Graph
from ...graph.topology import Topology

# A reordering makes `internal_of` as it goes, so that is part of the step's cost.
_DERIVED = {name for name, one in vars(Topology).items() if isinstance(one, cached_property)} - {
    "internal_of"
}


def fresh(graph: Graph) -> Graph:
    """As if just read: whoever needs its transpose, its degrees or a model's matrix pays for them."""
    topology = copy.copy(graph.topology)
    for name in _DERIVED:
        vars(topology).pop(name, None)
    return graph.with_parts(topology=topology)
