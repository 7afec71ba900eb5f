"""An adjacency matrix as a table of numbers, perhaps with labels above and beside it. Zero means no edge."""

from pathlib import Path
from typing import Any

import numpy as np

from ...errors import in_file
from ...graph.build import EdgeList, sides
from ...graph.ids import Ids, as_text, joined
from ...graph.spellings import ANY_MISSING, is_number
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
    if not layout.rows:
        raise file.error("it has no rows")
    names, cells, width = layout.names or [], layout.columns(), layout.width
    has_labels = bool(names) and (not names[0] or len(cells[0]) == width - 1 or not is_number(cells[0][0]))
    mark = options.decimal or decimal_mark(sum(cells[has_labels:50], ()))

    def parse(block: Block) -> tuple[Any, ...]:
        fields = block.fields()
        filled = np.flatnonzero((fields.kinds != EMPTY) & ~fields.match(ANY_MISSING))
        filled = filled[filled % width >= has_labels]
        values = block.fields(filled).floats("an entry", mark)
        return filled[values != 0], values[values != 0], block.column(0).integers_or_text()

    places, weights, labels, height = Column(np.int64), Column(np.float64), Column(), 0
    for (own, values, first), extent in parse_blocks(file, layout.start, layout.dialect, width, parse):
        for column, part in zip(
            (places, weights, labels), (own + height * width, values, first), strict=True
        ):
            column.append(part)
        height += len(extent.row_lines)
    (sources, targets), size = np.divmod(places.take(), width), width - has_labels
    with in_file(path):
        rows = Ids.given(labels.take() if has_labels else np.arange(height), "its first column")
        above = names[has_labels:] if names and not "".join(names).isdecimal() else np.arange(size)
        columns = Ids.given(names[1:] if has_labels else above, "its header")
        order = Ids(as_text(rows.column)).find(as_text(columns.column))
        if height == size and ((order >= 0).all() or rows.is_numbered_from(0) or rows.is_numbered_from(1)):
            is_matched = has_labels and (order >= 0).all()
            ends = sources, order[targets - 1] if is_matched else targets - has_labels
            return EdgeList(rows if is_matched else columns, *ends, weights.take())
        apart = columns.column if columns.is_text else columns.column + height
        ids = Ids.given(joined([rows.column, apart]), "a matrix with unlike rows and columns")
    return EdgeList(ids, sources, targets - has_labels + height, weights.take(), {}, sides(height, size))
