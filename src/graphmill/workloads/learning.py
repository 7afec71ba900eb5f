"""What the learned sparsifiers share. The learning itself is in `training`, and needs PyTorch."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any

from ..errors import InputError
from ..gnn.column_roles import class_column, default_features, with_label
from ..gnn.features import features_of
from ..gnn.layer_edges import MOST_LAYERS
from ..gnn.leaks import refuse_leak
from ..gnn.registry import BUILT_IN
from ..gnn.selections import Choice, Selection, from_listing, masked
from ..graph.attachments import SplitDraw
from ..graph.derive import listed_by_source
from ..graph.graph import Graph
from ..graph.streamed import require_whole
from ..preprocess.checks import check_flag
from ..preprocess.sparsify.common.base import Proxy, Sparsification
from ..preprocess.step import Step
from ..runtime.checks import one_of, whole_number
from ..runtime.extras import require
from ..runtime.phases import phase
from ..training.study import Study

# Of the model that a step learns beside when it runs outside `train`.
_OWN_SIZES = {"hidden": 16, "outputs": None, "heads": 1}
_OWN_RECIPE = {"epochs": 200, "learning_rate": 0.01, "weight_decay": 5e-4, "dropout": 0.5, "patience": 50}


@dataclass(frozen=True, kw_only=True)
class Learned(Sparsification):
    """It learns beside a `model` of that many `layers`, from the vertex columns `features` (several as
    `a/b`) and `labels`. In training, those of the model in training take their place.
    """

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
        return _OWN_SIZES | _OWN_RECIPE | own | {"features": names}

    @abstractmethod
    def _learn(self, study: Study) -> Choice: ...

    def _choose(self, graph: Graph, task: dict[str, Any]) -> Choice:
        require_whole(graph)
        with phase("import torch"):
            require("torch", "torch")
        from ..training.edge_learning import studying

        with studying(listed_by_source(graph), task) as study:
            choice = self._learn(study)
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
        features = "/".join(getattr(task["features"], "column_names", None) or ())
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
