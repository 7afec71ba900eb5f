"""DistDGL partitions, joined into the whole graph in its original order."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...errors import file_error
from ...graph.graph import Graph
from ...runtime.arrays import Array, index_dtype
from ...runtime.phases import notice, progress
from ..chunked.build_record import record_of
from ..chunked.names import BUILD_RECORD, Kind, kind_name
from ..chunked.raw_ids import files_of_type
from ..chunked.roles import find_roles
from ..distdgl.book import BOOK, CONFIG, DIST_GRAPH, ORIGINAL_EDGES, ORIGINAL_NODES, Book, Ranges
from ..distdgl.book_reading import read_book
from ..distdgl.graph_file import read_graph
from ..distdgl.tensors import read_tensors
from ..options import ReadOptions
from .chunked import Edges, typed_graph, weighted


class _Folder:
    def __init__(self, path: Path) -> None:
        if path.is_dir():
            path = path / BOOK if (path / BOOK).is_file() else path / DIST_GRAPH / BOOK
        self.file, self.path = path, path.parent
        self.book, self._parts, self.negatives = read_book(path)

    def listed(self, key: str) -> list[Path]:
        return [self.path / files[key] for files in self._parts]

    def unlisted(self, name: str) -> list[Path]:
        return [graph.parent / name for graph in self.listed("part_graph")]

    def mappings(self) -> dict[str, list[Path]]:
        return {name: files_of_type(self.path, name) for name in self.book.vertex_types}


def files_of(path: Path) -> dict[str, Path]:
    folder = _Folder(path)
    groups = [
        [folder.file, folder.path / CONFIG, folder.path / BUILD_RECORD],
        *map(folder.listed, ("part_graph", "node_feats", "edge_feats")),
        *map(folder.unlisted, (ORIGINAL_NODES, ORIGINAL_EDGES)),
        *folder.mappings().values(),
    ]
    return {str(file): file for group in groups for file in group if file.exists()}


def _is_range(ids: Array, wanted: range) -> bool:
    return len(ids) == len(wanted) and np.array_equal(ids, np.arange(wanted.start, wanted.stop))


def _owned_edges(path: Path, book: Book, part: int) -> list[tuple[Array, Array]]:
    """The global ids of the ends, for each edge type."""
    graph, total = read_graph(path), book.vertices.total
    ids, is_inner = graph.node_fields["_ID"], graph.edge_fields["inner_edge"] != 0
    if not (
        _is_range(ids[graph.node_fields["inner_node"] != 0], book.vertices.of_part(part))
        and _is_range(graph.edge_fields["_ID"][is_inner], book.edges.of_part(part))
        and (len(ids) == 0 or 0 <= ids.min() <= ids.max() < total)
    ):
        raise file_error(path, f"its ids are not those that {BOOK} gives to part {part}")
    kinds, ids = book.vertices.type_of(ids), ids.astype(index_dtype(total))
    cuts = np.cumsum(book.edges.counts[part])
    sides = (np.split(ends[is_inner], cuts)[:-1] for ends in (graph.sources, graph.targets))
    owned = []
    for relation, sources, targets in zip(book.edge_types, *sides, strict=True):
        for name, ends in ((relation[0], sources), (relation[2], targets)):
            if (kinds[ends] != book.vertex_types.index(name)).any():
                raise file_error(path, f"an edge of {kind_name(relation)!r} has an end that is no {name!r}")
        owned.append((ids[sources], ids[targets]))
    return owned


def _pieces(
    files: Sequence[Path], stored: Sequence[dict[str, Array]], key: str, counts: Array
) -> list[Array]:
    """One array's rows in each part that has any. They are taken out of `stored`."""
    pieces: list[Array] = []
    empty = np.empty(0, np.int64)
    for file, arrays, count in zip(files, stored, counts, strict=True):
        piece = arrays.pop(key, empty)
        if len(piece) != count:
            raise file_error(file, f"{key!r} has {len(piece):,} rows, but {BOOK} gives this part {count:,}")
        if not count:
            empty = piece
        elif pieces and (piece.dtype, piece.shape[1:]) != (pieces[0].dtype, pieces[0].shape[1:]):
            raise file_error(file, f"{key!r} has another type or width than in the parts before")
        else:
            pieces.append(piece)
    return pieces or [empty]


def _original_ids(files: Sequence[Path], kinds: Sequence[Kind], ranges: Ranges) -> dict[Kind, Array]:
    """For each type, the original id of each member, through part 0, part 1 and so on."""
    stored, orders = [read_tensors(file) for file in files], {}
    for kind, counts in zip(kinds, ranges.counts.T, strict=True):
        order = np.concatenate(_pieces(files, stored, kind_name(kind), counts))
        if order.dtype.kind != "i" or not _is_range(np.sort(order), range(len(order))):
            cause = f"over all parts, the original ids of {kind_name(kind)!r} must be 0 to {len(order) - 1}"
            raise file_error(files[0], f"{cause}, once each")
        orders[kind] = order
    return orders


def _orders(folder: _Folder) -> dict[Kind, Array]:
    book = folder.book
    orders: dict[Kind, Array] = {}
    sides = (ORIGINAL_NODES, book.vertex_types, book.vertices), (ORIGINAL_EDGES, book.edge_types, book.edges)
    for name, kinds, ranges in sides:
        files = folder.unlisted(name)
        if any(map(Path.exists, files)) or (name == ORIGINAL_NODES and any(folder.mappings().values())):
            orders |= _original_ids(files, kinds, ranges)
        else:
            notice(f"{folder.path} has no {name}, so the order is that of the parts, not the original one")
            orders.update(zip(kinds, map(np.arange, ranges.counts.sum(axis=0)), strict=True))
    return orders


def _restored(pieces: Sequence[Array], order: Array) -> Array:
    whole, at = np.empty((len(order), *pieces[0].shape[1:]), pieces[0].dtype), 0
    for piece in pieces:
        whole[order[at : at + len(piece)]] = piece
        at += len(piece)
    return whole


def _edges(book: Book, owned: list[list[tuple[Array, Array]]], orders: dict[Kind, Array]) -> Edges:
    kinds = np.repeat(np.tile(np.arange(len(book.vertex_types)), book.parts), book.vertices.counts.ravel())
    original = np.empty(len(kinds), index_dtype(len(kinds)))
    original[np.argsort(kinds, kind="stable")] = np.concatenate([orders[one] for one in book.vertex_types])
    edges = {}
    for relation in book.edge_types:
        sides = zip(*(part.pop(0) for part in owned), strict=True)
        sources, targets = (_restored([original[ids] for ids in side], orders[relation]) for side in sides)
        edges[relation] = sources, targets
    return edges


def _features(
    files: Sequence[Path], kinds: Sequence[Kind], ranges: Ranges, orders: dict[Kind, Array]
) -> dict[Kind, dict[str, Array]]:
    stored, names = [read_tensors(file) for file in files], list(map(kind_name, kinds))
    columns: dict[Kind, dict[str, Array]] = {kind: {} for kind in kinds}
    holders = {key: file for file, arrays in zip(files, stored, strict=True) for key in arrays}
    for key, file in holders.items():
        type_name, _, name = key.partition("/")
        if type_name not in names:
            raise file_error(file, f"{key!r} is for a type that {BOOK} does not list")
        kind, counts = kinds[names.index(type_name)], ranges.counts[:, names.index(type_name)]
        columns[kind][name] = _restored(_pieces(files, stored, key, counts), orders[kind])
    return columns


def _original_negatives(folder: Path, name: str, values: Array, order: Array) -> Array:
    if values.dtype.kind not in "iu" or (values >= len(order)).any():
        raise file_error(folder, f"the hard negatives {name!r} are not ids of their destination type")
    values[values >= 0] = order[values[values >= 0]]
    return values


def read(path: Path, options: ReadOptions) -> Graph:
    folder, owned = _Folder(path), []
    book = folder.book
    for part, file in enumerate(folder.listed("part_graph")):  # first, as they vouch for the book's counts
        progress(f"part {part + 1} of {book.parts}")
        owned.append(_owned_edges(file, book, part))
    orders = _orders(folder)
    edges = _edges(book, owned, orders)
    progress("features")
    columns = _features(folder.listed("node_feats"), book.vertex_types, book.vertices, orders)
    columns |= _features(folder.listed("edge_feats"), book.edge_types, book.edges, orders)
    record = record_of(folder.path)
    roles_by_type = find_roles(columns, folder.path / CONFIG, None, record)
    for kind, table in columns.items():
        ours = [] if isinstance(kind, str) else folder.negatives.get(kind_name(kind), [])
        roles_by_type[kind].negatives += ours
        for name, values in table.items():
            if name in roles_by_type[kind].negatives:
                if name in ours or values.dtype == np.int64:  # GSPartition leaves narrower ones as they were
                    table[name] = _original_negatives(folder.path, name, values, orders[kind[2]])
            elif values.shape[1:] == (1,):  # as dispatch stores a scalar
                table[name] = values.reshape(len(values))
    counts = {name: len(orders[name]) for name in book.vertex_types}
    graph = typed_graph(counts, folder.mappings(), edges, columns, roles_by_type, record)
    return weighted(graph, options.weight_column, roles_by_type)
