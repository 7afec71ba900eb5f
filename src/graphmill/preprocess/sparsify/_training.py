"""Sparsify steps as training runs them. What they leave for it travels in their records."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ...errors import InputError
from ...gnn.selections import METHODS, Selection
from ...graph.graph import Graph
from ...graph.record import Record
from ...runtime.arrays import Array
from ..step import Step
from ._base import Proxy, Sparsification, remaining

EACH_EPOCH = "dropped_in_each_epoch"
MAY_LEAK = "allow_label_feature"  # a parameter of learned steps since splits are drawn by id


@dataclass(frozen=True, kw_only=True)
class EachEpoch(Proxy):
    """DropEdge that leaves the graph whole."""

    def transform(self, graph: Graph) -> tuple[Graph, dict[str, int]]:
        count = graph.num_edges if self.parameters["symmetric"] else graph.num_arcs
        return graph, {EACH_EPOCH: count - remaining(count, self.parameters["rate"])}


@dataclass(frozen=True)
class LearnedRecord(Record):
    """A store keeps only what any record has."""

    selection: Selection | None = field(default=None, compare=False, repr=False)
    weight_masks: dict[str, Array] = field(default_factory=dict, compare=False, repr=False)


def for_training(steps: Sequence[Step], task: dict[str, Any]) -> list[Step]:
    if sum(step.name == "sparsify:dropedge" for step in steps) > 1:
        raise InputError(
            "training makes one draw of sparsify:dropedge in each epoch; give it once, with one rate"
        )
    return [step.for_training(task) if isinstance(step, Sparsification) else step for step in steps]


def selections_of(graph: Graph) -> list[Selection]:
    return [one.selection for one in graph.history if isinstance(one, LearnedRecord) and one.selection]


class Draw(NamedTuple):
    """How a split that a graph lacks is drawn. Earlier releases went by position."""

    seed: int
    by_id: bool = True


def earlier_draw(graph: Graph) -> Draw | None:
    """If edges were learned before this training, the draw of any split which the graph lacked."""
    for one in graph.history:
        is_learned = one.step.removeprefix("sparsify:") in METHODS and not isinstance(one, LearnedRecord)
        if is_learned and (seed := one.parameters.get("seed")) is not None:
            return Draw(seed, MAY_LEAK in one.parameters)
    return None
