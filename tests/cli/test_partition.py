"""graphmill partition."""

import json
from pathlib import Path

import pytest
from partition_reference import METHODS, VERTEX_CUTS, typed_graph

import graphmill as gm


@pytest.fixture
def path(cli):
    Path("path.csv").write_text("src,dst\na,b\nb,c\nc,d\n")
    Path("longer.csv").write_text("src,dst\na,b\nb,c\nc,d\nd,e\n0,a\n")
    return cli


@pytest.mark.parametrize("method", METHODS)
def test_json_has_the_metrics(cli, method):
    report = cli(f"partition grid:12 --method {method} --parts 4 --seed 2 --json")
    assert report["metrics"] == gm.partition(gm.grid(12), method, parts=4, seed=2).metrics
    assert {"balance", "replication_factor" if method in VERTEX_CUTS else "edge_cut"} <= report[
        "metrics"
    ].keys()
    assert (report["partition"]["method"], report["graph"]["vertices"]) == (method, 144)
    assert f"partition:{method}" in [phase["name"] for phase in report["phases"]]


def test_write_reuse_and_extend(path):
    assert "edge cut              0.3333" in path("partition path.csv --method ldg --parts 2 -o out")
    assert gm.read("out/part-1.gm").ids.tolist() == ["b", "c", "d"]
    path("partition path.csv --assignment out -o parts.csv")
    assert Path("parts.csv").read_text() == "id,part\na,0\nb,0\nc,1\nd,1\n"
    assert "--extend in place of --assignment places them" in path("partition longer.csv --assignment out", 2)
    path("partition longer.csv --extend out -o grown")
    path("partition longer.csv --assignment grown -o parts.csv")
    assert Path("parts.csv").read_text() == "id,part\n0,0\na,0\nb,0\nc,1\nd,1\ne,1\n"
    assert "holds the input" in path("partition longer.csv --extend out -o out", 2)
    assert "is an input" in path("partition longer.csv --assignment parts.csv -o parts.csv", 2)


def test_a_folder_of_parts_is_not_read_as_a_list_of_edges(path):
    path("partition path.csv --method ldg --parts 2 -o out")
    assert "name one of its parts" in path("info out", 2)


def test_parameters_and_balance_flags(cli):
    gm.write(typed_graph(), "shop.gm")
    report = cli(
        "partition shop.gm --method ldg,passes=2,parts=5 --balance-types --balance-train -o a.csv --json"
    )
    assert report["metrics"]["type_balance"] == report["metrics"]["train_balance"] == 1
    assert report["partition"]["parameters"]["passes"] == 2
    assert Path("a.csv").read_text().startswith("type,id,part\nuser,0,")


@pytest.mark.parametrize("method", ["fennel", "hdrf"])
def test_a_memory_limit_gives_the_same_files(path, method):
    for name, flag in (("a", ""), ("b", "--memory-limit 4M")):
        path(f"partition longer.csv --undirected --method {method} --parts 2 -o {name} {flag}")
    for file in ("partition.json", "assignment.parquet"):
        assert Path("a", file).read_bytes() == Path("b", file).read_bytes()


def test_distdgl_from_a_method_and_from_assignments(path):
    path("partition path.csv --method metis --parts 2 -o ours")
    for name, choice in [
        ("a", "--method metis --parts 2"),
        ("b", "--assignment ours"),
        ("c", "--assignment a/partition_assignment"),
    ]:
        report = path(f"partition path.csv {choice} --format distdgl -o {name} --json")
        assert report["metrics"]["edge_cut"] == report["distdgl"]["edge_cut"] == 1 / 3
        assert json.loads(Path(name, "dist_graph/metadata.json").read_text())["num_parts"] == 2
    path("partition path.csv --method hdrf --parts 2 -o edges.csv")
    for choice in ("--method hdrf --parts 2", "--method pagraph --parts 2", "--assignment edges.csv"):
        assert "one owner" in path(f"partition path.csv {choice} --format distdgl -o d", 2)
    assert not Path("d").exists()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("path.csv --method metis --parts 0", "parts must be a whole number from 1"),
        ("path.csv --method metis --parts 5", "4 vertices cannot be split into 5 parts"),
        ("path.csv --assignment path.csv", "path.csv, line 1: it needs the columns id and part"),
        ("absent.csv --parts 2", "give a --method"),
        ("absent.csv --method metis", "--parts"),
        ("absent.csv --method fenel --parts 2", "did you mean 'fennel'"),
        ("absent.csv --method hdrf --parts 2 --balance-types", "unknown parameter 'balance_types'"),
        ("absent.csv --method ne --parts 2 --memory-limit 8M", "ne needs the whole graph"),
        ("absent.csv --method ldg --assignment a.csv", "takes the place of --method"),
        ("absent.csv --extend a.csv --assignment a.csv", "either"),
        ("absent.csv --method ldg --parts 2 --format distdgl", "-o DIR"),
        ("absent.csv --method ldg --parts 2 --engine spark", "for --format distdgl"),
        ("absent.csv --method ldg --parts 2 -o .", "did not make it"),
        ("absent.csv --method ldg --parts 2 -o no/where.csv", "there is no folder"),
        ("absent.csv --method ldg --parts 2 -o parts.gm", "name a folder for the parts"),
        ("path.csv --method ldg --parts 2 -o path.csv", "is an input"),
    ],
)
def test_one_clear_error(path, line, message):
    assert message in path(f"partition {line}", 2)


def test_as_a_step(cli, caplog):
    report = cli("run pagerank grid:20 --prep partition:metis,parts=4 --verify --compare --json")
    assert report["history"][-1]["parameters"]["parts"] == 4 and "comparison" in report
    assert "give its parts" not in caplog.text
