"""Binary DGCNN's codes and graph. Its network, with a new graph in each layer and distillation, is not here.

Result: the sign codes of `bigcn`, and an edge into each vertex from each of the k others whose codes differ
from its own in the fewest bits. Ties go to the vertex that comes first in `ids`.

Method: compare every pair of codes, by XOR and popcount.

Paper: Bahri, Bahl and Zafeiriou, "Binary Graph Neural Networks", CVPR 2021.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...errors import InputError
from ...graph.build import EdgeList, require_room
from ...graph.derive import in_order
from ...graph.graph import Graph
from ...graph.hetero import HeteroGraph
from ...graph.origin import Origin
from ...graph.packed import PackedMatrix
from ...graph.streamed import require_whole
from ...operators.matrix.binary import nearest_codes
from ...runtime.checks import whole_number
from .bigcn import standardized_signs
from .common.base import Quantization
from .common.source import Source


@dataclass(frozen=True, kw_only=True)
class BinaryDgcnn(Quantization):
    """Keep sign codes, and replace the edges by each vertex's k nearest under Hamming distance.

    It is meant for points that have no edges. With `k=0` the edges stay as they are. Otherwise the result is
    directed, with the edge column `hamming`, and a model that was trained on it refuses a graph that lacks
    the nearest neighbours.

    Its time is quadratic in the number of vertices. It needs a plain graph in memory, and must come before
    partitioning and layouts.
    """

    method = "binary-dgcnn"
    cost = None  # it depends on the settings
    rounds_all_inputs = True
    k: int = 20

    def __post_init__(self) -> None:
        super().__post_init__()
        whole_number("k", self.k, 0, 2**31 - 1)

    @property
    def replaces_arcs(self) -> bool:
        return self.k > 0

    def encode(self, source: Source) -> PackedMatrix:
        return standardized_signs(source)

    def _check(self, graph: Graph) -> None:
        require_whole(graph)
        if isinstance(graph, HeteroGraph):
            raise InputError(
                f"{self.name} makes edges of no type; give it graph.homogeneous(), or k=0 for the codes alone"
            )
        for layout in graph.topology.layouts.values():
            raise InputError(
                f"{self.name} replaces the edges, so it must come before the {layout.family} step"
            )

    def transform(self, graph: Graph) -> tuple[Graph, dict[str, int]]:
        if not self.replaces_arcs:
            return super().transform(graph)
        self._check(graph)
        size, k = graph.num_vertices, max(min(self.k, graph.num_vertices - 1), 0)
        require_room(size, 2 * size * k, "the graph of nearest neighbours")
        graph, counts = super().transform(graph)
        columns: Any = graph.held_vertex_columns
        nearest, distances = nearest_codes(np.hstack([columns[name].codes for name in self._names(graph)]), k)
        ends = nearest.reshape(-1), np.repeat(np.arange(size), k)
        edges = EdgeList(graph.id_index, *ends, None, {"hamming": distances.reshape(-1)}, dict(columns))
        counts |= {"dropped_edges": graph.num_edges, "added_edges": size * k}
        edges.origin = Origin(lineage=graph.lineage, attachments=graph.attachments)
        rewired = edges.build(*graph.history).with_attachments(has_nearest_neighbors=True)
        return in_order(rewired, graph.topology.order), counts
