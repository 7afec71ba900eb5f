"""An approximation of DyGNN. The edges stay; models skip work as they run."""

from dataclasses import dataclass

from ...graph.attachments import Thresholds
from ...graph.graph import Graph
from ..checks import check_number
from ..traits import Cost
from .common.base import Sparsification


@dataclass(frozen=True, kw_only=True)
class DynamicPruning(Sparsification):
    """Skip redundant messages and settled vertices in inference: an approximation of DyGNN.

    It acts in the built-in models, from their second layer on. In training it changes only the reported
    accuracies. The idea is that of Chen et al. (DAC 2021), and the criteria are our own.

    A message is dropped once the cosine distance between its ends' rows is below `edge_threshold`. Its weight
    moves to the target's own loop, and it stays dropped in later layers. A vertex is frozen once a layer
    changes its row by less than `vertex_threshold` of the row's length. It keeps that row through the hidden
    layers that remain, so freezing needs at least four layers. On mini-batches each layer tests its messages
    anew, and nothing is frozen.

    A test costs more than the message, and DyGNN has hardware for it. Here a shallow model gets slower.
    """

    method = "dynamic-pruning"
    cost = Cost(vertex=0, arc=0)
    is_for_models = True
    edge_threshold: float = 0.02
    vertex_threshold: float = 0.1

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("edge_threshold", self.edge_threshold)
        check_number("vertex_threshold", self.vertex_threshold)

    def transform(self, graph: Graph) -> tuple[Graph, dict[str, int]]:
        return graph.with_attachments(thresholds=Thresholds(self.edge_threshold, self.vertex_threshold)), {}
