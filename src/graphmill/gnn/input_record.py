"""What a model's inputs meant when it was trained. A weights file keeps it beside the settings."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..errors import InputError
from ..graph.graph import Graph
from ..graph.lineage import BuildRecord, Part, checked_record
from ..graph.packed import Statistics
from ..runtime.arrays import Array
from .feature_rows import least_value
from .features import Features
from .packed_features import statistics_of
from .parts import parts_of
from .rounding import Rounding
from .trained_vertices import TrainedVertices


def weights_name(graph: Graph) -> str | None:
    return graph.lineage.weights or graph.origin.weight_name


@dataclass(frozen=True)
class InputRecord:
    """All is None for weights that do not say."""

    inputs: tuple[Part, ...] | None = None
    build: BuildRecord | None = None
    label: str | None = None  # its name before any renaming
    edge_weights: str | None = None  # the edge column that the model read
    least: float | None = None  # what `normalize_features` subtracts
    statistics: Statistics | None = None  # by which a quantizer packed the features
    rounding: Rounding | None = None
    trained_vertices: TrainedVertices | None = None

    @classmethod
    def of(
        cls,
        graph: Graph,
        features: Features,
        settings: Mapping[str, Any],
        label: str | None,
        labels: Array | None,
        splits: Mapping[str, Array],
    ) -> "InputRecord":
        record = features._record or graph.lineage.record
        return cls(
            features.column_parts,
            record and {key: value for key, value in record.items() if key != "rebuild"},  # the user's paths
            label and parts_of(graph, label)[0].name,
            weights_name(graph) if settings.get("use_weights") else None,
            least_value(features, graph) if settings["normalize_features"] else None,
            statistics_of(features.packed) or None,
            Rounding.of(graph, features.packed),
            TrainedVertices.of(graph, labels, splits) if labels is not None and "train" in splits else None,
        )

    def as_json(self) -> dict[str, Any]:
        known = {key: value for key, value in vars(self).items() if value is not None}
        if self.trained_vertices:
            known["trained_vertices"] = self.trained_vertices.as_json()
        return known

    @classmethod
    def from_json(cls, described: Mapping[str, Any]) -> "InputRecord":
        readers: dict[str, Any] = {
            "inputs": lambda parts: tuple(map(Part.from_json, parts)) or None,
            "build": checked_record,
            "label": str,
            "edge_weights": str,
            "least": float,
            "statistics": lambda columns: {name: dict(by_type) for name, by_type in columns.items()},
            "rounding": Rounding.from_json,
            "trained_vertices": TrainedVertices.from_json,
        }
        try:
            return cls(**{key: read(described[key]) for key, read in readers.items() if key in described})
        except (ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
            raise InputError(f"its record of the model's inputs is damaged ({error!r})") from None
