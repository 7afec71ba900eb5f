"""Real DGL loads what each engine writes."""

import shutil

import numpy as np
import pytest
from dispatch.checker import check, files_in, load_with_dgl
from dispatch.chunked_cases import Case, edit_json, load_case, random_case, write_case
from spark_cluster import spark  # noqa: F401

import graphmill as gm
from graphmill.dispatch.job import write_distdgl

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _strict_dgl(monkeypatch):
    monkeypatch.setenv("DGLBACKEND", "pytorch")
    monkeypatch.setenv("DGL_DIST_DEBUG", "1")


@pytest.fixture(params=["local", "spark"])
def engine(request):
    if request.param == "spark":
        request.getfixturevalue("spark")
    return request.param


def test_the_example(tmp_path, data, engine):
    example = data / "distdgl"
    write_distdgl(example / "input", tmp_path, assignment=example / "output", engine=engine)
    case = load_case(example / "input/metadata.json")
    ours, theirs = (check(output, case, load_with_dgl) for output in (tmp_path, example / "output"))
    for one, other in zip(ours, theirs, strict=True):
        assert np.array_equal(one.nodes["_ID"], other.nodes["_ID"])
        assert sorted(zip(*one[:2], strict=True)) == sorted(zip(*other[:2], strict=True))


def _without_tokenizers(config):
    for entry in (*config["graph"]["nodes"], *config["graph"]["edges"]):
        features = entry.get("features", [])
        entry["features"] = [
            one for one in features if "huggingface" not in one.get("transformation", {}).values()
        ]


@pytest.mark.parametrize("maker", ["graphmill", "original"])
def test_the_output_of_gs_processing(tmp_path, data, cli, engine, maker):
    small = data / "graphstorm/small_heterogeneous_graph"
    if maker == "original":
        shutil.copytree(small / "expected/gsprocessing-config", tmp_path / "built")
    else:
        shutil.copytree(small / "input", tmp_path / "tables", copy_function=shutil.copyfile)
        edit_json(tmp_path / "tables/gsprocessing-config.json", _without_tokenizers)
        cli(
            "gs-processing --input-prefix tables --output-prefix built "
            "--config-filename gsprocessing-config.json"
        )
    cli(f"gs-partition --input-path built --output-path out --num-parts 2 --engine {engine}")
    case = load_case(tmp_path / "built/updated_row_counts_metadata.json")
    assert case.features["user/train_mask"].shape == (5,) and len(case.edges) == 6
    check(tmp_path / "out", case, load_with_dgl)
    made = tmp_path / "out/dist_graph"
    assert files_in(made / "raw_id_mappings") == files_in(tmp_path / "built/raw_id_mappings")
    config = tmp_path / "built/gsprocessing-config_with_transformations.json"
    assert (made / "data_transform_new.json").read_bytes() == config.read_bytes()


@pytest.mark.parametrize("gap", ["a type", "the first part", "a middle part", "the last part"])
def test_parts_with_something_missing(tmp_path, engine, gap):
    case, empty = random_case(3), {"the first part": 0, "a middle part": 1, "the last part": 2}.get(gap)
    owners = np.random.default_rng(0).choice([part for part in range(3) if part != empty], 49)
    if gap == "a type":
        owners[30:46] = 1  # every item, and with them all that is bought
    write_distdgl(write_case(tmp_path / "in", case), tmp_path / "out", 3, assignment=owners, engine=engine)
    parts = check(tmp_path / "out", case, load_with_dgl)
    assert len(parts[0].originals["item"] if empty is None else parts[empty].nodes["_ID"]) == 0


def test_a_graph_in_memory(tmp_path, engine):
    graph = gm.Graph.from_edges(
        [0, 1, 2], [1, 2, 2], [4, 5, 6], directed=False, vertex_columns={"x": np.eye(3)}
    )
    write_distdgl(graph, tmp_path, 2, engine=engine)
    edges = {"_N:_E:_N": np.array([[0, 1], [1, 2], [2, 2], [1, 0], [2, 1]])}
    features = {"_N/x": np.eye(3), "_N:_E:_N/weight": np.array([4.0, 5, 6, 4, 5])}
    check(tmp_path, Case({"_N": 3}, edges, features), load_with_dgl)


@pytest.mark.usefixtures("spark")
def test_many_spark_tasks_write_the_same_bytes(tmp_path, monkeypatch):
    monkeypatch.setattr("graphmill.dispatch.tables.TASK_ROWS", 50)
    folder = write_case(tmp_path / "in", random_case(4, size=400), seed=5)
    for engine in ("local", "spark"):
        write_distdgl(folder, tmp_path / engine, 5, engine=engine)
    assert files_in(tmp_path / "spark") == files_in(tmp_path / "local")


@pytest.mark.usefixtures("spark")
def test_a_fault_on_an_executor_is_the_same_error(tmp_path):
    folder = write_case(tmp_path / "in", Case({"v": 3}, {"v:e:v": np.array([[0, 1], [3, 1]])}))
    with pytest.raises(gm.InputError, match="the source is 3, but 'v' has 3 nodes"):
        write_distdgl(folder, tmp_path / "out", 2, engine="spark")
    assert not (tmp_path / "out").exists()


def test_dgls_own_partitioner_is_read_back(tmp_path):
    import dgl
    import torch

    pairs = np.random.default_rng(0).integers(0, 40, (2, 200))
    theirs = dgl.graph(tuple(map(torch.from_numpy, pairs)), num_nodes=40)
    theirs.ndata["was"], theirs.edata["was"] = torch.arange(40), torch.arange(200)
    dgl.distributed.partition_graph(theirs, "g", 3, str(tmp_path), part_method="random")
    graph = gm.read(tmp_path / "g.json")
    ends = graph.columns_of("_N")["was"][np.stack(graph.edges_of("_E"))]
    assert graph.num_edges == 200 and np.array_equal(ends, pairs[:, graph.columns_of("_E")["was"]])
