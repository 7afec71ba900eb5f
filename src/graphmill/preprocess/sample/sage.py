"""GraphSAGE's neighbour sampling.

Result: for each vertex, min(s, d) of its d in-neighbours, uniformly, each weighing d over the number drawn.
Method: Floyd's algorithm, so a hub costs s and not d. O(edges drawn).

Paper: Hamilton, Ying and Leskovec, "Inductive Representation Learning on Large Graphs", NeurIPS 2017. Its
code first pads or trims every list to 128; drawing without replacement, and by relation, are not from it.
"""

from dataclasses import dataclass

from ...graph.graph import Graph
from ...runtime.arrays import Array
from .common.arcs import Arcs
from .common.drawing import Picks, pick
from .common.nodewise import ByFanout, WithFanouts


@dataclass(frozen=True, kw_only=True)
class Sage(WithFanouts):
    """A fixed number of neighbours for each vertex at each hop.

    It draws as many as the fan-out, or all if the vertex has fewer. With `replace` it draws exactly the
    fan-out. A hub costs no more than any other vertex.
    """

    method = "sage"
    replace: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self._truth("replace")

    def sampler(self, graph: Graph) -> "SageSampler":
        return SageSampler(graph, self)


class SageSampler(ByFanout[Sage]):
    def _draw(
        self, arcs: Arcs, starts: Array, lengths: Array, owners: Array, fanouts: Array, key: int
    ) -> Picks:
        return pick(arcs, starts, lengths, owners, fanouts, key, self.step.replace)
