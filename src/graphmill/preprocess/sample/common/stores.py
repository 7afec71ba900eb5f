"""Checks for the arrays that SSE and VR-GCN keep from one batch to the next."""

from typing import Any

import numpy as np

from ....errors import InputError
from ....graph.graph import Graph
from ....runtime.arrays import Array


def require_store(name: str, store: Any, graph: Graph, *, writable: bool) -> None:
    is_table = isinstance(store, np.ndarray) and store.ndim == 2 and store.dtype.kind == "f"
    if not is_table or len(store) != graph.num_vertices or (writable and not store.flags.writeable):
        raise InputError(
            f"{name} must be a {'writable ' * writable}two-dimensional NumPy array of floats, "
            f"with a row for each of the graph's {graph.num_vertices:,} vertices"
        )


def fresh_rows(fresh: Any, least: int, most: int, store: Array) -> Array:
    rows = np.asarray(fresh)
    if rows.dtype.kind not in "fiu" or rows.shape[1:] != store.shape[1:] or not least <= len(rows) <= most:
        count = f"{least}" if least == most else f"{least} to {most}"
        raise InputError(
            f"fresh must have {count} rows of {store.shape[1]} numbers, not {rows.shape} of {rows.dtype}"
        )
    return rows
