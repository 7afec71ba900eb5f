"""`dist_graph/metadata.json`, the partition book: the range of global ids of each type in each part."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from ...runtime.arrays import Array
from ..chunked.names import Relation, kind_name

DIST_GRAPH, BOOK, CONFIG = "dist_graph", "metadata.json", "data_transform_new.json"
PART_FILES = {"node_feats": "node_feat.dgl", "edge_feats": "edge_feat.dgl", "part_graph": "graph.dgl"}
ORIGINAL_NODES, ORIGINAL_EDGES = "orig_nids.dgl", "orig_eids.dgl"
# Our own key, which DGL ignores: by edge type, the features that were renumbered.
NEGATIVES = "hard_negatives"


@dataclass(frozen=True)
class Ranges:
    """Global ids run by part, and within a part by type."""

    counts: Array  # a row for each part, a column for each type

    @cached_property
    def bounds(self) -> Array:
        return np.concatenate([[0], np.cumsum(self.counts, dtype=np.int64)])

    @property
    def starts(self) -> Array:
        return self.bounds[:-1].reshape(self.counts.shape)

    @property
    def total(self) -> int:
        return int(self.bounds[-1])

    def of_part(self, part: int) -> range:
        types = self.counts.shape[1]
        return range(int(self.bounds[part * types]), int(self.bounds[(part + 1) * types]))

    def type_of(self, ids: Array) -> Array:
        return (np.searchsorted(self.bounds, ids, "right") - 1) % self.counts.shape[1]

    def as_json(self, names: Sequence[str]) -> dict[str, list[list[int]]]:
        pairs = np.stack([self.starts, self.starts + self.counts], axis=-1)
        return {name: pairs[:, number].tolist() for number, name in enumerate(names)}


@dataclass(frozen=True)
class Book:
    name: str
    vertex_types: tuple[str, ...]
    edge_types: tuple[Relation, ...]
    vertices: Ranges
    edges: Ranges

    @property
    def parts(self) -> int:
        return len(self.vertices.counts)

    def write(self, path: Path, negatives: Mapping[str, Sequence[str]]) -> None:
        relations = list(map(kind_name, self.edge_types))
        document = {
            "edge_map": self.edges.as_json(relations),
            "etypes": {name: number for number, name in enumerate(relations)},
            "graph_name": self.name,
            "halo_hops": 1,
            "node_map": self.vertices.as_json(self.vertex_types),
            "ntypes": {name: number for number, name in enumerate(self.vertex_types)},
            "num_edges": self.edges.total,
            "num_nodes": self.vertices.total,
            "num_parts": self.parts,
            "part_method": "metis",  # as DGL's dispatch writes after any method
        } | {
            f"part-{part}": {key: f"part{part}/{file}" for key, file in PART_FILES.items()}
            for part in range(self.parts)
        }
        path.write_text(json.dumps(document | ({NEGATIVES: negatives} if negatives else {}), indent=4))
