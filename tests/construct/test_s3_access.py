"""S3 as users meet it: public buckets, narrow roles and bad networks, against moto behind a gate."""

import collections
import os

import pytest
from construct.built_graph import Built, command, csv_data, edge_entry, process, write_inputs
from construct.mock_s3 import bucket, gate, s3_server  # noqa: F401

import graphmill as gm
from graphmill.construct.storage import Prefix
from graphmill.errors import InputError, OutputError

# ruff: noqa: F811
pytestmark = pytest.mark.slow
SEVERAL_PARTS = 25 << 20  # Arrow sends 10 MiB at a time


@pytest.fixture
def tables(bucket, tmp_path):
    files, edges = {"e/1.csv": "src,dst\na,b\n", "e/2.csv": "src,dst\nb,c\n"}, csv_data("e")
    write_inputs(tmp_path / "in", files, edges=[edge_entry("v:to:v", edges)])
    return bucket.upload(tmp_path / "in", "team/in")


def check(folder):
    edges = gm.read(folder).homogeneous().num_edges
    assert (Built(folder).metadata["num_nodes_per_type"], edges) == ([3], 4)


@pytest.fixture
def no_credentials(gate, monkeypatch, tmp_path):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    (tmp_path / "config").write_text("[default]\nregion = us-east-1\n")
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "absent"))


def public(request):
    return None if request.method in ("GET", "HEAD") and not request.is_signed else 403


def role_for(*prefixes):
    """Rights to the objects below the prefixes, and to list them; none to the bucket itself."""

    def rule(request):
        is_batch = "delete" in request.args and f"<Key>{prefixes[-1]}".encode() in request.get_data()
        name = request.key or request.args.get("prefix", "")
        return None if request.is_signed and (is_batch or name.startswith(prefixes)) else 403

    return rule


@pytest.mark.usefixtures("no_credentials")
def test_a_public_bucket_is_read_with_no_search_for_credentials(gate, tables, tmp_path, monkeypatch):
    gate.rule = public
    monkeypatch.setattr("pyarrow.fs.S3FileSystem", only_anonymous())
    process(tables, tmp_path / "out")
    check(tmp_path / "out")


def only_anonymous():
    from pyarrow.fs import S3FileSystem

    def connect(anonymous, **settings):
        assert anonymous, "this client would ask for an instance's role"
        return S3FileSystem(anonymous=True, **settings)

    return connect


def test_a_public_bucket_is_read_though_the_role_has_no_right_to_it(gate, tables, tmp_path):
    gate.rule = public
    process(tables, tmp_path / "out")
    check(tmp_path / "out")
    assert sum(request.is_signed for request in gate.seen) <= 2


@pytest.mark.usefixtures("no_credentials")
def test_a_public_bucket_that_cannot_be_listed(gate, bucket):
    bucket.put("in/a.csv", b"abc")
    gate.rule, gate.hides_absence = lambda request: public(request) if request.key else 403, True
    prefix = Prefix.of(f"{bucket.url}/in")
    assert (prefix.find("a.csv"), prefix.read_bytes("a.csv")) == ([("a.csv", 3)], b"abc")
    assert not prefix.is_file("absent.json")
    with pytest.raises(InputError, match="ACCESS_DENIED"):
        prefix.find("*.csv")


@pytest.mark.parametrize("hides_absence", [False, True])
def test_a_role_limited_to_a_prefix(gate, bucket, tables, tmp_path, hides_absence):
    gate.rule, gate.hides_absence = role_for("team/in/", "team/out/"), hides_absence
    for files in (2, 1):
        process(tables, f"{bucket.url}/team/out", "--num-output-files", files)
    command("gs-repartition", "--input-prefix", f"{bucket.url}/team/out", "--updated", "again.json")
    assert not [name for name in bucket.contents("team/out") if "tmp" in name or "part-00001" in name]
    bucket.client.delete_object(Bucket=bucket.name, Key="team/out/again.json")
    check(bucket.download("team/out", tmp_path / "out"))
    assert all(request.is_signed for request in gate.seen)
    assert f"{bucket.url}/other: " in process(tables, f"{bucket.url}/other", status=2)[1]


def test_a_role_that_cannot_write_is_told_before_the_work(gate, bucket, tables, monkeypatch):
    gate.rule = lambda request: None if request.method in ("GET", "HEAD") else 403
    monkeypatch.setattr("graphmill.construct.building.Assembly", lambda *_, **__: pytest.fail("it began"))
    message = process(tables, f"{bucket.url}/out", status=2)[1]
    assert f"cannot write {bucket.url}/out: " in message and "ACCESS_DENIED" in message


def test_an_empty_object(bucket):
    Prefix.of(bucket.url).write_bytes("out/a.gz", b"")
    assert bucket.contents("out") == {"a.gz": b""}


def test_an_object_that_is_listed_but_closed_is_not_taken_for_absent(gate, bucket):
    bucket.put("in/closed.json", b"{}")
    gate.rule = lambda request: 403 if request.key else None
    assert Prefix.of(f"{bucket.url}/in").is_file("closed.json")


@pytest.mark.parametrize("fault", [500, 503, "cut"])
def test_each_request_is_tried_again(gate, bucket, fault):
    counts = collections.Counter()

    def rule(request):
        counts[kind := (request.method, request.full_path)] += 1
        return fault if counts[kind] == 1 and (fault != "cut" or request.method == "GET") else None

    gate.rule, place, content = rule, Prefix.of(f"{bucket.url}/out"), os.urandom(100_000)
    place.write_bytes("a", content)
    assert bucket.contents("out") == {"a": content} and place.read_bytes("a") == content
    assert counts["GET", f"/{bucket.name}/out/a?"] == 2


@pytest.mark.parametrize("failure", [ValueError, KeyboardInterrupt])
def test_a_writer_that_fails_midway_sends_nothing(gate, bucket, failure):
    bucket.put("out/a", b"earlier")
    with pytest.raises(failure), Prefix.of(bucket.url).create("out/a") as file:
        file.write(bytes(SEVERAL_PARTS))
        raise failure
    assert bucket.contents("out") == {"a": b"earlier"} and gate.seen == []


@pytest.mark.parametrize("part", ["1", "2", "3"])
def test_an_upload_that_fails_midway_commits_nothing(gate, bucket, monkeypatch, part):
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    bucket.put("out/a", b"earlier")
    gate.rule = lambda request: 500 if request.args.get("partNumber") == part else None
    with pytest.raises(OutputError, match=f"cannot write {bucket.url}/out/a"):
        Prefix.of(bucket.url).write_bytes("out/a", bytes(SEVERAL_PARTS))
    assert bucket.contents("out") == {"a": b"earlier"}
