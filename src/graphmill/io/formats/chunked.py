"""A folder in DGL's chunked graph format, such as `graphmill build` and GSProcessing write."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import numpy as np

from ...errors import InputError, in_file
from ...graph.columns import checked_weights
from ...graph.graph import Graph
from ...graph.headings import WEIGHTS, Choice, words
from ...graph.hetero import HeteroGraph, assemble
from ...graph.lineage import Lineage
from ...graph.roles import declines_weights
from ...runtime.arrays import Array, index_dtype
from ...runtime.memory import require_memory
from ...runtime.phases import notice, progress
from ..chunked.build_record import BuildRecord, record_of
from ..chunked.launch import config_file
from ..chunked.metadata import Metadata
from ..chunked.names import (
    BUILD_RECORD,
    LAUNCH_ARGUMENTS,
    METADATA_NAMES,
    RAW_IDS,
    Kind,
    Relation,
    forward_of,
    kind_name,
)
from ..chunked.raw_ids import files_below, files_of_type, read_raw_ids
from ..chunked.roles import ColumnRoles, roles_of
from ..folders import MANIFEST
from ..options import ReadOptions

_BYTES_PER_VERTEX = 24

Edges = dict[Relation, tuple[Array, Array]]


def mapping_files(metadata: Metadata, name: str) -> Sequence[Path]:
    if name in metadata.raw_ids:
        return metadata.raw_ids[name].existing()
    return files_of_type(metadata.folder, name)


def files_in(metadata: Metadata) -> list[Path]:
    folder = metadata.folder
    beside = [folder / name for name in (*METADATA_NAMES, LAUNCH_ARGUMENTS, MANIFEST, BUILD_RECORD)]
    known = [metadata.file, *beside, config_file(folder), *files_below(folder / RAW_IDS)]
    return [*(file for file in known if file and file.exists()), *metadata.data_files()]


def files_of(path: Path) -> dict[str, Path]:
    return {str(file): file for file in files_in(Metadata(path))}


def typed_graph(
    counts: Mapping[str, int],
    mappings: Mapping[str, Sequence[Path]],
    edges: Edges,
    columns: Mapping[Kind, Mapping[str, Array]],
    roles_by_type: Mapping[Kind, ColumnRoles],
    record: BuildRecord | None,
) -> HeteroGraph:
    typed: dict[Any, dict[str, Array]] = {
        kind: {name: roles.typed(name, values) for name, values in columns[kind].items()}
        for kind, roles in roles_by_type.items()
    }
    ids = {}
    for name, count in counts.items():
        progress(f"ids of {name}")
        ids[name], unusable = read_raw_ids(mappings[name], name, count)
        typed[name] = unusable | typed[name]
    named: dict[Any, Any] = {kind: roles.by_role(typed[kind]) for kind, roles in roles_by_type.items()}
    graph = assemble(ids, edges, {one: typed[one] for one in ids}, {one: typed[one] for one in edges}, named)
    if record is None:
        return graph
    built = (*graph.held_vertex_columns.named("features"), *graph.held_vertex_columns.named("labels"))
    return cast(HeteroGraph, graph.with_lineage(Lineage(record, built)))


def require_room(metadata: Metadata) -> None:
    vertices = sum(metadata.vertex_counts.values())
    require_memory(vertices * _BYTES_PER_VERTEX, f"{metadata.file}: {vertices:,} nodes")


def _edges(metadata: Metadata) -> Edges:
    vertices, edges = sum(metadata.vertex_counts.values()), {}
    for relation in metadata.edges:
        progress(kind_name(relation))
        sources, targets = metadata.open_ends(relation).read(index_dtype(vertices), "F").T
        edges[relation] = sources, targets
    return edges


def _features(metadata: Metadata, kind: Kind, rows: int, roles: ColumnRoles) -> Iterator[tuple[str, Array]]:
    for name, files in metadata.features[kind].items():
        progress(f"{kind_name(kind)} {name}")
        column = files.open(rows, is_index=roles.is_index(name))
        if column.has_gaps and not roles.is_index(name):
            notice(f"{name!r} of {kind_name(kind)!r} has missing values, so it is read as floats with NaN")
        yield name, column.read().reshape(rows) if column.is_scalar else column.read()


def read_structure(metadata: Metadata, with_edges: bool, with_raw_ids: bool) -> Graph:
    """Only what a partitioner needs."""
    ids = {
        name: read_raw_ids(mapping_files(metadata, name) if with_raw_ids else (), name, count)[0]
        for name, count in metadata.vertex_counts.items()
    }
    return assemble(ids, _edges(metadata) if with_edges else {}, {}, {})


def _weights(graph: HeteroGraph, name: str | int) -> Array:
    """A reverse type has no features, but has the rows of its forward type."""
    tables, weights = graph.held_edge_columns.tables, np.empty(graph.num_edges)
    for relation, own in tables.items():
        forward = tables.get(forward_of(relation), {})
        edges, column = graph.relation_edges(relation), {**forward, **own}.get(str(name))
        if column is None:
            known = ", ".join(map(repr, own)) or "none"
            raise InputError(f"{kind_name(relation)} has no feature {name!r} to weigh it by; it has {known}")
        with in_file(f"{name!r} of {kind_name(relation)}"):
            weights[edges] = checked_weights(column[:, 0] if column.shape[1:] == (1,) else column, len(edges))
    return weights


def _weighted_by(graph: HeteroGraph, name: str | int) -> Graph:
    result = graph.with_weights(_weights(graph, name))
    return result.with_lineage(replace(graph.lineage, weights=str(name))) if graph.lineage.record else result


def weighted(graph: HeteroGraph, choice: Choice, roles_by_type: Mapping[Kind, ColumnRoles]) -> Graph:
    """By the chosen feature; or by one named like `weight`, if all edges have it, unscaled."""
    if choice is not None:
        return graph if declines_weights(choice) else _weighted_by(graph, choice)
    names = [name for name in graph.edge_columns if name == "weight"]
    names = names or [name for name in graph.edge_columns if "".join(words(name)) in WEIGHTS]
    if len(names) == 1 and not any(names[0] in one.transformed for one in roles_by_type.values()):
        with contextlib.suppress(InputError):
            return _weighted_by(graph, names[0])
    return graph


def read(path: Path, options: ReadOptions) -> Graph:
    metadata = Metadata(path)
    require_room(metadata)
    record = record_of(metadata.folder)
    roles_by_type, edges, counts = roles_of(metadata, record), _edges(metadata), metadata.vertex_counts
    rows: dict[Any, int] = {**counts, **{relation: len(sources) for relation, (sources, _) in edges.items()}}
    columns = {kind: dict(_features(metadata, kind, rows[kind], one)) for kind, one in roles_by_type.items()}
    mappings = {one: mapping_files(metadata, one) for one in counts}
    graph = typed_graph(counts, mappings, edges, columns, roles_by_type, record)
    return weighted(graph, options.weight_column, roles_by_type)
