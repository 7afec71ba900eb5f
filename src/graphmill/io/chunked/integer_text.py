"""Text files with the same few whole numbers on every line: CSV edges, and partition assignments."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ...errors import file_error
from ...runtime.arrays import Array
from ..options import WHITESPACE
from ..tables.blocks import START, TextFile
from ..tables.bulk import Extent, parse_blocks
from ..tables.fields import Block
from ..tables.scanner import PADDED, Dialect


def _blocks(path: Path, width: int, expected: str) -> Iterator[tuple[list[Array], Extent]]:
    def columns(block: Block) -> list[Array]:
        fields = block.fields()
        fields.refuse(fields.kinds > PADDED, f"expected {expected}, with no header; not {{}}")
        return list(np.array(fields.values.reshape(-1, width).T, order="C"))

    try:
        file = TextFile(path)
        first = next((line.text for line in file.lines() if line.text), "")
        separator = next((mark for mark in ",;|" if mark in first), WHITESPACE)
        # One thread, since dispatch reads several files at once.
        yield from parse_blocks(file, START, Dialect(separator, "", quoted=True), width, columns, 1)
    except OSError as error:
        raise file_error(path, error.strerror or str(error)) from None


def integer_columns(path: Path, width: int, expected: str) -> Iterator[list[Array]]:
    """`width` int64 columns for each block of lines. Blank lines are skipped."""
    return (columns for columns, _ in _blocks(path, width, expected))


def line_of_row(path: Path, width: int, row: int) -> int:
    """The number of the line that gave the row with this index."""
    return int(np.concatenate([at.first_line + at.row_lines for _, at in _blocks(path, width, "ids")])[row])
