"""Adjacency lists, as NetworkX writes them: each line has a vertex and then its out-neighbours."""

from pathlib import Path
from typing import Any

import numpy as np

from ...graph.build import EdgeList
from ...graph.ids import number_ids
from ..options import ReadOptions
from ..tables.blocks import START, TextFile
from ..tables.bulk import Column, parse_blocks
from ..tables.fields import Block
from ..tables.id_fields import IdColumns, parse_ids
from ..tables.scanner import Dialect


def read(path: Path, options: ReadOptions) -> EdgeList:
    def parse(block: Block) -> tuple[Any, ...]:
        return parse_ids(block.fields(), options.id_type), block.row_lengths()

    file = TextFile(path, options.encoding)
    mentioned, line_lengths = IdColumns(file, 1), Column()
    dialect = Dialect(
        options.separator or " ", "#" if options.comment is None else options.comment, quoted=True
    )
    for (part, lengths), extent in parse_blocks(file, START, dialect, 0, parse):
        mentioned.append([part], extent)
        line_lengths.append(lengths)
    columns, lengths = mentioned.take(), line_lengths.take()
    ids = number_ids(columns, consume=True)
    heads = np.cumsum(lengths) - lengths
    return EdgeList(ids, np.repeat(columns[0][heads], lengths - 1), np.delete(columns[0], heads))
