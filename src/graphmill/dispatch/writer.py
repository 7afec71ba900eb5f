"""The second half of dispatch: the five files of one part, from its routed rows. Both engines use it."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..io.chunked.chunks import BATCH_ROWS
from ..io.chunked.names import Kind, kind_name
from ..io.distdgl.book import ORIGINAL_EDGES, ORIGINAL_NODES, PART_FILES, Book, Ranges
from ..io.distdgl.graph_file import write_graph
from ..io.distdgl.tensors import Tensor, write_tensors
from ..runtime.arrays import Array, index_dtype
from .routing import ROWS, SOURCES, TARGETS, Stream, stored_dtype
from .tables import TypeTable

_VERTICES_MARKED_PER_EDGE = 4

Batches = Callable[[Stream], Iterator[Array]]


class Written(NamedTuple):
    halo: int
    cut_edges: int


def _runs(values: Sequence[int], counts: Sequence[int], dtype: type) -> Iterator[Array]:
    for value, count in zip(values, counts, strict=True):
        run: Array = np.full(min(count, BATCH_ROWS), value, dtype)
        yield from (run[: count - at] for at in range(0, count, BATCH_ROWS))


def _counting(ids: range) -> Iterator[Array]:
    return (np.arange(at, min(at + BATCH_ROWS, ids.stop)) for at in ids[::BATCH_ROWS])


class PartWriter:
    """Writes parts one after another. Its memory grows with the vertices, and not with the edges."""

    def __init__(self, book: Book, tables: Sequence[TypeTable]) -> None:
        self._book, self._tables = book, {table.kind: table for table in tables}
        # From global id to local id. A part reads only what it has set, so this is never cleared.
        self._local = np.empty(book.vertices.total, index_dtype(book.vertices.total))

    def write(self, folder: Path, part: int, batches: Batches) -> Written:
        book = self._book
        folder.mkdir()
        sides: list[tuple[Sequence[Kind], Ranges, str, str]] = [
            (book.vertex_types, book.vertices, ORIGINAL_NODES, PART_FILES["node_feats"]),
            (book.edge_types, book.edges, ORIGINAL_EDGES, PART_FILES["edge_feats"]),
        ]
        for kinds, ranges, originals, features in sides:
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

    def _distinct(self, batches: Iterator[Array], count: int) -> Array:
        """In ascending order. Marking costs a pass over all vertices, which only a large part repays."""
        if count * _VERTICES_MARKED_PER_EDGE < len(self._local):
            ids = np.sort(np.concatenate([self._local[:0], *batches]))
            return np.concatenate([ids[:1], ids[1:][ids[1:] != ids[:-1]]])
        is_seen = np.zeros(len(self._local), np.bool_)
        for batch in batches:
            is_seen[batch] = True
        return np.flatnonzero(is_seen)

    def _write_graph(self, path: Path, part: int, batches: Batches) -> Written:
        book = self._book

        def ends(side: str) -> Iterator[Array]:
            return (batch for relation in book.edge_types for batch in batches((relation, side)))

        owned, edges = book.vertices.of_part(part), book.edges.of_part(part)
        seen, cut = self._distinct(ends(SOURCES), len(edges)), 0
        before, after = np.searchsorted(seen, [owned.start, owned.stop])
        ids = np.concatenate([np.arange(owned.start, owned.stop), seen[:before], seen[after:]])
        halo, self._local[ids] = len(ids) - len(owned), np.arange(len(ids))

        def local_sources() -> Iterator[Array]:
            nonlocal cut
            for batch in map(self._local.take, ends(SOURCES)):
                cut += int(np.count_nonzero(batch >= len(owned)))
                yield batch

        by_type, shape = book.edges.counts[part].tolist(), (len(edges),)
        sources = Tensor(np.int64, shape, local_sources())
        targets = Tensor(np.int64, shape, (batch - owned.start for batch in ends(TARGETS)))
        node_fields = {
            "_ID": Tensor(np.int64, ids.shape, [ids]),
            "_TYPE": Tensor(np.int32, ids.shape, [book.vertices.type_of(ids)]),
            "inner_node": Tensor(np.uint8, ids.shape, _runs([1, 0], [len(owned), halo], np.uint8)),
        }
        edge_fields = {
            "_ID": Tensor(np.int64, shape, _counting(edges)),
            "_TYPE": Tensor(np.int32, shape, _runs(range(len(by_type)), by_type, np.int32)),
            "inner_edge": Tensor(np.uint8, shape, _runs([1], shape, np.uint8)),
        }
        write_graph(path, len(ids), (sources, targets), node_fields, edge_fields)
        return Written(halo, cut)
