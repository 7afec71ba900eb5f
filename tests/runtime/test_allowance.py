import json
import os
import resource
import threading
from types import SimpleNamespace

import proclimits
import pytest
from support import run_python

import graphmill as gm
from graphmill.runtime import allowance


@pytest.fixture
def limited(monkeypatch):
    """A machine of 64 cores and 512 GiB, as a job in a limited group sees it."""

    def limit(cores=None, memory=None):
        monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64))
        monkeypatch.setattr(proclimits, "get_machine_memory_bytes", lambda: 512 << 30)
        monkeypatch.setattr(proclimits, "get_cpu_limit", lambda: cores)
        monkeypatch.setattr(proclimits, "get_memory_budget", lambda: memory and SimpleNamespace(limit=memory))
        allowance.total_memory.cache_clear()

    yield limit
    allowance.total_memory.cache_clear()


@pytest.mark.parametrize(("quota", "cores"), [(None, 64), (2.0, 2), (2.5, 2), (0.1, 1), (100.0, 64)])
def test_cores_follow_the_quota(limited, quota, cores):
    limited(cores=quota)
    assert allowance.available_cores() == cores


def test_threads_start_from_the_allowance():
    quota = "import proclimits; proclimits.get_cpu_limit = lambda: 1.0"
    affinity = "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])"
    for limit in (quota, affinity):
        assert run_python("-c", f"{limit}; import graphmill; print(graphmill.get_threads())").stdout == "1\n"


def test_a_job_beyond_the_groups_memory_is_refused(limited):
    limited(memory=300 << 20)
    with pytest.raises(gm.LimitError, match="this process may use 300 MiB"):
        gm.read("kron:24")


def test_duckdb_and_spark_are_sized_for_the_group(limited, tmp_path):
    from graphmill.construct.embedded.engine import open_engine
    from graphmill.construct.spark.session import _heap_mebibytes

    limited(cores=2.0, memory=2 << 30)
    with open_engine(tmp_path, allowance.available_cores()) as engine:
        ask = "SELECT current_setting('threads'), current_setting('memory_limit')"
        assert engine.tools.database._connection.sql(ask).fetchall() == [(2, "1.0 GiB")]
    assert _heap_mebibytes("local[*]") == 1024
    limited(cores=2.0)
    assert [_heap_mebibytes(master) for master in ("local", "local[*]", "local[8,2]")] == [1536, 2048, 5120]


def test_kernels_run_where_no_thread_can_start(monkeypatch):
    def refuse(_thread):
        raise RuntimeError("can't start new thread")

    graph = gm.kronecker(14)
    gm.set_threads(2)
    expected = gm.pagerank(graph)
    gm.set_threads(5)
    monkeypatch.setattr(threading.Thread, "start", refuse)
    assert (gm.pagerank(graph) == expected).all() and gm.get_threads() == 1


@pytest.mark.parametrize("mebibytes", [80, 200, 320, 440, 2000])
def test_a_build_under_ulimit_finishes_or_gives_one_error(tmp_path, mebibytes):
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (mebibytes << 20,) * 2)

    (tmp_path / "e.csv").write_text("a,b\n" + "".join(f"{i},{i // 2}\n" for i in range(100_000)))
    ends = {"source": {"column": "a", "type": "v"}, "dest": {"column": "b", "type": "v"}}
    edges = {"data": {"format": "csv", "files": ["e.csv"], "separator": ","}, "relation": {"type": "r"}}
    config = {"version": "gsprocessing-v1.0", "graph": {"nodes": [], "edges": [edges | ends]}}
    (tmp_path / "c.json").write_text(json.dumps(config))
    done = run_python("-m", "graphmill", "build", "c.json", "-o", "out", cwd=tmp_path, preexec_fn=limit)
    said = [line for line in done.stderr.splitlines() if not line.startswith("[")]  # without the progress
    if mebibytes == 2000 or (mebibytes > 200 and done.returncode == 0):
        assert done.returncode == 0 and gm.read(tmp_path / "out").num_edges == 100_000, said
    else:
        assert done.returncode == 2 and len(said) == 1 and "memory" in said[0], said
        assert not (tmp_path / "out").exists()
