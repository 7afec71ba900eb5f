"""Adjacency lists, as NetworkX writes them: each line has a vertex and then its out-neighbours.

In its multi-line form a vertex and its degree are followed by a line for each neighbour, with attributes.
"""

import re
from pathlib import Path
from typing import Any

import numpy as np

from ...graph.build import EdgeList
from ...graph.ids import number_ids
from ..options import WHITESPACE, ReadOptions
from ..tables.blocks import START, TextFile
from ..tables.bulk import Column, parse_blocks
from ..tables.fields import BadLine, Block
from ..tables.id_fields import IdColumns, parse_ids
from ..tables.layout import comment_or_row, first_lines, is_glued
from ..tables.rows import choose_separator
from ..tables.scanner import Dialect
from ..tables.values import attribute_columns, dictionaries


def read(path: Path, options: ReadOptions) -> EdgeList:
    file, markers = TextFile(path, options.encoding), "#" if options.comment is None else options.comment
    top = first_lines(file, 0, markers)[1]
    is_multiline = any(line.text.endswith("}") and " {" in line.text for line in top)
    has_tuples = all(line.text.startswith("(") and ")" in line.text for line in top)
    is_plain = options.separator or is_multiline or has_tuples or not top
    separator = (options.separator or WHITESPACE) if is_plain else choose_separator(file, top, ".")
    if any(re.search(r"\s\d+[,:][\d.]+(\s|$)", line.text) for line in top[:1]):
        raise file.error("its neighbours have weights; write an edge on each line", top[0].number)
    dialect = Dialect(separator, markers, quoted=True, brackets=is_multiline or has_tuples)

    def parse(block: Block) -> tuple[Any, ...]:
        for line in block.comments() if options.comment is None else ():
            if is_glued(line.text):
                raise BadLine(line.number, comment_or_row(line.text))
        if not is_multiline:
            lengths, is_head = block.row_lengths(), np.zeros(block.field_count, np.bool_)
            is_head[block.row_ends - lengths] = True
            return parse_ids(block.fields(), options.id_type), is_head, []
        is_head = block.column(1).kinds == 0
        attributes = dictionaries(block.fields(2 * np.flatnonzero(~is_head) + 1))
        return parse_ids(block.column(0), options.id_type), is_head, attributes

    mentioned, heads, attributes = IdColumns(1), Column(np.bool_), []
    start, width = top[0] if top else START, 2 if is_multiline else 0
    for (part, is_head, own), extent in parse_blocks(file, start, dialect, width, parse):
        mentioned.append([part], extent)
        heads.append(is_head)
        attributes += own
    columns, is_head = mentioned.take(), heads.take()
    if not is_head[:1].all():
        raise file.error("a neighbour comes before any vertex", top[0].number)
    ids = number_ids(columns, consume=True)
    sources = np.repeat(columns[0][is_head], np.diff(np.flatnonzero(is_head), append=len(is_head)) - 1)
    return EdgeList(
        ids, sources, columns[0][~is_head], *attribute_columns(attributes, options.weight_column, file)
    )
