"""Seeds as callers give them: ids or a mask, and on a typed graph those for each type."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ....errors import InputError
from ....graph.columns import holds_flags
from ....graph.graph import Graph
from ....graph.hetero import HeteroGraph
from ....graph.ids import Ids
from ....graph.labels import lined_up, names_its_rows
from ....runtime.arrays import Array
from ....runtime.checks import one_of

_FEW_VERTICES = 16  # up to so many, a 0 or a 1 for each vertex may well be repeated ids


def untensored(given: Any) -> Any:
    return given.detach().cpu().numpy() if hasattr(given, "detach") else given


def mask_positions(mask: Array, size: int, name: str) -> Array:
    if mask.shape != (size,) or not holds_flags(mask):
        raise InputError(f"as a mask, {name} needs one true or false for each of {size:,} vertices")
    return np.flatnonzero(mask)


def _is_mask(given: Any, size: int, name: str) -> bool:
    """Of booleans, or of bytes as a built graph keeps them."""
    if isinstance(given, list | tuple):
        return bool(given) and all(isinstance(one, bool | np.bool_) for one in given)
    if "bool" in str(getattr(given, "dtype", "")):
        return True
    if getattr(given, "shape", None) != (size,) or size <= 2:
        return False
    values = np.asarray(given)
    if values.dtype.kind not in "iuf" or values.min() < 0 or values.max() > 1:
        return False
    if values.itemsize > 1 and size > _FEW_VERTICES and values.min() < values.max():
        raise InputError(f"{name} has a 0 or a 1 for each vertex; if it is a mask, pass it as `mask == 1`")
    return values.itemsize == 1


def marked_or_named(ids: Ids, given: Any, name: str) -> tuple[Array, bool]:
    """Positions in `ids`, and whether they were given as a mask."""
    given = untensored(given)
    if not _is_mask(given, len(ids), name):
        return ids.positions(given, name).astype(np.int64), False
    if names_its_rows(given):
        return ids.positions(given.index[given == 1].to_numpy(), f"the index of {name}").astype(
            np.int64
        ), True
    return mask_positions(np.asarray(lined_up(ids, given, name)), len(ids), name), True


def seed_positions(graph: Graph, given: Any, name: str) -> Array:
    if not (isinstance(graph, HeteroGraph) and isinstance(given, Mapping)):
        return marked_or_named(graph.id_index, given, name)[0]
    found = [np.empty(0, np.int64)]
    for kind, own in given.items():
        ids = graph.id_index.by_type[one_of("vertex type", kind, graph.vertex_types)]
        found.append(marked_or_named(ids, own, f"{name} of type {kind!r}")[0] + graph.span(kind).start)
    return np.concatenate(found)
