"""A store opened under a memory limit. Nothing is mapped, and each section is checked when first used.

What there is for each vertex is read into memory. Arrays with an entry for each arc or edge stay in the
file; before the first use of one, it is streamed past its checksums and the check of its structure.
"""

import copy
import math
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from xxhash import xxh3_64

from ...errors import LimitError
from ...graph.block_table import Table
from ...graph.blocks import Blocks, check_weights
from ...graph.columns import read_only
from ...graph.layout import require, within
from ...graph.open_files import File
from ...graph.stored import Budget, StoredArray
from ...graph.streamed import StreamedGraph, StreamedTopology, id_bytes, table_budget, vertex_budget
from ...runtime.arrays import Array, frozen
from ...runtime.phases import phase, progress
from ...wording import option
from ..compression import open_source
from . import store
from .store_attachments import history_of
from .store_sections import (
    CHECKSUM_FROM_END,
    EDGE_ORDER,
    PACKED,
    PIECE,
    CopiedPacked,
    CopiedSection,
    Section,
    check_extents,
    decode,
    explaining_damage,
    read_manifest,
    sections_in,
)

_STEP = 1 << 19  # bytes read at once; it divides a piece
_ITEM_BYTES = 64  # what an item of a text column takes as a Python object
Inspect = Callable[[int, Array], None]


class _Reader:
    def __init__(self, path: Path) -> None:
        self.path, self.file = path, File.of_input(path, CHECKSUM_FROM_END)
        self.data = StoredArray(self.file, 0, self.file.size, np.uint8)

    def _verify(self, section: Section, take: Inspect) -> None:
        """`take` sees each stretch of bytes, and where in the section it starts."""
        start, size = section["offset"], section["bytes"]
        with phase("check store"), explaining_damage(self.path):
            for piece, expected in zip(range(0, size, PIECE), section["checksums"], strict=True):
                checksum = xxh3_64()
                for first in range(piece, min(piece + PIECE, size), _STEP):
                    content = self.data[start + first : start + min(first + _STEP, size)]
                    checksum.update(content.data)
                    take(first, content)
                require(checksum.intdigest() == int(expected, 16), "its data has changed")
                progress(f"{piece / size:.0%}")

    def content(self, section: Section) -> Array:
        whole = np.empty(section["bytes"], np.uint8)
        self._verify(section, lambda first, part: np.copyto(whole[first : first + len(part)], part))
        return frozen(whole)

    def copied(self, section: Section) -> Any:
        def check() -> None:
            self._verify(section, lambda *_: None)

        if section["encoding"] == PACKED:
            parts = {name: self.copied(part) for name, part in section["parts"].items()}
            return CopiedPacked(section["kind"], section["settings"], parts)
        return CopiedSection(
            section, StoredArray(self.file, section["offset"], section["bytes"], np.uint8, check)
        )

    def vector(self, section: Section, inspect: Inspect = lambda *_: None) -> StoredArray:
        dtype, (length,) = np.dtype(section["dtype"]), section["shape"]
        is_plain = section["encoding"] == "raw" and dtype.kind in "biuf" and type(length) is int
        require(is_plain and length * dtype.itemsize == section["bytes"], "a type is wrong")

        def check() -> None:
            self._verify(section, lambda first, part: inspect(first // dtype.itemsize, part.view(dtype)))

        return StoredArray(self.file, section["offset"], length, dtype, check)


class StoredRows:
    """A column of numbers that stays in the file. Slices of its rows can be read."""

    is_on_disk = True

    def __init__(self, copied: CopiedSection, rows: int) -> None:
        self.dtype, self.shape = np.dtype(copied.section["dtype"]), tuple(copied.section["shape"])
        self.ndim, self.nbytes, self._data = len(self.shape), len(copied.data), copied.data
        self._row_bytes = math.prod(self.shape[1:]) * self.dtype.itemsize
        is_whole = all(type(size) is int and size >= 0 for size in self.shape)
        require(
            is_whole and self.shape[0] == rows and self.nbytes == rows * self._row_bytes, "a type is wrong"
        )

    def __getitem__(self, rows: slice) -> Array:
        content = self._data[rows.start * self._row_bytes : rows.stop * self._row_bytes]
        return content.view(self.dtype).reshape(-1, *self.shape[1:])


class StoredColumns(Mapping[str, Array]):
    """Vertex columns, each read when it is asked for."""

    def __init__(self, reader: _Reader, sections: dict[str, Section], rows: int, budget: Budget) -> None:
        self._reader, self._sections, self._rows, self._budget = reader, sections, rows, budget
        self._read: dict[str, Array] = {}
        self.copies = {name: reader.copied(section) for name, section in sections.items()}

    def __len__(self) -> int:
        return len(self.copies)

    def __iter__(self) -> Iterator[str]:
        return iter(self.copies)

    def __contains__(self, name: object) -> bool:
        return name in self.copies

    def __or__(self, other: dict[str, Array]) -> "StoredColumns":
        joined = copy.copy(self)
        joined._read, joined.copies = self._read | other, self.copies | other
        return joined

    def unread(self, name: str) -> Any:
        """For whoever needs only some rows at a time."""
        if name in self._read or self._sections[name]["encoding"] != "raw":
            return self[name]
        with explaining_damage(self._reader.path):
            return StoredRows(self.copies[name], self._rows)

    def __getitem__(self, name: str) -> Array:
        if name not in self._read:
            section = self._sections[name]
            size = sum(part["bytes"] for part in sections_in(section))
            size += _ITEM_BYTES * self._rows * (section["encoding"] == "arrow")
            self._budget = self._budget.holding(size, f"the vertex column {name!r}")
            with explaining_damage(self._reader.path):
                self._read[name] = read_only(
                    store.column_of(decode(self._reader.content, section, self._rows))
                )
        return self._read[name]


def _topology(reader: _Reader, manifest: dict[str, Any]) -> StreamedTopology:
    def inside(_first: int, neighbors: Array) -> None:
        require(within(neighbors, manifest["vertices"]), "an edge leads outside the graph")

    def among_edges(_first: int, edges: Array) -> None:
        require(edges.dtype == np.bool_ or within(edges, manifest["edges"]), "its edges' order is wrong")

    sections = [manifest["arrays"].get(name) for name in EDGE_ORDER]
    given = store.edge_order_of(manifest, *(one and reader.vector(one, among_edges) for one in sections))
    neighbors = reader.vector(manifest["arrays"]["neighbors"], inside)
    offsets, order = store.checked_rows(reader.content, manifest, neighbors)
    return StreamedTopology(offsets, neighbors, manifest["directed"], manifest["edges"], order, given)


def _blocks(reader: _Reader, entry: dict[str, Any], weights: Any) -> tuple[Blocks, StoredArray | None]:
    """The layout, and the weights in the order of the rows if it has those."""
    sections = entry["arrays"]
    arrays: dict[str, Any] = {name: decode(reader.content, sections[name], None) for name in Table._fields}
    checker = Blocks(entry["settings"], arrays)  # with no arcs, so that they do not keep themselves alive
    arrays["arcs"] = reader.vector(sections["arcs"], checker.check_arcs)
    for name in sections.keys() & {"weights", "row_weights"}:
        arrays[name] = reader.vector(sections[name], lambda _first, copy: check_weights(weights, copy))
    return Blocks(entry["settings"], arrays), arrays.get("row_weights")


def _graph(reader: _Reader, budget: Budget) -> StreamedGraph:
    manifest, end = read_manifest(reader.path, reader.data, budget.spare)
    check_extents(reader.data, manifest, end)
    store.check_counts(manifest)
    if "types" in manifest:
        raise LimitError(
            f"{reader.path}: a typed graph must be in memory; leave out {option('memory_limit')}"
        )
    arrays, size, layouts = manifest["arrays"], manifest["vertices"], manifest.get("layouts", {})
    if layouts.keys() - {"blocks", "parts"}:
        raise LimitError(
            f"{reader.path}: its layout needs the whole graph in memory; leave out {option('memory_limit')}"
        )
    vertex_budget(budget, size, arrays["ids"]["bytes"], arrays["order"] is not None)  # before reading any
    ids = store.checked_ids(reader.content, manifest)
    budget = vertex_budget(budget, size, id_bytes(ids.column), arrays["order"] is not None)
    topology, row_weights = _topology(reader, manifest), None
    weights = arrays["weights"] and reader.vector(
        arrays["weights"], lambda _first, part: store.check_weight_values(part)
    )
    store.check_weight_type(weights, topology.num_edges)
    if "blocks" in layouts:
        budget = table_budget(
            budget, sum(layouts["blocks"]["arrays"][name]["bytes"] for name in Table._fields)
        )
        blocks, row_weights = _blocks(reader, layouts["blocks"], weights)
        blocks.validate(topology)
        topology = topology.with_layout(blocks)
    graph = StreamedGraph(
        topology,
        ids,
        weights,
        StoredColumns(reader, manifest["vertex_columns"], size, budget),
        {name: reader.copied(section) for name, section in manifest["edge_columns"].items()},
        history_of(manifest),
        budget,
        row_weights,
        store.origin_of(manifest),
    )
    for layout in topology.layouts.values():
        layout.opened(graph)
    return graph


def read(path: Path, budget: Budget) -> StreamedGraph:
    with open_source(path) as source:
        if source.compression:
            raise LimitError(f"{path}: a compressed store cannot be streamed; decompress it first")
    with explaining_damage(path):
        return _graph(_Reader(path), budget)
