"""The second half of dispatch: the five files of one part, from its routed rows. Both engines use it."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..io.chunked.chunks import BATCH_ROWS
from ..io.chunked.metadata import kind_name
from ..io.distdgl.book import ORIGINAL_EDGES, ORIGINAL_NODES, PART_FILES, Book
from ..io.distdgl.graph_file import write_graph
from ..io.distdgl.tensors import Tensor, write_tensors
from ..runtime.arrays import Array, index_dtype
from .routing import ROWS, SOURCES, TARGETS, Stream, stored_dtype
from .tables import Table

Batches = Callable[[Stream], Iterator[Array]]


class Written(NamedTuple):
    halo: int
    cut_edges: int


def _runs(values: Sequence[int], counts: Sequence[int], dtype: type) -> Iterator[Array]:
    for value, count in zip(values, counts, strict=True):
        run = np.full(min(count, BATCH_ROWS), value, dtype)
        yield from (run[: count - at] for at in range(0, count, BATCH_ROWS))


def _counting(ids: range) -> Iterator[Array]:
    return (np.arange(at, min(at + BATCH_ROWS, ids.stop)) for at in ids[::BATCH_ROWS])


class PartWriter:
    """Writes parts one after another. Its memory grows with the vertices, and not with the edges."""

    def __init__(self, book: Book, tables: Sequence[Table]) -> None:
        self._book, self._tables = book, {table.kind: table for table in tables}
        # From global id to local id + 1. Only what a part set is cleared, so its cost is its own size.
        self._local = np.zeros(book.vertices.total, index_dtype(book.vertices.total + 1))

    def write(self, folder: Path, part: int, batches: Batches) -> Written:
        book = self._book
        folder.mkdir()
        for kinds, ranges, originals, features in (
            (book.vertex_types, book.vertices, ORIGINAL_NODES, PART_FILES["node_feats"]),
            (book.edge_types, book.edges, ORIGINAL_EDGES, PART_FILES["edge_feats"]),
        ):
            ids, tensors = {}, {}
            for kind, count in zip(kinds, ranges.counts[part].tolist(), strict=True):
                table = self._tables[kind]
                ids[kind_name(kind)] = Tensor(np.int64, (count,), batches((kind, ROWS)))
                for name, column in table.features.items():
                    form = stored_dtype(table, name, book.vertices.total), (count, *column.shape)
                    tensors[f"{kind_name(kind)}/{name}"] = Tensor(*form, batches((kind, name)))
            write_tensors(folder / originals, ids)
            write_tensors(folder / features, tensors)
        return self._write_graph(folder / PART_FILES["part_graph"], part, batches)

    def _halo(self, owned: range, sources: Iterator[Array]) -> tuple[Array, int]:
        """The foreign sources in ascending order, and how many edges they have."""
        local, found, cut = self._local, [self._local[:0]], 0
        local[owned.start : owned.stop] = np.arange(1, len(owned) + 1)
        for batch in sources:
            cut += int(np.count_nonzero((batch < owned.start) | (batch >= owned.stop)))
            fresh = np.sort(batch[local.take(batch) == 0])
            found += [fresh[:1], fresh[1:][fresh[1:] != fresh[:-1]]]
            local[fresh] = 1
        halo = np.sort(np.concatenate(found))
        local[halo] = np.arange(len(owned) + 1, len(owned) + len(halo) + 1)
        return halo, cut

    def _write_graph(self, path: Path, part: int, batches: Batches) -> Written:
        book = self._book

        def ends(side: str) -> Iterator[Array]:
            return (batch for relation in book.edge_types for batch in batches((relation, side)))

        owned, edges = book.vertices.of_part(part), book.edges.of_part(part)
        halo, cut = self._halo(owned, ends(SOURCES))
        ids = np.concatenate([np.arange(owned.start, owned.stop), halo])
        by_type, shape = book.edges.counts[part].tolist(), (len(edges),)
        sources = Tensor(np.int64, shape, (self._local.take(batch) - 1 for batch in ends(SOURCES)))
        targets = Tensor(np.int64, shape, (batch - owned.start for batch in ends(TARGETS)))
        node_fields = {
            "_ID": Tensor(np.int64, ids.shape, [ids]),
            "_TYPE": Tensor(np.int32, ids.shape, [book.vertices.type_of(ids)]),
            "inner_node": Tensor(np.uint8, ids.shape, _runs([1, 0], [len(owned), len(halo)], np.uint8)),
        }
        edge_fields = {
            "_ID": Tensor(np.int64, shape, _counting(edges)),
            "_TYPE": Tensor(np.int32, shape, _runs(range(len(by_type)), by_type, np.int32)),
            "inner_edge": Tensor(np.uint8, shape, _runs([1], shape, np.uint8)),
        }
        write_graph(path, len(ids), (sources, targets), node_fields, edge_fields)
        self._local[ids] = 0
        return Written(len(halo), cut)
