"""A sample of the vertices that a model was trained or validated on, to tell if a split has any."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..graph.graph import Graph
from ..graph.id_draws import id_hashes
from ..runtime.arrays import Array

_MOST = 4096
_ENTRY = np.dtype([("hash", "<u8"), ("label", "<i4"), ("validated", "?")])
_SAME_LABELS = 2 / 3  # where fewer agree, these are another graph's vertices that have the same ids


def vertex_hashes(graph: Graph, positions: Array) -> Array:
    """Where there are several types, an id holds its type's name."""
    return id_hashes([str(one).encode(errors="surrogatepass") for one in graph.ids[positions].tolist()])


@dataclass(frozen=True)
class TrainedVertices:
    """Those whose ids have the least hashes, which no order of the rows changes."""

    entries: bytes

    @classmethod
    def of(cls, graph: Graph, labels: Array, splits: Mapping[str, Array]) -> "TrainedVertices":
        validated = splits.get("val", np.zeros(len(labels), np.bool_))
        positions = np.flatnonzero(splits["train"] | validated)
        entries = np.empty(len(positions), _ENTRY)
        entries["hash"], entries["label"] = vertex_hashes(graph, positions), labels[positions]
        entries["validated"] = validated[positions]
        return cls(entries[np.argsort(entries["hash"])[:_MOST]].tobytes())

    @classmethod
    def from_json(cls, text: Any) -> "TrainedVertices":
        return cls(np.frombuffer(base64.b64decode(text), _ENTRY).tobytes())

    def as_json(self) -> str:
        return base64.b64encode(self.entries).decode()

    def are_among(self, graph: Graph, labels: Array, mask: Array, split: str) -> bool:
        """`labels` are numbered as the model's classes. `split` says what `mask` is for."""
        entries, positions = np.frombuffer(self.entries, _ENTRY), np.flatnonzero(mask)
        entries = entries[~entries["validated"]] if split == "val" else entries
        _, own, theirs = np.intersect1d(entries["hash"], vertex_hashes(graph, positions), return_indices=True)
        if len(own) == 0 or graph.lineage.record:  # a build's ids are the user's keys, never row numbers
            return len(own) > 0
        return bool((entries["label"][own] == labels[positions[theirs]]).mean() >= _SAME_LABELS)
