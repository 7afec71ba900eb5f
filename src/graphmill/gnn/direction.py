"""Whether a graph's edges go both ways, which must be as it was when a model was trained."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..errors import InputError
from ..graph.graph import Graph
from ..graph.lineage import BuildRecord
from ..graph.streamed import StreamedGraph
from ..graph.symmetry import find_unmatched
from ..graph.views import kept
from ..wording import by_interface

_FEW_EDGES = 32  # so few may all have their reverses by chance


def _is_rewired(graph: Graph) -> bool:
    """If so, the direction is a step's and not the user's."""
    return graph.attachments.is_sparsified or graph.attachments.has_nearest_neighbors


def _goes_both_ways(graph: Graph) -> bool:
    if not graph.directed or isinstance(graph, StreamedGraph):
        return not graph.directed

    def is_symmetric() -> bool:
        listing = graph.topology.listing
        return find_unmatched(listing.sources(), listing.neighbors, None, graph.num_vertices) is None

    return kept(graph, "symmetric", is_symmetric)


def _has_reverses(graph: Graph) -> bool:
    """For a directed graph. The degrees mostly settle it, and are all that a graph on disk has."""
    topology = graph.topology
    is_balanced = kept(graph, "balanced", lambda: np.array_equal(topology.in_degrees, topology.out_degrees))
    return is_balanced and (isinstance(graph, StreamedGraph) or _goes_both_ways(graph))


def _require_reverses_as_trained(were_there: Any, graph: Graph) -> None:
    if were_there is True and not _has_reverses(graph):
        cure = by_interface(python="pass graph.to_undirected()", command_line="add --undirected")
        raise InputError(
            "the model was trained on a graph in which every edge has its reverse, and here some have none; "
            f"give those too, or {cure}"
        )
    may_tell = graph.num_edges > _FEW_EDGES and not isinstance(graph, StreamedGraph)
    if were_there is False and may_tell and _has_reverses(graph):
        raise InputError(
            "the model was trained on a graph without reverse edges, and here every edge has its reverse; "
            "give the graph without them, or train on this one"
        )


def direction_of(graph: Graph) -> dict[str, bool]:
    """For a model's `origin`."""
    return {} if _is_rewired(graph) else {"directed": graph.directed, "symmetric": _goes_both_ways(graph)}


def require_direction(origin: Mapping[str, Any], graph: Graph, build: BuildRecord | None = None) -> None:
    """`build` is the record of the model's graph."""
    if "directed" not in origin or _is_rewired(graph):
        return
    if origin["directed"] == graph.directed:
        are_added = all(record and record.get("reverse_edges") for record in (build, graph.lineage.record))
        if graph.directed and not are_added:
            _require_reverses_as_trained(origin.get("symmetric"), graph)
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
