"""A Graph as an adjacency matrix, and back: COO, CSR, CSC, dense and SciPy."""

from typing import Any

import numpy as np

from ..errors import InputError
from ..runtime.arrays import Array, frozen, index_dtype
from ..runtime.checks import one_of, whole_number
from ..runtime.memory import require_memory
from ..runtime.parallel import parallel
from .build import EdgeList, require_room, sides, topology_of
from .columns import checked_weights
from .csr import make_csr
from .edge_order import EdgeOrder, InputRows
from .graph import Graph
from .ids import Ids, as_text, id_column, is_text, joined
from .labels import by_row_label, ends_by_label, is_default, is_pandas
from .record import Record
from .symmetry import find_unmatched

_WORTH_THREADS = 1 << 16  # values


@parallel
def _copy(start: int, stop: int, values: Array, low: Any, high: Any, out: Array, strays: Array) -> None:
    inside = 0
    for item in range(start, stop):
        out[item] = value = values[item]
        inside += (low <= value) & (value <= high)
    if inside < stop - start:
        strays[0] = True


def _copy_within(values: Any, dtype: Any, low: float, high: float) -> Array | None:
    """A copy of a long, plain array, checked in the same pass. None leaves the rest to the full checks."""
    plain = (np.float64,) if dtype == np.float64 else (np.int32, np.int64)
    if type(values) is not np.ndarray or values.size < _WORTH_THREADS or values.dtype not in plain:
        return None
    if values.ndim != 1 or not values.flags.contiguous:
        return None
    out, strays = np.empty(len(values), dtype), np.zeros(1, np.bool_)
    _copy(len(values), frozen(values), low, high, out, strays)
    return None if strays[0] else out


def _copy_of(values: Array, dtype: Any) -> Array:
    limits = (-np.inf, np.inf) if dtype == np.float64 else (0, 2**63 - 1)
    copy = _copy_within(values, dtype, *limits)
    return values.astype(dtype) if copy is None else copy


def _own_indices(values: Any, what: str, limit: int, dtype: Any) -> Array:
    copy = _copy_within(values, dtype, 0, limit - 1)
    return _indices(values, what, limit).astype(dtype) if copy is None else copy


def _indices(values: Any, what: str, limit: int) -> Array:
    column = id_column(values, what)
    if is_text(column):
        raise InputError(f"{what} must hold integers")
    if len(column) and not 0 <= int(column.min()) <= int(column.max()) < limit:
        outside = (column < 0) | (column >= limit)
        raise InputError(f"{what} has {column[outside.argmax()]}, outside 0..{limit - 1}")
    return column


def _weights_of(rows: InputRows, given: Any, count: int) -> Array | None:
    if (copy := _copy_within(given, np.float64, -np.inf, np.inf)) is not None and len(copy) == count:
        return copy
    return None if given is None else checked_weights(by_row_label(rows, given, "the weights"), count)


def from_entries(rows: Any, columns: Any, weights: Any, shape: tuple[int, int], directed: bool) -> Graph:
    height, width = shape
    size = height if height == width else height + width
    require_room(size, 0)
    rows, columns, labels = ends_by_label(rows, columns)
    sources = _own_indices(rows, "the row indices", height, index_dtype(size))
    targets = _own_indices(columns, "the column indices", width, index_dtype(size))
    if len(sources) != len(targets):
        raise InputError(f"there are {len(sources)} row indices but {len(targets)} column indices")
    given = InputRows(range(len(sources)) if labels is None else labels)
    weights = _weights_of(given, weights, len(sources))
    edges = EdgeList(Ids.numbered(size, 0), sources, targets, weights, directed=bool(directed), rows=given)
    history = []
    if height != width:
        targets += height
        edges.vertex_columns = sides(height, width)
    elif not directed and (sources < targets).any() and (sources > targets).any():
        _keep_one_triangle(edges)
        history = [Record("undirected", counts={"merged_edges": len(sources) - len(edges.sources)})]
    del sources, targets
    return edges.build(*history)


def _keep_one_triangle(edges: EdgeList) -> None:
    if find_unmatched(edges.sources, edges.targets, edges.weights, len(edges.ids)):
        raise InputError(
            "an undirected graph needs a symmetric matrix or one triangle; to merge the two "
            "directions of this one, build it as directed and call to_undirected()"
        )
    edges.keep_one_direction()


def from_coo(rows: Any, columns: Any, weights: Any, num_vertices: int, directed: bool) -> Graph:
    size = whole_number("num_vertices", num_vertices, 0)
    return from_entries(rows, columns, weights, (size, size), directed)


def _checked_offsets(offsets: Any, entries: int) -> Array:
    offsets = _own_indices(offsets, "offsets", entries + 1, np.int64)
    if len(offsets) == 0 or offsets[0] != 0 or offsets[-1] != entries or (offsets[1:] < offsets[:-1]).any():
        raise InputError(f"offsets must rise from 0 to the number of entries, {entries}")
    return offsets


def expand_offsets(offsets: Any, entries: int) -> Array:
    """The row of each entry of a compressed matrix, whose offsets are checked first."""
    offsets = _checked_offsets(offsets, entries)
    return np.repeat(np.arange(len(offsets) - 1, dtype=index_dtype(len(offsets))), np.diff(offsets))


def _from_directed_rows(offsets: Any, neighbors: Array, weights: Any) -> Graph:
    """They are in the graph's own form, so they are only checked and copied."""
    offsets = _checked_offsets(offsets, len(neighbors))
    size, given = len(offsets) - 1, InputRows(range(len(neighbors)))
    require_room(size, 0)
    listing = make_csr(offsets, _own_indices(neighbors, "the column indices", size, index_dtype(size)))
    topology = topology_of(listing, True, EdgeOrder(None, None, given))
    return Graph(topology, Ids.numbered(size, 0), _weights_of(given, weights, len(neighbors)), {}, {}, ())


def from_compressed(offsets: Any, neighbors: Any, weights: Any, directed: bool, *, by_row: bool) -> Graph:
    neighbors = id_column(neighbors, "neighbors")
    if by_row and directed:
        return _from_directed_rows(offsets, neighbors, weights)
    major = expand_offsets(offsets, len(neighbors))
    rows, columns = (major, neighbors) if by_row else (neighbors, major)
    return from_coo(rows, columns, weights, len(offsets) - 1, directed)


def from_scipy(matrix: Any, directed: bool) -> Graph:
    if not hasattr(matrix, "tocoo") or matrix.ndim != 2:
        raise InputError(f"expected a two-dimensional SciPy sparse matrix, not {type(matrix).__name__}")
    if directed and getattr(matrix, "format", None) == "csr" and matrix.shape[0] == matrix.shape[1]:
        values = None if matrix.dtype == np.bool_ else matrix.data[: matrix.nnz]
        return _from_directed_rows(matrix.indptr, matrix.indices[: matrix.nnz], values)
    entries = matrix.tocoo()
    weights = None if entries.dtype == np.bool_ else entries.data
    return from_entries(entries.row, entries.col, weights, entries.shape, directed)


def _from_frame(frame: Any, directed: bool) -> Graph:
    """With labels on at least one side."""
    cells = _cells(frame)
    rows, columns = (
        Ids.given(frame.index, "the frame's index"),
        Ids.given(frame.columns, "the frame's header"),
    )
    # As text, since a CSV file's header is text where its first column is numbers.
    found = Ids(as_text(columns.column)).find(as_text(rows.column))
    if len(rows) == len(columns) and (found >= 0).all():
        return from_dense(cells[:, found], directed).with_parts(ids=rows)
    if is_default(frame.index) or is_default(frame.columns):
        raise InputError(
            "only one side of the frame has labels. Label the other too, with .set_index(COLUMN) or "
            ".set_axis(labels, axis=...); or pass .to_numpy() to number the vertices"
        )
    if (found >= 0).any():
        shared = rows.values[found >= 0][:1].tolist()[0]
        raise InputError(
            f"the frame's rows and columns share the label {shared!r}, but not every label. If they are one "
            "kind of vertex, give both sides all the ids with .reindex(index=ids, columns=ids); if they are "
            'two kinds, tell them apart with .add_prefix("item ")'
        )
    ids = joined([rows.column, columns.column])
    sources, targets = np.nonzero(cells)
    weights = None if cells.dtype == np.bool_ else cells[sources, targets]
    graph = from_coo(sources, targets + len(rows), weights, len(ids), directed)
    return graph.with_parts(ids=Ids(ids), vertex_columns=sides(len(rows), len(columns)))


def _cells(frame: Any) -> Array:
    """A missing value is how pandas masks an entry."""
    frame = frame.infer_objects()
    if text := [name for name, dtype in frame.dtypes.items() if dtype.kind not in "biuf"]:
        raise InputError(
            f"the frame's column {text[0]!r} does not hold numbers; if it labels the rows, pass "
            f".set_index({text[0]!r})"
        )
    kinds = {dtype.kind for dtype in frame.dtypes}
    return frame.to_numpy(
        np.bool_ if kinds == {"b"} else np.float64 if "f" in kinds else np.int64, na_value=0
    )


def from_dense(matrix: Any, directed: bool) -> Graph:
    if is_pandas(matrix) and matrix.ndim == 2:
        if not (is_default(matrix.index) and is_default(matrix.columns)):
            return _from_frame(matrix, directed)
        matrix = _cells(matrix)
    matrix = np.asarray(np.ma.filled(matrix, 0))
    if matrix.ndim != 2:
        raise InputError(f"expected a matrix, not an array of shape {matrix.shape}")
    rows, columns = np.nonzero(matrix)
    weights = None if matrix.dtype == np.bool_ else matrix[rows, columns]
    return from_entries(rows, columns, weights, matrix.shape, directed)


def _in_id_order(graph: Graph) -> Graph:
    return graph if graph.topology.order is None else graph.with_parts(topology=graph.topology.in_id_order())


def to_compressed(graph: Graph, *, by_row: bool) -> tuple[Array, Array, Array | None]:
    graph = _in_id_order(graph)
    if by_row:
        return *graph.topology.outgoing, graph.outgoing_weights
    return *graph.topology.incoming, graph.incoming_weights


def to_coo(graph: Graph) -> tuple[Array, Array, Array | None]:
    graph = _in_id_order(graph)
    arcs = graph.topology.outgoing
    return arcs.sources(), arcs.neighbors, graph.outgoing_weights


def to_scipy(graph: Graph, format: str) -> Any:
    from scipy import sparse

    one_of("format", format, ("csr", "csc", "coo"))
    offsets, neighbors, weights = to_compressed(graph, by_row=format != "csc")
    # Copies, because SciPy sorts in place; and 32-bit indices, which csgraph needs.
    dtype = index_dtype(max(graph.num_vertices, graph.num_arcs))
    values = np.ones(len(neighbors)) if weights is None else _copy_of(weights, np.float64)
    kind = sparse.csc_array if format == "csc" else sparse.csr_array
    matrix = kind(
        (values, _copy_of(neighbors, dtype), _copy_of(offsets, dtype)), shape=(graph.num_vertices,) * 2
    )
    return matrix.asformat(format)


def to_dense(graph: Graph) -> Array:
    require_memory(8 * graph.num_vertices**2, f"a dense matrix of {graph.num_vertices:,} vertices")
    rows, columns, weights = to_coo(graph)
    matrix = np.zeros((graph.num_vertices,) * 2)
    np.add.at(matrix, (rows, columns), 1.0 if weights is None else weights)
    return matrix
