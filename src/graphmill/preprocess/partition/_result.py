"""A partition of a graph, with its quality."""

from collections.abc import Mapping

import numpy as np

from ...runtime.arrays import Array, frozen
from ...runtime.phases import phase
from ._base import Partitioning
from ._metrics import edge_cut_metrics
from ._source import Column, Source


class Partition:
    """What `graphmill.partition` returns."""

    def __init__(self, source: Source, step: Partitioning, assignment: Column) -> None:
        self.step, self.parts = step, step.parts
        self.assignment: Array = frozen(assignment) if isinstance(assignment, np.ndarray) else assignment
        with phase("measure parts"):
            self.metrics: Mapping[str, float] = edge_cut_metrics(source, assignment, self.parts)
