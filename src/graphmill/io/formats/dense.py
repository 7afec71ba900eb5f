"""An adjacency matrix as a table of numbers, perhaps with labels above and beside it. Zero means no edge."""

from pathlib import Path
from typing import Any

import numpy as np

from ...errors import in_file
from ...graph.build import EdgeList
from ...graph.ids import Ids, as_text
from ..options import ReadOptions
from ..tables.blocks import TextFile
from ..tables.bulk import Column, parse_blocks
from ..tables.fields import Block
from ..tables.layout import find_layout
from ..tables.scanner import EMPTY
from ..tables.values import decimal_mark


def read(path: Path, options: ReadOptions) -> EdgeList:
    file = TextFile(path, options.encoding)
    layout = find_layout(file, options, unclear_header=True)
    names, cells = layout.names or [], layout.columns()
    has_labels = bool(names) and {*cells[0]} <= {*names[1:]}
    size, mark = layout.width - has_labels, options.decimal or decimal_mark(sum(cells[:50], ()))

    def parse(block: Block) -> tuple[Any, ...]:
        filled = np.flatnonzero(block.fields().kinds != EMPTY)
        filled = filled[filled % layout.width >= has_labels]
        values = block.fields(filled).floats("an entry", mark)
        return filled[values != 0], values[values != 0], block.column(0).integers_or_text()

    places, weights, labels, rows = Column(np.int64), Column(np.float64), Column(), 0
    for (own, values, first), extent in parse_blocks(file, layout.start, layout.dialect, layout.width, parse):
        places.append(own + rows * layout.width)
        weights.append(values)
        labels.append(first)
        rows += len(extent.row_lines)
    if rows != size:
        raise file.error(f"a matrix of {size:,} columns needs as many rows, not {rows:,}")
    sources, targets = np.divmod(places.take(), max(layout.width, 1))
    with in_file(path):
        ids = Ids.given(labels.take() if has_labels else names or np.arange(size), "its labels")
        order = Ids(as_text(ids.column)).positions(names[1:], "its header") if has_labels else np.arange(size)
    return EdgeList(ids, sources, order[targets - has_labels], weights.take())
