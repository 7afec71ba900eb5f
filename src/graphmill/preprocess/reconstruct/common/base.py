"""What reconstructions share."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from ....errors import LimitError
from ....graph.csr import Csr, copy_runs, make_csr, offsets_of
from ....graph.graph import Graph
from ....graph.grouping import Grouping, inverse_permutation
from ....graph.merged import Merged
from ....runtime.arrays import Array
from ....runtime.checks import whole_number
from ....runtime.jit import kernel
from ...step import Step
from ...traits import Cost, Role


def additions(rows: Csr) -> int:
    return int(np.maximum(rows.degrees() - 1, 0).sum())


def _split(arcs: Csr, max_degree: int) -> tuple[Csr, Csr]:
    """The arcs that may be merged; and the loops, repeats and long rows, which stay as they are."""
    rows, sources = arcs.sources(), arcs.neighbors
    free = (sources != rows) & np.repeat(arcs.degrees() <= max_degree, arcs.degrees())
    free[1:] &= (sources[1:] != sources[:-1]) | (rows[1:] != rows[:-1])  # the rows are sorted

    def part(chosen: Array) -> Csr:
        return make_csr(offsets_of(np.bincount(rows[chosen], minlength=arcs.num_rows)), sources[chosen])

    return part(free), part(~free)


@kernel
def _find_depths(pairs: Array, size: int, depths: Array) -> None:
    for made in range(len(pairs)):
        one, other = depths[pairs[made, 0]], depths[pairs[made, 1]]
        depths[size + made] = 1 + (one if one > other else other)


def _layout(rewritten: Csr, untouched: Csr, pairs: Array) -> Merged:
    size, depths = rewritten.num_rows, np.zeros(rewritten.num_rows + len(pairs), np.int32)
    _find_depths(pairs, size, depths)
    by_depth = Grouping(depths, int(depths.max(initial=0)) + 1)
    order = by_depth.order()
    new_of_old, offsets = inverse_permutation(order), rewritten.offsets + untouched.offsets
    inputs = np.empty(offsets[-1], np.int32)
    copy_runs(new_of_old[rewritten.neighbors], rewritten.offsets, rewritten.degrees(), inputs, offsets)
    copy_runs(
        untouched.neighbors, untouched.offsets, untouched.degrees(), inputs, offsets[1:] - untouched.degrees()
    )
    arrays = {
        "pairs": new_of_old[pairs[order[size:] - size]].reshape(-1),
        "levels": by_depth.offsets[1:] - size,
    }
    return Merged({}, arrays | {"offsets": offsets, "inputs": inputs})


@dataclass(frozen=True, kw_only=True)
class Reconstruction(Step):
    """Counting pairs costs the square of a row's length, so rows above `max_degree` are left alone."""

    family = "reconstruct"
    role = Role.MERGED
    cost = Cost(vertex=1000, arc=100, pair=50, doubt=4)
    is_for_models = True
    makes_layout = True
    max_degree: int = 512

    def __post_init__(self) -> None:
        whole_number("max_degree", self.max_degree, 2, 2**31)

    @abstractmethod
    def merge(self, rows: Csr) -> tuple[Csr, Array]:
        """The rows rewritten, and the pair of each new vertex."""

    def transform(self, graph: Graph) -> tuple[Graph, dict[str, int]]:
        topology = graph.topology
        if topology.num_vertices + topology.num_arcs // 2 >= 2**31:
            raise LimitError(
                f"{self.name} numbers real and virtual vertices in 31 bits; this graph is too large"
            )
        arcs = topology.incoming if graph.directed else topology.sorted_outgoing
        free, untouched = _split(arcs, self.max_degree)
        rewritten, pairs = self.merge(free)
        layout = _layout(rewritten, untouched, pairs)
        counts = {
            "virtual_vertices": len(pairs),
            "additions_before": additions(arcs),
            "additions_after": additions(layout.inputs) + len(pairs),
            "long_rows_left": int((arcs.degrees() > self.max_degree).sum()),
        }
        return graph.with_parts(topology=topology.with_layout(layout)), counts
