"""What the algorithms that run in SciPy share. They are serial by nature, and SciPy's are well kept."""

from typing import Any

import numpy as np

from ..errors import LimitError
from ..graph.graph import Graph
from ..runtime.arrays import Array

_LIMIT = 2**30 - 1  # SciPy's indices have 32 bits, and depth-first order adds vertices and arcs of its own


def require_scipy_size(graph: Graph, what: str) -> None:
    if max(graph.num_vertices, graph.num_arcs) > _LIMIT:
        raise LimitError(f"{what} runs in SciPy, which holds at most {_LIMIT:,} vertices or arcs")


def matrix_of(sources: Array, targets: Array, size: int, values: Array | None = None) -> Any:
    """With sorted rows, and parallel entries added up."""
    from scipy import sparse

    values = np.ones(len(sources)) if values is None else values
    return sparse.csr_array(
        (values, (sources.astype(np.int32), targets.astype(np.int32))), shape=(size, size)
    )
