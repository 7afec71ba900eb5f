import gc
import os
import pickle
import signal
import threading

import numpy as np
import pandas as pd
import pytest
from gnn_reference import assert_close, awkward_graph, features
from scipy import sparse
from support import run_python

import graphmill as gm
from graphmill.gnn.prefetch import THREAD_NAME, Waiting, prefetched
from graphmill.graph import mapped

SAMPLERS = [step.method for step in gm.methods() if step.family == "sample"]
X, Y = features(300, 5), np.arange(300) % 7


@pytest.fixture(scope="module")
def graph():
    return awkward_graph().with_columns(vertex={"x": X, "y": Y, "train_mask": Y < 3})


def threads():
    return [thread for thread in threading.enumerate() if thread.name.startswith(THREAD_NAME)]


def contents(batches):
    return [(one.ids.tolist(), one.sources.tolist(), one.weights.tolist()) for one in batches]


@pytest.mark.parametrize(
    "method", [one if one == "sage" else pytest.param(one, marks=pytest.mark.slow) for one in SAMPLERS]
)
def test_any_number_of_workers_gives_the_samplers_own_batches(graph, method):
    sampler = gm.sampler(graph, method, batch_size=40, seed=3)
    expected = [contents(sampler.epoch(number, graph.ids[Y < 3])) for number in range(2)]
    assert expected[0] != expected[1]
    for workers in (0, 1, 4):
        loader = gm.Loader(graph, method, seed_ids="train_mask", batch_size=40, seed=3, workers=workers)
        assert [contents(loader), contents(loader)] == expected and len(loader) == len(expected[0])
    for batch in loader:
        np.testing.assert_array_equal(batch.features, X[graph.positions(batch.ids)])
        np.testing.assert_array_equal(batch.labels, Y[graph.positions(batch.ids[: batch.num_seeds])])


def test_the_graphs_step_masks_epochs_and_pickles(graph):
    prepared = gm.prepare(graph, "reorder:random", "sample:sage,fanouts=2,batch_size=32", seed=5)
    loader = gm.Loader(prepared, seed_ids=Y < 3, drop_last=True)
    first, second = contents(loader), contents(loader)
    assert len(first) == len(loader) == 129 // 32
    assert (
        first
        == contents(gm.sampler(graph, "sage,fanouts=2,batch_size=32,seed=5").epoch(0, graph.ids[Y < 3]))[:4]
    )
    loader.epoch = 1
    assert contents(pickle.loads(pickle.dumps(loader))) == second
    assert contents(gm.Loader(prepared, seed_ids=Y < 3, drop_last=True, seed=6)) != first
    assert list(gm.Loader(graph, seed_ids=[])) == []


def test_features_and_labels_from_elsewhere(graph):
    (batch,) = gm.Loader(graph, features=sparse.csr_array(X), labels=X[:, 0])
    np.testing.assert_array_equal(batch.features.toarray(), X[batch.positions])
    np.testing.assert_array_equal(batch.labels, X[batch.positions, 0])
    (batch,) = gm.Loader(graph, features=["y", "x"], labels=False)
    assert batch.labels is None and np.array_equal(batch.features, np.c_[Y, X][batch.positions])
    assert next(iter(gm.Loader(awkward_graph()))).features is None


def test_a_series_of_labels_or_a_mask_follows_its_index(graph):
    labels = pd.Series(Y, graph.ids).sample(frac=1, random_state=0)
    (batch,) = gm.Loader(graph, seed_ids=labels == 2, labels=labels)
    assert sorted(batch.positions[: batch.num_seeds]) == np.flatnonzero(Y == 2).tolist()
    assert (batch.labels == 2).all()


def test_a_typed_graphs_features_are_checked_too():
    columns = {"user": {"x": [[1.0], [np.nan]]}}
    graph = gm.HeteroGraph.from_types(
        {"user": [1, 2]}, {("user", "knows", "user"): ([2], [1])}, vertex_columns=columns
    )
    with pytest.raises(gm.InputError, match=r"vertex 2 \(row 1\) has nan"):
        list(gm.Loader(graph, seed_ids={"user": [1]}))


def test_a_typed_graphs_columns_are_padded_a_batch_at_a_time():
    graph = gm.HeteroGraph.from_types(
        {"user": [1, 2, 3], "item": [1, 2]},
        {("item", "bought", "user"): ([1, 2, 2], [1, 1, 3])},
        vertex_columns={"user": {"x": X[:3, :2], "y": [4, 5, 6]}, "item": {"x": X[3:5]}},
    )
    batches = list(gm.Loader(graph, batch_size=3))
    assert not graph.held_vertex_columns._joined
    for batch in batches:
        np.testing.assert_array_equal(batch.features, graph.vertex_columns["x"][batch.positions])
        np.testing.assert_array_equal(
            batch.labels, np.array([4, 5, 6, -1, -1])[batch.positions[: batch.num_seeds]]
        )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seed_ids": [10**6]}, "1000000 is not a vertex"),
        ({"seed_ids": [True, False]}, "each of 300 vertices"),
        ({"seed_ids": "y"}, "true or false"),
        ({"workers": -1}, "workers must be"),
        ({"prefetch": 0}, "prefetch must be"),
        ({"fanouts": [0]}, "fanouts"),
        ({"features": X[1:]}, "299 rows"),
        ({"labels": "why"}, "unknown vertex column"),
        ({"labels": Y[1:]}, "300 vertices"),
        ({"num_workers": 2}, "unknown parameter"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_arguments_are_refused_at_once(graph, options, message):
    with pytest.raises(gm.InputError, match=message):
        gm.Loader(graph, **options)


def test_work_goes_on_while_the_consumer_is_busy_but_only_so_far_ahead():
    made = [threading.Event() for _ in range(9)]
    results = prefetched(lambda job: made[job].set() or job, range(9), 2, 3, Waiting())
    assert next(results) == 0
    assert all(event.wait(60) for event in made[:4])
    results.close()
    assert not made[4].is_set() and not threads()


def test_only_waiting_is_counted(monkeypatch, graph):
    clock = [0.0]
    monkeypatch.setattr("time.perf_counter", lambda: clock[0])
    loader = gm.Loader(graph, batch_size=100, workers=0)
    monkeypatch.setattr(loader, "_load", lambda _batch: clock.__setitem__(0, clock[0] + 2))
    for _ in loader:
        clock[0] += 100
    assert loader.wait_seconds == 6


def test_no_thread_outlives_its_loop(graph):
    loader = gm.Loader(graph, batch_size=5, workers=3)
    gc.disable()
    try:
        for _ in loader:
            assert threads()
            break
        assert not threads()
        with pytest.raises(KeyboardInterrupt):
            for _ in loader:
                signal.raise_signal(signal.SIGINT)
        assert not threads()
        with loader:
            kept = iter(loader)
            next(kept)
        assert not threads() and list(kept) == []
    finally:
        gc.enable()


def test_ctrl_c_while_waiting_ends_the_workers():
    interrupted = threading.Event()

    def make(job):
        if job == 1:
            os.kill(os.getpid(), signal.SIGINT)
            interrupted.wait(0.2)

    with pytest.raises(KeyboardInterrupt):
        list(prefetched(make, range(50), 2, 4, Waiting()))
    assert not threads()


def test_a_workers_error_comes_in_its_turn(graph):
    x, seen = X.copy(), []
    x[299, 1] = np.inf  # an isolated vertex, so that only its own batch has it
    with pytest.raises(gm.InputError, match=r"row 299\) has inf in column 1"):
        for batch in gm.Loader(graph, features=x, batch_size=100, shuffle=False, workers=2):
            seen.append(batch.num_seeds)
    assert seen == [100, 100] and not threads()


@pytest.fixture
def small_windows(monkeypatch):
    monkeypatch.setattr(mapped, "LARGE", 1000)
    monkeypatch.setattr(mapped, "_WINDOW", 200)


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.int8])
def test_features_that_stay_in_a_store(graph, tmp_path, small_windows, dtype):
    x = (X * 9).astype(dtype)
    gm.write(graph.with_columns(vertex={"x": x}), tmp_path / "g.gm")
    stored = gm.read(tmp_path / "g.gm")
    assert mapped.stays_in_file(stored.vertex_columns["x"])
    for batch in gm.Loader(stored, batch_size=50, features=["x", "y"]):
        np.testing.assert_array_equal(batch.features, np.c_[x, Y][batch.positions])
    model = gm.gnn.random_model("gcn", 5, normalize_features=True)
    assert_close(model(gm.prepare(stored, "sample:sage,fanouts=-1/-1")), model(graph, x))
    assert_close(model(stored), model(graph, x))


def test_damage_and_bad_values_in_such_a_store_are_noticed(graph, tmp_path, small_windows):
    x, path = X.copy(), tmp_path / "g.gm"
    x[123, 4] = np.nan
    gm.write(graph.with_columns(vertex={"x": x}), path)
    with pytest.raises(gm.InputError, match=r"row 123\) has nan in column 4"):
        gm.gnn.random_model("gcn", 5)(gm.prepare(gm.read(path), "sample:sage"))
    (tmp_path / "bad.gm").write_bytes(path.read_bytes().replace(x[200].tobytes(), x[201].tobytes()))
    with pytest.raises(gm.InputError, match="damaged"):
        gm.read(tmp_path / "bad.gm")


def test_what_was_written_to_a_private_mapping_is_not_lost(graph, tmp_path, small_windows):
    np.save(tmp_path / "x.npy", X)
    x = np.load(tmp_path / "x.npy", mmap_mode="c")
    x += 1
    for batch in gm.Loader(graph, features=x, batch_size=100):
        np.testing.assert_array_equal(batch.features, X[batch.positions] + 1)


_RESIDENT = """
import re, sys, numpy as np, graphmill as gm

def peak():
    return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) << 10

def use(path):
    graph = gm.prepare(gm.read(path), "sample:sage,fanouts=2/2,batch_size=128")
    for batch in gm.Loader(graph, workers=2):
        assert (batch.features[:, -1] == batch.positions).all()
    gm.gnn.random_model("gcn", graph.vertex_columns["x"].shape[1], normalize_features=True)(graph)

gm.set_threads(2)
use(sys.argv[1])
before = peak()
use(sys.argv[2])
print(peak() - before)
"""


@pytest.mark.slow
def test_a_large_stores_features_never_become_resident(tmp_path):
    for name, side, width in (("small.gm", 30, 4), ("large.gm", 256, 2048)):
        x = np.broadcast_to(np.arange(side * side, dtype=np.float32)[:, None], (side * side, width))
        gm.write(gm.grid(side).with_columns(vertex={"x": x}), tmp_path / name)
    result = run_python("-c", _RESIDENT, tmp_path / "small.gm", tmp_path / "large.gm")
    (tmp_path / "large.gm").unlink()
    assert result.returncode == 0, result.stderr
    assert int(result.stdout) < x.nbytes / 4
