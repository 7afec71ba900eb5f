"""A file of vertex features, lined up with a graph's ids: `.npy`, a SciPy sparse `.npz`, or Parquet."""

import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError, file_error
from ..graph.columns import USUAL_MASKS, from_arrow_column
from ..graph.graph import Graph
from ..graph.ids import Ids, as_text, id_column, is_text
from ..graph.lineage import UNNAMED, Part
from ..graph.mapped import LARGE, watch
from ..graph.open_files import File
from ..runtime.arrays import Array
from ..runtime.memory import require_memory
from ..runtime.phases import notice
from ..wording import by_interface
from .compression import open_source, seekable
from .formats.arrays import explained, load_sparse
from .streams import regular_file
from .tables.folders import parts_in
from .tables.parquet import parquet_file, read_table

Columns = dict[str, Array]
_OF_EDGES = ("edgelist", "konect", "csv", "tsv", "parquet", "adjacency")  # formats that list no vertices


class VertexFile(NamedTuple):
    values: (
        Any  # a NumPy array, perhaps read-only, or a CSR array: in the file's type, and perhaps not finite
    )
    columns: Columns  # a table's labels and masks
    parts: tuple[Part, ...]  # what the file calls the columns of `values`


def read_labels(path: str | os.PathLike[str], graph: Graph, by_position: bool = False) -> Columns:
    """The column `y`, and any masks beside it. It may also be a file's only column, whatever its name."""
    values, columns, _ = read_vertex_data(path, graph, None, by_position, needs_features=False)
    if "y" not in columns and not (isinstance(values, np.ndarray) and values.shape[1] == 1):
        raise file_error(path, "labels are a column called y, or a file's only column of numbers")
    return columns if "y" in columns else columns | {"y": values[:, 0]}


def read_vertex_data(
    path: str | os.PathLike[str],
    graph: Graph,
    labels: str | None = None,
    by_position: bool = False,
    needs_features: bool = True,
) -> VertexFile:
    """With a row for each of `graph.ids`."""
    with regular_file(Path(path)) as file:
        return _read_file(file, graph, labels, by_position, needs_features)


def _read_file(
    path: Path, graph: Graph, labels: str | None, by_position: bool, needs_features: bool
) -> VertexFile:
    if not os.path.exists(path):
        raise file_error(path, "there is no such file")
    try:
        start = b"PAR1" if path.is_dir() and parts_in(path) else _start(path)
    except OSError as error:
        raise file_error(path, error.strerror or str(error)) from None
    if start.startswith((b"\x93NUMPY", b"PK")):
        suffix, read = (".npz", _from_npz) if start.startswith(b"PK") else (".npy", _from_npy)
        with explained(path, f"{suffix} file"):
            values = read(path, graph)
            if graph.id_index.is_text and not by_position:
                raise _unknown_order("its rows have no ids, and the graph's are text", graph)
            if not by_position and _sorted_with_gaps(graph):
                raise _unknown_order("its rows have no ids, and the graph's have gaps", graph)
        return VertexFile(values, {}, (Part(UNNAMED, values.shape[1]),))
    if start.startswith(b"PAR1"):
        table = read_table(path)
        with explained(path, "Parquet table"):
            return _from_parquet(path, table, graph, labels, by_position, needs_features)
    found = "; this is a pickle, which is never loaded" if start.startswith(b"\x80") else ""
    raise file_error(path, f"features must be a .npy file, a SciPy sparse .npz or a Parquet table{found}")


def _sorted_with_gaps(graph: Graph) -> bool:
    """Whether only edges named the vertices, so that their order is not one that the user gave."""
    if graph.id_index.counts_up or graph.id_index.sorter is not None:
        return False
    record = graph.lineage.record
    read_from = graph.attachments.read_from
    is_read = read_from.format in _OF_EDGES and not read_from.data_set
    return is_read or any(own.get("sorted_ids") for own in (record["types"].values() if record else ()))


def _unknown_order(cause: str, graph: Graph) -> InputError:
    first = ", ".join(map(repr, graph.ids[:4].tolist()))
    cure = by_interface(python="pass an array", command_line="add --by-position")
    return InputError(
        f"{cause}. Use Parquet with a column `id`, or {cure} if the rows belong to {first} and so on"
    )


def _start(path: Path) -> bytes:
    if not path.is_file():
        raise file_error(path, "features must be in a regular file, or in a folder of Parquet parts")
    with open_source(path) as source:
        return source.read(8)


def _require_rows(rows: int, graph: Graph) -> None:
    if rows != graph.num_vertices:
        raise InputError(f"it has {rows} rows, but the graph has {graph.num_vertices} vertices")


def _as_matrix(values: Any, graph: Graph) -> Any:
    if values.dtype.kind not in "biuf":
        raise InputError(f"features must be real numbers, not {values.dtype}")
    if values.ndim not in (1, 2):
        raise InputError(f"expected a row of features for each vertex, not the shape {values.shape}")
    _require_rows(values.shape[0], graph)
    if values.shape[1:] == (0,):
        raise InputError("its rows hold no features")
    return values if values.ndim == 2 else values.reshape(-1, 1)


def _from_npy(path: Path, graph: Graph) -> Array:
    source = seekable(path)
    if source is path and path.stat().st_size > LARGE:
        values = watch(np.load(path, mmap_mode="r", allow_pickle=False), File.of_input(path))
    else:
        values = np.load(source, allow_pickle=False)
    return _as_matrix(np.asarray(values), graph)


def _from_npz(path: Path, graph: Graph) -> Any:
    from scipy import sparse

    matrix = sparse.csr_array(_as_matrix(load_sparse(path), graph))
    matrix.sum_duplicates()
    return matrix


def _from_parquet(
    path: Path, stored: Any, graph: Graph, labels: str | None, by_position: bool, needs_features: bool
) -> VertexFile:
    table = _without_index(stored, path)
    id_at = [index for index, name in enumerate(table.column_names) if _is_id(name)]
    if len(id_at) > 1:
        raise InputError(f"it has {len(id_at)} columns called id")
    rows: Any = slice(None)
    if id_at:
        rows, table = rows_by_id(table.column(id_at[0]), graph), table.remove_column(id_at[0])
    else:
        _require_rows(len(table), graph)
        has_index = table.num_columns < stored.num_columns  # pandas stores one that does not just count
        if not by_position and (has_index or not graph.id_index.counts_up or _may_hold_ids(table, graph)):
            raise _unknown_order("it has no column id", graph)
    names = [name for name in dict.fromkeys(table.column_names) if name in (labels, "y", *USUAL_MASKS)]
    if twice := [name for name in names if table.column_names.count(name) > 1]:
        raise InputError(f"it has several columns called {twice[0]!r}")
    columns = {name: from_arrow_column(_without_gaps(table.column(name)))[rows] for name in names}
    if not needs_features and "y" in columns:
        return VertexFile(None, columns, ())
    if labels != "y" and "y" in columns and columns["y"].dtype.kind == "f" and np.nansum(columns["y"] % 1):
        del columns["y"]  # a coordinate, and no class
    if names := list(columns):
        notice(f"in {path}, {', '.join(names)} are taken as labels or masks, and not as features")
    table = table.drop_columns(names)
    values = _as_matrix(_values(table)[rows], graph)
    width = values.shape[1] // table.num_columns  # a list column stands alone
    return VertexFile(values, columns, tuple(Part(name, width) for name in table.column_names))


def _may_hold_ids(table: Any, graph: Graph) -> bool:
    whole = (column for column in table.columns if str(column.type).startswith(("int", "uint")))
    return any(np.array_equal(np.sort(column), graph.ids) for column in whole)


def _without_gaps(column: Any) -> Any:
    from pyarrow import types

    is_whole = types.is_integer(column.type) and column.null_count
    return column.cast("int64", safe=False).fill_null(-1) if is_whole else column


def _is_id(name: Any) -> bool:
    return str(name).strip().lower() == "id"


def _indexes(schema: Any) -> list[Any]:
    return (schema.pandas_metadata or {}).get("index_columns", [])


def _without_index(table: Any, path: Path) -> Any:
    """Less the index that pandas stored, unless that is the id."""
    for at, index in enumerate(_indexes(table.schema)):
        if isinstance(index, str):
            if index in table.column_names and not _is_id(index):
                table = table.drop_columns(index)
        elif _is_id(index.get("name")) and not any(map(_is_id, table.column_names)):
            # Of an index that counts, pandas stores only the range, in each part.
            stored = (_indexes(parquet_file(seekable(part)).schema_arrow)[at] for part in parts_in(path))
            ranges = [range(one["start"], one["stop"], one["step"]) for one in stored]
            if (count := sum(map(len, ranges))) != len(table):
                raise InputError(f"its index id has {count} values for {len(table)} rows")
            table = table.append_column("id", [np.arange(ids.start, ids.stop, ids.step) for ids in ranges])
    return table


def _first(column: Any, where: Array) -> Any:
    return np.asarray(column)[where][:1].tolist()[0]


def rows_by_id(column: Any, graph: Graph) -> Array:
    """The row of each of the graph's vertices."""
    given, known = id_column(column, "its column id"), graph.id_index
    if is_text(given) != known.is_text:  # 7 and "7" are written alike
        given, known = as_text(given), Ids(as_text(known.column))
    positions = known.find(given)
    sizes = f"it has {len(positions)} rows, and the graph has {len(known)} vertices"
    if (positions < 0).any():
        raise InputError(f"the id {_first(given, positions < 0)!r} is not a vertex of the graph ({sizes})")
    counts = np.bincount(positions, minlength=len(known))
    for wrong, cause in ((counts > 1, "has more than one row"), (counts == 0, "has no row")):
        if wrong.any():
            raise InputError(f"the id {_first(graph.ids, wrong)!r} {cause} ({sizes})")
    rows = np.empty_like(positions)
    rows[positions] = np.arange(len(positions))
    return rows


def _values(table: Any) -> Array:
    from .chunked.chunks import is_list

    columns = list(zip(table.column_names, table.columns, strict=True))
    if not columns:
        raise InputError("it has no column of features")
    lists = [name for name, column in columns if is_list(column.type)]
    if lists and len(columns) > 1:
        other = next((name for name, _ in columns if name != lists[0]), lists[0])
        raise InputError(f"it has the column {other!r} beside the list column {lists[0]!r}; keep one kind")
    if lists:
        return _from_lists(*columns[0])
    require_memory(8 * len(table) * len(columns), f"{len(table):,} rows of {len(columns):,} features")
    return np.stack([_numbers(name, column, 1) for name, column in columns], axis=1)


def _refuse_nulls(name: str, column: Any, per_row: int) -> None:
    if column.null_count:
        row = int(np.asarray(column.is_null()).argmax()) // per_row
        raise InputError(f"column {name!r} has a null in row {row + 1} (index {row})")


def _numbers(name: str, column: Any, per_row: int) -> Array:
    import pyarrow as pa

    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if pa.types.is_decimal(column.type):
        column = column.cast(pa.float64())
    _refuse_nulls(name, column, per_row)
    kinds = pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean
    if not any(is_kind(column.type) for is_kind in kinds):
        raise InputError(f"column {name!r} holds {column.type}, not numbers; only a column called id may")
    return column.to_numpy()


def _from_lists(name: str, column: Any) -> Array:
    import pyarrow.compute as pc

    _refuse_nulls(name, column, 1)
    lengths = pc.list_value_length(column).to_numpy()
    width = int(lengths[0]) if len(lengths) else getattr(column.type, "list_size", 0)
    if (ragged := lengths != width).any():
        row = int(ragged.argmax())
        raise InputError(
            f"column {name!r} has lists of unequal length: {width} in row 1, {lengths[row]} in row {row + 1}"
        )
    return _numbers(name, pc.list_flatten(column), width).reshape(len(column), width)
