"""Text files with the same few whole numbers on every line: CSV edges, and partition assignments."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv

from ...errors import file_error
from ...runtime.arrays import Array
from ..tables.blocks import TextFile

_SEPARATORS = b" \t,;|"
_BLANKED = bytes.maketrans(_SEPARATORS + b'"', b" " * (len(_SEPARATORS) + 1))
_USUAL = b"0123456789\r\n"
_NUMBER = re.compile(rb'\s*"?(-?)0*([1-9]\d{0,18}|0)"?\s*')


def as_numpy(values: Any) -> Array:
    """Of an Arrow array of numbers with no nulls. Its own `to_numpy` takes the time to import pandas."""
    if not len(values) or pa.types.is_boolean(values.type):
        return values.to_numpy(zero_copy_only=False)
    dtype = np.dtype(values.type.to_pandas_dtype())
    return np.frombuffer(values.buffers()[1], dtype, len(values), values.offset * dtype.itemsize)


def _quickly(block: bytes, width: int) -> list[Array] | None:
    """Arrow's parser, for a block with only digits and one kind of separator."""
    others = block.translate(None, _USUAL)
    separator = others[:1] or b","
    if separator not in _SEPARATORS or others.count(separator) < len(others):
        return None
    names = [str(column) for column in range(width)]
    try:
        table = csv.read_csv(
            pa.BufferReader(block),
            csv.ReadOptions(column_names=names, use_threads=False),
            csv.ParseOptions(delimiter=separator.decode()),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.int64()), null_values=[]),
        )
    except pa.ArrowInvalid:
        return None
    return [as_numpy(column.combine_chunks()) for column in table.columns]


def _carefully(path: Path, block: bytes, width: int, lines_before: int, expected: str) -> list[Array]:
    """For untidy spacing, and to find the line at fault."""
    rows = []
    for number, line in enumerate(block.splitlines(), lines_before + 1):
        if not line.translate(_BLANKED).strip():
            continue
        marked = re.split(rb"[,;|]", line.rstrip(_SEPARATORS))
        fields = [_NUMBER.fullmatch(field) for field in (marked if len(marked) > 1 else line.split())]
        row = [int(field[1] + field[2]) for field in fields if field]
        if not len(row) == len(fields) == width or max(map(abs, row)) >= 2**63:
            hint = "; the file must have no header" * (number == 1 and bool(re.search(b"[A-Za-z]", line)))
            found = line.strip().decode(errors="replace")[:40]
            raise file_error(path, f"expected {expected}, not {found!r}{hint}", number)
        rows.append(row)
    return list(np.array(rows, np.int64).reshape(len(rows), width).T)


def integer_columns(path: Path, width: int, expected: str) -> Iterator[list[Array]]:
    """`width` int64 columns for each block of lines. Blank lines are skipped."""
    lines = 0
    try:
        for block in TextFile(path).blocks():
            yield _quickly(block, width) or _carefully(path, block, width, lines, expected)
            lines += block.count(b"\n") or block.count(b"\r")
    except OSError as error:
        raise file_error(path, error.strerror or str(error)) from None


def line_of_row(path: Path, row: int) -> int:
    """The number of the line that gave the row with this index."""
    filled = (line.number for line in TextFile(path).lines() if line.raw.translate(_BLANKED).strip())
    return next(number for at, number in enumerate(filled) if at == row)
