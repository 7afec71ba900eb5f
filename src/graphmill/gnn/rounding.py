"""Quantize steps that only round, but round each row by the whole graph. A model runs without them too."""

from typing import Any, NamedTuple

from ..errors import InputError
from ..graph.graph import Graph
from ..graph.packed import PackedMatrix, Statistics
from ..preprocess.catalog import step_of
from .packed_features import agree, other_statistics, statistics_of


class Rounding(NamedTuple):
    """Such a step, as it packed the features that a model was trained on."""

    name: str
    parameters: dict[str, Any]
    statistics: Statistics

    @classmethod
    def of(cls, graph: Graph, packed: PackedMatrix | None) -> "Rounding | None":
        for name, parameters in reversed(graph.attachments.packing):
            if statistics := statistics_of(packed, name):
                return cls(name, dict(parameters), statistics)
        return None

    @classmethod
    def from_json(cls, stored: Any) -> "Rounding":
        name, parameters, columns = stored
        return cls(str(name), dict(parameters), {column: dict(own) for column, own in columns.items()})

    @property
    def is_repeatable(self) -> bool:
        return step_of(self.name, {}).is_repeatable

    def step(self) -> Any:
        parameters = self.parameters | {"column": "/".join(self.statistics)}
        return step_of(self.name, parameters).as_trained(self.statistics)

    def require_alike(self, packed: PackedMatrix | None) -> None:
        own = statistics_of(packed, self.name)
        if not own or agree(own, self.statistics):
            return
        if self.is_repeatable:
            raise other_statistics()
        raise InputError(
            f"{self.name} rounds each vertex by the others, so on this graph it rounds otherwise than in the "
            "model's training; leave that step out, or use quantize:affine, which goes row by row"
        )
