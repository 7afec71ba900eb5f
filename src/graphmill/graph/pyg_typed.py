"""Typed graphs to and from PyTorch Geometric's `HeteroData`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..errors import in_file
from ..runtime.arrays import Array
from ..runtime.extras import require
from .columns import checked_columns
from .edge_order import InputRows
from .headings import distinct_names
from .hetero import HeteroGraph, assemble
from .pyg_attributes import (
    as_array,
    as_tensor,
    has_no_tensor,
    origin_with,
    row_count,
    take_ends,
    take_ids,
    take_size,
    unpack_adjacency,
)


def _fill(storage: Any, own: dict[str, Any], columns: Mapping[str, Array]) -> None:
    """A column that has the name of one of `own` gets a number after it."""
    values = [*own.values(), *map(as_tensor, columns.values())]
    for key, value in zip(distinct_names([*own, *columns]), values, strict=True):
        storage[key] = value


def to_pyg(graph: HeteroGraph, text: bool = True) -> Any:
    data = require("torch_geometric.data", "pyg").HeteroData()

    def columns(key: Any, typed: Any) -> dict[str, Array]:
        """PyTorch takes a mask of small integers for a list of rows."""
        masks = typed.roles.get(key, {}).get("masks", ())
        table = {name: one for name, one in typed.tables[key].items() if text or not has_no_tensor(one)}
        return {name: one != 0 if name in masks else one for name, one in table.items()}

    for name in graph.vertex_types:
        ids = graph.ids_of(name)
        own: dict[str, Any] = {"num_nodes": len(ids)}
        if text or not has_no_tensor(ids):
            own["ids"] = ids.copy() if has_no_tensor(ids) else as_tensor(ids)
        _fill(data.get_node_store(name), own, columns(name, graph.held_vertex_columns))
    for relation in graph.edge_types:
        own = {"edge_index": as_tensor(np.stack(graph.relation_ends(relation), dtype=np.int64))}
        if graph.weights is not None:
            own["edge_weight"] = as_tensor(graph.weights[graph.relation_edges(relation)]).float()
        _fill(data.get_edge_store(*relation), own, columns(relation, graph.held_edge_columns))
    for key in graph.origin.pyg.stores if graph.origin.pyg else ():
        (data._global_store if key is None else data[key]).update(graph.origin.pyg.of(key, graph))
    return data


def _take_columns(attributes: dict[str, Any], rows: int, name: str) -> dict[str, Array]:
    fitting = [
        key
        for key, value in attributes.items()
        if row_count(value) == rows and not key.endswith("label_index")
    ]
    return checked_columns({key: attributes.pop(key) for key in fitting}, rows, name)


def from_pyg(data: Any) -> HeteroGraph:
    """`edge_weight` stays a column, since only some types may have it."""
    ends, edge_columns, ids, vertex_columns = {}, {}, {}, {}
    others = {None: {key: as_array(value, key) for key, value in data._global_store.items()}}
    for relation, storage in data.edge_items():
        attributes = dict(storage.items())
        unpack_adjacency(attributes)
        attributes = {key: as_array(value, key) for key, value in attributes.items()}
        ends[relation] = take_ends(attributes)
        edge_columns[relation] = _take_columns(attributes, ends[relation].shape[1], ":".join(relation))
        others[relation] = attributes
    stores = dict(data.node_items())
    for name in dict.fromkeys([*stores, *(end for relation in ends for end in relation[::2])]):
        attributes = {key: as_array(value, key) for key, value in stores.get(name, {}).items()}
        named = [pair[side] for one, pair in ends.items() for side in (0, 1) if one[2 * side] == name]
        with in_file(f"the vertex type {name!r}"):
            size = take_size(attributes, np.concatenate([np.empty(0, np.int64), *named]))
        ids[name] = take_ids(attributes, size)
        vertex_columns[name], others[name] = _take_columns(attributes, size, name), attributes
    pairs = {key: (one[0], one[1]) for key, one in ends.items()}
    graph = assemble(ids, pairs, vertex_columns, edge_columns, rows=InputRows())
    return graph.with_parts(origin=origin_with(others, graph.id_index))  # type: ignore[return-value]
