"""METIS: a header `N M [fmt [ncon]]`, then a line of neighbours for each of the vertices 1..N.

An empty line is an isolated vertex. The digits of `fmt` say whether lines begin with a vertex size, go
on with `ncon` vertex weights, and have a weight after each neighbour. Sizes and vertex weights become
the vertex columns `size` and `weight`. Each edge stands on both its ends' lines; a loop stands once.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...errors import OutputError
from ...graph.build import EdgeList
from ...graph.csr import count_loops, offsets_of
from ...graph.derive import without_repeats
from ...graph.graph import Graph
from ...graph.ids import Ids
from ...graph.symmetry import find_unmatched
from ...runtime.arrays import Array
from ...wording import by_interface
from .. import marks as marking
from ..options import ReadOptions, WriteOptions
from ..output import Outputs
from ..tables.blocks import START, Line, TextFile
from ..tables.bulk import Column, header_numbers, parse_blocks, require_declared_room
from ..tables.fields import BadLine, Block
from ..tables.scanner import Dialect


class _Header(NamedTuple):
    vertices: int
    edges: int
    has_sizes: bool
    vertex_weights: int
    weighted: bool
    line: Line

    @property
    def leading(self) -> int:
        return self.has_sizes + self.vertex_weights


def _read_header(file: TextFile) -> _Header:
    line = next((line for line in file.lines() if line.text[:1] not in "%"), START)
    numbers = header_numbers(file, line, line.text.split(), [2, 3, 4], "N M [fmt [ncon]]")
    vertices, edges, code, constraints = [*numbers, 0, 0][:4]
    digits = f"{code:03}"
    if len(digits) > 3 or digits.strip("01") or constraints > 1 << 16:
        raise file.error(
            f"{line.text!r} is no METIS header: fmt is up to three digits, each 0 or 1", line.number
        )
    require_declared_room(file, line, vertices, edges)
    has_sizes, has_weights, weighted = (digit == "1" for digit in digits)
    return _Header(vertices, edges, has_sizes, max(constraints, 1) if has_weights else 0, weighted, line)


def _parse(block: Block, header: _Header, decimal: str | None) -> list[Array]:
    """Each line's number of fields, then all the leading values, neighbours and weights."""
    lengths, stride = block.row_lengths(), 1 + header.weighted
    wrong = (lengths > 0) & ((lengths < header.leading) | ((lengths - header.leading) % stride != 0))
    if wrong.any():
        cause = f"{lengths[wrong.argmax()]} numbers do not fit the fmt of line {header.line.number}"
        raise BadLine(block.row_lines[wrong.argmax()], cause)
    if not (header.leading or header.weighted):
        return [
            lengths,
            np.empty(0, np.int32),
            block.fields().positions("vertex", header.vertices),
            np.empty(0),
        ]
    place = np.arange(block.field_count) - np.repeat(block.row_ends - lengths, lengths) - header.leading
    neighbors = np.flatnonzero((place >= 0) & (place % stride == 0))
    return [
        lengths,
        block.fields(np.flatnonzero(place < 0)).integers("a vertex's size or weight"),
        block.fields(neighbors).positions("vertex", header.vertices),
        block.fields(neighbors + 1).floats("the weight", decimal) if header.weighted else np.empty(0),
    ]


def read(path: Path, options: ReadOptions) -> EdgeList:
    file = TextFile(path, options.encoding)
    header = _read_header(file)
    size, where = header.vertices, f"that line {header.line.number} declares"
    columns = [Column(), Column(), Column(), Column(np.float64), Column()]
    dialect = Dialect(keeps_blank_lines=True)
    for parts, extent in parse_blocks(
        file, header.line.following, dialect, 0, lambda block: _parse(block, header, options.decimal)
    ):
        for column, part in zip(
            columns, [*parts, extent.row_lines + np.int64(extent.first_line)], strict=True
        ):
            column.append(part)
    lengths, leading, targets, weights, lines = (column.take() for column in columns)
    if len(lengths) < size:
        last = lines[-1] if len(lines) else header.line.number
        raise file.error(f"the file ends after {len(lengths):,} of the {size:,} vertices {where}", last)
    if lengths[size:].any():
        raise file.error(
            f"there are more than the {size:,} vertices {where}", lines[size:][lengths[size:] > 0][0]
        )
    if (lengths[:size] < header.leading).any():
        raise file.error("the vertex's size or weight is missing", lines[lengths < header.leading][0])

    degrees = (lengths[:size] - header.leading) // (1 + header.weighted)
    sources = np.repeat(np.arange(size, dtype=targets.dtype), degrees)
    weights = weights if header.weighted else None
    if unmatched := find_unmatched(sources, targets, weights, size):
        one, other = unmatched
        cause = f"vertex {one + 1} lists {other + 1}, but line {lines[other]} does not list it back"
        raise file.error(f"{cause} with the same weight" if header.weighted else cause, lines[one])
    kept = sources <= targets
    found, loops = np.count_nonzero(kept), np.count_nonzero(sources == targets)
    if header.edges not in (found, found - loops, len(targets) // 2):  # writers differ on counting loops
        raise file.error(
            f"the header declares {header.edges:,} edges, but there are {found:,}", header.line.number
        )
    edges = EdgeList(Ids.numbered(size, 1), sources[kept], targets[kept], directed=False)
    edges.weights = None if weights is None else weights[kept]
    leading = leading.astype(np.int64).reshape(size, header.leading)
    if header.has_sizes:
        edges.vertex_columns["size"] = leading[:, 0].copy()
    if header.vertex_weights:
        chosen = leading[:, -1] if header.vertex_weights == 1 else leading[:, int(header.has_sizes) :]
        edges.vertex_columns["weight"] = chosen.copy()
    return marking.restored(edges, marking.of_file(file, "%"), path)


def losses(graph: Graph) -> list[str]:
    return ["its loops"] if count_loops(graph.topology.outgoing) else []


def write(graph: Graph, path: Path, outputs: Outputs, _options: WriteOptions, marks: marking.Marks) -> None:
    import pyarrow as pa

    from ..tables.writing import ragged_lines, whole_if_possible

    if graph.directed or len(without_repeats(graph.topology.outgoing)[0].neighbors) < graph.num_arcs:
        cure = by_interface(python="call to_undirected first", command_line="pass --undirected")
        raise OutputError(
            f"{path}: METIS holds neither directed nor parallel edges; write a store (.gm), or {cure}"
        )
    sources, targets, weights = graph.to_coo()
    proper = sources != targets
    offsets = offsets_of(np.bincount(sources[proper], minlength=graph.num_vertices))
    values = targets[proper] + 1
    header = f"{graph.num_vertices} {len(values) // 2}"
    if weights is not None:
        weights = whole_if_possible(weights[proper])
        if weights.dtype.kind == "f" or weights.min(initial=1) < 1:
            cure = by_interface(python="with_weights(None)", command_line="--weight-column none")
            raise OutputError(f"{path}: METIS needs whole weights of at least 1; {cure} drops them")
        header, offsets, values = f"{header} 001", 2 * offsets, np.stack([values, weights], axis=1).ravel()
    with outputs.open(path) as stream:
        stream.write(marking.as_comments(marks, "%") + f"{header}\n".encode())
        for lines in ragged_lines(offsets, pa.array(values)):
            stream.write(lines)
