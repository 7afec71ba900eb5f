"""What `weighted` means, and when an algorithm that needs weights refuses to go without."""

import re
from decimal import Decimal

import numpy as np
import pytest
from support import checked, required_options

import graphmill as gm
from graphmill.analytics.registry import ALGORITHMS

ENDS = [0, 0, 1, 1, 2, 3, 3, 4], [1, 2, 2, 3, 4, 4, 5, 5]
KM, TOLL = [1, 9, 1, 20, 9, 1, 7, 2], [9, 1, 8, 1, 1, 9, 1, 9]
WEIGHING = [name for name, one in ALGORITHMS.items() if "weighted" in one.parameters]
BY_DEFAULT = [
    name
    for name, one in ALGORITHMS.items()
    if "weighted" in one.parameters and one.parameters["weighted"].default is None
]
CONVERGING = {"katz": {"alpha": 0.01}}


def roads(weights=None, **columns):
    return gm.Graph.from_edges(*ENDS, weights, directed=False, edge_columns=columns)


def run(name, graph, **options):
    result = checked(name, graph, **required_options(name, 0, 5), **CONVERGING.get(name, {}), **options)
    return np.hstack(result) if isinstance(result, tuple) else result


@pytest.mark.parametrize("step", [[], "reorder:random"])
@pytest.mark.parametrize("name", WEIGHING)
def test_a_name_chooses_that_column(name, step):
    graph = gm.prepare(roads(TOLL, km=KM), step)
    by_km, by_toll = (run(name, gm.prepare(roads(one), step), weighted=True) for one in (KM, TOLL))
    assert not np.array_equal(by_km, by_toll)
    np.testing.assert_array_equal(run(name, graph, weighted="km"), by_km)
    np.testing.assert_array_equal(run(name, graph, weighted="weight"), by_toll)
    with pytest.raises(gm.InputError, match=r"'miles'.*'km'"):
        run(name, graph, weighted="miles")


def test_modularity_verify_and_tune_take_a_name():
    graph, labels = roads(TOLL, km=KM), [0, 1, 1, 1, 1, 1]
    assert gm.modularity(graph, labels, weighted="km") == pytest.approx(0.8 - 0.1**2 - 0.9**2)
    with pytest.raises(gm.VerificationError):
        gm.verify("sssp", graph, gm.sssp(graph, 0), source=0, weighted="km")
    with pytest.raises(gm.InputError, match="'miles'"):
        gm.tune(graph, "pagerank", runs=1, weighted="miles")


def test_a_column_called_weight_comes_before_the_graphs_weights():
    assert gm.sssp(roads(TOLL).with_columns(edge={"weight": KM}), 0, weighted="weight")[2] == 2


def test_an_array_is_not_taken_for_true():
    with pytest.raises(gm.InputError, match="with_weights"):
        gm.pagerank(roads(TOLL), weighted=KM)


def test_a_column_is_made_into_weights_once(monkeypatch):
    graph = roads(km=KM)
    first = gm.betweenness(graph, weighted="km")
    monkeypatch.delattr(gm.Graph, "with_parts")
    np.testing.assert_array_equal(gm.betweenness(graph, weighted="km"), first)


@pytest.mark.parametrize("name", BY_DEFAULT)
def test_columns_of_numbers_are_not_passed_over(name):
    graph, ones = roads(distance=KM, cost=TOLL), run(name, roads([1] * 8))
    with pytest.raises(gm.InputError, match=r"weighted='distance' or weighted='cost', or weighted=False"):
        run(name, graph)
    np.testing.assert_array_equal(run(name, graph, weighted="cost"), run(name, roads(TOLL)))
    np.testing.assert_array_equal(run(name, graph, weighted=False), ones)
    np.testing.assert_array_equal(run(name, roads(KM), weighted=False), ones)
    np.testing.assert_array_equal(run(name, gm.prepare(graph.with_weights(None), "reorder:dbg")), ones)


@pytest.mark.parametrize("name", WEIGHING)
def test_asking_for_weights_that_are_only_columns_names_them(name):
    with pytest.raises(gm.InputError, match="weighted='km'"):
        run(name, roads(km=KM), weighted=True)


@pytest.mark.parametrize("column", [[None, *KM[1:]], [*map(Decimal, KM)]], ids=["gaps", "decimals"])
def test_numbers_held_as_objects_count(column):
    with pytest.raises(gm.InputError, match="'km'"):
        gm.sssp(roads(km=column), 0)


def test_a_column_that_merging_left_without_a_value_counts():
    graph = gm.Graph.from_edges([0, 1], [1, 0], edge_columns={"km": [1, 100]}).to_undirected()
    with pytest.raises(gm.InputError, match="'km'"):
        gm.sssp(graph, 0)


def test_columns_count_under_a_memory_limit(tmp_path):
    gm.write(gm.prepare(roads(km=KM, name=[*"abcdefgh"]), "reorganize:nxgraph"), tmp_path / "roads.gm")
    graph = gm.read(tmp_path / "roads.gm", memory_limit="64M")
    with pytest.raises(gm.InputError, match="numbers in 'km';"):
        gm.sssp(graph, 0)
    assert gm.sssp(graph, 0, weighted=False).tolist() == [0, 1, 1, 2, 2, 3]


def test_a_typed_column_counts_only_if_every_edge_type_has_it():
    road, rail = ("town", "road", "town"), ("town", "rail", "town")

    def towns(*measured):
        edges, columns = {road: ([0], [1]), rail: ([1], [2])}, {kind: {"km": [5]} for kind in measured}
        return gm.HeteroGraph.from_types({"town": [0, 1, 2]}, edges, edge_columns=columns)

    assert gm.spmv(towns(road)).tolist() == [1, 1, 0]
    assert gm.spmv(towns(road, rail), weighted="km").tolist() == [5, 5, 0]
    with pytest.raises(gm.InputError, match="'km'"):
        gm.spmv(towns(road, rail))


def test_columns_that_are_no_quantity_do_not_count():
    numbers = np.arange(8)
    graph = roads(
        **dict.fromkeys(["id", "Id", "key", "edge_id", "train_mask", "timestamp"], numbers),
        open=numbers > 3,
        built=numbers.astype("datetime64[D]"),
        features=np.ones((8, 2)),
        name=[*"abcdefgh"],
    )
    assert gm.sssp(graph, 0).tolist() == [0, 1, 1, 2, 2, 3]


@pytest.mark.parametrize("suffix", ["parquet", "csv", "txt", "gm"])
def test_each_flag_that_the_command_line_suggests_works(cli, suffix):
    gm.write(gm.Graph.from_edges([0, 1], [1, 2], edge_columns={"km": [3, 4], "toll": [9, 2]}), f"g.{suffix}")
    line = f"run sssp g.{suffix} --verify --json"
    suggested = re.findall(r"--weight-column \w+", cli(line, 2).splitlines()[-1])
    farthest = {flag.split()[1]: cli(f"{line} {flag}")["result"]["max_distance"] for flag in suggested}
    assert farthest == {"km": 7, "toll": 11, "none": 2}
