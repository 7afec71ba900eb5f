"""Reverse Cuthill-McKee.

Result: an order of small bandwidth. Method: with no direction, loops or repeats, search each component
breadth first, appending each vertex's unseen neighbours by rising degree; then reverse it all. The search
starts again from a least-degree vertex of its last level while that makes it deeper. The two ends of a mesh
can differ by half in bandwidth, so the narrowest of these searches is kept, not the last. O(n + m log d).

Papers: Cuthill and McKee, "Reducing the Bandwidth of Sparse Symmetric Matrices", ACM 1969; George and Liu,
"An Implementation of a Pseudoperipheral Node Finder", ACM TOMS 1979.
"""

from dataclasses import dataclass

from ...graph.topology import Topology
from ...runtime.arrays import Array
from ...runtime.jit import kernel
from ..traits import Cost
from .common.base import Reordering
from .common.cuthill_mckee import add_level, new_search, sweeps
from .common.neighbors import symmetrized
from .common.slices import in_slices

_order_components = kernel(sweeps(add_level))


@dataclass(frozen=True, kw_only=True)
class ReverseCuthillMcKee(Reordering):
    """Breadth first from a far vertex, reversed: a small bandwidth.

    It searches each component three to eight times, on one thread; the first search only finds a start. Like
    any such heuristic it depends on the labels. Under some labellings SciPy's start, a vertex of least
    degree, gives a narrower band.
    """

    method = "rcm"
    cost = Cost(vertex=70, arc=14)
    gathers = "bands"

    def order(self, topology: Topology) -> Array:
        search = new_search(symmetrized(topology))
        in_slices(_order_components, topology.num_vertices, (search, 0), "vertices ordered")
        return search.order
