"""Parquet files, with reads that are held to what the footer says.

PyArrow's `RowGroupMetaData.column` aborts the process on some damaged footers. Reading meets the same
damage and raises, so a row is read first.
"""

import contextlib
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from ...errors import file_error
from ..compression import seekable
from .folders import parts_in


@contextlib.contextmanager
def explaining_damage(path: Any) -> Iterator[None]:
    import pyarrow as pa

    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise file_error(path, f"cannot be read as Parquet ({error})") from None


def with_folder_columns(rows: Any, folder: Path, part: Path) -> Any:
    """A folder such as `day=1` gives its parts a column."""
    import pyarrow as pa

    for name, text in (
        unquote(one).split("=", 1) for one in part.relative_to(folder).parts[:-1] if "=" in one
    ):
        value = (
            int(text)
            if re.fullmatch(r"0|-?[1-9]\d{0,17}", text)
            else None
            if "HIVE_DEFAULT" in text
            else text
        )
        if name not in rows.column_names:
            rows = rows.append_column(name, pa.repeat(value, len(rows)))
    return rows


def read_table(path: Path) -> Any:
    """A file, or a folder of parts. Columns are matched by name."""
    import pyarrow as pa

    tables: list[Any] = []
    for part in parts_in(path):
        with explaining_damage(part):
            table = all_rows(parquet_file(seekable(part)))
            table.validate(full=True)
        table = with_folder_columns(table, path, part)
        if tables and sorted(table.column_names) != sorted(tables[0].column_names):
            raise file_error(part, "its columns differ from those of the folder's first part")
        tables.append(table)
    with explaining_damage(path):  # an empty part may have any types
        filled = list(filter(len, tables)) or tables[:1]
        return filled[0] if len(filled) == 1 else pa.concat_tables(filled, promote_options="permissive")


def parquet_file(source: Any, **options: Any) -> Any:
    """A ParquetFile whose counts agree. PyArrow believes each group's, and leaves out the rows beyond it."""
    import pyarrow as pa
    from pyarrow import parquet

    file = parquet.ParquetFile(source, page_checksum_verification=True, **options)
    counts = [file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)]
    if min(counts, default=0) < 0 or sum(counts) < file.metadata.num_rows:
        raise pa.ArrowInvalid("its row groups lack rows that its footer counts")
    return file


def _require_rows(file: Any, groups: Sequence[int], found: int) -> None:
    """PyArrow skips a page whose header is damaged, and ends early without a word."""
    import pyarrow as pa

    if found < (counted := sum(file.metadata.row_group(group).num_rows for group in groups)):
        raise pa.ArrowInvalid(f"its pages hold {found:,} rows where its footer counts {counted:,}")


def all_rows(file: Any, columns: Sequence[str] | None = None) -> Any:
    table = file.read(columns)
    _require_rows(file, range(file.num_row_groups), table.num_rows)
    return table


def row_batches(
    file: Any, rows: int, groups: Sequence[int] | None = None, columns: Sequence[str] | None = None
) -> Iterator[Any]:
    """Missing rows are found after the last batch."""
    found = 0
    for batch in file.iter_batches(rows, groups, columns, use_threads=False):
        found += batch.num_rows
        yield batch
    _require_rows(file, range(file.num_row_groups) if groups is None else groups, found)


def column_chunks(file: Any, group: int, columns: Sequence[int]) -> list[Any]:
    """`file` is a ParquetFile, and `columns` number its leaves. A group with no rows has none."""
    described = file.metadata.row_group(group)
    if not (described.num_rows and columns):
        return []
    next(file.reader.iter_batches(1, [group], column_indices=columns, use_threads=False), None)
    return [described.column(column) for column in columns]


def count_values(file: Any, group: int) -> int:
    """In all columns. Only those of lists have to be asked."""
    schema, rows = file.schema, int(file.metadata.row_group(group).num_rows)
    lists = [column for column in range(len(schema)) if schema.column(column).max_repetition_level]
    listed: int = sum(chunk.num_values for chunk in column_chunks(file, group, lists))
    return listed + rows * (len(schema) - len(lists))
