import bz2
import contextlib
import csv
import gzip
import io
import lzma
import os
import threading

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import edges_of

import graphmill as gm

CLEAN = "src,dst,weight\n1,2,0.5\n2,3,1200.25\n10,2,7\n"
BARE = CLEAN.partition("\n")[2]
EDGES = [(1, 2, 0.5), (2, 3, 1200.25), (10, 2, 7.0)]

AS_PEOPLE_SAVE_IT = {
    "clean": CLEAN,
    "no header": BARE,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "aligned": "  1   2  0.5 \n  2 \t 3  1200.25\n 10   2  7\n",
    "spaces after commas": CLEAN.replace(",", " , "),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "doubled cr": CLEAN.replace("\n", "\r\r\n"),
    "no final newline": CLEAN.strip(),
    "dos end of file": CLEAN + "\x1a",
    "bom": "\ufeff" + CLEAN,
    "bom without header": "\ufeff" + BARE,
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16, big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "another encoding in a comment": "# café\n".encode("cp1252") + CLEAN.encode(),
    "two files joined": "\ufeff" + BARE.replace("\n", "\n\ufeff"),
    "blank rows": "\n\n" + CLEAN.replace("\n", "\n\n,,\n  \n"),
    "title": "Links in March\n\n" + CLEAN,
    "padded title": "Links,,\nby month,,\n" + CLEAN,
    "title without header": "A small graph of links\n" + BARE.replace(",", " "),
    "title as wide as the table": "Three word title\n" + CLEAN.replace(",", " "),
    "upper case": CLEAN.upper(),
    "other names": CLEAN.replace("src,dst,weight", "FromNodeId,ToNodeId,Cost"),
    "unknown names": CLEAN.replace("src,dst", "left,right"),
    "columns in another order": "weight,target,source\n0.5,2,1\n1200.25,3,2\n7,2,10\n",
    "commented header": "# weight target source\n0.5 2 1\n1200.25 3 2\n7 2 10\n",
    "comments": "# it's \"quoted\n% more\n" + CLEAN.replace("\n2,", "\n# more\n2,"),
    "all quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "empty first column": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "pandas index": ",a,b,weight\n0,1,2,0.5\n1,2,3,1200.25\n2,10,2,7\n",
    "excel separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "exponents": "1 2 5e-1\n2 3 +1.20025D+03\n10 2 7.\n",
}


@pytest.fixture(params=["whole", "tiny blocks"])
def blocks(request):
    if request.param == "tiny blocks":
        request.getfixturevalue("tiny_blocks")


@pytest.mark.parametrize("name", AS_PEOPLE_SAVE_IT)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, blocks, name):
    graph = read(AS_PEOPLE_SAVE_IT[name])
    assert (edges_of(graph), graph.directed) == (EDGES, True)


def zstd(data):
    return pa.compress(data, "zstd", asbytes=True)


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress, zstd])
def test_compression_is_told_by_content(read, compress):
    assert edges_of(read(compress(CLEAN.encode()), "misnamed.txt")) == EDGES
    assert edges_of(read(compress(CLEAN[:20].encode()) + compress(CLEAN[20:].encode()))) == EDGES
    assert edges_of(read(CLEAN, "plain.csv.gz")) == EDGES
    with pytest.raises(gm.InputError, match="cut short or damaged"):
        read(compress(CLEAN.encode() * 50)[:-6])


@pytest.mark.parametrize(
    ("content", "ids"),
    [
        ("007 7\n", ["007", "7"]),
        ("10 9\n-3 9\n", [-3, 9, 10]),
        (f"{2**53} {2**53 + 1} 0.5\n", [2**53, 2**53 + 1]),
        (f"{-(2**63)} {2**63 - 1}\n", [-(2**63), 2**63 - 1]),
        (f"1 {2**64 - 1}\n", [1, 2**64 - 1]),
        (f"1 {2**64}\n", ["1", str(2**64)]),
        ("1 2\n" * 300 + "2 3000000000\n", [1, 2, 3_000_000_000]),
        ("1 2\n" * 300 + "2 x\n" * 30, ["1", "2", "x"]),
        ("1 2\n" * 3000 + f"1e+05 {2**60 + 1}\n", [1, 2, 100_000, 2**60 + 1]),
        ('from,to\n"NA",US\n"null","NA"\n', ["NA", "US", "null"]),
        ("from,to\nNew York,Los Angeles\n", ["Los Angeles", "New York"]),
        ("from,to\n#python,#java\n# a note\n", ["#java", "#python"]),
        ("New York\tSan José\nSan José\tRome, Italy\n", ["New York", "Rome, Italy", "San José"]),
        ('from,to\n"a ""b""","c\nd"\n', ['a "b"', "c\nd"]),
        ("user1,user2\nuser2,user3\n", ["user1", "user2", "user3"]),
        ("ann,bob\n" + "cy,dan\n" * 3000 + "bob,cy\n", ["ann", "bob", "cy", "dan"]),
        ("user_id,item_id\nann,book\n", ["ann", "book"]),
        ("10.0.0.1,10.0.0.2\n10.0.0.3,10.0.0.4\n", ["10.0.0.1", "10.0.0.2", "10.0.0.3", "10.0.0.4"]),
        ("caller,callee,start,end\na,b,100,200\n", ["a", "b"]),
        ("person1,person2,from,to\n1,2,1990,1995\n", [1, 2]),
        ("#,user,friend\n1,10,20\n", [10, 20]),
        ('"src","dst"\n#a,b\nb,c\n', ["#a", "b", "c"]),
        ("src,dst,2020\na,b,1\n", ["a", "b"]),
        pytest.param("src,dst,note\na,b," + "1" * 200_000 + "x\n", ["a", "b"], id="long"),
        ("", []),
        ("src,dst\n", []),
        ("# nothing here\n", []),
    ],
)
def test_ids_are_exactly_as_written(read, blocks, content, ids):
    assert read(content).ids.tolist() == ids


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1 2\n3\n4 5\n", "line 2: expected 2 fields but found 1"),
        ("1 2\n2 3\n# c\n3 4 5\n", "line 4: expected 2 fields but found 3"),
        ("1 2\r\n" * 500 + "3\r\n", "line 501: expected 2"),
        ('from,to\n"a\nb",c\nd\n', "line 4: expected 2"),
        ("src,dst,weight\n1,2,1,5\n", "line 2: expected 3 fields but found 4"),
        ("1 2 0.5\n" * 3000 + "1 2 0,5\n", "line 3001: .*decimal=','"),
        ("% a note\n%%MatrixMarket matrix coordinate pattern general\n2 2 1\n1 2\n", "line 1: expected `%%"),
        ("1\n2\n", "line 1: an edge needs two fields"),
        ("1,2\n3,\n", "line 2: an id is missing"),
        ("1,2\n3,NA\n", "line 2: 'NA' stands for a missing id"),
        ("#DIV/0!,2\n3,4\n", "line 1: '#DIV/0!,2' may be a comment"),
        ("1 2\n" * 300 + "#N/A 4\n", "line 301: '#N/A 4' may be a comment"),
        ("dst,weight\n1,2\n", "not clear which columns"),
        ("1,2\n3,4\nTotal,6\n", "line 3: 'Total' stands where"),
        ("1.23457E+15,2\n", "line 1: '1.23457E\\+15' is what a spreadsheet has left"),
        (CLEAN + CLEAN, "line 5: the header appears again"),
        ("1 2 0.5\n2 3 heavy\n", "line 2: the weight 'heavy' is not a number"),
        ("1 2 nan\n", "line 1: the weight is 'nan'"),
        ("1,2,5\n2,3,\n", "line 2: the weight is missing"),
        (f"1 2 {2**53 + 1}\n", "line 1: .*would be rounded"),
        ('from,to\na,"b\nc,d\n', "line 2: a quote is never closed"),
        ('from,to\na,b\n"c"d,e\n', "line 3: text follows a closing quote"),
        ("from,to\na,b\nb,José\n".encode("cp1252"), "line 3: .*encoding='cp1252'"),
        ("1 2\n".encode("utf-16-le"), "line 1: .*encoding='utf-16-le'"),
        ("1 2\n" * 300 + "3 4\0\0\n", "line 301: there is a NUL"),
        ("#tag other\nsome other\nother some\n", "line 1: .*may be a comment or data"),
        ("1 2 {'weight': print(1)}\n", "line 1: .*no dictionary of plain values"),
        ("New York Rome {}\n", "line 1: .*hold blanks"),
        ("1: 2\n2: 3\n", "line 1: .*with punctuation"),
        ("# Undirected\n1 2 5\n2 1 6\n", "both ways, with values that differ"),
        ('<?xml version="1.0"?>\n<graphml a="b">\n', "looks like XML"),
        ('{"nodes": [1, 2]}\n', "looks like JSON.*graphmill build"),
    ],
)
def test_bad_input_names_the_file_the_line_and_the_cause(read, blocks, content, message):
    with pytest.raises(gm.InputError, match=f"graph.txt.*{message}"):
        read(content)


@pytest.mark.parametrize(
    ("content", "options", "edges"),
    [
        ("1;2;0,5\n", {"decimal": ","}, [(1, 2, 0.5)]),
        ("a;b;0,5\nc;d;1,5\n", {"decimal": ","}, [("a", "b", 0.5), ("c", "d", 1.5)]),
        ("to_address,from_address,value\na,b,1\n", {}, [("b", "a", 1)]),
        ("id,fromUser,toUser\n9,1,2\n", {}, [(1, 2)]),
        ("# src\tdst\tmy col\n1\t2\t7\n", {}, [(1, 2)]),
        ("# src\tdst\nfrom\tto\n", {}, [("from", "to")]),
        ("# source target\nuser friend\na b\n", {"header": True}, [("a", "b")]),
        ("1,,10,20\n", {"source_column": 3, "target_column": 4}, [(10, 20)]),
        ("1 2 9\n", {"weight_column": "none"}, [(1, 2)]),
        ("1 2 9 4\n", {"weight_column": 4, "source_column": 2}, [(2, 1, 4)]),
        ("a,b,C\n1,2,3\n", {"source_column": "c", "target_column": "a"}, [(3, 1)]),
        ("0,1\n5,6\n", {"header": True}, [(5, 6)]),
        ("src,dst\n5,6\n", {"header": False}, [("5", "6"), ("src", "dst")]),
        ("a:b c\n", {"separator": ":"}, [("a", "b c")]),
        ("2 1\n5 6 7\n", {"skip_rows": 1}, [(5, 6, 7)]),
        ("#a #b\n#b c\n", {"comment": "none"}, [("#a", "#b"), ("#b", "c")]),
        ("007 +8\n9.0 1.2e+01\n", {"id_type": "integer"}, [(7, 8), (9, 12)]),
        ("7 NA\n", {"id_type": "text"}, [("7", "NA")]),
        ("José Zoë\n".encode("cp1252"), {"encoding": "cp1252"}, [("José", "Zoë")]),
        (
            "p q 2\np q 3\nq p 4\np p 1\np p 5\n",
            {"undirected": True, "merge": "sum"},
            [("p", "q", 9), ("p", "p", 6)],
        ),
        ("2 1 5\n1 2 3\n", {"undirected": True, "merge": "min"}, [(1, 2, 3)]),
        ("1: 2\n", {"separator": " "}, [("1:", "2")]),
        ("1 2\n".encode("utf-16-le"), {"encoding": "utf-16-le"}, [(1, 2)]),
    ],
)
def test_flags_override_what_is_detected(read, content, options, edges):
    assert edges_of(read(content, **options)) == edges


def test_a_point_is_no_guess_where_the_decimal_mark_is_a_comma(read):
    with pytest.raises(gm.InputError, match=r"'1\.234' is not a number"):
        read("1;2;1.234\n", decimal=",")


def test_a_clean_file_is_read_without_a_word_and_nothing_is_merged(read, caplog):
    assert edges_of(read("1 1 0\n1 2 0\n1 2 0\n2 1 -inf\n")) == [
        (1, 1, 0),
        (1, 2, 0),
        (1, 2, 0),
        (2, 1, -np.inf),
    ]
    assert not [record for record in caplog.records if record.levelname == "WARNING"]


def test_other_columns_are_kept_in_step_with_the_edges(read, blocks):
    graph = read("src,dst,year,zip,share,note\n2,1,1999,01234,0.5,\n1,2,,99999,1,hi\n")
    assert graph.weights is None
    columns = {name: column.tolist() for name, column in graph.edge_columns.items()}
    assert columns == {
        "year": [None, 1999],
        "zip": ["99999", "01234"],
        "share": [1.0, 0.5],
        "note": ["hi", None],
    }


@pytest.mark.parametrize(
    ("header", "directed"),
    [
        ("% sym unweighted", False),
        ("% asym unweighted", True),
        ("# Undirected graph: com-example.txt", False),
        ("# Directed graph (each unordered pair of nodes is saved once)", True),
    ],
)
def test_a_header_that_says_symmetric_is_obeyed(read, header, directed):
    assert read(f"{header}\n1 2\n").directed is directed


def test_the_sides_of_a_bipartite_konect_file_stay_apart(read):
    graph = read("% bip unweighted\n% 2 3 1\n1 1\n2 1\n")
    assert (edges_of(graph), graph.vertex_columns["side"].tolist()) == ([(1, 4), (2, 4)], [0, 0, 1])


def test_a_pipe_is_read_whole(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=(tmp_path / "pipe").write_text, args=[CLEAN], daemon=True).start()
    assert edges_of(gm.read(tmp_path / "pipe")) == EDGES


def test_an_endless_line_is_refused(read, monkeypatch):
    monkeypatch.setattr("graphmill.io.tables.blocks.LONGEST_LINE", 1 << 20)
    with pytest.raises(gm.LimitError, match="over 1 MiB"):
        read("1" * (3 << 20))


def test_weights_are_rounded_exactly_as_python_rounds_them(read):
    random = np.random.default_rng(0)
    bits = random.integers(0, 2**63, 20_000).view(np.float64)
    values = np.concatenate(
        [bits[np.isfinite(bits)], random.random(20_000), -random.random(20_000) * 1e6]
    ).tolist()
    spellings = [format(value, style) for style in ("", ".18e", ".6f", ".40g") for value in values]
    spellings = [text for text in spellings if not text.lstrip("-").isdigit()]
    spellings += [
        "9007199254740993.0",
        "9007199254740993.0000001",
        "1e23",
        "5e-324",
        "-.125",
        "0e999",
        "1e999",
    ]
    graph = read("".join(f"1 2 {text}\n" for text in spellings))
    assert graph.weights.tolist() == list(map(float, spellings))


def test_a_file_of_many_blocks_keeps_its_order(read, threads):
    src, dst = np.random.default_rng(0).integers(0, 90_000, (2, 200_000)).tolist()
    edges = list(zip(src, dst, range(len(src)), strict=True))
    graph = read("".join(f"{u}\t{v}\t{w}\n" for u, v, w in edges))
    assert edges_of(graph) == sorted(edges, key=lambda edge: edge[0])


@given(
    edges=st.lists(st.tuples(*[st.text('a7é ,;"\n#', max_size=5).map("<{}>".format)] * 2), min_size=1),
    style=st.data(),
)
def test_whatever_pythons_csv_module_writes_reads_back(read, tiny_blocks, edges, style):
    text = io.StringIO()
    quoting = style.draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
    csv.writer(text, delimiter=style.draw(st.sampled_from(",;\t")), quoting=quoting).writerows(
        [("from", "to"), *edges]
    )
    assert edges_of(read(text.getvalue())) == sorted(edges, key=lambda edge: edge[0])


def test_a_doubled_quote_that_opens_a_line_inside_a_field_is_no_quotation(read):
    assert edges_of(read('from\tto\na\t"b\n""c"\n')) == [("a", 'b\n"c')]


SAMPLES = {
    "a.csv": CLEAN,
    "b.txt": '% sym\n% 2 3 3\n"a" b 1 x\nb c 2 y\n',
    "c.mtx": "%%MatrixMarket matrix coordinate real skew-symmetric\n3 3 2\n2 1 1.5\n3 1 -2\n",
    "d.graph": "3 2 111\n1 1 2 5\n1 1 1 5 3 6\n1 1 2 6\n",
    "e.gr": "c road\np sp 3 2\na 1 2 4\na 2 3 5\n",
    "f.adj": "1 2 3\n2\n",
}


@pytest.mark.parametrize("name", SAMPLES)
def test_mutated_files_are_read_or_refused_but_never_crash(read, name):
    random, alphabet, accepted = np.random.default_rng(0), b'\n\n\r\t  ,,;""#%-+.e0019a\xff\x00', 0
    for _ in range(400):
        content = bytearray(SAMPLES[name].encode())
        for _ in range(random.integers(1, 4)):
            at = random.integers(len(content))
            content[at : at + random.integers(3)] = [
                alphabet[i] for i in random.integers(len(alphabet), size=random.integers(3))
            ]
        with contextlib.suppress(gm.InputError):
            graph = read(bytes(content), name)
            gm.verify("components", graph, gm.components(graph))
            accepted += 1
    assert 0 < accepted < 400
