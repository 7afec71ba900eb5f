"""What a Parquet footer says about its row groups and their columns, and reads that are held to it.

PyArrow's `RowGroupMetaData.column` aborts the process on some damaged footers. Reading meets the same
damage and raises, so a row is read first.
"""

from collections.abc import Iterator, Sequence
from typing import Any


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
