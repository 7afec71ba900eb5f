"""Counts from a Parquet footer, and a damaged footer on which PyArrow would abort."""

import io

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from graphmill.io.parquet_footer import column_chunks, count_values


def written():
    stream = io.BytesIO()
    pq.write_table(pa.table({"x": [[1, 2, 3], [4, 5]], "n": [1, 2]}), stream, store_schema=False)
    return stream.getvalue()


def test_values_are_counted_in_lists_and_plain_columns():
    assert count_values(pq.ParquetFile(io.BytesIO(written())), 0) == 7


def test_a_schema_that_contradicts_the_size_statistics_raises():
    optional, required = b"\x25\x02\x18\x07element", b"\x25\x00\x18\x07element"
    assert written().count(optional) == 1
    file = pq.ParquetFile(io.BytesIO(written().replace(optional, required)))
    for ask in (lambda: count_values(file, 0), lambda: column_chunks(file, 0, [0, 1])):
        with pytest.raises((OSError, pa.ArrowException)):
            ask()
