"""A model's runs, timed apart from what is done only once."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import InputError
from ..gnn.features import FEATURES, Features
from ..gnn.graph_matrices import ADJACENCY
from ..gnn.labels import class_scores
from ..gnn.model import Model
from ..graph.graph import Graph
from ..io.results import vertex_keys
from ..preprocess.traits import INDEXING, SET_UP
from ..runtime.arrays import Array
from ..runtime.gpu.device import DOWNLOAD, UPLOAD
from ..runtime.phases import COMPILE, Timeline, phase, progress, recording
from ..runtime.work import Meter, metering

_APART = (COMPILE, UPLOAD, DOWNLOAD, FEATURES, ADJACENCY, INDEXING, SET_UP, "transpose", "open device")


@dataclass(frozen=True)
class Inference:
    output: Array
    run_seconds: list[float]
    kernels: Meter  # summed over the runs


def _seconds(timeline: Timeline) -> float:
    return sum(seconds for name, seconds in timeline.seconds.items() if name not in _APART)


def time_inference(model: Model, graph: Graph, features: Features, mode: str, repeat: int) -> Inference:
    """Compilation, conversions and copies to and from a device are phases of their own, outside each run."""
    seconds = []
    with recording() as timeline, metering() as kernels:
        for run in range(repeat):
            output = None  # or two results would be alive at once
            with phase("infer"):
                progress(f"run {run + 1} of {repeat}")
                before = _seconds(timeline)
                output = model(graph, features, mode=mode)
            seconds.append(_seconds(timeline) - before)
    assert output is not None
    if not np.isfinite([output.min(initial=0), output.max(initial=0)]).all():
        raise InputError("the outputs overflow float32: the features or the weights are too large")
    return Inference(output, seconds, kernels)


def relative_difference(found: Array, expected: Array) -> float:
    """The largest difference, over the largest expected magnitude."""
    return float(np.abs(found - expected).max(initial=0) / (np.abs(expected).max(initial=0) or 1))


def result_table(graph: Graph, output: Array, as_predictions: bool) -> dict[str, Any]:
    if not as_predictions:
        return vertex_keys(graph) | {f"out_{at}": column for at, column in enumerate(output.T)}
    output = class_scores(output)
    probability = 1 / np.exp(output - output.max(axis=1, keepdims=True)).sum(axis=1)
    return vertex_keys(graph) | {"prediction": output.argmax(axis=1), "probability": probability}
