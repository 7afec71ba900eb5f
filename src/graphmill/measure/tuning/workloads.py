"""An algorithm, a model or a function, in the one shape that the tuner runs and checks."""

import copy
import inspect
from collections.abc import Callable
from typing import Any

from ...analytics.registry import ALGORITHMS
from ...errors import InputError, VerificationError
from ...gnn.binding import bind_features
from ...gnn.column_roles import with_label
from ...gnn.features import RANDOM_WIDTH, Features, features_of, random_features
from ...gnn.labels import LABELS, class_scores, has_labels
from ...gnn.matching import label_for
from ...gnn.model import Model
from ...gnn.models.stack import follows_layouts
from ...gnn.passing import FUSED, MODES
from ...gnn.registry import random_model
from ...graph.graph import Graph
from ...graph.views import feature_column
from ...preprocess.step import Step
from ...preprocess.traits import Role
from ...runtime.checks import one_of
from ...runtime.gpu.choice import CPU, current_device, on_device
from ...runtime.phases import notice
from ...training.scoring import scorer
from ...workloads.auto.estimates import MODEL, OTHER
from ...workloads.auto.step import workload_name
from . import agreement


class Workload:
    """Any function of a graph. `score` gives a result's accuracy, where there is one."""

    kind, has_verifier, has_random_features = OTHER, False, False
    features = width = 0  # of a model's input rows, and of those that it aggregates

    def __init__(self, name: str, run: Callable[[Graph], Any], score: Callable[[Any], Any] | None) -> None:
        self.name, self.run, self.score = name, run, score

    def unsuitable(self, step: Step) -> str | None:
        """Why the step cannot help, if that is plain without a trial."""
        if current_device() and "gpu" not in step.devices:
            return "a GPU does not use its blocks"
        return step.objection()

    def apply(self, step: Step, graph: Graph) -> Graph:
        return step(graph)

    def is_right(self, graph: Graph, result: Any) -> bool:
        """By a verifier, if `has_verifier`."""
        return False

    def loss(self, expected: Any, found: Any) -> tuple[float | None, float | None]:
        """The output error, and the loss that stands in where there is no accuracy."""
        return agreement.output_loss(expected, found)


class AlgorithmWorkload(Workload):
    """One run calls it once with each set of options."""

    has_verifier = True

    def __init__(self, name: str, calls: list[dict[str, Any]], score: Callable[[Any], Any] | None) -> None:
        function = ALGORITHMS[name].run

        def run(graph: Graph) -> Any:
            results = [function(graph, **options) for options in calls]
            return results if len(calls) > 1 else results[0]

        super().__init__(name, run, score)
        self.kind, self._calls = ALGORITHMS[name].access, calls

    def unsuitable(self, step: Step) -> str | None:
        return "it is for models" if step.is_for_models else super().unsuitable(step)

    def is_right(self, graph: Graph, result: Any) -> bool:
        """Parents, colours and communities may differ from the baseline's and still be right."""
        try:
            with on_device(CPU):
                for options, one in zip(self._calls, result if self._calls[1:] else [result], strict=True):
                    ALGORITHMS[self.name].verify(graph, one, **options)
        except VerificationError:
            return False
        return True


class ModelWorkload(Workload):
    kind = MODEL

    def __init__(
        self, graph: Graph, model: Model, features: Features, mode: str, score: Callable[[Any], Any] | None
    ) -> None:
        self._model, self._features, self._mode = model, features, one_of("mode", mode, MODES)
        self._was_packed = bool(graph.attachments.packing) or features.packed is not None
        self.features, self.width = model.inputs, model.widest_layer()
        super().__init__(model.name, self._infer, score)

    def _infer(self, graph: Graph) -> Any:
        is_packed_here = not self._was_packed and graph.attachments.packing
        features = (self._features.column_names or "x") if is_packed_here else self._features
        return self._model(graph, features, mode=self._mode)

    def unsuitable(self, step: Step) -> str | None:
        if step.shrinks == "features" and self._was_packed:
            return "the features are packed already"
        if step.shrinks == "features" and self.has_random_features:
            return "the features are random, so what it loses would say nothing about yours"
        if step.role is Role.BLOCKS and (self._mode != FUSED or not follows_layouts(type(self._model))):
            return "only gcn, gin and sage in mode fused use blocks"
        if step.role is Role.MERGED and not follows_layouts(type(self._model)):
            return "only gcn, gin and sage use merged neighbours"
        return super().unsuitable(step)

    def apply(self, step: Step, graph: Graph) -> Graph:
        graph, (step,) = bind_features(graph, copy.copy(self._features), [step], self._model)
        return step(graph)

    def loss(self, expected: Any, found: Any) -> tuple[float | None, float | None]:
        """A classifier cannot lose more accuracy than the share of its predictions that change."""
        error, loss = super().loss(expected, found)
        if "classes" in self._model.origin:
            before, after = (class_scores(out).argmax(axis=1) for out in (expected, found))
            loss = float((before != after).mean())
        return error, loss


def validation_score(labelled: Graph, label: str | None, model: Model) -> Callable[[Any], Any] | None:
    """Choosing steps is a kind of training, so the test split stays unseen."""
    return scorer(model, labelled, label, "val")


def default_sources(graph: Graph) -> dict[str, Any]:
    """The vertex with the most out-edges, since a search from just any may end at once."""
    busiest = graph.ids[[graph.degrees().argmax()]].tolist() if graph.num_vertices else []
    return {"source": busiest[0] if busiest else None, "sources": busiest}


def _algorithm_options(graph: Graph, name: str, options: dict[str, Any], seed: int) -> dict[str, Any]:
    parameters = ALGORITHMS[name].parameters
    for key in options:
        one_of(f"option of {name}", key, [one for one in parameters if one != "device"])
    needed = [key for key, one in parameters.items() if one.default is inspect.Parameter.empty]
    defaults = default_sources(graph)
    given = {key: defaults[key] for key in needed if key in defaults} | options
    if lacking := [key for key in needed if key not in given]:
        raise InputError(f"{name} needs {lacking[0]}=")
    return ({"seed": seed} if "seed" in parameters else {}) | given


def _for_model(graph: Graph, model: Any, score: Any, is_lossy: bool, seed: int, options: Any) -> Workload:
    for key in options:
        one_of("option of a model", key, ("features", "mode"))
    given, invents = options.get("features"), False
    if isinstance(model, str):
        invents = given is None and feature_column(graph) is None
        given = random_features(graph.num_vertices, RANDOM_WIDTH, seed) if invents else given
        features = features_of(graph, given)
        model = random_model(model, features.shape[1], seed=seed)
        what = "weights and features" if invents else "weights"
        notice(f"the {what} are random; to tune a model of yours, pass it")
    else:
        features = model.matched_features(graph, given)
    column = label_for(model, graph) or LABELS
    if score is None and is_lossy and has_labels(graph, column):
        score = validation_score(with_label(graph, column), column, model)
    workload = ModelWorkload(graph, model, features, options.get("mode", FUSED), score)
    workload.has_random_features = invents
    return workload


def workload_of(
    graph: Graph, given: Any, options: dict[str, Any], *, score: Any, is_lossy: bool, seed: int
) -> Workload:
    """From what `tune` takes."""
    if isinstance(given, str) and (given := workload_name(given)) in ALGORITHMS:
        return AlgorithmWorkload(given, [_algorithm_options(graph, given, options, seed)], score)
    if isinstance(given, str | Model):
        return _for_model(graph, given, score, is_lossy, seed, options)
    if not callable(given):
        raise InputError(f"the workload must be a name, a model or a function of a graph, not {given!r}")
    name = getattr(given, "__name__", type(given).__name__)
    if (own := name.replace("_", "-")) in ALGORITHMS and ALGORITHMS[own].run is given:
        return workload_of(graph, own, options, score=score, is_lossy=is_lossy, seed=seed)
    return Workload("the function" if name == "<lambda>" else name, lambda on: given(on, **options), score)
