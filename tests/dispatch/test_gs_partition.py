import json
import shutil

import numpy as np
import pytest
from dispatch.checker import check, files_in
from dispatch.chunked_cases import Case, edit_json, random_case, write_case

import graphmill as gm

RUN = "gs-partition --input-path in --output-path out"
CASE = random_case(0)


@pytest.fixture(autouse=True)
def folder(tmp_path):
    return write_case(tmp_path / "in", CASE)


def owners(output, name):
    return np.loadtxt(output / "partition_assignment" / f"{name}.txt", int, ndmin=1)


def meta(output):
    return json.loads((output / "partition_assignment/partition_meta.json").read_text())


def test_random_spreads_each_type_and_follows_the_seed(cli, tmp_path):
    report, out = cli(f"{RUN} --num-parts 3 --json"), tmp_path / "out"
    check(out, CASE)
    assert report["graph"] == {"vertices": 49, "edges": 213, "directed": True}
    assert 0.5 < report["metrics"]["edge_cut"] < 0.8 and report["metrics"]["balance"] == 17 * 3 / 49
    assert all(np.ptp(np.bincount(owners(out, name), minlength=3)) <= 1 for name in CASE.counts)
    assert meta(out) == {"algo_name": "random", "num_parts": 3, "version": "1.0.0"}
    first = files_in(out)
    assert "part 2" in cli(f"{RUN} --num-parts 3") and files_in(out) == first
    cli(f"{RUN} --num-parts 3 --seed 1")
    assert files_in(out) != first
    cli(f"{RUN} --num-parts 2")
    check(out, CASE)  # which counts the part folders


def test_one_report_by_either_command_from_a_folder_or_a_store(cli, tmp_path, folder):
    report = cli(f"{RUN} --num-parts 3 --partition-algorithm ldg --json")
    parts = check(tmp_path / "out", CASE)
    halo = sum(int((part.nodes["inner_node"] == 0).sum()) for part in parts)
    edges, counts = (
        [len(part.sources) for part in parts],
        [np.bincount(owners(tmp_path / "out", name)) for name in CASE.counts],
    )
    assert report["metrics"] == {
        "edge_cut": sum(int((part.nodes["inner_node"][part.sources] == 0).sum()) for part in parts) / 213,
        "balance": 17 * 3 / 49,
        "vertex_balance": 17 * 3 / 49,
        "edge_balance": max(edges) * 3 / 213,
        "halo_size": halo,
        "communication_volume": halo,
        "type_balance": max(own.max() * 3 / own.sum() for own in counts),
    }
    assert halo == gm.partition(gm.read(folder), "ldg", parts=3).metrics["communication_volume"]
    gm.write(gm.read(folder), tmp_path / "in.gm")
    for graph in ("in", "in.gm"):
        other = cli(f"partition {graph} --method ldg --parts 3 --format distdgl -o other --json")
        assert all(other[key] == report[key] for key in ("graph", "partition", "metrics", "distdgl"))


def test_streamed_edges_wait_beside_the_output(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "absent"))
    cli(f"{RUN} --num-parts 3 --partition-algorithm fennel")
    check(tmp_path / "out", CASE)


@pytest.mark.slow
def test_parmetis_finds_the_cut_that_balances_types(cli, tmp_path):
    ring = np.array([(10 * half + at, 10 * half + (at + 1) % 10) for half in (0, 1) for at in range(10)])
    case = Case({"a": 20, "b": 20}, {"a:r:a": ring, "b:r:b": ring, "a:s:b": np.array([[0, 0], [10, 10]])})
    write_case(tmp_path / "rings", case)
    line = "gs-partition --input-path rings --output-path out --num-parts 2 --partition-algorithm parmetis"
    metrics = cli(f"{line} --json")["metrics"]
    assert (metrics["edge_cut"], metrics["balance"], metrics["type_balance"]) == (0, 1, 1)
    check(tmp_path / "out", case)
    assert [owners(tmp_path / "out", name).sum() for name in "ab"] == [10, 10]
    assert meta(tmp_path / "out")["algo_name"] == "metis"


@pytest.mark.slow
@pytest.mark.parametrize("method", ["hash", "chunk", "ldg", "fennel,passes=2", "metis"])
def test_our_methods_assign_as_they_do_in_memory(cli, tmp_path, folder, method):
    cli(f"{RUN} --num-parts 3 --partition-algorithm {method}")
    check(tmp_path / "out", CASE)
    found = np.concatenate([owners(tmp_path / "out", name) for name in CASE.counts])
    assert found.tolist() == gm.partition(gm.read(folder), method, parts=3).assignment.tolist()


def test_an_assignment_is_made_first_and_reused_later(cli, tmp_path):
    out = tmp_path / "out"
    cli(f"{RUN} --num-parts 4 --partition-assignment-only --seed 5")
    assert not list(out.glob("dist_graph/[mp]*"))
    (out / "partition_assignment/shop.txt").write_text("3\n3\n3\n")
    (out / "log.txt").write_text("mine")
    saved = files_in(out / "partition_assignment")
    cli(f"{RUN} --partition-assignment out/partition_assignment")
    assert check(out, CASE)[3].originals["shop"].tolist() == [0, 1, 2]
    assert files_in(out / "partition_assignment") == saved and (out / "log.txt").read_text() == "mine"
    cli("gs-partition --input-path in --output-path other --partition-assignment out")
    assert files_in(tmp_path / "other/dist_graph") == files_in(out / "dist_graph")
    assert "was added or edited there: 'shop.txt'" in cli(f"{RUN} --num-parts 4", 2)


@pytest.fixture
def saved(tmp_path):
    path = tmp_path / "saved"
    path.mkdir()
    for name, count in CASE.counts.items():
        (path / f"{name}.txt").write_text("1\n" * count)
    (path / "partition_meta.json").write_text('{"algo_name": "metis", "num_parts": 2, "version": "1.0.0"}')
    return path


@pytest.mark.parametrize(
    "content",
    [b"\xef\xbb\xbf0\r\n1\r\n0", b" 0 \n\n\t1\n0\n\n", b'"0"\r"1"\r"0"\r', "0\n1\n0\n".encode("utf-16")],
)
def test_an_untidy_assignment(cli, tmp_path, saved, content):
    (saved / "shop.txt").write_bytes(content)
    cli(f"{RUN} --partition-assignment saved")
    assert owners(tmp_path / "out", "shop").tolist() == [0, 1, 0]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("shop.txt", "0\n1\n", "shop.txt: it has 2 part numbers, but 'shop' has 3 vertices"),
        ("shop.txt", "0\n1\n1\n0\n", "it has 4 part numbers"),
        ("shop.txt", "0\n\n2\n1\n", "shop.txt, line 3: 2 is no part"),
        ("shop.txt", "0\n-1\n1\n", "line 2: -1 is no part"),
        ("shop.txt", "0\n256\n1\n", "line 2: 256 is no part"),
        ("shop.txt", "0\n0.5\n1\n", "line 2: expected one part number, with no header; not '0.5'"),
        ("shop.txt", "0 1\n1 1\n2 0\n", "line 1: expected 1 field but found 2"),
        ("shop.txt", "part\n0\n1\n1\n", "with no header"),
        ("shop.txt", f"0\n{'9' * 30}\n1\n", "line 2: expected one part number"),
        ("shop.txt", None, "shop.txt: there is no such file"),
        ("partition_meta.json", None, "give the number of parts"),
        ("partition_meta.json", "{", "not valid JSON"),
        ("partition_meta.json", '{"num_parts": 0}', "$.num_parts is 0"),
        ("partition_meta.json", '{"num_parts": "2"}', "$.num_parts must be a whole number"),
        ("partition_meta.json", '{"num_parts": 50}', "49 vertices cannot be split into 50 parts"),
        ("partition_meta.json", '{"num_parts": 2, "version": "2"}', "$.version must be '1.0.0'"),
    ],
)
def test_a_malformed_assignment(cli, tmp_path, saved, name, content, message):
    (saved / name).write_text(content) if content else (saved / name).unlink()
    assert message in cli(f"{RUN} --partition-assignment saved", 2)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "give --num-parts"),
        ("--num-parts 0", "parts must be a whole number"),
        ("--num-parts 50", "49 vertices cannot be split into 50 parts"),
        ("--num-parts 3 --partition-assignment saved", "is 2, not the 3 that were asked for"),
        ("--num-parts 2 --partition-algorithm fenel", "did you mean 'fennel'"),
        ("--num-parts 2 --use-graphbolt True", "convert_to_graphbolt --metadata-filepath out/dist_graph/"),
        ("--num-parts 2 --metadata-filename other.json", "other.json: there is no such file"),
        ("--num-parts 2 --output-path in/metadata.json/out", "is not a folder"),
        ("--num-parts 2 --output-path s3://bucket/out", "must be a local or mounted folder"),
    ],
)
def test_wrong_flags(cli, tmp_path, saved, flags, message):
    assert message in cli(f"{RUN} {flags}", 2)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("method", ["pagraph", "hdrf", "ne", "random-edge", "greedy", "dbh", "hybrid"])
def test_methods_without_one_owner_are_refused_before_reading(cli, folder, method):
    (folder / "metadata.json").write_text("damaged")
    assert "one owner for each vertex" in cli(f"{RUN} --num-parts 2 --partition-algorithm {method}", 2)


def test_gspartitions_own_command_line(cli, tmp_path, folder, caplog):
    shutil.copy(folder / "metadata.json", folder / "other.json")
    edit_json(folder / "other.json", lambda it: it.update(graph_name="other"))
    cli(
        f"{RUN} --num-parts 2 --metadata-filename other.json --partition-algorithm random --ssh-port 2222 "
        "--ip-config no.txt --dgl-tool-path no --process-group-timeout 9 --use-graphbolt false "
        "--logging WARNING"
    )
    assert "ignored: --ip-config, --ssh-port, --dgl-tool-path, --process-group-timeout" in caplog.text
    assert json.loads((tmp_path / "out/dist_graph/metadata.json").read_text())["graph_name"] == "other"


def test_neither_an_input_nor_anothers_folder_is_replaced(cli, tmp_path, saved):
    cli(f"{RUN} --num-parts 2")
    before = files_in(tmp_path)
    assert "would replace the input" in cli(
        "gs-partition --input-path out --output-path out --num-parts 3", 2
    )
    assert files_in(tmp_path) == before
    (tmp_path / "out/dist_graph/.graphmill.json").unlink()
    assert "did not make it" in cli(f"{RUN} --num-parts 3", 2)
    shutil.copytree(saved, tmp_path / "theirs/partition_assignment")
    assert "--partition-assignment" in cli(f"{RUN} --num-parts 2 --output-path theirs", 2)
