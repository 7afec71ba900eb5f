"""Whether a graph's edges go both ways, which must be as it was when a model was trained."""

from collections.abc import Mapping
from typing import Any

from ..errors import InputError
from ..graph.graph import Graph
from ..graph.streamed import StreamedGraph
from ..graph.symmetry import find_unmatched
from ..graph.views import kept
from ..wording import by_interface

# After these, the direction is the step's and not the user's.
_REWIRING = ("sparsify:", "quantize:binary-dgcnn")


def _is_rewired(graph: Graph) -> bool:
    return any(record.step.startswith(_REWIRING) for record in graph.history)


def _goes_both_ways(graph: Graph) -> bool:
    if not graph.directed or isinstance(graph, StreamedGraph):
        return not graph.directed

    def is_symmetric() -> bool:
        listing = graph._topology.listing
        return find_unmatched(listing.sources(), listing.neighbors, None, graph.num_vertices) is None

    return kept(graph, "symmetric", is_symmetric)


def direction_of(graph: Graph) -> dict[str, bool]:
    """For a model's `origin`."""
    return {} if _is_rewired(graph) else {"directed": graph.directed, "symmetric": _goes_both_ways(graph)}


def require_direction(origin: Mapping[str, Any], graph: Graph) -> None:
    if origin.get("directed", graph.directed) == graph.directed or _is_rewired(graph):
        return
    if graph.directed and not _goes_both_ways(graph):
        cure = by_interface(python="pass graph.to_undirected()", command_line="add --undirected")
        raise InputError(f"the model was trained on an undirected graph, and this is a directed one; {cure}")
    if not graph.directed and not origin.get("symmetric"):
        without = by_interface(python="undirected=True or to_undirected", command_line="--undirected")
        raise InputError(
            "the model was trained on a directed graph, and this is an undirected one; "
            f"give the graph without {without}, or train on this one"
        )
