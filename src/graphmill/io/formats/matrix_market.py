"""Matrix Market: coordinate and array; real, integer, pattern and complex; every symmetry.

A symmetric matrix is an undirected graph. A skew-symmetric or Hermitian one is directed, with both
entries of each pair. A rectangular one is bipartite: rows are 1..R, and columns follow them. Complex
values are no weights: they become the edge columns `real` and `imag`.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...graph.build import EdgeList, sides
from ...graph.graph import Graph
from ...graph.ids import Ids
from ...runtime.arrays import Array, index_dtype
from ...runtime.phases import notice
from .. import marks as marking
from ..doubling import each_once
from ..options import ReadOptions, WriteOptions
from ..output import Outputs
from ..tables.blocks import Line, TextFile
from ..tables.bulk import header_numbers, read_declared, require_declared_room
from ..tables.fields import Block
from ..tables.scanner import Dialect

_VALUES_OF_FIELD = {"pattern": 0, "real": 1, "double": 1, "integer": 1, "unsigned-integer": 1, "complex": 2}
_SYMMETRIES = ("general", "symmetric", "skew-symmetric", "hermitian")


class _Header(NamedTuple):
    is_dense: bool
    values: int  # numbers in each entry
    symmetry: str
    rows: int
    columns: int
    entries: int
    line: Line


def _read_header(file: TextFile) -> _Header:
    lines = (line for line in file.lines() if line.text)
    banner = next(lines, None)
    words = banner.text.lower().lstrip("%").split() if banner else []
    if not (banner and words[:2] == ["matrixmarket", "matrix"] and len(words) == 5):
        raise file.error(
            "expected `%%MatrixMarket matrix FORMAT FIELD SYMMETRY`", banner.number if banner else 1
        )
    for word, known in zip(words[2:], (("coordinate", "array"), _VALUES_OF_FIELD, _SYMMETRIES), strict=True):
        if word not in known:
            raise file.error(f"the header has {word!r} for one of: {', '.join(known)}", banner.number)
    is_dense, values, symmetry = words[2] == "array", _VALUES_OF_FIELD[words[3]], words[4]
    if values == 0 and (is_dense or symmetry == "skew-symmetric"):
        raise file.error(f"a pattern cannot be {'an array' if is_dense else symmetry}", banner.number)
    line = next((line for line in lines if not line.text.startswith("%")), banner.following)
    form = "ROWS COLUMNS" if is_dense else "ROWS COLUMNS ENTRIES"
    rows, columns, *entries = header_numbers(file, line, line.text.split(), [3 - is_dense], form)
    if symmetry != "general" and rows != columns:
        raise file.error(f"a {symmetry} matrix must be square, not {rows} x {columns}", line.number)
    triangle = rows * (rows - 1 if symmetry == "skew-symmetric" else rows + 1) // 2
    count = entries[0] if entries else rows * columns if symmetry == "general" else triangle
    return _Header(is_dense, values, symmetry, rows, columns, count, line)


def _dense_indices(header: _Header) -> list[Array]:
    """An array lists its entries column by column; with a symmetry, the lower triangle only."""
    if header.symmetry == "general":
        columns, rows = np.divmod(np.arange(header.entries), max(header.rows, 1))
    else:
        columns, rows = np.triu_indices(header.rows, header.symmetry == "skew-symmetric")
    return [rows, columns]


def _mirror(parts: list[Array], signs: list[float]) -> list[Array]:
    rows, columns, *values = parts
    off = rows != columns
    mirrored = [
        columns[off],
        rows[off],
        *(sign * part[off] + 0.0 for sign, part in zip(signs, values, strict=False)),
    ]
    return [np.concatenate(pair) for pair in zip(parts, mirrored, strict=True)]


def read(path: Path, options: ReadOptions) -> EdgeList:
    file = TextFile(path, options.encoding)
    header = _read_header(file)
    is_square = header.rows == header.columns
    size = header.rows if is_square else header.rows + header.columns
    require_declared_room(file, header.line, size, header.entries)
    indices = [] if header.is_dense else [("the row", header.rows), ("the column", header.columns)]

    def parse(block: Block) -> list[Array]:
        values = range(len(indices), len(indices) + header.values)
        return [
            *(block.column(index).positions(*named) for index, named in enumerate(indices)),
            *(block.column(index).floats("the value", options.decimal) for index in values),
        ]

    parts = read_declared(
        file, header.line, Dialect(), len(indices) + header.values, header.entries, "entries", parse
    )
    if header.is_dense:
        parts = _dense_indices(header) + parts
    elif header.symmetry in _SYMMETRIES[2:] and (parts[0] < parts[1]).any() and (parts[0] > parts[1]).any():
        raise file.error(
            f"it is {header.symmetry}, but fills both triangles; call it general", header.line.number
        )
    undirected = header.symmetry == "symmetric" or (header.symmetry == "hermitian" and header.values < 2)
    if header.symmetry != "general" and not undirected:
        parts = _mirror(parts, [1.0, -1.0] if header.symmetry == "hermitian" else [-1.0, -1.0])
    edges = EdgeList(Ids.numbered(size, 1), parts.pop(0), parts.pop(0), directed=not undirected)
    if header.values == 2:
        edges.edge_columns = {"real": parts[0], "imag": parts[1]}
        notice(f"{path} is complex: its values are the edge columns 'real' and 'imag', not weights")
    elif header.values == 1:
        edges.weights = parts.pop()
    if not is_square:
        edges.targets = edges.targets.astype(index_dtype(size)) + header.rows
        edges.vertex_columns = sides(header.rows, header.columns)
    edges = marking.restored(edges, marking.of_file(file, "%"), path)
    return edges if options.merges else each_once(path, edges)


def write(graph: Graph, path: Path, outputs: Outputs, _options: WriteOptions, marks: marking.Marks) -> None:
    from ..tables.writing import whole_if_possible, write_numbers

    listing = graph.topology.listing
    columns, field = [listing.sources() + 1, listing.neighbors + 1], "pattern"
    if not graph.directed:
        columns.reverse()  # the lower triangle
    if graph.weights is not None:
        columns.append(whole_if_possible(graph.topology.listed(graph.weights)))
        field = "real" if columns[-1].dtype.kind == "f" else "integer"
    banner = f"%%MatrixMarket matrix coordinate {field} {'general' if graph.directed else 'symmetric'}"
    with outputs.open(path) as stream:
        stream.write(f"{banner}\n".encode() + marking.as_comments(marks, "%"))
        stream.write(f"{graph.num_vertices} {graph.num_vertices} {graph.num_edges}\n".encode())
        write_numbers(stream, columns)
