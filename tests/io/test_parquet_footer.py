"""Counts from a Parquet footer, and damaged footers on which PyArrow would abort or lose rows."""

import io

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import graphmill as gm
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


@pytest.mark.parametrize("count", [0, 10, -11])
def test_a_group_that_counts_too_few_rows_is_refused(file, cli, count):
    stream = io.BytesIO()
    pq.write_table(pa.table({"src": range(37), "dst": range(37)}), stream)
    before, _, after = stream.getvalue().rpartition(b"\x16\x4a")  # the last field that holds 37, zigzag coded
    path = file(before + bytes([0x16, count << 1 ^ count >> 7]) + after, "edges.parquet")
    assert pq.read_metadata(path).row_group(0).num_rows == count
    for limit in (None, "256M"):
        with pytest.raises(gm.InputError, match="lack rows that its footer counts"):
            gm.read(path, memory_limit=limit)
    assert "lack rows that its footer counts" in cli(f"build --init {path}", status=2)
