"""Counts from a Parquet footer, and damaged footers on which PyArrow would abort or lose rows."""

import io

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from construct.built_graph import edge_entry, parquet_data, write_inputs

import graphmill as gm
from graphmill.io.chunked.chunks import ParquetChunk
from graphmill.io.tables.parquet import column_chunks, count_values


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


def with_a_lost_page(path, **columns):
    """Each column's second page is relabelled as an index page, which readers pass over."""
    stream = io.BytesIO()
    layout = {"use_dictionary": False, "compression": "none", "data_page_size": 1, "write_batch_size": 10}
    pq.write_table(pa.table(columns), stream, row_group_size=30, **layout)
    content, group = bytearray(stream.getvalue()), pq.read_metadata(stream).row_group(0)
    for column in range(len(columns)):
        first = group.column(column).data_page_offset
        content[content.index(content[first : first + 6], first + 1) + 1] = 2
    path.write_bytes(content)
    assert pq.ParquetFile(path).read().num_rows == 50
    return path


@pytest.mark.parametrize("limit", [None, "256M"])
def test_edges_with_a_lost_page_are_refused(tmp_path, limit):
    path = with_a_lost_page(tmp_path / "edges.parquet", src=range(60), dst=range(60))
    with pytest.raises(gm.InputError, match=r"its pages hold [25]0 rows where its footer counts [36]0"):
        gm.read(path, memory_limit=limit)


def test_a_table_with_a_lost_page_is_not_built(tmp_path):
    with_a_lost_page(tmp_path / "edges.parquet", src=range(60), dst=range(60))
    write_inputs(tmp_path, {}, edges=[edge_entry("a:to:a", parquet_data("edges.parquet"))])
    with pytest.raises(gm.InputError, match="its pages hold 50 rows where its footer counts 60"):
        gm.build(tmp_path / "config.json", tmp_path / "built")


def test_a_lost_page_does_not_shift_a_range_of_rows(tmp_path):
    chunk = ParquetChunk(with_a_lost_page(tmp_path / "x.parquet", x=range(60)))
    with pytest.raises(gm.InputError, match="its pages hold 20 rows"):
        list(chunk.batches(0, 40, np.empty((0, 1), np.int64), 0))


def test_page_checksums_are_verified(tmp_path):
    path = tmp_path / "edges.parquet"
    plain = {"use_dictionary": False, "compression": "none", "write_statistics": False}
    pq.write_table(pa.table({"src": [0x41414141], "dst": [1]}), path, write_page_checksum=True, **plain)
    assert gm.read(path).num_edges == 1
    path.write_bytes(path.read_bytes().replace(b"AAAA", b"AABA"))
    with pytest.raises(gm.InputError, match="checksum"):
        gm.read(path)
