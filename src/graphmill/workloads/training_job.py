"""A training whose steps the caller applies, so that it can time them, or also train without them."""

from collections.abc import Sequence
from typing import Any

from ..gnn.binding import bind_features
from ..gnn.direction import direction_of
from ..gnn.features import Features
from ..gnn.leaks import refuse_leak
from ..gnn.model import Model
from ..graph.graph import Graph
from ..preprocess.sparsify.common.training import for_training
from ..preprocess.step import Step
from .train import task_of, train


class TrainingJob:
    """`options` are those of `train`. Apply `steps` to `graph`, and give the result to `fit`."""

    def __init__(
        self,
        kind: type[Model],
        graph: Graph,
        features: Features | None,
        steps: Sequence[Step],
        *,
        allow_label_feature: bool,
        **options: Any,
    ) -> None:
        if features and not allow_label_feature:  # before any step rounds the features or learns
            refuse_leak(graph, features, options["labels"])
        self._kind, self._features, self._options = kind, features, options
        self.graph, bound = bind_features(graph, features, steps)
        self.steps = for_training(bound, task_of(kind, features, **options))

    def fit(self, graph: Graph, **changes: Any) -> Model:
        model = train(self._kind, graph, self._features, allow_label_feature=True, **self._options | changes)
        model.origin |= direction_of(self.graph)  # as it was before the steps
        return model
