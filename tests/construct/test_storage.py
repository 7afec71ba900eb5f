import pickle

import pytest

from graphmill.construct.output import output_at
from graphmill.construct.storage import Prefix
from graphmill.errors import InputError

NAMES = ["a/part-2.csv", "a/part-10.csv", "a/_SUCCESS", "a/.part-2.csv.crc", "a/deep/x.csv", "b/x[1].csv"]


@pytest.fixture
def prefix(tmp_path):
    for name in NAMES:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(name)
    return pickle.loads(pickle.dumps(Prefix.of(tmp_path)))


@pytest.mark.parametrize(
    ("pattern", "found"),
    [
        ("./a/part-2.csv", ["a/part-2.csv"]),
        ("a", ["a/deep/x.csv", "a/part-2.csv", "a/part-10.csv"]),
        ("a/", ["a/deep/x.csv", "a/part-2.csv", "a/part-10.csv"]),
        ("a/*.csv", ["a/part-2.csv", "a/part-10.csv"]),
        ("*/part-?.csv", ["a/part-2.csv"]),
        ("*/deep", ["a/deep/x.csv"]),
        ("a/**/*.csv", ["a/deep/x.csv", "a/part-2.csv", "a/part-10.csv"]),
        ("**/x*", ["a/deep/x.csv", "b/x[1].csv"]),
        ("a/**", ["a/deep/x.csv", "a/part-2.csv", "a/part-10.csv"]),
        ("**", ["a/deep/x.csv", "a/part-2.csv", "a/part-10.csv", "b/x[1].csv"]),
        ("a/_*", ["a/_SUCCESS"]),
        ("b/x[1].csv", ["b/x[1].csv"]),
        ("b/*", ["b/x[1].csv"]),
        ("c/*", []),
        ("a/absent.csv", []),
    ],
)
def test_names_folders_and_globs(prefix, pattern, found):
    assert prefix.find(pattern) == [(name, len(name)) for name in found]
    assert [prefix.read_bytes(name).decode() for name in found] == found


@pytest.mark.parametrize(("location", "cause"), [("hdfs://a/b", "s3:// prefix"), ("s3://", "no bucket")])
def test_other_locations_are_refused(location, cause):
    with pytest.raises(InputError, match=cause):
        Prefix.of(location)


def test_a_name_with_a_nul_is_refused(prefix):
    with pytest.raises(InputError, match="cannot hold a NUL"):
        prefix.find("a.csv\0")


def test_a_missing_file_is_named(prefix):
    with pytest.raises(InputError, match=r"absent\.csv: No such file"):
        prefix.open("absent.csv")


@pytest.mark.parametrize("has_unnamed_files", [True, False])
def test_overlapping_and_abandoned_attempts_leave_one_whole_file(tmp_path, monkeypatch, has_unnamed_files):
    if not has_unnamed_files:
        monkeypatch.setattr("graphmill.runtime.whole_files._unnamed_file", lambda _folder: None)
    with output_at(Prefix.of(tmp_path / "out")).writing() as staged:
        with staged.create("data/part") as slow:
            slow.write(b"the same ")
            staged.write_bytes("data/part", b"the same rows")
            slow.write(b"rows")
        abandoned = staged.create("data/part")
        abandoned.__enter__().write(b"the s")
    assert [path.read_bytes() for path in (tmp_path / "out" / "data").iterdir()] == [b"the same rows"]


def test_a_delta_table_is_not_taken_for_a_folder_of_parts(prefix):
    prefix.write_bytes("a/_delta_log/0.json", b"{}")
    with pytest.raises(InputError, match="a: this is a Delta table"):
        prefix.find("a")
