"""The two formats called `.gr`, both with `c` comments and vertices 1..n.

The 9th DIMACS Challenge's is directed and weighted: `p sp N M`, then `a U V W`. PACE's is undirected:
`p tw N M` (or another problem's name), then `U V`. DIMACS colouring files, `p edge N M` and then
`e U V`, are read too.
"""

from pathlib import Path

import numpy as np

from ...graph.build import EdgeList
from ...graph.graph import Graph
from ...graph.ids import Ids
from ...runtime.arrays import Array
from .. import marks as marking
from ..doubling import each_once
from ..options import ReadOptions, WriteOptions
from ..output import Outputs
from ..tables.blocks import START, TextFile
from ..tables.bulk import header_numbers, read_declared, require_declared_room
from ..tables.fields import Block
from ..tables.scanner import Dialect

_LETTER_OF_PROBLEM = {"sp": "a", "edge": "e", "col": "e"}


def read(path: Path, options: ReadOptions) -> EdgeList:
    file = TextFile(path, options.encoding)
    header = next((line for line in file.lines() if line.text[:1] not in "cC"), START)
    words = header.text.lower().split()
    numbers = words[2:] if words[:1] == ["p"] else []
    size, declared = header_numbers(file, header, numbers, [2], "p sp N M` or `p tw N M")
    require_declared_room(file, header, size, declared)
    letter, weighted = _LETTER_OF_PROBLEM.get(words[1], ""), words[1] == "sp"
    first = len(letter)

    def parse(block: Block) -> list[Array]:
        if letter:
            block.column(0).require_letter(letter, f"an edge's line must begin with `{letter}`, not {{}}")
        ends = [block.column(index).positions("vertex", size) for index in (first, first + 1)]
        return [*ends, block.column(3).floats("the weight", options.decimal)] if weighted else ends

    parts = read_declared(
        file, header, Dialect(comments="cC"), first + 2 + weighted, declared, "edges", parse
    )
    marks = marking.of_file(file, "cC")
    weights = parts[2] if weighted and "unweighted" not in marks else None
    directed = weighted and "undirected" not in marks
    edges = EdgeList(Ids.numbered(size, 1), parts[0], parts[1], weights, directed=directed)
    return marking.restored(edges if options.merges and not weighted else each_once(path, edges), marks, path)


def write(graph: Graph, path: Path, outputs: Outputs, _options: WriteOptions, marks: marking.Marks) -> None:
    """PACE's format for an undirected graph with no weights, and otherwise DIMACS's."""
    import pyarrow as pa

    from ..tables.writing import whole_if_possible, write_numbers

    if graph.directed or graph.weights is not None:
        sources, targets, weights = graph.to_coo()
        if weights is None or not graph.directed:
            marks = marks | {"unweighted" if weights is None else "undirected": ["yes"]}
        weights = np.ones(len(sources), np.int8) if weights is None else whole_if_possible(weights)
        problem, columns = "sp", [pa.repeat("a", len(sources)), sources + 1, targets + 1, weights]
    else:
        listing = graph.topology.listing
        problem, columns = "tw", [listing.sources() + 1, listing.neighbors + 1]
    with outputs.open(path) as stream:
        stream.write(marking.as_comments(marks, "c"))
        stream.write(f"p {problem} {graph.num_vertices} {len(columns[-1])}\n".encode())
        write_numbers(stream, columns)
