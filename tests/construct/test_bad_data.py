"""Nothing is dropped in silence."""

import contextlib
import json
import random
from pathlib import Path

import pytest
from construct.built_graph import (
    Built,
    command,
    csv_data,
    edge_entry,
    feature,
    node_entry,
    parquet_data,
    process,
    write_inputs,
)

import graphmill as gm

BUYS = "user:buys:item"
GOOD = {"n.csv": "id,age\na,1\nb,2\n", "i.pq": {"id": [1, 2]}, "e.csv": "src,dst\na,1\nb,2\n"}


@pytest.fixture
def build(tmp_path):
    def run(files, more_nodes=(), labels=(), **options):
        users = node_entry("user", csv_data("n.csv"), features=[feature("age", "numerical", imputer="mean")])
        nodes = [users | {"labels": list(labels)}, node_entry("item", parquet_data("i.pq")), *more_nodes]
        write_inputs(tmp_path / "in", GOOD | files, nodes=nodes, edges=[edge_entry(BUYS, csv_data("e.csv"))])
        return gm.build(tmp_path / "in" / "config.json", tmp_path / "out", **options)

    return run


def dropped_rows(report):
    return [json.loads(line) for line in Path(report.bad_rows).read_text().splitlines()]


@pytest.mark.parametrize(
    ("files", "cause", "sample", "dropped"),
    [
        ({"e.csv": "src,dst\na,1\n\nz,2\n"}, "source is no node", ["e.csv", 4, "src = 'z', dst = '2'"], 1),
        ({"e.csv": "src,dst\na,x\nb,2\n"}, "destination is no node", ["e.csv", 2, "src = 'a', dst = 'x'"], 1),
        ({"e.csv": "src,dst\na,1\nz,\n"}, "an id is null", ["e.csv", 3, "src = 'z', dst = null"], 1),
        ({"e.csv": "src,dst\na,1,9\nb,2\n"}, "malformed", ["e.csv", 2, "3 fields, not 2: 'a,1,9'"], 1),
        ({"n.csv": "id,age\na,1\n,5\nb,2\n"}, "the id is null", ["n.csv", 3, "id = null"], 1),
        ({"i.pq": {"id": [1.0, 2.0, float("nan")]}}, "the id is null", ["i.pq", 3, "id = nan"], 1),
        ({"n.csv": "id,age\na,1\nb,2\nc,two\n"}, "not a number", ["n.csv", 4, "age = 'two'"], 1),
    ],
)
def test_refused_or_counted_shown_and_saved(build, tmp_path, caplog, files, cause, sample, dropped):
    found = rf"{cause}.*{sample[0]}, (line|row) {sample[1]}:"
    with pytest.raises(gm.InputError, match=rf"(?s)drop_bad_rows=True.*1 (row|value).*{found}"):
        build(files)
    with pytest.raises(gm.InputError, match=rf"(?s)strict.*{found}"):
        build(files, strict=True, drop_bad_rows=True)
    assert [path.name for path in tmp_path.iterdir()] == ["in"]
    report = build(files, drop_bad_rows=True)
    (line,) = dropped_rows(report)
    assert list(line.values())[2:4] == sample[:2]
    (finding,) = report.bad_data
    file, place, values = finding.samples[0].values()
    assert (finding.count, report.dropped, [file, place]) == (1, dropped, sample[:2]) and sample[2] in values
    assert cause in caplog.text and sample[2] in caplog.text
    (saved,) = json.loads((tmp_path / "out" / "bad_data.json").read_text())
    assert saved == vars(finding) | {"samples": list(finding.samples)}
    assert build({}, strict=True).bad_data == () and not (tmp_path / "out" / "bad_data.json").exists()


def test_every_row_is_kept_or_counted_and_samples_are_the_first(build, monkeypatch, threads):
    monkeypatch.setattr("graphmill.construct.tables.csv.BLOCK_BYTES", 100)
    causes = {"a,1": None, "b": "malformed", ",9": "null", "z,9": "source", "b,9": "destination"}
    rows = random.Random(0).choices(list(causes), k=400)
    report = build({"e.csv": "\n".join(["src,dst", *rows])}, drop_bad_rows=True)
    assert [row["line"] for row in dropped_rows(report)] == [
        at for at, row in enumerate(rows, 2) if causes[row]
    ]
    assert report.edges[BUYS] == rows.count("a,1") == len(rows) - report.dropped
    for finding, (row, cause) in zip(report.bad_data, list(causes.items())[1:], strict=True):
        lines = [line for line, text in enumerate(rows, 2) if text == row]
        assert cause in finding.cause and finding.count == len(lines)
        assert [sample["line"] for sample in finding.samples] == lines[:20]


def test_a_dropped_node_takes_its_edges_and_counts_in_no_statistic(build):
    files = {"n.csv": 'id,age\na,1\nb,"1,200"\nc,\nd,3\n'}
    with pytest.raises(gm.InputError, match=r"1 value is not a number\n  n\.csv, line 3: age = '1,200'"):
        build(files)
    report = build(files, drop_bad_rows=True)
    assert Built(report.output).rows("user") == [("a", {"age": 1}), ("c", {"age": 2}), ("d", {"age": 3})]
    assert [row["values"] for row in dropped_rows(report)] == [
        {"id": "b", "age": "1,200"},
        {"src": "b", "dst": "2"},
    ]


def test_a_column_of_text_is_an_error_and_not_dropped_row_by_row(build):
    more = [node_entry("user", csv_data("m.csv"), features=[feature("x", "numerical")])]
    with pytest.raises(gm.InputError, match='has no number, only text such as "tall"'):
        build({"m.csv": "id,x\na,tall\nb,short\n"}, more, drop_bad_rows=True)
    with pytest.raises(gm.InputError, match='no number to impute from, only text such as "old"'):
        build({"n.csv": "id,age\na,old\nb,young\n"}, drop_bad_rows=True)


@pytest.mark.parametrize(
    ("nodes", "ends"),
    [
        (["1", "100000"], ["1.0", "1e+05"]),
        (["1.0", "-2.0"], ["1", "-2.00"]),
        (["1", "1.0"], ["1", "1.0"]),
        ([1, 100000], ["1.0", "1e+05"]),
    ],
)
def test_a_whole_number_finds_its_node_however_it_is_written(tmp_path, nodes, ends):
    files = {"n.pq": {"id": nodes}, "e.csv": f"src,dst\n{','.join(ends)}\n"}
    graph = {
        "nodes": [node_entry("u", parquet_data("n.pq"))],
        "edges": [edge_entry("u:to:u", csv_data("e.csv"))],
    }
    report = gm.build(write_inputs(tmp_path, files, **graph) / "config.json", tmp_path / "out")
    assert Built(report.output).edges("_N:_E:_N") == [tuple(nodes)]


@pytest.mark.parametrize(("rows", "status"), [("a,1\nz,1\n", 0), ("a,1\nq1,1\nq2,2\n", 2)])
def test_gs_processing_drops_rows_unless_they_are_most_of_a_table(build, tmp_path, rows, status):
    build({"e.csv": f"src,dst\n{rows}"}, drop_bad_rows=True)
    _, err = process(tmp_path / "in", tmp_path / "gs", status=status)
    assert ("most of a table" in err) == bool(status) != (tmp_path / "gs").exists()
    process(tmp_path / "in", tmp_path / "gs", "--drop-bad-rows")
    assert Built(tmp_path / "gs").edges(BUYS) == [("a", 1)]


def test_a_repeated_id_is_named_or_its_first_row_kept(build):
    files = {"n.csv": "id,age\nb,1\na,2\na,3\nb,4\n"}
    with pytest.raises(
        gm.InputError, match=r"id 'a' twice: n.csv, line 3 and n.csv, line 4 \(2 rows.*keep_first=True"
    ):
        build(files)
    report = build(files, keep_first=True)
    assert Built(report.output).rows("user") == [("b", {"age": 1}), ("a", {"age": 2})]
    assert [sample["line"] for sample in report.bad_data[0].samples] == [4, 5]
    assert build(files, keep_first=True, strict=True).dropped == 2  # asked for, so no reason to refuse


def test_a_further_node_table_reports_new_ids_and_refuses_repeats(build):
    more = [node_entry("user", csv_data("m.csv"), features=[feature("x")])]
    (finding,) = build({"m.csv": "id,x\nz,1\nb,2\na,3\n"}, more, drop_bad_rows=True).bad_data
    assert (finding.cause, finding.samples[0]["values"]) == (
        "the first table of this type lacks the id",
        "id = 'z'",
    )
    with pytest.raises(gm.InputError, match=r"id 'b' twice: m.csv, line 2 and m.csv, line 3"):
        build({"m.csv": "id,x\nb,1\nb,2\n"}, more)


def test_a_further_node_table_may_add_nodes(build):
    more = [node_entry("user", csv_data("m.csv"), features=[feature("x")], adds_nodes=True)]
    report = build({"m.csv": "id,x\nz,1\nb,2\n", "e.csv": "src,dst\nz,1\n"}, more)
    assert Built(report.output).rows("user") == [
        ("a", {"age": 1, "x": None}),
        ("b", {"age": 2, "x": 2}),
        ("z", {"age": 1.5, "x": 1}),
    ]


def test_an_end_may_add_nodes_or_be_optional(tmp_path):
    files = {"n.csv": "id,age\nb,1\n", "e.csv": "src,dst\nz,b\nb,\na,z\n"}
    edge = edge_entry("u:to:u", csv_data("e.csv"))
    edge["source"]["adds_nodes"] = edge["dest"]["optional"] = True
    write_inputs(
        tmp_path, files, nodes=[node_entry("u", csv_data("n.csv"), features=[feature("age")])], edges=[edge]
    )
    report = gm.build(tmp_path / "config.json", tmp_path / "out")
    built = Built(report.output)
    assert built.rows("_N") == [("b", {"age": 1}), ("a", {"age": None}), ("z", {"age": None})]
    assert (built.edges("_N:_E:_N"), report.dropped) == ([("z", "b"), ("a", "z")], 0)


def test_a_node_table_that_no_edge_uses_is_kept_unless_it_may_be_misnamed(build, tmp_path):
    shops = node_entry("shop", csv_data("n.csv"), features=[feature("age")])
    assert list(gm.read(build({}, [shops]).output).ids_of("shop")) == ["a", "b"]
    write_inputs(tmp_path / "in", GOOD, nodes=[shops], edges=[edge_entry(BUYS, csv_data("e.csv"))])
    with pytest.raises(gm.InputError, match='has no node entry, and no edge has the type "shop"'):
        gm.build(tmp_path / "in" / "config.json", tmp_path / "out")


def test_a_split_file_that_names_no_node(build):
    split = {"train": ["t.pq"], "valid": [], "test": [], "column": ["id"]}
    labels = [{"type": "regression", "column": "kept", "custom_split_filenames": split}]
    files = {"n.csv": "id,age,kept\na,1,1\nb,2,2\n", "t.pq": {"id": ["b", "z"]}}
    with pytest.raises(gm.InputError, match="1 in a split file: the id is no node"):
        build(files, labels=labels)
    report = build(files, labels=labels, drop_bad_rows=True)
    assert report.dropped == 0
    assert report.bad_data[0].samples == ({"file": "t.pq", "row": 2, "values": "id = 'z'"},)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"e.csv": "src,dst\na,1,\nb,2,\n"}, r"(?s)no row has the fields.*line 2: 3 fields, not 2"),
        ({"i.pq": {"id": [True]}}, "'id' is bool, but ids must be integers or text"),
        ({"i.pq": {"id": [1.5]}}, "holds 1.5"),
    ],
)
def test_tables_that_are_wrong_throughout(build, files, message):
    with pytest.raises(gm.InputError, match=message):
        build(files)


def test_a_last_row_of_totals_is_refused(build, caplog):
    build({"n.csv": "id,age\na,1\nTotal,1\nb,2\n"})
    assert not caplog.text
    with pytest.raises(gm.InputError, match=r"n\.csv, line 4: 'Total' ends the table"):
        build({"n.csv": "id,age\na,1\nb,2\nTotal,3\n"})


@pytest.mark.parametrize(
    ("rows", "numbers", "message"),
    [
        ("1,2.0\n2,1.0", [], "'1.0' and '1' would be two nodes .and 1 more"),
        ("007,8", [7], "'007' and '7'"),
        ("a,b\nTotal,5", [], "e.csv, line 3: 'Total' ends the table"),
    ],
)
def test_doubtful_ids_of_an_inferred_type_are_refused(tmp_path, rows, numbers, message):
    files = {"e.csv": f"src,dst\n{rows}\n", "e.pq": {"src": numbers, "dst": numbers}}
    edges = [edge_entry("u:to:u", data) for data in (csv_data("e.csv"), parquet_data("e.pq"))]
    with pytest.raises(gm.InputError, match=message):
        gm.build(write_inputs(tmp_path / "in", files, edges=edges) / "config.json", tmp_path / "out")


def test_samples_are_short_and_cannot_drive_the_terminal(build):
    (finding,) = build({"e.csv": f"src,dst\n\x1b[2J{'z' * 5000},1\na,1\n"}, drop_bad_rows=True).bad_data
    assert "\x1b" not in str(finding) and len(str(finding)) < 300


def built_edges(folder, files, *edges):
    write_inputs(folder, files, edges=edges)
    gm.build(folder / "config.json", folder / "out")
    return Built(folder / "out")


def test_a_file_named_in_two_ways_is_read_once(tmp_path):
    entry = edge_entry(BUYS, csv_data("d/e.csv", "d/../d/e.csv"))
    assert built_edges(tmp_path, {"d/e.csv": "src,dst\na,1\n"}, entry).edges(BUYS) == [("a", "1")]


def test_entries_that_were_copied_and_not_edited_are_refused(tmp_path, caplog):
    entry = edge_entry("u:to:u", csv_data("e.csv")) | {"dest": {"column": "src", "type": "u"}}
    with pytest.raises(gm.InputError, match=r"edges\[1\].*these _N:_E:_N edges come twice"):
        built_edges(tmp_path, GOOD, entry, entry)
    with pytest.raises(gm.InputError, match=r"edges\[1\].*an earlier entry also reads e\.csv"):
        built_edges(tmp_path, GOOD, entry, entry | {"data": csv_data("e*")})
    built_edges(tmp_path, GOOD, entry)
    assert "every edge is a loop" in caplog.text


def test_a_copied_nan_is_mentioned(tmp_path, caplog):
    entry = edge_entry(BUYS, csv_data("e.csv"), features=[feature("paid")])
    built_edges(tmp_path, {"e.csv": "src,dst,paid\na,1,NaN\n"}, entry)
    assert '"paid" keeps its missing values, in 1 of the rows' in caplog.text


def test_a_whole_float_is_one_category_in_parquet_and_csv(tmp_path):
    files = {"e.pq": {"src": ["a"], "dst": ["x"], "stars": [4.0]}, "e.csv": "src,dst,stars\nb,x,4.0\n"}
    stars = [feature("stars", "categorical")]
    entries = (edge_entry(BUYS, data, features=stars) for data in (parquet_data("e.pq"), csv_data("e.csv")))
    assert built_edges(tmp_path, files, *entries).column(BUYS, "stars") == [[1], [1]]


def test_a_column_cannot_be_taken_for_one_that_the_build_adds(tmp_path):
    entry = edge_entry(BUYS, csv_data("e.csv"), features=[feature("__graphmill_row")])
    with pytest.raises(gm.InputError, match="may not begin with"):
        built_edges(tmp_path, {"e.csv": "src,dst,__graphmill_row\na,1,5\n"}, entry)


@pytest.mark.parametrize(
    "pair", [("Red", "red"), (" red", "red"), ("e\u0301", "\xe9"), ("red", "red."), ("1", "10")]
)
def test_categories_that_look_alike_stay_apart_and_such_types_are_refused(tmp_path, caplog, pair):
    files, are_alike = {"e.pq": {"src": [1, 2], "dst": [1, 2], "kind": pair}}, pair != ("1", "10")
    entry = edge_entry(BUYS, parquet_data("e.pq"), features=[feature("kind", "categorical")])
    assert built_edges(tmp_path, files, entry).column(BUYS, "kind") == [[1, 0], [0, 1]]
    assert (f'{pair[0]!a} and {pair[1]!a} are two values of column "kind"' in caplog.text) == are_alike
    with pytest.raises(gm.InputError, match="are two node types") if are_alike else contextlib.nullcontext():
        built_edges(tmp_path, files, edge_entry(":to:".join(pair), parquet_data("e.pq")))


def test_what_is_no_time_among_times_is_named_and_can_be_dropped(tmp_path):
    times = ["1970-01-02", "0", "2023-02-29", "0000-00-00", "1970-01-01 25:00", "1970-01-03"]
    rows = "".join(f"a,b,{time}\n" for time in times)
    edges = [edge_entry("u:r:v", csv_data("e.csv"), features=[feature("at")])]
    config = write_inputs(tmp_path, {"e.csv": f"src,dst,at\n{rows}"}, edges=edges) / "config.json"
    with pytest.raises(gm.InputError, match=r"4 values are not times\n  e.csv, line 3: at = '0'"):
        gm.build(config, tmp_path / "out")
    report = gm.build(config, tmp_path / "out", drop_bad_rows=True)
    assert [row["values"]["at"] for row in dropped_rows(report)] == times[1:-1]
    assert Built(tmp_path / "out").column("u:r:v", "at") == [86400, 172800]


def test_a_pair_in_a_split_file_must_be_an_edge(tmp_path):
    split = {"train": ["t.csv"], "valid": [], "test": [], "column": ["src", "dst"]}
    labels = [{"type": "link_prediction", "column": "", "custom_split_filenames": split}]
    files = {"e.csv": "src,dst\na,b\nb,c\nc,d\n", "t.csv": "src,dst\na,b\nc,b\na,c\n"}
    config = write_inputs(tmp_path, files, edges=[edge_entry("u:r:u", csv_data("e.csv"), labels=labels)])
    with pytest.raises(gm.InputError, match=r"2 in a split file: the pair is no edge\n  t.csv, line 3"):
        gm.build(config / "config.json", tmp_path / "out")
    report = gm.build(config / "config.json", tmp_path / "out", drop_bad_rows=True, reverse_edges=True)
    assert [row["values"] for row in dropped_rows(report)] == [{"src": "a", "dst": "c"}]
    assert Built(tmp_path / "out").column("_N:_E:_N", "train_mask") == [1, 1, 0] * 2


def test_the_flag_overrules_the_configs_key(tmp_path):
    files = {"e.csv": "src,dst\n1,2\n2,3\n3,\n"}
    write_inputs(tmp_path, files, edges=[edge_entry("u:to:u", csv_data("e.csv"))], drop_bad_rows=True)
    build = "build", tmp_path / "config.json", "-o", tmp_path / "out"
    assert "would lose rows" in command(*build, "--no-drop-bad-rows", status=2)[1]
    assert "would lose rows" in process(tmp_path, tmp_path / "out", "--no-drop-bad-rows", status=2)[1]
    assert "1 row dropped" in command(*build)[0]
