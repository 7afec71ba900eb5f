"""Edges that differ from layer to layer: bit i of an edge column says whether layer i uses the edge."""

from collections.abc import Sequence

import numpy as np

from ..errors import InputError
from ..graph.csr import offsets_of
from ..graph.graph import Graph
from ..graph.streamed import require_whole
from ..graph.views import kept
from ..operators.matrix.sparse import SparseMatrix
from ..preprocess.sparsify.common.thinning import Thinned, mention_unused_layout
from ..runtime.phases import phase
from ..wording import counted
from .block_matrices import Links, Pooling, block_matrices, block_matrix
from .graph_matrices import ADJACENCY

STEP, COLUMN, MOST_LAYERS = "sparsify:adaptivegcn", "layer_mask", 64


def masked_layers(graph: Graph) -> int:
    """How many layers have edges of their own; 0 if all share them."""
    return graph.attachments.masked_layers if COLUMN in graph.edge_columns else 0


def require_layers(graph: Graph, layers: int) -> None:
    if (masked := masked_layers(graph)) not in (0, layers):
        raise InputError(
            f"{STEP} chose edges for {counted(masked, 'layer')}, but the model has {layers}; "
            f"prepare the graph with {STEP},layers={layers}"
        )


def _layers(graph: Graph) -> list[Thinned]:
    def make() -> list[Thinned]:
        require_whole(graph)
        bits = graph.edge_columns[COLUMN]
        if bits.ndim != 1 or bits.dtype.kind not in "iu":
            raise InputError(
                f"after {STEP}, the edge column {COLUMN!r} must hold a whole number for each edge"
            )
        mention_unused_layout(graph, STEP)
        with phase(ADJACENCY):
            return [Thinned(graph, (bits >> number) & 1 == 1) for number in range(masked_layers(graph))]

    return kept(graph, "edges by layer", make)


def layer_graphs(graph: Graph, layers: int) -> list[Graph]:
    require_layers(graph, layers)
    return [one.graph for one in _layers(graph)] if masked_layers(graph) else [graph] * layers


def links_within(links: Links, thinned: Thinned) -> Links:
    """Those that `thinned.graph` has. The others' sources stay, unused."""
    if links.edges is None:
        raise InputError(
            "this sampler links vertices that may share no edge, so edges cannot be dropped for one epoch or "
            "one layer; use sample:sage"
        )
    targets = np.repeat(links.targets, np.diff(links.offsets))
    edges = thinned.new_edges(links.edges, links.vertices[links.sources] > targets)
    stays = edges >= 0
    return links._replace(
        offsets=offsets_of(stays)[links.offsets],
        sources=links.sources[stays],
        edges=edges[stays],
        factors=None if links.factors is None else links.factors[stays],
    )


def layer_matrix(graph: Graph, number: int, links: Links, pooling: Pooling) -> SparseMatrix:
    """The `block_matrix` of layer `number`."""
    if not masked_layers(graph):
        return block_matrix(graph, links, pooling)
    own = _layers(graph)[number]
    return block_matrix(own.graph, links_within(links, own), pooling)


def layer_matrices(graph: Graph, links: Sequence[Links], pooling: Pooling) -> list[SparseMatrix]:
    if not masked_layers(graph):
        return block_matrices(graph, links, pooling)
    return [layer_matrix(graph, number, one, pooling) for number, one in enumerate(links)]
