"""A model on a graph that is still to be prepared: its runs, accuracy, results and comparison."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import InputError
from ..gnn.binding import bind_features
from ..gnn.features import features_of
from ..gnn.layouts import refuse_merged
from ..gnn.model import Model
from ..gnn.models.stack import attends, follows_layouts
from ..gnn.passing import FUSED
from ..gnn.registry import BUILT_IN
from ..graph.graph import Graph
from ..interop.frameworks.running import FrameworkRun, run_in_framework
from ..preprocess.step import Step
from ..preprocess.traits import Role
from ..runtime.arrays import Array
from ..runtime.gpu.choice import on_device
from ..training.scoring import scorer
from ..workloads.recall import recall
from . import comparison
from .inference import Inference, result_table, time_inference


@dataclass(frozen=True)
class Runner:
    """How and where a model runs. A `framework` runs it once more, after graphmill has."""

    mode: str = FUSED
    device: str = "cpu"
    framework: str | None = None

    def refuse_steps(self, kind: type[Model], steps: Sequence[Step]) -> None:
        """Those that cannot serve, before a long read."""
        if attends(kind) and any(step.role is Role.MERGED for step in steps):
            refuse_merged(kind.name)
        if self.framework and any(step.family == "sample" for step in steps):
            raise InputError(
                f"--framework {self.framework} runs on the whole graph; "
                "leave out either it or the sample step"
            )

    def needs_whole_graph(self, kind: type[Model]) -> str | None:
        """What cannot run on blocks, if anything."""
        causes = {
            kind.name: not follows_layouts(kind),
            f"--mode {self.mode}": self.mode != FUSED,
            f"--framework {self.framework}": self.framework is not None,
            f"--device {self.device}": self.device != "cpu",
        }
        return next((cause for cause, applies in causes.items() if applies), None)


class InferenceJob:
    """Apply `steps` to `graph`, and give the result to the methods.

    The steps reuse the edges and statistics that the model saved, and pack the features that it will read.
    """

    def __init__(
        self, model: Model, graph: Graph, features: Any, steps: Sequence[Step], runner: Runner
    ) -> None:
        self._as_loaded, self._runner = model, runner
        self.model, graph, steps = recall(model, graph, steps)
        self.features = features_of(graph, features)
        self.graph, self.steps = bind_features(graph, self.features, steps, self.model)

    @property
    def workload(self) -> dict[str, Any]:
        """What an `auto` step asks."""
        name = self.model.name
        return {"workload": name if name in BUILT_IN else "model", "width": self.model.widest_layer()}

    def baseline(self) -> Graph:
        """With no steps to leave out, it is the graph without those that a store holds."""
        return self.graph if self.steps else comparison.unprepared(self.graph)

    def run(self, prepared: Graph, repeat: int) -> tuple[Inference, FrameworkRun | None]:
        model, mode, device = self.model, self._runner.mode, self._runner.device
        with on_device(device):
            ours = time_inference(model, prepared, self.features, mode, repeat)
        if not (name := self._runner.framework):
            return ours, None
        return ours, run_in_framework(
            name, model, prepared, self.features, mode=mode, device=device, repeat=repeat
        )

    def scorer(self, labelled: Graph, label: str | None, prepared: Graph) -> Callable[[Any], float | None]:
        """Gives an output's test accuracy, or None if there can be none."""
        return scorer(self._as_loaded, labelled, label, "test", prepared) or (lambda _output: None)

    def table(self, output: Array, values: str | None) -> dict[str, Any]:
        """`values` is "predictions" or "embeddings"; by default the first if `train` made the weights."""
        as_predictions = values == "predictions" if values else "classes" in self.model.origin
        table = result_table(self.graph, output, as_predictions)
        if as_predictions and (names := self._as_loaded.recorded_class_names()):
            table["class_name"] = np.array(names, object)[table["prediction"]]
        return table

    def compare(self, baseline: Graph, prepared: Graph, **options: Any) -> comparison.Comparison:
        def workload(graph: Graph) -> Array:
            return self.model(graph, self.features, mode=self._runner.mode, device=self._runner.device)

        return comparison.compare(workload, baseline, prepared, **options)
