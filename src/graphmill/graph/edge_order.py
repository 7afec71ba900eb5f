"""The order in which a graph made from rows lists its edges, where the kernels want them by source."""

from typing import Any, NamedTuple

import numpy as np

from ..runtime.arrays import Array, frozen
from .grouping import inverse_permutation, take

WORTH_A_TABLE = 32  # a table over all vertices or edges pays once one in so many is looked up


class InputRows(NamedTuple):
    """Which of the user's rows the edges are.

    `labels` has one for each row that was given: a pandas index, or a range if the rows came as bare arrays.
    It is None if they are not known, as after a store or a merge. `kept` has each edge's row; None means
    that edge i is row i.
    """

    labels: Any = None
    kept: Array | None = None

    def among(self, edges: Array) -> "InputRows":
        """For a graph with only these edges, which are ascending indices."""
        return InputRows(self.labels, frozen(edges if self.kept is None else self.kept[edges]))


class EdgeOrder(NamedTuple):
    """`edges[i]` is the edge of arc i of the topology's `listing`; None means that it is i.

    `is_flipped` marks the undirected edges whose source is the later end in `ids`; None means that none is.
    Under a memory limit both stay on disk.
    """

    edges: Any
    is_flipped: Any
    rows: InputRows = InputRows()

    def among(self, arcs: Array, total: int) -> tuple["EdgeOrder", Array]:
        """For a graph with only these rising arcs of a `listing` of `total`; and its edges' old indices."""
        kept, listed = (arcs, None) if self.edges is None else _ranked(take(self.edges, arcs), total)
        is_flipped = None if self.is_flipped is None else frozen(self.is_flipped[kept])
        rows = self.rows if len(kept) == total else self.rows.among(kept.astype(np.int64, copy=False))
        return EdgeOrder(listed, is_flipped, rows), kept


def _ranked(edges: Array, total: int) -> tuple[Array, Array]:
    """Distinct numbers below `total` in rising order, and the place of each of them there."""
    if len(edges) * WORTH_A_TABLE < total:
        order = np.argsort(edges).astype(edges.dtype)
        return edges[order], frozen(inverse_permutation(order))
    is_kept = np.zeros(total, np.bool_)
    is_kept[edges] = True
    rising, places = np.flatnonzero(is_kept), np.empty(total, edges.dtype)
    places[rising] = np.arange(len(edges), dtype=edges.dtype)
    return rising, frozen(take(places, edges))
