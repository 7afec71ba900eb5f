"""Features that a command was given, made the column that its quantize steps pack."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..graph.graph import Graph
from ..graph.lineage import Part
from ..graph.packed_parts import Joined
from ..preprocess.quantize.common.base import Quantization
from ..preprocess.step import Step
from .features import Features
from .model import Model

_COLUMN = "x"


def with_features(
    graph: Graph, values: Any, parts: Sequence[Part], others: dict[str, Any] | None = None
) -> Graph:
    """With a matrix, dense or SciPy's, as the column `x`. A mapped one stays in its file."""
    column = values if isinstance(values, np.ndarray) else Joined.of([values])
    own: Any = graph.held_vertex_columns
    lineage = graph.lineage.without(others or ()).having({_COLUMN: parts})
    return graph.with_lineage(lineage, vertex_columns=own | ((others or {}) | {_COLUMN: column}))


def aimed_at(steps: Sequence[Step], names: Sequence[str]) -> list[Step]:
    """The quantize steps that name no column get these."""
    return [
        replace(step, column="/".join(names)) if isinstance(step, Quantization) and not step.column else step
        for step in steps
    ]


def bind_features(
    graph: Graph, features: Features | None, steps: Sequence[Step], model: Model | None = None
) -> tuple[Graph, list[Step]]:
    """After these steps on this graph, `features_of` turns `features` into the packed column.

    A step that `model` was trained after packs by the statistics that it had then.
    """
    if features is None or not any(isinstance(step, Quantization) for step in steps):
        return graph, list(steps)
    if features.column_names is None:
        graph, features.column_names = (
            with_features(graph, features._source(), features.column_parts),
            [_COLUMN],
        )
    aimed = aimed_at(steps, features.column_names)
    return graph, [
        _as_trained(step, model) if model and isinstance(step, Quantization) else step for step in aimed
    ]


def _as_trained(step: Quantization, model: Model) -> Quantization:
    if step.name in model.quantized_training.steps:
        return step.as_trained(model.input_record.statistics)
    rounding = model.input_record.rounding
    is_repeated = rounding and rounding.is_repeatable and rounding.name == step.name
    return step.as_trained(rounding.statistics) if rounding and is_repeated else step
