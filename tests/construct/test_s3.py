"""Inputs and outputs on S3, against moto. Spark's turn is in test_spark.py."""

import pytest
from construct.aligned_tables import AlignedTables
from construct.built_graph import Built, assert_identical, command, process
from construct.mock_s3 import bucket, s3_server  # noqa: F401

from graphmill.construct import output
from graphmill.construct.output import output_at
from graphmill.construct.storage import Prefix
from graphmill.errors import OutputError

# ruff: noqa: F811
pytestmark = pytest.mark.slow

OLD = {"a/1": b"old 1", "a/2": b"old 2", "gone/1": b"old 3", "metadata.json": b"old"}
NEW = {"a/1": b"new 1", "b/1": b"new 2", "metadata.json": b"new"}


def publish(bucket, files, **options):
    with output_at(Prefix.of(f"{bucket.url}/out"), **options).writing() as staged:
        for name, content in files.items():
            staged.write_bytes(name, content)


def published(bucket):
    return {name: content for name, content in bucket.contents("out").items() if name != ".graphmill.json"}


def interrupt_copy(monkeypatch, number, times):
    """The copy of that number fails, and so do those after it, `times` in all."""
    copy, calls = output._copy, []

    def failing(source, target, objects, names):
        for name in sorted(names):
            calls.append(name)
            if number <= len(calls) < number + times:
                raise OutputError("the connection was lost")
            copy(source, target, objects, [name])

    monkeypatch.setattr(output, "_copy", failing)


@pytest.mark.parametrize("seed", [0, 1], ids=["csv", "parquet"])
def test_a_build_from_and_to_s3_equals_a_local_one(bucket, tmp_path, seed):
    tables = AlignedTables(tmp_path / "in", seed)
    source = bucket.upload(tables.folder, "my tables/in")
    process(source, f"{bucket.url}/out/", "--num-output-files", 2)
    process(tables.folder, tmp_path / "local", "--num-output-files", 2)
    built = Built(bucket.download("out", tmp_path / "out"))
    tables.check(built)
    assert_identical(built.folder, tmp_path / "local")
    assert built.json("launch_arguments.json")["input_prefix"] == source


def test_build_takes_a_config_on_s3_and_a_rerun_leaves_no_stale_object(bucket, tmp_path):
    tables = AlignedTables(tmp_path / "in", 2)
    config = f"{bucket.upload(tables.folder, 'in')}/config.json"
    for files in (3, 1):
        command(
            "build", config, "-o", f"{bucket.url}/out", "--reverse-edges", "--drop-bad-rows", "--parts", files
        )
    tables.check(Built(bucket.download("out", tmp_path / "out")))


def test_a_rerun_on_bad_data_changes_nothing(bucket, tmp_path):
    source = bucket.upload(AlignedTables(tmp_path / "in", 2).folder, "in")
    process(source, f"{bucket.url}/out", "--num-output-files", 1)
    before = bucket.contents("out")
    bucket.put("in/edges/99.csv", b"some,other,columns\n1,2,3\n")
    assert f"{source}/edges/99.csv" in process(source, f"{bucket.url}/out", status=2)[1]
    assert bucket.contents("out") == before


def test_missing_buckets_and_objects_are_named(bucket, tmp_path):
    source = bucket.upload(AlignedTables(tmp_path / "in", 2).folder, "in")
    assert f"no bucket '{bucket.name}x'" in process(source, f"{bucket.url}x/out", status=2)[1]
    assert f"{source}/absent.json" in process(source, f"{bucket.url}/out", config="absent.json", status=2)[1]


def test_folders_and_globs(bucket):
    for key in ("in/a/2.csv", "in/a/10.csv", "in/a/_SUCCESS", "in/ab/1.csv", "in/a/", "input/a/3.csv"):
        bucket.put(key, b"" if key.endswith("/") else b"abc")
    prefix = Prefix.of(f"{bucket.url}/in")
    assert prefix.find("a") == prefix.find("./a/*.csv") == [("a/2.csv", 3), ("a/10.csv", 3)]
    assert [file.name for file in prefix.find("a*/1*")] == ["a/10.csv", "ab/1.csv"]
    assert prefix.find("b/*") == prefix.find("a/3.csv") == []


def test_a_rerun_replaces_everything_and_spares_its_neighbours(bucket):
    bucket.put("outer/1", b"mine")
    publish(bucket, OLD)
    publish(bucket, NEW)
    assert published(bucket) == NEW
    assert bucket.contents("outer") == {"1": b"mine"}
    assert not Prefix.of(f"{bucket.url}/out").is_folder("gone")


def test_an_object_too_large_for_one_copy_is_streamed(bucket, monkeypatch):
    monkeypatch.setattr(output, "_LARGEST_COPY", 4)
    publish(bucket, OLD)
    assert published(bucket) == OLD


@pytest.mark.parametrize(
    ("ours", "key", "cause"),
    [(False, "notes", "did not make it"), (True, "a/notes", "'a/notes'"), (True, "a/1", "'a/1'")],
    ids=["foreign", "added", "edited"],
)
def test_what_we_did_not_write_is_never_cleared(bucket, ours, key, cause):
    if ours:
        publish(bucket, OLD)
    bucket.put(f"out/{key}", b"precious")
    before = bucket.contents("out")
    with pytest.raises(OutputError, match=cause):
        publish(bucket, NEW)
    assert bucket.contents("out") == before


def test_an_output_that_holds_an_input_is_refused(bucket):
    publish(bucket, OLD)
    with pytest.raises(OutputError, match="holds the input"):
        publish(bucket, NEW, inputs=[Prefix.of(f"{bucket.url}/out/a/1")])


@pytest.mark.parametrize("number", range(1, 6))
def test_a_failure_at_any_copy_puts_the_earlier_result_back(bucket, monkeypatch, number):
    publish(bucket, OLD)
    interrupt_copy(monkeypatch, number, times=1)
    with pytest.raises(OutputError, match="connection"):
        publish(bucket, NEW)
    assert published(bucket) == OLD


@pytest.mark.parametrize("number", range(3, 6))
def test_a_lasting_failure_looks_unfinished_loses_nothing_and_is_mended_by_a_rerun(
    bucket, monkeypatch, number
):
    publish(bucket, OLD)
    with monkeypatch.context() as patch, pytest.raises(OutputError, match="connection"):
        interrupt_copy(patch, number, times=100)
        publish(bucket, NEW)
    left = published(bucket)
    assert "metadata.json" not in left
    assert set(OLD.values()) <= set(left.values())
    publish(bucket, NEW)
    assert published(bucket) == NEW
