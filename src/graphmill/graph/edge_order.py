"""The order in which a graph made from rows lists its edges, where the kernels want them by source."""

from typing import Any, NamedTuple

import numpy as np

from ..runtime.arrays import Array, frozen, index_dtype
from .grouping import take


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

    def among(self, mask: Array) -> "EdgeOrder":
        """For a graph with only the edges that `mask` keeps."""
        edges, kept = self.edges, np.flatnonzero(mask)
        if edges is not None:
            new_of_old = np.cumsum(mask, dtype=index_dtype(len(kept))) - 1
            edges = frozen(take(new_of_old, edges[mask[edges]]))
        is_flipped = None if self.is_flipped is None else frozen(self.is_flipped[mask])
        return EdgeOrder(edges, is_flipped, self.rows.among(kept))
