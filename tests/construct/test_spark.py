"""The Spark engine on a cluster of two executor processes, which all the tests here share."""

import os
import re
import signal
import threading
import time
from functools import partial
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pytest
from construct.aligned_tables import AlignedTables
from construct.built_graph import (
    Built,
    assert_identical,
    command,
    csv_data,
    edge_entry,
    feature,
    node_entry,
    process,
    write_inputs,
)
from construct.engine_contract import EngineContract
from construct.mock_s3 import bucket, s3_server  # noqa: F401
from construct.references import WITH_TOKENIZER, WITHOUT_MODEL, Reference
from spark_cluster import executor_processes, spark  # noqa: F401

from graphmill.construct.spark import chunks
from graphmill.construct.spark.cluster import ROWS_PER_TASK
from graphmill.construct.spark.engine import open_engine
from graphmill.construct.spark.jobs import collect
from graphmill.errors import GraphmillError

# ruff: noqa: F811
pytestmark = pytest.mark.slow


@pytest.fixture
def rows_per_task(spark):
    yield lambda rows: spark.conf.set(ROWS_PER_TASK, str(rows))
    spark.conf.unset(ROWS_PER_TASK)


@pytest.fixture
def engine(rows_per_task):
    rows_per_task(40)
    with open_engine(None) as engine:
        yield engine


def scan(engine, pieces=1, **columns):
    def piece(batch):
        return iter([lambda: batch])

    batch = pa.record_batch(columns)
    cuts = np.linspace(0, len(batch), pieces + 1).astype(int)
    return engine.scan([partial(piece, batch[a:b]) for a, b in pairwise(cuts)], batch.schema)


def column(table, name, parts=3):
    found = table.each_part(
        parts, [name], lambda _, batches: [x for one in batches for x in one[0].to_pylist()]
    )
    return [value for part in found for value in part]


class TestContract(EngineContract):
    pass


def test_a_long_run_of_lookups_does_not_overflow_the_stack(engine):
    table = index = scan(engine, key=np.arange(3))
    for step in range(120):
        table = table.lookup(index, {"key": "key"}, {f"found{step}": "key"})
    assert column(table, "found119", parts=1) == [0, 1, 2]


def test_two_executor_processes_share_many_partitions(spark, engine):
    table = scan(engine, key=np.arange(800))
    assert len(table.sizes) == 20
    used = table.fold(["key"], lambda _: {os.getppid()}, set.union)
    assert len(used) == 2 and used == executor_processes(spark) and os.getpid() not in used


def test_no_task_gets_the_whole_table_though_all_keys_are_equal(engine):
    table = scan(engine, key=["hub"] * 400).number("row")
    ordered = table.sort("key")
    assert max(ordered.sizes) < 100
    assert column(ordered, "row") == list(range(400))


def test_a_piece_too_large_for_a_task_is_shared_out(engine, monkeypatch):
    for module in ("engine", "cluster"):
        monkeypatch.setattr(f"graphmill.construct.spark.{module}.BYTES_PER_TASK", 50)
    batches = [pa.record_batch({"key": range(start, start + 10)}) for start in (0, 10, 20)]
    table = engine.scan([lambda: (lambda batch=batch: batch for batch in batches)], batches[0].schema)
    assert max(table.sizes) < 10
    assert column(table, "key") == list(range(30))


def test_many_summaries_are_merged_before_they_reach_the_driver(engine, monkeypatch):
    monkeypatch.setattr("graphmill.construct.spark.table._MOST_SUMMARIES", 2)
    table = scan(engine, 5, key=np.arange(100))
    assert table.fold(["key"], lambda batch: sum(batch[0].to_pylist()), int.__add__) == 4950


@pytest.mark.parametrize(
    "keys", [np.arange(4000) << 32, [f"user{one}" for one in range(4000)]], ids=["integers", "strings"]
)
def test_buckets_are_even_and_do_not_depend_on_how_rows_are_cut(keys):
    def buckets(table):
        return {
            key: index for index, rows in chunks.by_hash(table, ["key"], 8) for key in rows[0].to_pylist()
        }

    table = pa.table({"key": keys})
    whole = buckets(table)
    assert all(400 < count < 600 for count in np.bincount(list(whole.values()), minlength=8))
    assert buckets(table[:7]) | buckets(table[7:]) == whole


@pytest.mark.parametrize("case", WITHOUT_MODEL + WITH_TOKENIZER)
def test_output_matches_the_original_and_the_embedded_engine(spark, data, tmp_path, case):
    reference = Reference(data, case, tmp_path)
    reference.check(reference.build(tmp_path / "spark", "spark"))
    reference.build(tmp_path / "embedded", "duckdb")
    assert_identical(tmp_path / "spark", tmp_path / "embedded")


def assert_engines_agree(source, folder, *flags, status=0):
    """In their files, and in what they tell the user."""
    told = [
        process(source, folder / one, *flags, engine=one, status=status)[1] for one in ("spark", "duckdb")
    ]
    told = [re.sub(r"(?m)^\[.*\n", "", text) for text in told]  # progress lines
    assert told[0] == told[1]
    assert_identical(folder / "spark", folder / "duckdb")
    return told[0]


@pytest.mark.parametrize(("seed", "rows", "files"), [(2, 100, 5), (3, 1000, 2)], ids=["csv", "parquet"])
def test_rows_stay_aligned_over_many_partitions(rows_per_task, tmp_path, monkeypatch, seed, rows, files):
    rows_per_task(rows)
    monkeypatch.setattr("graphmill.construct.spark.csv_ranges.RANGE_BYTES", 1500)
    tables = AlignedTables(tmp_path / "in", seed, homogeneous=seed == 3)
    assert "null" in assert_engines_agree(tables.folder, tmp_path, "--num-output-files", files)
    tables.check(Built(tmp_path / "spark"))


def untidy_tables(folder, last_node="n9,1"):
    files = {
        "nodes-1.csv": "id,size\nn1,1\nn2,many\n,3\nn4,4,4\n",
        "nodes-2.csv": f"id,size\nn5,5\nn1,6\n{last_node}\n",
        "edges.csv": "src,dst\n" + "n1,n2\nn4,n1\nn5,\nn2,nobody\nn5,n1\nn1,n5\n" * 3,
    }
    nodes = [
        node_entry("node", csv_data("nodes-*.csv"), features=[feature("size", "numerical", imputer="mean")])
    ]
    return write_inputs(folder, files, nodes=nodes, edges=[edge_entry("node:to:node", csv_data("edges.csv"))])


def test_bad_data_is_reported_alike(rows_per_task, tmp_path):
    rows_per_task(5)
    told = assert_engines_agree(
        untidy_tables(tmp_path / "in"), tmp_path, "--keep-first", "--num-output-files=2"
    )
    assert "nobody" in told and "many" in told
    findings = Built(tmp_path / "spark").json("bad_data.json")
    assert sum(one["count"] for one in findings if one["dropped"]) == 3 + 9


@pytest.mark.parametrize(
    ("last_node", "cause"), [("n9,1", "the id 'n1' twice"), ('"n9,1', "line 4: a quote is never closed")]
)
def test_errors_are_alike_and_leave_nothing(spark, tmp_path, last_node, cause):
    assert cause in assert_engines_agree(untidy_tables(tmp_path / "in", last_node), tmp_path, status=2)
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


def test_s3_in_and_out(spark, bucket, tmp_path):
    source = untidy_tables(tmp_path / "in")
    flags = ("--keep-first", "--num-output-files", 2)
    process(bucket.upload(source, "in"), f"{bucket.url}/out", *flags, engine="spark")
    process(source, tmp_path / "local", *flags)
    assert_identical(bucket.download("out", tmp_path / "out"), tmp_path / "local")


def test_workers_killed_while_writing_leave_no_partial_or_extra_file(rows_per_task, tmp_path, monkeypatch):
    from graphmill.construct import parts

    write, deaths = parts._WritePart, tmp_path / "deaths"

    def dying_once(prefix, datasets):
        def attempt(part, batches):
            def then_death():
                yield from batches
                if not (mark := deaths / f"{datasets[0].folder[:4]}-{part.index}").exists():
                    mark.touch()
                    os._exit(1)

            return real(part, then_death())

        real = write(prefix, datasets)
        return attempt

    deaths.mkdir()
    rows_per_task(5)
    source, flags = untidy_tables(tmp_path / "in"), ("--keep-first", "--num-output-files", 2)
    process(source, tmp_path / "calm", *flags)
    monkeypatch.setattr(parts, "_WritePart", dying_once)
    process(source, tmp_path / "out", *flags, engine="spark")
    assert len(list(deaths.iterdir())) == 4
    assert_identical(tmp_path / "out", tmp_path / "calm")


def test_a_failure_that_is_not_ours_is_one_line(spark):
    with pytest.raises(GraphmillError, match=r"^a Spark job failed: ZeroDivisionError: division by zero$"):
        collect(spark.sparkContext.parallelize([0], 1).map(lambda zero: 1 / zero))


def test_ctrl_c_cancels_the_job_and_leaves_the_session_usable(spark, tmp_path):
    context, started = spark.sparkContext, tmp_path / "started"

    def interrupt():
        while not started.exists():
            time.sleep(0.05)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        collect(context.parallelize(range(4), 4).map(lambda _: (started.touch(), time.sleep(600))))
    assert collect(context.parallelize([1, 2], 2)) == [1, 2]  # which needs the cores that the sleepers had


def test_a_build_leaves_the_callers_session_running_and_empty(spark, tmp_path):
    config = untidy_tables(tmp_path / "in") / "config.json"
    flags = ("--keep-first", "--drop-bad-rows", "--engine", "spark", "--master", "local[3]")
    assert "local[3] is not used" in command("build", config, "-o", tmp_path / "out", *flags)[1]
    assert spark.sparkContext._jsc.getPersistentRDDs().isEmpty()
