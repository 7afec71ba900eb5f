"""The rows of an edge list, scanned into columns that are in memory or on disk."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from ...errors import in_file
from ...graph import headings
from ...graph.ids import is_text
from ...graph.roles import NO_WEIGHT, Reading, other_names
from ...graph.samples import Sample
from ...runtime.arrays import Array
from ...runtime.threads import MAX_THREADS
from ...wording import option
from ..options import WHITESPACE, ReadOptions
from ..tables.blocks import TextFile, shown
from ..tables.bulk import Column, parse_blocks
from ..tables.fields import BadLine, Block
from ..tables.id_fields import IdColumns, parse_ids
from ..tables.layout import Layout, comment_or_row, is_glued
from ..tables.rows import Row
from ..tables.values import attribute_columns, decimal_mark, dictionaries, typed


class EdgeRows:
    """`new_column` makes whatever holds a column: a `Column`, or a `Spill`."""

    def __init__(
        self, file: TextFile, layout: Layout, options: ReadOptions, new_column: Any = Column
    ) -> None:
        _refuse_misfits(file, layout, options)
        self._file, self._layout, self._options = file, layout, options
        cells = layout.columns() or [(), ()]
        given = layout.names or [""] * len(cells)
        self.has_attributes = layout.dialect.brackets and "".join(cells[-1][:1]).startswith("{")
        choices = (*options.columns[:2], NO_WEIGHT) if self.has_attributes else options.columns
        with in_file(file.path):
            self.reading = Reading.of(Sample(given, cells), choices)
        self._decimals = [options.decimal or decimal_mark(own) for own in cells]
        names = given if layout.types else list(map(headings.bare, given))
        self._names = other_names(names[: len(names) - self.has_attributes], self.reading.roles)
        self.ids, self.others = IdColumns(2, new_column), {at: new_column() for at in self._names}
        self.weights = None if self.reading.roles.weight is None else new_column(np.float64)
        self._attributes: list[dict[Any, Any]] = []
        self.count = 0

    def scan(self, file: TextFile, layout: Layout, threads: int = MAX_THREADS) -> None:
        """Add the rows of a file, or of one of its parts."""
        roles = self.reading.roles

        def parse(block: Block) -> tuple[Any, ...]:
            if self._options.comment is None:
                _refuse_hidden_rows(block, layout)
            ends = [parse_ids(block.column(at), self._options.id_type) for at in roles[:2]]
            if layout.names and not layout.types:
                _refuse_second_header(
                    block, [end.ids for end in ends], [layout.names[at] for at in roles[:2]]
                )
            weights = [self._weights(block, at) for at in roles[2:] if at is not None]
            attributes = dictionaries(block.column(layout.width - 1)) if self.has_attributes else []
            return ends, attributes, [*(block.column(at).integers_or_text() for at in self.others), *weights]

        blocks = (
            parse_blocks(file, layout.start, layout.dialect, layout.width, parse, threads)
            if layout.width
            else ()
        )
        for (ends, attributes, parts), extent in blocks:
            self.ids.append(ends, extent)
            self.count += len(extent.row_lines)
            self._attributes += attributes
            for column, part in zip(filter(None, [*self.others.values(), self.weights]), parts, strict=True):
                column.append(part)

    def _weights(self, block: Block, at: int) -> Array:
        try:
            return block.column(at).floats("the weight", self._decimals[at])
        except BadLine as bad:
            raise BadLine(
                bad.line, f"{bad.cause}. {option('weight_column', NO_WEIGHT)} reads no weights"
            ) from None

    def kept(self) -> dict[str, int]:
        """The other columns' names and places. One with no name and no value is a spare separator."""
        return {
            name: at
            for at, name in self._names.items()
            if self.reading.sample.names[at]
            or any(len(part) > getattr(part, "null_count", 0) for part in self.others[at].parts())
        }

    def values(self, at: int, part: Any) -> Array:
        with in_file(self._file.path):
            decimal = "," if self._decimals[at] == "," else self._options.decimal
            return typed(part, decimal, self._layout.types and self._layout.types[at])

    def take(self, in_chunks: bool = False) -> tuple[list[Any], Array | None, dict[str, Array]]:
        """The two id columns, the weights and the other columns, from memory."""
        ends = self.ids.take(in_chunks)
        if self.has_attributes:
            return ends, *attribute_columns(self._attributes, self._options.weight_column, self._file)
        columns = {name: self.values(at, self.others[at].take()) for name, at in self.kept().items()}
        return ends, self.weights and self.weights.take(), columns


def read_columns(
    file: TextFile, layout: Layout, options: ReadOptions
) -> tuple[list[Any], Array | None, dict[str, Array]]:
    """For a format whose first two columns are the ends."""
    source, target = options.source_column or 1, options.target_column or 2
    rows = EdgeRows(file, layout, replace(options, source_column=source, target_column=target))
    rows.scan(file, layout)
    return rows.take()


def _is_neighbor(row: Row) -> bool:
    """In NetworkX's multi-line adjacency list."""
    return len(row.cells) == 2 and row.cells[1].startswith("{")


def _refuse_misfits(file: TextFile, layout: Layout, options: ReadOptions) -> None:
    """First rows that no choice of columns would read right."""
    if not layout.rows:
        return
    first, text = layout.rows[0], shown(layout.rows[0].line.text)
    widths = [len(row.cells) for row in layout.rows[:100]]
    counts = layout.rows[: 2 if widths[:2] == [1, 1] else 1]
    are_counts = all("".join(row.cells).isdecimal() for row in counts) and widths[0] < 4
    below = {*widths[len(counts) :]}
    is_guessed = not (layout.names or options.separator or text[1] == '"')
    if not layout.names and are_counts and len(below) == 1 and below - {1, widths[0]}:
        cure = option("skip_rows", counts[-1].line.number)
        cause = f"{text} has other fields than the rows below; if it holds counts, pass {cure}"
    elif not layout.names and (len({*widths}) > 2 or any(map(_is_neighbor, layout.rows))):
        cure = option("format", "adjacency", flag="--input-format")
        cause = f"its rows are not edges alike; if each has a vertex and then its neighbours, pass {cure}"
    elif layout.dialect.brackets and layout.width > 3 and first.cells[-1].startswith("{"):
        cause = f"the ids in {text} hold blanks; write it with another delimiter"
    elif layout.width < 2:
        cure = option("separator", ":")
        cause = f"an edge needs two fields, but {text} has one; name their separator, as in {cure}"
    elif is_guessed and all(re.fullmatch(r"[(\[][^)\]]*|[^:]+:", row.cells[0]) for row in layout.rows):
        cure = option("separator", layout.dialect.separator)
        cause = f"{shown(first.cells[0])} seems to be an id with punctuation; if it is all id, pass {cure}"
    else:
        return
    raise file.error(cause, first.line.number)


def _refuse_hidden_rows(block: Block, layout: Layout) -> None:
    """A comment among the rows that has their shape may be one of them. `# a note` has not."""
    separator = layout.dialect.separator
    for line in block.comments():
        if separator == WHITESPACE:
            widths = {line.text.count("\t") + 1, len(line.text.split()) if is_glued(line.text) else 0}
        else:
            widths = {re.sub(r'"[^"]*"', "", line.text).count(separator) + 1}
        if layout.width in widths and line.text.strip(f"#% {separator}"):
            raise BadLine(line.number, comment_or_row(line.text))


def _refuse_second_header(block: Block, ends: list[Any], names: list[str]) -> None:
    if all(map(is_text, ends)):
        import pyarrow.compute as pc

        if pc.index(ends[0], names[0]).as_py() < 0:
            return
        if (row := pc.index(pc.and_(*map(pc.equal, ends, names)), True).as_py()) >= 0:
            raise BadLine(block.row_lines[row], "the header appears again; were two files joined?")
