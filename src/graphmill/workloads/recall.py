"""The edges that a learned sparsifier chose for a model, applied again when it infers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..gnn.model import Model
from ..gnn.selections import PREFIX, Selection, as_selected, keys_of
from ..graph.graph import Graph
from ..preprocess.sparsify.common.base import Proxy
from ..preprocess.step import Step
from ..runtime.phases import notice
from .steps import step as named_step


@dataclass(frozen=True, kw_only=True)
class _Recalled(Proxy):
    """The saved choice where it fits; on any other graph the step learns anew."""

    selection: Selection

    def transform(self, graph: Graph) -> tuple[Graph, dict[str, int]]:
        if self.selection.is_done(graph):
            return graph.with_attachments(is_sparsified=True), {"dropped_edges": 0}
        if not self.selection.fits(graph):
            notice(f"the edges that {self.name} chose for this model are another graph's, so it learns anew")
            return self.step.transform(graph)
        thinned = self.selection.applied(graph)
        return thinned.graph, thinned.counts


def _recalled(step: Any, selection: Selection) -> Step:
    return _Recalled(step=replace(step, **selection.parameters), selection=selection)


def recall(model: Model, graph: Graph, steps: Sequence[Step]) -> tuple[Model, Graph, list[Step]]:
    """Moves the edges that a model saved out of it, so that they are timed and other steps build on them.

    A step that names the method applies them in place of learning. With no steps, one is added. Other steps
    get a graph that has them already.
    """
    waiting, result = list(model.edge_selections), []
    for step in steps:
        is_saved = waiting and step.name == waiting[0].step
        if is_saved and step.parameters | {"seed": 0} != named_step(step.name).parameters:
            notice(f"the weights hold the edges that {step.name} chose, so its settings here change nothing")
        result.append(_recalled(step, waiting.pop(0)) if is_saved else step)
    is_unnamed = waiting and len(waiting) == len(model.edge_selections) and not graph.topology.layouts
    if is_unnamed and waiting[0].fits(graph) and not waiting[0].is_done(graph):
        first = waiting.pop(0)
        if steps:
            graph = as_selected(graph, [first])
        else:
            result.append(_recalled(named_step(first.step), first))
    if len(waiting) == len(model.edge_selections):
        return model, graph, result
    plain = {key: values for key, values in model.weights.items() if not key.startswith(PREFIX)}
    other = type(model)(plain | keys_of(waiting), **model.settings)
    other.origin, other.input_record, other.weights_path = (
        model.origin,
        model.input_record,
        model.weights_path,
    )
    return other, graph, result
