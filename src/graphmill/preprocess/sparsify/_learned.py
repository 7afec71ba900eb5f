"""What the learned sparsifiers share. The learning itself is in `training`, which is loaded by name."""

import importlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from ...errors import InputError
from ...gnn.column_roles import class_column, default_features, with_label
from ...gnn.features import features_of
from ...gnn.layer_edges import MOST_LAYERS
from ...gnn.leaks import refuse_leak
from ...gnn.model import Model
from ...gnn.registry import BUILT_IN
from ...gnn.selections import PREFIX, Choice, Selection, as_selected, from_listing, keys_of, masked
from ...graph.attachments import SplitDraw
from ...graph.derive import listed_by_source
from ...graph.graph import Graph
from ...graph.streamed import require_whole
from ...runtime.checks import one_of, whole_number
from ...runtime.extras import require
from ...runtime.phases import notice, phase
from .._checks import check_flag
from ..registry import step as named_step
from ..step import Step
from ._base import Proxy, Sparsification


@dataclass(frozen=True, kw_only=True)
class Learned(Sparsification):
    """It learns beside a `model` of that many `layers`, from the vertex columns `features` (several as
    `a/b`) and `labels`. In training, those of the model in training take their place.
    """

    learner: ClassVar[str]  # the module of `training` whose `learn(step, study)` gives the Choice

    model: str = "gcn"
    layers: int = 2
    features: str = ""
    labels: str = "y"
    epochs: int = 100
    seed: int = 0
    allow_label_feature: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        one_of("model", self.model, BUILT_IN)
        whole_number("layers", self.layers, 1, MOST_LAYERS)
        whole_number("epochs", self.epochs, 1)
        check_flag("allow_label_feature", self.allow_label_feature)
        if not (isinstance(self.features, str) and isinstance(self.labels, str)):
            raise InputError("features and labels must be the names of vertex columns")

    def objection(self) -> str:
        return "it learns by training a model; use it with train"

    def _own_task(self, graph: Graph) -> dict[str, Any]:
        columns = graph.vertex_columns
        label = class_column(graph) or self.labels if self.labels == Learned.labels else self.labels
        names: Any = self.features or default_features(graph, label)
        for what, is_there, usual in (
            ("labels", label in columns, label),
            ("features", names, "x"),
        ):
            if not is_there:
                raise InputError(
                    f"{self.name} learns from {what}, but the graph has no vertex column {usual!r}; "
                    f"add one, or name another with {what}=NAME"
                )
        names = names.split("/") if isinstance(names, str) and names not in columns else names
        own = {"model": self.model, "layers": self.layers, "labels": label, "seed": self.seed}
        return own | {"features": names}

    def _choose(self, graph: Graph, task: dict[str, Any]) -> Choice:
        require_whole(graph)
        with phase("import torch"):
            require("torch", "torch")
        trainer, learning, learner = (
            importlib.import_module(f"graphmill.training.{name}")
            for name in ("trainer", "edge_learning", self.learner)
        )
        with learning.studying(listed_by_source(graph), trainer.task_of(**task)) as study:
            choice = learner.learn(self, study)
        return choice._replace(masks=from_listing(graph, self.name, choice.masks))

    def transform(self, graph: Graph) -> tuple[Graph, dict[str, int]]:
        task = self._own_task(graph)
        labelled = with_label(graph, task["labels"])
        if not self.allow_label_feature:
            features = features_of(labelled, task["features"])
            refuse_leak(labelled, features, task["labels"], "the step allow_label_feature=true")
        thinned = masked(graph, self.name, self._choose(labelled, task).masks)
        split = graph.attachments.learned_split or SplitDraw(self.seed)
        return thinned.graph.with_attachments(learned_split=split), thinned.counts

    def for_training(self, task: dict[str, Any]) -> Step:
        features = "/".join(getattr(task["features"], "_columns", None) or ())
        own = replace(
            self, model=task["model"], layers=task["layers"], labels=task["labels"], features=features
        )
        return _ForTask(step=own, task=task)


@dataclass(frozen=True, kw_only=True)
class _ForTask(Proxy):
    step: Learned
    task: dict[str, Any]

    def transform(self, graph: Graph) -> tuple[Graph, dict[str, int]]:
        masks, weight_masks = self.step._choose(graph, self.task)
        thinned = masked(graph, self.name, masks)
        selection = Selection.of(self.name, masks, graph, thinned.graph)
        left = graph.attachments.for_training
        left = replace(
            left, selections=(*left.selections, selection), weight_masks=(*left.weight_masks, weight_masks)
        )
        if weight_masks:
            thinned.counts["dropped_weights"] = sum(int((~mask).sum()) for mask in weight_masks.values())
        return thinned.graph.with_attachments(for_training=left), thinned.counts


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
    waiting, result = list(model._selections), []
    for step in steps:
        is_saved = waiting and step.name == waiting[0].step
        if is_saved and step.parameters | {"seed": 0} != named_step(step.name).parameters:
            notice(f"the weights hold the edges that {step.name} chose, so its settings here change nothing")
        result.append(_recalled(step, waiting.pop(0)) if is_saved else step)
    is_unnamed = waiting and len(waiting) == len(model._selections) and not graph.topology.layouts
    if is_unnamed and waiting[0].fits(graph) and not waiting[0].is_done(graph):
        first = waiting.pop(0)
        if steps:
            graph = as_selected(graph, [first])
        else:
            result.append(_recalled(named_step(first.step), first))
    if len(waiting) == len(model._selections):
        return model, graph, result
    plain = {key: values for key, values in model.weights.items() if not key.startswith(PREFIX)}
    other = type(model)(plain | keys_of(waiting), **model.settings)
    other.origin, other._meaning, other._path = model.origin, model._meaning, model._path
    return other, graph, result
