"""Sparsify steps as training runs them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ....errors import InputError
from ....graph.graph import Graph
from ...step import Step
from .base import Proxy, Sparsification, remaining


@dataclass(frozen=True, kw_only=True)
class EachEpoch(Proxy):
    """DropEdge that leaves the graph whole, and its draws to training."""

    def transform(self, graph: Graph) -> tuple[Graph, dict[str, int]]:
        count = graph.num_edges if self.parameters["symmetric"] else graph.num_arcs
        left = replace(graph.attachments.for_training, edge_dropping=self.settings)
        counts = {"dropped_in_each_epoch": count - remaining(count, self.parameters["rate"])}
        return graph.with_attachments(is_sparsified=True, for_training=left), counts


def for_training(steps: Sequence[Step], task: dict[str, Any]) -> list[Step]:
    steps = [step.for_training(task) if isinstance(step, Sparsification) else step for step in steps]
    if sum(isinstance(step, EachEpoch) for step in steps) > 1:
        raise InputError(
            "training makes one draw of sparsify:dropedge in each epoch; give it once, with one rate"
        )
    return steps
