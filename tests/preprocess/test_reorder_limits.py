"""Huge stars, and stopping long work."""

import os
import signal
import subprocess
import threading

import pytest
from support import run_python

import graphmill as gm
from graphmill.preprocess import _native, _native_calls
from graphmill.preprocess.reorder.common import slices as _slices
from graphmill.runtime.phases import recording

# A quadratic method would need 10^12 steps here, and so meet the timeout of `run_python`.
EVERY_METHOD = """
import sys, numpy as np, graphmill as gm
size, shape = 1_000_001, sys.argv[1]
leaves = np.arange(1, 1 if shape == "isolated" else size)
ends = (leaves, 0 * leaves) if shape == "in" else (0 * leaves, leaves)
graph = gm.Graph.from_edges(*ends, ids=np.arange(size), directed=shape != "undirected")
steps = [step for step in gm.methods() if step.family == "reorder"]
for step in [*steps, "reorder:recall,block=1", "reorder:recall,cache=1", "reorder:lsh,minhash"]:
    assert (np.bincount(gm.prepare(graph, step).order, minlength=size) == 1).all(), step
print(gm.describe(graph)["locality"]["gorder_score"])
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("shape", "score"), [("in", 5), ("out", 4_999_990), ("undirected", 4_999_995), ("isolated", 0)]
)
def test_a_million_leaves_make_nothing_quadratic(shape, score):
    done = run_python("-c", EVERY_METHOD, shape)
    assert done.returncode == 0, done.stderr
    assert int(done.stdout) == score


@pytest.fixture
def ctrl_c():
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda: os.kill(os.getpid(), signal.SIGINT)
    signal.signal(signal.SIGINT, before)


@pytest.mark.parametrize("method", ["gorder", "recall,block=1", "rabbit"])
def test_long_methods_show_progress_and_stop_on_ctrl_c(monkeypatch, ctrl_c, method):
    shown = []

    def show(detail):
        shown.append(int(detail.partition("%")[0]))
        if shown[-1] >= 30:
            ctrl_c()

    monkeypatch.setattr(_slices, "_WORK_PER_SLICE", 1000)
    monkeypatch.setattr(_slices, "progress", show)
    with pytest.raises(KeyboardInterrupt):
        gm.prepare(gm.grid(100), f"reorder:{method}")
    assert shown == sorted(shown) and shown[-1] < 40


@pytest.mark.parametrize("method", ["rcm", "parallel-rcm"])
def test_rcm_can_pause_after_any_level(monkeypatch, method):
    graph, shown = gm.prepare(gm.kronecker(10), "reorder:random"), []
    expected = gm.prepare(graph, f"reorder:{method}").topology.order
    monkeypatch.setattr(_slices, "_WORK_PER_SLICE", 1)
    monkeypatch.setattr(_slices, "progress", shown.append)
    assert (gm.prepare(graph, f"reorder:{method}").topology.order == expected).all()
    assert len(shown) > 3 * len(set(gm.components(graph)))


def test_ctrl_c_kills_metis(monkeypatch, ctrl_c, file):
    children, shown = [], []

    class Watched(subprocess.Popen):
        def communicate(self, *args, **options):
            children.append(self)
            shown.append(timeline.detail)
            threading.Timer(0.1, ctrl_c).start()
            return super().communicate(*args, **options)

    monkeypatch.setattr(_native, "_BRIEF_WORK", 0)
    monkeypatch.setattr(_native_calls, "__file__", str(file("import time; time.sleep(99)", "a.py")))
    monkeypatch.setattr(subprocess, "Popen", Watched)
    with recording() as timeline, pytest.raises(KeyboardInterrupt):
        gm.prepare(gm.grid(3), "reorder:nested-dissection")
    assert children[0].wait(60) == -signal.SIGKILL and "METIS" in shown[0]
