"""Reading tables: against Python's csv module, and as people really save them."""

import bz2
import csv
import datetime
import decimal
import gzip
import io
import lzma

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphmill.construct.keys import as_keys
from graphmill.construct.plan import InputTable
from graphmill.construct.storage import Prefix
from graphmill.construct.tables import csv as csv_reader
from graphmill.construct.tables import parquet as parquet_reader
from graphmill.construct.tables.reading import Inputs
from graphmill.errors import InputError

CLEAN = 'id,note,x\n007,"a, ""b""",1\n 7,é,\nNULL,"two\nlines",3\n'
ROWS = [("007", "1"), ("7", None), ("NULL", "3")]


def scan(folder, columns, format="csv", files=("*",), **options):
    """(values, line or row, fault) of each row."""
    inputs = Inputs(Prefix.of(folder))
    source = InputTable(format, files, **{"separator": ",", **options})
    reading = inputs.open(source, {f"c{index}": name for index, name in enumerate(columns)})
    table = pa.Table.from_batches([block() for piece in reading.pieces for block in piece()], reading.schema)
    rows = (list(row.values()) for row in table.to_pylist())
    return [(tuple(row[:-2]), list(inputs.place(row[-2]).values())[1], row[-1]) for row in rows]


@pytest.fixture(params=[5, 1 << 20], ids=["small-blocks", "one-block"])
def read_csv(request, file, monkeypatch):
    monkeypatch.setattr(csv_reader, "BLOCK_BYTES", request.param)
    return lambda content, columns=("id", "x"), **options: scan(
        file(content, "t.csv").parent, columns, **options
    )


def zstd(data):
    return pa.Codec("zstd").compress(data, asbytes=True)


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (CLEAN, {}),
        (CLEAN.rstrip(), {}),
        (CLEAN.replace("\n", "\r\n"), {}),
        (CLEAN.replace("\n", "\r"), {}),
        ("\ufeff" + CLEAN, {}),
        ("\n \n,,\n" + CLEAN.replace("1\n", "1\n\n  \n,,\n") + "\n\n\x1a", {}),
        (CLEAN.replace("id,note,x", '"ID","note","X"'), {}),
        ('id , note, x\n"007 " , "a, b" ,1\n 7,é, \nNULL,,\t3\n', {}),
        (CLEAN.replace(",", ";"), {"separator": ";"}),
        (CLEAN.replace(",", "\t"), {"separator": "\t"}),
        (CLEAN.replace('"', "'"), {"quote": "'"}),
        (CLEAN.replace("é", '5" disk'), {}),
        ('id,note,x\n007,"Hi" she said,1\n 7,",\nNULL,,3', {"quote": ""}),
        ('A "title\n\n' + CLEAN, {"skip_rows": 2}),
        (CLEAN.partition("\n")[2], {"column_names": ("id", "note", "x")}),
        (CLEAN.replace("é,", r"é,\N"), {"null_values": (r"\N",)}),
        (CLEAN.encode("utf-16"), {}),
        (CLEAN.encode("cp1252"), {"encoding": "cp1252"}),
        *((pack(CLEAN.encode()), {}) for pack in (gzip.compress, bz2.compress, lzma.compress, zstd)),
    ],
)
def test_reads_like_the_clean_file(read_csv, content, options):
    assert [(values, fault) for values, _, fault in read_csv(content, **options)] == [
        (row, None) for row in ROWS
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "the file is empty"),
        ("id;x\n1;2\n", 'set "separator" to ";"'),
        ("Users\n\nid,x\n1,2\n", '"skip_rows" to 2'),
        ("1,2\n3,4\n", '"column_names"'),
        ("ids,x\na,b\n", "did you mean 'ids'"),
        ("id,x,x\n1,2,3\n", "2 columns are named 'x'"),
        ('id,x\n1,2\n3,"open\n5,6\n', "line 3: a quote is never closed"),
        ('id,x\n1,2\n3,"open\n5,"six"\n', "line 3: a quoted field is not followed by the separator"),
        ('id,x\n1,"a \\"b\\" c"\n', "line 2: .*double each quote"),
        ("id,x\n1,2\né,3\n".encode("cp1252"), "line 3: this is not UTF-8"),
        ("id,x\n1,2\n".encode("utf-16-le"), "not UTF-8 text"),
        (gzip.compress(CLEAN.encode())[:-9], "cut short or damaged"),
        (b"PAR1\x15\x04", "this is a Parquet file"),
        (b"PK\x03\x04\x14", "zip archive or a workbook"),
    ],
)
def test_the_cause_is_named(read_csv, content, message):
    with pytest.raises(InputError, match=f"t.csv.*{message}"):
        read_csv(content)


def test_malformed_rows_keep_their_place_and_line(read_csv):
    assert read_csv('id,x\na,"1\n2"\nb\n\nc,3,4\nid,x\nid,5\n') == [
        (("a", "1\n2"), 2, None),
        ((None, None), 4, "1 field, not 2: 'b'"),
        ((None, None), 6, "3 fields, not 2: 'c,3,4'"),
        ((None, None), 7, "the header again: 'id,x'"),
        (("id", "5"), 8, None),
    ]


def test_files_joined_end_to_end(read_csv):
    rows = read_csv('\ufeffid,x\r\na,1\r\n\ufeff"ID","X"\r\n\ufeffb,\ufeff\r\n')
    assert [(values, bool(fault)) for values, _, fault in rows] == [
        (("a", "1"), False),
        ((None, None), True),
        (("b", "\ufeff"), False),
    ]


def test_several_byte_order_marks_are_all_left_out(read_csv):
    assert [row[0] for row in read_csv("id,x\na,1\n\ufeff\ufeffb,2\n")] == [("a", "1"), ("b", "2")]


def test_a_quote_inside_a_field_tells_a_row_from_the_header(read_csv):
    rows = read_csv('id,x\n\ni"d,x\n"i""d",x\n"id",x\n')
    assert [row[0] for row in rows] == [('i"d', "x"), ('i"d', "x"), (None, None)]


def test_letter_case_tells_columns_apart_when_it_must(read_csv):
    assert read_csv("X,x,id\n1,2,3\n", ["x", "X", "ID", "x"])[0][0] == ("2", "1", "3", "2")


@settings(max_examples=150)
@given(st.text('ab,,""\n\ré', max_size=40), st.integers(1, 50))
def test_any_text_reads_as_the_csv_module_reads_it(tmp_path, monkeypatch, body, block):
    monkeypatch.setattr(csv_reader, "BLOCK_BYTES", block)
    (tmp_path / "t.csv").write_bytes(f"p,q\n{body}".encode())
    lines = io.StringIO(f"p,q\n{body}", newline="").readlines()
    reader, expected, line = csv.reader(lines, strict=True), [], 1
    try:
        for row in reader:
            if line > 1 and "".join(lines[line - 1 : reader.line_num]).strip(',"\r\n'):
                values = tuple(value or None for value in row) if len(row) == 2 else (None, None)
                expected.append((values, line, len(row) != 2))
            line = reader.line_num + 1
    except csv.Error:
        with pytest.raises(InputError, match="quote"):
            scan(tmp_path, "pq")
    else:
        assert [(values, line, bool(fault)) for values, line, fault in scan(tmp_path, "pq")] == expected


def test_parts_go_in_name_order_each_by_its_own_header(tmp_path):
    parts = {
        "10.csv": "x,id\n3,c\n",
        "2.csv": "id,x\nb,2\n",
        "1.csv": "id,y,x\na,,1\n",
        "3.csv": "",
        "_SUCCESS": "?",
    }
    (tmp_path / "t").mkdir()
    for name, text in parts.items():
        (tmp_path / "t" / name).write_text(text)
    for files in (["t"], ["t/*.csv"], ["t/1.csv", "./t/*"]):
        assert [row[0] for row in scan(tmp_path, ["id", "x"], files=files)] == [
            ("a", "1"),
            ("b", "2"),
            ("c", "3"),
        ]
    with pytest.raises(InputError, match=r"no file matches 'u/\*'"):
        scan(tmp_path, ["id"], files=["t", "u/*"])


@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        (pa.array([2**53 + 1, None]), [2**53 + 1, None]),
        (pa.array([2**32 - 1], pa.uint32()), [2**32 - 1]),
        (pa.array([2**63 - 1, None], pa.uint64()), [2**63 - 1, None]),
        (pa.array([2**64 - 1, 1, None], pa.uint64()), [str(2**64 - 1), "1", None]),
        (pa.array(["a", None]).dictionary_encode(), ["a", None]),
        (pa.array(["é"], pa.large_string()), ["é"]),
        (pa.array(["é".encode()]), ["é"]),
        (pa.array([None, None]), [None, None]),
        (pa.array([decimal.Decimal(2**53 + 1)]), [2**53 + 1]),
        (pa.array([decimal.Decimal("1.25"), decimal.Decimal("0.35")]), [1.25, 0.35]),
        (pa.array([datetime.date(2024, 2, 1)]), ["2024-02-01"]),
        (pa.array([[1, 2], [3, None]], pa.list_(pa.float32(), 2)), [[1, 2], [3, None]]),
        (pa.array([["a"], None], pa.large_list(pa.large_string())), [["a"], None]),
    ],
    ids=lambda value: str(getattr(value, "type", "")),
)
def test_parquet_values_are_kept(tmp_path, stored, expected):
    pq.write_table(pa.table({"a.b": stored, "a": [{"b": 1}] * len(stored)}), tmp_path / "t")
    assert [values[0] for values, _, _ in scan(tmp_path, ["a.b"], "parquet")] == expected


def test_parquet_parts_and_row_groups(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet_reader, "PIECE_BYTES", 200)
    pq.write_table(pa.table({"id": pa.array(range(50), pa.int32())}), tmp_path / "1", row_group_size=7)
    pq.write_table(pa.table({"id": pa.array([], pa.string())}), tmp_path / "2")
    pq.write_table(pa.table({"other": [0], "id": [2**40]}), tmp_path / "3")
    assert scan(tmp_path, ["id"], "parquet") == [
        *(((n,), n + 1, None) for n in range(50)),
        ((2**40,), 1, None),
    ]


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (["a"], "'id' is string in .*2 but int64 in .*1"),
        ([0.5], "'id' does not fit double"),
        (pa.array([2**63], pa.decimal128(20)), "does not fit int64"),
        ([{"a": 1}], "'id' is struct"),
        (None, "2: cannot be read as Parquet"),
    ],
)
def test_unusable_parquet(tmp_path, second, message):
    pq.write_table(pa.table({"id": [2**53 + 1]}), tmp_path / "1")
    (tmp_path / "2").write_text("id\n1\n")
    if second is not None:
        pq.write_table(pa.table({"id": second}), tmp_path / "2")
    with pytest.raises(InputError, match=message):
        scan(tmp_path, ["id"], "parquet")


def test_a_line_with_only_a_byte_order_mark_is_counted(read_csv):
    assert read_csv("id,x\r1,a\r\ufeff\n2,b\n") == [(("1", "a"), 2, None), (("2", "b"), 4, None)]


def test_parquet_text_that_is_not_utf8(tmp_path):
    pq.write_table(pa.table({"id": pa.array([b"ann", b"\xff"]).view(pa.string())}), tmp_path / "t")
    with pytest.raises(InputError, match="column 'id' is damaged"):
        scan(tmp_path, ["id"], "parquet")


def test_text_meets_integer_ids_as_whole_numbers():
    texts = {
        "007": 7,
        "-3": -3,
        "+4": 4,
        " 5 ": 5,
        "6.0": 6,
        "0": 0,
        str(2**63 - 1): 2**63 - 1,
        str(-(2**63)): -(2**63),
    }
    texts |= dict.fromkeys(["6.5", "0x10", "1e3", "", "a", "٣", str(2**63), "9" * 40, None])
    for batch in (list(texts), *([text] for text in texts)):
        assert as_keys(pa.array(batch, pa.string()), pa.int64(), "").to_pylist() == [
            texts[one] for one in batch
        ]


def test_float_ids_must_be_exact():
    assert as_keys(pa.array([1.0, float("nan"), None]), pa.string(), "").to_pylist() == ["1", None, None]
    for value in (0.5, 2.0**53, float("inf")):
        with pytest.raises(InputError, match="no exact id"):
            as_keys(pa.array([value]), pa.int64(), "")
