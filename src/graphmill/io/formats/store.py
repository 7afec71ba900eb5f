"""The store, `NAME.gm`: one file that keeps everything a Graph holds.

docs/reference/store-format.md specifies the bytes. Every one of them is under a checksum, and the
structure is checked as well, before any array can reach a kernel.
"""

import mmap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from xxhash import xxh3_64_intdigest as checksum

from ...graph import mapped
from ...graph.columns import from_arrow_column
from ...graph.csr import make_csr
from ...graph.edge_order import EdgeOrder
from ...graph.graph import Graph
from ...graph.hetero import HeteroGraph
from ...graph.ids import Ids, is_text
from ...graph.layout import require, rises, within
from ...graph.lineage import NO_LINEAGE, Lineage
from ...graph.open_files import File
from ...graph.origin import Origin
from ...graph.stored import StoredArray
from ...graph.streamed import StreamedTopology
from ...graph.topology import Topology
from ...runtime.arrays import Array, aligned_bytes, frozen, index_dtype
from ...runtime.memory import require_memory
from ...runtime.phases import progress
from ...runtime.threads import get_threads
from ...wording import option
from ..compression import seekable
from ..options import ReadOptions, WriteOptions
from ..output import Outputs
from .store_attachments import attachments_as_json, attachments_of, history_of
from .store_sections import (
    EDGE_ORDER,
    PIECE,
    Content,
    Section,
    Writer,
    check_extents,
    checked_permutation,
    decode,
    explaining_damage,
    id_section,
    is_packed,
    is_vector,
    read_manifest,
    sections_of,
)
from .store_types import read_types, write_types


def write(graph: Graph, path: Path, outputs: Outputs, _options: WriteOptions) -> None:
    topology, typed = graph.topology, graph if isinstance(graph, HeteroGraph) else None
    arrays = {
        "offsets": topology.offsets,
        "neighbors": (topology if isinstance(topology, StreamedTopology) else topology.outgoing).neighbors,
        "order": topology.order,
        "ids": None if typed else graph.id_index.column,
        "weights": graph.weights,
    }
    given = {
        name: one for name, one in zip(EDGE_ORDER, topology.edge_order or (), strict=False) if one is not None
    }
    arrays |= given
    vertex_columns = getattr(
        graph.held_vertex_columns, "copies", graph.vertex_columns
    )  # if they are still on disk
    groups = {"arrays": arrays, "vertex_columns": vertex_columns, "edge_columns": graph.edge_columns}
    if typed:
        groups |= {"vertex_columns": {}, "edge_columns": {}}
    tables = typed.held_vertex_columns.tables.values() if typed else [vertex_columns]
    has_packed = any(is_packed(column) for table in tables for column in table.values())
    version = 5 if given else 4 if has_packed else 3 if typed else 2 if topology.layouts else 1
    with outputs.open(path) as stream:
        writer = Writer(stream, version)

        def sections(group: Any) -> dict[str, Section | None]:
            return {name: writer.section(array, name) for name, array in group.items()}

        manifest = {
            "vertices": graph.num_vertices,
            "edges": graph.num_edges,
            "directed": graph.directed,
            "history": [record.as_dict() for record in graph.history],
            "attachments": attachments_as_json(graph.attachments),
            **{key: sections(group) for key, group in groups.items()},
        }
        if graph.lineage != NO_LINEAGE:  # it needs no version, since a reader that passes over it is right
            manifest["lineage"] = vars(graph.lineage)
        if typed:
            manifest["types"] = write_types(typed, writer)
        if version > 1:
            manifest["layouts"] = {
                kind: {"settings": layout.settings, "arrays": sections(layout.stored_arrays(graph))}
                for kind, layout in topology.layouts.items()
            }
        writer.finish(path, manifest)


def _stays_mapped(section: Section) -> bool:
    """Features may be larger than memory. The rest is copied, so that no later write can reach a kernel."""
    return section["bytes"] > mapped.LARGE and len(section.get("shape", ())) > 1


def _checked_content(data: Array, file: File | None, manifest: dict[str, Any]) -> Content:
    """`data` is the whole store: mapped from `file`, or else in memory."""
    copied = [section for section in sections_of(manifest) if file and not _stays_mapped(section)]
    size = sum(section["bytes"] for section in copied)
    require_memory(size, "the store", f"pass {option('memory_limit')} to leave its edges on disk")
    copies = {(section["offset"], section["bytes"]): aligned_bytes(section["bytes"]) for section in copied}

    def content(section: Section) -> Array:
        start, size = section["offset"], section["bytes"]
        return frozen(copies.get((start, size), data[start : start + size]))

    def matches(section: Section, at: int, expected: str) -> bool:
        if file and not _stays_mapped(section):
            file.read_into(
                section["offset"] + at, copies[section["offset"], section["bytes"]][at : at + PIECE]
            )
        piece = content(section)[at : at + PIECE]
        found = checksum(piece.data)
        mapped.let_go(piece)
        return found == int(expected, 16)

    pieces = [
        (section, at, expected)
        for section in sections_of(manifest)
        for at, expected in zip(range(0, section["bytes"], PIECE), section["checksums"], strict=True)
    ]
    with ThreadPoolExecutor(get_threads()) as pool:
        for done, is_whole in enumerate(pool.map(lambda piece: matches(*piece), pieces)):
            require(is_whole, "its data has changed")
            progress(f"{done / len(pieces):.0%}")
    return content


def check_counts(manifest: dict[str, Any]) -> None:
    size, edges, directed = (manifest[key] for key in ("vertices", "edges", "directed"))
    require(type(size) is type(edges) is int and size >= 0 and type(directed) is bool, "its counts are wrong")


def checked_rows(content: Content, manifest: dict[str, Any], neighbors: Any) -> tuple[Array, Array | None]:
    """The offsets and the order. Of `neighbors`, only the type and the length are checked."""
    size, edges, directed, arrays = (manifest[key] for key in ("vertices", "edges", "directed", "arrays"))
    offsets, order = decode(content, arrays["offsets"], size + 1), decode(content, arrays["order"], size)
    require(is_vector(offsets, np.int64) and is_vector(neighbors, index_dtype(size)), "a type is wrong")
    arcs = len(neighbors)
    require(rises(offsets, arcs) and edges <= arcs <= edges * (2 - directed), "its offsets are wrong")
    return offsets, None if order is None else checked_permutation(order, size, "its order")


def edge_order_of(manifest: dict[str, Any], edges: Any, is_flipped: Any) -> EdgeOrder | None:
    """Only the types and the lengths are checked."""
    count = manifest["edges"]
    for values, dtype in ((edges, index_dtype(count)), (is_flipped, np.bool_)):
        require(
            values is None or (is_vector(values, dtype) and len(values) == count), "its edges' order is wrong"
        )
    require(is_flipped is None or not manifest["directed"], "it has a direction, and flipped edges")
    return None if edges is None and is_flipped is None else EdgeOrder(edges, is_flipped)


def checked_ids(content: Content, manifest: dict[str, Any]) -> Ids:
    return Ids(id_section(content, manifest["arrays"]["ids"], manifest["vertices"]))


def check_weight_type(weights: Any, edges: int) -> None:
    is_right = weights is None or (is_vector(weights, np.float64) and len(weights) == edges)
    require(is_right, "its weights are of a wrong type or length")


def check_weight_values(weights: Array) -> None:
    require(not np.isnan(weights.min(initial=0)), "a weight is NaN")  # min needs no array of flags


def origin_of(manifest: dict[str, Any]) -> Origin:
    lineage = Lineage.from_json(manifest["lineage"]) if "lineage" in manifest else NO_LINEAGE
    return Origin(lineage=lineage, attachments=attachments_of(manifest))


def column_of(values: Any) -> Array:
    return from_arrow_column(values) if not is_packed(values) and is_text(values) else values


def _topology(content: Content, manifest: dict[str, Any]) -> Topology:
    check_counts(manifest)
    neighbors = decode(content, manifest["arrays"]["neighbors"], None)
    offsets, order = checked_rows(content, manifest, neighbors)
    require(within(neighbors, manifest["vertices"]), "an edge leads outside the graph")
    given = edge_order_of(
        manifest, *(decode(content, manifest["arrays"].get(name), None) for name in EDGE_ORDER)
    )
    if given and given.edges is not None:
        checked_permutation(given.edges, manifest["edges"], "its edges' order")
    topology = Topology(make_csr(offsets, neighbors), manifest["directed"], manifest["edges"], order, given)
    for kind, entry in manifest.get("layouts", {}).items():
        arrays = {name: decode(content, section, None) for name, section in entry["arrays"].items()}
        from .store_kinds import layout_class  # few stores need the kernels that it loads

        layout = layout_class(kind)(entry["settings"], arrays)
        layout.validate(topology)
        topology = topology.with_layout(layout)
    return topology


def _graph(content: Content, manifest: dict[str, Any]) -> Graph:
    topology, weights = _topology(content, manifest), decode(content, manifest["arrays"]["weights"], None)
    check_weight_type(weights, topology.num_edges)
    if weights is not None:
        check_weight_values(weights)

    def columns(sections: dict[str, Section], rows: int) -> dict[str, Array]:
        return {name: column_of(decode(content, section, rows)) for name, section in sections.items()}

    history = history_of(manifest)
    if "types" in manifest:
        graph: Graph = read_types(content, manifest["types"], topology, weights, history, columns)
    else:
        vertex_columns = columns(manifest["vertex_columns"], topology.num_vertices)
        edge_columns = columns(manifest["edge_columns"], topology.num_edges)
        graph = Graph(
            topology, checked_ids(content, manifest), weights, vertex_columns, edge_columns, history
        )
    graph = graph.with_parts(origin=origin_of(manifest))
    for layout in topology.layouts.values():
        layout.opened(graph)
    return graph


def read(path: Path, _options: ReadOptions) -> Graph:
    with explaining_damage(path):
        source, file = seekable(path), None
        if isinstance(source, Path):
            file = File.of_input(path)
            require(file.size, "it is empty")
            mapping = mmap.mmap(file.descriptor, 0, access=mmap.ACCESS_READ)
            data = mapped.watch(np.frombuffer(mapping, np.uint8), file)
        else:
            data = np.frombuffer(source.getvalue(), np.uint8)
        outline = StoredArray(file, 0, file.size, np.uint8) if file else data
        manifest, end = read_manifest(path, outline)
        check_extents(outline, manifest, end)
        return _graph(_checked_content(data, file, manifest), manifest)
