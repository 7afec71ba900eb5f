"""Under a memory limit: the same graph, the same blocks and the same answers as in memory."""

import gzip
import json
import os
import pickle
import signal
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import parquet
from support import assert_same_graph, build, raw_graphs, run_python, skewed_graph

import graphmill as gm
from graphmill.graph.derive import listed_by_source
from graphmill.graph.stored import parse_size
from graphmill.operators.blocks.aggregation import BlockAggregation

LIMIT = "8M"


@pytest.fixture
def tiny_batches(monkeypatch):
    monkeypatch.setattr("graphmill.graph.stored.LARGEST_BATCH", 5)


def assert_same_store(path, step, **options):
    expected, out = gm.prepare(gm.read(path, **options), step), path.with_name("out.gm")
    gm.write(gm.prepare(gm.read(path, memory_limit=LIMIT, **options), step), out)
    found = gm.read(out)
    if path.suffix == ".parquet":  # only in memory does a table keep the order of its rows
        expected = gm.prepare(listed_by_source(gm.read(path, **options)), step)
    assert_same_graph(found, expected)
    np.testing.assert_equal(found.topology.outgoing, expected.topology.outgoing)
    assert [(one.step, one.counts) for one in found.history] == [
        (one.step, one.counts) for one in expected.history
    ]
    mine, theirs = (one.topology.layouts["blocks"].stored_arrays(one) for one in (found, expected))
    np.testing.assert_equal(mine, theirs)
    if "row_weights" in theirs:
        np.testing.assert_equal(gm.read(out, memory_limit=LIMIT).row_weights[:], theirs["row_weights"])


@settings(max_examples=60)
@given(
    raw=raw_graphs(),
    name=st.sampled_from(["g.txt", "g.csv", "g.parquet", "g.gm"]),
    method=st.sampled_from(["shards", "nxgraph"]),
    intervals=st.integers(1, 4),
    merge=st.sampled_from([None, "sum", "first", "mean"]),
    shuffled=st.booleans(),
)
def test_the_store_is_the_one_that_memory_gives(
    tmp_path, tiny_batches, raw, name, method, intervals, merge, shuffled
):
    graph = build(raw)[0]
    graph = graph.with_columns(edge={"time": np.arange(graph.num_edges)} if graph.num_edges else {})
    if name == "g.gm":
        graph = graph.with_columns(vertex={"note": ["a"] * graph.num_vertices})
        graph, merge = gm.prepare(graph, ["reorder:random"] * shuffled), None
    gm.write(graph, tmp_path / name)
    options = {"undirected": True, "merge": merge} if merge else {}
    assert_same_store(tmp_path / name, f"reorganize:{method},intervals={intervals}", **options)


@pytest.mark.parametrize(
    "content",
    [
        "\ufeffMy edges\r\n\r\nFrom;To;Cost\r\n5;3;1\r\n\r\n3;900;2.5\r\n".encode(),
        gzip.compress(b"# undirected\n1 2\n2 2\n7 1\n"),
        b"% bip unweighted\n1 1\n2 1\n2 3\n",
        b"1 2\n2 3\n3 4\n4 5\n007 7\n",
        b"18446744073709551615 3\n3 4\n4 9223372036854775808\n",
        b"-9000000000 4\n4 9223372036854775807\n",
        b"1 2 1 10\n2 3 1 0.5\n",
        "a\tb\nb\té\n".encode("utf-16"),
        b"",
    ],
)
def test_files_as_people_save_them(file, tiny_blocks, tiny_batches, content):
    assert_same_store(file(content), "reorganize:nxgraph,intervals=2")


@pytest.mark.parametrize("content", ["1 2\n2 3\n3 4\nNA 5\n", "1 2\n3\n", "1 2 0.5\n2 3 heavy\n"])
def test_a_bad_file_gets_the_same_error(read, content):
    with pytest.raises(gm.InputError) as expected:
        read(content)
    with pytest.raises(gm.InputError) as found:
        read(content, memory_limit=LIMIT)
    assert str(found.value) == str(expected.value)


@pytest.mark.parametrize("names", [["src", "dst", "weight", "t", "u"], ["src", "dst", "weight", "t", "t"]])
def test_a_parquet_table_in_any_order_merges_as_in_memory(tmp_path, tiny_batches, names):
    columns = list(np.random.default_rng(0).integers(1, 6, (5, 40)))
    parquet.write_table(pa.table(columns, names), tmp_path / "g.parquet")
    assert_same_store(tmp_path / "g.parquet", "reorganize:grid", undirected=True, merge="first")


def test_what_would_pass_the_limit_is_refused(cli, tmp_path):
    gm.write(gm.prepare(gm.grid(150), "reorganize:nxgraph"), tmp_path / "g.gm")
    for line in ("infer gcn g.gm --feature-width 512", "run bfs g.gm --source random --repeat 40 -o o.csv"):
        assert "raise --memory-limit to at least" in cli(f"{line} --memory-limit {LIMIT}", 2)
    np.save(tmp_path / "y.npy", np.arange(22_500) % 3)
    assert cli(f"infer gcn g.gm --labels y.npy --memory-limit {LIMIT} --json")["model"]["widths"] == [
        16,
        16,
        3,
    ]
    gm.write(gm.grid(3), tmp_path / "plain.gm")
    assert "add --prep reorganize" in cli(f"infer gcn plain.gm --memory-limit {LIMIT}", 2)


@pytest.mark.parametrize("rows", ["1,2,x,1999\n", "1,2,9007199254740993,1999\n2,3,1.5,2000\n"])
def test_a_column_that_cannot_stay_on_disk_is_not_dropped_unasked(read, cli, tiny_blocks, rows):
    graph = read(f"src,dst,kind,year\n{rows}", memory_limit=LIMIT)
    with pytest.raises(gm.InputError, match="'kind' is not one number for each edge"):
        graph.edge_columns["kind"]
    for line in ("convert graph.txt g.gm", "partition graph.txt --method hash --parts 2 -o parts"):
        assert "--lossy" in cli(f"{line} --memory-limit {LIMIT}", 2)
        cli(f"{line} --memory-limit {LIMIT} --lossy")
    assert list(gm.read("g.gm").edge_columns) == ["year"]


@pytest.fixture(scope="module", params=[(True, "nxgraph,intervals=5"), (False, "gshards")], ids=str)
def both(request, tmp_path_factory):
    plain, path = skewed_graph(request.param[0], edges=150_000), tmp_path_factory.mktemp("store") / "g.gm"
    gm.write(gm.prepare(plain, "reorder:dbg", f"reorganize:{request.param[1]}"), path)
    return plain, path


def test_streamed_ranks_are_those_of_the_blocks_in_memory(both, threads, always_blocks):
    ranks = [gm.pagerank(gm.read(both[1], memory_limit=limit), iterations=3) for limit in (LIMIT, None)]
    assert ranks[0].tolist() == ranks[1].tolist()
    gm.verify("pagerank", both[0], ranks[0], iterations=3)


@pytest.mark.slow
def test_streamed_workloads_give_the_same_answers(both, threads):
    plain, streamed = both[0], gm.read(both[1], memory_limit=LIMIT)
    gm.verify(
        "pagerank", plain, gm.pagerank(streamed, iterations=3, weighted=True), iterations=3, weighted=True
    )
    source, x = plain.ids[17].item(), np.arange(12_000, dtype=np.float32).reshape(-1, 2) % 7
    gm.verify("bfs", plain, gm.bfs(streamed, source, parents=True), source=source)
    for direction in ("auto", "pull"):
        gm.verify("sssp", plain, gm.sssp(streamed, source, direction=direction), source=source)
    gm.verify("components", plain, gm.components(streamed))
    sums = BlockAggregation(streamed, False, True, 1.0).aggregate(streamed.to_internal(x))
    np.testing.assert_allclose(streamed.from_internal(sums), plain.to_scipy().T @ x, rtol=1e-6)


@pytest.mark.parametrize(
    "use",
    [
        gm.triangles,
        gm.louvain,
        gm.Graph.edges,
        gm.Graph.to_scipy,
        gm.Graph.to_undirected,
        pickle.dumps,
        lambda graph: np.asarray(graph.weights),
        lambda graph: graph.with_weights(np.ones(graph.num_edges)),
    ],
)
def test_what_needs_the_whole_graph_is_refused(both, use):
    with pytest.raises(gm.LimitError, match="leave out memory_limit"):
        use(gm.read(both[1], memory_limit=LIMIT))


def test_other_refusals_say_what_to_do(tmp_path, read):
    unblocked = read("1 2\n", memory_limit=LIMIT)
    gm.write(gm.Graph.from_coo([0], [1], num_vertices=10**6), tmp_path / "wide.gm")
    for use, advice in [
        (lambda: gm.pagerank(unblocked), r"prepare\(graph, 'reorganize:nxgraph'\)"),
        (lambda: gm.prepare(unblocked, "reorder:dbg"), "leave out memory_limit"),
        (lambda: gm.write(unblocked, tmp_path / "g.csv"), r"end the name in \.gm"),
        (lambda: gm.read("kron:4", memory_limit=LIMIT), "graphmill convert"),
        (lambda: read("p sp 2 1\na 1 2 3\n", memory_limit=LIMIT), "graphmill convert"),
        (lambda: gm.read(tmp_path / "wide.gm", memory_limit=LIMIT), "memory_limit= to at least 31M"),
        (lambda: read("1 2\n", memory_limit=512), "at least 4M"),
    ]:
        with pytest.raises(gm.LimitError, match=advice):
            use()


def test_sizes():
    sizes = [parse_size("it", size) for size in ("512M", "2GiB", " 1.5 kb", "77", 77, "3b")]
    assert sizes == [2**29, 2**31, 1536, 77, 77, 3]
    for wrong in ("", "M", "-1G", "1e9", "2 gigs", "1,5G", 0, 1.5, True):
        with pytest.raises(gm.InputError, match="such as 512M"):
            parse_size("it", wrong)


def test_a_store_that_shrinks_while_open_is_an_error_and_no_crash(tmp_path):
    gm.write(gm.prepare(skewed_graph(directed=True), "reorganize:grid"), tmp_path / "g.gm")
    graph = gm.read(tmp_path / "g.gm", memory_limit=LIMIT)
    gm.pagerank(graph, iterations=1)
    os.truncate(tmp_path / "g.gm", 100)
    with pytest.raises(gm.InputError, match="cut short"):
        gm.pagerank(graph, iterations=1)


@pytest.mark.slow
@pytest.mark.parametrize(("method", "undirected"), [("nxgraph", True), ("gshards", False), ("shards", False)])
def test_a_star_of_a_million_leaves(tmp_path, method, undirected):
    leaves = np.arange(1, 10**6 + 1)
    gm.write(gm.Graph.from_edges(leaves, 0 * leaves), tmp_path / "star.txt")
    graph = gm.prepare(gm.read(tmp_path / "star.txt", undirected, memory_limit="64M"), f"reorganize:{method}")
    assert np.bincount(gm.bfs(graph, 5) + 1).tolist() == (
        [0, 1, 1, 999_999] if undirected else [999_999, 1, 1]
    )


@pytest.mark.slow
def test_a_model_runs_on_stored_features_or_is_refused(tmp_path):
    plain = skewed_graph(directed=True)
    plain = plain.with_columns(vertex={"x": np.random.default_rng(0).random((6000, 12), np.float32)})
    gm.write(gm.prepare(plain, "reorder:dbg", "reorganize:neugraph,intervals=3"), tmp_path / "g.gm")
    streamed, model = gm.read(tmp_path / "g.gm", memory_limit=LIMIT), gm.gnn.random_model("gcn", 12)
    np.testing.assert_allclose(model(streamed), model(plain), atol=1e-4)
    with pytest.raises(gm.LimitError, match="features of 6,000 by 200 cannot fit"):
        BlockAggregation(streamed, False, False, 1.0).aggregate(np.ones((6000, 200)))


def graphmill(*arguments, **options):
    return run_python("-m", "graphmill", *arguments, **options)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["triangles"], "triangles needs the whole graph"),
        (["pagerank", "--verify"], "--verify needs the whole graph"),
        (["pagerank", "--prep", "reorder:dbg"], "reorder:dbg needs the whole graph"),
        (["pagerank"], "add --prep reorganize:nxgraph"),
    ],
)
def test_the_command_line_refuses_before_it_reads(file, arguments, message):
    done = graphmill(
        "run", arguments[0], file("1 2\nnot an edge at all\n"), *arguments[1:], "--memory-limit", LIMIT
    )
    assert (done.returncode, message in done.stderr) == (2, True)


FILLS_DISK = """
import resource, sys
from graphmill.cli.main import main
resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv.pop(1)),) * 2)
main()
"""
STOPS_MIDWAY = """
import time
from graphmill.cli.main import main
from graphmill.io.formats.store_sections import Writer
Writer.finish = lambda *_: (print("writing", flush=True), time.sleep(60))
main()
"""


@pytest.fixture
def earlier_store(tmp_path):
    gm.write(skewed_graph(directed=True).with_weights(None), tmp_path / "g.txt")
    gm.write(gm.read("grid:3"), tmp_path / "g.gm")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    yield ["prep", str(tmp_path / "g.txt"), "--prep", "reorganize:nxgraph", "-o", str(tmp_path / "g.gm")]
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.slow
@pytest.mark.parametrize(("room", "limit"), [(100_000, LIMIT), (400_000, LIMIT), (400_000, None)])
def test_a_full_disk_leaves_the_earlier_store_and_nothing_else(earlier_store, room, limit):
    done = run_python("-c", FILLS_DISK, room, *earlier_store, *["--memory-limit", limit] * bool(limit))
    assert (done.returncode, "cannot write" in done.stderr, "Traceback" in done.stderr) == (2, True, False)
    assert ("temporary file" in done.stderr) == (room == 100_000)


@pytest.mark.slow
@pytest.mark.parametrize("limit", [[], ["--memory-limit", LIMIT]])
def test_a_kill_leaves_the_earlier_store_and_nothing_else(earlier_store, limit):
    with subprocess.Popen(
        [sys.executable, "-c", STOPS_MIDWAY, *earlier_store, *limit], stdout=subprocess.PIPE
    ) as child:
        try:
            assert child.stdout.readline() == b"writing\n"
        finally:
            child.send_signal(signal.SIGKILL)


REPORTS_PEAK = """
import atexit, re, sys
from graphmill.cli.main import main
peak = lambda: re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
atexit.register(lambda: print(peak(), file=sys.stderr))
main()
"""


@pytest.mark.slow
def test_a_graph_of_four_times_the_limit_is_blocked_and_ranked_within_it(tmp_path):
    def peaks(size, edges):
        random = np.random.default_rng(0)
        graph = gm.Graph.from_edges(*(size * random.random((2, edges)) ** 2).astype(np.int32))
        gm.write(graph, tmp_path / "g.txt")
        prep = "prep", tmp_path / "g.txt", "--prep", "reorganize:nxgraph", "-o", tmp_path / "g.gm"
        run = "run", "pagerank", tmp_path / "g.gm", "--json"
        for one in (prep, run):  # compiling takes memory of its own
            graphmill(*one, "--memory-limit", "24M", "--threads", 2)
        done = [
            run_python("-c", REPORTS_PEAK, *one, "--memory-limit", "24M", "--threads", 2)
            for one in (prep, run)
        ]
        expected = np.sort(gm.pagerank(graph))[:-6:-1]
        np.testing.assert_allclose(json.loads(done[1].stdout)["result"]["top_values"], expected)
        return np.array([int(one.stderr.split()[-1]) << 10 for one in done])

    own = peaks(50, 200)
    assert (peaks(300_000, 13_000_000) - own <= 1.25 * (24 << 20)).all()
