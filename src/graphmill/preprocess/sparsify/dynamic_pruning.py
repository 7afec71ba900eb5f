"""An approximation of DyGNN. The edges stay; models skip work as they run (gnn/skipping.py)."""

from dataclasses import dataclass

from ...graph.attachments import Thresholds
from ...graph.graph import Graph
from .._checks import check_number
from ..traits import Cost
from ._base import Sparsification


@dataclass(frozen=True, kw_only=True)
class DynamicPruning(Sparsification):
    """Skip redundant messages and settled vertices in inference: an approximation of DyGNN.

    `edge_threshold` is a cosine distance, and `vertex_threshold` a change relative to the row's length.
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
