"""Short seeded runs of the fuzzer, and proof that it notices each kind of failure."""

import importlib
import os
from pathlib import Path
from random import Random

import pytest
from support import run_python

import graphmill as gm
from graphmill.construct.spark import csv_ranges

ROOT = Path(__file__).parent.parent
with pytest.MonkeyPatch.context() as patch:
    patch.syspath_prepend(ROOT)
    containers, harness, targets, worker = (
        importlib.import_module(f"fuzzing.{name}") for name in ("containers", "harness", "targets", "worker")
    )

pytestmark = pytest.mark.skipif(not Path("/proc/self/status").exists(), reason="the fuzzer needs Linux")
WITHOUT_TORCH = targets.OWN_PARSERS | targets.CHECKED_RESULTS
# These write whole folders, so that a case costs ten times as much.
COSTLY = {"build-config", "build-tables", "build-statistics", "built", "dispatch", "distdgl-assignment"}


@pytest.fixture(scope="module", autouse=True)
def kernels_of_the_other_tests():
    """With every index checked, they would all be compiled again."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GRAPHMILL_CHECK_BOUNDS", os.environ.get("GRAPHMILL_CHECK_BOUNDS", "0"))
        yield


@pytest.fixture(scope="module")
def fuzzer(tmp_path_factory):
    # The limit is generous because a case may be the first to need a kernel.
    with harness.Fuzzer(tmp_path_factory.mktemp("failures"), case_seconds=300) as running:
        yield running


def check(result):
    assert not result.failures, [(one.saved / "failure.txt").read_text() for one in result.failures]


@pytest.mark.parametrize("name", WITHOUT_TORCH)
def test_a_few_cases(fuzzer, name):
    check(fuzzer.run(name, seed=0, cases=3 if name in COSTLY else 20))


@pytest.mark.slow
@pytest.mark.parametrize("name", WITHOUT_TORCH)
def test_many_cases(fuzzer, name):
    result = fuzzer.run(name, seed=1, cases=30 if name in COSTLY else 200)
    check(result)
    assert result.counts["accepted"] and result.counts["refused"]


@pytest.mark.slow
def test_the_targets_that_need_torch(tmp_path):
    with harness.Fuzzer(tmp_path, case_seconds=300) as own:  # PyTorch would count against the others' memory
        for name in targets.WITH_TORCH:
            result = own.run(name, seed=1, cases=100)
            check(result)
            assert result.counts["accepted"] and result.counts["refused"]


@pytest.mark.parametrize("name", ["edge-list", "matrix-market", "metis", "dimacs", "adjacency"])
def test_a_misread_is_noticed(tmp_path, monkeypatch, name):
    target, positions = targets.TARGETS[name], gm.Graph.edges
    path = worker.write_case(tmp_path / "case", target.samples()[0])
    monkeypatch.setattr(gm.Graph, "edges", lambda graph: tuple(ends + 1 for ends in positions(graph)))
    with pytest.raises(AssertionError, match="plain Python reads"):
        target.use(path)


def test_a_range_that_is_lost_is_noticed(tmp_path, monkeypatch):
    target, ranges = targets.TARGETS["csv-table"], csv_ranges._ranges
    monkeypatch.setattr(csv_ranges, "_ranges", lambda *arguments: ranges(*arguments)[:-1])
    with pytest.raises(AssertionError, match="in pieces"):
        for sample in target.samples():
            target.use(worker.write_case(tmp_path / "case", sample))


@pytest.mark.parametrize("kind", ["exception", "crash", "hang", "memory"])
def test_each_kind_of_failure_is_caught_and_saved(tmp_path, monkeypatch, kind):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "tests"), prepend=":")
    limits = {"case_seconds": 0.5 if kind == "hang" else 60, "memory": 500 << 20}
    with harness.Fuzzer(tmp_path, "faulty_targets", **limits) as faulty:
        (failure,) = faulty.run(kind, cases=1).failures
        if kind == "crash":  # another worker takes over
            result = faulty.run("refused", cases=5)
            assert result.counts["refused"] and not result.failures
        if kind == "exception":
            with pytest.raises(RuntimeError, match="an undamaged sample failed"):
                faulty.run("bad-sample", cases=1)
    assert failure.kind == kind and (failure.saved / "failure.txt").read_text().startswith(kind)
    expected = worker.damaged([{"input": b"1 2\n2 3\n"}], slice(None), f"{kind}-0-0")
    assert (failure.saved / "input" / "input").read_bytes() == expected["input"]


def test_checksums_are_mended_so_that_the_checks_behind_them_are_reached(file):
    store, errors = (ROOT / "tests/fixtures/version1.gm").read_bytes(), set()
    for seed in range(150):
        try:
            gm.read(file(containers.damage(Random(seed), store), "graph.gm"))
        except gm.InputError as error:
            errors.add(str(error).rpartition("damaged: ")[2])
    assert {"an edge leads outside the graph", "its offsets are wrong"} <= errors


@pytest.mark.slow
def test_the_samples_are_the_same_every_time():
    for name, target in WITHOUT_TORCH.items():
        assert worker.samples_of(target) == worker.samples_of(target), name


@pytest.mark.slow
def test_the_command(tmp_path):
    done = run_python("-m", "fuzzing", "--case", "7", "--failures", str(tmp_path), "metis", cwd=ROOT)
    assert done.returncode == 0 and done.stdout.startswith("metis: 1 cases"), done.stderr
